"""All the sources of evidence together, having learnt one lesson."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.evidence import SOURCES
from padicfit.classifier.evidence.source import Source
from padicfit.classifier.examples import Lesson, Spread
from padicfit.classifier.features import Rows
from padicfit.classifier.shortlist import Shortlist


@dataclass(frozen=True, eq=False)
class Panel:
    lesson: Lesson
    sources: dict[str, Source]

    @classmethod
    def learn(cls, lesson: Lesson, spread: Spread) -> Self:
        """Let every source learn."""
        return cls(lesson, {source.name: source.learn(lesson, spread) for source in SOURCES})

    def with_lesson(self, lesson: Lesson) -> "Panel":
        """Keep what was learnt, for a lesson that differs only in its blank rows."""
        return Panel(lesson, {name: replace(source, lesson=lesson) for name, source in self.sources.items()})

    def hear(self, rows: Rows) -> tuple[Shortlist, dict[str, Array]]:
        """Return the shortlists of some rows, and each named piece of evidence, of shape (rows, places)."""
        sources = self.sources.values()
        proposals = [source.propose(rows) for source in sources]
        shortlist = Shortlist.of([part for own in proposals for part in own.values()], len(rows), self.lesson)
        evidence = {}
        for source, own in zip(sources, proposals, strict=True):
            for name, values in source.score(rows, own, shortlist).items():
                evidence.update(_by_level(name, values))
        return shortlist, evidence


def _by_level(name: str, values: Array) -> Iterator[tuple[str, Array]]:
    """Give evidence three weights whatever the depth: for the class, its top ball, and the balls between."""
    values = np.atleast_3d(values)
    kind, mark, column = name.partition("#")
    yield name, values[..., -1]
    if values.shape[2] > 1:
        yield f"{kind}, top{mark}{column}", values[..., 0]
    if values.shape[2] > 2:
        yield f"{kind}, middle{mark}{column}", values[..., 1:-1].mean(axis=2, dtype=np.float32)
