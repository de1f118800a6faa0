"""AUC and average precision: metrics of how well scores put the rows in order."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Array, Bools, Floats
from outsample.core.target import Target
from outsample.metrics.builtin import UNIT, BuiltIn, mean_where_defined


@dataclass(frozen=True)
class Ranked:
    """Rows in increasing order of score along the last axis, with the weight of each as a case or a control."""

    order: Array
    cases: Floats
    controls: Floats
    starts_run: Bools | None  # None when no scores are equal

    def below(self, weights: Floats, inclusive: bool) -> Floats:
        """For each row, the total of `weights` over the rows that score lower, or no higher."""
        through = np.cumsum(weights, axis=-1)
        if self.starts_run is None:
            return through if inclusive else through - weights
        if not inclusive:
            return np.maximum.accumulate(np.where(self.starts_run, through - weights, 0), axis=-1)
        ends_run = np.roll(self.starts_run, -1, axis=-1)
        return np.minimum.accumulate(np.where(ends_run, through, np.inf)[..., ::-1], axis=-1)[..., ::-1]

    def share_below(self, weights: Floats) -> Floats:
        """The share of `weights` below each row, counting ties as half."""
        if self.starts_run is None:
            return (np.cumsum(weights, axis=-1) - weights / 2) / _total(weights)
        return (self.below(weights, False) + self.below(weights, True)) / (2 * _total(weights))

    def unsort(self, values: Floats) -> Floats:
        restored = np.empty_like(values)
        np.put_along_axis(restored, self.order, values, axis=-1)
        return restored


def rank(scores: Floats, is_case: Bools, weights: Floats | None) -> Ranked:
    order = np.argsort(scores, axis=-1)
    ordered = np.take_along_axis(scores, order, axis=-1)
    starts_run = np.ones(scores.shape, dtype=bool)
    np.not_equal(ordered[..., 1:], ordered[..., :-1], out=starts_run[..., 1:])
    is_case = (
        is_case[order] if is_case.ndim == 1 else np.take_along_axis(np.broadcast_to(is_case, order.shape), order, -1)
    )
    row_weights = 1.0 if weights is None else weights[order]
    cases = is_case * row_weights
    return Ranked(order, cases, row_weights - cases, None if starts_run.all() else starts_run)


def _total(values: Floats) -> Floats:
    return values.sum(axis=-1, keepdims=True)


class Ranking(BuiltIn):
    """For the positive class of two. With more, the mean over the classes of each against the rest."""

    @property
    def is_additive(self) -> bool:
        return False

    @abstractmethod
    def of_ranked(self, ranked: Ranked) -> Floats: ...

    @abstractmethod
    def influence_of_ranked(self, ranked: Ranked) -> Floats:
        """Each row's weight times the derivative of the value in that weight."""

    def score(self, target: Target, predicted: Array, weights: Floats | None = None) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            parts = [
                np.where(_total(ranked.controls)[..., 0] > 0, self.of_ranked(ranked), np.nan)
                for ranked in self._by_class(target, predicted, weights)
            ]
        return np.where(np.isnan(predicted[..., 0]).any(axis=-1), np.nan, mean_where_defined(parts))

    def influence(self, target: Target, predicted: Array, weights: Floats | None) -> Floats:
        """How much each row moves the score, to first order. The rows must hold at least two classes."""
        present = target.class_counts() > 0
        with np.errstate(divide="ignore", invalid="ignore"):
            parts = [
                ranked.unsort(self.influence_of_ranked(ranked))
                for ranked in self._by_class(target, predicted, weights, present)
            ]
        return parts[0] if len(parts) == 1 else np.mean(parts, axis=0)

    def _by_class(
        self, target: Target, predicted: Array, weights: Floats | None, present: Bools | None = None
    ) -> Iterator[Ranked]:
        for code in range(target.n_classes) if target.positive is None else [target.positive]:
            if present is None or present[code]:
                yield rank(predicted[..., code], target.values == code, weights)


class AreaUnderCurve(Ranking):
    def of_ranked(self, ranked: Ranked) -> Floats:
        return np.vecdot(ranked.cases, ranked.share_below(ranked.controls)) / ranked.cases.sum(axis=-1)

    def influence_of_ranked(self, ranked: Ranked) -> Floats:
        """DeLong's placements."""
        cases, controls = ranked.cases / _total(ranked.cases), ranked.controls / _total(ranked.controls)
        beaten = ranked.share_below(ranked.controls)
        value = _total(cases * beaten)
        return cases * (beaten - value) + controls * (1 - ranked.share_below(ranked.cases) - value)


class AveragePrecision(Ranking):
    def of_ranked(self, ranked: Ranked) -> Floats:
        precision, _ = self._precision(ranked)
        return np.vecdot(ranked.cases, precision) / ranked.cases.sum(axis=-1)

    def influence_of_ranked(self, ranked: Ranked) -> Floats:
        precision, called = self._precision(ranked)
        cases = ranked.cases / _total(ranked.cases)
        value = _total(cases * precision)
        # A row also moves the precision at every case that it scores at least as high as.
        raised = ranked.below(cases * (1 - precision) / called, True)
        lowered = ranked.below(cases * precision / called, True)
        return cases * (precision - value) + ranked.cases * raised - ranked.controls * lowered

    def _precision(self, ranked: Ranked) -> tuple[Floats, Floats]:
        """The precision of a cut at each row, and the weight that such a cut calls positive."""
        everyone = ranked.cases + ranked.controls
        called = np.maximum(_total(everyone) - ranked.below(everyone, False), everyone)
        return np.clip((_total(ranked.cases) - ranked.below(ranked.cases, False)) / called, 0, 1), called


ROC_AUC = AreaUnderCurve("roc_auc", words="AUC", needs="scores", range=UNIT, greater_is_better=True)
AVERAGE_PRECISION = AveragePrecision(
    "average_precision", words="average precision", needs="scores", range=UNIT, greater_is_better=True
)
