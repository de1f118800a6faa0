"""Give each column of a grid its type."""

from typing import TypeAlias

import pandas as pd

from outsample.core.notes import Note
from outsample.reading.cells import Cells, distinct
from outsample.reading.dates import DateColumn, as_dates
from outsample.reading.durations import DurationColumn, as_durations
from outsample.reading.grid import Grid, is_text, is_whole
from outsample.reading.labels import as_labels
from outsample.reading.number_columns import NumberColumn, as_numbers
from outsample.reading.numerals import numeral
from outsample.reading.options import Options, Style

Pending: TypeAlias = pd.Series | NumberColumn | DateColumn | DurationColumn


def typed(grid: Grid, options: Options, notes: list[Note]) -> pd.DataFrame:
    """Two passes, because one column's decimal mark or date order can settle another's."""
    styles = dict(grid.styles)
    pending = {
        name: _sort_out(distinct(name, column, grid.rows, options.missing), options, notes, styles)
        if is_text(column)
        else pd.Series(column, copy=False)
        for name, column in zip(grid.names, grid.columns, strict=True)
    }
    marks = set(grid.marks).union(*(one.marks for one in pending.values() if isinstance(one, NumberColumn)))
    possible = (one.orders() for one in pending.values() if isinstance(one, DateColumn))
    orders = {order for fitting in possible if len(fitting) == 1 for order in fitting}
    columns = {}
    for name, one in pending.items():
        if isinstance(one, NumberColumn):
            mark = one.settle_mark(options.decimal, marks, grid.delimiter)
            (columns[name], found), styles[name] = one.convert(mark), one.style(mark)
        elif isinstance(one, DateColumn):
            order = one.settle_order(options.date_order, orders)
            (columns[name], found), styles[name] = one.convert(order), one.style(order)
        elif isinstance(one, DurationColumn):
            (columns[name], found), styles[name] = one.convert(one.settle_clock()), one.style()
        else:
            columns[name], found = one, []
        notes += found
    codes = [number.value(options.decimal or ".") for number in map(numeral, options.missing) if number]
    frame = pd.DataFrame({name: _without(codes, column) for name, column in columns.items()}, copy=False)
    if grid.delimiter and not marks:
        for name, column in columns.items():
            if column.dtype.kind == "f" and not is_whole(column.dropna().to_numpy()[:1000]):
                styles[name] = {**styles.get(name, {}), "assumed": styles.get(name, {}).get("decimal") != ","}
    dressed = {name: {key: value for key, value in style.items() if value} for name, style in styles.items()}
    frame.attrs["written"] = {
        "missing": sorted(options.missing),
        "decimal": min(marks) if len(marks) == 1 else "",
        "columns": {name: style for name, style in dressed.items() if style},
    }
    return frame


def _sort_out(cells: Cells, options: Options, notes: list[Note], styles: dict[str, Style]) -> Pending:
    if options.keeps_text(cells.name):
        return cells.spread(cells.values, "str")
    if not cells.values:
        return cells.spread([], "float64")
    if dates := as_dates(cells):
        return dates
    numbers = as_numbers(cells)
    if numbers and numbers.is_convertible():
        return numbers
    if durations := as_durations(cells):
        return durations
    labels, found = as_labels(cells)
    if numbers:
        styles[cells.name] = {"censored": numbers.style()["censored"]}
    notes += [*found, numbers.mixed_note()] if numbers else found
    return labels


def _without(codes: list[float], column: pd.Series) -> pd.Series:
    """Blank out numbers, such as -999, that the caller says are missing."""
    return column.mask(column.isin(codes)) if codes and column.dtype.kind in "iuf" else column
