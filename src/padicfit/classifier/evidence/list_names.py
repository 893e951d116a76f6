"""How closely a row's text is spelt like a title or a synonym in the list."""

from functools import cached_property

from padicfit.classifier.evidence.source import Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Index

_NEAREST = 24


class ListNames(Source):
    name = "list names"

    def propose(self, rows: Rows) -> Proposals:
        names, layout = self.lesson.names, self.lesson.layout
        if not len(names) or not layout.listed:
            return {}
        return {
            "name": names.best_by_ball(
                self._index.nearest(layout.terms(rows.features, letters=True), _NEAREST)
            )
        }

    @cached_property
    def _index(self) -> Index:
        return Index(self.lesson.layout.terms(self.lesson.names.rows.features, letters=True))


SOURCE = ListNames
