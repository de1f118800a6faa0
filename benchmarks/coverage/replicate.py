"""One replication of a scenario."""

import zlib
from dataclasses import replace

import numpy as np
from truth import true_score

import outsample
from outsample.metrics.lookup import find_metric

LEVELS = (0.8, 0.9)
GREATER_IS_BETTER = ("accuracy", "roc_auc", "average_precision", "f1", "balanced_accuracy", "r2")
TIES_EVERY = 4  # finding every candidate's true score costs more than the rest of a replication


def draw(scenario, seed, index):
    return scenario.world(np.random.default_rng([seed, zlib.crc32(scenario.name.encode()), index]))


def truth_of_winner(metric, sample, result):
    if metric in ("log_loss", "brier", "roc_auc", "average_precision"):
        return true_score(metric, sample, None, result.predict_proba(sample.new_X))
    return true_score(metric, sample, np.asarray(result.predict(sample.new_X)), None)


def truth_of_all(scenario, sample):
    """Every candidate's true score, from one split that trains on the sample and tests on the new cases."""
    n, new = len(sample.y), len(sample.new_X)
    weights = sample.arguments.get("sample_weight")
    predictions = outsample.select(
        scenario.models,
        np.vstack([sample.X, sample.new_X]),
        np.r_[sample.y, np.resize(sample.y, new)],  # these targets are never fitted or used
        cv=[(np.arange(n), n + np.arange(new))],
        sample_weight=None if weights is None else np.r_[weights, np.ones(new)],
        metric="mse" if sample.expected.ndim == 1 else "error_rate",
        n_jobs=1,
    ).predictions
    scores = [None] * len(predictions) if predictions.scores is None else predictions.scores
    pairs = zip(predictions.values, scores, strict=True)
    return np.array([true_score(scenario.metric, sample, *pair) for pair in pairs])


def replicate(scenario, seed, index, interval):
    sample = draw(scenario, seed, index)
    arguments = {"metric": scenario.metric} | sample.arguments | scenario.options
    row = {"scenario": scenario.name, "interval": interval, "index": index, "rows": len(sample.y)}
    try:
        result = outsample.select(
            scenario.models, sample.X, sample.y, interval=interval, rng=index, n_jobs=1, **arguments
        )
        metric = scenario.metric or result.metric
        estimate = result.estimate if metric == result.metric else result.score(metric)
    except outsample.InputError as error:  # such as a class too rare to split. These are counted in the tables
        return row | {"refused": str(error)}
    sign, truth = -1 if metric in GREATER_IS_BETTER else 1, float(truth_of_winner(metric, sample, result))
    row |= {"value": estimate.value, "low": estimate.low, "high": estimate.high, "truth": truth, "sign": sign}
    return row | _of_the_default(scenario, sample, result, row, metric) if interval == "corrected" else row


def _of_the_default(scenario, sample, result, row, metric):
    """The choice gives other levels and the ties with no further fit, which the public members would need."""
    choice, sign, found = result._choice, row["sign"], {"splits": len(result.predictions.splits)}
    scored = choice.evidence.metric if metric == result.metric else find_metric(metric)
    for level in LEVELS:
        evidence = replace(choice.evidence, confidence_level=level, shared_draws=choice.evidence.draws)
        estimate = replace(choice, evidence=evidence).estimate(scored)
        found[f"covered at {level}"] = bool(estimate.low <= row["truth"] <= estimate.high)
    if metric != result.metric:
        return found
    worst = row["high"] if sign > 0 else row["low"]
    found |= {"cv": float(choice.evidence.card.cv[choice.winner]), "beats": result.beats_baseline}
    found["plainly beats"] = bool(sign * (result.baseline.value - worst) > 0)
    if not isinstance(scenario.models, str | list) and not row["index"] % TIES_EVERY:  # a family's grid varies
        found["best_tied"] = bool(choice.tied()[(sign * truth_of_all(scenario, sample)).argmin()])
    return found
