"""Made-up rows, on which a stored model can be checked without keeping any real one."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.core.features import Features, as_pandas, column_names, is_frame

PROBE_ROWS = 12
FEW_VALUES = 20
FEWEST_REPEATS = 3  # a rarer value could point to one person
SPARSE_ENTRIES = 30


def probe_rows(X: Features, used: list[Hashable]) -> Features:
    """Each cell is drawn on its own. Columns that are not `used` hold zeros."""
    rng = np.random.default_rng(0)
    if sparse.issparse(X):
        density = min(1.0, SPARSE_ENTRIES / X.shape[1])
        return (sparse.random_array((PROBE_ROWS, X.shape[1]), density=density, rng=rng) > 0).astype(X.dtype).tocsr()
    if not is_frame(X) and X.dtype.kind in "biuf":
        return _numbers(X, rng).astype(X.dtype)
    frame, wanted = as_pandas(X), set(used)
    cells = _measurements(frame, wanted, rng)
    cells = {
        name: cells[name] if name in cells else _cells(frame[name], rng) if name in wanted else [0] * PROBE_ROWS
        for name in column_names(X)
    }
    return pd.DataFrame(cells) if is_frame(X) else pd.DataFrame(cells).to_numpy(object).reshape(-1, *X.shape[1:])


def _measurements(frame: pd.DataFrame, wanted: set[Hashable], rng: np.random.Generator) -> dict[Hashable, Any]:
    """The columns of decimals whose first rows already hold many values. A wide table's are drawn all at once."""
    floats = frame.select_dtypes(np.float64)
    ordered = np.sort(floats.iloc[: 10 * FEW_VALUES].to_numpy(np.float64, na_value=np.nan), axis=0)
    varied = floats.loc[:, (ordered[1:] > ordered[:-1]).sum(axis=0) >= FEW_VALUES]
    values = varied.iloc[:: max(1, len(varied) // 1000)].to_numpy(np.float64, na_value=np.nan)
    return {name: cells for name, cells in zip(varied, _numbers(values, rng).T, strict=True) if name in wanted}


def _numbers(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Within a standard deviation of the mean, and within the range."""
    finite = np.ma.masked_invalid(values[:: max(1, len(values) // 1000)].astype(np.float64))
    low = np.ma.maximum(finite.mean(axis=0) - finite.std(axis=0), finite.min(axis=0))
    high = np.ma.minimum(finite.mean(axis=0) + finite.std(axis=0), finite.max(axis=0))
    return np.ma.filled(low + (high - low) * rng.random((PROBE_ROWS, *values.shape[1:])), 0)


def _cells(column: pd.Series, rng: np.random.Generator) -> pd.Series:
    if column.dtype.kind in "Mm":
        return pd.Series([column.mean()] * PROBE_ROWS)
    counts = column.value_counts()
    common = counts.index[counts.to_numpy() >= FEWEST_REPEATS][:FEW_VALUES].tolist()
    if column.dtype.kind in "biuf" and (len(counts) > FEW_VALUES or not common):
        numbers = _numbers(column.to_numpy(np.float64, na_value=np.nan), rng)
        return pd.Series(numbers if column.dtype.kind == "f" else numbers.round().astype(np.int64))  # they may be codes
    words = [value if isinstance(value, bool | int | float | str) else str(value) for value in common] or [""]
    cells = pd.Series([words[at] for at in rng.integers(len(words), size=PROBE_ROWS)])
    return cells.astype("category") if isinstance(column.dtype, pd.CategoricalDtype) else cells
