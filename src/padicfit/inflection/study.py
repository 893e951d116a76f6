"""Leave-one-out accuracy of several methods over many languages, and paired tests between the methods."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from padicfit.arithmetic.exact import quoted
from padicfit.cluster import parallel_jobs
from padicfit.inflection.fit import METHODS, columns_of, count_right, distinct, examples_of
from padicfit.inflection.learner import BallMethod
from padicfit.inflection.published import LOCAL_METHODS, LineMethod, word_points
from padicfit.inflection.rules import Example

__all__ = ["STUDY_METHODS", "Comparison", "Study", "run_study"]

STUDY_METHODS = (
    *("global", "neighbours-5", "neighbours-20"),
    *("siegel", "local-siegel-5", "local-siegel-20", "hybrid-siegel-5", "hybrid-siegel-20"),
    *("copy", "balls"),
)
PARALLEL_WORDS = 2000  # Fewer are done before the workers have started.


class Comparison(NamedTuple):
    """Wilcoxon's two-sided signed-rank test of two methods' accuracies, paired by language."""

    first: str
    second: str
    wins: int  # Languages in which the first method is more accurate.
    losses: int
    p_value: float
    adjusted_p_value: float  # Bonferroni: times the number of pairs of methods.


@dataclass(frozen=True)
class Study:
    """How many words each language has, and how many of them each method gets right."""

    words: dict[str, int]
    correct: dict[str, dict[str, int]]  # By method, then by language.

    def accuracies(self, method: str) -> list[Fraction]:
        """Return a method's accuracy in each language.

        Returns
        -------
        list of n_languages Fraction

        Examples
        --------
        >>> study = run_study({"eng": [("cat", "cats"), ("dog", "dogs")]}, ["balls", "copy"])
        >>> study.accuracies("copy")
        [Fraction(0, 1)]
        """
        return [Fraction(self.correct[method][language], count) for language, count in self.words.items()]

    def mean_accuracy(self, method: str) -> float:
        """Return the mean of a method's accuracies.

        Returns
        -------
        float

        Examples
        --------
        >>> study = run_study({"eng": [("cat", "cats"), ("dog", "dogs")]}, ["balls", "copy"])
        >>> study.mean_accuracy("copy")
        0.0
        """
        return float(sum(self.accuracies(method)) / len(self.words))

    def comparisons(self) -> list[Comparison]:
        """Test each pair of methods. Languages in which the two tie are left out.

        Returns
        -------
        list of Comparison

        Examples
        --------
        >>> study = run_study({"eng": [("cat", "cats"), ("dog", "dogs")]}, ["balls", "copy"])
        >>> [(test.first, test.second, test.losses) for test in study.comparisons()]
        [('balls', 'copy', 0)]
        """
        from scipy.stats import wilcoxon

        pairs, found = list(combinations(self.correct, 2)), []
        for first, second in pairs:
            both = zip(self.accuracies(first), self.accuracies(second), strict=True)
            leads = [float(a - b) for a, b in both if a != b]
            wins = sum(lead > 0 for lead in leads)
            p = float(wilcoxon(leads).pvalue) if len(leads) > 1 else 1.0
            found.append(Comparison(first, second, wins, len(leads) - wins, p, min(p * len(pairs), 1)))
        return found


def run_study(
    languages: Mapping[str, Sequence[Sequence[str]]],
    methods: Sequence[str] = STUDY_METHODS,
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    verbose: bool = False,
) -> Study:
    """Evaluate methods by leave-one-out in each language.

    Parameters
    ----------
    languages : mapping of a name to a list of (lemma, form) or (lemma, form, tags)
    methods : list of str
        The methods of ``Inflector``; a local one ends in its number of neighbours, as in ``neighbours-5``.
    n_jobs : int, optional
        Processes; -1 is every core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then take the languages.
    verbose : bool
        Show a progress bar on standard error.

    Returns
    -------
    Study

    Examples
    --------
    >>> pairs = [("cat", "cats"), ("dog", "dogs"), ("pin", "pins"), ("sheep", "sheep")]
    >>> run_study({"eng": pairs}, ["balls", "copy"]).correct
    {'balls': {'eng': 3}, 'copy': {'eng': 1}}
    """
    from joblib import Parallel, delayed
    from tqdm import tqdm

    methods = list(dict.fromkeys(methods))
    parsed = [_parsed(method) for method in methods]
    if not languages or not methods:
        raise ValueError("a study needs at least one language and one method")
    rows = {name: _examples(name, examples) for name, examples in languages.items()}
    if scheduler is None and sum(map(len, rows.values())) < PARALLEL_WORDS:
        n_jobs = 1
    with parallel_jobs(scheduler):
        run = Parallel(-1 if scheduler else n_jobs, return_as="generator")
        results = run(delayed(_language_job)(examples, parsed) for examples in rows.values())
        counts = list(tqdm(results, total=len(rows), unit="language", disable=not verbose))
    by_method = zip(methods, zip(*counts, strict=True), strict=True)
    correct = {method: dict(zip(rows, right, strict=True)) for method, right in by_method}
    return Study({name: len(examples) for name, examples in rows.items()}, correct)


def _parsed(method: str) -> tuple[str, int]:
    if (match := re.fullmatch(r"(.+)-([1-9][0-9]{0,8})", method)) and match[1] in LOCAL_METHODS:
        return match[1], int(match[2])
    if method in METHODS and method not in LOCAL_METHODS:
        return method, 0
    raise ValueError(f"the method {quoted(method)} is unknown; use names like {', '.join(STUDY_METHODS)}")


def _examples(name: str, rows: Sequence[Sequence[str]]) -> list[Example]:
    try:
        return distinct(examples_of(*columns_of(rows))[0])
    except ValueError as error:
        raise ValueError(f"language {quoted(str(name))}: {error}") from None


def _language_job(examples: list[Example], methods: list[tuple[str, int]]) -> list[int]:
    """Count the forms that each method gets right."""
    groups = word_points(examples)
    learners = (BallMethod if name == "balls" else LineMethod(groups, name, count) for name, count in methods)
    return [count_right(examples, learner.leave_one_out(examples)) for learner in learners]
