"""Split the rows below the header into columns, with pandas' C parser."""

import io
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from outsample.core.errors import InputError
from outsample.reading.cells import BLANKS
from outsample.reading.grid import Column
from outsample.reading.options import option
from outsample.reading.source import Content, Mapped


@dataclass(frozen=True)
class Body:
    """The part of a UTF-8 file that holds the data."""

    data: Content
    start: int  # the byte at which it begins
    skipped: int  # the rows before that
    delimiter: str
    named: int  # the columns under the header
    width: int  # the cells in the longest row seen so far
    mark: str

    def parse(self, plain: Collection[int]) -> list[Column]:
        """The columns in `plain` as numbers where they can be, and the rest as text."""
        source, unskipped = self._source()
        spare = range(self.named, self.width + 1)  # pandas drops some surplus cells unless they have a column
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = pd.read_csv(
                    source,
                    compression=None,
                    skiprows=unskipped,
                    sep=self.delimiter,
                    decimal=self.mark,
                    header=None,
                    names=list(range(self.width + 1)),
                    dtype={place: object for place in range(self.named) if place not in plain},
                    keep_default_na=False,
                    na_values=dict.fromkeys(plain, BLANKS) | dict.fromkeys(spare, frozenset([""])),
                    skip_blank_lines=False,
                    skipinitialspace=self.data.find(b" ", self.start) >= 0,  # slows the parser by half
                )
        except (ValueError, OverflowError) as error:
            raise _explained(str(error), self.skipped - unskipped) from error
        surplus = frame[list(spare)].notna().to_numpy().any(axis=1)
        if surplus.any():
            raise _overflow(self.skipped + int(surplus.argmax()) + 1)
        return [frame[place].to_numpy() for place in range(self.named)]

    def _source(self) -> tuple[Path | io.BytesIO, int]:
        """What to hand to pandas, and how many rows it has to skip there."""
        above = self.data[: self.start]
        if isinstance(self.data, Mapped) and above.count(b"\n") == self.skipped and above.count(b'"') % 2 == 0:
            return self.data.path, self.skipped
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        return stream, 0


def _explained(complaint: str, unseen_rows: int) -> InputError:
    if match := re.search(r"fields in line (\d+)", complaint):
        return _overflow(unseen_rows + int(match[1]))
    if match := re.search(r"inside string starting at row (\d+)", complaint):
        return InputError(f"A quote opens in row {unseen_rows + int(match[1]) + 1} and never closes.")
    return InputError(f"It is not delimited text ({complaint.strip()}). Save it again as CSV.")


def _overflow(row: int) -> InputError:
    return InputError(
        f"Row {row} has more cells than the header. Put quotes round any cell that holds the delimiter, "
        f"or set {option('delimiter')} or {option('header')}."
    )
