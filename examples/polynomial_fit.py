"""Choose a polynomial's degree by cross-validation, with every fourth target wrong."""

from sklearn.model_selection import GridSearchCV

from padicfit import PadicPolynomialRegression

X = [[x] for x in range(60)]
y = [2 * x**3 - x + 5 + (x * x + 1 if x % 4 == 0 else 0) for x in range(60)]

search = GridSearchCV(PadicPolynomialRegression(p=7), {"degree": [1, 2, 3, 4]}, cv=3).fit(X, y)
print(search.best_params_, search.best_estimator_.equation())
