"""Find the cells of new rows that are unlike those of the training rows."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from outsample.core.arrays import Bools, Floats, Ints
from outsample.reading.cells import shortened
from outsample.reading.description import Description, number_blocks, plain_label, quantities, without_codes

BEYOND = 0.5  # of the training range
NEW_LABELS = 0.01  # in a column with more labels of one row than this, a new one is no surprise
SELDOM = 0.25


class Unusual(NamedTuple):
    """Cells of one column. With no `reason` the training rows had such cells too, but seldom."""

    name: Hashable
    rows: Ints
    reason: str


def unusual_cells(table: pd.DataFrame, description: Description) -> list[Unusual]:
    """`table` has been read by the description."""
    table = without_codes(table, description.codes)
    dtypes = dict(zip(table.columns, table.dtypes, strict=True))
    is_plain = {
        name: description.column(name).kind == "number" and dtypes[name].kind in "biuf" for name in description.names
    }
    plain, found = [name for name, yes in is_plain.items() if yes], list[Unusual]()
    for places, numbers in number_blocks(table, plain):
        found += _among_quantities(numbers, plain[places], description)
    for name in (name for name, yes in is_plain.items() if not yes):
        known, column = description.column(name), table[name]
        if known.kind in ("number", "date"):
            found += _among_quantities(quantities(column, known)[:, None], [name], description)
        elif known.kind == "label":
            found += _among_labels(column, description)
    return sorted((each for each in found if len(each.rows)), key=lambda each: description.places[each.name])


def _among_quantities(numbers: Floats, names: list[Hashable], description: Description) -> Iterator[Unusual]:
    low, high = description.quantiles[[description.places[name] for name in names]][:, [0, -1]].T
    with np.errstate(all="ignore"):
        least, most = low - BEYOND * (high - low), high + BEYOND * (high - low)
        # An amount that was never negative stays so, and one that was never small is also judged by its ratio.
        least = np.where(low >= 0, np.maximum(least, np.where(10 * low > high, low * low / high / 2, 0)), least)
    blank, outside = np.isnan(numbers), (numbers < least) | (numbers > most)
    for at in np.flatnonzero(blank.any(axis=0) | outside.any(axis=0)):
        name = names[at]
        yield from _blanks(name, blank[:, at], description)
        ends = (_shown(end, description.column(name).kind) for end in (low[at], high[at]))
        reason = f"`{shortened(str(name))}` is far outside its training range"
        reason += f" ({' to '.join(ends)})" * description.exact
        yield Unusual(name, np.flatnonzero(outside[:, at]), reason)


def _shown(value: float, kind: str) -> str:
    if kind == "date" and np.isfinite(value):
        return str(np.datetime64(int(value), "D"))
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def _among_labels(column: pd.Series, description: Description) -> Iterator[Unusual]:
    known, (codes, values) = description.column(column.name), pd.factorize(column)
    yield from _blanks(column.name, codes < 0, description)
    if known.unlisted < SELDOM:
        labels = set(known.labels)
        new = np.array([*(plain_label(value) not in labels for value in values), False])[codes]
        reason = f"`{shortened(str(column.name))}` has a new{' or very rare' * bool(known.unlisted)} label"
        yield Unusual(column.name, np.flatnonzero(new), reason * (known.unlisted <= NEW_LABELS))


def _blanks(name: Hashable, blank: Bools, description: Description) -> Iterator[Unusual]:
    share = description.blanks[description.places[name]]
    if share < SELDOM:
        reason = f"`{shortened(str(name))}` is blank, which it never was in training"
        yield Unusual(name, np.flatnonzero(blank), reason * (not share))
