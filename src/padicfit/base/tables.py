"""Moved to ``inputs``."""

from padicfit.base.inputs import blank_rows as blank_rows
from padicfit.base.inputs import has_decimals as has_decimals
from padicfit.base.inputs import naming_cells as naming_cells
from padicfit.base.inputs import positions as positions
