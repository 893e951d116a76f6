"""What the plots share: axes, colours, and text that is never read as mathematics."""

from typing import TYPE_CHECKING, Any, TypeAlias

from padicfit.io.text import import_extra, printable

if TYPE_CHECKING:
    import matplotlib.axes

Axes: TypeAlias = "matplotlib.axes.Axes"
EXACT, NEAR, WRONG, INK, FAINT = "#0072b2", "#8ec6e8", "#d55e00", "#333333", "#b8b8b8"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes(ax: "Axes | None", title: str, x: str = "", y: str = "", size: tuple[float, ...] = (6.4, 4)) -> Axes:
    """Return the caller's axes, or those of a new figure, labelled and without the top and right frame."""
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot", "plotting")
        _, ax = pyplot.subplots(figsize=size, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_title(title, loc="left", **LITERAL)
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)
    return ax


def shown(text: str, width: int = 40) -> str:
    """Make users' text one short line."""
    text = printable(text)
    return text if len(text) <= width else text[: width - 1] + "…"


def legend(ax: Axes, **options: Any) -> None:
    """Add a legend of what has a label."""
    for text in ax.legend(frameon=False, **options).get_texts():
        text.set(text=shown(text.get_text().strip()), **LITERAL)
