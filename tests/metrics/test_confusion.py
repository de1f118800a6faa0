"""The scorers that are worked out from sums, against scikit-learn's own functions."""

import warnings

import numpy as np
import pytest
from sklearn import metrics

from outsample import InputError
from outsample.core.target import Target
from outsample.metrics.lookup import find_metric

CLASSES = np.array(["a", "b", "c", "d"], dtype=object)
OVERLAPS = [
    (metrics.precision_score, {}),
    (metrics.recall_score, {}),
    (metrics.f1_score, {"zero_division": np.nan}),
    (metrics.fbeta_score, {"beta": 2, "zero_division": 1}),
    (metrics.jaccard_score, {}),
]
MANY = [
    *(
        (function, options | {"average": average} | labels)
        for function, options in OVERLAPS
        for average in ("micro", "macro", "weighted")
        for labels in ({}, {"labels": ["d", "a", "never"]})
    ),
    *((metrics.cohen_kappa_score, {"weights": weights}) for weights in (None, "linear", "quadratic")),
    (metrics.cohen_kappa_score, {"weights": "quadratic", "labels": ["c", "a", "d"]}),
    (metrics.balanced_accuracy_score, {"adjusted": True}),
    (metrics.matthews_corrcoef, {}),
    (metrics.hamming_loss, {}),
    (metrics.accuracy_score, {"normalize": False}),
]
TWO = [(function, options | {"pos_label": label}) for function, options in OVERLAPS for label in "ab"]


def samples(n_classes):
    """Small and lopsided, so that classes are often missing from the truth, the calls or both."""
    rng = np.random.default_rng(0)
    for weighted in (False, True) * 3:
        truth, *calls = rng.choice(n_classes, (4, 9), p=rng.dirichlet(np.full(n_classes, 0.7)))
        truth[:2] = 0, n_classes - 1
        target = Target(truth, CLASSES[:n_classes], 0 if n_classes == 2 else None, "y")
        yield target, np.array(calls), rng.uniform(0.5, 2, 9) if weighted else None


@pytest.mark.parametrize(
    ("n_classes", "function", "options"), [(4, *each) for each in MANY] + [(2, *each) for each in TWO]
)
def test_sums_give_what_the_function_gives(n_classes, function, options):
    metric = find_metric(metrics.make_scorer(function, **options))
    assert metric.is_additive
    for target, calls, weights in samples(n_classes):
        with warnings.catch_warnings(action="ignore"):
            expected = [function(target.labels, CLASSES[row], sample_weight=weights, **options) for row in calls]
        np.testing.assert_allclose(metric.score(target, calls, weights), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["positive_likelihood_ratio", "neg_negative_likelihood_ratio", "jaccard_weighted"])
def test_named_scorers(name):
    metric, scorer = find_metric(name), metrics.get_scorer(name)
    assert metric.is_additive
    assert metric == find_metric(name)
    for target, calls, _ in samples(2):
        with warnings.catch_warnings(action="ignore"):
            expected = [scorer._score_func(target.labels, CLASSES[row], **scorer._kwargs) for row in calls]
        np.testing.assert_allclose(metric.score(target, calls), expected, atol=1e-12)


def test_the_positive_class_is_the_targets_unless_the_scorer_names_one():
    target, calls, _ = next(samples(2))
    expected = [metrics.jaccard_score(target.labels, CLASSES[row], pos_label="a") for row in calls]
    np.testing.assert_allclose(find_metric("jaccard").score(target, calls), expected)


@pytest.mark.parametrize(
    ("n_classes", "options", "words"),
    [(4, {}, "two classes"), (2, {"pos_label": "z"}, "pos_label"), (2, {"average": "mode"}, "average")],
)
def test_options_that_do_not_suit_are_refused(n_classes, options, words):
    target, calls, _ = next(samples(n_classes))
    with pytest.raises(InputError, match=words):
        find_metric(metrics.make_scorer(metrics.jaccard_score, **options)).score(target, calls)
