"""Where each row of a table lay in its file."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from outsample.core.arrays import Ints


def as_ranges(lines: Ints) -> str:
    """`2-8,11-200`. pandas copies and compares `attrs` in most operations, which costs nothing for a string."""
    breaks = np.flatnonzero(np.diff(lines) != 1)
    firsts, lasts = lines[np.append(0, breaks + 1)], lines[np.append(breaks, len(lines) - 1)]
    return ",".join(f"{first}-{last}" for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True))


def file_lines(table: object, positions: Sequence[int] | Ints) -> Ints | None:
    """The lines of the rows at these positions, as a spreadsheet numbers them, or None if they are not known.

    The index leads back to the file, so the table may have been sorted or filtered since `read_table` gave it.
    """
    if not isinstance(table, pd.DataFrame | pd.Series) or not isinstance(ranges := table.attrs.get("lines"), str):
        return None
    firsts, lasts = np.array([part.split("-") for part in ranges.split(",")], np.intp).T
    ends, index = np.cumsum(lasts - firsts + 1), table.index
    if index.dtype.kind != "i" or not len(index) or index.min() < 0 or index.max() >= ends[-1]:
        return None
    if len(index) < ends[-1] and index.equals(pd.RangeIndex(len(index))):  # perhaps filtered and numbered afresh
        return None
    places = index.to_numpy()[np.asarray(positions, np.intp)]
    stretch = np.searchsorted(ends, places, side="right")
    return lasts[stretch] - (ends[stretch] - 1 - places)
