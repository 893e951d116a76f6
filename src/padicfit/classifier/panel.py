"""All the sources of evidence together, having learnt one lesson."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.classes import Classes
from padicfit.classifier.evidence import SOURCES
from padicfit.classifier.evidence.source import Source, Spread
from padicfit.classifier.examples import Lesson
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.shortlist import Shortlist


class Hearing(NamedTuple):
    """The shortlists of some rows, and what the sources say of each candidate. See ``Shortlist``."""

    candidates: Array
    listed: Array
    is_proposed: Array
    branches: Array  # The top ball of each candidate.
    is_joined: Array
    evidence: dict[str, Array]  # Each is of shape (rows, places).

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Put hearings together. Evidence that only some have is 0 for the others."""
        evidence = {}
        for name in dict.fromkeys(name for part in parts for name in part.evidence):
            values = [part.evidence.get(name, np.zeros(part.listed.shape)) for part in parts]
            evidence[name] = np.concatenate(values, dtype=np.float32)
        return cls._make([*(np.concatenate([part[k] for part in parts]) for k in range(5)), evidence])

    def levels(self, truths: Sparse, classes: Classes) -> Array:
        """Count the balls that each candidate shares with the nearest of its row's true classes."""
        balls = classes.balls[self.candidates]
        met = (truths @ classes.around)[np.arange(len(balls))[:, None], balls.reshape(len(balls), -1)]
        return np.where(self.listed, (met.toarray().reshape(balls.shape) > 0).sum(axis=2), -1)


@dataclass(frozen=True, eq=False)
class Panel:
    """The sources by name."""

    lesson: Lesson
    sources: dict[str, Source]

    @classmethod
    def learn(cls, lesson: Lesson, spread: Spread) -> Self:
        """Let every source learn."""
        return cls(lesson, {source.name: source.learn(lesson, spread) for source in SOURCES})

    def with_lesson(self, lesson: Lesson) -> "Panel":
        """Keep what was learnt, for a lesson that differs only in its blank rows."""
        return Panel(lesson, {name: replace(source, lesson=lesson) for name, source in self.sources.items()})

    def hear(self, rows: Rows, wanted: Sparse | None = None) -> Hearing:
        """Shortlist the classes of some rows, among them any that are ``wanted``, and gather the evidence."""
        sources = self.sources.values()
        proposals = [source.propose(rows) for source in sources]
        proposed = [by_ball for own in proposals for by_ball in own.values()]
        shortlist = Shortlist.of(proposed, len(rows), self.lesson, wanted)
        evidence: dict[str, Array] = {}
        for source, own in zip(sources, proposals, strict=True):
            for name, values in source.score(rows, own, shortlist).items():
                evidence.update(_by_level(name, values))
        places = shortlist.candidates, shortlist.listed, shortlist.is_proposed, shortlist.balls[0]
        return Hearing(*places, rows.is_joined, evidence)


def _by_level(name: str, values: Array) -> Iterator[tuple[str, Array]]:
    """Give evidence three weights whatever the depth: for the class, its top ball, and the balls between."""
    values = np.array(values, np.float32, copy=None, ndmin=3)
    kind, mark, column = name.partition("#")
    yield name, values[-1]
    if len(values) > 1:
        yield f"{kind}, top{mark}{column}", values[0]
    if len(values) > 2:
        yield f"{kind}, middle{mark}{column}", values[1:-1].mean(axis=0)
