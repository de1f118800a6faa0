"""Find the row of column names among the first rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from outsample.core.errors import InputError
from outsample.core.notes import Note, counted
from outsample.reading.cells import is_filler, shortened, trimmed
from outsample.reading.dates import moment
from outsample.reading.numerals import numeral
from outsample.reading.options import Options, option

Row = list[str]

HEAD_ROWS = 1000
_SAMPLE_ROWS = 30
_YEAR = re.compile("(?:18|19|20)[0-9]{2}")


@dataclass(frozen=True)
class Header:
    """The column names as written, and where the data begins."""

    names: Row
    row: int  # counted from 1; 0 when there is no header
    skip: int  # the number of rows above the data


def find_header(head: list[Row], options: Options, notes: list[Note]) -> Header:
    rows = [[trimmed(cell) for cell in row] for row in head]
    filled = [row for row in rows if any(row)]
    if not filled:
        raise InputError("It is empty.")
    if isinstance(options.header, int):
        if options.header > len(rows) or not any(rows[options.header - 1]):
            raise InputError(f"There are no names in row {options.header}. Change {option('header')}.")
        return Header(rows[options.header - 1], options.header, options.header)
    body = filled[max(len(filled) // 2, len(filled) - _SAMPLE_ROWS) :]
    measured = _measured_columns(body)
    top = 0 if options.header == "none" else _top_of_table(rows, body, measured)
    notes += _title_notes(rows[:top])
    if options.header == "none" or _is_data(rows[top], body, measured):
        notes += [] if options.header else [_no_header_note(top)]
        return Header([f"column_{place + 1}" for place in range(max(map(len, rows[top:])))], 0, top)
    if top + 2 < len(rows) and _holds_units(rows[top + 1], measured):
        notes.append(Note("units_row", f"Skipped row {top + 2}, which describes the columns.", "changed"))
        return Header(rows[top], top + 1, top + 2)
    return Header(rows[top], top + 1, top + 1)


def _is_value(cell: str) -> bool:
    return bool(numeral(cell) or moment(cell))


def _is_word(cell: str) -> bool:
    return not is_filler(cell) and not _is_value(cell)


def _pick(row: Row, places: list[int]) -> Row:
    return [row[place] if place < len(row) else "" for place in places]


def _measured_columns(body: list[Row]) -> list[int]:
    """The columns that mostly hold numbers or dates."""
    balance: Counter[int] = Counter()
    for row in body:
        for place, cell in enumerate(row):
            if not is_filler(cell):
                balance[place] += 1 if _is_value(cell) else -1
    return sorted(place for place, lead in balance.items() if lead > 0)


def _top_of_table(rows: list[Row], body: list[Row], measured: list[int]) -> int:
    """The first row that spans the table, unless a fuller row of names lies just below."""
    used = sorted({place for row in body for place, cell in enumerate(row) if cell})
    spanning = (place for place, row in enumerate(rows) if _spans(row, used))
    top = next(spanning, next(place for place, row in enumerate(rows) if any(row)))
    fullest = 0
    for place, row in enumerate(rows[top : top + _SAMPLE_ROWS], top):
        fullness = len(set(_pick(row, used[1:])) - {""})
        after_gap = place > 0 and not any(rows[place - 1])
        # Above two columns, `Author, Ann` is as full as the header, and only the gap tells them apart.
        better = fullness > fullest or (len(used) == 2 and after_gap and bool(measured) and place <= 10)
        if better and (measured or after_gap) and _holds_names(row, measured) and any(rows[place + 1 :]):
            top = place
        fullest = max(fullest, fullness)
    return top


def _spans(row: Row, used: list[int]) -> bool:
    cells = _pick(row, used)
    count = sum(map(bool, cells))
    return 2 * count > len(used) or (count > 0 and all(cells[1:])) or 2 * sum(map(bool, row)) > len(used) + 1


def _holds_names(row: Row, measured: list[int]) -> bool:
    above_values = _pick(row, [place for place in measured if place > 0])
    return any(row) and all(map(_is_word, above_values)) and not any(map(_is_value, row))


def _holds_units(row: Row, measured: list[int]) -> bool:
    """A row with words over numbers, and no number of its own."""
    words = [cell for cell in _pick(row, measured) if _is_word(cell)]
    bracketed = any(cell[0] in "([" for cell in words)
    varied = len(set(words)) > 1 or (len(row) > 1 and 0 < len(words) == sum(map(_is_word, row)))
    return (varied or bracketed) and not any(map(_is_value, row))


def _is_data(row: Row, body: list[Row], measured: list[int]) -> bool:
    """Whether the top row is one more case. Years, wavelengths and 0, 1, 2 are names, though."""
    cells = _pick(row, measured)
    values = [cell for cell in cells if not is_filler(cell)]
    if not values or not all(map(_is_value, values)) or (not row[0] and all(row[1:])):
        return False
    for place in set(range(len(row))).difference(measured):
        below = [other[place] for other in body if place < len(other) and other[place]]
        if len(below) > 1 and row[place] in below:
            return True
    below = _pick(body[-1], measured)
    dates_over_numbers = not any(map(numeral, values)) and all(map(numeral, below))
    years_over_others = all(map(_YEAR.fullmatch, values)) and not all(map(_YEAR.fullmatch, below))
    numbers = [number.value(".") for number in map(numeral, values) if number]
    return not (dates_over_numbers or years_over_others or _is_series(numbers))


def _is_series(numbers: list[float]) -> bool:
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    if not steps or not (min(steps) > 0 or max(steps) < 0):
        return False
    return len(numbers) >= 8 or (len(steps) == 1 and (len(numbers) > 2 or numbers == [0, 1]))


def _title_notes(above: list[Row]) -> list[Note]:
    titles = [next(filter(None, row)) for row in above if any(row)]
    if not titles:
        return []
    message = f"Skipped {counted(len(titles), 'row')} above the table, from `{shortened(titles[0])}`."
    return [Note("title_rows", message, "changed")]


def _no_header_note(top: int) -> Note:
    message = (
        f"Row {top + 1} looks like data, so the columns are called `column_1` and so on. "
        f"If it holds their names, give {top + 1} with {option('header')}."
    )
    return Note("no_header", message, "changed")
