"""A cheap view of the features: a few rows of every column, and all rows of the columns that look suspect."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.errors import listing
from outsample.core.features import Features, as_pandas, column_names, is_frame, take_columns, take_rows
from outsample.models.column_kinds import BLANK, Kind, as_numbers, as_words, kind_of

GLIMPSE_ROWS = 48
TRIAL_ROOTS = 20  # this many times the root of the rows hold a dozen pairs of copies, if 3% of all rows are copies


def has_columns(data: Dataset) -> bool:
    """Whether the features are dense columns, to look at one by one."""
    return not data.pairwise and not sparse.issparse(data.X) and len(data.X.shape) <= 2


def spread_rows(n_rows: int, most: int) -> Ints:
    count = min(n_rows, most)
    return np.arange(count) * (n_rows - 1) // max(1, count - 1)


@dataclass(frozen=True, eq=False)
class Table:
    """Features, whose columns are addressed by position. Only dense ones can be looked at."""

    X: Features

    def __len__(self) -> int:
        return self.X.shape[0]

    @cached_property
    def names(self) -> list[Hashable]:
        return column_names(self.X)

    @cached_property
    def is_matrix(self) -> bool:
        return isinstance(self.X, np.ndarray) and self.X.dtype.kind in "biuf"

    @cached_property
    def is_number(self) -> Array:
        return np.ones(len(self.names), bool) if self.is_matrix else _numeric(self._first_look)

    @cached_property
    def _first_look(self) -> pd.DataFrame:
        return as_pandas(take_rows(self.X, spread_rows(len(self), GLIMPSE_ROWS)))

    @cached_property
    def glimpse(self) -> Floats:
        """Rows spread over the table, as floats. Other kinds of cell are numbered."""
        if self.is_matrix:
            return self.X.take(spread_rows(len(self), GLIMPSE_ROWS), axis=0).astype(np.float64, copy=False)
        if self.is_number.all():
            return self._first_look.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.column_stack([_as_floats(column) for _, column in self._first_look.items()])

    @cached_property
    def glimpse_levels(self) -> Ints:
        """How many different values each column has in the glimpse. Blanks count as one."""
        ordered = np.sort(self.glimpse, axis=0)
        return 1 + ((ordered[1:] != ordered[:-1]) & (ordered[:-1] == ordered[:-1])).sum(axis=0)

    @cached_property
    def by_variety(self) -> list[int]:
        """The columns, from the one with most values in the glimpse."""
        return np.argsort(-self.glimpse_levels, kind="stable").tolist()

    @cached_property
    def is_discrete(self) -> Array:
        """Whether a column shows no fractions in the glimpse."""
        return (self.glimpse > np.floor(self.glimpse)).sum(axis=0) == 0

    @cached_property
    def trial_rows(self) -> Ints:
        """Enough rows to show repeats, in a random order."""
        size = min(len(self), int(TRIAL_ROOTS * len(self) ** 0.5))
        return np.random.default_rng(0).choice(len(self), size, replace=False)

    def series(self, at: int) -> pd.Series:
        if isinstance(self.X, pd.DataFrame):
            return self.X.iloc[:, at]
        return as_pandas(self.X if len(self.X.shape) == 1 else take_columns(self.X, [self.names[at]])).iloc[:, 0]

    def kind(self, at: int) -> Kind:
        return "number" if self.is_number[at] else kind_of(self.series(at))

    def cells(self, at: int) -> Array:
        """A column as numbers that are equal where its cells are, with NaN for blanks."""
        return self.X[:, at] if self.is_matrix else _as_floats(self.series(at))

    def numbers(self, columns: list[int], rows: Ints) -> Floats:
        """Some rows, in increasing order, of some columns of numbers, with NaN for blanks."""
        picked = self.X if len(rows) == len(self) else take_rows(self.X, rows)
        if self.is_matrix:
            return picked[:, columns].astype(np.float64, copy=False)
        return as_pandas(picked).iloc[:, columns].to_numpy(dtype=np.float64, na_value=np.nan)

    def codes(self, at: int) -> Ints:
        """A column's values numbered from 0, with -1 for blanks. Outer spaces make no difference, as for a model."""
        if self.is_number[at]:
            return pd.factorize(self.cells(at))[0]
        words = as_words(self.series(at))
        return pd.factorize(pd.Series(words, dtype=object).mask(words == BLANK))[0]

    @property
    def with_index(self) -> "Table":
        """The same, followed by the levels of a pandas index that have names or hold dates."""
        return self if self._indexed is None else self._indexed

    @cached_property
    def _indexed(self) -> "Table | None":
        """None in place of `self`, which would make a cycle and keep the rows alive."""
        if not isinstance(self.X, pd.DataFrame):
            return None
        index = self.X.index
        dated = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
        names = [name or "index" * dated for name in index.names]
        levels = {name: index.get_level_values(at) for at, name in enumerate(names) if name and name not in self.names}
        return Table(pd.concat([self.X.reset_index(drop=True), pd.DataFrame(levels)], axis=1)) if levels else None

    def named(self, positions: Iterable[int]) -> str:
        """Some columns, for a message."""
        return named(self.X, [self.names[at] for at in positions])


def named(X: Features, names: list[Hashable]) -> str:
    return listing(names) if is_frame(X) else f"column{'s' * (len(names) > 1)} {listing(names)}"


def _numeric(frame: pd.DataFrame) -> Array:
    return np.array([dtype.kind in "biuf" for dtype in frame.dtypes])


def _as_floats(column: pd.Series) -> Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()  # long whole numbers would not survive as floats
    if column.dtype.kind in "iu" and column.gt(2**53).any():
        column = column - column.min()
    if column.dtype.kind in "biuf":
        return as_numbers(column)
    try:
        codes = pd.factorize(column)[0]
    except (TypeError, NotImplementedError):  # cells that hold lists
        codes = pd.factorize(as_words(column))[0]
    return np.where(codes < 0, np.nan, codes)
