import json
import tracemalloc
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.cluster import KMeans

from outsample import InputError, Metric, bootstrap, jackknife

RNG = np.random.default_rng(0)
N = 41
Y = RNG.normal(size=N)
PREDICTED = Y + RNG.normal(size=N)
LABELS = (Y > 0).astype(int)
CHANCE = np.clip((1 / (1 + np.exp(-PREDICTED))).round(1), 0.05, 0.95)  # with ties
CALLS = (PREDICTED > 0).astype(int)
THREE, THREE_CHANCES = np.arange(N) % 3, RNG.dirichlet(np.ones(3), N)
GROUPS = RNG.permutation(N) % 16
WEIGHTS = RNG.uniform(0.5, 2, N)

FAST_AND_PLAIN = [
    ("mean", lambda x, sample_weight=None: np.average(x, weights=sample_weight), (Y,)),
    ("mse", metrics.mean_squared_error, (Y, PREDICTED)),
    ("rmse", metrics.root_mean_squared_error, (Y, PREDICTED)),
    ("mae", metrics.mean_absolute_error, (Y, PREDICTED)),
    ("r2", metrics.r2_score, (Y, PREDICTED)),
    ("accuracy", metrics.accuracy_score, (LABELS, CALLS)),
    ("error_rate", metrics.zero_one_loss, (LABELS, CALLS)),
    ("balanced_accuracy", metrics.balanced_accuracy_score, (LABELS, CALLS)),
    ("f1", metrics.f1_score, (LABELS, CALLS)),
    ("precision", metrics.precision_score, (LABELS, CALLS)),
    ("log_loss", metrics.log_loss, (LABELS, CHANCE)),
    ("brier", metrics.brier_score_loss, (LABELS, CHANCE)),
    ("roc_auc", metrics.roc_auc_score, (LABELS, CHANCE)),
    ("roc_auc", metrics.roc_auc_score, (LABELS, PREDICTED)),
    ("roc_auc", partial(metrics.roc_auc_score, multi_class="ovr"), (THREE, THREE_CHANCES)),
    ("average_precision", metrics.average_precision_score, (LABELS, CHANCE)),
    ("average_precision", metrics.average_precision_score, (LABELS, PREDICTED)),
]


def correlation(x, y):
    return np.corrcoef(x, y)[0, 1]


def codes(result):
    return {note.code for note in result.notes}


def test_correlation_matches_r(reference, data_file):
    expected, resamples = reference["prostate_corr_jackknife_ci"], reference["resamples"]["prostate_test_boot399"]
    rows = pd.read_csv(data_file("prostate.csv")).query("not train")
    data = rows["lcavol"].to_numpy(), rows["lpsa"].to_numpy()
    jack = jackknife(correlation, data)
    assert [jack.value, jack.bias, jack.se] == pytest.approx(
        [expected[k] for k in ("estimate", "jack_bias", "jack_se")]
    )
    assert jack.replicates == pytest.approx(expected["jack_values"], rel=1e-8)
    for ends, method in product(expected["intervals"], ("normal", "basic", "percentile", "bca")):
        boot = bootstrap(correlation, data, resamples=resamples, interval=method, confidence_level=ends["level"])
        assert [boot.low, boot.high] == pytest.approx(ends[method], rel=1e-8)
    assert [boot.bias, boot.se] == pytest.approx([expected["boot_bias"], expected["boot_se"]], rel=1e-8)
    assert boot.replicates == pytest.approx(expected["replicates"], rel=1e-8)


def test_variance_matches_r(reference, data_file):
    area, expected = pd.read_csv(data_file("forestfires.csv"))["area"], reference["fires_variance_jackknife"]
    jack = jackknife(np.var, area)
    assert [jack.value, jack.bias, jack.se] == pytest.approx(list(expected.values()), rel=1e-8)
    assert jack.corrected == pytest.approx(area.var(ddof=1))


def test_k_means_spread_matches_r(reference, data_file):
    def spread(rows):
        return KMeans(3, n_init=60, init="random", tol=0, random_state=0).fit(rows).inertia_

    iris, expected = pd.read_csv(data_file("iris.csv")).select_dtypes("number"), reference["iris_kmeans"]
    boot = bootstrap(spread, iris, resamples=reference["resamples"]["iris_boot25"], interval="normal")
    assert boot.value == pytest.approx(expected["tot_withinss_k3"], rel=1e-8)
    assert boot.replicates == pytest.approx(expected["boot_tot_withinss"], rel=1e-8)
    assert [boot.value + boot.bias, boot.se] == pytest.approx([expected["boot_mean"], expected["boot_sd"]], rel=1e-8)


@pytest.mark.parametrize("options", [{}, {"groups": GROUPS, "sample_weight": WEIGHTS}], ids=["rows", "groups"])
@pytest.mark.parametrize(("name", "function", "data"), FAST_AND_PLAIN, ids=[case[0] for case in FAST_AND_PLAIN])
def test_fast_paths_give_what_the_plain_function_gives(name, function, data, options):
    for study in (partial(bootstrap, resamples=12, interval="percentile"), jackknife):
        fast, plain = study(name, data, **options), study(function, data, **options)
        assert fast.value == pytest.approx(plain.value, rel=1e-10)
        assert fast.replicates == pytest.approx(plain.replicates, rel=1e-10)


@pytest.mark.parametrize("n", [2, 3, 10, 400, 401])
def test_median_gives_what_numpy_gives(n):
    x = np.random.default_rng(n).normal(size=n).round(2)
    lopsided = np.tile([[x.argmin()], [x.argmax()]], n)
    for options in ({}, {"groups": np.arange(n) ** 2 % 7}, {"resamples": lopsided}):
        fast, plain = (bootstrap(each, x, **{"resamples": 50, **options}) for each in ("median", np.median))
        assert [*fast.replicates, fast.low, fast.high] == pytest.approx([*plain.replicates, plain.low, plain.high])
    assert jackknife("median", x).replicates == pytest.approx(jackknife(np.median, x).replicates)


def test_all_samples_give_the_exact_variance_of_a_mean():
    x = np.array([1.0, 2.0, 4.0, 9.0])
    boot = bootstrap("mean", x, resamples=list(product(range(4), repeat=4)))
    assert [boot.bias, boot.se**2 * 255 / 256] == pytest.approx([0, x.var() / 4])
    assert jackknife("mean", tuple(x + 1e9)).se == pytest.approx(stats.sem(x))


def test_strata_match_scipys_separate_samples():
    rng = np.random.default_rng(1)
    first, second = rng.exponential(size=15), rng.exponential(size=40)
    arm = np.repeat([0, 1], [15, 40])
    data, difference = (np.append(first, second), arm), lambda x, arm: x[arm == 0].mean() - x[arm == 1].mean()
    ours = bootstrap(difference, data, strata=arm)
    theirs = stats.bootstrap((first, second), lambda a, b, axis: a.mean(axis) - b.mean(axis), n_resamples=50_000, rng=0)
    assert [ours.low, ours.high] == pytest.approx(list(theirs.confidence_interval), abs=0.1 * ours.se)
    assert jackknife(difference, data, strata=arm).se == pytest.approx(np.hypot(stats.sem(first), stats.sem(second)))


def test_intervals_cover_when_groups_and_time_are_given():
    rng = np.random.default_rng(0)
    groups, time = np.arange(400) // 10, rng.permutation(400)
    covered = []
    for seed in range(150):
        grouped = rng.normal(size=40)[groups] + rng.normal(size=400)
        series = np.convolve(rng.normal(size=403), np.ones(4), "valid")[time]
        cases = [(grouped, {"groups": groups}), (series, {"time": time, "block": 16}), (grouped, {}), (series, {})]
        results = (bootstrap("mean", x, resamples=299, rng=seed, **options) for x, options in cases)
        covered.append([result.low < 0 < result.high for result in results])
    honoured, ignored = np.mean(covered, axis=0).reshape(2, 2)
    assert honoured.min() > 0.88 > 0.78 > ignored.max()


def test_time_puts_the_rows_in_order():
    walk, shuffle = Y.cumsum(), np.random.default_rng(0).permutation(N)
    lag = lambda rows: correlation(rows["x"][1:], rows["x"][:-1])  # noqa: E731
    shuffled = bootstrap(lag, pd.DataFrame({"x": walk[shuffle], "day": shuffle}), time="day", block=5, resamples=20)
    assert shuffled.replicates == pytest.approx(bootstrap(lag, {"x": walk}, block=5, resamples=20).replicates)
    assert shuffled.value == pytest.approx(correlation(walk[1:], walk[:-1]))
    assert jackknife("mean", Y[:40], block=5).se == pytest.approx(stats.sem(Y[:40].reshape(8, 5).mean(axis=1)))


def test_degenerate_data_say_what_they_got():
    for statistic in ("mean", "median", np.mean):
        flat = bootstrap(statistic, [0.1] * 10, resamples=99)
        assert (flat.low, flat.high, flat.method) == (flat.value, flat.value, "degenerate")
        assert "degenerate" in codes(flat)
    perfect = bootstrap("accuracy", (["a", "b"] * 10, ["a", "b"] * 10))
    assert (perfect.low, perfect.high) == pytest.approx((0.8316, 1), abs=1e-4)
    assert "Clopper-Pearson" in perfect.reading
    distinct = bootstrap(lambda x: len(set(x)), np.arange(30), resamples=99)
    assert (distinct.method, codes(distinct)) == ("percentile", {"bca_undefined"})
    tied = bootstrap("median", [1, 2, 3, 3, 3, 4, 5])
    assert (tied.method, tied.low < 3 < tied.high) == ("bc", True)


def test_samples_that_lack_a_class_are_counted():
    rare = np.arange(N) < 2
    loose, stratified = (bootstrap("roc_auc", (rare, Y), resamples=500, strata=strata) for strata in (None, rare))
    assert np.isnan(loose.replicates).mean() == pytest.approx(np.exp(-2), abs=0.05)
    assert codes(loose) - codes(stratified) >= {"undefined_replicates"}
    assert np.isfinite([loose.se, loose.low, loose.high, *stratified.replicates]).all()


def test_memory_and_calls_are_bounded():
    x, calls = np.random.default_rng(0).exponential(size=20_000), []
    tracemalloc.start()
    fast = bootstrap("mean", x, resamples=500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6  # all the positions would take 80 MB
    plain = bootstrap(lambda rows: calls.append(1) or rows.mean(), x, resamples=500)
    assert len(calls) == 1 + 500 + 2000
    assert [plain.low, plain.high] == pytest.approx([fast.low, fast.high], abs=0.1 * fast.se)


def test_frames_labels_and_several_numbers():
    frame = pd.DataFrame({"y": Y, "f": PREDICTED, "patient": GROUPS})
    expected = bootstrap("mae", (Y, PREDICTED), groups=GROUPS, resamples=99).replicates
    own = Metric("own", loss=lambda y, f: abs(y - f))
    for statistic, data in product(
        ("mae", own, lambda d: (d["y"] - d["f"]).abs().mean()), (frame, pl.DataFrame(frame))
    ):
        assert bootstrap(statistic, data, groups="patient", resamples=99).replicates == pytest.approx(expected)
    words = np.where(LABELS, "ill", "well")
    assert bootstrap("auc", (words, CHANCE), positive="ill").low == bootstrap("auc", (LABELS, CHANCE)).low
    for study in (partial(bootstrap, resamples=99), jackknife):
        both = study(lambda rows: rows.mean(), frame[["y", "f"]])
        assert both.table["name"].tolist() == ["y", "f"]
        assert both.se == pytest.approx([study("mean", Y).se, study("mean", PREDICTED).se])
        assert json.loads(json.dumps(both.to_dict(), allow_nan=False))["se"] == both.se.tolist()
        assert len(both.plot().axes) == 2
        assert "41 rows" in str(both)


@pytest.mark.parametrize(
    ("statistic", "data", "options", "message"),
    [
        ("meen", Y, {}, "Did you mean `mean`"),
        (Y, "mean", {}, "`data` must be"),
        ("mean", [1.0], {}, "at least 2 rows"),
        ("mean", [1, np.nan, 2], {}, "no finite number"),
        ("mean", (Y, Y), {}, "one column"),
        ("mse", (Y, Y[1:]), {}, "aligned"),
        ("mse", Y, {}, "y_true, predicted"),
        ("accuracy", (LABELS, CHANCE), {}, "predicted classes"),
        ("log_loss", (LABELS, Y), {}, "between 0 and 1"),
        ("roc_auc", (LABELS * 0, Y), {}, "one class"),
        ("mean", Y, {"groups": LABELS * 0}, "at least 2 groups"),
        ("mean", Y, {"strata": np.arange(N)}, "nothing to resample"),
        ("mean", Y, {"groups": GROUPS, "time": np.arange(N)}, "`groups`"),
        ("median", Y, {"sample_weight": WEIGHTS}, "`sample_weight`"),
        (np.std, Y, {"sample_weight": WEIGHTS}, "`sample_weight`"),
        (lambda x: None, Y, {}, "must return a number"),
        (lambda x: np.nan, Y, {}, "undefined"),
        (np.unique, Y, {}, "as many"),
    ],
)
@pytest.mark.parametrize("study", [bootstrap, jackknife])
def test_refusals(study, statistic, data, options, message):
    with pytest.raises(InputError, match=message):
        study(statistic, data, **options)


@pytest.mark.parametrize(("rows", "block"), [(5000, None), (5001, None), (6000, 2000)])
def test_the_median_of_many_rows_is_numpys(rows, block):
    values = np.sort(np.random.default_rng(0).normal(size=rows).round(3))
    options = {"resamples": 30, "interval": "percentile", "block": block}
    fast, plain = (bootstrap(each, values, **options).replicates for each in ("median", np.median))
    np.testing.assert_array_equal(fast, plain)
