"""A former name, until its users have switched to ``codebook``."""

from padicfit.taxonomy.codebook import Place  # noqa: F401
