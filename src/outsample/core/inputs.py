"""From the user's arguments to a Dataset."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.censoring import require_uncensored
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing, require_choice
from outsample.core.features import (
    Features,
    as_features,
    column_names,
    drop_columns,
    find_column,
    is_frame,
    take_columns,
)
from outsample.core.notes import Note, counted
from outsample.core.target import TASKS, Target, Task, extend_target, make_target
from outsample.core.vectors import as_vector, as_weights, group_codes, time_ranks


def make_dataset(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    task: Task | None = None,
    positive: Any = None,
    pairwise: bool = False,
    like: Target | None = None,
) -> tuple[Dataset, list[Note]]:
    """Validate the arguments and leave out rows with a blank target or no weight.

    With `like`, the rows are further cases of that target, such as a test set.
    """
    if task is not None:
        require_choice("task", task, TASKS)
    if y is None:
        raise InputError("There is no target. Pass `y`, as values or as the name of a column.")
    require_uncensored(X, y, task)
    reading_notes = _reading_notes(X)
    X, vectors, roles = _separate(X, {"y": y, "groups": groups, "time": time, "sample_weight": sample_weight})
    name = roles.pop("y", "y")
    weights = as_weights(vectors["sample_weight"]) if "sample_weight" in vectors else None
    rows, notes = _usable_rows(vectors["y"], weights, name)
    n_given = len(vectors["y"])
    everything = Dataset(X, Target(vectors["y"]), np.arange(n_given), n_given, weights=weights, pairwise=pairwise)
    data = everything if len(rows) == n_given else everything.take(rows)
    labels = data.target.values
    return replace(
        data,
        target=make_target(labels, task, positive, name) if like is None else extend_target(like, labels),
        groups=group_codes(vectors["groups"][rows]) if "groups" in vectors else None,
        time=time_ranks(vectors["time"][rows]) if "time" in vectors else None,
        roles=roles,
        unit="groups" if "groups" in vectors else "rows",
    ), reading_notes + notes


def is_ungrouped(groups: Any) -> bool:
    """Whether the `groups` argument says that the rows are independent, so that none are to be looked for."""
    return groups is False or (isinstance(groups, str) and groups.lower() == "none")


def matching_columns(X: Any, names: list[Hashable] | None, width: int | None) -> Features:
    """New rows with the columns that a model was fitted on: by name where both have names, else by count."""
    X = as_features(X)
    if names is not None and is_frame(X):
        return _columns_by_name(X, names)
    if width is not None and len(column_names(X)) != width:
        raise InputError(f"The model was fitted on {counted(width, 'column')}, not {len(column_names(X))}.")
    if names is not None:
        return pd.DataFrame(X, columns=names).infer_objects()
    return X.to_numpy() if is_frame(X) else X


def _reading_notes(X: Any) -> list[Note]:
    """What `read_table` changed, which it leaves on the frame."""
    found = X.attrs.get("notes") if isinstance(X, pd.DataFrame) else None
    entries = found if isinstance(found, list) else []
    return [Note(**entry) for entry in entries if isinstance(entry, dict) and set(entry) == {"code", "message", "kind"}]


def _columns_by_name(X: Features, names: list[Hashable]) -> Features:
    present, found, missing = column_names(X), [], []
    for name in names:
        try:
            found.append(find_column(present, name))
        except InputError:
            missing.append(name)
    if missing:
        raise InputError(f"The new rows lack {listing(missing, 20)}, which the model uses. Add those columns.")
    picked = take_columns(X, found)
    picked.columns = names
    return picked


def _separate(X: Any, arguments: dict[str, Any]) -> tuple[Features, dict[str, Array], dict[str, str]]:
    """Take the arguments that name a column out of the features."""
    X = as_features(X)
    vectors, roles, named = {}, {}, {}
    for role, value in arguments.items():
        if isinstance(value, str | int):
            if not is_frame(X):
                raise InputError(f"`{role}={value!r}` names a column, but X is not a data frame. Pass the values.")
            named[role] = find_column(column_names(X), value)
            value = X[named[role]]
        if value is not None:
            vectors[role] = as_vector(value, role, X.shape[0])
            if getattr(value, "name", None) not in (None, ""):
                roles[role] = str(value.name)
    if list(named.values()).count(named.get("y")) > 1:
        raise InputError(f"`{named['y']}` is the target, so it cannot also give groups, times or weights.")
    X = drop_columns(X, named.values())
    if not column_names(X):
        raise InputError("There are no feature columns to predict from.")
    return X, vectors, roles


def _usable_rows(labels: Array, weights: Floats | None, name: str) -> tuple[Ints, list[Note]]:
    blank = pd.isna(labels)
    if labels.dtype == object:
        blank |= np.array([isinstance(label, str) and not label.strip() for label in labels], dtype=bool)
    weightless = np.zeros_like(blank) if weights is None else (weights == 0) & ~blank
    rows = np.flatnonzero(~blank & ~weightless)
    if not len(rows):
        raise InputError(f"No row has a value of the target `{name}`" + (" and a weight." if weightless.any() else "."))
    reasons = (("blank_target", blank, "a blank target"), ("zero_weight", weightless, "a weight of zero"))
    return rows, [
        Note(code, f"Left out {counted(mask.sum(), 'row')} with {reason}.", "changed")
        for code, mask, reason in reasons
        if mask.any()
    ]
