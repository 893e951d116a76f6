"""Draw a line's loss landscape beside its residuals, into fit.png. Needs the 'plot' extra."""

from matplotlib.figure import Figure

from padicfit import PadicLinearRegression, plots

X = [[x] for x in range(12)]
y = [1, 3, 5, 7, 9, 2, 13, 42, 17, 19, 24, 23]

figure = Figure(figsize=(11, 4.5), layout="constrained")
left, right = figure.subplots(1, 2)
plots.plot_landscape(X, y, p=3, ax=left)
plots.plot_residuals(PadicLinearRegression(p=3).fit(X, y), X, y, ax=right)
figure.savefig("fit.png")
print("wrote fit.png")
