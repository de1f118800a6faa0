"""Calls with their defaults that have no peer. Each is held to a budget of seconds, and checked against refitting."""

from functools import cache, partial

import numpy as np
from calls import QUICK, make_table
from harness import Contest, Timed

import outsample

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


def contests():
    for name, models, rows, seconds, few in [
        ("bootstrap_error", QUICK, 20_000, 13, {"resamples": 5}),
        ("bias_variance", QUICK, 20_000, 13, {"resamples": 5}),
        ("shuffle_test", QUICK, 20_000, 13, {"shuffles": 8, "cv": 2}),
    ]:
        for classes in (False, True):
            yield Contest(
                f"`{name}` with its defaults, {'classes' if classes else 'a quantity'}",
                f"{rows:,} x 12",
                "a budget",
                1,
                partial(run, name, models, rows, classes),
                partial(Timed, seconds, None),
                partial(same_as_refitting, name, models, classes, few),
                warm_up=False,
            )
