"""Pictures of fits. Each function draws on ``ax``, or on a new figure, and returns the axes.

They need matplotlib, which comes with the ``plot`` extra.
"""

from padicfit.plots.fits import plot_accuracy_by_acceptance, plot_accuracy_by_level, plot_residuals, plot_walk
from padicfit.plots.landscape import plot_landscape
from padicfit.plots.tree import plot_tree

__all__ = [
    "plot_accuracy_by_acceptance",
    "plot_accuracy_by_level",
    "plot_landscape",
    "plot_residuals",
    "plot_tree",
    "plot_walk",
]
