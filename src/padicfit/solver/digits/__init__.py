"""The digit search: branch and bound over the p-adic digits of the coefficients."""
