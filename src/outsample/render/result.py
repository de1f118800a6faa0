"""What every result offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.notes import Note
from outsample.render.markup import fragment
from outsample.render.text import notes_text, paragraph, sections, table_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plain(value: Any) -> Any:
    """`value` in dicts, lists, numbers and text. What is missing or infinite becomes None."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, np.ndarray | pd.Series | pd.Index | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if value is None or value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if isinstance(value, bool | int | float | str) else str(value)


class Result(ABC):
    """A table, notes, a plot and a reading in plain words.

    Subclasses give `table` and `notes` as fields or properties. A dataclass among them needs `repr=False`.
    """

    if TYPE_CHECKING:

        @property
        def table(self) -> pd.DataFrame: ...

        @property
        def notes(self) -> tuple[Note, ...]: ...

    @property
    @abstractmethod
    def reading(self) -> str:
        """What the result means, in a sentence."""

    @abstractmethod
    def plot(self) -> "Figure":
        """The result as a matplotlib figure."""

    def _fields(self) -> dict[str, Any]:
        """What `to_dict` holds besides the reading, the table and the notes."""
        return {}

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON values. Missing and infinite numbers are None."""
        return plain({**self._fields(), "reading": self.reading, "table": self.table, "notes": self.notes})

    def __str__(self) -> str:
        return sections(paragraph(self.reading), table_text(self.table), notes_text(self.notes))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return fragment([self.reading], self.table, self.notes)
