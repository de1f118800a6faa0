import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from scipy.stats import ttest_rel
from sklearn import metrics

from outsample import InputError, compare

rng = np.random.default_rng(0)
SIGNAL = rng.normal(size=400)
Y, ILL = SIGNAL + rng.normal(size=400), rng.random(400) < expit(2 * SIGNAL - 1)
VALUES = {"good": SIGNAL, "twin": SIGNAL + 0.05 * rng.normal(size=400), "poor": SIGNAL + rng.normal(size=400)}
CHANCES = {name: expit(2 * values - 1) for name, values in VALUES.items()}
PETS = np.array(["cat", "dog", "emu"])[rng.integers(3, size=400)]
MATRIX = softmax(2 * pd.get_dummies(PETS).to_numpy() + rng.normal(size=(400, 3)), axis=1)


@pytest.mark.parametrize(
    ("models", "y", "metric", "oracle"),
    [
        (VALUES, Y, None, metrics.root_mean_squared_error),
        (VALUES, Y, "r2", metrics.r2_score),
        (CHANCES, ILL, "roc_auc", metrics.roc_auc_score),
        (CHANCES, ILL, "log_loss", metrics.log_loss),
        (CHANCES, ILL, "brier", metrics.brier_score_loss),
        (CHANCES, ILL.astype(int), "mcc", lambda y, p, **w: metrics.matthews_corrcoef(y, p > 0.5, **w)),
        (CHANCES, ILL, "sensitivity", lambda y, p, **w: metrics.recall_score(y, p > 0.5, **w)),
        (CHANCES, ILL, "specificity", lambda y, p, **w: metrics.recall_score(~y, p <= 0.5, **w)),
        (CHANCES, ILL, "precision", lambda y, p, **w: metrics.precision_score(y, p > 0.5, **w)),
        (CHANCES, np.where(ILL, "ill", "well"), "log_loss", lambda y, p, **w: metrics.log_loss(y == "ill", p, **w)),
        (VALUES, ILL, None, metrics.roc_auc_score),
        ({"m": MATRIX}, PETS, "log_loss", metrics.log_loss),
        ({"m": np.roll(PETS, 1)}, PETS, "mcc", metrics.matthews_corrcoef),
        ({"m": np.exp(SIGNAL)}, np.round(np.exp(Y)), "poisson_deviance", metrics.mean_poisson_deviance),
    ],
)
@pytest.mark.parametrize("weights", [None, 1 + np.arange(400) % 3])
def test_scores_are_scikit_learns(models, y, metric, oracle, weights):
    result = compare(models, y, metric, sample_weight=weights)
    expected = [oracle(y, values, sample_weight=weights) for values in models.values()]
    np.testing.assert_allclose(result.table["value"], expected)
    assert (result.table["low"] < result.table["value"]).all()
    assert (result.table["value"] < result.table["high"]).all()


def test_ties_pairs_and_the_gate(tmp_path):
    result = compare(pd.DataFrame(VALUES).assign(y=Y, site=np.arange(400) % 2), "y", "mse", by="site")
    assert list(result.table) == ["name", "value", "low", "high", "tied"]
    assert (result.table["tied"].tolist(), result.beats_baseline) == ([True, True, False], True)
    paired = ttest_rel((VALUES["good"] - Y) ** 2, (VALUES["poor"] - Y) ** 2).confidence_interval()
    gap = result.compare("good", "poor")
    assert (gap.low, gap.high) == pytest.approx(paired, abs=0.03)
    assert (result.unbeaten("good"), result.unbeaten("good", margin=0.05)) == (["twin"], [])
    assert result.unbeaten("poor", margin=0.05) == ["good", "twin"]
    assert result.by("site").table["rows"].tolist() == [200, 200]
    assert result.plot().axes
    assert "This part failed" not in result.report(tmp_path / "report.html").read_text()


def test_the_best_of_many_useless_models_is_corrected_to_chance():
    rng = np.random.default_rng(1)
    results = [compare(dict(enumerate(rng.integers(2, size=(60, 200)))), np.arange(200) % 2) for _ in range(20)]
    assert np.mean([each.table["value"].max() for each in results]) > 0.57
    assert np.mean([each.estimate.value for each in results]) == pytest.approx(0.5, abs=0.025)
    assert sum(each.beats_baseline for each in results) <= 2


def test_every_form_of_the_same_predictions_agrees():
    plain = compare({"m": MATRIX}, PETS, "log_loss").estimate.value
    named = pd.DataFrame(MATRIX, columns=["cat", "dog", "emu"])[["emu", "cat", "dog"]]
    assert compare({"m": named}, PETS, "log_loss").estimate.value == plain
    assert compare({"m": MATRIX.tolist()}, list(PETS), "log_loss").estimate.value == plain
    both = np.column_stack([1 - CHANCES["good"], CHANCES["good"]])
    assert compare({"a": both, "b": CHANCES["good"]}, ILL, "brier").compare("a", "b").difference == pytest.approx(0)
    assert compare(pl.DataFrame(VALUES), Y).to_dict() == compare(VALUES, Y).to_dict()
    frame = pd.DataFrame(VALUES, index=np.arange(400) + 1000)
    assert compare(frame, pd.Series(Y, frame.index)[::-1]).estimate.value == compare(VALUES, Y).estimate.value


def test_answers_match_whatever_their_case_and_refusals_can_count_as_wrong():
    answers = {"model": [" Cat", "DOG.", "I cannot say", None] * 10}
    truth = ["cat", "dog", "cat", "dog"] * 10
    with pytest.raises(InputError, match="`I cannot say`, a blank in 20 rows"):
        compare(answers, truth)
    assert compare(answers, truth, unknown="wrong").estimate.value == 0.5


def test_ratings_with_fractional_predictions_are_quantities():
    stars = np.clip(np.round(Y + 3), 1, 5)
    assert (
        compare({"m": SIGNAL + 3}, stars).metric,
        compare({"m": stars[::-1]}, stars, task="classification").metric,
    ) == ("rmse", "accuracy")


@pytest.mark.parametrize("form", [lambda table: table, pl.from_pandas])
def test_a_column_that_is_passed_in_another_role_is_no_model(form):
    table = form(pd.DataFrame(VALUES).assign(y=Y, site=np.arange(400) % 2))
    assert compare(table, table["y"], by=table["site"]).table["name"].tolist() == list(VALUES)


def test_named_columns_are_matched_by_index_too():
    table = pd.DataFrame({"m": SIGNAL, "y": Y, "pet": PETS}, index=np.arange(400)[::-1] + 1000)
    mixed = {"m": table["m"], "y": Y, "pet": table["pet"].sort_index()}
    assert compare(mixed, "y", by="pet", time="none").to_dict() == compare(table, "y", by="pet").to_dict()


CHANCE = CHANCES["good"]


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (CHANCE.astype(object), CHANCE),
        (pd.Series(np.column_stack([1 - CHANCE, CHANCE]).tolist()), CHANCE),
        (sparse.csr_array(np.column_stack([1 - CHANCE, CHANCE])), CHANCE),
        (CHANCE.round(), CHANCE.round()),  # a tree whose leaves are pure
        ((3 * CHANCE).round().astype(int), (3 * CHANCE).round()),  # a points score
    ],
)
def test_scores_in_any_form(given, meant):
    assert compare({"m": given}, ILL, "roc_auc").estimate.value == pytest.approx(metrics.roc_auc_score(ILL, meant))


def test_probabilities_may_overshoot_by_rounding():
    assert compare({"m": ILL + 1e-9}, ILL, "brier").estimate.value == pytest.approx(0, abs=1e-12)


def test_scores_for_the_other_class_are_pointed_out():
    assert "Check `back`" in compare({"right": CHANCE, "back": 1 - CHANCE}, ILL).reading
    assert "Check" not in compare(CHANCES, ILL).reading


def test_with_costs_a_metric_still_picks_the_best():
    models = {"bold": expit(20 * SIGNAL - 10), "modest": CHANCES["poor"]}
    assert compare(models, ILL, costs=(1, 2)).best == "bold"
    result = compare(models, ILL, "log_loss", costs=(1, 2))
    assert (result.best, result.metric) == ("modest", "cost")


def test_numbers_as_names_are_not_positions():
    assert compare({1: SIGNAL, 0: Y}, Y).compare(0, 1).names == ("0", "1")


@pytest.mark.parametrize(
    ("models", "y", "options", "words"),
    [
        ({"a": Y, "b": Y[:-1]}, Y, {}, "`b` has 399 predictions for 400 rows"),
        ({"a": MATRIX * 1.1}, PETS, {}, "add up to 1"),
        ({"a": MATRIX[:, :2]}, PETS, {}, "2 columns of probabilities for the 3 classes"),
        ({"a": np.where(PETS == "emu", "ant", PETS)}, PETS, {}, "`ant`"),
        ({"a": np.where(SIGNAL > 2, np.nan, SIGNAL)}, Y, {}, "a blank where a number"),
        (pd.DataFrame(VALUES), "truth", {}, "no column `truth`"),
        (VALUES, ILL, {"metric": "log_loss"}, "outside 0 to 1"),
        ({"a": PETS}, PETS, {"metric": "log_loss"}, "gives no probabilities"),
        (np.zeros((400, 2)), Y, {}, "a data frame or a dict"),
        ({}, Y, {}, "no predictions"),
        ({"a": []}, [], {}, "no rows"),
        ({1: Y, "1": Y}, Y, {}, "the same name"),
        ({"a": [[1.0], *[[0.5, 0.5]] * 399]}, ILL, {}, "differ in length"),
        ({"a": np.where(SIGNAL > 2, 2.0, ILL)}, ILL, {}, "predicts `2.0`"),
        ({"a": CHANCE}, PETS, {"unknown": "wrong"}, "probabilities for each"),
        (CHANCES, ILL, {"threshold": 30}, "from 0 to 1"),
        ({"a": ILL}, ILL, {"threshold": 0.3}, "only labels"),
    ],
)
def test_bad_input_names_its_cause(models, y, options, words):
    with pytest.raises(InputError, match=words):
        compare(models, y, **options)
