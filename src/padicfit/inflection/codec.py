"""Words as numbers: the code points are digits in base 1,114,112, with the last character lowest.

The base is 17 * 2**16, so words that end alike are 2-adically close (Baker and Molla, arXiv 2211.13124).
"""

import re
import unicodedata

from gmpy2 import mpq

from padicfit.arithmetic.exact import Exact, exact_option, quoted
from padicfit.limits import check_limit

BASE = 0x110000
MAX_WORD_LENGTH = 200  # In characters. It holds for tags too.
_TOO_LONG = BASE**MAX_WORD_LENGTH

_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # Controls and surrogates.


def clean_word(word: object) -> str:
    r"""Return a word composed (NFC), trimmed, and with single spaces inside. It may be blank.

    >>> clean_word(" cafe\N{COMBINING ACUTE ACCENT} ") == "caf\N{LATIN SMALL LETTER E WITH ACUTE}"
    True
    """
    if not isinstance(word, str):
        raise ValueError(f"a word must be text, got {type(word).__name__}")
    word = unicodedata.normalize("NFC", " ".join(word.split()))
    if len(word) > MAX_WORD_LENGTH:
        check_limit(f"the length of {quoted(word)}", len(word), MAX_WORD_LENGTH)
    if found := _FORBIDDEN.search(word):
        raise ValueError(f"{quoted(word)} holds U+{ord(found[0]):04X}, which cannot be part of a word")
    return word


def encode_word(word: str) -> int:
    """Return the number of a word, after Unicode normalisation.

    Parameters
    ----------
    word : str

    Returns
    -------
    int
        Its code points as digits in base 1,114,112, with the last character lowest.

    Examples
    --------
    >>> encode_word("cats") == 1114112 * encode_word("cat") + ord("s")
    True
    """
    return number_of(clean_word(word))


def decode_word(code: object) -> str:
    """Return the word that has this number, or raise ``ValueError`` if none does.

    Parameters
    ----------
    code : int

    Returns
    -------
    str

    Examples
    --------
    >>> decode_word(1114112 * encode_word("cat") + 115)
    'cats'
    """
    value = exact_option("code", code)
    word = word_of(value) if value else ""
    if word is None:
        raise ValueError("the code is no word: it must be a whole number whose digits spell normalised text")
    return word


def number_of(text: str) -> int:
    """Return the number whose digits are these characters, just as they are."""
    number = 0
    for character in text:
        number = number * BASE + ord(character)
    return number


def word_of(value: Exact | mpq) -> str | None:
    """Return the word that an exact number encodes, or ``None``."""
    if value.denominator != 1 or not 0 < value.numerator < _TOO_LONG:
        return None
    number, characters = int(value.numerator), []
    while number:
        number, digit = divmod(number, BASE)
        characters.append(chr(digit))
    word = "".join(reversed(characters))
    is_clean = unicodedata.is_normalized("NFC", word) and word == " ".join(word.split())
    return word if is_clean and not _FORBIDDEN.search(word) else None


def shared_start(first: str, second: str) -> int:
    """Return how many first characters two words share."""
    places = range(min(len(first), len(second)))
    return next((place for place in places if first[place] != second[place]), len(places))
