"""Arguments that hold one value for each row: the target, groups, times and weights."""

import warnings
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.errors import InputError
from outsample.core.features import as_array, column_names, is_frame
from outsample.core.notes import counted


def as_vector(value: Any, role: str, n_rows: int) -> Array:
    # A list goes through pandas, because NumPy would turn a blank among text into the word "nan".
    flat_list = isinstance(value, list | tuple) and not (value and np.ndim(value[0]))
    vector = as_array(pd.Series(value) if flat_list else value, f"`{role}`")
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"`{role}` must be one column of values, but its shape is {vector.shape}.")
    if len(vector) != n_rows:
        raise InputError(f"`{role}` has {counted(len(vector), 'value')} for {counted(n_rows, 'row')}. They must match.")
    return vector.astype(object) if vector.dtype.kind in "UST" else vector


def declared_categories(value: Any) -> pd.CategoricalDtype | None:
    """The categories of a pandas categorical or a Polars enum, alone or as the only column of a frame."""
    if is_frame(value):
        value = value[column_names(value)[0]]
    if isinstance(dtype := getattr(value, "dtype", None), pd.CategoricalDtype):
        return dtype
    if nw.dependencies.is_polars_series(value) and nw.from_native(value, series_only=True).dtype == nw.Enum:
        return pd.CategoricalDtype(value.dtype.categories.to_list(), ordered=True)  # type: ignore[attr-defined]
    return None


def as_weights(vector: Array, needed: Bools | bool = True) -> Floats:
    weights = np.array(pd.to_numeric(vector, errors="coerce"), dtype=np.float64)
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)) & needed)
    if len(bad):
        raise InputError(
            f"Weights must be numbers of zero or more, but the one at position {bad[0]} is `{vector[bad[0]]}`."
        )
    return weights


def _refuse_blanks(is_blank: Bools, what: str) -> None:
    if blanks := int(is_blank.sum()):
        raise InputError(f"The {what} is blank in {counted(blanks, 'row')}. Fill those in or remove the rows.")


def group_codes(vector: Array, what: str = "group") -> Ints:
    codes, labels = pd.factorize(vector, sort=True)
    empty = [at for at, label in enumerate(labels) if not str(label).strip()] if labels.dtype.kind in "OU" else []
    _refuse_blanks((codes < 0) | np.isin(codes, empty), what)
    return codes


def time_ranks(vector: Array) -> Ints:
    """Rank the distinct times from 0."""
    _refuse_blanks(pd.isna(vector), "time")
    if pd.api.types.infer_dtype(vector) == "string":
        # Sorting dates as text would scramble them, and only this spelling has one meaning.
        with warnings.catch_warnings(action="ignore"):
            parsed = pd.to_datetime(vector, format="ISO8601", errors="coerce", utc=True)
        if parsed.isna().any():
            raise InputError(
                f"The time `{vector[parsed.isna()][0]}` is text, and its order is unclear. "
                "Give numbers, or dates such as 2024-03-31."
            )
        vector = parsed.asi8
    return pd.factorize(vector, sort=True)[0]
