"""Pictures of fits. Each function draws on ``ax``, or on a new figure, and returns the axes.

They need matplotlib, which comes with the ``plot`` extra.
"""

from padicfit.plots.fits import plot_accuracy_by_acceptance as plot_accuracy_by_acceptance
from padicfit.plots.fits import plot_accuracy_by_level as plot_accuracy_by_level
from padicfit.plots.fits import plot_residuals as plot_residuals
from padicfit.plots.fits import plot_walk as plot_walk
from padicfit.plots.landscape import plot_landscape as plot_landscape
from padicfit.plots.tree import plot_tree as plot_tree
