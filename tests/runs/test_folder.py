import os
from itertools import count
from pathlib import Path

import pytest

import outsample
from outsample import InputError
from outsample.cli.app import main
from outsample.runs.folder import ARRAYS, MODEL, REPORT, RUN, read_folder, write_folder

OLD = {RUN: b"old", ARRAYS: b"old", MODEL: b"old"}
NEW = {RUN: b"new", ARRAYS: b"new", REPORT: b"new"}
SELECT = ["select", "--example", "iris", "--models", "linear", "--cv", "3", "--jobs", "1"]


def write_until_killed(run, step, monkeypatch):
    """Nothing on the disk changes after that many steps, not even to tidy up."""
    steps = count()

    def dying(function):
        def call(*arguments, **options):
            if next(steps) >= step:
                raise KeyboardInterrupt
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir", "mkdir", "fsync"):
            patch.setattr(os, name, dying(getattr(os, name)))
        try:
            write_folder(run, NEW, overwrite=True)
        except KeyboardInterrupt:
            return True
    return False


def test_a_kill_at_any_step_leaves_one_whole_run_and_the_users_files(tmp_path, monkeypatch):
    seen = []
    for step in count():
        run = write_folder(tmp_path / str(step), OLD, overwrite=False)
        (run / "mine.csv").write_text("kept")
        killed = write_until_killed(run, step, monkeypatch)
        seen.append(read_folder(run))
        assert (run / "mine.csv").read_text() == "kept"
        with pytest.raises(InputError, match="already exists"):
            write_folder(run, OLD, overwrite=False)
        assert read_folder(write_folder(run, OLD, overwrite=True)) == OLD
        if not killed:
            break
    assert min(seen.count(OLD), seen.count(NEW)) > 3
    assert seen == [OLD] * seen.count(OLD) + [NEW] * seen.count(NEW)


@pytest.mark.parametrize("checkpoint", ["ck", "work/ck"])
def test_the_checkpoint_may_lie_in_the_run(tmp_path, checkpoint):
    run = tmp_path / "run"
    main([*SELECT, "--out", str(run), "--checkpoint", str(run / checkpoint)])
    assert outsample.load(run).task == "classification"
    assert (run / checkpoint).is_file()


def test_a_mount_point_is_written_into_and_nothing_is_put_beside_it(tmp_path, monkeypatch):
    run, beside = tmp_path / "disk", []
    (run / "lost+found").mkdir(parents=True)
    node, select = run.stat().st_ino, outsample.select

    def watched(**arguments):
        result = select(**arguments)
        beside.extend(tmp_path.iterdir())
        return result

    monkeypatch.setattr(Path, "is_mount", lambda path: path == run)
    monkeypatch.setattr(outsample, "select", watched)
    for more in ([], ["--overwrite"]):
        main([*SELECT, "--out", str(run), *more])
    assert (run.stat().st_ino, set(beside)) == (node, {run})
    assert outsample.load(run).task == "classification"


@pytest.mark.parametrize(("out", "checkpoint"), [("run", "run"), ("run", "run/run.json"), ("file/run", "ck")])
def test_a_run_that_could_not_be_saved_stops_before_fitting(tmp_path, monkeypatch, out, checkpoint):
    (tmp_path / "file").touch()
    monkeypatch.setattr(outsample, "select", None)
    with pytest.raises(SystemExit, match="2"):
        main([*SELECT, "--out", str(tmp_path / out), "--checkpoint", str(tmp_path / checkpoint)])
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
