"""The `data` argument, with its groups, strata, times and weights."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.errors import InputError
from outsample.core.features import as_array, as_features, column_names, find_column, is_frame, take_rows
from outsample.core.inputs import is_ungrouped, match_rows
from outsample.core.notes import counted
from outsample.core.vectors import as_vector, as_weights, group_codes, time_ranks


@dataclass(frozen=True, eq=False)
class Sample:
    """Aligned arrays, each an argument of the statistic. `named` holds the columns that give groups and the like."""

    parts: tuple[Any, ...]
    groups: Ints | None
    strata: Ints | None
    time: Ints | None
    weights: Floats | None
    named: tuple[Hashable, ...]

    def __len__(self) -> int:
        return int(self.parts[0].shape[0])

    def take(self, rows: Ints) -> list[Any]:
        # pandas aligns on labels, so repeated ones would make arithmetic between columns fail or multiply rows.
        return [
            part.take(rows).reset_index(drop=True)
            if isinstance(part, pd.Series | pd.DataFrame)
            else take_rows(part, rows)
            for part in self.parts
        ]

    def in_time_order(self) -> "Sample":
        if self.time is None:
            return self
        order = np.argsort(self.time, kind="stable")

        def ordered(values: Array | None) -> Array | None:
            return None if values is None else values[order]

        groups, strata, time, weights = map(ordered, (self.groups, self.strata, self.time, self.weights))
        return Sample(tuple(self.take(order)), groups, strata, time, weights, self.named)


def read_sample(data: Any, groups: Any, strata: Any, time: Any, sample_weight: Any) -> Sample:
    several = isinstance(data, tuple) and not all(map(np.isscalar, data))
    arrays = {f"data[{at}]": _part(part) for at, part in enumerate(data)} if several else {"data": _part(data)}
    groups = None if is_ungrouped(groups) else groups
    given = match_rows(arrays | {"groups": groups, "strata": strata, "time": time, "sample_weight": sample_weight})
    parts = tuple(given.pop(name) for name in arrays)
    sizes = sorted({part.shape[0] for part in parts})
    if len(sizes) > 1:
        raise InputError(
            f"The arrays in `data` must be aligned, but they have {sizes[0]:,} and {sizes[-1]:,} rows. "
            "For separate samples, stack them and give `strata`."
        )
    if sizes[0] < 2:
        raise InputError(f"Resampling needs at least 2 rows, and `data` has {counted(sizes[0], 'row')}.")
    named = {role: _column(parts[0], role, value) for role, value in given.items() if isinstance(value, str | int)}
    vectors: dict[str, Array] = {
        role: as_vector(parts[0][named[role]] if role in named else value, role, sizes[0])
        for role, value in given.items()
        if value is not None
    }
    return Sample(
        parts,
        group_codes(vectors["groups"]) if "groups" in vectors else None,
        group_codes(vectors["strata"], "stratum") if "strata" in vectors else None,
        time_ranks(vectors["time"]) if "time" in vectors else None,
        as_weights(vectors["sample_weight"]) if "sample_weight" in vectors else None,
        tuple(named.values()),
    )


def _part(values: Any) -> Any:
    """A container whose rows can be picked, of the kind that the user's function expects."""
    if isinstance(values, pd.Series):
        return values
    if sparse.issparse(values) or is_frame(values) or isinstance(values, dict):
        return as_features(values)
    array = as_array(values, "`data`")
    if array.ndim == 0:
        raise InputError("`data` must be an array, a list or a data frame, or a tuple of these with the same rows.")
    return array


def _column(first: Any, role: str, name: Hashable) -> Hashable:
    if not is_frame(first):
        raise InputError(f"`{role}={name!r}` names a column, but `data` is not a data frame. Pass the values.")
    return find_column(column_names(first), name)
