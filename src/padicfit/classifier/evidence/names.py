"""How closely a row's text is spelt like a title or a synonym in the list."""

from functools import cached_property

from padicfit.classifier.evidence.source import Proposals, Source
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Index

_ROWS_PER_NAME = 5  # Beside so many coded rows, a search of the names adds nothing to the other evidence.


class Names(Source):
    name = "list names"

    def propose(self, rows: Rows) -> Proposals:
        corpus = self.corpus
        if corpus.size >= _ROWS_PER_NAME * len(corpus.names) or not corpus.layout.listed:
            return {}
        letters = corpus.layout.terms(rows.features, letters=True)
        alike = self._index.nearest(letters, 8 if corpus.is_rich else 24)
        return {"name": corpus.names.best_by_ball(alike)}

    @cached_property
    def _index(self) -> Index:
        return self.corpus.index(self.corpus.layout.terms(self.corpus.names.rows.features, letters=True))


SOURCE = Names
