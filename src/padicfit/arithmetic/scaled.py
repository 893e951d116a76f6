from padicfit.arithmetic.arrays import (
    Scaled,
    of_arrow_decimals,
    over_one_denominator,
    scaled_array,
    side_by_side,
)

__all__ = ["Scaled", "of_arrow_decimals", "over_one_denominator", "scaled_array", "side_by_side"]
