"""How closely a row's text is spelt like a title or a synonym in the list."""

from functools import cached_property

from padicfit.classifier.evidence.source import Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Index

_ROWS_PER_NAME = 5  # Beside so many coded rows, a search of the names adds nothing to the other evidence.


class Names(Source):
    name = "names"

    def propose(self, rows: Rows) -> Proposals:
        lesson = self.lesson
        if len(lesson.coded) >= _ROWS_PER_NAME * len(lesson.names) or not lesson.layout.listed:
            return {}
        letters = lesson.layout.terms(rows.features, letters=True)
        alike = self._index.nearest(letters, 8 if lesson.is_rich else 24)
        return {"name": lesson.names.best_by_ball(alike)}

    @cached_property
    def _index(self) -> Index:
        return self.lesson.index(self.lesson.layout.terms(self.lesson.names.rows.features, letters=True))


SOURCE = Names
