"""The interface of a source of evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.examples import Lesson
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.shortlist import Shortlist
from padicfit.io.serialiser import State

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]  # A ``map`` that may run on threads.
Proposals = dict[str, Sparse]  # Matrices of rows by balls, with values up to about 1.
Evidence = dict[str, Array]  # Of shape (rows, places), or (levels, rows, places) to describe the balls too.


@dataclass(frozen=True, eq=False)
class Source:
    """One way to tell a row's class. The fields that a subclass adds are what it learns, and are saved."""

    name: ClassVar[str]  # In a model file. A source that comes to work differently takes a new name.
    lesson: Lesson

    @classmethod
    def learn(cls, lesson: Lesson, spread: Spread) -> Self:
        """Do the work that is too slow to repeat whenever a model is loaded."""
        return cls(lesson)

    def propose(self, rows: Rows) -> Proposals:
        """Return the classes that deserve a place on each row's shortlist."""
        return {}

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Evidence:
        """Describe the candidates. Each name gets a weight, and may end in ``#`` and a column's number."""
        return {name: shortlist.pick(by_ball) for name, by_ball in proposals.items()}

    def state(self) -> State:
        """Return what ``learn`` found."""
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}
