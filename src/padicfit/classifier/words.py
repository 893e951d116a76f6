"""Text in any language as features: words, pairs of words and groups of letters, weighted by rarity."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, pairwise
from typing import Self
from zlib import crc32

import numpy as np
from scipy.sparse import vstack

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.matrices import Sparse, sparse, tally

_BATCH = 400_000  # The characters that are read at once.
_ASIDE = 0.5  # The weight of a word in brackets.
_END = "\n"
_ACCENTS = re.compile("[\u0300-\u036f]")
_GROUP, _LONGEST_START = 3, 7  # The length of a letter group anywhere in a word, and the most at its start.
_STEM = 6  # The letters that stand for a word in a pair.
_LONGEST_PHRASE = 1000
_MARKS = ("", _END, "(", ")")


class _Spacing(dict[int, str]):
    """A table for ``str.translate`` that sets spaces between words, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        kind, character = unicodedata.category(chr(code)), chr(code)
        # Chinese and Japanese have no spaces, so each character is a word, and pairs of words do the rest.
        unspaced = unicodedata.east_asian_width(character) == "W" and not 0xAC00 <= code <= 0xD7A3
        if kind[0] == "S" or (kind[0] == "L" and unspaced):
            self[code] = f" {character} "
        elif kind[0] in "LMN" or character in _MARKS:
            self[code] = character
        else:
            self[code] = "" if kind == "Cf" else " "
        return self[code]


_SPACING = _Spacing()


def spaced(texts: Sequence[str]) -> str:
    """Return the texts as lines of words and brackets between spaces, in lower case."""
    lines = "".join([f"{text.replace(_END, ' ')} {_END} " for text in texts])
    folded = unicodedata.normalize("NFKC", lines).casefold()
    return folded.translate(_SPACING).replace("(", " ( ").replace(")", " ) ")


def words_of(texts: Sequence[str]) -> list[list[str]]:
    """Split each text into words.

    >>> words_of(["Café (C++)", "緑茶"])
    [['café', 'c', '+', '+'], ['緑', '茶']]
    """
    return [line.split() for line in re.sub("[()]", "", spaced(texts)).split(_END)[:-1]]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The terms of one column, as sorted 32-bit hashes. Letter groups are odd, and other terms even."""

    terms: Array
    counts: Array  # How many texts have each term...
    texts: int  # ...of how many.
    head_last: bool  # Whether the word that heads a phrase, such as "shop", seems to come last or first.

    @classmethod
    def of(cls, texts: Sequence[str], least: int) -> tuple[Self, Sparse]:
        """Learn the terms that at ``least`` so many of the texts have, and return the texts' features too."""
        phrases = [text.partition("(")[0] for text in texts[:2000] if len(text) < _LONGEST_PHRASE]
        sample = list(filter(None, words_of(phrases)))
        head_last = len({words[-1] for words in sample}) <= len({words[0] for words in sample})
        counted = list(_counted(texts, head_last))
        terms, position = np.unique(np.concatenate([terms for terms, _ in counted]), return_inverse=True)
        counts = np.concatenate([np.bincount(found.indices, minlength=len(own)) for own, found in counted])
        counts = np.bincount(position, counts).astype(np.int32)
        kept = counts >= least
        vocabulary = cls(terms[kept], counts[kept], len(texts), head_last)
        return vocabulary, vstack([vocabulary._weighted(*counted.pop(0)) for _ in range(len(counted))], "csr")

    def features(self, texts: Sequence[str]) -> Sparse:
        """Return a row of length 1 for each text, less the share of its unknown terms."""
        return vstack([self._weighted(*batch) for batch in _counted(texts, self.head_last)], "csr")

    def _weighted(self, terms: Array, found: Sparse) -> Sparse:
        place = np.searchsorted(self.terms, terms)
        known = np.zeros(len(terms), bool)
        inside, counts = place < len(self.terms), np.ones(len(terms))
        known[inside] = self.terms[place[inside]] == terms[inside]
        counts[known] = self.counts[place[known]]
        rarity = np.log((1 + self.texts) / (1 + counts)) + 1
        values = np.minimum(found.data, 1 + np.log(np.maximum(found.data, 1))) * rarity[found.indices]
        rows = np.repeat(np.arange(found.shape[0]), np.diff(found.indptr))
        halves = 2 * rows + (terms & 1)[found.indices]  # Words and letter groups weigh the same in a row.
        values /= np.sqrt(2 * np.bincount(halves, values**2))[halves]
        kept = known[found.indices]
        lengths = np.bincount(rows[kept], minlength=found.shape[0])
        return sparse(lengths, place[found.indices[kept]], values[kept], len(self.terms))


def batches(sizes: Array, most: int) -> list[slice]:
    """Cut items of these sizes into runs that add up to about the ``most``."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // most)) + 1
    return [slice(*edges) for edges in pairwise([0, *cuts.tolist(), len(sizes)])]


def _counted(texts: Sequence[str], head_last: bool) -> Iterator[tuple[Array, Sparse]]:
    """For each batch of texts, yield its terms and a matrix of how often each text has each."""
    for part in batches(np.fromiter(map(len, texts), np.int64, len(texts)) + 1, _BATCH):
        batch = texts[part]
        listed = spaced(batch).split(" ")
        numbers = dict(zip(dict.fromkeys(chain(_MARKS, listed)), count()))
        tokens = np.fromiter(map(numbers.__getitem__, filter(None, listed)), np.int32)
        marks = np.maximum.accumulate(np.where(tokens < len(_MARKS), np.arange(len(tokens)), 0))
        at = np.flatnonzero(tokens >= len(_MARKS))
        words = tokens[at] - len(_MARKS)
        rows = np.cumsum(tokens == numbers[_END])[at]
        aside = tokens[marks[at]] == numbers["("]
        spellings = list(numbers)[len(_MARKS) :]

        hashes = np.fromiter(map(crc32, map(str.encode, spellings)), np.uint32) << 1
        stems = np.array([crc32(word[:_STEM].encode()) for word in spellings], np.uint32)
        pair_rows, pairs = _pairs(stems[words], rows, aside, at - marks[at] - 1, head_last)
        owners, groups = _letter_groups(spellings)
        terms, place = np.unique(np.concatenate([pairs, hashes, groups]), return_inverse=True)
        owners = np.append(np.arange(len(spellings)), owners)
        of_words = tally(owners, place[len(pairs) :], (len(spellings), len(terms)))
        lengths = np.bincount(rows, minlength=len(batch))
        used = sparse(lengths, words, np.where(aside, _ASIDE, 1), len(spellings))
        yield terms, used @ of_words + tally(pair_rows, place[: len(pairs)], (len(batch), len(terms)))


def _letter_groups(words: list[str]) -> tuple[Array, Array]:
    """Return the word and the term of each group of letters. They ignore accents, and show a word's ends."""
    line = _ACCENTS.sub("", unicodedata.normalize("NFD", "".join([f" {word} {_END}" for word in words])))
    letters = np.frombuffer(line.encode("utf-32-le"), "<u4")
    owner = np.cumsum(letters == ord(_END))
    starts = np.roll(letters, 1) == ord(_END)
    mixed = np.zeros_like(letters)
    whole = np.ones(len(letters), bool)
    owners = []
    terms = []
    for size in range(1, _LONGEST_START + 1):
        following = np.roll(letters, 1 - size)
        mixed, whole = _mix(mixed, following), whole & (following != ord(_END))
        kept = whole & (starts if size > _GROUP else size == _GROUP)
        owners.append(owner[kept])
        terms.append(mixed[kept] << 1 | 1)
    return np.concatenate(owners), np.concatenate(terms)


def _mix(hashes: Array, more: Array) -> Array:
    """Return hashes that depend on more values too."""
    product = hashes.astype(np.uint32) * np.uint32(0x9E3779B1)
    return (product ^ product >> 15) + more


def _pairs(stems: Array, rows: Array, aside: Array, steps: Array, head_last: bool) -> tuple[Array, Array]:
    """Return the rows and the terms of pairs of words, given as the hashes of their stems.

    A word pairs with the next, in either order, and with the head of its text. A word in brackets, ``steps``
    words after the first there, pairs with that one only, which often says how to take the rest, as "except"
    does.
    """
    inner = np.flatnonzero(aside & (steps > 0))
    main, own = stems[~aside], rows[~aside]
    first = np.diff(own, prepend=-1) != 0
    last = np.diff(own, append=-1) != 0
    text = np.cumsum(first) - 1
    head, tail = (last, first) if head_last else (first, last)
    kinds = [
        (own[~last], *np.sort([main[~last], main[~first]], axis=0)),
        (own, main[head][text], main),
        (own[tail], main[tail], main[tail]),
        (rows[inner], stems[inner - steps[inner]], stems[inner]),
    ]
    terms = [_mix(left + kind, right) << 1 for kind, (_, left, right) in enumerate(kinds)]
    return np.concatenate([owners for owners, _, _ in kinds]), np.concatenate(terms)
