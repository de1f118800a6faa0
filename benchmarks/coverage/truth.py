"""A model's true score, with the noise in the new cases' targets integrated out."""

import numpy as np
from scipy.special import ndtr


def true_score(metric, sample, values, scores):
    """From predicted values or labels, and class scores where the metric needs them."""
    if sample.expected.ndim == 1:
        return _regression(metric, sample, values)
    chances = sample.expected
    if metric == "log_loss":
        return -(chances * np.log(np.clip(scores, 1e-15, 1))).sum(axis=1).mean()
    if metric == "brier":
        return (scores**2 - 2 * chances * scores + chances).sum(axis=1).mean() / (2 if chances.shape[1] == 2 else 1)
    if metric in ("roc_auc", "average_precision"):
        classes = [1] if chances.shape[1] == 2 else range(chances.shape[1])
        return np.mean([_ranking(metric, chances[:, code], scores[:, code]) for code in classes])
    called = values[:, None] == np.arange(chances.shape[1])
    right = (chances * called).sum(axis=0)
    return {
        "accuracy": right.sum() / len(values),
        "error_rate": 1 - right.sum() / len(values),
        "balanced_accuracy": (right / chances.sum(axis=0)).mean(),
        "f1": 2 * right[1] / (chances[:, 1].sum() + called[:, 1].sum()),
    }[metric]


def _ranking(metric, chance, score):
    """Each new case counts as `chance` of a positive and the rest of a negative."""
    levels = np.unique(-score, return_inverse=True)[1]
    positives, negatives = np.bincount(levels, chance), np.bincount(levels, 1 - chance)
    if metric == "roc_auc":
        return negatives @ (positives.cumsum() - positives / 2) / positives.sum() / negatives.sum()
    return positives @ (positives.cumsum() / (positives + negatives).cumsum()) / positives.sum()


def _regression(metric, sample, values):
    offset = values - sample.expected
    if metric == "mae" and not np.any(sample.noise):
        return np.abs(offset).mean()
    if metric == "mae":  # for Gaussian noise
        z = offset / np.sqrt(sample.noise)
        return np.mean(np.sqrt(sample.noise * 2 / np.pi) * np.exp(-(z**2) / 2) + offset * (2 * ndtr(z) - 1))
    mse = np.average(offset**2 + sample.noise, weights=sample.new_weights)
    return {"mse": mse, "rmse": np.sqrt(mse), "r2": 1 - mse / (sample.expected.var() + np.mean(sample.noise))}[metric]
