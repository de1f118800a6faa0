"""Do the predictions mean what they say?"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from outsample.core.arrays import Array, Bools, Floats
from outsample.core.errors import InputError
from outsample.core.interval import Interval
from outsample.core.notes import Note
from outsample.evidence.clustered import Sample
from outsample.evidence.evidence import HeldOut
from outsample.render.result import Result
from outsample.render.text import with_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BINS = 10
FEWEST_BINS = 2
ROWS_PER_BIN = 15
MOST_CLASSES = 20
LIKELIEST = "the likeliest class"
LEAST_PROBABILITY = 1e-4  # 0 and 1 have no log odds
NEWTON_STEPS = 60
UNKNOWN = Interval(math.nan, -math.inf, math.inf, math.inf)


def straight_line(truth: Floats, predicted: Floats, sample: Sample, level: float) -> tuple[Interval, Interval]:
    """The least-squares slope of the truth on the prediction, and the mean of truth minus prediction."""
    intercept = sample.mean_interval(truth - predicted, level)
    if not np.ptp(predicted):
        return UNKNOWN, intercept
    x, y = predicted - sample.mean(predicted), truth - sample.mean(truth)
    slope = sample.mean(x * y) / sample.mean(x * x)
    return sample.interval(slope, x * (y - slope * x) / (sample.weights @ x**2), level), intercept


def logistic_line(events: Bools, probabilities: Floats, sample: Sample, level: float) -> tuple[Interval, Interval]:
    """The logistic slope of the outcome on the log odds, and the intercept with that slope held at 1."""
    odds = logit(np.clip(probabilities, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
    ones = np.ones((len(odds), 1))
    if events.all() or not events.any():
        return UNKNOWN, UNKNOWN
    overlap = odds[events].min() < odds[~events].max() and odds[~events].min() < odds[events].max()
    slope = _last_coefficient(np.column_stack([ones, odds]), 0.0, events, sample, level) if overlap else UNKNOWN
    return slope, _last_coefficient(ones, odds, events, sample, level)


def _last_coefficient(X: Floats, offset: Array | float, events: Bools, sample: Sample, level: float) -> Interval:
    """Newton's method, with steps cut short so that extreme log odds cannot throw it off."""
    coefficients, reach = np.zeros(X.shape[1]), np.abs(X).max(axis=0)
    for _ in range(NEWTON_STEPS):
        fitted = expit(offset + X @ coefficients)
        inverse = np.linalg.pinv((X.T * (sample.weights * fitted * (1 - fitted))) @ X)
        influence = (events - fitted)[:, None] * (X @ inverse)
        step = sample.weights @ influence
        if (size := np.abs(step) @ reach) < 1e-9:
            return sample.interval(float(coefficients[-1]), influence[:, -1], level)
        coefficients += step / max(1.0, size / 4)
    return UNKNOWN


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """What happened against what was predicted, on held-out rows.

    Attributes
    ----------
    table : the curve. For each bin of predictions: `rows`, mean `predicted`, and `observed` from `low` to `high`.
    slope : Interval
        Of the truth on the prediction, or of the outcome on the log odds. Below 1, predictions are too extreme.
    intercept : Interval
        What is to be added to every prediction, or to its log odds, with the slope held at 1.
    lines : the slope and intercept of each curve. With several classes, the first is for the probability of the
        likeliest class, and is the one in `slope` and `intercept`. The rest set each class against the others.
    """

    table: pd.DataFrame
    lines: pd.DataFrame
    slope: Interval
    intercept: Interval
    probabilities: bool
    confidence_level: float
    notes: tuple[Note, ...] = ()

    @property
    def reading(self) -> str:
        name = self.lines["name"].iloc[0]
        whose = name if name == LIKELIEST else f"`{name}`"
        subject = f"The probabilities of {whose}" if self.probabilities else "The predictions"
        measured = {"slope": (self.slope, 1), "intercept": (self.intercept, 0)}
        figures = [
            f"{what} {with_interval(interval, self.confidence_level)}, ideally {ideal}"
            for what, (interval, ideal) in measured.items()
            if not math.isnan(interval.value)
        ]
        if not figures:
            return f"{subject} cannot be judged, because every held-out case had the same outcome."
        finding = f"are {' and '.join(faults)}" if (faults := self._faults) else "are not shown to be miscalibrated"
        return f"{subject} {finding}: {'; '.join(figures)}."

    @property
    def _faults(self) -> list[str]:
        found = {
            "too extreme": self.slope.high < 1,
            "too cautious": self.slope.low > 1,
            "too high on average": self.intercept.high < 0,
            "too low on average": self.intercept.low > 0,
        }
        return [fault for fault, holds in found.items() if holds]

    def plot(self) -> "Figure":
        from outsample.render.plots import plot_calibration

        return plot_calibration(self.table, self.probabilities)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("slope", "intercept", "lines", "confidence_level")}


def calibration(held: HeldOut) -> Calibration:
    level = held.confidence_level
    classifies = held.target.classes is not None
    if classifies and not held.probabilistic:
        raise InputError(f"Calibration needs probabilities, and there are none from `{held.name}`.")
    pairs, fit = _pairs(held), logistic_line if classifies else straight_line
    fits = [fit(truth, predicted, held.sample, level) for _, truth, predicted in pairs]
    lines = [
        {"name": name, **_ends("slope", slope), **_ends("intercept", intercept)}
        for (name, _, _), (slope, intercept) in zip(pairs, fits, strict=True)
    ]
    curves = [row for pair in pairs for row in _curve(*pair, held.sample, level)]
    return Calibration(pd.DataFrame(curves), pd.DataFrame(lines), *fits[0], classifies, level)


def _pairs(held: HeldOut) -> list[tuple[str, Array, Floats]]:
    """Each curve's name, what happened, and what was predicted."""
    target, scores = held.target, held.scores
    if target.classes is None or scores is None:
        return [(target.name, target.values, held.values)]
    commonest = np.sort(np.argsort(-target.class_counts(), kind="stable")[:MOST_CLASSES])
    codes = commonest if target.positive is None else [target.positive]
    each = [(str(target.classes[code]), target.values == code, scores[:, code]) for code in codes]
    likeliest = (LIKELIEST, target.values == scores.argmax(axis=1), scores.max(axis=1))
    return [likeliest, *each] if target.positive is None else each


def _ends(name: str, interval: Interval) -> dict[str, float]:
    return {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}


def _curve(name: str, truth: Array, predicted: Floats, sample: Sample, level: float) -> list[dict[str, Any]]:
    bins = sample.bins(predicted, min(max(sample.n_rows // ROWS_PER_BIN, FEWEST_BINS), MOST_BINS))
    rows = []
    for inside in (bins == at for at in range(bins.max() + 1)):
        part = sample.take(inside)
        seen = (part.share_interval if truth.dtype == bool else part.mean_interval)(truth[inside], level)
        figures = {
            "predicted": part.mean(predicted[inside]),
            "observed": seen.value,
            "low": seen.low,
            "high": seen.high,
        }
        rows.append({"name": name, "rows": part.n_rows, **figures})
    return rows
