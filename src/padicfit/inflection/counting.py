"""Counts and sorted lists that can take examples back, so that leaving one out needs no refit."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable
from typing import Any


def tally(counter: Counter[Any], items: Iterable[Any], sign: int) -> None:
    """Count items in (sign 1) or out (sign -1). No key is left with a count of zero."""
    if sign > 0:
        counter.update(items)
        return
    for item in items:
        counter[item] -= 1
        if not counter[item]:
            del counter[item]


def shelve(ordered: list[Any], items: list[Any], sign: int) -> None:
    """Put items into a sorted list (sign 1), or take them out (sign -1)."""
    if not ordered:
        ordered += sorted(items)
        return
    for item in items:
        if sign > 0:
            insort(ordered, item)
        else:
            del ordered[bisect_left(ordered, item)]


def starting_with(ordered: list[Any], start: str) -> range:
    """Return the places, in a sorted list of tuples, of those whose text starts like this."""
    first = bisect_left(ordered, (start,))
    return range(first, bisect_left(ordered, True, first, key=lambda entry: not entry[0].startswith(start)))
