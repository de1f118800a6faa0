import functools
import logging
import resource
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from enum import Enum
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.tree import ExtraTreeRegressor

from outsample import Folds, GridSearchCV, InputError, RandomizedSearchCV, grid, select
from outsample.engine import fingerprint as fingerprints
from outsample.engine.checkpoint import Checkpoint
from outsample.fitting.study import prepare

ALPHAS = [0.1, 1, 10, 100]


def fingerprint(value):
    return fingerprints.fingerprint(value)[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


@pytest.mark.parametrize("steps", [[], [MinMaxScaler()]])
@pytest.mark.parametrize(("cv", "fits"), [(3, 12), ("loo", 240)])
def test_stopped_after_five_fits_it_does_the_rest(predict, assert_same, log, path, steps, cv, fits):
    models = grid(make_pipeline(*steps, log.model()), {"logged__alpha": ALPHAS})
    log.stop_after(5, "interrupt")
    with pytest.raises(KeyboardInterrupt):
        predict(models, cv=cv, checkpoint=path)
    assert len(log.take()) == 5
    resumed = predict(models, cv=cv, checkpoint=path)
    assert len(log.take()) == fits - 5
    assert_same(predict(models, cv=cv, checkpoint=path), resumed)
    assert not log.take()
    assert_same(resumed, predict(models, cv=cv))


def test_stopped_among_shuffled_targets(predict, assert_same, log, path, rows):
    targets = np.random.default_rng(0).permuted(np.tile(rows[1], (3, 1)), axis=1)
    models = grid(make_pipeline(SelectKBest(f_regression, k=2), log.model()), {"logged__alpha": ALPHAS})
    log.stop_after(18, "interrupt")
    with pytest.raises(KeyboardInterrupt):
        predict(models, targets=targets, checkpoint=path)
    log.take()
    assert_same(predict(models, targets=targets, checkpoint=path), predict(models, targets=targets))


def test_scores_failures_and_warnings_are_kept(predict, assert_same, rows, path):
    models = [grid(KNeighborsClassifier(), {"n_neighbors": [1, 5, 99]}), LogisticRegression(max_iter=1)]
    plain, _, restored = (
        predict(models, y=rows[1] > 0, metric="log_loss", checkpoint=file) for file in (None, path, path)
    )
    assert_same(restored, plain)
    assert plain.errors
    assert plain.notes


def test_after_kill_9_another_process_resumes(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, numpy as np, outsample\n"
        "from scipy.stats import uniform\n"
        "from sklearn.linear_model import Ridge\n"
        "from sklearn.model_selection import KFold\n"
        "class Own(Ridge):\n"
        "    def fit(self, X, y):\n"
        "        if os.path.exists('stop') and os.path.getsize('fits') == 5: os.kill(os.getpid(), 9)\n"
        "        with open('fits', 'a') as file: file.write('x' if 'a' in {'a', 'b', 'c'} else '')\n"
        "        return super().fit(X, y)\n"
        "X = np.random.default_rng(0).normal(size=(30, 2))\n"
        "cv = KFold(3, shuffle=True)\n"
        "outsample.RandomizedSearchCV(Own(), {'alpha': uniform()}, n_iter=4, cv=cv, refit=False, checkpoint='saved')"
        ".fit(X, X[:, 0])\n"
    )
    for name in ("stop", "fits"):
        (tmp_path / name).touch()
    assert subprocess.run([sys.executable, "script.py"], cwd=tmp_path).returncode == -signal.SIGKILL
    (tmp_path / "stop").unlink()
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "fits").stat().st_size == 12


def test_a_full_disk_stops_the_run_and_loses_nothing(predict, assert_same, log, path):
    models = grid(log.model(), {"alpha": ALPHAS})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(InputError, match="free space"):
            predict(models, checkpoint=path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    before = len(log.take())
    resumed = predict(models, checkpoint=path)
    assert 1 < before == 13 - len(log.take())  # the fit that could not be written is done twice
    assert_same(resumed, predict(models))


@pytest.mark.parametrize(("how", "remembered"), [("memory", False), ("value", True)])
def test_only_the_candidates_own_failures_are_remembered(predict, log, path, how, remembered):
    log.stop_after(2, how)
    assert predict(log.model(), checkpoint=path).errors
    log.take()
    assert bool(predict(log.model(), checkpoint=path).errors) == remembered


def test_changes_start_again_and_one_file_serves_all(predict, log, path, rows, monkeypatch):
    X, y = rows
    nudged = X.copy()
    nudged[30, 1] += 1e-12
    variants = [{}, {"X": nudged}, {"y": y + 1}, {"rng": 1}, {"sample_weight": np.arange(1, 61)}]
    for fits in (3, 0):
        for variant in variants:
            predict(log.model(), checkpoint=path, **variant)
            assert len(log.take()) == fits
    predict(log.model(alpha=2), checkpoint=path)
    monkeypatch.setattr(sklearn, "__version__", "99")
    predict(log.model(), checkpoint=path)
    assert len(log.take()) == 6


@pytest.mark.parametrize("scoring", ["r2", lambda model, X, y: {"a": model.score(X, y), "b": np.float32(1)}])
@pytest.mark.parametrize("search_class", [GridSearchCV, RandomizedSearchCV])
@pytest.mark.filterwarnings("ignore:The total space")
def test_a_search_resumes_on_either_path(log, rows, path, scoring, search_class):
    options = {"cv": 3, "scoring": scoring, "refit": False, "return_train_score": True}
    search = search_class(log.model(), {"alpha": ALPHAS}, checkpoint=path, **options)
    log.stop_after(5, "interrupt")
    with pytest.raises(KeyboardInterrupt):
        search.fit(*rows)
    log.take()
    resumed = search.fit(*rows).cv_results_
    assert len(log.take()) == 7
    for name, values in search.set_params(checkpoint=None).fit(*rows).cv_results_.items():
        assert "time" in name or np.array_equal(values, resumed[name])


def test_jobs_that_create_one_checkpoint_together_all_run(tmp_path):
    together = threading.Barrier(4, timeout=60)

    def job(key):
        for round in range(40):
            together.wait()
            with closing(Checkpoint(tmp_path / f"saved{round}", key)) as checkpoint:
                checkpoint.add(key)
                assert [facts for facts, _ in checkpoint.records()] == [key]

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(job, "abcd"))


SHIFTED = """
import importlib, os, sys, numpy as np, own_settings
from sklearn.dummy import DummyRegressor
SETTINGS, shift = {{"shift": {0}}}, {0}
def read(module):
    return module.SHIFT
def marked():
    pass
marked.shift = {0}
class Shifted(DummyRegressor):
    shifts = [{0}] if "shifts" in '''{1}''' else None
    def fit(self, X, y):
        global shift
        {1}
        return super().fit(X, y * 0 + found)
"""


@pytest.mark.parametrize(
    "reading",
    [
        "found = SETTINGS.setdefault('shift', 0)",
        "SETTINGS['fitted'] = True; found = SETTINGS['shift']",
        "found = shift = shift + 0",
        "self.shifts.append(0); found = self.shifts[0]",
        "found = marked.shift",
        "found = read(own_settings)",
        "found = getattr(own_settings, 'shift'.upper())",
        "import own_late; found = own_late.SHIFT",
        "from own_package import inner; found = inner.SHIFT",
        "import own_package.inner as inner; found = inner.SHIFT",
        "found = importlib.import_module('own_late').SHIFT",
        "found = sys.modules['own_settings'].SHIFT",
        "found = globals()['shift']",
        "found = eval('shift')",
        "found = int(os.environ['OWN_SHIFT'])",
        "found = np.loadtxt('shift.txt')",
    ],
)
def test_a_changed_setting_never_gives_the_old_score(predict, path, tmp_path, monkeypatch, reading):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "own_package").mkdir()
    for shift in (1, 22):
        for name in ("own_settings", "own_late", "own_package/inner"):
            (tmp_path / f"{name}.py").write_text(f"SHIFT = {shift}")
        (tmp_path / "shift.txt").write_text(str(shift))
        monkeypatch.setenv("OWN_SHIFT", str(shift))
        monkeypatch.syspath_prepend(tmp_path)
        namespace = {"__name__": "script"}
        exec(SHIFTED.format(shift, reading), namespace)
        found = predict(namespace["Shifted"](), checkpoint=path)
        for name in [name for name in sys.modules if name.startswith("own_")]:
            del sys.modules[name]
        assert (found.values == shift).all()


def test_an_import_inside_a_function_does_not_stop_resuming(tmp_path, monkeypatch):
    def uses_imports():
        import colorsys

        import own_helper
        import sklearn.manifold

        return colorsys, own_helper, sklearn.manifold

    (tmp_path / "own_helper.py").write_text("def helper(): return 1")
    monkeypatch.syspath_prepend(tmp_path)
    before = fingerprint(uses_imports)
    uses_imports()
    assert fingerprint(uses_imports) == before
    del sys.modules["own_helper"]


def test_a_value_that_cannot_be_seen_into_never_matches():
    hidden, lock = (number for number in (1, 2)), threading.Lock()
    assert fingerprint(hidden) != fingerprint(hidden)
    assert fingerprint(lock) == fingerprint(threading.Lock())


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_the_digest_is_sure_of_the_boosting_libraries(library):
    module = pytest.importorskip(library)
    model = next(getattr(module, name) for name in dir(module) if name.endswith("Regressor") and "RF" not in name)
    assert fingerprint(model(max_depth=2)) == fingerprint(model(max_depth=2)) != fingerprint(model(max_depth=3))


def test_the_digest_is_sure_of_our_families_and_of_common_classes(rows):
    class Mode(Enum):
        FAST = 1

    class Pair(NamedTuple):
        left: int = 0

    @dataclass
    class Settings:
        mode: Mode = Mode.FAST
        pair: type = Pair

    class Own(TransformerMixin, BaseEstimator):
        def transform(self, X):
            logging.getLogger("own").info("transforming")
            return np.log1p(X), Settings, helper()

    @functools.cache
    def helper():
        return 1

    table = pd.DataFrame(rows[0]).assign(word=["a", "b"] * 30).rename(columns=str)
    for value in (
        [base.estimator for base in {each.base for each in prepare("auto", table, rows[1]).candidates}],
        Own(),
    ):
        assert fingerprint(value) == fingerprint(value)


def test_another_global_seed_starts_again(rows, path):
    search, original = GridSearchCV(ExtraTreeRegressor(), {}, checkpoint=path), np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.MT19937())
    scores = []
    for seed in (0, 1, 0):
        np.random.seed(seed)  # noqa: NPY002
        scores.append(search.fit(*rows).best_score_)
    np.random.set_bit_generator(original)
    assert scores[0] == scores[2] != scores[1]


def other_database(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE work (job)")


@pytest.mark.parametrize("write", [lambda path: path.write_text("a,b\n1,2\n"), other_database])
def test_another_file_is_refused_and_left_alone(predict, path, write):
    write(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match="not a checkpoint"):
        predict(Ridge(), checkpoint=path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_folder_a_flag_and_a_damaged_file_are_refused(predict, path):
    predict(Ridge(), checkpoint=path)
    path.write_bytes(path.read_bytes()[:100] + b"\xff" * 9000)
    for bad, words in ((path.parent, "not a checkpoint"), (True, "path of a file"), (path, "damaged")):
        with pytest.raises(InputError, match=words):
            predict(Ridge(), checkpoint=bad)


SOURCE = """
from sklearn.linear_model import Ridge
SHIFT, OPTIONS, calls, total = 1, {"scale": 2}, [], 0
def helper(value, power=3):
    return value ** power + SHIFT
class Parent(Ridge):
    limit = 4
class Own(Parent):
    fits = 0
    def fit(self, X, y):
        global total
        total += 1
        Own.fits += 1
        calls.append(len(X))
        return super().fit(X * OPTIONS["scale"], [helper(value) + 5 for value in y])
    @property
    def extra(self):
        return 6
"""


def own_estimator(source):
    namespace = {"__name__": "script"}
    exec(source, namespace)
    return namespace["Own"]()


@pytest.mark.parametrize("digit", "123456")
def test_the_fingerprint_sees_the_users_code(digit):
    assert fingerprint(own_estimator(SOURCE.replace(digit, "9", 1))) != fingerprint(own_estimator(SOURCE))


def test_the_fingerprint_ignores_comments_and_sees_counters(rows):
    used = own_estimator("# a comment\n" + SOURCE)
    assert fingerprint(used) == fingerprint(own_estimator(SOURCE))
    type(used)().fit(*rows)
    assert fingerprint(used) != fingerprint(own_estimator(SOURCE))


@pytest.mark.parametrize(
    "body",
    [
        "model.alpha = alpha",
        "model.inner.alpha[0] = alpha",
        "return alpha.add(model)",
        "return (alpha * 2).add(model)",
        "return (lambda alpha: alpha.append(1))([]), alpha",
        "return package.module.value",
    ],
)
def test_the_fingerprint_sees_values_that_only_look_altered_or_lie_deep(body):
    def function(value):
        package = ModuleType("package")
        package.module = ModuleType("package.module")
        package.module.value, package.module.package = value, package
        namespace = {"__name__": "script", "alpha": pd.Series([value]), "package": package}
        exec(f"def use(model): {body}", namespace)
        return namespace["use"]

    assert fingerprint(function(1)) == fingerprint(function(1)) != fingerprint(function(2))


def test_the_fingerprint_tells_values_apart():
    def values():
        yield from (1, 1.0, True, "1", [1], (1,), {1}, np.ones(1), np.ones(1, int), np.ones((1, 1)), np.log, np.exp)
        yield from (np.array([cell], object) for cell in (1, "1", None, pd.Timestamp("2020-01-01")))
        yield from (pd.DataFrame({name: [cell]}) for name in "ab" for cell in (1, 2, "1"))
        yield from (pd.DataFrame({"a": pd.Categorical(["x"], order)}) for order in (["x", "y"], ["y", "x"]))
        yield from (pl.DataFrame({"a": [cell]}) for cell in (1, 2, "1"))
        yield from (sparse.csr_array(row) for row in ([[0, 1]], [[1, 0]]))
        yield from map(lambda factor: FunctionTransformer(lambda X: X * factor), (1, 2))
        yield from (np.random.RandomState(seed) for seed in (1, 2))

    prints = [fingerprint(value) for value in values()]
    assert len(set(prints)) == len(prints)
    assert prints == [fingerprint(value) for value in values()]


def test_a_race_resumes_in_its_later_heats(log, rows, tmp_path):
    models = grid(log.model(), {"alpha": [0.1, 0.2, 1000, 10_000]})
    expected = select(models, *rows, cv=Folds(2, repeats=2), race=True, n_jobs=1)
    whole = len(log.take())
    assert expected.predictions.dropped
    options = {"cv": Folds(2, repeats=2), "race": True, "n_jobs": 1, "checkpoint": tmp_path / "race"}
    log.stop_after(whole - 2, "interrupt")
    with pytest.raises(KeyboardInterrupt):
        select(models, *rows, **options)
    log.take()
    resumed = select(models, *rows, **options)
    assert len(log.take()) == 2
    assert (resumed.predictions.dropped, resumed.estimate) == (expected.predictions.dropped, expected.estimate)
