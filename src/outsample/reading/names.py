"""Give each column of a grid one name of its own, and drop those that are no data."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.core.errors import InputError
from outsample.core.notes import Note
from outsample.reading.cells import shortened
from outsample.reading.dates import moment
from outsample.reading.grid import Column, Grid, is_text, is_whole
from outsample.reading.margins import blank
from outsample.reading.numerals import numeral
from outsample.reading.options import Options, option

# What pandas and readr call a column that they found without a name.
_UNNAMED = re.compile(r"|Unnamed: \d+(?:\.\d+)?|\.\.\.\d+")


def with_names(grid: Grid, options: Options, notes: list[Note]) -> Grid:
    names = [re.sub(r"\s*[\r\n]\s*", " ", name) for name in grid.names]
    unnamed = [place for place, name in enumerate(names) if _UNNAMED.fullmatch(name)]
    dropped = {place for place in unnamed if blank(grid.columns[place]).all()}
    for place in sorted(set(unnamed) - dropped):
        leads = dropped.issuperset(range(place)) and len(dropped) + 1 < len(names)
        if leads and _is_index(grid.columns[place]):
            dropped.add(place)
            notes.append(Note("index_column", "Left out the unnamed column of row labels.", "changed"))
        elif not names[place]:
            names[place] = f"column_{place + 1}"
            message = f"Column {place + 1} has no name, so it is called `{names[place]}`."
            notes.append(Note("unnamed_column", message, "changed"))
    _separate_duplicates(names, dropped, grid.header_row, options, notes)
    return replace(grid, names=names).without_columns(dropped)


def _is_index(column: Column) -> bool:
    """Row names or row numbers, as opposed to dates, measurements or groups that lack a heading."""
    if is_text(column):
        numerals = [numeral(cell.strip()) for cell in column[:100]]
        if not all(numerals):
            return pd.Index(column).is_unique and not moment(column[0].strip())
        column = pd.to_numeric(column, errors="coerce")
    if column.dtype.kind not in "if":
        return False
    # R numbers the copies of row 7 as 7.1, 7.2, and pandas starts again in each table that it joins.
    mostly_counts = 2 * np.count_nonzero(np.diff(column) == 1) >= len(column)
    return bool(mostly_counts) or (is_whole(column) and pd.Index(column).is_unique)


def _separate_duplicates(names: list[str], dropped: set[int], row: int, options: Options, notes: list[Note]) -> None:
    first: dict[str, int] = {}
    taken = set(names)
    for place, name in enumerate(names):
        if place in dropped or first.setdefault(name, place) == place:
            continue
        if not options.rename_duplicates:
            raise InputError(
                f"In row {row or 1}, columns {first[name] + 1} and {place + 1} are both called "
                f"`{shortened(name)}`. Rename one, or keep both with {option('rename_duplicates')}."
            )
        while names[place] in taken:
            names[place] += f"_{place + 1}"
        taken.add(names[place])
        message = f"Column {place + 1} repeats a name, so it is called `{shortened(names[place])}`."
        notes.append(Note("renamed_column", message, "changed"))
