"""Fit a line under 2-adic loss, list every optimum, and save the model."""

from tempfile import TemporaryDirectory

from padicfit import PadicLinearRegression, load, save

X = [[0], [1], [1], [1], [1]]
y = [0, 0, 1, 2, 3]

model = PadicLinearRegression(p=2).fit(X, y)
print(f"loss {model.loss_}, proven: {model.optimal_}")
for coef, intercept in model.optima():
    print(f"  optimal: slope {coef[0]}, intercept {intercept}")

with TemporaryDirectory() as folder:
    save(model, f"{folder}/line.json")
    print("saved and loaded:", load(f"{folder}/line.json").equation())
