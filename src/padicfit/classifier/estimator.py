"""The scikit-learn estimator of the classifier."""

from typing import Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.exact import whole_option
from padicfit.base.estimator import Estimator
from padicfit.base.scoring import as_score
from padicfit.classifier.fit import ClassifierFit
from padicfit.classifier.predictor import ClassifierOptions
from padicfit.classifier.reasons import Explainer, Explanation
from padicfit.classifier.review import Review, review
from padicfit.columns.target import read_target
from padicfit.errors import CellError
from padicfit.limits import MAX_ROWS
from padicfit.metrics import Comparison


class TaxonomyClassifier(ClassifierOptions, ClassifierMixin, Estimator):
    """Predict a node of a hierarchy from text, codes, paths, tags and numbers, and say how sure that is.

    The model estimates a chance for each class, and predicts the class of least expected p-adic loss. That
    is not always the likeliest class: it prefers a branch that holds much of the chance.

    Parameters
    ----------
    y_taxonomy : Taxonomy or str, optional
        The whole code list. Its titles, synonyms and definitions are evidence, so no row need be coded.
        Without one, the hierarchy is read from y. A string says how: ``"codes"``, ``"outline"``,
        ``"paths"``, a separator such as ``"/"``, or ``"names"`` for flat classes.
    x_taxonomy : Taxonomy, str, or a list or dict of them by column, optional
        The same for the columns of X, where ``"text"`` and ``"numbers"`` are readings too. By default each
        column's cells decide.
    encoder : str, path or callable, optional
        A pretrained sentence encoder, as one more source of evidence: a sentence-transformers name or
        folder, or any function from a list of texts to a matrix.
    unlisted : {"keep", "blank"}, optional
        Codes that the list lacks become classes outside the tree, or blanks. By default they are refused.
    base : rational above 1, default=2
        A wrong prediction that shares k nodes with the truth costs ``base**-k``.
    min_confidence : float from 0 to 1, optional
        Back off to the deepest ancestor that is this sure, or predict ``None`` if there is none. By
        default every prediction is a class.
    quote_rows : bool, default=False
        Let reasons quote the training rows, whose text a saved model then holds.
    n_jobs : int, optional
        Threads; -1 is every core. The results do not depend on it.
    random_state : int, default=0
        Chooses the rows that are held out.
    verbose : bool, default=False
        Show a progress bar on standard error.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels that can be predicted, sorted: those in y, and the leaves of ``y_taxonomy``.
    held_out_ : HeldOut or None
        ``loss``, ``accuracy`` and ``accuracy_by_level`` on distinct inputs that were held out, and the same
        with ``constant_`` in front for the best constant. ``None`` without two coded inputs.
    readings_ : list of n_features str
        How each column of X was read, such as ``"text"`` or ``"codes, 4 levels"``.
    y_reading_ : str
        The same for y.
    notes_ : list of str
        What was assumed about the labels, such as that two spellings are one code.
    y_taxonomy_ : Taxonomy
        The hierarchy of the classes.

    Examples
    --------
    >>> X = ["green tea", "black tea", "desk lamp", "floor lamp"]
    >>> y = ["Drinks > Tea", "Drinks > Tea", "Home > Lamps", "Home > Lamps"]
    >>> TaxonomyClassifier().fit(X, y).predict(["white tea", "wall lamps"]).tolist()
    ['Drinks > Tea', 'Home > Lamps']
    """

    def fit(self, X: object, y: object = None, sample_weight: object = None) -> Self:
        """Learn from the list and the rows, coded or not.

        Parameters
        ----------
        X : list of n_samples texts or labels, or a table of shape (n_samples, n_features)
            A table is a frame, a dict of columns, a list of rows, or a dense or sparse matrix. Cells may
            be blank. A tuple is a path, a set holds tags, and a list of floats, such as an embedding,
            is a vector.
        y : array-like of shape (n_samples,), optional
            Codes, paths, ids or names, which may be blank. To map an input to several targets, give it a
            row for each. With a list, y may be left out.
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
        try:
            return self._fit(X, y, sample_weight)
        except CellError as error:
            is_numbered = (
                isinstance(y, np.ndarray) and y.dtype.kind == "i" and 0 <= y.min() <= y.max() < 2 * len(y)
            )
            if self.has_list and error.argument == "y" and is_numbered:
                raise ValueError(
                    f"{error}. If this is cross_val_predict with method='predict_proba', it has replaced the "
                    "labels by 0, 1, 2, ...; call review(X, y), or fit each fold and call predict_proba"
                ) from None
            raise

    def predict(self, X: object) -> Array:
        """Predict the class of least expected p-adic loss.

        Parameters
        ----------
        X : as in ``fit``
            Named columns are matched by name.

        Returns
        -------
        array of shape (n_samples,)
            Labels, written as those of y were. A row with no input, or none that is known, gets ``None``.

        Examples
        --------
        >>> model = TaxonomyClassifier(min_confidence=0.9)
        >>> model = model.fit(["green tea", "black tea"], ["Tea > Green", "Tea > Black"])
        >>> model.predict(["tea"]).tolist()
        ['Tea']
        """
        return self._fitted().predict(X)

    def predict_proba(self, X: object) -> Array:
        """Estimate the chance of each class, calibrated on held-out rows.

        Parameters
        ----------
        X : as in ``fit``

        Returns
        -------
        array of shape (n_samples, n_classes)
            The columns follow ``classes_``. Those off a row's shortlist share its doubt evenly.

        Examples
        --------
        >>> model = TaxonomyClassifier().fit(["green tea", "desk lamp"], ["Tea", "Lamps"])
        >>> model.classes_[model.predict_proba(["black tea"]).argmax()]
        'Tea'
        """
        fit = self._fitted()
        found, count = fit.decide(X, None), len(fit.classes)
        others = count - np.count_nonzero(found.chances, axis=1)
        rest = np.maximum(1 - found.chances.sum(axis=1), 0) / np.maximum(others, 1)
        chances = rest[:, None].repeat(count, axis=1)
        rows, places = np.nonzero(found.chances)
        chances[rows, np.argsort(fit.label_order)[found.choices[rows, places]]] = found.chances[rows, places]
        return chances

    def confidence(self, X: object) -> Array:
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
        return self._fitted().decide(X).confidence

    def alternatives(self, X: object, count: int = 3) -> list[list[tuple[object, float]]]:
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
        fit = self._fitted().with_options(min_confidence=None)
        found = fit.decide(X, whole_option("count", count, 1, MAX_ROWS))
        labels = fit.labels(fit.classes.nodes).tolist()
        predictions = fit.predictions(found)
        rows = map(zip, found.choices.tolist(), found.shown_chances.tolist())
        ranked = [[(labels[choice], chance) for choice, chance in row if chance] for row in rows]
        for row in np.flatnonzero(found.unchanged).tolist():
            ranked[row] = [(predictions[row], found.confidence.item(row)), *ranked[row]][:count]
        return ranked

    def explain(self, X: object) -> list[Explanation]:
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
        words: tea; like its title; like training row 0
        """
        fit = self._fitted()
        return fit.decide(X, explain=Explainer(fit, fit.shown_quotes)).explanations.tolist()

    def review(
        self, X: object, y: object = None, sample_weight: object = None, accept: float | None = None
    ) -> Review:
        """Find the codes that are likely wrong, and say what to expect of the blanks.

        Parameters
        ----------
        X, y, sample_weight : as in ``fit``
            Usually the very same. A row that the model has learnt is judged by one that has not.
        accept : float between 0 and 1, optional
            The accuracy at which to accept blanks unchecked.

        Returns
        -------
        Review
            It has ``suspicion``, ``suspect``, ``confidence`` and ``accepted`` for each row, and
            ``expected_accuracy``.

        Examples
        --------
        >>> X = [f"{kind} {thing}" for thing in ("tea", "lamp") for kind in "abcdefghijkl"]
        >>> y = ["Drinks"] * 13 + ["Home"] * 11
        >>> X[TaxonomyClassifier().fit(X, y).review(X, y).suspicion.argmax()]
        'a lamp'
        """
        fit = self._fitted()
        inputs = fit.schema.read(X)
        target = read_target(y, fit.classes.tree, fit.options.unlisted and "blank", rows=len(inputs))
        return review(fit, inputs, target, sample_weight, accept, None)

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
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
        return as_score(Comparison.of(y, self.predict(X), self._fitted().scoring_tree, sample_weight).loss(2))

    def _fitted(self) -> ClassifierFit:
        """Take an encoder that was set after fitting or loading, if it is the same as the fitted one."""
        fit = super()._fitted()
        if fit.encoder is not None and self.encoder is not None and self.encoder is not fit.options.encoder:
            fit = self.fit_ = fit.with_options(encoder=self.encoder)
        return fit

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.target_tags.required = not self.has_list
        return tags
