"""A program that takes a workbook on standard input and writes one sheet's cells to standard output.

calamine ends its whole process when it cannot allocate, and a tiny damaged or crafted file can ask for
gigabytes. So it runs here, apart from the caller and with its memory capped.
"""

import contextlib
import io
import json
import sys
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Merged = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, each as row and column


def _cap_memory(size: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError, OSError):  # the system's own cap may be lower
            resource.setrlimit(resource.RLIMIT_AS, (size, size))


def _choices(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    """The sheets with that name or number; or, when none is wanted, all that the user can see."""
    names = book.sheet_names
    if wanted is None:
        usual = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        return [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == usual]
    named = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return named or [name for number, name in enumerate(names, 1) if str(number) == wanted]


def _first_table(book: CalamineWorkbook, names: list[str]) -> tuple[CalamineSheet | None, list[str]]:
    """The first sheet that is more than a cover note, and the names of the others that may hold data."""
    filled: list[CalamineSheet] = []
    for place, name in enumerate(names):
        sheet = book.get_sheet_by_name(name)
        if sheet.width >= 2 and sheet.height >= 3:
            return sheet, [other.name for other in filled] + names[place + 1 :]
        if sheet.end:
            filled.append(sheet)
    filled.sort(key=lambda sheet: -sheet.width * sheet.height)
    return next(iter(filled), None), [other.name for other in filled[1:]]


def _merged_in_ods(data: bytes, sheet: str) -> Iterator[Merged]:
    """calamine reports merged cells for the other formats only."""
    if (
        not zipfile.is_zipfile(io.BytesIO(data))
        or "content.xml" not in (book := zipfile.ZipFile(io.BytesIO(data))).namelist()
    ):
        return
    if b"-spanned=" not in (content := book.read("content.xml")):
        return
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    row = 0
    for line in next(table for table in tables if table.get(f"{_TABLE}name") == sheet).iter(f"{_TABLE}table-row"):
        column = 0
        for cell in line:
            down, across = (int(cell.get(f"{_TABLE}number-{way}-spanned", 1)) - 1 for way in ("rows", "columns"))
            if down or across:
                yield (row, column), (row + down, column + across)
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        row += int(line.get(f"{_TABLE}number-rows-repeated", 1))


def _load(data: bytes, wanted: str | None, most_cells: int) -> dict[str, object]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    choices = _choices(book, wanted)
    sheet, others = _first_table(book, choices)
    cells = (sheet.end[0] + 1) * (sheet.end[1] + 1) if sheet and sheet.end else 0
    return {
        "sheets": book.sheet_names,
        "found": bool(choices),
        "sheet": sheet and sheet.name,
        "others": others,
        "cells": cells,
        "merged": (sheet.merged_cell_ranges or list(_merged_in_ods(data, sheet.name))) if sheet else [],
        "rows": sheet.to_python(skip_empty_area=False) if sheet and cells <= most_cells else [],
    }


if __name__ == "__main__":
    wanted, most_cells, memory = json.loads(sys.argv[1])
    _cap_memory(memory)
    sys.stdout.write(json.dumps(_load(sys.stdin.buffer.read(), wanted, most_cells), default=str))
