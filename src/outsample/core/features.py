"""Feature containers: arrays, sparse matrices, and pandas or Polars frames."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import date, time, timedelta
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.errors import InputError, listing, unknown

Features = Any
_TIME_LABELS = (date, time, timedelta, np.datetime64, pd.Period, pd.Interval)


def as_features(X: Any) -> Features:
    """Bring `X` to a container whose rows can be picked. Frames stay frames."""
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        if X.columns.inferred_type not in ("string", "integer"):
            X.columns = X.columns.map(plain_name)
        if X.columns.has_duplicates:
            repeated = X.columns[X.columns.duplicated()].unique()
            raise InputError(f"More than one column is called {listing(repeated)}. Rename them.")
        return X
    if sparse.issparse(X):
        return X.tocsr()
    if not isinstance(X, np.ndarray) and is_frame(X):
        return X
    if isinstance(X, dict) or (isinstance(X, np.ndarray) and X.dtype.names):
        return as_features(_from_columns(X))
    array = _as_table(X)
    # One-dimensional text stays as it is, for vectorisers.
    return array[:, None] if array.ndim == 1 and array.dtype.kind in "biuf" else array


def plain_name(name: Any) -> Any:
    """A column's name as a run can store it and a file's header spells it: times and intervals become text."""
    if type(name) is tuple:
        return tuple(map(plain_name, name))
    return str(name).removesuffix(" 00:00:00") if isinstance(name, _TIME_LABELS) else name


def _from_columns(X: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(X)
    except ValueError as error:
        raise InputError(f"These columns do not make a table ({error}). Give each a value for every row.") from error


def as_array(values: Any, what: str) -> Array:
    """`values` as an array, in which masked cells are blanks."""
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "biuf" and np.ma.is_masked(values):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of {what} differ in length. Give every row the same columns.") from error


def _as_table(X: Any) -> Array:
    array = as_array(X, "X")
    if array.ndim == 0:
        raise InputError(
            f"X must be a table of rows, not {type(X).__name__}. Pass an array or a data frame; "
            "`outsample.read_table` reads a file."
        )
    # NumPy would turn the numbers in mixed rows into text.
    return np.asarray(X, dtype=object) if array.dtype.kind in "US" else array


def is_frame(X: Features) -> bool:
    return isinstance(X, pd.DataFrame) or nw.dependencies.is_polars_dataframe(X)


def column_names(X: Features) -> list[Hashable]:
    """A frame's column labels, or an array's column positions."""
    return list(X.columns) if is_frame(X) else list(range(X.shape[1] if len(X.shape) > 1 else 1))


def find_column(names: Sequence[Hashable], wanted: Hashable) -> Hashable:
    """The column called `wanted`; failing that, the only one that differs in case or outer spaces."""
    if wanted in names:
        return wanted
    matches = [name for name in names if _folded(name) == _folded(wanted)]
    if len(matches) > 1:
        raise InputError(f"`{wanted}` could mean {listing(matches)}. Spell it exactly.")
    if not matches:
        raise unknown("column", wanted, names)
    return matches[0]


def _folded(name: Hashable) -> str:
    return str(name).strip().casefold().removesuffix(" 00:00:00")


def matching_names(names: Sequence[Hashable], wanted: Iterable[Hashable]) -> dict[Hashable, Hashable]:
    """What `find_column` gives for each of the `wanted` that it finds, in time linear in their number."""
    exact, loose = set(names), dict[str, list[Hashable]]()
    for name in names:
        loose.setdefault(_folded(name), []).append(name)
    found = ((name, [name] if name in exact else loose.get(_folded(name), [])) for name in wanted)
    return {name: matches[0] for name, matches in found if len(matches) == 1}


def take_rows(X: Features, rows: Ints) -> Features:
    return X.take(rows, axis=0) if isinstance(X, np.ndarray | pd.DataFrame) else X[rows]


def join_rows(first: Features, second: Features) -> Features:
    """One table above another with the same columns."""
    if is_frame(first):
        return nw.concat([nw.from_native(first), nw.from_native(second)]).to_native()
    if sparse.issparse(first):
        return sparse.vstack([first, second], format=first.format)
    return np.concatenate([first, second])


def is_single_precision(X: Features) -> bool:
    """Whether any column holds floats that are narrower than doubles."""
    dtypes = as_pandas(X).dtypes if is_frame(X) else [getattr(X, "dtype", None)]
    return any(getattr(dtype, "kind", None) == "f" and getattr(dtype, "itemsize", 8) < 8 for dtype in dtypes)


def take_columns(X: Features, columns: Sequence[Hashable]) -> Features:
    return X[list(columns)] if is_frame(X) else X[:, list(columns)]


def drop_columns(X: Features, columns: Iterable[Hashable]) -> Features:
    dropped = set(columns)
    return take_columns(X, [name for name in column_names(X) if name not in dropped]) if dropped else X


def with_levels(X: pd.DataFrame, levels: Mapping[Hashable, Sequence[Any]]) -> pd.DataFrame:
    """The frame with these columns as categories of these levels. Any other value becomes a blank."""
    X = X.copy(deep=False)
    for name, known in levels.items():
        index = pd.Index(known)
        X[name] = pd.Categorical.from_codes(index.get_indexer(X[name].astype(object)), index)
    return X


def private_copy(X: Features) -> Features:
    """A copy that an estimator may overwrite."""
    if isinstance(X, np.ndarray):
        return X.copy(order="K")
    if isinstance(X, pd.DataFrame) or sparse.issparse(X):
        return X.copy()  # in full: scikit-learn's `copy=False` writes past pandas' copy-on-write
    return X.clone() if is_frame(X) else X


def as_pandas(X: Features) -> pd.DataFrame:
    """Dense features as a pandas frame, with the labels of `column_names`."""
    if isinstance(X, pd.DataFrame):
        return X
    if is_frame(X):
        return pd.DataFrame({name: X[name].to_numpy() for name in X.columns}).infer_objects()
    return pd.DataFrame(X, copy=False).infer_objects()


def numeric_matrix(X: Features) -> Floats | None:
    """The features as a dense matrix of finite floats, or None when they are not that. Float32 is kept."""
    if is_frame(X):
        frame = as_pandas(X)
        if not all(dtype.kind in "biuf" for dtype in frame.dtypes):
            return None
        single = all(dtype == np.float32 for dtype in frame.dtypes)
        X = frame.to_numpy(dtype=np.float32 if single else np.float64, na_value=np.nan)
    if not isinstance(X, np.ndarray) or X.ndim != 2 or X.dtype.kind not in "biuf" or not X.size:
        return None
    matrix = X if X.dtype == np.float32 else X.astype(np.float64, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        # A product finds blanks and infinities without a temporary as large as the table.
        return matrix if np.isfinite(matrix @ np.ones(matrix.shape[1], matrix.dtype)).all() else None


def count_blank_rows(X: Features, columns: Sequence[Hashable]) -> int | None:
    """How many rows have a blank in any of these columns; None when `X` is no dense table."""
    if sparse.issparse(X) or len(X.shape) != 2:
        return None
    return int(as_pandas(X)[list(columns)].isna().any(axis=1).sum())
