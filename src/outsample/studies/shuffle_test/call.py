"""Could chance alone have given this score?"""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats
from outsample.core.errors import InputError, require_count
from outsample.core.notes import Note, counted
from outsample.core.splits import all_rows
from outsample.fitting.choice import Choice, choose, failure_notes, make_design
from outsample.fitting.study import Shared, Study, check_shared, prepare
from outsample.metrics.builtin import mean_where_defined
from outsample.render.result import Result
from outsample.render.text import number
from outsample.studies.batches import candidate_table, first_screen
from outsample.studies.shuffle_test.rechoosing import Outcomes, Shuffling
from outsample.studies.shuffle_test.shuffles import p_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TRAINING_SHUFFLES = 20  # only their mean is shown


@dataclass(frozen=True, eq=False, repr=False)
class ShuffleTest(Result):
    """The chosen candidate's score beside the scores that the same choice reaches on shuffled labels.

    `table` has each candidate's `train` and `cv` score on the real labels, and their means over the shuffles as
    `shuffled_train` and `shuffled_cv`. When only a fraction is shuffled, `damaged_cv` scores the models that
    learned from those labels against the real ones. Training scores are computed when the table is first read.
    """

    _study: Study
    _choice: Choice
    _shuffling: Shuffling
    _outcomes: Outcomes

    @property
    def best(self) -> str:
        """The candidate that was chosen on the real labels."""
        return self._study.names[self._choice.winner]

    @property
    def score(self) -> float:
        """Its cross-validated score. Choosing flatters it, and flatters `null_scores` equally."""
        return float(self._choice.card.cv[self._choice.winner])

    @property
    def null_scores(self) -> Floats:
        """For each shuffle, the score of the candidate that was chosen on it."""
        return self._outcomes.chosen

    @property
    def p_value(self) -> float:
        """(1 + the shuffles that score at least as well) / (1 + the shuffles)."""
        sign = self._study.metric.sign
        return p_value(sign * self.score, sign * self.null_scores)

    @cached_property
    def table(self) -> pd.DataFrame:
        study, errors = self._study, self._choice.card.errors
        training = self._shuffling.training_scores(min(TRAINING_SHUFFLES, len(self.null_scores)))
        shuffled = {"shuffled_train": training, "shuffled_cv": self._outcomes.cv}
        if self._shuffling.fraction < 1:
            shuffled["damaged_cv"] = self._outcomes.on_real
        columns = {name: np.full(len(study.candidates), np.nan) for name in shuffled}
        for name, scores in shuffled.items():
            columns[name][_working(study, errors)] = mean_where_defined(list(scores.T))
        real = {"train": study.score(all_rows(len(study.data))).cv, "cv": self._choice.card.cv}
        return candidate_table(study, real | columns, errors)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        study, choice = self._study, self._choice
        failures = failure_notes(study, choice.card.errors)
        return (*study.notes, *choice.design.notes, *choice.card.predictions.notes, *failures, *self._cautions())

    def _cautions(self) -> list[Note]:
        notes, count = [], len(self.null_scores)
        if unscored := int(np.isnan(self.null_scores).sum()):
            message = f"{counted(unscored, 'shuffle')} had no score, and counted as matching the real labels."
            notes.append(Note("shuffles_unscored", message))
        if not self._is_small(1 / (1 + count)):
            message = f"With {counted(count, 'shuffle')}, p cannot be below {number(1 / (1 + count), 2)}. Use more."
            notes.append(Note("few_shuffles", message))
        if self._shuffling.fraction < 1:
            message = "A partial shuffle measures the harm of wrong labels. For an exact p-value, shuffle them all."
            notes.append(Note("partial_shuffle", message))
        return notes

    def _is_small(self, p: float) -> bool:
        return p <= round(1 - self._study.confidence_level, 12)

    @property
    def _typical(self) -> float:
        return float(mean_where_defined(list(self.null_scores)))

    @property
    def reading(self) -> str:
        fraction, clear = self._shuffling.fraction, self._is_small(self.p_value)
        if not self._is_small(1 / (1 + len(self.null_scores))):
            verdict = "There are too few shuffles to rule out chance"
        elif fraction < 1:
            verdict = "Wrong labels do harm" if clear else "Wrong labels do no clear harm"
        else:
            verdict = "The score is better than chance" if clear else "Chance could explain the score"
        labels = "the labels" if fraction == 1 else f"{fraction:.0%} of the labels"
        work = "the choice redone" if len(self._study.candidates) > 1 else "the model refitted"
        return (
            f"{verdict} (p = {number(self.p_value, 2)}): the held-out {self._study.metric.label} of {self.best} is "
            f"{number(self.score)}, against a mean of {number(self._typical)} with {labels} "
            f"{self._shuffling.shuffler.words} and {work} {counted(len(self.null_scores), 'time')}."
        )

    def plot(self) -> "Figure":
        """The scores of the shuffles, with the real score marked."""
        from outsample.studies.plots import null_distribution

        return null_distribution(self.null_scores, self.score, self.p_value, self._study.metric.label)

    def __str__(self) -> str:
        return first_screen(self, self._study.metric.sign * self.table["cv"])

    def _fields(self) -> dict[str, Any]:
        names = ("best", "score", "p_value", "null_scores")
        return {"metric": self._study.metric.name, **{name: getattr(self, name) for name in names}}


def shuffle_test(
    models: Any,
    X: Any,
    y: Any,
    *,
    shuffles: int = 999,
    fraction: float = 1.0,
    rule: str = "best",
    cv: Any = "auto",
    **shared: Unpack[Shared],
) -> ShuffleTest:
    """Test whether the features predict the target at all, by redoing the choice on shuffled labels.

    Groups trade their labels whole, and labels in time order are rotated, so that neither structure passes
    for a link with the features. Weights move with their labels.

    Parameters
    ----------
    models, X, y, rule, cv, **shared
        As for `select`.
    shuffles : int
        How many times to shuffle. The p-value cannot be below `1 / (1 + shuffles)`.
    fraction : float
        The share of the labels to shuffle. Below 1, the result shows how much wrong labels hurt.

    Returns
    -------
    ShuffleTest
        With `score`, `p_value`, `null_scores`, `best` and `table`.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from outsample.datasets import mangoes
    >>> shuffle_test(GaussianNB(), *mangoes(100), shuffles=19, cv=3).p_value
    0.05
    """
    check_shared("shuffle_test", shared)
    require_count("`shuffles`", shuffles, 1)
    if not isinstance(fraction, Real) or not 0 < fraction <= 1:
        raise InputError(f"`fraction` must be above 0 and at most 1, such as 0.5, not {fraction!r}.")
    study = prepare(models, X, y, cv=cv, **shared)
    choice = choose(study, make_design(study, cv), rule)
    shuffling = Shuffling(study.only(_working(study, choice.card.errors)), choice.design, rule, float(fraction))
    return ShuffleTest(study, choice, shuffling, shuffling.run(shuffles))


def _working(study: Study, errors: dict[int, str]) -> list[int]:
    return [position for position in range(len(study.candidates)) if position not in errors]
