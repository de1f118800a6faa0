"""How predictions are scored."""

import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from inspect import signature
from typing import Any, Literal

import numpy as np

from outsample.core.arrays import Array, Floats
from outsample.core.errors import InputError, require_choice
from outsample.core.target import Target, Task

Needs = Literal["values", "labels", "probabilities", "scores"]


@dataclass(frozen=True)
class Metric:
    """A way to score predictions. Give either `loss` or `statistic`.

    Parameters
    ----------
    name : str
    loss : callable
        `loss(y_true, predicted)` returns one number for each row, and the metric is their weighted mean.
        Intervals are much faster with it than with `statistic`.
    statistic : callable
        `statistic(y_true, predicted)` returns one number. It is passed `sample_weight=` when there are weights.
    greater_is_better : bool
    needs : {"values", "labels", "probabilities", "scores"}
        What `predicted` is. "scores" are probabilities or decision values. With two classes, probabilities
        and scores are those of the positive class; with more, they have a column for each class in sorted order.
    range : tuple of float
        The least and greatest possible value.
    degree, tail : float, optional
        The powers of the errors with which the metric, and one row's loss, grow: 1 and 2 for RMSE. They shape the
        interval. They are measured when left out, and a metric that equals a built-in one is treated as that.

    Examples
    --------
    >>> shortfall = Metric("shortfall", loss=lambda y, f: np.maximum(y - f, 0), range=(0, math.inf))
    """

    name: str
    _: KW_ONLY
    loss: Callable[..., Any] | None = None
    statistic: Callable[..., Any] | None = None
    greater_is_better: bool = False
    needs: Needs = "values"
    range: tuple[float, float] = (-math.inf, math.inf)
    degree: float | None = None
    tail: float | None = None

    def __post_init__(self) -> None:
        require_choice("kind of prediction", self.needs, ("values", "labels", "probabilities", "scores"))
        if type(self) is Metric and (self.loss is None) == (self.statistic is None):
            raise InputError(f"The metric `{self.name}` needs either `loss` or `statistic`, and not both.")
        if not all(function is None or callable(function) for function in (self.loss, self.statistic)):
            raise InputError(f"The `loss` or `statistic` of `{self.name}` must be a function of (y_true, predicted).")
        if np.shape(self.range) != (2,) or not self.range[0] < self.range[1]:
            raise InputError(f"The `range` of `{self.name}` must be (least, greatest), not {self.range!r}.")
        if self.degree is not None and not (self.degree > 0 and math.isfinite(self.range[self.greater_is_better])):
            raise InputError(f"The `degree` of `{self.name}` must be positive, and needs a `range` with a best value.")
        if self.tail is not None and not (
            self.tail > 0 and self.degree and self.needs == "values" and self.is_additive
        ):
            raise InputError(
                f"The `tail` of `{self.name}` must be positive, and needs a `degree` and a `loss` of values."
            )

    # Below, `predicted` has any leading axes, then rows, then classes if `uses_scores`. Results keep the
    # leading axes, and the target's values broadcast against them.

    @property
    def task(self) -> Task | None:
        """The only task that the metric suits, if there is one."""
        return None if self.needs == "values" else "classification"

    @property
    def label(self) -> str:
        """The name in running text."""
        return self.name

    @property
    def sign(self) -> int:
        """Multiplying scores by this makes smaller better."""
        return -1 if self.greater_is_better else 1

    @property
    def uses_scores(self) -> bool:
        return self.needs in ("probabilities", "scores")

    @property
    def ranks_rows(self) -> bool:
        """Whether it compares rows with each other, and so must not pool the folds' models."""
        return self.needs == "scores"

    @property
    def has_row_loss(self) -> bool:
        """Whether it is `from_mean_loss` of the mean of `row_losses`."""
        return self.loss is not None

    @property
    def is_additive(self) -> bool:
        """Whether it is `combine` of the weighted sums of `terms`."""
        return self.has_row_loss

    def row_losses(self, target: Target, predicted: Array) -> Array:
        assert self.loss is not None
        return self._call(self.loss, target, predicted, target.values.shape[-1:])

    def from_mean_loss(self, mean: Array) -> Array:
        return mean

    def terms(self, target: Target, predicted: Array) -> Iterable[Array]:
        return (self.row_losses(target, predicted),)

    def combine(self, weight: Array, *sums: Array) -> Array:
        """The metric from the total weight and each term's weighted sum; NaN where it is undefined."""
        return self.from_mean_loss(sums[0] / weight)

    def score(self, target: Target, predicted: Array, weights: Floats | None = None) -> Floats:
        """The metric over all the rows; NaN where it is undefined."""
        if not self.is_additive:
            assert self.statistic is not None
            return self._call(self.statistic, target, predicted, (), **self._weighting(weights))
        weights = np.ones(target.values.shape[-1]) if weights is None else weights
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return self.combine(weights.sum(), *(term @ weights for term in self.terms(target, predicted)))

    def _weighting(self, weights: Floats | None) -> dict[str, Floats]:
        if weights is None:
            return {}
        require_takes_weights(self.statistic, f"The metric `{self.name}`")
        return {"sample_weight": weights}

    def _call(
        self, function: Callable[..., Any], target: Target, predicted: Array, shape: tuple[int, ...], /, **options: Any
    ) -> Floats:
        """Call the user's function, whose answer has this shape, on one candidate at a time and the user's labels."""
        if self.uses_scores and target.n_classes == 2:
            predicted = predicted[..., target.positive]
        elif not self.uses_scores:
            predicted = target.decode(predicted)
        leading = predicted.shape[: -2 if self.uses_scores and target.n_classes != 2 else -1]
        truths = np.broadcast_to(target.labels, (*leading, target.values.shape[-1]))
        results = np.full(leading + shape, np.nan)
        for at in np.ndindex(leading):
            # A failed candidate holds NaN, which the function might raise on, or turn into a winning score.
            if predicted.dtype.kind != "f" or np.isfinite(predicted[at]).all():
                answer = np.asarray(function(truths[at], predicted[at].copy(), **options))
                if answer.shape != shape or answer.dtype.kind not in "biuf":
                    wanted = "a number for each row, or else be a `statistic`" if shape else "one number"
                    raise InputError(f"The metric `{self.name}` must return {wanted}.")
                results[at] = answer
        return results


def require_takes_weights(function: Any, what: str) -> None:
    try:
        signature(function).bind_partial(sample_weight=None)
    except (TypeError, ValueError):
        raise InputError(f"{what} cannot honour `sample_weight`. Give it a parameter of that name.") from None
