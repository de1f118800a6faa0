"""From the user's arguments to a Dataset."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.core.arrays import Array, Bools, Floats, Ints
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
    matching_names,
    plain_name,
    take_columns,
)
from outsample.core.notes import Note, counted
from outsample.core.target import TASKS, Target, Task, extend_target, make_target
from outsample.core.task import Guess, guess_task
from outsample.core.vectors import as_vector, as_weights, declared_categories, group_codes, time_ranks

CaseFinder = Callable[[Features, Mapping[str, Array], str], tuple[Bools, list[Note]]]

MANY_COLUMNS, MOST_GATHERED_CELLS = 100, 20_000_000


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
    find_cases: CaseFinder | None = None,
) -> tuple[Dataset, list[Note]]:
    """Validate the arguments and leave out rows with a blank target or no weight.

    With `like`, the rows are further cases of that target, such as a test set. `find_cases` says which rows are
    cases at all, from the features, the other arguments' values and the target's name.
    """
    if task is not None:
        require_choice("task", task, TASKS)
    if y is None:
        raise InputError("There is no target. Pass `y`, as values or as the name of a column.")
    require_uncensored(X, y, task)
    time = None if is_none(time) else time
    reading_notes = _reading_notes(X)
    X, given, roles = _separate(X, {"y": y, "groups": groups, "time": time, "sample_weight": sample_weight})
    if isinstance(X, pd.DataFrame) and X.shape[1] >= MANY_COLUMNS and X.size <= MOST_GATHERED_CELLS:
        X = X.copy()  # this gathers columns that a reader stored apart, which makes every later operation quicker
    vectors = {role: as_vector(value, role, X.shape[0]) for role, value in given.items()}
    name = roles.pop("y", "y")
    n_given = len(vectors["y"])
    if not n_given:
        raise InputError("There are no rows.")
    is_case, case_notes = find_cases(X, vectors, name) if find_cases and not pairwise else (np.ones(n_given, bool), [])
    weights = as_weights(vectors["sample_weight"], is_case) if "sample_weight" in vectors else None
    rows, notes = _usable_rows(vectors["y"], weights, is_case, name)
    everything = Dataset(X, Target(vectors["y"]), np.arange(n_given), n_given, weights=weights, pairwise=pairwise)
    data = everything if len(rows) == n_given else everything.take(rows)
    if like is None:
        target, task_notes = _new_target(data, declared_categories(given["y"]), task, positive, name)
    else:
        target, task_notes = extend_target(like, data.target.values), []
    return replace(
        data,
        target=target,
        groups=group_codes(vectors["groups"][rows]) if "groups" in vectors else None,
        time=time_ranks(vectors["time"][rows]) if "time" in vectors else None,
        roles=roles,
        unit="groups" if "groups" in vectors else "rows",
    ), reading_notes + case_notes + notes + task_notes


def match_rows(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments that describe the same rows, by name, with the pandas ones in the row order of the first.

    They are matched by index, or refused. An index of 0, 1, 2, ... may have been reset, so beside other labels it
    goes by position, as arrays do, and beside the same labels in another order it could mean either.
    """
    indexed = {name: value for name, value in arguments.items() if isinstance(value, pd.Series | pd.DataFrame)}
    matched = dict(arguments)
    if len(indexed) < 2:
        return matched
    first, *others = indexed
    for name in others:
        matched[name] = _in_order_of(indexed[first].index, indexed[name], first, name)
        if matched[name] is not indexed[name] and first != next(iter(arguments)):
            raise InputError(
                f"`{first}` and `{name}` do not have their rows in the same order, and `{next(iter(arguments))}` has "
                "no index to say which is right. Put them in its order, as with `.loc`."
            )
    return matched


def _in_order_of(index: pd.Index, value: pd.Series | pd.DataFrame, first: str, name: str) -> Any:
    if index.equals(value.index):
        return value
    comparable = value.index.is_unique and index.nlevels == value.index.nlevels
    places = value.index.get_indexer(index) if comparable else np.full(len(index), -1)
    found, same_length = bool((places >= 0).all()), len(index) == len(value)
    if not any(each.equals(pd.RangeIndex(len(each))) for each in (index, value.index)):
        if found:
            return value.take(places)
        problem = f"The index of `{name}` does not match that of `{first}`, so its rows may be other ones."
    elif found and index.is_unique:
        problem = f"`{name}` and `{first}` have the same index in different orders, and one may have been reset."
    else:
        return value
    if not same_length:
        return value  # the count is the plainer fault, and is checked next
    raise InputError(
        f"{problem} To pair the rows by label, pass `{name}.loc[{first}.index]`; by position, `{name}.to_numpy()`."
    )


def _new_target(
    data: Dataset, categories: pd.CategoricalDtype | None, task: Task | None, positive: Any, name: str
) -> tuple[Target, list[Note]]:
    """The validated target of `data`, which still holds the labels as given, and a note if the task was guessed."""
    labels = data.target.values
    ranks = categories.categories.get_indexer(labels) if categories is not None and categories.ordered else None
    if task is not None:
        return make_target(labels, task, positive, name, ranks), []
    guess = (
        guess_task(labels, None if data.pairwise else data.X, name) if categories is None else Guess("classification")
    )
    target = make_target(labels, guess.task, positive, name, ranks)
    kind, other = (
        ("a quantity", "only names classes, give --task classification")
        if target.classes is None
        else (f"{target.n_classes} classes", "is a count or a rating, give --task regression")
    )
    doubt = f" That was a close call: if it {other} (`task=` in Python)." * guess.close
    return target, [Note("task_guessed", f"Took `{name}` to be {kind} ({target.task}).{doubt}", "changed")]


def is_ungrouped(groups: Any) -> bool:
    """Whether the `groups` argument says that the rows are independent, so that none are to be looked for."""
    return is_none(groups)


def is_none(role: Any) -> bool:
    """Whether `groups` or `time` says that there is no such thing."""
    return role is False or (isinstance(role, str) and role.lower() == "none")


def matching_columns(X: Any, names: list[Hashable] | None, width: int | None) -> Features:
    """New rows with the columns that a model was fitted on: by name where both have names, else by count."""
    X = as_features(X)
    if names is not None and is_frame(X):
        return _columns_by_name(X, names)
    if width is not None and len(column_names(X)) != width:
        raise InputError(f"The model was fitted on {counted(width, 'column')}, not {len(column_names(X))}.")
    if names is not None:
        return pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=names).infer_objects()
    return X.to_numpy() if is_frame(X) else X


def _reading_notes(X: Any) -> list[Note]:
    """What `read_table` changed, which it leaves on the frame."""
    found = X.attrs.get("notes") if isinstance(X, pd.DataFrame) else None
    entries = found if isinstance(found, list) else []
    return [Note(**entry) for entry in entries if isinstance(entry, dict) and set(entry) == {"code", "message", "kind"}]


def _columns_by_name(X: Features, names: list[Hashable]) -> Features:
    found = matching_names(column_names(X), names)
    if missing := [name for name in names if name not in found]:
        raise InputError(f"The new rows lack {listing(missing, 20)}, which the model uses. Add those columns.")
    picked = take_columns(X, list(found.values()))
    picked.columns = names
    return picked


def _separate(X: Any, arguments: dict[str, Any]) -> tuple[Features, dict[str, Any], dict[str, str]]:
    """The features without the columns that arguments name, each argument's values, and the names that those have."""
    table, X = X, as_features(X)
    arguments = match_rows({"X": table if isinstance(table, pd.Series) else X} | arguments)
    given, roles, named = {}, {}, {}
    for role, value in list(arguments.items())[1:]:
        if not isinstance(value, tuple) and isinstance(plain_name(value), str | int):
            if not is_frame(X):
                raise InputError(f"`{role}={value!r}` names a column, but X is not a data frame. Pass the values.")
            named[role] = find_column(column_names(X), value)
            value = X[named[role]]
        if value is not None:
            given[role] = value
            if getattr(value, "name", None) not in (None, ""):
                roles[role] = str(plain_name(value.name))
    if list(named.values()).count(named.get("y")) > 1:
        raise InputError(f"`{named['y']}` is the target, so it cannot also give groups, times or weights.")
    X = drop_columns(X, named.values())
    if not column_names(X):
        raise InputError("There are no feature columns to predict from.")
    return X, given, roles


def _usable_rows(labels: Array, weights: Floats | None, is_case: Bools, name: str) -> tuple[Ints, list[Note]]:
    blank = pd.isna(labels)
    if labels.dtype == object:
        blank |= np.array([isinstance(label, str) and not label.strip() for label in labels], dtype=bool)
    blank &= is_case
    weightless = np.zeros_like(blank) if weights is None else (weights == 0) & is_case & ~blank
    rows = np.flatnonzero(is_case & ~blank & ~weightless)
    if not len(rows):
        raise InputError(f"No row has a value of the target `{name}`" + (" and a weight." if weightless.any() else "."))
    reasons = (("blank_target", blank, "a blank target"), ("zero_weight", weightless, "a weight of zero"))
    return rows, [
        Note(code, f"Left out {counted(mask.sum(), 'row')} with {reason}.", "changed")
        for code, mask, reason in reasons
        if mask.any()
    ]
