"""What the `time` and `trend` arguments come to: whether models may see the times, and the series in the rows."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outsample.checks.table import Table, has_columns
from outsample.checks.times import series_keys
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import Features, as_features, column_names, find_column, is_frame
from outsample.core.inputs import is_none, match_rows
from outsample.core.notes import Note
from outsample.core.timeline import Timeline, make_calendar
from outsample.core.vectors import as_vector
from outsample.models.column_kinds import as_quantities, kind_of


@dataclass(frozen=True, eq=False)
class Timing:
    """`argument` is `time` as `make_dataset` is to take it. As values, it leaves `column` among the features.

    A `hidden` column stays in the table, and the families leave it out. With `optional` they also try it.
    """

    argument: Any = None
    values: Any = None
    column: Hashable | None = None
    hidden: bool = False
    optional: bool = False
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False)
class FoundTime:
    """A `time` that the user did not name. It was a feature, so their own estimators go on getting it."""

    values: pd.Series
    note: Note


def found_time(X: Features, name: Hashable, scores: str) -> FoundTime:
    table = Table(X).with_index
    message = (
        f"Took `{name}` to be the time, and chose again: with the latest rows held out, {scores}. "
        'If new rows come from the same period, use --time none (`time="none"` in Python).'
    )
    values = table.series(table.names.index(name))
    return FoundTime(values.set_axis(getattr(X, "index", values.index)), Note("time_found", message, "changed"))


def same_period_note(name: Hashable, scores: str) -> Note:
    message = (
        f"The estimate is for rows from the same period. With the latest by `{name}` held out, {scores}. "
        "To forecast, declare it as the time."
    )
    return Note("possible_time", message, "verdict")


def settle_timing(X: Any, y: Any, time: Any, trend: Any, only_families: bool, test: Any = None) -> Timing:
    """Your own estimators take every column that they are given, so they get the times only when told to."""
    if trend not in (None, True, False):
        raise InputError(f"`trend` must be True, False or None, not {trend!r}.")
    if isinstance(time, FoundTime):
        by_name = only_families and _column(X, time.values.name) is not None
        timing = settle_timing(X, y, time.values.name if by_name else time.values, trend, only_families, test)
        return replace(timing, notes=(time.note,))
    named = isinstance(time, str | int) and not is_none(time)
    values = None if named or is_none(time) else time
    column = _column(X, time if named else getattr(values, "name", None))
    if trend and column is None and not named:
        raise InputError("--trend needs --time (`time` in Python), to name the column that holds the times.")
    if column is None or (isinstance(y, str | int) and _column(X, y) == column):
        return Timing(time if named else values, values)  # a name that will not do is refused along with the others
    values = as_features(X)[column] if named else values
    if trend or (trend is None and not named):
        return Timing(values, values, column)
    undated_test = isinstance(test, tuple | list) and len(test) == 2 and _column(test[0], column) is None
    if only_families and not undated_test:
        return Timing(values, values, column, hidden=True, optional=trend is None)
    return Timing(column, values)


def _column(X: Any, name: Any) -> Hashable | None:
    try:
        return None if name is None or not is_frame(X := as_features(X)) else find_column(column_names(X), name)
    except InputError:
        return None


def with_timeline(data: Dataset, timing: Timing, X: Any) -> Dataset:
    if data.time is None:
        return data
    values = match_rows({"X": X, "time": timing.values})["time"]
    column = pd.Series(as_vector(values, "time", data.n_given)[data.rows]).infer_objects()
    kind = kind_of(column)
    times = as_quantities(column, kind)
    if not np.isfinite(times).all():  # they have an order and no scale, as the levels of a category do
        times, timing = data.time.astype(np.float64), replace(timing, column=None, optional=False)
    calendar = make_calendar(times, kind == "date")
    keys, series = series_keys(Table(data.X), data.time) if has_columns(data) else ((), np.zeros_like(data.time))
    timeline = Timeline(calendar, calendar.steps(times), series, keys, timing.column, timing.optional)
    return replace(data, timeline=timeline)


def hide_time(data: Dataset, timing: Timing) -> Dataset:
    """With nothing else to predict from, the times are used."""
    others = [name for name in data.columns if name != timing.column]
    if not timing.hidden or timing.column in data.left_out or (timing.optional and not others):
        return data
    return replace(data, left_out=(*data.left_out, timing.column))


def timing_notes(data: Dataset, timing: Timing, trend: bool | None, families: bool) -> list[Note]:
    if not families or (name := data.roles.get("time")) is None or timing.column is not None or trend is False:
        return list(timing.notes)
    message = (
        f"`{name}` only orders the rows, so no model sees a trend or a season. "
        "To let them, name its column and add --trend (`trend=True` in Python)."
    )
    return [*timing.notes, Note("no_trend", message)]
