import pickle

import numpy as np
import pytest

from outsample import InputError
from outsample.core.resamples import make_resamples

GROUPS = np.array([5, 9, 5, 2, 2, 2, 7, 9, 8, 8, 1, 3])
SCHEMES = [{}, {"groups": GROUPS}, {"strata": GROUPS % 2}, {"groups": GROUPS, "strata": GROUPS % 2}]
SCHEMES += [{"block": 5}, {"time": GROUPS}]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_counts_match_the_samples_in_any_order_of_reading(scheme):
    samples = make_resamples(12_000, 12, 3, **scheme)
    counts = np.concatenate([samples.counts(batch) for batch in samples.batches(50_000)])
    again = pickle.loads(pickle.dumps(make_resamples(20_000, 12, 3, **scheme)))
    for index in (11_999, 0, 5461, 5460, 9362, 7):
        assert np.array_equal(np.bincount(again[index], minlength=12), counts[index])
    assert counts.mean(axis=0) == pytest.approx(1, abs=0.04)
    assert not np.array_equal(counts[:50], make_resamples(50, 12, 4, **scheme).counts(range(50)))


def test_groups_are_drawn_whole_and_strata_keep_their_size():
    counts = make_resamples(50, 12, 0, groups=GROUPS).counts(range(50))
    assert all((counts[:, group == GROUPS].std(axis=1) == 0).all() for group in GROUPS)
    strata = GROUPS % 3
    assert all(np.array_equal(strata[rows], strata) for rows in make_resamples(50, 12, 0, strata=strata))


def test_blocks_are_runs_of_consecutive_times():
    time = np.random.default_rng(0).permutation(20)
    for rows in make_resamples(20, 20, 0, time=time, block=5):
        assert (np.diff(time[rows].reshape(4, 5)) % 20 == 1).all()


def test_given_samples_are_taken_as_they_are():
    samples = make_resamples([[0, 0, 2], [1, 2, 1]], 3, 0)
    assert [rows.tolist() for rows in samples] == [[0, 0, 2], [1, 2, 1]]
    assert samples.counts(range(2)).tolist() == [[2, 0, 1], [0, 2, 1]]


@pytest.mark.parametrize(
    ("resamples", "scheme", "message"),
    [
        (1, {}, "at least 2"),
        (9.5, {}, "whole number"),
        ([[0, 1, 2]], {}, "shape is"),
        ([[0] * 12, [0]], {}, "differ in length"),
        ([range(1, 13)], {}, "run from 1 to 12"),
        ([[0.5] * 12], {}, "not whole numbers"),
        (9, {"block": 7}, "shorter `block`"),
        (9, {"block": 2, "groups": GROUPS}, "within `groups`"),
        (9, {"strata": np.arange(12) % 2, "groups": GROUPS}, "more than one"),
    ],
)
def test_bad_arguments_are_refused(resamples, scheme, message):
    with pytest.raises(InputError, match=message):
        make_resamples(resamples, 12, 0, **scheme)
