"""From a command's options to the arguments of a Python call."""

import runpy
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from outsample.cli.options import Columns, Fitting, Reading, Scoring
from outsample.core.errors import InputError, listing, unknown
from outsample.core.features import find_column
from outsample.core.placing import require_free_file
from outsample.reading.table import read_table


def read(file: str, reading: Reading) -> pd.DataFrame:
    return read_table(file, **asdict(reading))


def data_arguments(table: pd.DataFrame, columns: Columns) -> dict[str, Any]:
    """`X`, `y`, and those of `groups`, `time`, `sample_weight`, `task`, `positive` and `as_is` that were given."""
    if columns.target is None:
        raise InputError(f"Say which column to predict with --target. The columns are {listing(table.columns, 30)}.")
    roles = {"y": columns.target, "groups": columns.group, "time": columns.time, "sample_weight": columns.weight}
    given: dict[str, Any] = roles | {"task": columns.task, "positive": columns.positive, "trend": columns.trend}
    given["as_is"] = columns.as_is or None
    names = list(table.columns)
    dropped = [find_column(names, name) for entry in columns.drop for name in split_names(entry, names)]
    return {"X": table.drop(columns=dropped)} | {key: value for key, value in given.items() if value is not None}


def fitting_arguments(fitting: Fitting, default_models: str = "auto") -> dict[str, Any]:
    """`models`, `metric`, `rng` and `n_jobs`."""
    models = parse_models(fitting.models or default_models)
    return {"models": models, "metric": fitting.metric, "rng": fitting.seed, "n_jobs": fitting.jobs}


def scoring_arguments(scoring: Scoring, table: pd.DataFrame) -> dict[str, Any]:
    """Those arguments of `evaluate` and `compare` that were given."""
    if scoring.out is not None:
        require_free_file(scoring.out, scoring.overwrite)
    given = {"y": scoring.target, "groups": scoring.group, "time": scoring.time, "sample_weight": scoring.weight}
    given |= {"metric": scoring.metric, "positive": scoring.positive}
    settings = {"confidence_level": scoring.level, "rng": scoring.seed, "as_is": scoring.as_is}
    settings |= decision_arguments(table, scoring.by, scoring.threshold, scoring.costs)
    return {key: value for key, value in given.items() if value is not None} | settings


def decision_arguments(
    table: pd.DataFrame, by: tuple[str, ...], threshold: str | None, costs: str | None
) -> dict[str, Any]:
    """Those of `by`, `threshold` and `costs` that were given."""
    given: dict[str, Any] = {}
    if by:
        names = list(table.columns)
        given["by"] = [find_column(names, name) for entry in by for name in split_names(entry, names)]
    if threshold is not None:
        given["threshold"] = None if threshold.lower() == "none" else parse_number(threshold)
    if costs is not None:
        given["costs"] = tuple(parse_number(cost.strip()) for cost in costs.split(","))
    return given


def workers(fitting: Fitting) -> AbstractContextManager[Any]:
    """Where the fits run, for as long as the result is being computed and shown."""
    if fitting.scheduler is None:
        return nullcontext()
    from outsample.engine.cluster import on_cluster

    return on_cluster(fitting.scheduler)


def parse_models(text: str) -> Any:
    path, _, name = text.rpartition(":")
    if text.endswith(".py"):
        raise InputError(f"Say which models of that file to use: --models {text}:NAME.")
    if not path.endswith(".py"):
        return [family.strip().lower() for family in text.split(",") if family.strip()]
    if not Path(path).is_file():
        raise InputError(f"There is no file `{path}` to take the models from.")
    sys.path.insert(0, str(Path(path).resolve().parent))  # as when Python runs it, so that its own imports work
    try:
        defined = runpy.run_path(path, run_name=f"_models_{Path(path).stem}")
    except (Exception, SystemExit) as error:
        raise InputError(f"Running `{path}` failed with {type(error).__name__}: {error}") from error
    if name not in defined:
        raise unknown(f"name in {path} called", name, [key for key in defined if not key.startswith("_")])
    return defined[name]


def parse_number(text: str) -> int | float | str:
    """A count, a fraction or a percentage. Anything else stays text."""
    try:
        return int(text) if text.isdecimal() else float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return text.lower()


def split_names(entry: str, names: list[str]) -> list[str]:
    """A comma separates names, unless it is part of one."""
    whole = entry.strip().casefold() in (str(name).strip().casefold() for name in names)
    return [entry] if whole else [name for name in entry.split(",") if name.strip()]
