from padicfit.arithmetic.exact import Needed, digits_needed

__all__ = ["Needed", "digits_needed"]
