"""What follows from cutting the scores for two classes: at the cut in use, and at any other."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats, Ints
from outsample.core.errors import InputError
from outsample.core.interval import Interval
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.evidence.ends import t_quantile, wilson
from outsample.evidence.evidence import Evidence, HeldOut
from outsample.metrics.cuts import flagged_by_block, score_counts
from outsample.render.result import Result
from outsample.render.text import notes_text, number, paragraph, sections, table_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PROBABILITY_CUTS = np.array([0.001, 0.002, 0.005, *np.arange(1, 100) / 100])
PRINTED_CUTS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MOST_CUTS = 100
RATES = ("flagged", "sensitivity", "specificity", "precision", "lift", "net_benefit")


@dataclass(frozen=True)
class Threshold:
    """Rows that score at least `value` are called positive.

    `recall` and `precision` are those of the held-out rows. `expected_recall` and `expected_precision` are for new
    rows, and allow for the cut and the model having been chosen.
    """

    value: float
    recall: float
    precision: float
    on_probabilities: bool
    expected_recall: Interval | None = None
    expected_precision: Interval | None = None

    def __float__(self) -> float:
        return self.value

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True, eq=False, repr=False)
class Thresholds(Result):
    """What each cut would do.

    `table` has `threshold`, the share of rows `flagged`, `sensitivity`, `specificity`, `precision`, `lift` (the
    precision over the share of positives) and `net_benefit` (Vickers and Elkin, 2006), each with `_low` and `_high`.
    The intervals are for a cut that was named in advance.
    """

    table: pd.DataFrame
    positive: str
    prevalence: float
    in_use: float | None
    probabilities: bool
    notes: tuple[Note, ...] = ()

    @property
    def reading(self) -> str:
        usual = 0.5 * self.probabilities if self.in_use is None else self.in_use
        row = self.table.loc[(self.table["threshold"] - usual).abs().idxmin()]
        words = (
            f"From a {'probability' if self.probabilities else 'score'} of {number(row['threshold'])}, the model "
            f"flags {row['flagged']:.0%} of the cases, finds {row['sensitivity']:.0%} of those that are "
            f"`{self.positive}` and clears {row['specificity']:.0%} of the others."
        )
        if not self.probabilities:
            return words
        useful = (self.table["net_benefit"] > np.maximum(self.flagging_all, 0) + 1e-12).to_numpy()
        if not useful.any():
            return f"{words} At no threshold does it do better than flagging every case, or none."
        runs = np.cumsum(~useful)
        longest = self.table["threshold"][useful & (runs == np.bincount(runs[useful]).argmax())]
        span = f"from {longest.iloc[0]:.3g} to {longest.iloc[-1]:.3g}"
        return f"{words} Its net benefit is above that of flagging every case, or none, at thresholds {span}."

    @property
    def flagging_all(self) -> Floats:
        """The net benefit, at each threshold, of flagging every case."""
        return self.prevalence - (1 - self.prevalence) * _odds(self.table["threshold"].to_numpy())

    @property
    def brief(self) -> pd.DataFrame:
        """A few round cuts and the one in use, without the intervals."""
        cuts, step = self.table["threshold"], -(-len(self.table) // len(PRINTED_CUTS))
        is_round = cuts.isin(PRINTED_CUTS) if len(cuts) > MOST_CUTS and self.probabilities else cuts.index % step == 0
        return self.table.loc[is_round | (cuts == self.in_use), ["threshold", *RATES]]

    def plot(self) -> "Figure":
        """The rates at each cut, beside the decision curve."""
        from outsample.render.plots import plot_thresholds

        return plot_thresholds(self.table, self.in_use, self.flagging_all if self.probabilities else None)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("positive", "prevalence", "in_use")}

    def __str__(self) -> str:
        return sections(paragraph(self.reading), table_text(self.brief), notes_text(self.notes))


def thresholds(evidence: Evidence, held: HeldOut, cuts: Any = None) -> Thresholds:
    target = held.target
    if target.classes is None or target.positive is None:
        raise InputError("Thresholds apply only to a target with two classes.")
    if held.scores is None:
        raise InputError(f"Thresholds need probabilities or decision values, and there are none from `{held.name}`.")
    scores, is_positive, weights = (
        held.scores[:, target.positive],
        target.values == target.positive,
        held.sample.weights,
    )
    if is_positive.all() or not is_positive.any():
        raise InputError("Thresholds need both classes among the held-out rows.")
    cuts = _usual_cuts(held, scores) if cuts is None else _given_cuts(cuts)
    counts = flagged_by_block(scores, is_positive, weights, _blocks(evidence, held), cuts)
    # A row that was held out several times is still one row.
    row_weights = np.bincount(held.sample.rows, weights)[held.sample.rows]
    squares = flagged_by_block(scores, is_positive, weights * row_weights, np.zeros_like(held.rows), cuts)
    columns = _rates(np.concatenate([counts, squares]), cuts if held.probabilistic else cuts * np.nan, evidence)
    label = str(target.classes[target.positive])
    table = pd.DataFrame({"threshold": cuts} | columns)
    return Thresholds(table, label, held.sample.mean(is_positive), held.cut, held.probabilistic)


def cut_optimism(evidence: Evidence, held: HeldOut, metric: Metric) -> float:
    """How much higher a metric of labels is on the rows that chose the cut: each draw chooses one again."""
    assert evidence.cutting is not None
    assert held.scores is not None
    scores, is_positive = held.scores[:, held.target.positive], held.target.values == held.target.positive
    if not metric.is_additive or not is_positive.any():
        return 0.0
    # The best cut lies just under a positive's score.
    cuts = np.unique(np.quantile(scores[is_positive], np.linspace(0, 1, 2 * MOST_CUTS), method="inverted_cdf"))
    counts = flagged_by_block(
        scores, is_positive, held.sample.weights, _blocks(evidence, held), np.append(cuts, np.inf)
    )
    drawn = np.tensordot(evidence.draws.counts, counts, 1)
    picked = 1 + evidence.cutting.gains(drawn[..., 1:], drawn[..., :1]).argmax(axis=-1)
    on_drawn = score_counts(metric, held.target, np.take_along_axis(drawn, picked[:, None, None], -1), drawn[..., :1])
    whole = counts.sum(axis=0)
    return float(np.nan_to_num(on_drawn[:, 0] - score_counts(metric, held.target, whole, whole[:, :1])[picked]).mean())


def _blocks(evidence: Evidence, held: HeldOut) -> Ints:
    return evidence.draws.blocks[evidence.data.units[held.rows]]


def _usual_cuts(held: HeldOut, scores: Floats) -> Floats:
    cuts = PROBABILITY_CUTS if held.probabilistic else np.quantile(scores, np.arange(1, MOST_CUTS) / MOST_CUTS)
    return np.unique(np.append(cuts, [] if held.cut is None else held.cut))


def _given_cuts(cuts: Any) -> Floats:
    values = np.ravel(cuts)
    if not len(values) or values.dtype.kind not in "iuf" or np.isnan(values).any():
        raise InputError(f"The thresholds must be numbers, not {cuts!r}.")
    return np.unique(values.astype(np.float64))


def _odds(cuts: Floats) -> Floats:
    """How many true positives one false alarm cancels, for someone who would act at this probability."""
    return cuts / np.where((cuts >= 0) & (cuts < 1), 1 - cuts, np.nan)


def _rates(counts: Floats, cuts: Floats, evidence: Evidence) -> dict[str, Floats]:
    """`counts` is from `flagged_by_block`, with the squared weights as a last block."""
    quantile = t_quantile(evidence.confidence_level, evidence.draws.degrees_of_freedom)
    false, true = counts[:, 0, 1:], counts[:, 1, 1:]
    negatives, positives = counts[:, 0, :1], counts[:, 1, :1]
    dependent = evidence.data.groups is not None or evidence.data.time is not None

    def share(part: Floats, whole: Floats) -> Floats:
        value, se = _ratio(part[:-1], whole[:-1])
        size = whole[:-1].sum(axis=0) ** 2 / whole[-1]
        if dependent:
            size = np.fmin(size, np.maximum(value * (1 - value) / se**2, evidence.draws.effective_units))
        ends = [
            wilson(*pair, quantile) for pair in zip(value.clip(0, 1), np.broadcast_to(size, len(cuts)), strict=True)
        ]
        return np.vstack([value, np.transpose(ends)])

    with np.errstate(divide="ignore", invalid="ignore"):
        rates = [share(false + true, negatives + positives), share(true, positives)]
        rates += [share(negatives - false, negatives), share(true, false + true)]
        rates.append(rates[-1] * (negatives + positives)[:-1].sum() / positives[:-1].sum())
        benefit, se = _ratio((true - false * _odds(cuts))[:-1], (negatives + positives)[:-1])
        rates.append(benefit + np.outer([0, -quantile, quantile], se))
    return {
        name + end: values
        for name, rate in zip(RATES, rates, strict=True)
        for end, values in zip(("", "_low", "_high"), rate, strict=True)
    }


def _ratio(part: Floats, whole: Floats) -> tuple[Floats, Floats]:
    """The ratio of the sums over independent blocks, and its standard error."""
    value = part.sum(axis=0) / whole.sum(axis=0)
    return value, np.sqrt(((part - value * whole) ** 2).sum(axis=0) * len(part) / (len(part) - 1)) / whole.sum(axis=0)
