"""What the results of `bootstrap` and `jackknife` share."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from outsample.core.arrays import Floats
from outsample.core.notes import Note
from outsample.render.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Resampled(Result):
    """`table` has a row for each number that the statistic returns. `units` says what was resampled."""

    table: pd.DataFrame
    notes: tuple[Note, ...]
    units: str
    _values: Floats

    @property
    def value(self) -> Any:
        """The statistic on all the rows."""
        return self._column("value")

    @property
    def bias(self) -> Any:
        """How far the statistic is expected to lie above the truth."""
        return self._column("bias")

    @property
    def se(self) -> Any:
        """Its standard error."""
        return self._column("se")

    @property
    def replicates(self) -> Floats:
        """Its value on each resample, with a second axis if it returns several numbers."""
        return self._values[:, 0] if len(self.table) == 1 else self._values

    def _column(self, name: str) -> Any:
        """A plain value, or an array for a statistic that returns several numbers."""
        return self.table[name].tolist()[0] if len(self.table) == 1 else self.table[name].to_numpy()

    @property
    def _subject(self) -> str:
        name = self.table["name"].iloc[0]
        return f"The {name}" if len(self.table) == 1 else f"Of {len(self.table):,} numbers, `{name}`"

    def _fields(self) -> dict[str, Any]:
        return {"units": self.units} | {name: self._column(name) for name in self.table.columns}
