"""Read a file into a data frame."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

import numpy as np
import pandas as pd

from outsample.core.errors import InputError
from outsample.core.notes import Note
from outsample.reading.columns import typed
from outsample.reading.delimited import read_delimited
from outsample.reading.grid import Grid
from outsample.reading.lines import as_ranges
from outsample.reading.margins import summary_note, without_margins
from outsample.reading.names import with_names
from outsample.reading.options import Options, option
from outsample.reading.parquet import is_parquet, read_parquet
from outsample.reading.source import Content, Source, load, name_of
from outsample.reading.summaries import summary_rows
from outsample.reading.workbook import is_workbook, read_workbook

GiveTypes = Callable[[Grid, Options, list[Note]], pd.DataFrame]


def read_table(
    path: Source,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: int | str | None = None,
    text: Iterable[str] = (),
    missing: Iterable[str] = (),
    rename_duplicates: bool = False,
) -> pd.DataFrame:
    """Read a table as people save it: delimited text, xlsx, xls, ods or Parquet, gzipped or not.

    The content decides the format. The options are needed only where a file is ambiguous.

    Parameters
    ----------
    path : str, Path or binary file
        The file. ``"-"`` is standard input.
    sheet : str or int, optional
        The name of a workbook's sheet, or its number from 1. By default the first that holds a table.
    encoding : str, optional
        The encoding of a text file that is not UTF-8, UTF-16 or cp1252.
    delimiter : str, optional
        The character between cells, ``"tab"`` or ``"space"``.
    decimal : {".", ","}, optional
        The decimal mark.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read a date such as 01/02/03.
    header : int or "none", optional
        The row of column names, counted from 1.
    text : list of str
        Columns to keep as written, named in any case. Names that the file lacks are ignored.
    missing : list of str
        More ways of writing a missing value, such as ``"-999"``.
    rename_duplicates : bool
        Keep columns that share a name, by adding their position to it.

    Returns
    -------
    pandas.DataFrame
        Columns of numbers, dates, booleans or text. ``attrs["notes"]`` lists what was changed on the way,
        as dicts with ``code``, ``message`` and ``kind``. ``attrs["written"]`` holds the units and the ways of
        writing a blank, by which a saved run reads later files. ``attrs["lines"]`` gives the rows' lines in the
        file, as ranges such as ``"2-8,11-200"``.

    Raises
    ------
    InputError
        If the file is missing, damaged, over a limit or ambiguous.
    """
    options = Options.checked(
        sheet=sheet,
        encoding=encoding,
        delimiter=delimiter,
        decimal=decimal,
        date_order=date_order,
        header=header,
        text=text,
        missing=missing,
        rename_duplicates=rename_duplicates,
    )
    return read_cases(path, options, typed)


def read_cases(path: Source, options: Options, give_types: GiveTypes) -> pd.DataFrame:
    notes: list[Note] = []
    with naming(path):
        whole = read_grid(load(path), options, notes)
        grid, frame, found = _cases(whole, options, give_types)
        if len(summaries := grid.rows[summary_rows(frame)]):  # their labels and decimals have swayed the types
            notes.append(summary_note(summaries))
            grid, frame, found = _cases(whole.without_rows(np.searchsorted(whole.rows, summaries)), options, give_types)
    frame.attrs["notes"] = [asdict(note) for note in notes + found]
    frame.attrs["lines"] = as_ranges(grid.rows)
    return frame


@contextmanager
def naming(path: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {name_of(path)}. {error}") from error.__cause__


def _cases(grid: Grid, options: Options, give_types: GiveTypes) -> tuple[Grid, pd.DataFrame, list[Note]]:
    notes: list[Note] = []
    grid = without_margins(grid, notes)
    if not len(grid.rows):
        raise InputError("It has no rows of data.")
    return grid, give_types(with_names(grid, options, notes), options, notes), notes


def read_grid(data: Content, options: Options, notes: list[Note]) -> Grid:
    if is_workbook(data):
        return read_workbook(bytes(data), options, notes)
    if options.sheet is not None:
        raise InputError(f"It is not a workbook, so leave out {option('sheet')}.")
    return read_parquet(bytes(data), options) if is_parquet(data) else read_delimited(data, options, notes)
