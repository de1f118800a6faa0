"""Paired comparisons of candidates on the same held-out rows, allowing for how many were tried."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

from outsample.core.arrays import Bools, Floats
from outsample.core.interval import Interval
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.evidence.draws import Rescored
from outsample.evidence.ends import t_quantile
from outsample.evidence.evidence import Evidence
from outsample.metrics.rules import ROUNDING
from outsample.render.result import Result
from outsample.render.text import with_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The folds share training rows, so cross-validated differences vary more than their rows suggest.
# It matters most where a few rows can swing the metric.
DEPENDENCE_OF_VALUES, DEPENDENCE_OF_ROW_LOSSES, DEPENDENCE_OF_CLASS_RATES = 1.15, 1.3, 1.45
DRAW_ERROR = 1.045  # a spread from 1,000 draws can be short by two of its standard errors of 2.2%
MOST_RIVALS = 100
OPEN_REACH = 4  # standard errors


@dataclass(frozen=True, repr=False)
class Comparison(Interval, Result):
    """The first candidate's score minus the second's, from paired held-out rows.

    `better` is the name of the one that is shown to be better, or None when they are `tied`. The pair is taken to
    have been named in advance; the `tied` column of a selection allows for the number of candidates.
    """

    p_value: float
    names: tuple[str, str]
    better: str | None
    metric_words: str
    confidence_level: float
    notes: tuple[Note, ...] = ()

    @property
    def difference(self) -> float:
        return self.value

    @property
    def tied(self) -> bool:
        return self.better is None

    @property
    def reading(self) -> str:
        first, second = self.names
        finding = f"`{first}` and `{second}` are too close to call" if self.tied else f"`{self.better}` is better"
        if not self.se > 0 and not self.value:
            return f"{finding}: they score the same on every held-out row."
        gap = with_interval(self, self.confidence_level)
        return f"{finding}: the {self.metric_words} of `{first}` minus that of `{second}` is {gap}."

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([{"name": " - ".join(self.names), **self._fields()}])

    def plot(self) -> "Figure":
        from outsample.render.plots import plot_intervals

        return plot_intervals({" - ".join(self.names): self}, f"difference in {self.metric_words}", mark=0)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("difference", "low", "high", "p_value", "tied", "better")}


def not_shown_worse(evidence: Evidence) -> Bools:
    """Which candidates could be the best, as in Lei's cross-validation with confidence."""
    losses, replicates = evidence.metric.sign * evidence.rescored.cv, _as_losses(evidence.rescored)[1]
    scored = np.flatnonzero(~np.isnan(losses))
    rivals = scored[np.argsort(losses[scored], kind="stable")[:MOST_RIVALS]]
    tied = np.zeros(len(losses), dtype=bool)
    for position in scored:
        differences = replicates[:, [position]] - replicates[:, rivals]
        tied[position] = not _exceeds_chance(evidence, losses[position] - losses[rivals[0]], differences, 0)
    return tied


def beats(evidence: Evidence, winner: int, optimism: float = 0) -> bool:
    """Whether the winner is further ahead of guessing than the luckiest useless candidate would be.

    `optimism` is any further amount by which its loss is too high, so a flattered loss has a negative one.
    """
    losses, replicates = _as_losses(evidence.rescored)
    guessed, guess_replicates = _as_losses(evidence.guessing.rescored)
    return _exceeds_chance(evidence, guessed[0] - losses[winner] + optimism, guess_replicates - replicates, winner)


def compare_pair(evidence: Evidence, first: int, second: int) -> Comparison:
    """For a pair that was named in advance."""
    rescored, level, freedom = evidence.rescored, evidence.confidence_level, evidence.draws.degrees_of_freedom
    value, step = float(rescored.cv[first] - rescored.cv[second]), _step(evidence)
    if abs(value) <= ROUNDING * abs(rescored.cv[first]):
        value = 0.0
    gaps = rescored.drawn_once[:, [first]] - rescored.drawn_once[:, [second]]
    se, clear = _dependence(evidence) * float(_spread(gaps)[0]), max(abs(value) - step, 0)
    half = t_quantile(level, freedom) * se + step
    p_value = 2 * float(stdtr(freedom, -clear / se)) if se > 0 else float(clear == 0 or math.isnan(se))
    if evidence.draws.n_blocks < 2:
        half, p_value = math.inf, 1.0
    names = evidence.names[first], evidence.names[second]
    better = names[evidence.metric.sign * value > 0] if p_value < 1 - level else None
    return Comparison(value, value - half, value + half, se, p_value, names, better, evidence.metric.label, level)


def is_clearly_worse(first: Interval, second: Interval, metric: Metric) -> bool:
    """Whether one score is worse than another from other rows, by the ends of their intervals that face each other."""
    upper, lower = (second, first) if metric.greater_is_better else (first, second)
    reaches = (upper.value - upper.low, upper), (lower.high - lower.value, lower)
    # An end that heavy tails leave open says that rare losses may be missing, and not that any gap is chance.
    return upper.value - lower.value > math.hypot(
        *(min(reach, OPEN_REACH * (each.se or math.inf)) if math.isinf(reach) else reach for reach, each in reaches)
    )


def _dependence(evidence: Evidence) -> float:
    if not evidence.cross_validated:
        count = evidence.draws.n_blocks  # the bootstrap's variance divides by this, and not by one less
        return DRAW_ERROR * math.sqrt(count / max(count - 1, 1))
    if evidence.data.task == "regression":
        return DEPENDENCE_OF_VALUES
    return DEPENDENCE_OF_ROW_LOSSES if evidence.metric.has_row_loss else DEPENDENCE_OF_CLASS_RATES


def _step(evidence: Evidence) -> float:
    """McNemar's continuity correction: fixed models may differ in the labels of very few rows."""
    counts_labels = not evidence.cross_validated and evidence.metric.needs == "labels"
    least, most = evidence.metric.range
    return (most - least) / len(evidence.data) if counts_labels and math.isfinite(most - least) else 0.0


def _as_losses(rescored: Rescored) -> tuple[Floats, Floats]:
    sign = rescored.card.metric.sign
    return sign * rescored.centres, sign * rescored.drawn_once


def _spread(replicates: Floats) -> Floats:
    return np.sqrt(np.square(_centred(replicates)).sum(axis=0) / np.maximum((~np.isnan(replicates)).sum(axis=0) - 1, 1))


def _centred(replicates: Floats) -> Floats:
    """Less their means, with zero for the draws in which the metric is undefined."""
    defined = ~np.isnan(replicates)
    filled = np.where(defined, replicates, 0)
    return (filled - filled.sum(axis=0) / np.maximum(defined.sum(axis=0), 1)) * defined


def _exceeds_chance(evidence: Evidence, gap: float, differences: Floats, own: int) -> bool:
    """Whether `gap`, which is column `own` of the differences, is beyond the largest that chance gives."""
    draws, level, gap = evidence.draws, evidence.confidence_level, gap - _step(evidence)
    if not evidence.cross_validated:  # as strict as the end of an interval, since no margin for folds is added
        level = (1 + level) / 2
    rounding = ROUNDING * float(np.nanmax(np.abs(evidence.rescored.cv)))
    if not gap > rounding or draws.n_blocks < 3:
        return False
    spread = _spread(differences)
    varying = spread > rounding
    if not varying[own]:  # every unit agrees, which chance does as often as a coin repeats itself
        return bool(len(spread) * 0.5**draws.effective_units < 1 - level)
    largest = (_centred(differences[:, varying]) / spread[varying]).max(axis=1)
    # The spread is itself estimated, so the normal quantile becomes Student's.
    critical = stdtrit(draws.degrees_of_freedom, ndtr(np.quantile(largest, level)))
    return bool(gap > _dependence(evidence) * critical * spread[own])
