import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from joblib import cpu_count, parallel_config
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_info

from outsample import GridSearchCV, InputError, grid
from outsample.engine import progress, schedule
from outsample.engine.checkpoint import Checkpoint
from outsample.engine.ledger import CRASH

ALPHAS = {"alpha": [0.1, 1, 10, 100]}
two_cores = pytest.mark.skipif(cpu_count() < 2, reason="one core needs no workers")


class Reporter(RegressorMixin, BaseEstimator):
    """Predicts whatever `ask` says in the process that fits it."""

    def __init__(self, ask):
        self.ask = ask

    def fit(self, X, y):
        self.answer_ = self.ask()
        return self

    def predict(self, X):
        return np.full(len(X), float(self.answer_))


def behind(transformer, model):
    return grid(make_pipeline(transformer, model), {"logged__alpha": ALPHAS["alpha"]})


@pytest.mark.parametrize("cv", [3, "loo"])
def test_workers_give_the_serial_result(predict, assert_same, log, cv):
    models = [behind(MinMaxScaler(), log.model()), Ridge(), grid(KNeighborsRegressor(), {"n_neighbors": [3, 99]})]
    serial = predict(models, cv=cv)
    fits = len(log.take())
    assert_same(predict(models, cv=cv, n_jobs=2), serial)
    processes = log.take()
    assert len(processes) == fits
    assert os.getpid() not in processes
    assert list(serial.errors) == [6]


def test_shuffled_targets_behind_a_supervised_transformer(predict, assert_same, log, rows):
    targets = np.random.default_rng(0).permuted(np.tile(rows[1], (3, 1)), axis=1)
    models = behind(SelectKBest(f_regression, k=2), log.model())
    assert_same(predict(models, targets=targets, n_jobs=2), predict(models, targets=targets))


def test_large_arrays_reach_the_workers(predict, assert_same, log):
    X = np.asfortranarray(np.random.default_rng(0).normal(size=(20_000, 10)))
    assert_same(predict(log.model(), X, X[:, 0], n_jobs=2), predict(log.model(), X, X[:, 0]))


def test_workers_are_reused_between_calls(predict, log):
    for _ in range(3):
        predict(grid(log.model(), ALPHAS), n_jobs=2)
    assert len(set(log.take())) <= 2


def test_a_small_job_stays_in_this_process(predict, log, monkeypatch):
    monkeypatch.setattr(schedule, "WORTH_SENDING_SECONDS", 30)
    predict(grid(log.model(), ALPHAS), n_jobs=None)
    assert set(log.take()) == {os.getpid()}


@two_cores
def test_a_slow_job_moves_to_the_workers_and_repeats_no_fit(predict, assert_same, log):
    serial = predict(behind(MinMaxScaler(), log.model()), cv=5)
    predict(log.model(), n_jobs=-1)
    log.take()
    assert_same(predict(behind(MinMaxScaler(), log.model(seconds=0.1)), cv=5, n_jobs=None), serial)
    processes = log.take()
    assert len(processes) == 20
    assert len(set(processes)) > 1


@two_cores
def test_a_costly_model_on_a_large_table_goes_straight_to_the_workers(predict, log):
    X = np.random.default_rng(0).normal(size=(schedule.SLOW_FIT_CELLS // 10, 10))
    predict(log.model(), X, X[:, 0], n_jobs=None)
    assert os.getpid() not in log.take()


def test_a_candidate_with_workers_of_its_own_keeps_the_cores(predict, log, monkeypatch):
    monkeypatch.setattr(schedule, "WORTH_STARTING_SECONDS", 0)
    predict([grid(log.model(seconds=0.05), ALPHAS), KNeighborsRegressor(n_jobs=2)], n_jobs=None)
    assert set(log.take()) == {os.getpid()}


def test_joblibs_context_can_forbid_workers(predict, log):
    with parallel_config(backend="sequential"):
        predict(log.model(), n_jobs=2)
    assert set(log.take()) == {os.getpid()}


def test_workers_share_the_threads_and_keep_the_configuration(predict, monkeypatch):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        if os.environ.get(name, "1") != "1":
            monkeypatch.delenv(name)
    threads = Reporter(lambda: max(pool["num_threads"] for pool in threadpool_info()))
    with config_context(working_memory=77):
        values = predict([threads, Reporter(lambda: get_config()["working_memory"])], n_jobs=2).values
    assert values[0].max() <= max(1, cpu_count() // 2)
    assert (values[1] == 77).all()


def test_what_cannot_be_pickled_or_unpickled_runs_here(predict):
    lock, parent = threading.Lock(), os.getpid()

    class StaysHome:
        def __call__(self):
            return os.getpid()

        def __getstate__(self):
            return True

        def __setstate__(self, state):
            assert os.getpid() == parent

    for ask in (lambda: lock.locked() or os.getpid(), StaysHome()):
        assert (predict(Reporter(ask), n_jobs=2).values == parent).all()


def test_estimators_from_a_script_and_from_a_loaded_file(tmp_path):
    model = (
        "import os, numpy as np\n"
        "from sklearn.dummy import DummyRegressor\n"
        "class Own(DummyRegressor):\n"
        "    def predict(self, X): return np.full(len(X), os.getpid())\n"
    )
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "mine.py").write_text(model)
    script = model + (
        "import importlib.util, sys\n"
        "from outsample.core.splits import all_rows\n"
        "from outsample.fitting.study import prepare\n"
        "spec = importlib.util.spec_from_file_location('mine', 'elsewhere/mine.py')\n"
        "mine = sys.modules['mine'] = importlib.util.module_from_spec(spec)\n"
        "spec.loader.exec_module(mine)\n"
        "found = prepare([Own(), mine.Own()], np.eye(9), np.arange(9) / 2, n_jobs=2).predict(all_rows(9))\n"
        "assert not found.errors and (found.values != os.getpid()).all()\n"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_crash_costs_only_its_candidate(predict, log):
    serial = predict(behind(MinMaxScaler(), log.model()))
    found = predict(behind(MinMaxScaler(), log.model(deadly=10)), n_jobs=2)
    assert found.errors == {2: CRASH}
    np.testing.assert_array_equal(found.values[[0, 1, 3]], serial.values[[0, 1, 3]])


def test_a_crash_in_a_search_counts_as_failed_fits(log, rows):
    search = GridSearchCV(log.model(deadly=10), {"alpha": [1, 10]}, cv=2, n_jobs=2, error_score=-9)
    with pytest.warns(FitFailedWarning, match="crashed"):
        search.fit(*rows)
    assert search.cv_results_["mean_test_score"][1] == -9
    assert search.best_score_ > 0.8


SEGFAULT = """
import ctypes, resource, numpy as np, outsample
from sklearn.linear_model import Ridge
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
class Deadly(Ridge):
    def fit(self, X, y):
        if self.alpha == 10:
            ctypes.string_at(0)
        return super().fit(X, y)
X = np.random.default_rng(0).normal(size=(30, 2))
models = outsample.grid(Deadly(), {"alpha": [1, 10, 100]})
selection = outsample.select(models, X, X[:, 0], cv=2, checkpoint="saved")
assert selection.model.alpha == 1 and "crashed" in " ".join(map(str, selection.notes))
"""


def test_a_resumed_run_isolates_the_candidate_that_killed_it(script):
    assert script(SEGFAULT).wait() == -signal.SIGSEGV
    assert script(SEGFAULT).wait() == 0


@pytest.fixture
def after_a_crash(tmp_path, monkeypatch):
    """A checkpoint as another process leaves it by dying."""
    checkpoint = Checkpoint(tmp_path / "saved", "key")
    with monkeypatch.context() as patched:
        patched.setattr("outsample.engine.checkpoint._THIS_PROCESS", '"another"')
        running = checkpoint.running()
        running.__enter__()
    yield tmp_path / "saved"
    checkpoint.close()


@pytest.mark.parametrize("scoring", ["r2", lambda model, X, y: {"score": model.score(X, y)}])
def test_a_resumed_search_isolates_it_on_either_path(rows, after_a_crash, scoring):
    parent = os.getpid()

    class Deadly(Ridge):
        def fit(self, X, y):
            assert os.getpid() != parent
            return os._exit(1) if self.alpha == 10 else super().fit(X, y)

    options = {"cv": 2, "scoring": scoring, "refit": False, "error_score": -9, "checkpoint": after_a_crash}
    with pytest.warns(FitFailedWarning, match="crashed"):
        search = GridSearchCV(Deadly(), {"alpha": [10, 1]}, **options).fit(*rows)
    deadly, sound = search.cv_results_["mean_test_score"]
    assert (deadly, sound > 0.8) == (-9, True)


def test_one_job_by_request_stays_here_even_after_a_crash(predict, log, after_a_crash):
    predict(log.model(), n_jobs=1, checkpoint=after_a_crash)
    assert set(log.take()) == {os.getpid()}


SLEEPER = """
import pathlib, time, numpy as np, outsample
from sklearn.linear_model import Ridge
class Sleeper(Ridge):
    def fit(self, X, y):
        pathlib.Path("fitting").touch()
        time.sleep(300)
outsample.GridSearchCV(Sleeper(), {}, cv=[([0, 1], [2, 3])], n_jobs=2, scoring=%s).fit(np.eye(4), np.arange(4.0))
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(("how", "scoring"), [(signal.SIGTERM, "None"), (signal.SIGKILL, "lambda *_: 0")])
def test_busy_and_idle_workers_end_with_their_parent(script, tmp_path, how, scoring):
    psutil = pytest.importorskip("psutil")

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    parent = script(SLEEPER % scoring)
    eventually(lambda: parent.poll() is not None or (tmp_path / "fitting").exists())
    children = psutil.Process(parent.pid).children()
    assert len(children) >= 2
    parent.send_signal(how)
    eventually(lambda: all(map(has_ended, children)))


def test_the_users_own_initializer_still_runs(predict):
    with parallel_config(backend="loky", initializer=os.putenv, initargs=("OUTSAMPLE_MARK", "7")):
        found = predict(Reporter(lambda: subprocess.getoutput("echo $OUTSAMPLE_MARK")), n_jobs=2)
    assert (found.values == 7).all()


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all", True])
def test_bad_n_jobs(predict, n_jobs):
    with pytest.raises(InputError, match="n_jobs"):
        predict(DummyRegressor(), n_jobs=n_jobs)


@pytest.mark.parametrize(("wanted", "delay", "shown"), [(True, 0, True), (True, 60, False), (None, 0, False)])
def test_the_bar_needs_a_reader_and_a_moment(predict, log, capsys, monkeypatch, wanted, delay, shown):
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    predict(log.model(seconds=0.1), progress=wanted)
    out, err = capsys.readouterr()
    assert not out
    assert ("Fitting" in err) == shown
