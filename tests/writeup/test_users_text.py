"""Markup, dollar signs and terminal escapes in names and labels stay text in every result."""

import re

import numpy as np
import pandas as pd
import pytest
from pages import Page, report_html
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import outsample
from outsample.render.markup import prose
from outsample.writeup.svg import inline_svg

# Read as a formula, `$^^$` would be an error.
ODD = "<u>$^^$\x1b\u202e"
SHOWN = "<u>$^^$"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
QUICK = {"n_jobs": 1, "cv": 3}
LINES = {f"{ODD}a": LinearRegression(), f"{ODD}b": LinearRegression(fit_intercept=False)}
CLASSIFIERS = {
    f"{ODD}a": outsample.grid(LogisticRegression(), {"C": [0.1, 1]}),
    f"{ODD}b": DecisionTreeClassifier(max_depth=1),
}
METRIC = outsample.Metric(f"{ODD}m", loss=lambda y, f: np.abs(y - f))

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(60, 2)), columns=[f"{ODD}0", f"{ODD}1"])
Y = (X.iloc[:, 0] + rng.normal(size=60)).rename(f"{ODD}y")
TWO, THREE = (pd.qcut(Y, n, labels=[f"{ODD}{at}" for at in range(n)]).astype(str) for n in (2, 3))
MESSY = X.assign(**{f"{ODD}k": 1, f"{ODD}c": [f"{ODD}{n % 2}" for n in range(60)], f"{ODD}_id": np.arange(60) // 2})

SELECTIONS = {
    "numbers": lambda: outsample.select(LINES, X, Y, metric=METRIC, test=0.2, **QUICK),
    "two": lambda: outsample.select("linear", MESSY, TWO, groups=f"{ODD}_id", metric="roc_auc", **QUICK),
    "three": lambda: outsample.select(CLASSIFIERS, X, THREE, **QUICK),
}
PARTS = {
    "itself": lambda found: found,
    "estimate": lambda found: found.estimate,
    "compare": lambda found: found.compare(0, len(found.table) - 1),
    "exceedance": lambda found: found.exceedance(),
    "calibration": lambda found: found.calibration(),
    "importance": lambda found: found.importance(),
    "permutation": lambda found: found.importance("permutation"),
    "coverage": lambda found: found.coverage(),
}


def statistic(rows):
    return rows.mean()


statistic.__name__ = f"{ODD}s"

STUDIES = {
    "assess": lambda: outsample.assess(LinearRegression(), X, Y, metric=METRIC, **QUICK),
    "split": lambda: outsample.split(MESSY, THREE, groups=f"{ODD}_id"),
    "check": lambda: outsample.check(MESSY, THREE),
    "criteria": lambda: outsample.criteria(LINES, X, Y, n_jobs=1),
    "best_subsets": lambda: outsample.best_subsets(X, Y),
    "bootstrap_error": lambda: outsample.bootstrap_error(LINES, X, Y, resamples=20, metric=METRIC, n_jobs=1),
    "shuffle_test": lambda: outsample.shuffle_test(LINES, X, Y, shuffles=5, metric=METRIC, **QUICK),
    "learning_curve": lambda: outsample.learning_curve(LINES, X, Y, metric=METRIC, **QUICK),
    "bias_variance": lambda: outsample.bias_variance(LINES, X, Y, n_jobs=1),
    "bootstrap": lambda: outsample.bootstrap(statistic, X, resamples=50),
    "bootstrap of one": lambda: outsample.bootstrap(statistic, Y, resamples=50),
    "jackknife": lambda: outsample.jackknife(statistic, X),
}


@pytest.fixture(scope="module", params=SELECTIONS)
def selection(request):
    return SELECTIONS[request.param]()


def assert_inert(html):
    page = Page(html)
    assert "u" not in page.tags
    assert not CONTROLS.search(html)
    assert "\\$" not in page.text
    return page


def assert_stays_text(result):
    assert not CONTROLS.search(str(result))
    assert "mathjax_ignore" in assert_inert(result._repr_html_()).values("class")[0]
    assert_inert(inline_svg(result.plot(), "chart-"))


@pytest.mark.parametrize("part", PARTS)
def test_a_selection_and_its_parts(selection, part):
    assert_stays_text(PARTS[part](selection))


@pytest.mark.parametrize("study", STUDIES)
def test_the_other_studies(study):
    assert_stays_text(STUDIES[study]())


def test_the_report(selection):
    page = assert_inert(report_html(selection))
    assert "This part failed" not in page.text
    for tag in ("title", "text", "code"):
        assert any(SHOWN in text for text in page.within(tag))
    assert SHOWN in selection.methods()
    assert not CONTROLS.search(selection.methods())


def test_names_that_look_like_template_or_svg_syntax_are_kept():
    names = ["{{ 7*7 }}", 'id="a" #b', "]]>--></svg>", "&amp; \\$"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=names)
    page = Page(report_html(outsample.select(LinearRegression(), table, Y, **QUICK)))
    assert set(names) <= set(page.within("text"))


@pytest.mark.parametrize("text", ["Left out `a`b`.", "a ` b", "``x``"])
def test_a_backtick_in_a_name_is_kept(text):
    assert Page(prose(text)).text == text
