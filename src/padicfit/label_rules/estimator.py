"""Regression from hierarchies to hierarchies."""

from typing import Self

from padicfit.base.estimator import Regressor, TakesLabels, forwarded
from padicfit.base.options import estimator_of
from padicfit.label_rules.fit import LabelRulesFit, LabelRulesOptions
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
    def estimator_(self) -> Regressor:
        """The fitted model of codes."""
        return estimator_of(self.fit_.estimator_)

    rules = forwarded(LabelRulesFit.rules)
    explain = forwarded(LabelRulesFit.explain)
    score = forwarded(LabelRulesFit.score)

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
