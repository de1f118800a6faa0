"""Read one sheet of an xlsx, xls or ods workbook."""

import io
import json
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from outsample.core.errors import InputError, listing, unknown
from outsample.core.notes import Note
from outsample.reading import limits
from outsample.reading.cells import shortened
from outsample.reading.grid import Column, Grid, is_whole
from outsample.reading.header import HEAD_ROWS, find_header
from outsample.reading.numerals import Stored
from outsample.reading.options import Options, option
from outsample.reading.source import Content

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNOPENED = (
    "It does not open as a workbook. It may be damaged, have a password, or be over the limit of "
    f"{limits.MAX_SHEET_CELLS:,} cells in a sheet. Save it as CSV. Unzip it if it is an archive of files."
)


def is_workbook(data: Content) -> bool:
    return data[:4] in (_ZIP, _XLS)


def read_workbook(data: bytes, options: Options, notes: list[Note]) -> Grid:
    if data.startswith(_ZIP):
        _require_unpacked_size(data)
    rows, merged = _sheet_rows(data, options.sheet, notes)
    header = find_header([[_as_text(cell) for cell in row] for row in rows[:HEAD_ROWS]], options, notes)
    names = [str(name) for name in header.names]
    for (top, left), (bottom, right) in merged:
        if top >= len(rows) or left >= len(rows[top]) or rows[top][left] == "":
            continue
        if top >= header.skip:
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
        elif top < header.row <= bottom + 1:
            _name_merged(names, str(rows[top][left]).strip(), range(left, right + 1), rows[header.skip :])
    body = rows[header.skip :]
    columns = [_column([row[at] for row in body], options.keeps_text(name)) for at, name in enumerate(names)]
    verbatim = [_column([row[at] for row in body], True) for at in range(len(names) * options.verbatim)]
    return Grid(names, columns, np.arange(len(body)) + header.skip + 1, header.row, verbatim=verbatim)


def _name_merged(names: list[str], name: str, places: range, body: list[list[object]]) -> None:
    """Give a merged heading to the columns under it that hold something and have no name yet."""
    for place in places:
        if place < len(names) and not names[place] and any(row[place] != "" for row in body):
            names[place] = f"{name}_{place + 1}" if name in names else name


def _require_unpacked_size(data: bytes) -> None:
    limit, size = limits.unpacked_limit(len(data)), 0
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            limits.require_within(sum(part.file_size for part in archive.infolist()), limit, "bytes unpacked")
            for part in archive.infolist():
                if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError(_UNOPENED)
                part.file_size = sys.maxsize  # the stated size may be a lie, so read past it
                with archive.open(part) as stream:
                    while block := stream.read(2**20):
                        size += len(block)
                        limits.require_within(size, limit, "bytes unpacked")
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError) as error:
        raise InputError(_UNOPENED) from error


def _sheet_rows(data: bytes, wanted: str | int | None, notes: list[Note]) -> tuple[list[list[object]], list[Any]]:
    """The cells, and the corners of each range of merged ones."""
    answer = _run_calamine(data, None if wanted is None else str(wanted))
    if wanted is not None and not answer["found"]:
        raise unknown("sheet", wanted, answer["sheets"])
    limits.require_within(answer["cells"], limits.MAX_SHEET_CELLS, "cells in a sheet")
    if answer["others"]:
        message = (
            f"Read the sheet `{shortened(answer['sheet'])}`. "
            f"For {listing(map(shortened, answer['others']))}, use {option('sheet')}."
        )
        notes.append(Note("sheet", message))
    return answer["rows"], answer["merged"]


def _run_calamine(data: bytes, wanted: str | None) -> dict[str, Any]:
    request = json.dumps([wanted, limits.MAX_SHEET_CELLS, limits.SHEET_MEMORY])
    command = [sys.executable, "-P", str(Path(__file__).with_name("sheet_process.py")), request]
    try:  # a damaged xls file can send calamine round in circles
        done = subprocess.run(command, input=data, capture_output=True, timeout=30 + len(data) / 1e5, check=True)
    except subprocess.SubprocessError as error:
        raise InputError(_UNOPENED) from error
    return json.loads(done.stdout)


def _column(cells: list[object], as_text: bool) -> Column:
    if as_text or not all(type(cell) in (int, float) or cell == "" for cell in cells):
        return np.array([_as_text(cell) for cell in cells], object)
    numbers = np.array([np.nan if cell == "" else cell for cell in cells], float)
    return numbers.astype(np.int64) if is_whole(numbers) else numbers


def _as_text(cell: object) -> str:
    return Stored(str(cell).removesuffix(".0")) if type(cell) in (int, float) else str(cell)
