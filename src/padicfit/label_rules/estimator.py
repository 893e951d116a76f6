"""Regression from hierarchies to hierarchies."""

from typing import Any

from sklearn.utils import Tags

from padicfit.base.estimator import Regressor
from padicfit.base.model_file import estimator_of
from padicfit.label_rules.fit import LabelRulesOptions


class TaxonomyRegressor(LabelRulesOptions, Regressor):
    """Predict a node of one taxonomy from nodes of others.

    A cell of X or y is a tuple of names, text such as ``"A > B"``, or the id or name of a node in a given
    taxonomy. X is one column of labels, a list of rows, or a frame. Predictions are always real nodes, in
    the form that y had. An unseen input is predicted from its nearest known ancestor.

    Parameters
    ----------
    estimator : a padicfit regressor, optional
        Fitted to the codes. The default is ``VanDerPutRegression(base=2)``. Its p is raised to the smallest
        prime that is safe for every column.
    x_taxonomy : Taxonomy, or a list or dict with one for each column, optional
        Without it, a column's taxonomy is made of the paths in it.
    y_taxonomy : Taxonomy, optional
        The whole target taxonomy, so that nodes that no training row has can be predicted too.
    carry_over : bool, default=True
        Learn where the names on an input's path turn up again on the target's, and follow them there.

    Attributes
    ----------
    estimator_ : the fitted model of codes
    p_ : int
    base_ : int or Fraction
    x_taxonomies_ : list of Taxonomy
    y_taxonomy_ : Taxonomy
    loss_, lower_bound_, optimal_
        Those of ``estimator_``.

    Examples
    --------
    >>> X = ["pets > dog > beds", "pets > dog > toys", "pets > cat > toys", "garden > hoses"]
    >>> y = ["animals > dogs", "animals > dogs", "animals > cats", "outdoors"]
    >>> model = TaxonomyRegressor().fit(X, y)
    >>> model.predict(["pets > dog > leads"]).tolist()
    ['animals > dogs']
    >>> print(model.explain(["pets > dog > leads"])[0])
    if x0 is in [pets > dog], then [animals > dogs]  (2 rows, 100% agree)
    """

    @property
    def estimator_(self) -> Any:
        """The fitted model of codes."""
        return estimator_of(self.fit_.estimator_)

    def rules(self, *, redundant: bool = False, limit: int | None = None) -> list[Any]:
        return self._fitted().rules(redundant=redundant, limit=limit)

    def explain(self, X: Any) -> list[Any]:
        return self._fitted().explain(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return self._fitted().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.one_d_array = True
        return tags
