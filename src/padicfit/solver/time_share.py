"""A time limit that several solves share."""

import math
import time


class Clock:
    """Counts down from a number of seconds, or never runs out if given ``None``."""

    def __init__(self, seconds: float | None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    def expired(self) -> bool:
        """Tell whether the time is up."""
        return time.monotonic() >= self._end

    def left(self, shares: int = 1) -> float | None:
        """Return one of so many equal shares of the seconds that remain."""
        return None if self._end == math.inf else max(self._end - time.monotonic(), 0) / shares
