"""Read delimited text. Columns of plain numbers are left to pandas' C parser."""

import re
from dataclasses import replace

import numpy as np
from charset_normalizer import from_bytes

from outsample.core.arrays import Ints
from outsample.core.errors import InputError
from outsample.core.notes import Note
from outsample.reading import limits, scans
from outsample.reading.c_parser import Body
from outsample.reading.cells import BLANKS, shortened, trimmed
from outsample.reading.dialect import read_head
from outsample.reading.grid import Column, Grid, exceeds_floats, is_text
from outsample.reading.header import Row, find_header
from outsample.reading.numerals import is_code, numeral
from outsample.reading.options import Options, option
from outsample.reading.quotes import without_stray_quotes
from outsample.reading.source import Content

_PLAIN = {mark: re.compile(rf"[+-]?[0-9]*[{mark}]?[0-9]*(?:[eE][+-]?[0-9]+)?") for mark in ".,"}
_MARKUP = re.compile(rb'\s*(?:<[!?]|<html|<table|\[?\s*\{\s*"|%PDF)', re.IGNORECASE)
_SAMPLE_ROWS = 100
_FORMATS = "Save it as CSV, xlsx, ods or Parquet"


def read_delimited(data: Content, options: Options, notes: list[Note]) -> Grid:
    data, lines = _as_text(data, options.encoding, notes)
    head = read_head(data, options.delimiter)
    if scans.has_open_quote(data):
        data = without_stray_quotes(bytes(data), head.delimiter, notes)
        head = read_head(data, options.delimiter)
    header = find_header(head.rows, options, notes)
    sample = head.rows[header.skip :]
    names = _with_row_names(header.names, sample)
    width = max([len(names), *map(len, sample)])
    _require_size(len(data), lines, width)
    marks, plain = _plain_columns(sample[:_SAMPLE_ROWS], options.decimal, head.delimiter)
    plain = set() if options.had_commas and not marks else plain
    plain = {place for place in plain if place < len(names) and not options.keeps_text(names[place])}
    mark = min(marks, default=".")
    body = Body(data, head.starts[header.skip], header.skip, head.delimiter, len(names), width, mark)
    columns = body.parse(plain)
    if spoilt := _spoilt(columns, plain, body):
        del columns
        columns = body.parse(plain - spoilt)
    rows = np.arange(len(columns[0])) + header.skip + 1
    short = rows[_short_rows(names, columns, body)]
    grid = Grid(names, columns, rows, header.row, frozenset(marks), head.delimiter, short)
    if not options.verbatim:
        return grid
    verbatim = columns if all(map(is_text, columns)) else body.parse(())
    return replace(grid, verbatim=verbatim, empty_lines=_empty_lines(verbatim, body).tolist())


def _empty_lines(columns: list[Column], body: Body) -> Ints:
    """The rows that are lines with nothing on them, as opposed to rows of blank cells such as `,,`."""
    places = np.arange(len(columns[0]))
    for column in columns:
        places = places[column[places] == ""]
    if not len(places):
        return places
    last = np.arange(len(columns[0]) - len(places), len(columns[0])) == places
    pattern = rb'(?<![^\r\n])(?!(?<=\r)\n|\Z)([ "%b]*+)(?=[\r\n]|\Z)' % re.escape(body.delimiter.encode())
    empty = [not line.strip(b" ") for line in re.findall(pattern, body.data[body.start :])]
    if len(empty) != len(places):  # some lie inside quoted cells
        return places[last]
    return places[np.array(empty) & (last | (len(columns) > 1))]  # in a single column, such a line is a blank cell


def _as_text(data: Content, encoding: str | None, notes: list[Note]) -> tuple[Content, int]:
    """The text in UTF-8, and how many lines it has."""
    survey = scans.survey(data)
    if encoding or not survey.is_ascii:
        data = _as_utf8(data, encoding, notes)
    start = data[:1000]
    if _MARKUP.match(start) or len(re.findall(rb"[\x01-\x08\x0e-\x19]", start)) > 10:
        raise InputError(f"It is not a table of delimited text. {_FORMATS}.")
    # NUL is padding, at which the C parser would stop, and Ctrl-Z is how DOS ended a file.
    if survey.has_nul or b"\x1a" in data[-3:]:
        data = bytes(data).translate(None, b"\0\x1a")
    return data, survey.lines


def _as_utf8(data: Content, encoding: str | None, notes: list[Note]) -> Content:
    encodings = [encoding.lower().removesuffix("-sig")] if encoding else ["utf_8", "utf_16", "cp1252"]
    # Tables of symbols look like noise to the library, so no reading is rejected or ranked for its looks.
    matches = from_bytes(bytes(data), cp_isolation=encodings, threshold=np.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda one: one.encoding == "cp1252", default=None)
    if match is None:
        raise InputError(
            f"It is not text in {encoding or 'UTF-8, UTF-16 or cp1252'}. "
            f"{_FORMATS}, or name its encoding with {option('encoding')}."
        )
    if match.encoding == "cp1252" and not encoding:
        notes.append(_encoding_note(str(match)))
    return data if match.encoding == "utf_8" and not match.bom else str(match).encode(errors="replace")


def _encoding_note(text: str) -> Note:
    at = next((match.start() for match in re.finditer(r"[^\0-\x7f]", text)), 0)
    word = re.split(r'[\s,;"]', text[max(0, at - 20) : at])[-1] + re.split(r'[\s,;"]', text[at : at + 20])[0]
    line = text.count("\n", 0, at) + 1
    message = (
        f"The file is not UTF-8, so it was read as cp1252 (Western European): line {line} has `{shortened(word)}`. "
        f"If that is garbled, correct it or name the encoding with {option('encoding')}."
    )
    return Note("encoding", message)


def _with_row_names(names: Row, body: list[Row]) -> Row:
    """R's write.table gives the column of row names no cell in the header."""
    rows = [row for row in body if any(row)]
    shifted = rows and all(len(row) == len(names) + 1 for row in rows) and any(row[-1].strip() for row in rows)
    return ["", *names] if shifted and len({row[0] for row in rows}) == len(rows) else names


def _require_size(size: int, lines: int, width: int) -> None:
    limits.require_shape(lines, width)
    most = max(limits.CELLS_FLOOR, limits.CELLS_PER_BYTE * size)
    limits.require_within(lines * width, most, "cells for a file of its size")


def _plain_columns(body: list[Row], decimal: str | None, delimiter: str) -> tuple[set[str], set[int]]:
    """The decimal marks that the first rows prove, and the columns that they show to be plain numbers."""
    cells: dict[int, list[str]] = {}
    for row in body[:-1]:  # the last may hold totals
        for place, cell in enumerate(map(trimmed, row)):
            cells.setdefault(place, []).extend([] if cell in BLANKS else [cell])
    readings = {place: [numeral(cell) for cell in column] for place, column in cells.items()}
    proven = {number.mark for column in readings.values() if all(column) for number in column if number}
    marks = {decimal} if decimal else {mark for mark in proven if mark}
    if len(marks) != 1 and (marks or delimiter == ";"):
        return marks, set()
    pattern = _PLAIN[min(marks, default=".")]
    return marks, {
        place
        for place, column in cells.items()
        if all(readings[place]) and all(map(pattern.fullmatch, column)) and not any(map(is_code, column))
    }


def _spoilt(columns: list[Column], plain: set[int], body: Body) -> set[int]:
    """Columns that began as plain numbers and may go on with words or codes."""
    spoilt = {place for place in plain if columns[place].dtype.kind not in "if"}
    whole = {place for place in plain - spoilt if _may_hold_codes(columns[place])}
    if whole and scans.has_padded_number(body.data, body.delimiter):
        return spoilt | whole
    return spoilt | {place for place in whole if exceeds_floats(columns[place])}


def _may_hold_codes(numbers: Column) -> bool:
    start = numbers[:_SAMPLE_ROWS]
    return not (start > np.floor(start)).any()


def _short_rows(names: Row, columns: list[Column], body: Body) -> scans.Mask:
    last = max(place for place, name in enumerate(names) if name or not place)
    suspects = columns[last] == "" if is_text(columns[last]) else np.isnan(columns[last])
    return scans.short_lines(body.data, body.start, suspects, body.delimiter, last + 1)
