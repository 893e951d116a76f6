"""The interface of a source of evidence."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import ClassVar, Self, TypeVar

from padicfit.arithmetic.arrays import Array
from padicfit.classifier.examples import Corpus
from padicfit.classifier.features import Rows
from padicfit.classifier.matrices import Sparse
from padicfit.classifier.shortlist import Shortlist
from padicfit.io.serialiser import State

Job = TypeVar("Job")
Result = TypeVar("Result")
Proposals = dict[str, Sparse]  # Matrices of rows by balls, with values up to about 1.
Scores = dict[str, Array]  # Of shape (rows, places), or (levels, rows, places) to describe the balls too.


@dataclass(frozen=True)
class Pool:
    """Runs jobs on so many threads, with a progress bar on standard error if it is verbose."""

    threads: int
    verbose: bool = False

    def map(self, function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
        with ThreadPoolExecutor(self.threads, "padicfit") as executor:
            is_shared = self.threads > 1 and len(jobs) > 1
            results: Iterable[Result] = executor.map(function, jobs) if is_shared else map(function, jobs)
            if self.verbose:
                from tqdm import tqdm

                results = tqdm(results, "learning", len(jobs), leave=False)
            return list(results)


@dataclass(frozen=True, eq=False)
class Source:
    """One way to tell a row's class. The fields that a subclass adds are what it learns, and are saved."""

    name: ClassVar[str]  # In a model file. A source that comes to work differently takes a new name.
    corpus: Corpus

    @classmethod
    def learn(cls, corpus: Corpus, pool: Pool) -> Self:
        """Do the work that is too slow to repeat whenever a model is loaded."""
        return cls(corpus)

    def propose(self, rows: Rows) -> Proposals:
        """Return the classes that deserve a place on each row's shortlist."""
        return {}

    def score(self, rows: Rows, proposals: Proposals, shortlist: Shortlist) -> Scores:
        """Describe the candidates. Each name gets a weight, and may end in ``#`` and a column's number."""
        return {name: shortlist.pick(by_ball) for name, by_ball in proposals.items()}

    def state(self) -> State:
        """Return what ``learn`` found."""
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}
