"""Validated rows: features, target, groups, times and weights."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from outsample.core.arrays import Floats, Ints
from outsample.core.errors import InputError
from outsample.core.features import Features, column_names, numeric_matrix, take_rows
from outsample.core.target import Target, Task
from outsample.core.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows of one study.

    Attributes
    ----------
    X : the features, in the container that the user gave.
    rows : each row's position in the user's table, which had `n_given` rows.
    groups : codes of the rows that must stay together.
    time : ranks of the distinct times.
    roles : the names of the columns behind "groups", "time" and "sample_weight".
    unit : a group in plain words and in the plural, such as "subjects". Copies of rows are still "rows".
    left_out : columns of `X` that our families do not use.
    drifting : columns of `X` that are times or move with time, so that new rows are expected outside their range.
    timeline : the times on their own scale, and the series, in a study that has `time`.
    pairwise : whether `X` is a precomputed kernel, whose columns are rows too.
    missing_codes : columns of `X`, each with the numbers in it that our families take as blanks.
    as_is : whether the user has said that every row is a case, and every column and number is what it seems.
    """

    X: Features
    target: Target
    rows: Ints
    n_given: int
    groups: Ints | None = None
    time: Ints | None = None
    weights: Floats | None = None
    roles: dict[str, str] = field(default_factory=dict)
    unit: str = "rows"
    left_out: tuple[Hashable, ...] = ()
    pairwise: bool = False
    missing_codes: tuple[tuple[Hashable, tuple[float, ...]], ...] = ()
    as_is: bool = False
    drifting: tuple[Hashable, ...] = ()
    timeline: Timeline | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def columns(self) -> list[Hashable]:
        """The columns in use."""
        left_out = set(self.left_out)
        return [name for name in column_names(self.X) if name not in left_out]

    @cached_property
    def matrix(self) -> Floats | None:
        """`X` as dense finite floats, when it is that."""
        return numeric_matrix(self.X)

    @cached_property
    def units(self) -> Ints:
        """Each row's unit of resampling, numbered from 0: its group, or the row itself."""
        return np.arange(len(self)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    @property
    def n_units(self) -> int:
        return len(self) if self.groups is None else int(self.units.max()) + 1

    def require_two_units(self) -> None:
        if len(self) < 2:
            raise InputError("Only one row is left to learn from. Hold out fewer.")
        if self.n_units < 2:
            raise InputError("All rows are in one group, so none can be held out. Check the group column.")

    def features(self, rows: Ints, trained_on: Ints) -> Features:
        """What a model that is fitted on the rows `trained_on` is shown of `rows`."""
        picked = take_rows(self.X, rows)
        return picked[:, trained_on] if self.pairwise else picked

    def take(self, rows: Ints, trained_on: Ints | None = None) -> "Dataset":
        return replace(
            self,
            X=self.features(rows, rows if trained_on is None else trained_on),
            target=self.target.take(rows),
            rows=self.rows[rows],
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
            timeline=self.timeline and self.timeline.take(rows),
            weights=None if self.weights is None else self.weights[rows],
        )
