"""Approximate a function of two 2-adic integers by a series in one variable, with a proven error."""

from padicfit import mahler_approximation

# The lowest k digits of a and b decide the lowest k digits of the value.
series = mahler_approximation(
    lambda a, b: a * b + (a ^ b), n_inputs=2, p=2, epsilon="1/8", modulus_of_continuity=lambda k: k
)
print(f"degree {series.degree}, with an error of at most {series.error} everywhere")
print("at (3, 6) and (-1, 1/3), modulo 16:", series([[3, 6], [-1, "1/3"]]).tolist())
