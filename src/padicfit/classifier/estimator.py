"""The scikit-learn estimator of the classifier."""

from typing import Any, Self

from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from padicfit.arithmetic.arrays import Array
from padicfit.base.estimator import Estimator
from padicfit.classifier.fit import ClassifierOptions
from padicfit.classifier.reasons import Explanation


class TaxonomyClassifier(ClassifierOptions, ClassifierMixin, Estimator):
    """Predict a node of a hierarchy from text, codes, paths, tags and numbers, and say how sure that is.

    The model estimates a chance for each class, and predicts the class of least expected p-adic loss. That
    is not always the likeliest class: it prefers a branch that holds much of the chance.

    Parameters
    ----------
    y_taxonomy : Taxonomy or str, optional
        The whole code list. Its titles count as evidence, so classes that no row has can be predicted.
        Without one, the hierarchy is read from y. A string says how: ``"codes"``, ``"outline"``,
        ``"paths"``, a separator such as ``"/"``, or ``"names"`` for flat classes.
    x_taxonomy : Taxonomy, str, or a list or dict of them by column, optional
        The same for the columns of X, where ``"text"`` and ``"numbers"`` are readings too. By default each
        column's cells decide.
    base : rational above 1, default=2
        A wrong prediction that shares k nodes with the truth costs ``base**-k``.
    min_confidence : float from 0 to 1, optional
        Back off to the deepest ancestor that is this sure, or predict ``None`` if there is none. By
        default every prediction is one of ``classes_``.
    n_jobs : int, optional
        Threads; -1 is every core. The results do not depend on it.
    random_state : int, default=0
        Chooses the rows that are held out.
    verbose : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels that can be predicted, sorted: those in y, and those of ``y_taxonomy`` that are as deep.
    held_out_ : HeldOut or None
        ``loss``, ``accuracy`` and ``accuracy_by_level`` on distinct inputs that were held out, and the same
        with ``constant_`` in front for the best constant. ``None`` if all rows have the same input.
    readings_ : list of n_features str
        How each column of X was read, such as ``"text"`` or ``"codes, 4 levels"``.
    y_reading_ : str
        The same for y.
    y_taxonomy_ : Taxonomy
        The hierarchy of the classes.

    Examples
    --------
    >>> X = ["green tea", "black tea", "desk lamp", "floor lamp"]
    >>> y = ["Drinks > Tea", "Drinks > Tea", "Home > Lamps", "Home > Lamps"]
    >>> TaxonomyClassifier().fit(X, y).predict(["white tea", "wall lamps"]).tolist()
    ['Drinks > Tea', 'Home > Lamps']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labelled rows.

        Parameters
        ----------
        X : list of n_samples texts or labels, or a table of shape (n_samples, n_features)
            A table is a frame, a dict of columns, a list of rows, or a dense or sparse matrix. Cells may
            be blank. A tuple is a path, a set holds tags, and a list of floats, such as an embedding,
            is a vector.
        y : array-like of shape (n_samples,)
            Codes, paths, ids or names. To map an input to several targets, give it a row for each.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the same as a repeated row.

        Returns
        -------
        self

        Examples
        --------
        >>> X = {"source": ["0111", "0112", "2011"], "title": ["Wheat", "Rice", "Meat packing"]}
        >>> TaxonomyClassifier().fit(X, ["Farms", "Farms", "Food"]).readings_
        ['codes, 3 levels', 'text']
        """
        return self._fit(X, y, sample_weight)

    def predict(self, X: Any) -> Array:
        """Predict the class of least expected p-adic loss.

        Parameters
        ----------
        X : as in ``fit``
            Named columns are matched by name.

        Returns
        -------
        array of shape (n_samples,)
            Labels, written as those of y were.

        Examples
        --------
        >>> model = TaxonomyClassifier(min_confidence=0.9)
        >>> model = model.fit(["green tea", "black tea"], ["Tea > Green", "Tea > Black"])
        >>> model.predict(["tea"]).tolist()
        ['Tea']
        """
        return self._fitted().predict(X)

    def predict_proba(self, X: Any) -> Array:
        """Estimate the chance of each class, calibrated on held-out rows.

        Parameters
        ----------
        X : as in ``fit``

        Returns
        -------
        array of shape (n_samples, n_classes)
            The columns follow ``classes_``. A row's chance is shared among at most 32 shortlisted classes.

        Examples
        --------
        >>> model = TaxonomyClassifier().fit(["green tea", "desk lamp"], ["Tea", "Lamps"])
        >>> model.classes_[model.predict_proba(["black tea"]).argmax()]
        'Tea'
        """
        return self._fitted().predict_proba(X)

    def confidence(self, X: Any) -> Array:
        """Estimate the chance that each prediction is right.

        Parameters
        ----------
        X : as in ``fit``

        Returns
        -------
        array of shape (n_samples,)
            For a prediction that has backed off, the chance that the truth lies under it; for ``None``, 0.

        Examples
        --------
        >>> model = TaxonomyClassifier().fit(["green tea", "desk lamp"], ["Tea", "Lamps"])
        >>> sure, unsure = model.confidence(["green tea", "sofa"])
        >>> bool(sure > unsure)
        True
        """
        return self._fitted().judge(X, 1).confidence

    def alternatives(self, X: Any, count: int = 3) -> list[list[tuple[Any, float]]]:
        """Rank the best classes of each row.

        Parameters
        ----------
        X : as in ``fit``
        count : int, default=3

        Returns
        -------
        list of n_samples lists of up to ``count`` pairs (label, chance)
            The class of least expected loss comes first, and the others follow by falling chance.
            ``min_confidence`` plays no part.

        Examples
        --------
        >>> model = TaxonomyClassifier().fit(["green tea", "desk lamp"], ["Tea", "Lamps"])
        >>> [label for label, chance in model.alternatives(["black tea"])[0]]
        ['Tea', 'Lamps']
        """
        return self._fitted().alternatives(X, count)

    def explain(self, X: Any) -> list[Explanation]:
        """Say what speaks for each prediction.

        Parameters
        ----------
        X : as in ``fit``

        Returns
        -------
        list of n_samples Explanation
            Each has ``prediction``, ``confidence``, the ``words`` that raise the prediction most, the
            positions of the most alike training ``rows`` that went there, and a short ``reason``.

        Examples
        --------
        >>> model = TaxonomyClassifier().fit(["green tea", "desk lamp"], ["Tea", "Lamps"])
        >>> print(model.explain(["black tea"])[0])
        words: tea; like its title; like 'green tea'
        """
        return self._fitted().explain(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the predictions by p-adic loss.

        Parameters
        ----------
        X, y, sample_weight : as in ``fit``

        Returns
        -------
        float
            Minus the mean loss at base 2, whatever ``base`` is, so that a search can compare models. On
            flat classes it is the accuracy minus 1.

        Examples
        --------
        >>> model = TaxonomyClassifier().fit(["green tea", "desk lamp"], ["Tea > Green", "Lamps"])
        >>> model.score(["black tea", "wall lamp"], ["Tea > Black", "Lamps"])
        -0.25
        """
        return self._fitted().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags
