"""Split the first lines of delimited text, and find what separates its cells."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from outsample.core.errors import InputError
from outsample.reading import limits
from outsample.reading.header import HEAD_ROWS, Row
from outsample.reading.numerals import numeral
from outsample.reading.source import Content

_LINE = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_DECLARATION = re.compile(r'"?sep=([,;|\t :])"?\s*', re.IGNORECASE)
_DELIMITERS = "\t;|,"  # a tie goes to the one that is rarer inside cells
_NO_DELIMITER = "\x1f"
_HEAD_BYTES, _FEWEST_LINES = 2**16, 16


@dataclass(frozen=True)
class Head:
    """The first rows of a file, and the byte at which each starts."""

    delimiter: str
    rows: list[Row]
    starts: list[int]  # one more than there are rows


def read_head(data: Content, delimiter: str | None) -> Head:
    lines = _first_lines(data)
    declared = _DECLARATION.fullmatch(lines[0].decode()) if lines else None
    whole = sum(map(len, lines)) == len(data)
    if declared:
        head = _split(lines, delimiter or declared[1], whole)
        head.rows[0].clear()
        return head
    if delimiter:
        return _split(lines, delimiter, whole)
    best = max((_split(lines, mark, whole) for mark in _DELIMITERS), key=_agreement)
    if _is_table(best):
        return best
    spaced = _split(lines, " ", whole)
    return spaced if _is_spaced_table(spaced) else _split(lines, _NO_DELIMITER, whole)


def _first_lines(data: Content) -> list[bytes]:
    lines = []
    for match in islice(_LINE.finditer(data, 0, 2 * limits.MAX_LINE_BYTES), HEAD_ROWS):
        limits.require_within(match.end() - match.start(), limits.MAX_LINE_BYTES, "bytes in a line")
        lines.append(match[0])
        if match.end() > (_HEAD_BYTES if len(lines) >= _FEWEST_LINES else limits.MAX_LINE_BYTES):
            break
    return lines


def _split(lines: list[bytes], delimiter: str, whole: bool) -> Head:
    reader = csv.reader((line.decode() for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows, starts, taken = [], [0], 0
    usual_limit = csv.field_size_limit(2 * limits.MAX_LINE_BYTES)
    try:
        for row in reader:
            limits.require_within(len(row), limits.MAX_COLUMNS, "columns")
            rows.append(row)
            starts.append(starts[-1] + sum(map(len, lines[taken : reader.line_num])))
            taken = reader.line_num
    except csv.Error as error:
        raise InputError(f"Row {len(rows) + 1} is not delimited text ({error}).") from error
    finally:
        csv.field_size_limit(usual_limit)
    if not whole and len(rows) > 1:  # the last may end in the middle of a quoted cell
        rows.pop()
        starts.pop()
    return Head(delimiter, rows, starts)


def _agreement(head: Head) -> int:
    """How many rows split into the commonest number of cells."""
    return max(Counter(len(row) for row in head.rows if len(row) > 1).values(), default=0)


def _is_table(head: Head) -> bool:
    """False for a single column in which some cells happen to hold the delimiter."""
    rows = [row for row in head.rows if "".join(row).strip()]
    first = next((place for place, row in enumerate(rows) if len(row) > 1), None)
    if first is None or first == 0:
        return first == 0
    below = rows[first:]
    if all(numeral(head.delimiter.join(row).strip()) for row in below):
        return False
    return len(below) > 1 and sum(len(row) > 1 for row in below) > 0.6 * len(below)


def _is_spaced_table(head: Head) -> bool:
    """Every row has as many words as the first, or one more for a row name, and some are numbers."""
    rows = [cells for row in head.rows if (cells := [cell for cell in row if cell])]
    if len(rows) < 2 or len(rows[0]) < 2 or len({len(row) for row in rows[1:]}) > 1:
        return False
    one_value = numeral(" ".join(rows[-1])) is not None
    return len(rows[-1]) - len(rows[0]) in (0, 1) and any(map(numeral, rows[-1])) and not one_value
