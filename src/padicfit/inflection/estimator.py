"""Word inflection (the linear paper, section 7.2)."""

from typing import Self

from sklearn.utils import Tags

from padicfit.arithmetic.arrays import Array
from padicfit.base.estimator import Estimator
from padicfit.inflection.fit import InflectorOptions
from padicfit.inflection.reports import LearnedRule, Prediction


class Inflector(InflectorOptions, Estimator):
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

    def predict(self, X: object) -> Array:
        """Inflect words.

        Parameters
        ----------
        X : list of n_samples words or ``(lemma, tags)`` pairs, or a frame of such columns

        Returns
        -------
        object array of shape (n_samples,)
            The best form of each word. A blank word stays blank.

        Examples
        --------
        >>> Inflector().fit(["cat", "dog"], ["cats", "dogs"]).predict(["wug"]).tolist()
        ['wugs']
        """
        return self._fitted().predict(X)

    def explain(self, X: object) -> list[Prediction]:
        """Inflect words, and say why.

        Parameters
        ----------
        X : list of n_samples words or ``(lemma, tags)`` pairs, or a frame of such columns

        Returns
        -------
        list of n_samples Prediction
            Each has its ``form``, its ``rule`` and the examples behind that, or is not ``matched``.

        Examples
        --------
        >>> Inflector().fit(["cat", "dog"], ["cats", "dogs"]).explain(["wug"])[0].form
        'wugs'
        """
        return self._fitted().explain(X)

    def alternatives(self, X: object, count: int = 5) -> list[list[Prediction]]:
        """Rank the forms of each word.

        Parameters
        ----------
        X : list of n_samples words or ``(lemma, tags)`` pairs, or a frame of such columns
        count : int, default=5

        Returns
        -------
        list of n_samples lists of Prediction
            Up to ``count`` forms of each word, best first.

        Examples
        --------
        >>> model = Inflector().fit(["cat", "dog", "city", "baby"], ["cats", "dogs", "cities", "babies"])
        >>> [found.form for found in model.alternatives(["pony"], 2)[0]]
        ['ponies', 'ponys']
        """
        return self._fitted().alternatives(X, count)

    def score(self, X: object, y: object) -> float:
        """Score the predictions by accuracy.

        Parameters
        ----------
        X : list of n_samples words or ``(lemma, tags)`` pairs, or a frame of such columns
        y : list of n_samples forms

        Returns
        -------
        float
            The share of forms that are predicted exactly. Rows with a blank word are left out.

        Examples
        --------
        >>> Inflector().fit(["cat", "dog"], ["cats", "dogs"]).score(["rat", "ox"], ["rats", "oxen"])
        0.5
        """
        return self._fitted().score(X, y)

    def leave_one_out(self) -> Array:
        """Predict each training example from all the others.

        Returns
        -------
        object array of shape (n_examples,)
            A form for each of ``examples_``.

        Examples
        --------
        >>> Inflector().fit(["cat", "dog", "ox"], ["cats", "dogs", "oxen"]).leave_one_out()[-1]
        'oxs'
        """
        return self._fitted().leave_one_out()

    def rules(self, min_support: int = 1) -> list[LearnedRule]:
        """List the rules that the examples follow.

        Parameters
        ----------
        min_support : int, default=1
            The fewest examples that a listed rule has.

        Returns
        -------
        list of LearnedRule
            By tag set, and best supported first.

        Examples
        --------
        >>> model = Inflector().fit(["cat", "dog", "city", "baby"], ["cats", "dogs", "cities", "babies"])
        >>> sorted(rule.support for rule in model.rules(2))
        [2, 2]
        """
        return self._fitted().rules(min_support)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.target_tags.required = True
        tags.input_tags.two_d_array = False
        return tags
