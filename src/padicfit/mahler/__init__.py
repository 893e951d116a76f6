"""The parts of the Mahler paper (Zubarev, arXiv 2503.23488), each callable by itself."""

from padicfit.mahler.interleaving import spread as spread
