"""How large can the loss on one new case be?"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats
from outsample.core.errors import InputError
from outsample.core.interval import Interval
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.evidence.clustered import Sample
from outsample.evidence.evidence import HeldOut
from outsample.metrics import builtin
from outsample.render.result import Result
from outsample.render.text import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
CURVE_POINTS = 60
MISTAKE = "0-1 loss"

_LOSS_WORDS = {"mae": "absolute error", "mse": "squared error", "accuracy": MISTAKE, "error_rate": MISTAKE}


@dataclass(frozen=True, eq=False, repr=False)
class Exceedance(Result):
    """The chance that the loss on a new case exceeds x. Call it at any x, or at an array of them.

    `table` has `loss`, `probability`, and the pointwise band `low` to `high`. `loss` says which loss it is.
    """

    loss: str
    losses: Floats
    sample: Sample
    confidence_level: float
    notes: tuple[Note, ...] = ()

    def __call__(self, x: Any) -> Any:
        order = np.argsort(self.losses)
        above = np.append(np.cumsum(self.sample.weights[order][::-1])[::-1], 0)
        shares = above[np.searchsorted(self.losses[order], _as_losses(x), side="right")] / above[0]
        return shares if np.ndim(x) else float(shares)

    def interval(self, x: float) -> Interval:
        """The chance at `x`, with its confidence interval."""
        return self.sample.share_interval(self.losses > _as_losses(x), self.confidence_level)

    @cached_property
    def table(self) -> pd.DataFrame:
        return self._at(self.sample.quantiles(self.losses, np.array(TABLE_SHARES)))

    @property
    def reading(self) -> str:
        if self.loss == MISTAKE:
            chance = self.interval(0)
            span = f"{100 * self.confidence_level:g}% interval {chance.low:.1%} to {chance.high:.1%}"
            return f"The model is wrong about {chance.value:.1%} of held-out cases ({span})."
        half, tenth = self.sample.quantiles(self.losses, np.array([0.5, 0.9]))
        return (
            f"The {self.loss} on a new case is at most {number(half)} half of the time, and at most {number(tenth)} "
            f"nine times in ten. The largest on a held-out row was {number(self.losses.max())}."
        )

    def plot(self) -> "Figure":
        from outsample.render.plots import plot_exceedance

        ends = min(0, self.losses.min()), self.losses.max()
        quantiles = self.sample.quantiles(self.losses, np.linspace(0, 1, CURVE_POINTS))
        return plot_exceedance(self._at(np.append(quantiles, np.linspace(*ends, CURVE_POINTS))), self.loss)

    def _at(self, points: Floats) -> pd.DataFrame:
        points = np.unique(np.append(points, 0) if self.loss == MISTAKE else points)
        bands = [
            (x, band.value, band.low, band.high) for x, band in zip(points, map(self.interval, points), strict=True)
        ]
        return pd.DataFrame(bands, columns=["loss", "probability", "low", "high"])

    def _fields(self) -> dict[str, Any]:
        return {"loss": self.loss, "confidence_level": self.confidence_level}


def exceedance(held: HeldOut, metric: Metric) -> Exceedance:
    metric = _with_row_loss(metric, held)
    if metric.uses_scores and (held.scores is None or (metric.needs == "probabilities" and not held.probabilistic)):
        raise InputError(f"The {metric.label} needs probabilities, and none were kept for the chosen model.")
    losses = metric.row_losses(
        held.target, held.scores if metric.uses_scores and held.scores is not None else held.values
    )
    words = _LOSS_WORDS.get(metric.name, metric.label) if isinstance(metric, builtin.BuiltIn) else metric.label
    return Exceedance(words, np.asarray(losses, dtype=np.float64), held.sample, held.confidence_level)


def _with_row_loss(metric: Metric, held: HeldOut) -> Metric:
    """The RMSE of one case is its absolute error. A metric that scores no single case gets the nearest that does."""
    if metric.has_row_loss and metric is not builtin.RMSE:
        return metric
    if held.target.classes is None:
        return builtin.MAE
    return builtin.LOG_LOSS if metric.uses_scores and held.probabilistic else builtin.ERROR_RATE


def _as_losses(x: Any) -> Floats:
    values = np.asarray(x)
    if values.dtype.kind not in "biuf" or np.isnan(values).any():
        raise InputError(f"The loss to exceed must be a number or an array of numbers, not {x!r}.")
    return values.astype(np.float64)
