"""Limits on words. Past them, input is refused before any work is done."""

MAX_WORD_LENGTH = 200  # characters, also of a word's tags
MAX_TAG_SETS = 20_000  # of the default method
MAX_SIEGEL_POINTS = 1_000  # in one repeated median, which holds every slope
