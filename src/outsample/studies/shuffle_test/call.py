"""Could chance alone have given this score?"""

from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats
from outsample.core.errors import InputError, require_count
from outsample.core.later import Later, resolved
from outsample.core.notes import Note, counted
from outsample.core.schemes import Design
from outsample.evidence.choice import Choice
from outsample.fitting.choice import choose, failure_notes, make_design
from outsample.fitting.contest import is_calibrated, is_raced
from outsample.fitting.study import Shared, Study, check_shared, prepare
from outsample.metrics.builtin import mean_where_defined
from outsample.metrics.scorecard import Scorecard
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

    Attributes
    ----------
    best : the candidate that was chosen on the real labels.
    score : its cross-validated score. Choosing flatters it, and flatters `null_scores` equally.
    null_scores : for each shuffle, the score of the candidate that was chosen on it.
    p_value : (1 + the shuffles that score at least as well) / (1 + the shuffles).
    """

    best: str
    score: float
    null_scores: Floats
    p_value: float
    scores: pd.DataFrame | Later[pd.DataFrame]
    sentence: str
    metric: str
    metric_words: str
    sign: int
    notes: tuple[Note, ...]

    @property
    def table(self) -> pd.DataFrame:
        return resolved(self.scores)

    @property
    def reading(self) -> str:
        return self.sentence

    def plot(self) -> "Figure":
        """The scores of the shuffles, with the real score marked."""
        from outsample.studies.shuffle_test.plot import null_distribution

        return null_distribution(self.null_scores, self.score, self.p_value, self.metric_words)

    def __str__(self) -> str:
        return first_screen(self, self.sign * self.table["cv"])

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("metric", "best", "score", "p_value", "null_scores")}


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
    design = make_design(study, cv)
    study, choice = choose(study, design, rule)
    return shuffle_choice(study.owning_rows(), design, choice, shuffles, float(fraction))


def shuffle_choice(study: Study, design: Design, choice: Choice, count: int, fraction: float = 1.0) -> ShuffleTest:
    card, metric = choice.evidence.card, study.metric
    working = [position for position in range(len(card)) if position not in card.errors]
    shuffling = Shuffling(study.only(working), design, choice.rule.name, fraction, _redone(study, card))
    outcomes, score = shuffling.run(count), float(card.cv[choice.winner])
    p = p_value(metric.sign * score, metric.sign * outcomes.chosen)
    table = Later(partial(_table, study, card, working, shuffling, outcomes))
    sentence = _sentence(shuffling, choice, outcomes.chosen, p)
    ran = (*design.notes, *card.predictions.notes, *failure_notes(study, card.errors))
    notes = (*study.notes, *ran, *_cautions(shuffling, outcomes.chosen))
    return ShuffleTest(
        choice.name, score, outcomes.chosen, p, table, sentence, metric.name, metric.label, metric.sign, notes
    )


def _redone(study: Study, card: Scorecard) -> Study | None:
    """The study to choose from on each shuffle, where a choice does more than take the best score."""
    entered, failed = study.afresh(), {study.names[position] for position in card.errors}
    if study.chosen_by is None and not is_raced(entered) and not is_calibrated(entered):
        return None
    return replace(entered, candidates=[each for each in entered.candidates if each.name not in failed])


def _table(study: Study, card: Scorecard, working: list[int], shuffling: Shuffling, outcomes: Outcomes) -> pd.DataFrame:
    training = shuffling.training_scores(min(TRAINING_SHUFFLES, len(outcomes.chosen)))
    shuffled = {"train": training[:, :1], "shuffled_train": training[:, 1:], "shuffled_cv": outcomes.cv}
    if shuffling.fraction < 1:
        shuffled["damaged_cv"] = outcomes.on_real
    columns = {name: np.full(len(study.candidates), np.nan) for name in shuffled}
    for name, scores in shuffled.items():
        columns[name][working] = mean_where_defined(list(scores.T))
    real = {"train": columns.pop("train"), "cv": card.cv}
    return candidate_table(study, real | columns, card.errors)


def _is_small(p: float, study: Study) -> bool:
    return p <= round(1 - study.confidence_level, 12)


def _cautions(shuffling: Shuffling, null_scores: Floats) -> list[Note]:
    notes, count = [], len(null_scores)
    if unscored := int(np.isnan(null_scores).sum()):
        message = f"{counted(unscored, 'shuffle')} had no score, and counted as matching the real labels."
        notes.append(Note("shuffles_unscored", message))
    if not _is_small(1 / (1 + count), shuffling.study):
        message = f"With {counted(count, 'shuffle')}, p cannot be below {number(1 / (1 + count), 2)}. Use more."
        notes.append(Note("few_shuffles", message))
    if shuffling.fraction < 1:
        message = "A partial shuffle measures the harm of wrong labels. For an exact p-value, shuffle them all."
        notes.append(Note("partial_shuffle", message))
    return notes


def _sentence(shuffling: Shuffling, choice: Choice, null_scores: Floats, p: float) -> str:
    study, fraction, clear = shuffling.study, shuffling.fraction, _is_small(p, shuffling.study)
    if not _is_small(1 / (1 + len(null_scores)), study):
        verdict = "There are too few shuffles to rule out chance"
    elif fraction < 1:
        verdict = "Wrong labels do harm" if clear else "Wrong labels do no clear harm"
    else:
        verdict = "The score is better than chance" if clear else "Chance could explain the score"
    labels = "the labels" if fraction == 1 else f"{fraction:.0%} of the labels"
    work = "the choice redone" if len(choice.evidence) > 1 else "the model refitted"
    score, typical = choice.evidence.card.cv[choice.winner], float(mean_where_defined(list(null_scores)))
    return (
        f"{verdict} (p = {number(p, 2)}): the held-out {study.metric.label} of {choice.name} is {number(score)}, "
        f"against a mean of {number(typical)} with {labels} {shuffling.shuffler.words} and {work} "
        f"{counted(len(null_scores), 'time')}."
    )
