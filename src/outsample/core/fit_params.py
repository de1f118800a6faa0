"""The user's own arguments to `fit`."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scipy import sparse
from sklearn.utils import _safe_indexing

from outsample.core.arrays import Ints


@dataclass(frozen=True)
class FitParams:
    """`by_row` values have an entry for each row of the user's table. `routed` ones go by metadata routing."""

    fixed: Mapping[str, Any] = field(default_factory=dict)
    by_row: Mapping[str, Any] = field(default_factory=dict)
    routed: bool = False

    @classmethod
    def of(cls, params: Mapping[str, Any], n_rows: int, routed: bool = False) -> "FitParams":
        by_row = {name: value for name, value in params.items() if _is_by_row(name, value, n_rows)}
        fixed = {name: value for name, value in params.items() if name not in by_row}
        return cls(
            fixed, {name: v.tocsr() if sparse.issparse(v) else copy.deepcopy(v) for name, v in by_row.items()}, routed
        )

    @property
    def names(self) -> list[str]:
        return [*self.fixed, *self.by_row]

    def __bool__(self) -> bool:
        return bool(self.fixed or self.by_row)

    def at(self, rows: Ints | None) -> dict[str, Any]:
        """The arguments for a fit on these rows of the user's table."""
        assert rows is not None or not self.by_row
        return {**self.fixed, **{name: _safe_indexing(value, rows) for name, value in self.by_row.items()}}


def is_validation_data(name: str) -> bool:
    short = name.rpartition("__")[2]
    return short.startswith("eval_") or short.endswith(("_val", "_eval_set"))


def _is_by_row(name: str, value: Any, n_rows: int) -> bool:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return not is_validation_data(name) and tuple(shape[:1]) == (n_rows,)
