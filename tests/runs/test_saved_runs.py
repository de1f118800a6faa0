import json
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import outsample
from outsample import InputError
from outsample.fitting.study import prepare
from outsample.models.families import FAMILIES
from outsample.runs import folder
from outsample.runs.model import RunWarning, load_model, model_files
from outsample.runs.recipe import build_recipe, write_recipe

FIXTURE = Path(__file__).with_name("format-1") / "plain"
RIDGES = outsample.grid(Ridge(), {"alpha": [0.1, 10, 1000]})


def clinic(n=60, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "record_id": [f"secret-{at}" for at in range(n)],
            "dose": np.where(np.arange(n) == 3, np.nan, rng.uniform(1, 9, n)),
            "ward": rng.choice(["North", "South", "007"], n),
            "seen": pd.date_range("2024-01-01", periods=n, freq="D"),
            "patient": np.arange(n) // 3,
            "weight": rng.uniform(1, 2, n),
        }
    )
    return table.assign(stay=table["dose"].fillna(5) + 3 * (table["ward"] == "North") + rng.uniform(0, 2, n))


def numbers(n=60, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, X[:, 0] + rng.normal(size=n)


def select(*arguments, **options):
    return outsample.select(*arguments, **{"n_jobs": 1, "cv": 3} | options)


def reloaded(result, place, **options):
    return outsample.load(result.save(place / "run"), **options)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    result = select(["linear", "tree"], clinic(), "stay", groups="patient", sample_weight="weight", test=0.2)
    return result, result.save(tmp_path_factory.mktemp("runs") / "run")


@pytest.fixture
def run(saved, tmp_path):
    return shutil.copytree(saved[1], tmp_path / "run")


def assert_same(loaded, result, X):
    assert str(loaded) == str(result)
    assert loaded.to_dict() == result.to_dict()
    assert (loaded.checks, loaded.versions, loaded.best_params) == (result.checks, result.versions, result.best_params)
    pd.testing.assert_frame_equal(loaded.table, result.table)
    pd.testing.assert_frame_equal(loaded.fold_scores, result.fold_scores)
    np.testing.assert_array_equal(loaded.predict(X), result.predict(X))
    bounds = "predict_interval" if result.task == "regression" else "predict_set"
    np.testing.assert_equal(getattr(loaded, bounds)(X), getattr(result, bounds)(X))
    other = "mae" if result.task == "regression" else "f1"
    for ask in (lambda s: s.score(other), lambda s: s.compare(0, len(s.table) - 1), lambda s: s.exceedance()):
        assert ask(loaded).to_dict() == ask(result).to_dict()
    for member in ("importance", "coverage", "calibration"):
        assert getattr(loaded, member)().to_dict() == getattr(result, member)().to_dict()


def test_a_loaded_run_is_the_same_selection(saved, tmp_path):
    result, path = saved
    loaded = outsample.load(path)
    assert_same(loaded, result, clinic(seed=1))
    assert_same(reloaded(loaded, tmp_path), result, clinic(seed=1))
    assert json.loads((path / "results.json").read_text()) == result.to_dict()
    assert len(loaded.plot().axes) == 2


def shortfall(y, f):
    return np.maximum(y - f, 0)


X, Y = numbers()
WORDS = np.array([f"{'good' if value > 0 else 'bad'} thing {at % 4}" for at, value in enumerate(Y)], dtype=object)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=["u", "v", "w"] * 20)
ENCODE = make_column_transformer(
    (OneHotEncoder(), ["kind"]), (StandardScaler(), make_column_selector(dtype_include="number"))
)
CASES = {
    "time": (RIDGES, X, Y, {"time": np.arange(60), "cv": "auto"}),
    "leave-one-out": (RIDGES, X, Y, {"cv": "loo", "rule": "one-se", "interval": "wald"}),
    "splitter": (RIDGES, X, Y, {"cv": ShuffleSplit(4, test_size=0.3), "metric": "neg_median_absolute_error"}),
    "own metric": (RIDGES, X, Y, {"metric": outsample.Metric("shortfall", loss=shortfall, range=(0, np.inf))}),
    "threshold": (LogisticRegression(), X, np.where(Y > 1, "ill", "well"), {"metric": "auc"}),
    "three classes": (SVC(probability=False), X, np.digitize(Y, [-0.5, 0.5]), {"cv": outsample.Folds(2, repeats=2)}),
    "sparse": ("ridge", sparse.random_array((60, 1200), density=0.05, rng=0).tocsr(), Y, {}),
    "polars": ("linear", pl.DataFrame(FRAME.to_dict("list")), Y > 0, {}),
    "text": (make_pipeline(TfidfVectorizer(), LogisticRegression()), WORDS, Y > 0, {}),
    "pipeline": (make_pipeline(ENCODE, SelectKBest(f_regression, k=2), KNeighborsRegressor()), FRAME, Y, {}),
    "best subset": (outsample.BestSubsetRegressor(), FRAME, Y, {}),
}


@pytest.mark.parametrize("case", ["time", "leave-one-out", "splitter", "own metric", "threshold", "sparse", "polars"])
def test_every_kind_of_study_survives(case, tmp_path):
    models, X, y, options = CASES[case]
    result = select(models, X, y, **options)
    assert_same(reloaded(result, tmp_path), result, X)


@pytest.mark.parametrize("case", ["three classes", "text", "pipeline", "best subset"])
def test_common_estimators_need_no_consent_and_can_be_refitted(case, tmp_path):
    models, X, y, options = CASES[case]
    result = select(models, X, y, **options)
    with warnings.catch_warnings(action="error", category=RunWarning):
        loaded = reloaded(result, tmp_path)
    assert "rows" in json.loads((tmp_path / "run" / "model.json").read_text())
    np.testing.assert_array_equal(loaded.predict(X), result.predict(X))
    np.testing.assert_array_equal(loaded.refit(X, y).predict(X), result.predict(X))


@pytest.mark.parametrize("task", ["regression", "two classes", "three classes"])
def test_every_family_is_stored_and_rebuilt_with_the_fixed_list(task):
    table = clinic().assign(remark=[f"seen by doctor {at % 30} on day {at}" for at in range(60)])
    y = table.pop("stay")
    y = y if task == "regression" else pd.qcut(y, 2 + (task == "three classes"), labels=False).astype(str)
    study = prepare([name for name in FAMILIES if name != "poisson" or task == "regression"], table, y)
    data, models = study.data, [each.build() for each in {c.family: c for c in study.candidates[::-1]}.values()]
    for model in models:
        rebuilt = build_recipe(write_recipe(model), ()).fit(data.X, data.target.labels)
        files = model_files(model.fit(data.X, data.target.labels), data.X, data.columns, data.target)
        assert "rows" in json.loads(files["model.json"]), files["model.json"]
        np.testing.assert_array_equal(load_model(files, data.target, ()).predict(table), model.predict(table))
        np.testing.assert_array_equal(rebuilt.predict(table), model.predict(table))


def test_a_run_holds_no_feature_rows(saved):
    content = b"".join(path.read_bytes() for path in saved[1].iterdir())
    assert b"secret-" not in content
    for dose in clinic()["dose"].dropna():
        assert np.float64(dose).tobytes() not in content
        assert repr(dose).encode() not in content


def test_what_needs_the_rows_says_so(saved):
    loaded = outsample.load(saved[1])
    for ask in (loaded.thorough, lambda: loaded.predict_interval(clinic(), method="cv+")):
        with pytest.raises(InputError, match="training rows"):
            ask()


def test_thorough_results_are_kept(tmp_path):
    result = select(RIDGES, X, Y)
    found, loaded = result.thorough(), reloaded(result, tmp_path)
    assert found.shuffle_test.p_value == outsample.shuffle_test(RIDGES, X, Y, cv=3, shuffles=199, n_jobs=1).p_value
    for name, part in vars(loaded.thorough()).items():
        assert part.to_dict() == getattr(found, name).to_dict()
        assert part.plot().axes


def test_nothing_is_replaced_unasked(saved, run, tmp_path):
    (run / "mine.csv").write_text("kept")
    with pytest.raises(InputError, match="already exists"):
        saved[0].save(run)
    with pytest.raises(InputError, match="not a saved run"):
        saved[0].save(tmp_path, overwrite=True)
    select(Ridge(), X, Y).save(run, overwrite=True)
    assert (outsample.load(run).best, (run / "mine.csv").read_text()) == ("Ridge", "kept")
    assert list(tmp_path.iterdir()) == [run]


def test_a_full_disk_leaves_the_old_run_and_no_litter(saved, run, monkeypatch):
    def full(path, content):
        path.write_bytes(content[:10])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(folder, "write_new", full)
    with pytest.raises(InputError, match="No space"):
        saved[0].save(run, overwrite=True)
    assert list(run.parent.iterdir()) == [run]
    assert str(outsample.load(run)) == str(saved[0])


def test_a_model_that_cannot_be_stored_does_not_cost_the_results(tmp_path):
    result = select(make_pipeline(FunctionTransformer(lambda X: X**2), Ridge()), X, Y)
    with pytest.warns(RunWarning, match="cannot be stored"):
        loaded = reloaded(result, tmp_path)
    assert str(loaded) == str(result)
    with pytest.raises(InputError, match="holds no model"):
        loaded.predict(X)


def test_own_code_needs_consent_and_is_not_imported_without_it(tmp_path, monkeypatch):
    (tmp_path / "own_steps.py").write_text("def cube(X):\n    return X**3\n")
    monkeypatch.syspath_prepend(tmp_path)
    result = select(make_pipeline(FunctionTransformer(__import__("own_steps").cube), Ridge()), X, Y)
    with pytest.warns(RunWarning, match="own_steps.cube"):
        loaded = reloaded(result, tmp_path)
    del sys.modules["own_steps"]
    for ask in (lambda: loaded.predict(X), lambda: loaded.refit(X, Y)):
        with pytest.raises(InputError, match=r"own_steps\.cube.*--trust"):
            ask()
    assert "own_steps" not in sys.modules
    trusted = outsample.load(tmp_path / "run", trust=["own_steps.cube"])
    np.testing.assert_array_equal(trusted.predict(X), result.predict(X))
    np.testing.assert_array_equal(trusted.refit(X, Y).predict(X), result.predict(X))


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def as_if_upgraded(facts):
    facts["scikit-learn"] = "0.1"
    facts["answers"]["items"][0] += 0.01


@pytest.mark.parametrize(
    "spoil", [lambda run: edit(run / "model.json", as_if_upgraded), lambda run: (run / "model.skops").write_text("?")]
)
def test_a_changed_model_points_to_refit_which_keeps_the_results(saved, run, spoil):
    spoil(run)
    loaded = outsample.load(run)
    with pytest.raises(InputError, match="outsample refit"):
        loaded.predict(clinic())
    loaded.refit(clinic()).save(run, overwrite=True)
    assert_same(outsample.load(run), saved[0], clinic(seed=1))


@pytest.mark.parametrize("name", ["run.json", "arrays.npz"])
def test_a_damaged_run_is_refused(run, name):
    (run / name).write_bytes((run / name).read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        outsample.load(run)


def test_a_newer_format_and_a_stray_folder_are_refused(run):
    edit(run / "run.json", lambda content: content.update(format=3))
    with pytest.raises(InputError, match="Upgrade"):
        outsample.load(run)
    with pytest.raises(InputError, match="not a saved run"):
        outsample.load(run.parent)


def test_refit_on_other_rows_is_a_plain_fit_that_honours_the_roles(saved):
    result, table = saved[0], clinic(90, seed=2)
    refitted = outsample.load(saved[1]).refit(table.drop(columns="record_id").assign(extra=1).iloc[:, ::-1], n_jobs=1)
    plain = sklearn.clone(result.model)
    weights = {f"{path}sample_weight": table["weight"] for path in result._source.fitted.candidate.base.weighted}
    plain.fit(table[result.features], table["stay"], **weights)
    np.testing.assert_allclose(refitted.predict(table), plain.predict(table))
    assert (refitted.best, refitted.features) == (result.best, result.features)
    assert "new patients" in str(refitted)
    assert "chosen_earlier" in [note.code for note in refitted.notes]
    with pytest.raises(InputError, match="--group"):
        result.refit(table.drop(columns="patient"))


def test_a_refitted_guess_forgets_the_old_shares():
    result = select("baseline", X, Y > 1, metric="accuracy", cv=KFold(3))
    assert result.refit(X, Y > -1).predict(X).all()


def test_format_1_still_opens():
    loaded, table = outsample.load(FIXTURE), clinic()
    assert loaded.to_dict() == json.loads((FIXTURE / "results.json").read_text())
    assert loaded.score("mae").value < loaded.estimate.value
    assert "dose" in loaded.importance().table["name"].tolist()
    assert loaded.thorough().shuffle_test.p_value < 0.05
    expected = json.loads(FIXTURE.with_suffix(".json").read_text())
    # Only the version that stored the model is sure to load it. The recipe serves all.
    for usable in [loaded.refit(table), *[loaded] * (loaded.versions["scikit-learn"] == sklearn.__version__)]:
        np.testing.assert_allclose(usable.predict(table[:3]), expected["prediction"], rtol=1e-6)
        np.testing.assert_allclose(usable.predict_interval(table[:3]), expected["interval"], rtol=1e-6)


def test_a_refit_keeps_to_the_fewer_folds_of_its_run():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2, 400, 2))
    y = X.sum(axis=2) + rng.normal(size=(2, 400))
    chosen = outsample.select("auto", X[0], y[0])
    assert len(chosen.refit(X[1], y[1]).predictions.splits) == len(chosen.predictions.splits) == 5
