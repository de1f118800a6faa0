"""The published intervals that can be asked for by name, beside our default."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from outsample.core.arrays import Floats
from outsample.core.errors import InputError, require_choice
from outsample.core.holdout import hold_out, holdout_size
from outsample.core.interval import Interval
from outsample.core.splits import from_pairs
from outsample.evidence.choice import Choice
from outsample.evidence.ends import shaped_bounds, t_quantile, value_range
from outsample.evidence.estimate import Estimate, make_estimate
from outsample.evidence.influence import unit_se
from outsample.fitting.nested import Tuning, nested_estimate, score_tuned
from outsample.fitting.study import Study
from outsample.metrics.builtin import MSE, RMSE

TEST_SHARE = 0.1
CORRECTED_T_SPLITS = 25
CONSERVATIVE_Z_SPLITS = 15
HALVINGS = 10

Method = Callable[[Study, Choice, Tuning], tuple[float, float, float]]
"""Gives the value, its standard error and the multiple of it that spans the interval."""


def check_interval(name: str, study: Study) -> None:
    require_choice("interval", name, ("corrected", *METHODS))
    if name != "corrected" and study.data.time is not None:
        raise InputError(
            f"The `{name}` interval takes rows to be unordered, so it cannot honour `time`. Use `corrected`."
        )
    if name != "corrected" and study.cutting and study.cutting.is_tuned and not study.metric.uses_scores:
        raise InputError(f"The `{name}` interval cannot allow for a tuned threshold. Use `corrected`, or set one.")


def estimate_by(name: str, study: Study, choice: Choice, tuning: Tuning) -> Estimate:
    if name == "corrected":
        return choice.estimate()
    # These methods are defined for a mean loss, so an RMSE is the root of the interval for the MSE.
    metric, finish = (MSE, math.sqrt) if study.metric is RMSE else (study.metric, float)
    squared = replace(choice, evidence=choice.evidence.under(metric))
    try:
        value, se, quantile = METHODS[name](replace(study, metric=metric), squared, tuning)
    except InputError as error:
        raise InputError(
            f"The `{name}` interval fails on its smaller training sets. {error} Use `corrected`."
        ) from None
    least, most = value_range(choice.evidence.card)
    if math.isnan(value):
        raise InputError(f"The `{name}` interval's test sets are too small for the {metric.label}. Use `corrected`.")
    value = min(max(value, least), most)
    if se > 0:
        low, high = max(value - quantile * se, least), min(value + quantile * se, most)
    else:  # with no spread to go on, the formula would claim certainty
        quantile = t_quantile(study.confidence_level, choice.evidence.draws.degrees_of_freedom)
        low, high = shaped_bounds(squared.evidence.card, value, se, quantile, choice.winner)
    interval = Interval(finish(value), finish(low), finish(high), finish(value + se) - finish(value))
    return make_estimate(choice.evidence, choice.name, interval, name)


def _z(study: Study) -> float:
    return float(ndtri((1 + study.confidence_level) / 2))


def _wald(study: Study, choice: Choice, tuning: Tuning) -> tuple[float, float, float]:
    """Bayle, Bayle, Janson and Mackey (2020). It takes no account of the choice."""
    card = choice.evidence.card.pick([choice.winner])
    return float(card.cv[0]), float(unit_se(card)[0]), _z(study)


def _subsampled(study: Study, tuning: Tuning, count: int, rng: np.random.Generator) -> tuple[Floats, float]:
    """The scores of random holdouts, and the ratio of test rows to training rows."""
    data = study.data
    size = holdout_size("test", TEST_SHARE, len(data))
    splits = from_pairs(len(data), [hold_out(data, size, rng) for _ in range(count)])
    scores = score_tuned(study, splits, tuning).fold_scores[0]
    tested = float(splits.test_sizes.mean())
    return scores[~np.isnan(scores)], tested / (len(data) - tested)


def _corrected_t(study: Study, choice: Choice, tuning: Tuning) -> tuple[float, float, float]:
    """Nadeau and Bengio (2003)."""
    scores, ratio = _subsampled(study, tuning, CORRECTED_T_SPLITS, study.rng("corrected-t"))
    if len(scores) < 2:
        return math.nan, math.nan, math.nan
    se = scores.std(ddof=1) * math.sqrt(1 / len(scores) + ratio)
    return float(scores.mean()), float(se), t_quantile(study.confidence_level, len(scores) - 1)


def _conservative_z(study: Study, choice: Choice, tuning: Tuning) -> tuple[float, float, float]:
    """Nadeau and Bengio (2003)."""
    rng = study.rng("conservative-z")

    def mean_score(part: Study) -> float:
        scores = _subsampled(part, tuning, CONSERVATIVE_Z_SPLITS, rng)[0]
        return float(scores.mean()) if len(scores) else math.nan

    data = study.data
    halves = [hold_out(data, len(data) // 2, rng) for _ in range(HALVINGS)]
    first, second = np.array([[mean_score(study.on(data.take(rows))) for rows in pair] for pair in halves]).T
    se = math.sqrt(np.mean((first - second) ** 2) / 2)
    return math.nan if math.isnan(se) else mean_score(study), se, _z(study)


def _nested(study: Study, choice: Choice, tuning: Tuning) -> tuple[float, float, float]:
    return *nested_estimate(study, tuning), _z(study)


METHODS: dict[str, Method] = {
    "wald": _wald,
    "corrected-t": _corrected_t,
    "conservative-z": _conservative_z,
    "nested": _nested,
}
