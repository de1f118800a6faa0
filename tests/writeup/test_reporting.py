import re

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from pages import Page, report_html
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import confusion_matrix, make_scorer, median_absolute_error, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVR

import outsample
from outsample.writeup import binned

RIDGES = outsample.grid(Ridge(), {"alpha": [1, 100]})


def table(n=90, classes=0):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["dose", "age"])
    y = X["dose"] + rng.normal(size=n)
    return X, (pd.qcut(y, classes, labels=False).map("class {}".format) if classes else y).rename("effect")


def select(models, X, y, **options):
    return outsample.select(models, X, y, **{"cv": 3, "n_jobs": 1} | options)


def read(selection, **options):
    page = Page(report_html(selection, **options))
    assert "This part failed" not in page.text
    return page


@pytest.fixture(scope="module", params=[0, 2, 3])
def reported(request):
    selection = select(["linear", "tree"], *table(classes=request.param))
    return selection, report_html(selection)


def test_it_opens_with_the_verdict_and_has_every_section(reported):
    selection, html = reported
    page = Page(html)
    errors = ["Residuals"] if selection.task == "regression" else ["Confusion matrix and ROC", "Calibration"]
    errors += ["Thresholds"] * (selection.task != "regression" and len(selection.classes) == 2)
    closing = [
        "Loss distribution",
        "Importance",
        *["Equation"] * ("Equation" in page.text),
        "Checks",
        "Methods",
        "Versions and seed",
    ]
    assert page.within("h2") == ["Candidates", "Training against held-out score", *errors, *closing]
    assert selection.reading.startswith(page.within("h1")[0])
    assert "absent" not in page.values("class")
    assert selection.methods() in page.text
    assert {name for name, _ in selection.checks} <= set(page.within("li"))
    assert set(selection.table["name"]) <= set(page.within("td"))


def test_it_has_no_script_and_refers_only_to_itself(reported):
    page = Page(reported[1])
    assert not {"script", "link", "img", "image", "iframe", "object"} & set(page.tags)
    assert not [name for _, attributes in page.elements for name in attributes if name.startswith(("on", "src"))]
    assert not re.search(r"https?:|@import|url\((?!#)", reported[1])
    assert page.tags.count("style") == 1
    assert len(set(page.values("id"))) == len(page.values("id"))
    for part in [reported[1], *re.findall("<svg.*?</svg>", reported[1], re.DOTALL)]:
        own = Page(part)
        links = own.values("href") + [clip[4:-1] for clip in own.values("clip-path")]
        assert links
        assert set(links) <= {f"#{name}" for name in own.values("id")}


def test_a_loaded_run_gives_the_same_report_whatever_the_plot_settings(reported, tmp_path):
    selection, html = reported
    selection.save(tmp_path / "run")
    with mpl.rc_context({"font.size": 30, "axes.facecolor": "black", "savefig.bbox": "tight"}):
        assert report_html(outsample.load(tmp_path / "run")) == html


@pytest.mark.parametrize(
    "options",
    [
        {"groups": np.arange(90) // 3, "time": np.arange(90), "sample_weight": 1 + np.arange(90) % 3, "test": 0.2},
        {"cv": KFold(3), "metric": make_scorer(median_absolute_error, greater_is_better=False)},
        {"metric": outsample.Metric("miss", loss=lambda y, f: abs(y - f)), "interval": "wald"},
    ],
)
def test_other_designs_survive_loading(options, tmp_path):
    selection = select(RIDGES, *table(), **options)
    selection.save(tmp_path / "run")
    assert read(outsample.load(tmp_path / "run")).texts == read(selection).texts


def test_thorough_adds_two_sections_or_says_why_not(tmp_path):
    selection = select(RIDGES, *table())
    selection.save(tmp_path / "run")
    page = read(selection, thorough=True)
    assert {"Learning curve", "Shuffle test"} <= set(page.within("h2"))
    assert selection.thorough().shuffle_test.reading in page.text
    assert "needs the training rows" in read(outsample.load(tmp_path / "run"), thorough=True).text


def test_sections_that_do_not_apply_say_why():
    assert "Calibration needs probabilities" in read(select(RidgeClassifier(), *table(classes=2))).text
    assert "too few or too alike" in read(select(DummyRegressor(), *table(), cv=0.3)).text
    assert "would give single rows away" in read(select(RIDGES, *table(6))).text
    X, y = table()
    assert "no coefficients" in read(select(SVR(kernel="precomputed"), X.to_numpy() @ X.to_numpy().T, y)).text


def test_a_perfect_fit_is_reported():
    X, _ = table()
    assert "absent" not in read(select(LinearRegression(), X, 2 * X["dose"])).values("class")


def test_a_failing_part_costs_only_itself(monkeypatch):
    selection = select(RIDGES, *table())
    monkeypatch.setattr(binned, "residual_bands", lambda held: 1 / 0)
    page = Page(report_html(selection))
    assert page.text.count("This part failed: ZeroDivisionError") == 1
    assert selection.methods() in page.text


def test_its_size_does_not_grow_with_rows_or_classes():
    small, large = (len(report_html(select(RIDGES, *table(n)))) for n in (2000, 50_000))
    assert large < 1.1 * small < 200_000
    page = report_html(select(GaussianNB(), *table(900, classes=300)))
    assert len(page) < 200_000
    assert "commonest 12 of the 300 classes" in page


def test_many_candidates_are_summarised_with_the_chosen_one_named():
    selection = select(outsample.grid(Ridge(), {"alpha": [-1, *np.logspace(-2, 3, 300)]}), *table(), rule="one-se")
    page = read(selection)
    named = {text for text in page.within("text") if text.startswith("Ridge(")}
    assert len(named) == 15
    assert selection.best in named
    assert "1 failed" in page.text


def test_an_outlying_row_cannot_be_read_from_it():
    X, y = table(400)
    y[7] = 987_654
    assert not re.search(r"98[78],?\d\d\d", read(select(RIDGES, X, y, metric="mae")).text)


def test_binned_classes_agree_with_scikit_learn():
    weights = 1 + np.arange(600) % 4
    held = select(LogisticRegression(), *table(600, classes=4), sample_weight=weights).evidence.held_out(0)
    truth, weights = held.target.values, weights[held.rows]
    expected = confusion_matrix(truth, held.values, sample_weight=weights)
    np.testing.assert_allclose(binned.confusion(held, 12), expected)
    np.testing.assert_allclose(binned.confusion(held, 2), np.c_[expected[:2, :2], expected[:2, 2:].sum(axis=1)])
    area = np.trapezoid(binned.true_rates(held, 0), binned.FALSE_RATES)
    assert area == pytest.approx(roc_auc_score(truth == 0, held.scores[:, 0], sample_weight=weights), abs=0.005)


def test_binned_residuals_agree_with_theory():
    selection = select(RIDGES, *table(40_000))
    held = selection._choice.held_out
    bands = binned.residual_bands(held)
    np.testing.assert_allclose(bands[["mean", "p10", "p75"]].mean(), [0, -1.2816, 0.6745], atol=0.02)
    assert 0.98 <= binned.residual_shares(held)[0].sum() <= 1
    curve = binned.loss_curve(selection.exceedance())
    assert np.interp(1, curve["loss"], curve["probability"]) == pytest.approx(0.3173, abs=0.01)


def test_candidates_are_ranked_by_the_metric_that_chose():
    selection = select(["linear", "knn"], *outsample.datasets.mangoes(120))
    page = Page(report_html(selection))
    listed = [cell for cell in page.within("td") if cell in set(selection.table["name"])]
    assert listed == selection.table.sort_values("log_loss")["name"].tolist()
    assert listed[0] == selection.best
