"""How closely a row's text is spelt like a title or a synonym in the list."""

from dataclasses import dataclass
from functools import cached_property

from padicfit.classifier import matrices
from padicfit.classifier.evidence.source import Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Index, Sparse, raised

_NEAREST = 24


@dataclass(frozen=True, eq=False)
class ListNames(Source):
    name = "list names"

    def propose(self, rows: Rows) -> Proposals:
        names = self.lesson.names
        if not len(names) or not self.lesson.layout.listed:
            return {}
        letters = self.lesson.layout.terms(rows.features, letters=True)
        alike = self._index.nearest(letters, _NEAREST)
        return {"name": names.best_by_ball(alike)}

    @cached_property
    def _index(self) -> Index:
        return Index(self.lesson.layout.terms(self.lesson.names.rows.features, letters=True))


SOURCE = ListNames
