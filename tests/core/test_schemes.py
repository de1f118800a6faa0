import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, LeavePOut, PredefinedSplit, RepeatedKFold, ShuffleSplit

from outsample import Folds, Forward, InputError
from outsample.core.given_splits import leak_notes
from outsample.core.inputs import make_dataset
from outsample.core.schemes import make_splits, settle_scheme
from outsample.metrics.lookup import find_metric


def dataset(n=60, y=None, columns=1, **arguments):
    y = np.random.default_rng(0).normal(size=n) if y is None else y
    return make_dataset(np.zeros((len(y), columns)), y, **arguments)[0]


def pairs(cv, data, metric="mse", seed=0):
    splits = make_splits(settle_scheme(cv, data, find_metric(metric))[0], data, seed)
    return [(splits.train(index), splits.test(index)) for index in range(len(splits))]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 999), st.integers(2, 6), st.integers(1, 3), st.booleans())
def test_folds_partition_the_rows_and_keep_groups_whole(seed, k, repeats, classes):
    rng = np.random.default_rng(seed)
    groups = rng.integers(12, size=80)
    data = dataset(y=rng.integers(3, size=80) if classes else rng.normal(size=80), groups=groups)
    folds = pairs(Folds(k, repeats), data, seed=seed)
    assert np.bincount(np.concatenate([test for _, test in folds])).tolist() == [repeats] * 80
    assert all(len(test) and not set(groups[train]) & set(groups[test]) for train, test in folds)


def test_folds_are_stratified():
    y = np.repeat([0, 1, 2], [50, 30, 20])
    assert all(np.bincount(y[test]).tolist() == [5, 3, 2] for _, test in pairs(10, dataset(y=y), "accuracy"))


@pytest.mark.parametrize(("positives", "k", "repeats"), [(2, 2, 6), (3, 3, 4), (20, 4, 3), (50, 10, 1)])
def test_auto_aims_for_five_rare_rows_a_fold(positives, k, repeats):
    data = dataset(y=np.arange(400) < positives)
    assert settle_scheme("auto", data, find_metric("roc_auc"))[0] == Folds(k, repeats)


def test_auto_uses_more_folds_when_columns_are_nearly_as_many_as_rows():
    folds = [settle_scheme("auto", dataset(100, columns=p), find_metric("mse"))[0].k for p in (20, 50, 80, 1000)]
    assert folds[0] == folds[3] == 10 < folds[1] < folds[2] == 100


def test_forward_folds_test_the_last_third_and_cut_between_times():
    time = np.random.default_rng(0).permutation(np.repeat(np.arange(30), 3))
    folds = pairs(Forward(5, gap=2), dataset(90, time=time))
    assert set(time[np.concatenate([test for _, test in folds])]) == set(range(20, 30))
    assert all(time[test].min() - time[train].max() == 3 for train, test in folds)


@pytest.mark.parametrize("cv", ["auto", 3, 0.3, Folds(4, 2)])
def test_groups_and_time_are_honoured_together(cv):
    groups, time = np.tile(np.arange(12), 15), np.repeat(np.arange(15), 12)
    for train, test in pairs(cv, dataset(180, groups=groups, time=time)):
        assert time[train].max() < time[test].min()
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(
    "splitter",
    [KFold(4), RepeatedKFold(n_splits=3, random_state=1), ShuffleSplit(3, random_state=2), LeavePOut(2)],
    ids=str,
)
def test_splitters_are_taken_exactly(splitter):
    theirs = list(splitter.split(np.zeros(12)))
    for cv in (splitter, theirs, iter(theirs)):
        np.testing.assert_equal(pairs(cv, dataset(12)), theirs)


def test_given_splits_follow_the_rows_when_blank_targets_are_left_out():
    data = dataset(y=[0.5, np.nan, 1.5, 2.5, 3.5, 4.5])
    labels = [0, 0, 0, 1, 1, 1]
    for cv in (labels, list("aaabbb"), PredefinedSplit(labels), list(KFold(2).split(labels))):
        assert [data.rows[test].tolist() for _, test in pairs(cv, data)] == [[0, 2], [3, 4, 5]]


def test_loo_leaves_out_one_group_at_a_time():
    assert [test.tolist() for _, test in pairs("loo", dataset(4, groups=list("abab")))] == [[0, 2], [1, 3]]


def test_splits_that_part_groups_get_a_note():
    data = dataset(groups=np.arange(60) % 6)
    assert leak_notes(make_splits(GroupKFold(3), data, 0), data) == []
    assert [note.code for note in leak_notes(make_splits(KFold(3), data, 0), data)] == ["splits_share_units"]


def test_fingerprints_tell_splits_apart():
    data = dataset()
    prints = [make_splits(Folds(5), data, seed).fingerprint for seed in (0, 0, 1)]
    assert prints[0] == prints[1] != prints[2]


@pytest.mark.parametrize("cv", [1, 61, 1.5, "five", True, [0, 1], [], [([0], [99])], [([0, 1], [])], len], ids=repr)
def test_bad_cv_is_refused(cv):
    with pytest.raises(InputError):
        pairs(cv, dataset())
