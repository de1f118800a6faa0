"""Would more data help?"""

import math
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from outsample.core.notes import Note
from outsample.core.schemes import Design
from outsample.core.splits import Complements, Splits
from outsample.fitting.choice import failure_notes, make_design, require_a_score
from outsample.fitting.contest import worth_fitting
from outsample.fitting.study import Shared, Study, check_shared, prepare
from outsample.metrics.builtin import UNIT
from outsample.metrics.rules import Rule
from outsample.render.result import Result
from outsample.render.text import number
from outsample.studies.batches import first_screen, time_order
from outsample.studies.learning_curve.doubling import Gain, doubling_gain
from outsample.studies.learning_curve.points import Curve, Point, settle_sizes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SMALL_GAIN = 0.05  # as a share of the distance to a perfect score
SMALL_SHARE = 0.005  # a gain that is small in any metric that runs from 0 to 1
UNSEEN_ROWS = 1.5  # the rule of three, halved because the next doubling brings about half as much as the last


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve(Result):
    """Training and held-out scores by training size, and what twice the data would bring.

    `table` has a row for each candidate and size: `size` in rows, `train`, `cv` and `se`.

    Attributes
    ----------
    best : the candidate with the best held-out score at the largest size.
    gain : what twice the rows would bring to the best score: `value`, from `low` to `high`.
    doubling : the same for each candidate alone: `name`, `gain`, `low`, `high`. Missing without two scored sizes.
    more_data_helps : whether twice the rows would clearly improve the best score. None when the curve cannot tell.
    """

    table: pd.DataFrame
    best: str
    gain: Gain | None
    doubling: pd.DataFrame
    more_data_helps: bool | None
    sentence: str
    metric: str
    metric_words: str
    sign: int
    notes: tuple[Note, ...]

    @property
    def reading(self) -> str:
        return self.sentence

    def plot(self) -> "Figure":
        """Training and held-out scores against size, for the best few candidates."""
        from outsample.studies.learning_curve.plot import learning_curves

        return learning_curves(self.table, self.metric_words, self.sign)

    def __str__(self) -> str:
        return first_screen(self, self.sign * self.table["cv"])

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("metric", "best", "more_data_helps", "gain", "doubling")}


@dataclass(frozen=True, eq=False)
class _Reader:
    """Reads a `LearningCurve` off the points."""

    _study: Study
    _design: Design
    _points: list[Point]

    @cached_property
    def table(self) -> pd.DataFrame:
        names, points = self._study.names, self._points
        scores = {name: np.ravel([getattr(point, name) for point in points], "F") for name in ("train", "cv", "se")}
        return pd.DataFrame(
            {
                "name": [name for name in names for _ in points],
                "size": [point.size for point in points] * len(names),
                **scores,
                "error": pd.Series(
                    [point.errors.get(at) for at in range(len(names)) for point in points], dtype=object
                ),
            }
        )

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        study, last = self._study, self._points[-1]
        notes = [*study.notes, *self._design.notes, *last.notes, *failure_notes(study, last.errors)]
        partly = {at: why for point in self._points for at, why in point.errors.items() if at not in last.errors}
        for note in failure_notes(study, partly):
            notes.append(Note("sizes_failed", f"At the smaller sizes only, {note.message}"))
        return tuple(notes)

    @cached_property
    def _winners(self) -> list[int]:
        """The best candidate at each size."""
        losses = self._study.metric.sign * np.array([point.cv for point in self._points])
        return Rule("best", self._study.ranks).choose(losses).tolist()

    @property
    def best(self) -> str:
        return self._study.names[self._winners[-1]]

    @cached_property
    def gain(self) -> Gain:
        """It follows the best candidate at each size, since the last winner's own curve ends on a lucky score."""
        return self._gain(self._winners)

    @cached_property
    def doubling(self) -> pd.DataFrame:
        names = self._study.names
        gains = [(name, *astuple(self._gain([at] * len(self._points)))) for at, name in enumerate(names)]
        return pd.DataFrame(gains, columns=["name", "gain", "low", "high"])

    def _gain(self, positions: list[int]) -> Gain:
        study = self._study
        sizes = np.array([point.size for point in self._points], dtype=np.float64)
        losses = study.metric.sign * np.array(
            [point.parts[at] for point, at in zip(self._points, positions, strict=True)]
        )
        gain = doubling_gain(sizes, losses, len(study.data), study.confidence_level, self._room(positions[-1]))
        # A few rows can score the same at every size, which is no proof that nothing is to be gained.
        blur = UNSEEN_ROWS / np.count_nonzero(self._design.splits.times_tested) if study.metric.range == UNIT else 0
        return Gain(gain.value, min(gain.low, gain.value - blur), max(gain.high, gain.value + blur))

    def _room(self, position: int) -> float:
        """How far a candidate is from a perfect score."""
        metric = self._study.metric
        return abs(metric.range[metric.greater_is_better] - float(self._points[-1].cv[position]))

    @property
    def _score(self) -> float:
        return float(self._points[-1].cv[self._winners[-1]])

    @property
    def more_data_helps(self) -> bool | None:
        room = self._room(self._winners[-1])
        small = SMALL_GAIN * (room if math.isfinite(room) else abs(self._score))
        if self.gain.high <= max(small, SMALL_SHARE * (self._study.metric.range == UNIT)):
            return False
        return True if self.gain.low > 0 else None

    @property
    def reading(self) -> str:
        study, gain = self._study, self.gain
        score = f"the {study.metric.label}, now {number(self._score)} with {self.best}"
        if math.isnan(gain.value):
            return f"Too few sizes or held-out rows have a score to say whether more data would improve {score}."
        verdict = {
            True: "More data would help",
            False: "More data would help little, if at all",
            None: "The curve does not show whether more data would help",
        }[self.more_data_helps]
        return (
            f"{verdict}: twice as many {study.data.unit} are expected to improve {score}, by {number(gain.value, 2)} "
            f"({100 * study.confidence_level:g}% interval {number(gain.low, 2)} to {number(gain.high, 2)})."
        )


def learning_curve(
    models: Any, X: Any, y: Any, *, sizes: Any = None, cv: Any = "auto", **shared: Unpack[Shared]
) -> LearningCurve:
    """Cross-validate on ever more training rows, and say what twice the data would bring.

    Within a split, each subset holds the smaller ones and all are tested on the same rows. Subsets are stratified
    by class, made of whole groups with `groups`, and the most recent times with `time`.

    Parameters
    ----------
    models, X, y, cv, **shared
        As for `select`.
    sizes : list of int or float, optional
        Numbers of training rows, or fractions of the most that every split has. By default, up to six sizes
        from a sixteenth of that to all of it.

    Returns
    -------
    LearningCurve
        With `table`, `best`, `gain`, `doubling` and `more_data_helps`.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from outsample.datasets import mangoes
    >>> learning_curve(GaussianNB(), *mangoes(100), sizes=[20, 40, 80], cv=5).table["size"].tolist()
    [20, 40, 80]
    """
    check_shared("learning_curve", shared)
    study = worth_fitting(prepare(models, X, y, cv=cv, **shared))
    return trace_curve(study, make_design(study, cv), sizes)


def trace_curve(study: Study, design: Design, sizes: Any = None) -> LearningCurve:
    settled = settle_sizes(sizes, _least_training_rows(design.splits))
    points = Curve(study, design.splits, settled, time_order(study.data, design.scheme)).points()
    require_a_score(study, points[-1].errors)
    # Whole groups or times can make neighbouring sizes come out the same.
    read, metric = _Reader(study, design, list({point.size: point for point in points}.values())), study.metric
    found = (read.table, read.best, read.gain, read.doubling, read.more_data_helps, read.reading)
    return LearningCurve(*found, metric.name, metric.label, metric.sign, read.notes)


def _least_training_rows(splits: Splits) -> int:
    if isinstance(splits, Complements):
        return splits.n_rows - int(splits.test_sizes.max())
    return min(len(splits.train(index)) for index in range(len(splits)))
