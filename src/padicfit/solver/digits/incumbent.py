"""The best model so far, and the budget that it leaves to a node."""

from typing import Any, NamedTuple

from padicfit.solver.digits.node import Node
from padicfit.solver.digits.system import System

# A place in the fixed order of a subtree: (-level, key) wherever it leaves the best candidate.
Path = tuple[tuple[int, int], ...]
AFTER_ALL: Path = ((2**62, 0),)


class Incumbent(NamedTuple):
    """A leaf replaces this one if its ``(loss, path)`` is less, so timing never breaks a tie."""

    loss: Any
    path: Path = ()
    leaf: Node | None = None

    @property
    def keeps_ties(self) -> bool:
        """Whether the loss is known to be least, and every leaf that reaches it is wanted."""
        return self.path == AFTER_ALL

    def admits(self, loss: Any, path: Path = ()) -> bool:
        return (loss, path) < (self.loss, self.path)

    def budget(self, system: System, node: Node, path: Path = (), unit: int = 1) -> int:
        """Return the least wrong weight, times ``unit``, that the node cannot afford."""
        room = (self.loss - node.spent) * system.base**node.level * unit
        budget = room.__floor__() + 1 if path < self.path else room.__ceil__()
        return int(min(max(budget, 0), system.total_weight * unit + 1))
