"""Former names, until their users have switched to ``metrics``."""

from padicfit.metrics import HeldOut, equal_rows, held_out_lines, score_labels  # noqa: F401
