"""All the sources of evidence together, having learnt from one corpus."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.classes import Classes
from padicfit.classifier.evidence import SOURCES
from padicfit.classifier.evidence.source import Pool, Source
from padicfit.classifier.examples import Corpus
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.shortlist import Shortlist


class Evidence(NamedTuple):
    """The shortlists of some rows, and what the sources say of each candidate. See ``Shortlist``."""

    candidates: Array
    listed: Array
    is_proposed: Array
    branches: Array  # The top ball of each candidate.
    is_joined: Array
    values: dict[str, Array]  # Each is of shape (rows, places).

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Put batches together. A value that only some have is 0 for the others."""
        values = {}
        for name in dict.fromkeys(name for part in parts for name in part.values):
            blocks = [part.values.get(name, np.zeros(part.listed.shape)) for part in parts]
            values[name] = np.concatenate(blocks, dtype=np.float32)
        arrays = map(np.concatenate, zip(*(part[:-1] for part in parts), strict=True))
        return cls._make([*arrays, values])

    def levels(self, truths: Sparse, classes: Classes) -> Array:
        """Count the balls that each candidate shares with the nearest of its row's true classes."""
        balls = classes.balls[self.candidates]
        met = (truths @ classes.around)[np.arange(len(balls))[:, None], balls.reshape(len(balls), -1)]
        return np.where(self.listed, (met.toarray().reshape(balls.shape) > 0).sum(axis=2), -1)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The sources by name."""

    corpus: Corpus
    sources: dict[str, Source]

    @classmethod
    def learn(cls, corpus: Corpus, pool: Pool) -> Self:
        """Let every source learn."""
        return cls(corpus, {source.name: source.learn(corpus, pool) for source in SOURCES})

    def with_corpus(self, corpus: Corpus) -> "Ensemble":
        """Keep what was learnt, for a corpus that differs only in its blank rows, or in a few coded ones."""
        return Ensemble(
            corpus, {name: replace(source, corpus=corpus) for name, source in self.sources.items()}
        )

    def gather(self, rows: Rows, wanted: Sparse | None = None) -> Evidence:
        """Shortlist the classes of some rows, among them any that are ``wanted``, and gather the evidence."""
        sources = self.sources.values()
        proposals = [source.propose(rows) for source in sources]
        proposed = [by_ball for own in proposals for by_ball in own.values()]
        shortlist = Shortlist.of(proposed, len(rows), self.corpus, wanted)
        named: dict[str, Array] = {}
        for source, own in zip(sources, proposals, strict=True):
            for name, values in source.score(rows, own, shortlist).items():
                named.update(_by_level(name, values))
        places = shortlist.candidates, shortlist.listed, shortlist.is_proposed, shortlist.balls[0]
        return Evidence(*places, rows.is_joined, named)


def _by_level(name: str, values: Array) -> Iterator[tuple[str, Array]]:
    """Give evidence three weights whatever the depth: for the class, its top ball, and the balls between."""
    values = np.array(values, np.float32, copy=None, ndmin=3)
    kind, mark, column = name.partition("#")
    yield name, values[-1]
    if len(values) > 1:
        yield f"{kind}, top{mark}{column}", values[0]
    if len(values) > 2:
        yield f"{kind}, middle{mark}{column}", values[1:-1].mean(axis=0)
