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
from outsample.evidence import constants
from outsample.evidence.draws import Rescored, centred, spread_of
from outsample.evidence.ends import resolution, t_quantile
from outsample.evidence.evidence import Evidence
from outsample.metrics.rules import ROUNDING
from outsample.render.result import Result
from outsample.render.text import with_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FEWEST_BLOCKS = 3
MOST_RIVALS = 100
DRAW_ERROR = 1.045  # a spread from 1,000 draws can be short by two of its standard errors of 2.2%
OPEN_REACH = 4  # standard errors


@dataclass(frozen=True, repr=False)
class Comparison(Interval, Result):
    """The first candidate's score minus the second's, from paired held-out rows.

    `better` is the name of the one that is shown to be better, or None when they are `tied`. The pair is taken to
    have been named in advance.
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
    """Which candidates are too close to the best to call.

    Each is tested as `compare_pair` would test it, or less strictly where the best had many equals to be luckier than.
    Fixed models have no margin for folds to absorb any of that luck, so they allow for all their rivals.
    """
    losses, replicates = evidence.metric.sign * evidence.rescored.cv, _as_losses(evidence.rescored)[1]
    best, draws = int(np.nanargmin(losses)), evidence.draws
    if draws.n_blocks < FEWEST_BLOCKS:
        return ~np.isnan(losses)
    spreads, rounding = spread_of(replicates - replicates[:, [best]]), _rounding(evidence)
    if evidence.cross_validated:
        pairwise = t_quantile(evidence.confidence_level, draws.degrees_of_freedom)
        critical = np.maximum(pairwise, _luck_of_winners(evidence, replicates))
    else:
        rivals = replicates[:, np.argsort(losses)[:MOST_RIVALS]]
        critical = np.array([_luckiest(evidence, own[:, None] - rivals) for own in replicates.T])
    testable = (spreads > rounding) | _unanimity_counts(evidence, 2)
    reach = np.where(testable, critical * _dependence(evidence) * spreads, np.inf)
    return losses - losses[best] - _step(evidence) <= np.maximum(reach, rounding)


def beats(evidence: Evidence, winner: int, optimism: float = 0) -> bool:
    """Whether the winner, or a candidate that scored no better, is more clearly ahead of guessing than luck allows.

    Luck is the largest t statistic among useless candidates. `optimism` is any further amount by which the losses are
    too high, so a flattered loss has a negative one.
    """
    losses, replicates = _as_losses(evidence.rescored)
    guessed, guess_replicates = _as_losses(evidence.guessing.rescored)
    draws, rounding = evidence.draws, _rounding(evidence)
    gaps, differences = guessed[0] - losses + optimism - _step(evidence), guess_replicates - replicates
    if not gaps[winner] > rounding or draws.n_blocks < FEWEST_BLOCKS:
        return False
    spreads = spread_of(differences)
    varying = spreads > rounding
    if not varying[winner]:
        return _unanimity_counts(evidence, len(spreads))
    dependence = max(_dependence(evidence), constants.LEAST_DEPENDENCE_ON_NOISE * evidence.cross_validated)
    critical = dependence * _luckiest(evidence, differences)
    return bool((varying & (gaps > rounding) & (gaps <= gaps[winner]) & (gaps > critical * spreads)).any())


def compare_pair(evidence: Evidence, first: int, second: int) -> Comparison:
    """For a pair that was named in advance."""
    rescored, level, freedom = evidence.rescored, evidence.confidence_level, evidence.draws.degrees_of_freedom
    value, step = float(rescored.cv[first] - rescored.cv[second]), _step(evidence)
    if abs(value) <= ROUNDING * abs(rescored.cv[first]):
        value = 0.0
    gaps = rescored.drawn_once[:, [first]] - rescored.drawn_once[:, [second]]
    se, clear = _dependence(evidence) * float(spread_of(gaps)[0]), max(abs(value) - step, 0)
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
        return constants.DEPENDENCE_OF_VALUES
    return constants.DEPENDENCE_OF_ROW_LOSSES if evidence.known.has_row_loss else constants.DEPENDENCE_OF_CLASS_RATES


def _step(evidence: Evidence) -> float:
    """McNemar's continuity correction: fixed models may differ in the labels of very few rows."""
    counts_labels = not evidence.cross_validated and evidence.known.needs == "labels"
    least, most = evidence.known.range
    return (most - least) / len(evidence.data) if counts_labels and math.isfinite(most - least) else 0.0


def _as_losses(rescored: Rescored) -> tuple[Floats, Floats]:
    sign = rescored.card.metric.sign
    return sign * rescored.centres, sign * rescored.drawn_once


def _luckiest(evidence: Evidence, differences: Floats) -> float:
    """The t statistic that chance seldom gives any of these differences."""
    spreads, level = spread_of(differences), evidence.confidence_level
    if not evidence.cross_validated:  # as strict as the end of an interval, since no margin for folds is added
        level = (1 + level) / 2
    varying = spreads > _rounding(evidence)
    largest = (centred(differences[:, varying]) / spreads[varying]).max(axis=1) if varying.any() else 0
    # The spread is itself estimated, so the normal quantile becomes Student's.
    return float(stdtrit(evidence.draws.degrees_of_freedom, ndtr(np.quantile(largest, level))))


def _luck_of_winners(evidence: Evidence, replicates: Floats) -> Floats:
    """For each candidate, the t statistic that chance seldom gives against whichever candidate wins a draw."""
    deviations, winners = centred(replicates), np.where(np.isnan(replicates), np.inf, replicates).argmin(axis=1)
    distinct, places = np.unique(winners, return_inverse=True)
    variances, shared = deviations.var(axis=0), deviations[:, distinct].T @ deviations / len(deviations)
    spreads = np.sqrt(np.maximum(variances[distinct, None] + variances - 2 * shared, 0))[places]
    gaps = deviations - np.take_along_axis(deviations, winners[:, None], axis=1)
    luck = gaps / np.where(spreads > 1e-6 * np.sqrt(variances), spreads, np.inf)  # less is rounding, as between twins
    return np.quantile(luck, evidence.confidence_level, axis=0)


def _rounding(evidence: Evidence) -> float:
    """Scaled by the best score or the target, since a wild candidate's score may be of any size."""
    cv = evidence.rescored.cv
    return max(ROUNDING * abs(float(cv[np.nanargmin(evidence.metric.sign * cv)])), resolution(evidence.known_card))


def _unanimity_counts(evidence: Evidence, tests: int) -> bool:
    """Whether a gap that every unit agrees on is beyond chance, which gives it as often as a coin repeats itself."""
    return bool(tests * 0.5**evidence.draws.effective_units < 1 - evidence.confidence_level)
