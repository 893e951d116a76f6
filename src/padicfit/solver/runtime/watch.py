"""The clock of a search: its time limit, its sense of having stalled, and its progress bar."""

import math
from fractions import Fraction
from time import monotonic
from typing import Any

from padicfit.arithmetic.display import approximate_text

PATIENCE = 1 / 6  # of the time limit, without improvement, once a proof looks out of reach
BEGUN = 0.1  # Each halving of the share that is done makes the whole search many times longer.


class StoppedError(Exception):
    """Time is up, or the search has stalled."""


class Watch:
    def __init__(self, time_limit: float | None, verbose: bool = False) -> None:
        self.limit = math.inf if time_limit is None else time_limit
        self.start = monotonic()
        self._improved_at = math.inf  # Nothing stalls before there is a model.
        self._patience = math.inf
        self._has_hardly_begun = False
        self.nodes_left = math.inf  # Counted, not timed, so that running out is repeatable.
        self._bar: Any = None
        if verbose:
            from tqdm import tqdm

            layout = "searching {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
            self._bar = tqdm(total=1, bar_format=layout, leave=False, miniters=0)

    @property
    def seconds_left(self) -> float:
        return max(self.start + self.limit - monotonic(), 0)

    def left(self, shares: int = 1) -> float | None:
        """Return one of so many equal shares of the time that remains, as the time limit of another solve."""
        return None if self.limit == math.inf else self.seconds_left / shares

    def expired(self) -> bool:
        now = monotonic()
        if self._bar is not None:
            self._bar.update(0)
        waited = now - self._improved_at
        patience = min(self._patience, self.limit * PATIENCE if self._has_hardly_begun else math.inf)
        has_stalled = waited > max(patience, self._improved_at - self.start)
        return now - self.start >= self.limit or has_stalled or self.nodes_left < 0

    def check(self) -> None:
        if self.expired():
            raise StoppedError

    def improved(self, loss: Fraction) -> None:
        self._improved_at = monotonic()
        if self._bar is not None:
            self._bar.set_postfix_str(f"loss {approximate_text(loss)}", refresh=False)

    def doubt(self, seconds: float | None = None) -> None:
        """A proof is unlikely, so stop when improvement stalls."""
        self._patience = min(self._patience, self.limit * PATIENCE if seconds is None else seconds)

    def progress(self, share_left: float) -> None:
        """Note the share of the search that is left."""
        self._has_hardly_begun = 1 - share_left < BEGUN
        if self._bar is not None:
            self._bar.n = min(max(self._bar.n, 1 - share_left), 1)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
