"""From the `statistic` argument to a Statistic."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.errors import InputError, listing, unknown
from outsample.core.features import drop_columns, is_frame
from outsample.core.metric import Metric, require_takes_weights
from outsample.core.notes import Note, counted
from outsample.core.target import MAX_CLASSES, Target, positive_code
from outsample.core.vectors import declared_categories
from outsample.metrics.builtin import F1_SCORE
from outsample.metrics.lookup import BUILT_IN, find_metric
from outsample.metrics.ranking import Ranking
from outsample.studies.bootstrap.order import Median, OfRanks
from outsample.studies.bootstrap.sample import Sample
from outsample.studies.bootstrap.statistic import OfRows, Statistic, additive_statistic, mean_statistic

SUMMARIES = ("mean", "median")


@dataclass(frozen=True, eq=False)
class Quantity:
    """A statistic and its name. A metric comes with the true values that it scores against."""

    statistic: Statistic
    name: str
    metric: Metric | None = None
    target: Target | None = None
    notes: tuple[Note, ...] = ()

    @property
    def names(self) -> list[str]:
        return self.statistic.component_names(self.name)


def find_quantity(statistic: Any, sample: Sample, positive: Any) -> Quantity:
    if isinstance(statistic, str) and statistic in SUMMARIES:
        quantity = Quantity(_summary(statistic, sample), statistic)
    elif isinstance(statistic, str | Metric) or hasattr(statistic, "_score_func"):
        quantity = _metric_quantity(_metric(statistic), sample, positive)
    elif callable(statistic):
        name = getattr(statistic, "__name__", "<")
        quantity = Quantity(_function(statistic, sample), "statistic" if name.startswith("<") else name)
    else:
        raise InputError(
            f"`statistic` comes first, and must be a function, 'mean', 'median' or a metric. It is "
            f"{type(statistic).__name__}."
        )
    if positive is not None and not (quantity.target and quantity.target.n_classes):
        raise InputError("`positive` names a class, so it needs a metric for classes. Leave it out.")
    if not np.isfinite(quantity.statistic.value).all():
        raise InputError(f"`{quantity.name}` is undefined on these data. Look for blanks, or values that never vary.")
    return quantity


def _metric(statistic: Any) -> Metric:
    try:
        return find_metric(statistic)
    except InputError:
        raise unknown("statistic", statistic, [*SUMMARIES, *BUILT_IN]) from None


def _function(function: Callable[..., Any], sample: Sample) -> Statistic:
    weights = sample.weights
    if weights is None:
        return OfRows(len(sample), lambda rows: function(*sample.take(rows)))
    require_takes_weights(function, "The statistic")
    return OfRows(len(sample), lambda rows: function(*sample.take(rows), sample_weight=weights[rows]))


def _summary(name: str, sample: Sample) -> Statistic:
    (values,) = _arguments(sample, 1, f"'{name}' takes one column of numbers")
    values = _floats(_one_column(values, f"The data for '{name}'"), "`data`")
    if name == "mean":
        return mean_statistic(values, sample.weights)
    if sample.weights is not None:
        raise InputError("'median' cannot honour `sample_weight`. Pass a function that takes it.")
    return Median(values)


def _metric_quantity(metric: Metric, sample: Sample, positive: Any) -> Quantity:
    truth, predicted = _arguments(sample, 2, f"`{metric.name}` takes `data=(y_true, predicted)`")
    truth, weights = _one_column(truth, "`y_true`"), sample.weights
    if metric.task != "classification" and (metric.task or truth.dtype.kind in "biuf"):
        target = Target(_floats(truth, "`y_true`"))
        predicted = _floats(_one_column(predicted, "`predicted`"), "`predicted`")
    else:
        target, predicted = (_scored if metric.uses_scores else _labelled)(truth, predicted, positive)
        if (declared := declared_categories(sample.parts[0])) is not None and declared.ordered:
            target = replace(target, order=np.argsort(declared.categories.get_indexer(np.asarray(target.classes))))
    statistic: Statistic
    if metric.needs == "probabilities" and (predicted.min() < 0 or predicted.max() > 1):
        raise InputError(f"`{metric.name}` needs probabilities between 0 and 1.")
    if isinstance(metric, Ranking):
        statistic = OfRanks(metric, target, predicted, weights)
    elif metric.is_additive:
        statistic = additive_statistic(metric, target, predicted, weights)
    else:

        def score(rows: Ints) -> Floats:
            return metric.score(target.take(rows), predicted[rows], None if weights is None else weights[rows])

        statistic = OfRows(len(sample), score)
    notes = []
    if target.classes is not None and target.positive is not None and (metric.uses_scores or metric is F1_SCORE):
        notes.append(Note("positive_class", f"Took `{target.classes[target.positive]}` as positive.", "changed"))
    return Quantity(statistic, metric.label, metric, target, tuple(notes) if positive is None else ())


def _labelled(truth: Array, predicted: Array, positive: Any) -> tuple[Target, Array]:
    both = _classes(np.concatenate([truth, _one_column(predicted, "`predicted`")]), positive)
    target, codes = both.take(slice(len(truth))), both.values[len(truth) :]
    strangers = both.decode(np.setdiff1d(codes, target.values))
    if len(strangers) > 1 and (len(strangers) == len(np.unique(codes)) or any(_is_fraction(s) for s in strangers)):
        raise InputError(f"This metric needs predicted classes, and {listing(strangers, 3)} are not in `y_true`.")
    return target, codes


def _is_fraction(label: Any) -> bool:
    return isinstance(label, float) and not label.is_integer()


def _scored(truth: Array, predicted: Array, positive: Any) -> tuple[Target, Floats]:
    target, scores = _classes(truth, positive), _floats(predicted, "`predicted`").reshape(len(truth), -1)
    if target.n_classes < 2:
        raise InputError("`y_true` holds one class, and this metric needs at least two.")
    if target.n_classes == 2 and scores.shape[1] == 1:
        return target, np.hstack([1 - scores, scores] if target.positive else [scores, 1 - scores])
    if scores.shape[1] != target.n_classes:
        raise InputError(f"`predicted` needs a column for each of the {target.n_classes} classes, in sorted order.")
    return target, scores


def _classes(labels: Array, positive: Any) -> Target:
    """A lone column of scores is for the later class unless we are told otherwise, so that is the positive one."""
    codes, classes = pd.factorize(pd.Series(labels).infer_objects().to_numpy(), sort=True)
    if blanks := int((codes < 0).sum()):
        raise InputError(f"The classes have {counted(blanks, 'blank')}. Remove those rows.")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"This metric needs classes, and there are {len(classes):,} distinct values.")
    return Target(codes, classes, positive_code(classes, np.zeros(len(classes), dtype=np.intp), positive))


def _arguments(sample: Sample, count: int, usage: str) -> list[Array]:
    """The arrays of a tuple, or the columns of a frame apart from those that give groups and the like."""
    parts = list(sample.parts)
    if is_frame(parts[0]):
        parts[0] = drop_columns(parts[0], sample.named)
        parts = [parts[0][name] for name in parts[0].columns] if len(parts) == 1 else parts
    if len(parts) != count:
        raise InputError(f"{usage}, but `data` holds {len(parts)}. For anything else, pass a function.")
    return [np.asarray(part) for part in parts]


def _one_column(values: Array, what: str) -> Array:
    if values.ndim == 0 or values.size != len(values):
        raise InputError(f"{what} must be one column of values, but its shape is {values.shape}.")
    return values.ravel()


def _floats(values: Array, what: str) -> Floats:
    numbers = np.asarray(pd.to_numeric(values.ravel(), errors="coerce"), dtype=np.float64).reshape(values.shape)
    if values.dtype.kind in "Mm":
        raise InputError(f"{what} holds dates or durations. Turn them into numbers.")
    if bad := int((~np.isfinite(numbers)).sum()):
        raise InputError(f"{what} has {counted(bad, 'cell')} with no finite number. Correct or remove those rows.")
    return numbers
