"""Word inflection (the linear paper, section 7.2)."""

from typing import Self

from padicfit.base.estimator import TakesLabels, forwarded
from padicfit.inflection.fit import InflectorFit, InflectorOptions


class Inflector(InflectorOptions, TakesLabels):
    """Learn to inflect words, by rules that are exact 2-adic lines.

    ``X`` is a list of words or of ``(lemma, tags)`` pairs, with tags such as ``"V;PST"``, and ``y`` is the
    list of forms. Words are trimmed and normalised to NFC. ``score`` is accuracy.

    Parameters
    ----------
    method : str, default="balls"
        ``"balls"`` rewrites both ends of the word, by rules chosen on nested 2-adic balls. The published
        methods are ``"global"`` and ``"neighbours"``, and their baselines are ``"siegel"``,
        ``"local-siegel"``, ``"hybrid-siegel"`` and ``"copy"``. They predict ``""`` where the value of
        their line is no word.
    n_neighbors : int, default=20
        For ``"neighbours"``, ``"local-siegel"`` and ``"hybrid-siegel"``. If there are fewer, all are used.

    Attributes
    ----------
    examples_ : list of (lemma, form, tags)
        The distinct training examples, sorted.
    tag_sets_ : list of str
    n_skipped_ : int
        The rows that had a blank word.

    Examples
    --------
    >>> model = Inflector().fit(["cat", "dog", "city", "baby"], ["cats", "dogs", "cities", "babies"])
    >>> model.predict(["wug", "pony"]).tolist()
    ['wugs', 'ponies']
    >>> model.explain(["pony"])[0].rule
    '-y → -ies'
    """

    def fit(self, X: object, y: object) -> Self:
        """Learn from lemmas and their forms.

        Parameters
        ----------
        X : list of n_samples words or ``(lemma, tags)`` pairs, or a frame of such columns
        y : list of n_samples forms
            A row with a blank word is skipped.

        Returns
        -------
        self

        Examples
        --------
        >>> Inflector().fit([("walk", "V;PST"), ("jump", "V;PST")], ["walked", "jumped"]).tag_sets_
        ['V;PST']
        """
        return self._fit(X, y)

    predict = forwarded(InflectorFit.predict)
    explain = forwarded(InflectorFit.explain)
    alternatives = forwarded(InflectorFit.alternatives)
    score = forwarded(InflectorFit.score)
    leave_one_out = forwarded(InflectorFit.leave_one_out)
    rules = forwarded(InflectorFit.rules)
