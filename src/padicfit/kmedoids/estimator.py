"""Clustering with the least p-adic loss."""

from typing import Self

from sklearn.base import ClusterMixin

from padicfit.base.estimator import TakesLabels, forwarded
from padicfit.kmedoids.fit import KMedoidsFit, KMedoidsOptions


class PadicKMedoids(KMedoidsOptions, ClusterMixin, TakesLabels):
    """Exact k-medoids clustering of one column of numbers, or of the labels of a hierarchy.

    It chooses k of the values, the *medoids*, so that the summed distance from each row to its nearest
    medoid is least. Its everyday use is to roll many sparse categories up into k groups.

    Parameters
    ----------
    p : int, default=2
        The prime. Labels need none.
    n_clusters : int, default=8
        There are fewer groups only if there are fewer distinct values.
    base : rational above 1, optional
        Values that share v digits, or labels that share v levels, are ``base**-v`` apart. The default is p.
    taxonomy : Taxonomy or str, optional
        The labels' hierarchy, or how to read it from them: ``"codes"``, ``"outline"``, ``"paths"``,
        ``"names"``, or a separator such as ``"/"``. Without it, numerals such as ``"1111"`` are numbers.

    Attributes
    ----------
    medoids_ : object array of shape (n_clusters,)
        For every j, the first j of them are the best j medoids.
    labels_ : int array of shape (n_samples,)
        The group of each training row: the place in ``medoids_`` of the first of its nearest medoids.
    branches_ : list of n_clusters str
        The ball, or the branch of the hierarchy, that each group covers. The narrowest applies.
    loss_, lower_bound_ : Fraction
        The summed distance. The two are equal, and ``optimal_`` is always true.
    losses_ : list of n_clusters Fraction
        The least loss with 1, 2, ... groups.
    taxonomy_ : Taxonomy
        Only for labels.

    Examples
    --------
    >>> codes = ["A00.1", "A00.1", "A00.2", "A01.0", "B11.1", "B11.1", "B12.0"]
    >>> model = PadicKMedoids(n_clusters=2).fit(codes)
    >>> model.medoids_.tolist(), model.labels_.tolist(), model.loss_
    (['A00.1', 'B11.1'], [0, 0, 0, 0, 1, 1, 1], Fraction(5, 8))
    """

    def fit(self, X: object, y: object = None, sample_weight: object = None) -> Self:
        """Find the best medoids.

        Parameters
        ----------
        X : array-like or frame of shape (n_samples,) or (n_samples, 1)
            Exact numbers of any size, or labels: codes, paths, or the nodes of ``taxonomy``.
        y : ignored
        sample_weight : array-like of shape (n_samples,), optional
            Such as a count for each category. A row of weight 0 gets a group, and has no other effect.

        Examples
        --------
        >>> PadicKMedoids(p=3, n_clusters=2).fit([0, 9, 1, 4], sample_weight=[1, 5, 1, 2]).medoids_
        array([9, 4], dtype=object)
        """
        return self._fit(X, sample_weight)

    predict = forwarded(KMedoidsFit.predict)
    score = forwarded(KMedoidsFit.score)
