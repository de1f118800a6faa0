"""Python values as strict JSON and back. What JSON lacks becomes an object with a "$" key that names its kind."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.core.arrays import Array

Tagged = dict[str, Any]


class Codec:
    """Handles containers, arrays and frames. Subclasses add kinds in `encode_other` and `decode_other`."""

    def dumps(self, value: Any) -> bytes:
        return json.dumps(self.encode(value), indent=1, allow_nan=False).encode()

    def loads(self, content: bytes) -> Any:
        return self.decode(json.loads(content))

    def encode(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if value is None or isinstance(value, bool | int | str | float):
            return (
                {"$": "float", "text": str(value)} if isinstance(value, float) and not math.isfinite(value) else value
            )
        if type(value) is list:
            return [self.encode(item) for item in value]
        if isinstance(value, dict) and all(isinstance(key, str) and key != "$" for key in value):
            return {key: self.encode(item) for key, item in value.items()}
        kind, parts = self._take_apart(value)
        return {"$": kind, **{name: self.encode(part) for name, part in parts.items()}}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        parts = {name: self.decode(part) for name, part in value.items() if name != "$"}
        if "$" not in value:
            return parts
        return _BUILDERS[value["$"]](**parts) if value["$"] in _BUILDERS else self.decode_other(value["$"], parts)

    def _take_apart(self, value: Any) -> tuple[str, Tagged]:
        if type(value) in (tuple, set, frozenset):
            return type(value).__name__, {"items": list(value)}
        if isinstance(value, dict):
            return "dict", {"items": [list(pair) for pair in value.items()]}
        if isinstance(value, slice | range):
            return type(value).__name__, {"ends": [value.start, value.stop, value.step]}
        if isinstance(value, pd.DataFrame):
            return "table", {"columns": [_column(name, column) for name, column in value.items()]}
        if isinstance(value, np.ndarray | pd.Index):
            return self.encode_array(np.asarray(value))
        if sparse.issparse(value):
            rows = value.tocsr()
            return "sparse", {"parts": [rows.data, rows.indices, rows.indptr], "shape": list(rows.shape)}
        return self.encode_other(value)

    def encode_array(self, array: Array) -> tuple[str, Tagged]:
        return "array", {"dtype": str(array.dtype), "shape": list(array.shape), "items": array.ravel().tolist()}

    def encode_other(self, value: Any) -> tuple[str, Tagged]:
        raise TypeError(f"a value of type {type(value).__name__} has no plain form")

    def decode_other(self, kind: str, parts: Tagged) -> Any:
        raise ValueError(f"unknown kind of value {kind!r}")


def _column(name: Any, column: pd.Series) -> Tagged:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f" and not column.hasnans:
        return {"name": name, "dtype": str(column.dtype), "cells": column.tolist()}
    cells = column.astype(str) if column.dtype.kind in "Mm" else column
    return {"name": name, "dtype": str(column.dtype), "cells": cells.astype(object).where(cells.notna(), None).tolist()}


_BUILDERS: dict[str, Callable[..., Any]] = {
    "float": lambda text: float(text),
    "tuple": lambda items: tuple(items),
    "set": lambda items: set(items),
    "frozenset": lambda items: frozenset(items),
    "dict": lambda items: dict(items),
    "slice": lambda ends: slice(*ends),
    "range": lambda ends: range(*ends),
    "array": lambda dtype, shape, items: np.array(items, dtype).reshape(shape),
    "sparse": lambda parts, shape: sparse.csr_matrix(tuple(parts), tuple(shape)),
    "table": lambda columns: pd.DataFrame(
        {one["name"]: pd.Series(one["cells"], dtype=one["dtype"]) for one in columns}
    ),
}
