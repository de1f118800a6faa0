"""The columns that `outsample predict` adds to a table."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from outsample.core.errors import InputError
from outsample.selection.result import Selection


def with_predictions(
    selection: Selection, table: pd.DataFrame, as_written: pd.DataFrame, level: float
) -> tuple[pd.DataFrame, list[str]]:
    """The user's cells followed by ours, and remarks for the user."""
    added = {"prediction": selection.predict(table)}
    added |= _bounds(selection, table, level) if selection.classes is None else _classes(selection, table, level)
    remarks = []
    if "high" in added and np.isnan(added["high"]).any():
        remarks.append(f"The run has too few held-out rows for {100 * level:g}% bounds, so the open ends are blank.")
    rows = (as_written if len(as_written) == len(table) else table).reset_index(drop=True)
    for name, values in added.items():
        free = name
        while free.casefold() in (str(own).casefold() for own in rows.columns):
            free = f"new_{free}"
        remarks += [f"The file has a column `{name}` already, so ours is `{free}`."] * (free != name)
        rows = pd.concat([rows, pd.Series(values, name=free)], axis="columns")
    return rows, remarks


def _bounds(selection: Selection, table: pd.DataFrame, level: float) -> dict[str, Any]:
    bounds = selection.predict_interval(table, level)
    return dict(zip(("low", "high"), np.where(np.isfinite(bounds), bounds, np.nan).T, strict=True))


def _classes(selection: Selection, table: pd.DataFrame, level: float) -> dict[str, Any]:
    columns = {}
    with suppress(InputError):  # not every model gives probabilities
        names = [f"probability_{label}" for label in np.asarray(selection.classes)]
        columns = dict(zip(names, selection.predict_proba(table).T, strict=True))
    return columns | {"set": [" | ".join(map(str, labels)) for labels in selection.predict_set(table, level)]}
