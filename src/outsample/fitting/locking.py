"""Setting the test rows aside before anything learns from the target."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from outsample.checks.cases import find_cases
from outsample.checks.overlap import copied_rows, known_groups, past_times
from outsample.core.arrays import Array, Bools
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import Features, as_features, column_names, find_column, is_frame
from outsample.core.holdout import hold_out, holdout_size
from outsample.core.inputs import is_ungrouped, make_dataset, match_rows, matching_columns
from outsample.core.notes import Note, counted


def lock_rows(
    data: Dataset, test: Any, rng: np.random.Generator, roles: Mapping[str, Any], table: Any
) -> tuple[Dataset, Dataset | None, list[Note]]:
    """The rows to choose on, and the locked ones.

    `roles` holds the call's `groups`, `time` and `sample_weight`, and `table` is its `X`, which has those columns.
    """
    if test is None:
        return data, None, []
    if isinstance(test, tuple | list):
        if len(test) != 2:
            raise InputError("`test` must be a fraction, a count, or a pair (X_test, y_test).")
        X, y = as_features(test[0]), match_rows({"X_test": test[0], "y_test": test[1]})["y_test"]
        locked, notes = _given_rows(data, X, y, roles)
        overlaps = _overlaps(data, locked, as_features(table), X, is_ungrouped(roles.get("groups")))
        return data, locked, notes + [_overlap_note(seen, why) for seen, why in overlaps if seen.any()]
    kept, held = hold_out(data, holdout_size("test", test, len(data)), rng)
    return (data.take(kept), data.take(held, kept), []) if len(held) else (data, None, [])


def _given_rows(data: Dataset, X: Any, y: Any, roles: Mapping[str, Any]) -> tuple[Dataset, list[Note]]:
    columns = {
        role: roles[role]
        for role in ("groups", "time", "sample_weight")
        if isinstance(roles.get(role), str) and _has_column(X, roles[role])
    }
    if "groups" not in columns and _has_column(X, data.roles.get("groups")):
        columns["groups"] = X[find_column(column_names(X), data.roles["groups"])]
    locked, notes = make_dataset(X, y, like=data.target, find_cases=None if data.as_is else find_cases, **columns)
    names = column_names(data.X)
    features = matching_columns(locked.X, names if is_frame(data.X) else None, len(names))
    notes = [Note(note.code, f"In the test set: {note.message}", note.kind) for note in notes]
    if data.weights is not None and locked.weights is None:
        notes.append(Note("test_unweighted", "The test rows came with no weights, so they count equally."))
    return replace(locked, X=features), notes


def _overlaps(data: Dataset, locked: Dataset, table: Any, X: Features, ungrouped: bool) -> Iterator[tuple[Bools, str]]:
    """The test rows that our own splits would not allow, and why."""
    for role, find, words in (
        ("groups", known_groups, "the same `{}` as"),
        ("time", past_times, "a `{}` no later than that of"),
    ):
        name = data.roles.get(role)
        trained = _column(data.X, name, slice(None)) if _has_column(data.X, name) else _column(table, name, data.rows)
        tested = _column(X, name, locked.rows)
        if trained is not None and tested is not None:
            yield find(trained, tested), words.format(name)
    if not ungrouped:
        yield copied_rows(data, locked.X), "the same features as"


def _overlap_note(seen: Bools, why: str) -> Note:
    """Like splits that the user wrote, a test set of their own is taken exactly as given."""
    rows = counted(int(seen.sum()), "test row has", "test rows have")
    return Note("test_overlap", f"Do not rely on the test score: {rows} {why} a training row.", "verdict")


def _column(X: Any, name: str | None, rows: Any) -> Array | None:
    return np.asarray(X[find_column(column_names(X), name)])[rows] if _has_column(X, name) else None


def _has_column(X: Any, name: str | None) -> bool:
    return name is not None and is_frame(X) and name.casefold() in (str(own).casefold() for own in column_names(X))
