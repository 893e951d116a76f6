"""The time limit of a fit, its count of work, and its progress bar.

The clock can only cut a fit short. Every other decision goes by counted work, so a fit that ends by itself
gives the same result on a slow, a busy or a cold machine. A unit of work is what one core does in about a
nanosecond. It is estimated from the sizes of arrays, and never measured.
"""

import math
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from fractions import Fraction
from time import monotonic
from typing import Any

from padicfit.arithmetic.display import approximate_text

HORIZON = 1.2e12  # A proof that needs more work is out of reach.
PATIENCE = 1.5e10  # Work without a better model, after which a search with no proof in reach gives up.
MOST_STRETCH = 10  # A time limit beyond the horizon stretches both, by up to this factor.
FIRST_TURN = 5e8


class StoppedError(Exception):
    """Time is up, or the work that was allowed is done."""


class Watch:
    """One fit has one watch. Its steps get parts of it, which share the deadline."""

    def __init__(self, time_limit: float | None, verbose: bool = False) -> None:
        self.limit = seconds = math.inf if time_limit is None else time_limit
        stretch = min(max(seconds * 1e9 / HORIZON, 1), MOST_STRETCH)
        self.horizon, self.patience = stretch * HORIZON, stretch * PATIENCE
        self.work, self.allowed, self._improved_at = 0.0, math.inf, 0.0
        self._clock, self._grace = _Clock(seconds), 0.0
        self._wholes: tuple[Watch, ...] = ()  # The watches that this one is a part of.
        self._bar: Any = None
        if verbose:
            from tqdm import tqdm

            layout = "searching {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
            self._bar = tqdm(total=1, bar_format=layout, leave=False, miniters=0)

    def part(self, work: float = math.inf, quiet: bool = False) -> "Watch":
        """Return a watch that also expires after this much work. A quiet one leaves the bar alone."""
        part = copy(self)
        part.work, part.allowed, part._improved_at = 0.0, min(work, self.allowed - self.work), 0.0
        part._wholes, part._bar = (*self._wholes, self), None if quiet else self._bar
        return part

    def overtime(self, work: float) -> "Watch":
        """Return a quiet part for finishing off, which has this much work and a quarter more time."""
        part = self.part(quiet=True)
        part.allowed, part._grace = work, self.limit / 4
        return part

    def turns(self, count: int) -> Iterator[tuple[int, "Watch"]]:
        """Share the time among so many solves: yield the index of each with the part that it may use.

        A solve that uses up its part comes round again with a larger one, until time is up.
        """
        waiting = deque((index, FIRST_TURN) for index in range(count))
        while waiting:
            index, work = waiting.popleft()
            if work == FIRST_TURN or not self.expired():
                yield index, (part := self.part(work if waiting else math.inf))
                if part.work > part.allowed:
                    waiting.append((index, 4 * work))

    def spend(self, work: float) -> None:
        """Count work. Only the calling thread does so, in an order that no timing can change."""
        for watch in (*self._wholes, self):
            watch.work += work

    def expired(self) -> bool:
        """Tell whether time is up, or the work that was allowed is done."""
        if self._bar is not None:
            self._bar.update(0)
        return self.work > self.allowed or self._clock.has_run_out(self._grace)

    def check(self, work: float = 0) -> None:
        """Count work, and raise ``StoppedError`` if the watch has expired."""
        self.spend(work)
        if self.expired():
            raise StoppedError

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C has ended the fit."""
        return self._clock.interrupted

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """Leave a block quietly when the watch expires. So does Ctrl-C, which expires every part."""
        try:
            yield
        except StoppedError:
            pass
        except KeyboardInterrupt:
            self._clock.interrupted = True

    def improved(self, loss: Fraction) -> None:
        """Note a better model."""
        self._improved_at = self.work
        if self._bar is not None:
            self._bar.set_postfix_str(f"loss {approximate_text(loss)}", refresh=False)

    @property
    def stalled(self) -> bool:
        """Whether the work since the last better model exceeds both the patience and the work before it."""
        return self.work - self._improved_at > max(self.patience, self._improved_at)

    def progress(self, share_left: float) -> None:
        """Show the share of the search that is left."""
        if self._bar is not None:
            self._bar.n = min(max(self._bar.n, 1 - share_left), 1)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock meanwhile."""
        self._clock.pause()
        try:
            yield
        finally:
            self._clock.resume()

    @contextmanager
    def excusing_compilation(self) -> Iterator[None]:
        """Stop the clock while a kernel is compiled, loaded or run in its plain form."""
        from numba.core.event import Listener, install_listener

        listener = type("Pause", (Listener,), {"on_start": self._clock.pause, "on_end": self._clock.resume})()
        with install_listener("numba:compiler_lock", listener), install_listener("padicfit:plain", listener):
            yield

    def close(self) -> None:
        if self._bar is not None and not self._wholes:
            self._bar.close()


class _Clock:
    """A deadline that moves back by the length of each pause. Pauses may nest and overlap."""

    def __init__(self, seconds: float) -> None:
        self.deadline, self.interrupted = monotonic() + seconds, False
        self._paused_since: list[float] = []

    def has_run_out(self, grace: float) -> bool:
        return self.interrupted or (not self._paused_since and monotonic() >= self.deadline + grace)

    def pause(self, _event: object = None) -> None:
        self._paused_since.append(monotonic())

    def resume(self, _event: object = None) -> None:
        if len(self._paused_since) == 1:
            self.deadline += monotonic() - self._paused_since[0]
        del self._paused_since[-1:]
