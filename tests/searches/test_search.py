"""Our searches against scikit-learn's."""

import inspect
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import loguniform, zscore
from sklearn import config_context, model_selection
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import fbeta_score, get_scorer, make_scorer, mean_squared_error, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

import outsample
from outsample import GridSearchCV, InputError, RandomizedSearchCV
from outsample.core.versions import SKLEARN
from outsample.searches import base, fast

X, Y = make_regression(60, 4, noise=30, random_state=0)
XC, YC = make_classification(60, 5, weights=[0.35], flip_y=0.2, random_state=0)
XM, YM = make_classification(60, 5, n_informative=3, n_classes=3, random_state=0)
WORDS = np.array(["no", "yes"])[YC]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 60)
GROUPS = np.arange(60) % 12
FRAME = pd.DataFrame(X, columns=list("abcd"), index=np.arange(60)[::-1])
RIDGE = Ridge(), {"alpha": [0.1, 10, 100]}
KNN = KNeighborsClassifier(), {"n_neighbors": [1, 2, 5, 8], "weights": ["uniform", "distance"]}
SVM = SVC(), {"C": [0.1, 1]}
SCALED = make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [0.1, 10]}
SWAPS = (
    Pipeline([("prepare", StandardScaler()), ("model", Ridge())]),
    [
        {"prepare": [PCA(2), "passthrough"], "model__alpha": [1, 10]},
        {"prepare": [None], "model__alpha": [5]},
        {"model": [KNeighborsRegressor()], "model__n_neighbors": [2, 4]},
    ],
)
ZSCORE = FunctionTransformer(zscore)
SINGLE = FunctionTransformer(lambda X: X.astype("float32") * 30)
OVERLAPPING = [(np.arange(40), np.arange(30, 60))]


class Centred(Ridge):
    """Looks at the whole batch that it is asked about."""

    def predict(self, X):
        return super().predict(X - X.mean(axis=0))


def case(name, model, *data, fit=None, quick=True, **options):
    return pytest.param(model, data, fit or {}, quick, {"cv": 3, **options}, id=name)


LABEL_SCORES = ["accuracy", "balanced_accuracy", "f1", "f1_macro", "precision", "matthews_corrcoef"]
RANK_SCORES = ["roc_auc", "average_precision", "neg_log_loss", "neg_brier_score"]
ERRORS = ["r2", *(f"neg_{name}_error" for name in ("mean_squared", "root_mean_squared", "mean_absolute", "max"))]
CASES = [
    case("default", RIDGE, X, Y, cv=None),
    case("regression metrics", RIDGE, X, Y, scoring=ERRORS, refit="r2", return_train_score=True),
    case("class metrics", KNN, XC, YC, scoring=LABEL_SCORES + RANK_SCORES, refit=False, return_train_score=True),
    case("weighted classes", (GaussianNB(), {}), XC, YC, scoring=LABEL_SCORES + RANK_SCORES, refit="f1",
         fit={"sample_weight": WEIGHTS}),
    case("three classes", KNN, XM, YM, scoring=["roc_auc_ovr", "neg_log_loss", "f1_macro", "f1"], refit="f1_macro"),
    case("text labels", KNN, XC, list(WORDS), scoring=["roc_auc", "f1", "neg_brier_score"], refit="roc_auc"),
    case("labels 1 and 2", KNN, XC, YC + 1, scoring=["f1", "average_precision"], refit="f1"),
    case("decision values", SVM, XC, WORDS, scoring="roc_auc"),
    case("ridge classifier", (RidgeClassifier(), RIDGE[1]), XC, YC, scoring=["roc_auc", "accuracy"], refit=False),
    case("no probabilities", (SVC(), {}), XC, YC, scoring="neg_log_loss", error_score=-5, quick=None),
    case("both kinds of score", (LogisticRegression(), SVM[1]), XC, YC, scoring=RANK_SCORES, refit=False, quick=False),
    case("made scorers", KNN, XC, WORDS, refit="f2", scoring={
        "f2": make_scorer(fbeta_score, beta=2, pos_label="no"), "auc": make_scorer(roc_auc_score)}),
    case("a metric that reads the index", RIDGE, FRAME, pd.Series(Y, FRAME.index),
         fit={"sample_weight": pd.Series(WEIGHTS, FRAME.index)}, return_train_score=True,
         scoring=make_scorer(lambda y, found, sample_weight: -((y - found) ** 2 * sample_weight.sort_index()).sum()
                             - y.index[0])),
    case("a loss to maximise", RIDGE, X, Y, scoring=make_scorer(mean_squared_error)),
    case("a fold without a class", KNN, XC[np.argsort(YC)], np.sort(YC), cv=KFold(4), error_score=0,
         scoring=["neg_log_loss", "balanced_accuracy", "f1"], refit="f1"),
    case("pipeline", SCALED, FRAME, pd.Series(Y, FRAME.index), return_train_score=True),
    case("columns by name", (make_pipeline(make_column_transformer((StandardScaler(), ["a", "c"])), Ridge()),
                             SCALED[1]), pl.DataFrame(X, schema=list("abcd")), pl.Series(Y)),
    case("swapped steps", SWAPS, X, Y),
    case("sparse", RIDGE, sparse.coo_matrix(X), Y),
    case("documents", (make_pipeline(CountVectorizer(), MultinomialNB()), {"multinomialnb__alpha": [0.1, 9]}),
         [f"w{row % 7} w{label * (row % 3)}" for row, label in enumerate(YC)], YC),
    case("weights", RIDGE, X, Y, fit={"sample_weight": WEIGHTS}, return_train_score=True),
    case("weights for one step", SCALED, X, Y, fit={"ridge__sample_weight": WEIGHTS}),
    case("zero weights", RIDGE, X, Y, fit={"sample_weight": np.arange(60) % 3}, quick=False),
    case("other fit parameters", (DecisionTreeRegressor(random_state=0), {"max_depth": [1, 2]}), X, Y,
         fit={"check_input": True}, quick=False),
    case("groups", RIDGE, X, Y, cv=GroupKFold(3), fit={"groups": GROUPS}),
    case("shuffled splits", RIDGE, X, Y, cv=ShuffleSplit(3, random_state=0), return_train_score=True),
    case("time", RIDGE, X, Y, cv=TimeSeriesSplit(3)),
    case("masks", RIDGE, X, Y, cv=[(GROUPS < 8, GROUPS >= 8)]),
    case("leave-one-out", (KNN[0], {"n_neighbors": [1, 3]}), XC[:20], YC[:20], cv=LeaveOneOut()),
    case("kernel", (SVC(kernel="precomputed"), SVM[1]), XC @ XC.T, YC, return_train_score=True),
    case("unsupervised", (KMeans(random_state=0), {"n_clusters": [2, 3]}), X, quick=False),
    case("two outputs", RIDGE, X, np.column_stack([Y, -Y]), quick=False),
    case("single precision", RIDGE, X.astype("float32"), Y.astype("float32"), quick=False),
    case("a step that z-scores its batch", (make_pipeline(ZSCORE, Ridge()), SCALED[1]), X, Y, return_train_score=True),
    case("a frame that is z-scored", (make_pipeline(FunctionTransformer(lambda X: X - X.mean()), Ridge()), SCALED[1]),
         FRAME, Y, return_train_score=True),
    case("a model that centres its batch", (Centred(), RIDGE[1]), X, Y, return_train_score=True),
    case("a target that is centred by batch", (TransformedTargetRegressor(
         Ridge(), func=np.positive, inverse_func=lambda y: y - y.mean(), check_inverse=False),
         {"regressor__alpha": [1, 10]}), X, Y, return_train_score=True),
    case("tests among the training rows", (Centred(), RIDGE[1]), X, Y, cv=OVERLAPPING, quick=False),
    case("a step that yields float32", (make_pipeline(SINGLE, GaussianNB()), {}), XC, np.roll(YC, 1),
         scoring=["neg_log_loss", "neg_brier_score", "roc_auc"], refit="neg_log_loss", return_train_score=True),
    case("float32 before a shortcut", (make_pipeline(SINGLE, LogisticRegression()),
         {"logisticregression__C": np.logspace(0, 4, 12)}), XM[:24], YM[:24], scoring="neg_log_loss"),
    case("float32 features", (LogisticRegression(), {"C": np.logspace(0, 4, 12)}), XM[:24].astype("float32") * 30,
         YM[:24], scoring="neg_log_loss"),
    case("callable scorer", RIDGE, X, Y, scoring=lambda model, X, y: -abs(model.coef_).sum(), quick=False),
    case("callable with several", (Ridge(), {"alpha": [-1, 1]}), X, Y, refit="b", quick=False,
         scoring=lambda model, X, y: {"a": 1, "b": model.score(X, y)}),
    case("callable refit", RIDGE, X, Y, refit=lambda results: 2),
    case("no refit", RIDGE, X, Y, refit=False),
    case("failing fits", (Ridge(), {"alpha": [-1, 1, 2]}), X, Y, error_score=-7, return_train_score=True, quick=None),
    case("too many neighbours", (KNN[0], {"n_neighbors": [3, 40]}), XC[:59], YC[:59], quick=None),
    case("verbose", RIDGE, X, Y, verbose=1),
]  # fmt: skip


def assert_same_search(ours, theirs):
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for name, expected in theirs.cv_results_.items():
        found = ours.cv_results_[name]
        if name.startswith(("param", "rank")):
            assert repr(found) == repr(expected), name
        elif "time" in name:
            assert found.shape == expected.shape
        else:
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-11, err_msg=name)
    public = [{name for name in vars(search) if not name.startswith("_")} for search in (ours, theirs)]
    assert public[0] == public[1] | {"checkpoint"}
    for name in ("best_index_", "best_params_", "best_estimator_", "n_splits_", "multimetric_", "scorer_"):
        assert repr(getattr(ours, name, None)) == repr(getattr(theirs, name, None))
    assert getattr(ours, "best_score_", 0) == pytest.approx(getattr(theirs, "best_score_", 0))


def fit_both(model, data, fit=None, name="GridSearchCV", **options):
    """Each search, and the kinds of warning that it gave."""
    for home in (outsample, model_selection):
        with warnings.catch_warnings(record=True, action="always") as caught:
            search = getattr(home, name)(*model, **options).fit(*data, **fit or {})
        yield search, {warning.category for warning in caught}


@pytest.mark.parametrize(("model", "data", "fit", "quick", "options"), CASES)
def test_the_numbers_are_scikit_learns(model, data, fit, quick, options, monkeypatch, capsys):
    if isinstance(data[0], pl.DataFrame) and SKLEARN < (1, 9) and not hasattr(data[0], "__dataframe__"):
        pytest.skip("this scikit-learn cannot read this Polars")
    left, plainly = [], base.score_plainly
    monkeypatch.setattr(base, "score_plainly", lambda *arguments: left.extend(arguments[1]) or plainly(*arguments))
    (ours, our_warnings), (theirs, their_warnings) = fit_both(model, data, fit, **options)
    assert_same_search(ours, theirs)
    assert (FitFailedWarning in our_warnings) == (FitFailedWarning in their_warnings)
    assert len(left) == {True: 0, None: 1, False: len(ours.cv_results_["params"])}[quick]
    assert len(set(capsys.readouterr().out.splitlines())) == options.get("verbose", 0)
    if ours.refit and options.get("scoring") is None:
        assert ours.score(*data) == pytest.approx(theirs.score(*data))


@pytest.mark.parametrize("seed", range(3))
def test_tied_scores_get_scikit_learns_ranks(seed):
    data = make_classification(30, 4, class_sep=1.5, random_state=seed)
    model = KNeighborsClassifier(), {"n_neighbors": list(range(1, 16))}
    scoring = ["accuracy", "f1", "roc_auc", "balanced_accuracy"]
    assert_same_search(*(search for search, _ in fit_both(model, data, scoring=scoring, refit="roc_auc", cv=3)))


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_ratios_of_counts_are_equal_to_the_last_bit(metric):
    (ours, _), (theirs, _) = fit_both(KNN, (XC, np.roll(YC, 1)), scoring=metric, cv=7)
    for name in (f"split{index}_test_score" for index in range(7)):
        np.testing.assert_array_equal(ours.cv_results_[name], theirs.cv_results_[name])


def test_training_scores_in_several_lots(monkeypatch):
    monkeypatch.setattr(fast, "MOST_TRAINING_CELLS", 1)
    found = fit_both(KNN, (XC, YC), scoring="neg_brier_score", return_train_score=True, cv=3)
    assert_same_search(*(search for search, _ in found))


def test_random_candidates_are_the_same():
    model = Ridge(), {"alpha": loguniform(0.1, 100), "fit_intercept": [True, False]}
    found = fit_both(model, (X, Y), name="RandomizedSearchCV", n_iter=4, random_state=3)
    assert_same_search(*(search for search, _ in found))


@pytest.mark.parametrize("steps", [[], [StandardScaler()]])
def test_a_script_that_seeds_numpy_keeps_its_numbers(steps):
    model = make_pipeline(*steps, RandomForestRegressor()), {"randomforestregressor__n_estimators": [2, 3]}
    original, searches = np.random.get_bit_generator(), []
    np.random.set_bit_generator(np.random.MT19937())
    for home in (outsample, model_selection):
        np.random.seed(0)  # noqa: NPY002
        searches.append(home.GridSearchCV(*model, cv=KFold(3, shuffle=True)).fit(X, Y))
    np.random.set_bit_generator(original)
    assert_same_search(*searches)
    np.testing.assert_array_equal(*(search.predict(X) for search in searches))


@pytest.mark.parametrize("weights", [{}, {"sample_weight": WEIGHTS}])
def test_metadata_routing(weights):
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=False), RIDGE[1]
        found = fit_both(model, (X, Y), {"groups": GROUPS, **weights}, cv=GroupKFold(3))
        assert_same_search(*(search for search, _ in found))


@pytest.mark.parametrize("scoring", ["r2", {"a": "r2", "b": "neg_max_error"}])
@pytest.mark.parametrize("weights", [{}, {"sample_weight": WEIGHTS}])
def test_metadata_routed_to_scorers_alone(scoring, weights):
    def asking(name):
        return get_scorer(name).set_score_request(sample_weight=name == "r2")

    with config_context(enable_metadata_routing=True):
        scoring = asking(scoring) if scoring == "r2" else {key: asking(name) for key, name in scoring.items()}
        model = Ridge().set_fit_request(sample_weight=False), RIDGE[1]
        assert_same_search(*(search for search, _ in fit_both(model, (X, Y), weights, scoring=scoring, refit=False)))


def booster(library, **settings):
    """A classifier of that library, a grid for it, and the fit parameters that stop it early."""
    module, held_out = pytest.importorskip(library), [(XC[:20], np.roll(YC[:20], 1))]
    if library == "lightgbm":
        stopping = {"eval_set": held_out, "callbacks": [module.early_stopping(2, verbose=False)]}
        model = module.LGBMClassifier(min_child_samples=2, verbose=-1, n_jobs=1)
    elif library == "xgboost":
        stopping, model = {"eval_set": held_out, "verbose": False}, module.XGBClassifier(n_jobs=1, **settings)
    else:
        stopping = {"eval_set": held_out, "early_stopping_rounds": 2}
        model = module.CatBoostClassifier(verbose=0, allow_writing_files=False, thread_count=1, learning_rate=0.5)
    return (model, {"n_estimators": [10, 20], "max_depth": [1, 3]}), stopping


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
@pytest.mark.parametrize("stops_early", [True, False])
def test_boosting_libraries(library, stops_early):
    model, stopping = booster(library, early_stopping_rounds=2 if stops_early else None)
    options = {"scoring": ["neg_log_loss", "accuracy"], "refit": "neg_log_loss", "cv": 2, "error_score": "raise"}
    (ours, _), (theirs, _) = fit_both(model, (XC, YC), stopping if stops_early else {}, **options)
    assert ours.best_params_ == theirs.best_params_
    for name in ("mean_test_neg_log_loss", "mean_test_accuracy"):
        np.testing.assert_allclose(ours.cv_results_[name], theirs.cv_results_[name], rtol=1e-9)
    np.testing.assert_array_equal(ours.predict_proba(XC), theirs.predict_proba(XC))


@pytest.mark.skipif(not hasattr(GridSearchCV, "set_callbacks"), reason="callbacks came with scikit-learn 1.9")
def test_callbacks_see_every_fit(tmp_path):
    from sklearn.callback import FitCallback

    class Recorder(FitCallback):
        def __init__(self):
            self.tasks = []

        def setup(self, estimator, context):
            self.tasks.append(context.task_name)

        teardown = on_fit_task_begin = on_fit_task_end = setup

    logs = Recorder(), Recorder()
    for home, log in zip((outsample, model_selection), logs, strict=True):
        home.GridSearchCV(*RIDGE, cv=2).set_callbacks(log).fit(X, Y)
    assert logs[0].tasks == logs[1].tasks
    assert logs[0].tasks.count("candidate-split-evaluation") == 12
    with pytest.raises(InputError, match="callbacks"):
        GridSearchCV(*RIDGE, checkpoint=tmp_path / "saved").set_callbacks(Recorder()).fit(X, Y)


def test_an_estimators_warning_reaches_the_caller():
    search = GridSearchCV(
        LogisticRegression(solver="saga", tol=0.1, random_state=0), {"max_iter": [1, 500]}, refit=False
    )
    with pytest.warns(ConvergenceWarning):
        search.fit(XC, YC)
    with warnings.catch_warnings(action="ignore"):
        warnings.simplefilter("error", ConvergenceWarning)
        assert np.isnan(search.fit(XC, YC).cv_results_["mean_test_score"]).tolist() == [True, False]


class OwnWarning(RuntimeWarning):
    pass


class Complaining(Ridge):
    def fit(self, X, y):
        warnings.warn("first line: one\nsecond line", OwnWarning, stacklevel=1)
        return super().fit(X, y)


def test_a_warning_keeps_its_class_and_its_words_even_from_a_checkpoint(tmp_path):
    for _ in range(2):
        with pytest.warns(OwnWarning, match="^first line: one\nsecond line$"):
            GridSearchCV(Complaining(), RIDGE[1], refit=False, checkpoint=tmp_path / "saved").fit(X, Y)


@pytest.mark.parametrize(
    ("parameters", "options", "words"),
    [
        ({"alpha": [1, -1]}, {"error_score": "raise"}, "'alpha' parameter of Ridge"),
        ({"alpha": [-1]}, {}, "All the 5 fits failed"),
        ({"beta": [1]}, {}, "Invalid parameter 'beta'"),
        ({"alpha": [1]}, {"cv": []}, "No fits were performed"),
        ({"alpha": [1]}, {"scoring": ["r2", "neg_max_error"]}, "For multi-metric scoring"),
        ({"alpha": [1]}, {"scoring": "r3"}, "'scoring' parameter of GridSearchCV"),
    ],
)
def test_errors_are_scikit_learns(parameters, options, words):
    for home in (outsample, model_selection):
        with pytest.raises(ValueError, match=words):
            home.GridSearchCV(Ridge(), parameters, **options).fit(X, Y)


@pytest.mark.filterwarnings("ignore")
def test_no_score_is_an_error():
    with pytest.raises(InputError, match="No candidate could be scored"):
        GridSearchCV(*RIDGE, cv=LeaveOneOut()).fit(X[:8], Y[:8])


def test_inside_cross_val_score():
    scores = [cross_val_score(home.GridSearchCV(*KNN, cv=2), XC, YC, cv=2) for home in (outsample, model_selection)]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("name", ["GridSearchCV", "RandomizedSearchCV"])
def test_the_arguments_are_scikit_learns(name):
    ours, theirs = (getattr(home, name) for home in (outsample, model_selection))
    described = [
        [(p.name, p.kind, repr(p.default)) for p in inspect.signature(k).parameters.values()] for k in (ours, theirs)
    ]
    assert described[0][:-1] == described[1]
    assert issubclass(ours, theirs)


@pytest.mark.parametrize("order", [1, -1])
def test_one_se_picks_the_simplest_within_reach(order):
    alphas = [0.01, 1, 3, 10, 30, 100, 1000][::order]
    search = GridSearchCV(Ridge(), {"alpha": alphas}, refit="one-se").fit(X, Y)
    scores = np.array([cross_val_score(Ridge(alpha), X, Y) for alpha in alphas])
    means = scores.mean(axis=1)
    reach = means.max() - scores[means.argmax()].std(ddof=1) / np.sqrt(5)
    expected = max(np.compress(means >= reach, alphas))
    assert search.best_estimator_.alpha == expected != alphas[means.argmax()]
    assert search.best_score_ == pytest.approx(means[alphas.index(expected)])


@pytest.mark.parametrize("columns", [4, 14, 30, 60, 259, 260])
def test_the_estimate_is_the_one_that_select_gives(columns):
    X, y = make_regression(60, columns, noise=30, random_state=0)
    cv, options = GroupKFold(4), {"groups": GROUPS}
    search = GridSearchCV(*RIDGE, cv=cv, scoring="neg_mean_squared_error").fit(X, y, **options)
    expected = outsample.select(outsample.grid(*RIDGE), X, y, cv=cv, metric="mse", n_jobs=1, **options).estimate
    X[:] = y[:] = 0
    assert pickle.loads(pickle.dumps(search)).estimate_.summary() == pytest.approx(expected.summary())


def test_a_pickle_holds_the_estimate_and_no_rows():
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2]})
    with pytest.raises(NotFittedError):
        _ = search.estimate_
    many = make_classification(4000, 4, random_state=0)
    content = pickle.dumps(search.fit(*many))
    assert len(content) < 8000
    assert pickle.loads(content).estimate_ == search.estimate_
    assert not hasattr(clone(search), "estimate_")


@pytest.mark.parametrize(
    "options", [{"scoring": "neg_max_error"}, {"scoring": lambda model, X, y: 0}, {"refit": lambda results: 0}]
)
def test_a_missing_estimate_says_why(options):
    with pytest.raises(AttributeError, match="no `estimate_`, because"):
        _ = GridSearchCV(*RIDGE, **options).fit(X, Y).estimate_


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "search",
    [
        GridSearchCV(Ridge(), {"alpha": [0.1, 1.0]}, cv=2, error_score="raise"),
        RandomizedSearchCV(
            LogisticRegression(), {"C": [0.1, 1.0]}, n_iter=2, cv=2, error_score="raise", random_state=0
        ),
    ],
)
def test_estimator_checks_pass_as_they_do_for_scikit_learns(search):
    def failures(estimator):
        return {
            check["check_name"]: check["exception"]
            for check in check_estimator(estimator, on_fail=None)
            if check["status"] == "failed"
        }

    settings = {name: value for name, value in search.get_params(deep=False).items() if name != "checkpoint"}
    ours, theirs = failures(search), failures(getattr(model_selection, type(search).__name__)(**settings))
    assert not {name: error for name, error in ours.items() if name not in theirs}
