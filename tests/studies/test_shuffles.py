from collections import Counter

import numpy as np
import pytest

from outsample.core.inputs import make_dataset
from outsample.studies.shuffle_test.shuffles import make_shuffler, p_value


def draw(y, count, fraction=1.0, folds=None, **roles):
    data, _ = make_dataset(np.zeros((len(y), 1)), y, task="regression", **roles)
    return make_shuffler(data, data.time, folds).draw(count, fraction, np.random.default_rng(0))


def test_every_order_within_the_folds_is_equally_likely():
    folds = np.array([1, 0, 1, 0, 1])
    donors = draw(np.arange(5), 6000, folds=folds)
    assert (folds[donors] == folds).all()
    assert sorted(Counter(map(tuple, donors)).values()) == pytest.approx([500] * 12, rel=0.15)


@pytest.mark.parametrize("roles", [{}, {"time": np.arange(100)}, {"groups": np.arange(100) // 5}])
def test_a_fraction_is_a_permutation_that_moves_no_more_than_that(roles):
    donors = draw(np.arange(100), 50, 0.3, **roles)
    assert (np.sort(donors, axis=1) == np.arange(100)).all()
    assert (donors != np.arange(100)).sum(axis=1).max() == 30


def test_equal_groups_trade_their_runs_in_order():
    runs = draw(np.arange(30), 20, groups=np.arange(30) % 10).reshape(20, 3, 10)
    assert (np.diff(runs, axis=1) == 10).all()


def test_groups_with_one_label_trade_at_any_size():
    groups = np.repeat(np.arange(8), 2 ** np.arange(8))
    givers = groups[draw(groups, 200, groups=groups)]
    assert set(givers[:, -1]) == set(range(8))
    assert all(len(set(zip(groups, row, strict=True))) == len(set(row)) == 8 for row in givers)


def test_rotation_is_by_whole_times_whatever_the_row_order():
    time = np.random.default_rng(0).permutation(np.arange(30) // 3)
    shifts = (time[draw(np.arange(30), 200, time=time)] - time) % 10
    assert (shifts == shifts[:, :1]).all()
    assert set(shifts[:, 0]) == set(range(10))


def test_ties_and_unscored_shuffles_count_against_the_real_labels():
    assert p_value(0.3, np.array([0.1 + 0.2, np.nan, 0.2, 0.4])) == 4 / 5
