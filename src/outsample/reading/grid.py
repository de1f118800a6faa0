"""A table whose header is known and whose text is not yet interpreted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from outsample.reading.options import Style

Column = NDArray[Any]


@dataclass(frozen=True)
class Grid:
    """Columns under their names as written, which may be blank or repeated.

    A column either has its final type, or is an object array of strings in which a blank is "".
    """

    names: list[str]
    columns: list[Column]
    rows: NDArray[np.intp]  # as a spreadsheet would number them
    header_row: int = 0  # 0 when there is none
    marks: frozenset[str] = frozenset()  # the decimal marks seen in columns that are numbers already
    delimiter: str | None = None
    short_rows: NDArray[np.intp] | None = None  # those with fewer cells than the header
    # If asked for: all the cells as they were written, and the places of rows that are only empty lines.
    verbatim: list[Column] = field(default_factory=list)
    empty_lines: Sequence[int] = ()
    styles: Mapping[str, Style] = field(default_factory=dict)  # what a typed column's values no longer show

    def without_rows(self, places: NDArray[np.intp] | list[int]) -> "Grid":
        if not len(places):
            return self
        keep = np.ones(len(self.rows), bool)
        keep[places] = False
        columns = [_without(column, keep) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[keep])

    def without_columns(self, places: Iterable[int]) -> "Grid":
        kept = sorted(set(range(len(self.names))).difference(places))
        return replace(self, names=[self.names[i] for i in kept], columns=[self.columns[i] for i in kept])


def is_text(column: Column) -> bool:
    return column.dtype.kind == "O"


def is_whole(numbers: Column) -> bool:
    """Whether floats can become integers without loss."""
    return bool(np.all((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)))


def exceeds_floats(numbers: Column) -> bool:
    """Whether some are so large that a float cannot tell them from their neighbours."""
    return bool(len(numbers) and (np.fmax.reduce(numbers) >= 2**53 or np.fmin.reduce(numbers) <= -(2**53)))


def _without(column: Column, keep: NDArray[np.bool_]) -> Column:
    rest = column[keep]
    floats_only_for_blanks = column.dtype.kind == "f" and is_whole(rest) and not is_whole(column[~keep])
    return rest.astype(np.int64) if floats_only_for_blanks else rest
