import os
import socket
import sys
import threading
import time

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.linear_model import Ridge

from outsample import GridSearchCV, InputError, grid, select
from outsample.engine import cluster
from outsample.engine.cluster import on_cluster
from outsample.engine.ledger import CRASH

distributed = pytest.importorskip("distributed")
ALPHAS = {"alpha": [0.1, 1, 10, 100]}


@pytest.fixture(scope="module")
def client():
    """A scheduler and two worker processes. Dask serves health pages even with no dashboard, so they get a host too."""
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    scheduler = {"cls": distributed.Scheduler, "options": {**local, "port": 0, "allowed_failures": 0}}
    workers = {name: {"cls": distributed.Nanny, "options": {**local, "nthreads": 1}} for name in "ab"}
    with distributed.SpecCluster(workers, scheduler) as started, distributed.Client(started) as connected:
        connected.wait_for_workers(2)
        yield connected


def test_the_cluster_listens_on_this_machine_only(client):
    psutil = pytest.importorskip("psutil")
    processes = [psutil.Process(pid) for pid in (os.getpid(), *client.run(os.getpid).values())]
    listening = [link for process in processes for link in process.net_connections() if link.status == "LISTEN"]
    assert {link.laddr.ip for link in listening} == {"127.0.0.1"}


def test_the_fits_run_there_and_the_data_goes_once(client, predict, assert_same, log, monkeypatch):
    sent, scatter = [], client.scatter
    monkeypatch.setattr(client, "scatter", lambda data, **options: sent.append(data) or scatter(data, **options))
    models = [grid(log.model(seconds=0.05), ALPHAS), grid(Ridge(), ALPHAS)]
    with parallel_config(backend="dask"):
        found = predict(models, n_jobs=None)
    assert set(log.take()) == set(client.run(os.getpid).values())
    assert len(sent) == 1
    assert_same(found, predict(models))


def test_a_race_runs_there(client, log, rows, assert_same):
    models = grid(log.model(), {"alpha": [0.1, 0.2, 1000, 10_000]})
    with parallel_config(backend="dask"):
        found = select(models, *rows, cv=2, race=True).predictions
    assert log.take().count(os.getpid()) == 1  # the final fit
    expected = select(models, *rows, cv=2, race=True, n_jobs=1).predictions
    assert_same(found, expected)
    assert found.dropped == expected.dropped != {}


def test_a_search_follows_the_context(client, log, rows):
    with on_cluster(client.scheduler.address):
        GridSearchCV(log.model(), ALPHAS, refit=False).fit(*rows)
    processes = log.take()
    assert len(processes) == 20
    assert os.getpid() not in processes


def test_a_worker_killed_mid_run_changes_nothing(client, predict, assert_same, log):
    models, before = grid(log.model(), ALPHAS), set(client.run(os.getpid).values())
    log.stop_after(5, "kill")
    with on_cluster(client.scheduler.address):
        found = predict(models, n_jobs=None)
    log.take()
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before
    assert_same(found, predict(models))


def test_a_candidate_that_kills_workers_costs_only_itself(client, predict, log):
    with on_cluster(client.scheduler.address):
        found = predict(grid(log.model(deadly=10), ALPHAS), cv=0.2, n_jobs=None)
    assert found.errors == {2: CRASH}


def test_a_lost_scheduler_is_named_and_the_finished_fits_are_kept(script, predict, log, tmp_path):
    server = script(
        "import asyncio, distributed\n"
        "local = {'host': '127.0.0.1', 'dashboard_address': '127.0.0.1:0', 'dashboard': False}\n"
        "async def main():\n"
        "    async with distributed.Scheduler(port=0, **local) as scheduler:\n"
        "        async with distributed.Worker(scheduler.address, nthreads=1, **local):\n"
        "            open('address', 'w').write(scheduler.address)\n"
        "            await asyncio.sleep(300)\n"
        "asyncio.run(main())\n"
    )
    address, models = tmp_path / "address", grid(log.model(seconds=0.2), ALPHAS)
    while server.poll() is None and not (address.exists() and address.read_text()):
        time.sleep(0.05)

    def kill_after_four_fits():
        while server.poll() is None and len((tmp_path / "fits").read_text().split()) < 4:
            time.sleep(0.02)
        server.kill()

    threading.Thread(target=kill_after_four_fits).start()
    with pytest.raises(InputError, match="scheduler was lost"), on_cluster(address.read_text()):
        predict(models, n_jobs=None, checkpoint=tmp_path / "saved")
    log.take()
    predict(models, checkpoint=tmp_path / "saved")
    assert 0 < len(log.take()) < 12


def test_an_address_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        for address in (f"tcp://127.0.0.1:{port}", f"nonsense://127.0.0.1:{port}", ""):
            with pytest.raises(InputError, match="No Dask scheduler answers"), on_cluster(address):
                pass


def test_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"outsample\[dask\]"), on_cluster(""):
        pass


def test_auto_stops_and_blends_on_a_cluster_as_it_does_here(client):
    X = np.random.default_rng(0).normal(size=(150, 3))
    y = X[:, 0] * (X[:, 1] > 0) + np.sin(2 * X[:, 2])
    here = select("auto", X, y, cv=3, n_jobs=1)
    with parallel_config(backend="dask"):
        there = select("auto", X, y, cv=3)
    assert there.best == here.best
    np.testing.assert_allclose(there.predictions.values, here.predictions.values)
