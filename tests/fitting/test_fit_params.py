import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import outsample
from outsample import InputError, assess, grid, select

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(90, 4)), columns=list("abcd"), index=RNG.permutation(90) + 100)
Y = (2 * X.a - X.b).to_numpy() + RNG.normal(0, 0.5, 90)
STOP = pd.DataFrame(RNG.normal(size=(90, 4)), columns=list("abcd"))
WEIGHTS = RNG.uniform(0.1, 5, 90)
OPTIONS = {"cv": KFold(3), "metric": "mse", "n_jobs": 1}


class Echo(RegressorMixin, BaseEstimator):
    """Fails unless `marks` is the first column of its own rows, and predicts `level`."""

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y, marks=None, level=0.0, X_val=None):
        assert marks is None or np.array_equal(marks, np.asarray(X)[:, 0])
        self.marks_, self.level_, self.X_val_ = marks, level, X_val
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)


def codes(result):
    return {note.code for note in result.notes}


@pytest.mark.parametrize("keyword", ["params", "fit_params"])
def test_the_scores_are_those_of_cross_validate(keyword):
    model, params = Pipeline([("scale", StandardScaler()), ("ridge", Ridge(30))]), {"ridge__sample_weight": WEIGHTS}
    expected = cross_validate(model, X, Y, cv=KFold(3), scoring="neg_mean_squared_error", params=params)["test_score"]
    assert assess(model, X, Y, **OPTIONS, **{keyword: params}).value == pytest.approx(-expected.mean())
    chosen = select(model, X, Y, **OPTIONS, **{keyword: params})
    np.testing.assert_allclose(chosen.model[-1].coef_, model.fit(X, Y, **params)[-1].coef_)


@pytest.mark.parametrize("marks", [X.a.to_numpy(), X.a.tolist(), X.a.sort_index()], ids=["array", "list", "series"])
def test_values_follow_their_rows_past_blank_targets_and_a_locked_test_set(marks):
    y = np.where(np.arange(90) % 7, Y, np.nan)
    result = select(grid(Echo(), {"unused": [0, 1]}), X, y, test=0.2, cv=3, params={"marks": marks}, n_jobs=1)
    assert result.table["error"].isna().all()
    assert 0 < len(result.model.marks_) < 70
    assert np.isfinite(assess(grid(Echo(), {"unused": [0, 1]}), X, y, cv=3, params={"marks": marks}, n_jobs=1).value)


def test_each_estimator_gets_what_it_takes():
    result = select([Echo(), Ridge(), "baseline"], X, Y, params={"level": 3.0}, **OPTIONS)
    assert result.table["cv"].iloc[0] == pytest.approx(np.mean((Y - 3) ** 2))
    assert [note.message for note in result.notes if note.code == "params_not_taken"] == [
        "`Ridge` was fitted without `level`, which it does not take."
    ]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (Echo(), {"params": {"levle": 1}}, "`levle`, which no estimator"),
        (Pipeline([("echo", Echo())]), {"params": {"level": 1}}, "write `echo__level`"),
        (Echo(), {"params": {}, "fit_params": {}}, "only one"),
        (Echo(), {"params": [1]}, "must be a dict"),
        (Ridge(), {"params": {"sample_weight": WEIGHTS}, "sample_weight": WEIGHTS}, "both"),
    ],
)
def test_bad_arguments_are_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        select(model, X, Y, **options)


def test_routed_validation_rows_pass_through_the_pipeline():
    with config_context(enable_metadata_routing=True):
        steps = [("scale", StandardScaler()), ("echo", Echo().set_fit_request(X_val=True))]
        result = select(Pipeline(steps, transform_input=["X_val"]), X, Y, params={"X_val": STOP}, **OPTIONS)
    np.testing.assert_allclose(result.model[-1].X_val_, StandardScaler().fit(X).transform(STOP))


def test_a_checkpoint_tells_arguments_apart(tmp_path):
    for level in (0.0, 3.0):
        estimate = assess(Echo(), X, Y, params={"level": level}, checkpoint=tmp_path / "fits", **OPTIONS)
        assert estimate.value == pytest.approx(np.mean((Y - level) ** 2))


def stopping(library):
    module = pytest.importorskip(library)
    if library == "lightgbm":
        model = module.LGBMClassifier(learning_rate=0.5, min_child_samples=3, verbose=-1)
        return model, {"callbacks": [module.early_stopping(2)]}
    if library == "xgboost":
        return module.XGBClassifier(early_stopping_rounds=2), {}
    return module.CatBoostClassifier(early_stopping_rounds=2, learning_rate=0.5, depth=2, iterations=100), {}


@pytest.mark.filterwarnings("ignore:The argument 'eval_set' is deprecated")
@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_early_stopping_works_in_silence_on_the_users_labels(library, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, extra = stopping(library)
    labels, others = np.where(Y > 0, "up", "down"), np.where(STOP.a + STOP.c > 0, "up", "down")
    result = select(model, X, labels, cv=3, params={"eval_set": [(STOP, others)], **extra}, n_jobs=1)
    assert capfd.readouterr() == ("", "")
    assert "validation_overlap" not in codes(result)
    assert getattr(result.model, "best_iteration" if library == "xgboost" else "best_iteration_") < 20
    assert (result.refit(X, labels).predict_proba(X) == result.predict_proba(X)).all(axis=None)
    leaky = assess(model, X, labels, cv=3, params={"eval_set": [(X[:30], labels[:30])], **extra}, n_jobs=1)
    assert "validation_overlap" in codes(leaky)


def test_refitting_repeats_the_arguments_or_asks_for_them(tmp_path):
    weighted = select(Ridge(30), X, Y, params={"sample_weight": WEIGHTS}, **OPTIONS)
    np.testing.assert_array_equal(weighted.refit(X, Y).model.coef_, weighted.model.coef_)
    loaded = outsample.load(weighted.save(tmp_path / "weighted"))
    for result, rows in ((weighted, 60), (loaded, 90)):
        with pytest.raises(InputError, match="fitted with `sample_weight` in `params`"):
            result.refit(X[:rows], Y[:rows])
    again = loaded.refit(X, Y, params={"sample_weight": WEIGHTS})
    np.testing.assert_array_equal(again.model.coef_, weighted.model.coef_)


def test_a_run_keeps_plain_arguments(tmp_path):
    from lightgbm import LGBMRegressor

    result = select(LGBMRegressor(n_estimators=3), X.to_numpy(), Y, params={"feature_name": list("wxyz")}, **OPTIONS)
    loaded = outsample.load(result.save(tmp_path / "run"))
    assert loaded.refit(X.to_numpy()[:60], Y[:60], cv=2).model.feature_name_ == list("wxyz")
