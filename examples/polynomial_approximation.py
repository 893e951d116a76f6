"""Approximate a quartic by quadratics on six points, and look at the residuals' roots."""

from padicfit import approximate, check_residual

for one in approximate("x^4 - x/2", degree=2, p=3, points=range(6)):
    print(f"Q = {one.polynomial}, loss {one.loss}; P - Q vanishes at", *one.roots)

print("Can x^3 - 2x be the residual of a quadratic?", check_residual("x^3 - 2x").reason)
