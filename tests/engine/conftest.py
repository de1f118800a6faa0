import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge

from outsample.fitting.choice import make_design
from outsample.fitting.study import prepare


class Logged(RegressorMixin, BaseEstimator):
    """Ridge regression that logs the process of each fit. Once the log is as long as `<log>.stop` says, it stops."""

    def __init__(self, log, alpha=1.0, seconds=0.0, deadly=None):
        self.log, self.alpha, self.seconds, self.deadly = log, alpha, seconds, deadly

    def fit(self, X, y):
        if self.alpha == self.deadly:
            os.kill(os.getpid(), signal.SIGKILL)
        stop = Path(f"{self.log}.stop")
        if stop.exists():
            count, how = stop.read_text().split()
            if len(Path(self.log).read_text().split()) >= int(count):
                if how == "kill":
                    stop.unlink()
                    os.kill(os.getpid(), signal.SIGKILL)
                raise {"interrupt": KeyboardInterrupt, "memory": MemoryError, "value": ValueError}[how]
        with open(self.log, "a") as file:
            print(os.getpid(), file=file)
        time.sleep(self.seconds)
        self.model_ = Ridge(self.alpha).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.fixture
def log(tmp_path):
    """Makes logged estimators. `take()` returns the processes of the fits so far and resets everything."""
    path, stop = tmp_path / "fits", tmp_path / "fits.stop"
    path.touch()

    def take():
        processes = [int(line) for line in path.read_text().split()]
        path.write_text("")
        stop.unlink(missing_ok=True)
        return processes

    return SimpleNamespace(
        model=lambda **settings: Logged(str(path), **settings),
        stop_after=lambda count, how: stop.write_text(f"{count} {how}"),
        take=take,
    )


@pytest.fixture
def script(tmp_path):
    """Starts a Python script in the test's folder. Whatever is still running at the end is killed."""
    started = []

    def start(source):
        (tmp_path / "script.py").write_text(source)
        started.append(subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    return X, X @ [1, 2, 3] + rng.normal(size=60)


@pytest.fixture
def predict(rows):
    """Held-out predictions, with no final refit."""

    def run(models, X=rows[0], y=rows[1], cv=3, targets=None, **options):
        study = prepare(models, X, y, cv=cv, **{"n_jobs": 1, **options})
        return study.predict(make_design(study, cv).splits, targets=targets)

    return run


@pytest.fixture
def assert_same():
    def check(ours, theirs):
        np.testing.assert_array_equal(ours.values, theirs.values)
        np.testing.assert_array_equal(ours.scores, theirs.scores)
        assert (ours.routes, ours.errors, ours.notes) == (theirs.routes, theirs.errors, theirs.notes)

    return check
