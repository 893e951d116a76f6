"""What is known about a fit's loss. Every solver and every model reports through this one type."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from padicfit.arithmetic.display import approximate_text

NEGLIGIBLE = 1e-9  # A miss probability that needs no warning.


@dataclass(frozen=True)
class Certificate:
    """A model's loss on its training rows, with a proof that ``lower_bound <= least loss <= loss``.

    ``miss_probability`` bounds the chance that a better model exists and that the solver's random draws
    missed it. It is 0 where the two ends meet, and 1 where nothing is known.
    """

    loss: Fraction
    lower_bound: Fraction
    miss_probability: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.lower_bound <= self.loss:
            bound, loss = approximate_text(self.lower_bound), approximate_text(self.loss)
            raise ValueError(f"the lower bound {bound} does not lie between 0 and the loss {loss}")
        if self.optimal:
            object.__setattr__(self, "miss_probability", 0.0)
        elif not 0 < self.miss_probability <= 1:
            raise ValueError(f"an unproven loss cannot have the miss probability {self.miss_probability}")

    def __iter__(self) -> Iterator[Fraction | bool]:
        """Unpack as ``loss, lower_bound, optimal``."""
        return iter((self.loss, self.lower_bound, self.optimal))

    @property
    def optimal(self) -> bool:
        """Whether the loss is least for certain."""
        return self.lower_bound == self.loss

    @property
    def settled(self) -> bool:
        """Whether the loss is least, for certain or with a negligible chance of error."""
        return self.miss_probability <= NEGLIGIBLE
