import numpy as np
import pytest
from shortcuts.conformance import SPLITS, Case, Table, assert_conforms
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import ParameterSampler
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from outsample.core import versions
from outsample.shortcuts.text import ROUTE_SUFFIX, CountTerms, WeighTerms

GRID = {"words__min_df": [1, 3], "words__ngram_range": [(1, 1), (1, 2)]}
COUNTING = {
    "analyzer": ["word", "word", "char", "char_wb"],
    "binary": [False, True],
    "max_df": [1.0, 0.6, 20],
    "max_features": [None, 7, 25],
    "min_df": [1, 2, 0.1, 0.0],
    "ngram_range": [(1, 1), (1, 2), (2, 3)],
    "lowercase": [True, False],
}
WEIGHTING = {"norm": ["l2", "l1", None], "sublinear_tf": [False, True], "dtype": [np.float64, np.float32]}


def corpus(n=36, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    texts = [" ".join(f"{'Wé'[k % 2]}{k + label}" for k in rng.zipf(1.4, rng.integers(15))) for label in y]
    return Table(np.array(texts, dtype=object), y)


def routes_of(parameters, case=None, table=None, before=()):
    pipeline = Pipeline([*before, ("words", TfidfVectorizer()), ("bayes", MultinomialNB())])
    return assert_conforms(
        pipeline, parameters, case or Case(), route=None, table=table or corpus(), tolerance=0
    ).routes


@pytest.mark.parametrize(
    "vectoriser",
    [CountVectorizer(**settings) for settings in ParameterSampler(COUNTING, 15, random_state=0)]
    + [TfidfVectorizer(**settings) for settings in ParameterSampler(COUNTING | WEIGHTING, 25, random_state=1)],
)
def test_the_matrices_are_the_vectorisers_own_to_the_last_bit(vectoriser):
    texts = corpus(80).X
    counts, weigh, real = CountTerms(vectoriser).fit_transform(texts), WeighTerms(vectoriser), clone(vectoriser)
    train, test = np.arange(59, 9, -1), np.arange(60, 80)
    for ours, theirs in [
        (weigh.fit_transform(counts[train]), real.fit_transform(texts[train])),
        (weigh.transform(counts[test]), real.transform(texts[test])),
    ]:
        assert (type(ours), ours.shape) == (type(theirs), theirs.shape)
        for part in ("data", "indices", "indptr"):
            np.testing.assert_array_equal(getattr(ours, part), getattr(theirs, part), strict=True)


@pytest.mark.parametrize("splits", [name for name in SPLITS if name != "leave-one-out"])
def test_conforms(splits):
    assert all(route.endswith(ROUTE_SUFFIX) for route in routes_of(GRID, Case(splits=splits)))


def test_conforms_after_a_step_that_is_fitted_in_each_split():
    assert routes_of(GRID, before=[("clean", FunctionTransformer())])[0].endswith(ROUTE_SUFFIX)


def test_each_document_is_read_once():
    read = []
    routes_of({"words__min_df": [1, 2], "words__tokenizer": [lambda text: read.append(text) or text.split()]})
    assert len(read) == 36 + 2 * 3 * (24 + 2 * 12)  # with the shortcut; then fitting, and predicting twice, without


@pytest.mark.parametrize(
    "parameters",
    [{"words__min_df": [1, 23, 30]}, {"words__min_df": [1, -1]}, {"words__token_pattern": ["x", r"\w+"]}],
    ids=str,
)
def test_failures_are_the_same(parameters):
    routes_of(parameters)


def test_a_blank_document_fails_in_the_same_way():
    table = corpus()
    table.X[4] = np.nan
    routes_of(GRID, table=table)


def test_an_untested_release_is_checked(monkeypatch):
    monkeypatch.setitem(versions.TESTED, "sklearn", (1, 0))
    assert routes_of(GRID)[0].endswith(ROUTE_SUFFIX)
    fit_transform = TfidfVectorizer.fit_transform
    monkeypatch.setattr(TfidfVectorizer, "fit_transform", lambda self, X, y=None: 2 * fit_transform(self, X))
    assert not routes_of(GRID)[0].endswith(ROUTE_SUFFIX)
