"""What passes between a command and a fit, and the wording that reports share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, Self

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.display import LONG, approximate_text
from padicfit.arithmetic.exact import number_text
from padicfit.certificate import Certificate
from padicfit.io.table import Key, Table
from padicfit.io.writing import Cells

# The columns that each kind of fit adds to a table, in order. A name in brackets may be absent.
RULE_BLOCK = ("prediction", "rule", "support", "agreement")
GROUP_BLOCK = ("group", "group_branch", "group_medoid")
AUDIT_BLOCK = ("broken_formulas", "expected_values", "likely_wrong_cell", "likely_value")
CLASSIFIER_BLOCK = (
    *("prediction", "[prediction_title]", "confidence", "[accept]", "[suspicion]", "[suspect]"),
    *("second_choice", "[second_title]", "second_confidence"),
    *("third_choice", "[third_title]", "third_confidence", "reason"),
)


def number_block(targets: Sequence[str]) -> tuple[str, ...]:
    """Return the block of a model of numbers, which names its targets if it has several."""
    ends = [f"_{name}" for name in targets] if len(targets) > 1 else [""]
    return (*(f"prediction{end}" for end in ends), "[fits]", *(f"[residual{end}]" for end in ends))


BLOCKS = (number_block(["y"]), RULE_BLOCK, GROUP_BLOCK, AUDIT_BLOCK, CLASSIFIER_BLOCK)


@dataclass
class Report:
    """What a fit has to say about a table. The command prints and writes it."""

    lines: list[str] = field(default_factory=list)  # The summary.
    fields: dict[str, object] = field(default_factory=dict)  # The same facts, as JSON values.
    notes: list[str] = field(default_factory=list)  # For standard error.
    columns: dict[str, Cells] = field(default_factory=dict)  # To add to the table.
    # The rest are the options of ``write_report``.
    block: Sequence[str] = ()
    code_columns: Collection[str] = ()
    marks: Mapping[Key, Array] | None = None

    @classmethod
    def of_accuracy(cls, right: int, rows: int, loss: float) -> Self:
        """Report how many of some rows are predicted exactly."""
        line = f"exactly right: {right:,} of {rows:,} rows ({right / rows:.1%})"
        return cls([line], {"rows": rows, "loss": loss, "accuracy": right / rows})


class Training(NamedTuple):
    """The table that a model has just been fitted on, and what the user asks to know about it."""

    table: Table
    rows: Array  # A mask of those that the fit was given.
    weights: Array | None = None  # Of those rows.
    predictions: bool = False  # Whether the report is to have columns.
    accept: float | None = None  # The accuracy at which to accept predictions unchecked.
    seed: int = 0
    left_out: Sequence[str] = ()  # What the command kept from the fit, in words.


class Answers(NamedTuple):
    """The rows of a table that have both inputs and a target, with the predictions for them."""

    X: Table
    true: Array
    predicted: Array
    confidence: Array | None = None
    taxonomy: object = None  # The hierarchy of labels.
    p: int | None = None  # The prime of numbers.
    notes: Sequence[str] = ()


def aligned(rows: Iterable[Sequence[object]]) -> list[str]:
    """Lay out rows in columns."""
    texts = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in texts]


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in ``1 row`` and ``2,000 rows``."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def loss_fields(certificate: Certificate) -> dict[str, object]:
    """Return a loss and its proof as JSON values."""
    return {
        "loss": number_text(certificate.loss),
        "lower_bound": number_text(certificate.lower_bound),
        "optimal": certificate.optimal,
        "miss_probability": certificate.miss_probability,
    }


def loss_text(loss: Fraction) -> str:
    """Write a loss exactly if that is short, and roughly if it is not whole."""
    text = number_text(loss)
    if len(text) > 2 * LONG:
        return f"about {approximate_text(loss)}"
    return text if loss.denominator == 1 else f"{text} (about {approximate_text(loss)})"


def proof_text(certificate: Certificate) -> str:
    """Say whether a loss is proven least, or else give the bound."""
    if certificate.settled:
        return "proven optimal" if certificate.optimal else "optimal, with a chance of error below 1e-9"
    return f"unproven: the least loss is at least {loss_text(certificate.lower_bound)}"
