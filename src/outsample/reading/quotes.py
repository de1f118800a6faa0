"""Find stray quotes, each of which would make one cell of many rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from outsample.core.notes import Note, counted
from outsample.reading.cells import is_filler, trimmed
from outsample.reading.header import Row
from outsample.reading.numerals import numeral

_LINE = re.compile(rb"[^\r\n]+")
_LINES_TRIED = 50
_TELLING_DELIMITERS = 8  # where no column of numbers can tell rows from prose


def without_stray_quotes(data: bytes, delimiter: str, notes: list[Note]) -> bytes:
    """Drop each quote that opens a cell of several lines, if those lines are rows of the table."""
    mark = re.escape(delimiter.encode())
    opening = re.compile(rb'(?<![^%b\r\n]) *+"(?:[^"\r\n]++|"")*+(?:"(?P<closed>)|(?:[^"]++|"")*+"?)' % mark)
    strays, at, pattern = [], 0, None
    while match := next((each for each in opening.finditer(data, at) if each["closed"] is None), None):
        quote, pattern = data.index(b'"', match.start()), pattern or _usual_row(data, delimiter)
        if _are_rows(_lines(data, quote, match.end()), delimiter, pattern):
            strays.append(quote)
            at = quote + 1
        else:
            at = match.end()
    if not strays:
        return data
    line = max(data.count(end, 0, strays[0]) for end in (b"\n", b"\r")) + 1
    message = f"Ignored {counted(len(strays), 'stray quote')} that would have joined rows (first in line {line})."
    notes.append(Note("stray_quote", message, "changed"))
    starts = [0, *(at + 1 for at in strays)]
    return b"".join(data[start:end] for start, end in zip(starts, [*strays, None], strict=True))


def _lines(data: bytes, quote: int, end: int) -> Iterator[str]:
    """The first of the lines that the cell touches, without its opening quote."""
    feed = data.rfind(b"\n", 0, quote)
    for line in islice(_LINE.finditer(data, max(feed, data.rfind(b"\r", feed + 1, quote)) + 1), _LINES_TRIED):
        if line.start() >= end:
            return
        yield (data[line.start() : quote] + data[quote + 1 : line.end()] if line.start() <= quote else line[0]).decode()


def _splits(line: str, delimiter: str) -> list[Row]:
    """The cells of a line on its own, with its quotes obeyed and ignored."""
    try:
        quoted = list(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        quoted = []
    return [*quoted, line.replace('"', "").split(delimiter)]


def _usual_row(data: bytes, delimiter: str) -> list[bool]:
    """For each cell of the usual row, whether it is a number."""
    lines = (line[0].decode() for line in islice(_LINE.finditer(data), 4 * _LINES_TRIED))
    rows = [_splits(line, delimiter)[0] for line in lines]
    widths = [len(row) for row in rows]
    width = max(set(widths), key=lambda count: widths.count(count) * count)
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    return [2 * sum(bool(numeral(trimmed(cell))) for cell in column) > len(column) for column in columns]


def _are_rows(lines: Iterator[str], delimiter: str, numeric: list[bool]) -> bool:
    fitting = [any(_fits(row, numeric) for row in _splits(line, delimiter)) for line in lines]
    telling = any(numeric) or (len(fitting) - 1) * (len(numeric) - 1) >= _TELLING_DELIMITERS
    return telling and len(fitting) > 1 and sum(fitting) >= 0.8 * len(fitting)


def _fits(row: Row, numeric: list[bool]) -> bool:
    if len(row) != len(numeric):
        return False
    cells = (trimmed(cell.replace('"', "")) for cell, wanted in zip(row, numeric, strict=True) if wanted)
    return all(numeral(cell) or is_filler(cell) for cell in cells)
