"""Regression from hierarchies to hierarchies."""

from typing import Any, Self

from padicfit.base.estimator import Regressor, TakesLabels
from padicfit.base.options import estimator_of
from padicfit.label_rules.fit import LabelRulesOptions
from padicfit.label_rules.rows import Explanation
from padicfit.van_der_put.estimator import VanDerPutRegression


class TaxonomyRegressor(LabelRulesOptions, TakesLabels, Regressor):
    """Predict a node of one taxonomy from nodes of others, by exact rules.

    A label is a code such as ``"A00.1"``, a path such as ``"A > B"`` or ``("A", "B")``, or the id or name of
    a node in a given taxonomy. For free text, or for a confidence, see ``TaxonomyClassifier``.

    X is a column of labels, a list of rows, or a frame. In a list, a tuple of names is a path and a list
    is a row. An unseen label is predicted from its nearest known ancestor. y is a column of labels, or has
    a column of names for each rank, and predictions come back in its form.

    Parameters
    ----------
    estimator : a padicfit regressor, optional
        Fitted to the p-adic codes. The default is ``VanDerPutRegression(base=2)``, whose parameters can be
        set and searched as ``estimator__alpha`` and so on. Its p is raised to suit every column.
    x_taxonomy : Taxonomy or str, or a list or dict with one for each column, optional
        Without a taxonomy, a column's tree is made from its labels. Text says how to read them:
        ``"codes"``, ``"outline"``, ``"paths"``, ``"names"``, or a separator such as ``"/"``.
    y_taxonomy : Taxonomy or str, optional
        With the whole target taxonomy, nodes that no training row has can be predicted too.
    carry_over : bool, default=True
        Follow the names on an input's path to the same names in the target's tree, in the branches where
        that lowers the loss of held-out training rows.

    Attributes
    ----------
    estimator_ : estimator
        The fitted model of codes.
    p_ : int
    base_ : int or Fraction
        The base of ``estimator_``.
    x_taxonomies_ : list of Taxonomy
    y_taxonomy_ : Taxonomy
    loss_ : Fraction
        The summed loss of ``predict`` on the training rows at ``base_``, plus the price of any rules.
    lower_bound_ : Fraction
        No list of rules has a smaller ``loss_``. Around any other estimator, no function of the inputs has.
    optimal_ : bool
        Whether the two are equal.

    Examples
    --------
    >>> X = ["pets > dog > beds", "pets > dog > toys", "pets > cat > toys", "garden > hoses"]
    >>> y = ["animals > dogs", "animals > dogs", "animals > cats", "outdoors"]
    >>> TaxonomyRegressor().fit(X, y).predict(["pets > dog > leads"]).tolist()
    ['animals > dogs']
    """

    @property
    def estimator_(self) -> Any:
        """The fitted model of codes."""
        return estimator_of(self.fit_.estimator_)

    def rules(self, *, redundant: bool = False, limit: int | None = None) -> list[Explanation]:
        """List a van der Put estimator's rules in labels, each before its exceptions.

        Parameters
        ----------
        redundant : bool, default=False
            Also list the branches that repeat the prediction around them.
        limit : int, optional
            List only so many: those with which most rows agree.

        Returns
        -------
        list of Explanation
            See ``explain``.

        Examples
        --------
        >>> model = TaxonomyRegressor().fit(["tea > black", "tea > green", "lamp"], ["food", "food", "home"])
        >>> print(*model.rules(), sep="\\n")
        by default, [food]  (3 rows, 66% agree)
        if x0 is [lamp], then [home]  (1 row)
        """
        return self._fitted().rules(redundant=redundant, limit=limit)

    def explain(self, X: object) -> list[Explanation]:
        """Say why each row is predicted as it is.

        Returns
        -------
        list of n_samples Explanation
            Each has the ``prediction``; the ``rule`` in words; the positions of the training ``rows`` behind
            it; their number, the ``support``; and their ``agreement``, the share for which it is right.

        Examples
        --------
        >>> model = TaxonomyRegressor().fit(["tea > black", "tea > green", "lamp"], ["food", "food", "home"])
        >>> print(model.explain(["tea > white"])[0])
        if x0 is in [tea], then [food]  (2 rows, 100% agree)
        """
        explanations, position = self._fitted().distinct_explanations(X)
        return [explanations[k] for k in position.tolist()]

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """Score the predictions at base 2, whatever the estimator's base, so that any two scores compare.

        Returns
        -------
        float
            Minus the mean loss. A wrong label that shares k levels with the truth loses ``2**-k``.

        Examples
        --------
        >>> TaxonomyRegressor().fit(["a"], ["tea > black"]).score(["a"], ["tea > green"])
        -0.5
        """
        return self._fitted().score(X, y, sample_weight)

    def set_params(self, **params: object) -> Self:
        """Set parameters, and the estimator's as ``estimator__alpha`` and so on. A fit does not change.

        Examples
        --------
        >>> TaxonomyRegressor().set_params(estimator__alpha=1).estimator
        VanDerPutRegression(alpha=1, base=2)
        """
        if params.get("estimator", self.estimator) is None and any("estimator__" in name for name in params):
            params["estimator"] = VanDerPutRegression(base=2)
        return super().set_params(**params)
