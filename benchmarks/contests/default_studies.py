"""Calls with their defaults that have no peer. Each is held to a budget of seconds, and checked against refitting."""

import json
import tempfile
from functools import cache, partial
from pathlib import Path

import calls
import numpy as np
from calls import QUICK, make_table
from harness import Contest, Timed

import outsample

TARGETS = ("a quantity", "classes")
table = cache(make_table)


def run(name, models, rows, classes, **options):
    result = getattr(outsample, name)(models, table(rows, classes), "y", n_jobs=1, **options)
    str(result)  # what the command prints is part of the work
    return result


def same_as_refitting(name, models, classes, few, ours, _):
    """Refitting the whole work would take hours, so a smaller table and fewer resamples stand in for it."""
    fast, slow = (run(name, models, 400, classes, shortcuts=each, **few).table for each in (True, False))
    numbers = ours.table.select_dtypes("number").columns
    return np.allclose(fast[numbers], slow[numbers], rtol=1e-5, equal_nan=True)


def saving(classes):
    """In a new process, since loading matplotlib and skops is part of the cost."""
    with tempfile.TemporaryDirectory() as folder:
        table(500, classes).to_csv(Path(folder, "table.csv"), index=False)
        setup = "result = outsample.select('auto', table, 'y', n_jobs=1); str(result)"
        case = calls.Case("", "result.save('run', report=True)", setup=setup)
        seconds = json.loads(calls.run(["-c", calls.CHILD.format(case=case)], folder)[2])[0]
        return Timed(seconds, outsample.load(Path(folder, "run")).predict(table(500, classes)))


def contests():
    for classes in (False, True):
        work, budget = f"What `--out` adds to `select`, {TARGETS[classes]}", partial(Timed, 1.4, None)
        selected = partial(run, "select", "auto", 500, classes)

        def same_model(predicted, _, classes=classes, selected=selected):
            return np.array_equal(predicted, selected().predict(table(500, classes)))

        yield Contest(work, "500 x 12", "a budget", 1, partial(saving, classes), budget, same_model, warm_up=False)
    for name, models, rows, seconds, few in [
        ("bootstrap_error", QUICK, 20_000, 13, {"resamples": 5}),
        ("bias_variance", QUICK, 20_000, 13, {"resamples": 5}),
        ("shuffle_test", QUICK, 20_000, 13, {"shuffles": 8, "cv": 2}),
        ("learning_curve", "auto", 500, 4, {"sizes": [50], "cv": 2}),
    ]:
        for classes in (False, True):
            yield Contest(
                f"`{name}` with its defaults, {TARGETS[classes]}",
                f"{rows:,} x 12",
                "a budget",
                1,
                partial(run, name, models, rows, classes),
                partial(Timed, seconds, None),
                partial(same_as_refitting, name, models, classes, few),
                warm_up=False,
            )
