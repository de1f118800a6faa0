"""Find the row of column names among the first rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from outsample.core.errors import InputError
from outsample.core.notes import Note, counted
from outsample.reading.cells import is_filler, shortened, trimmed
from outsample.reading.dates import moment
from outsample.reading.durations import span
from outsample.reading.numerals import numeral
from outsample.reading.options import Options, option

Row = list[str]

HEAD_ROWS = 1000
_SAMPLE_ROWS = 30
_MOST_TIERS = 3
_UNNAMED = re.compile(r"Unnamed: \d+_level_\d")  # pandas' name for a merged cell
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
    used = sorted({place for row in body for place, cell in enumerate(row) if cell})
    named = (at for at, row in enumerate(rows) if options.names and options.names <= set(map(str.casefold, row)))
    known = next(named, None)  # a few new rows may not show where their header is
    top = 0 if options.header == "none" else _top_of_table(rows, used, measured) if known is None else known
    first, last = _tiers(rows, top, used, measured)
    is_data = first == last and (_is_data(rows[top], body, measured) or _recurs(rows[top], rows[top + 1 :], measured))
    if options.header == "none" or (is_data and known is None):
        notes += _title_notes(rows[:top])
        notes += [] if options.header else [_no_header_note(top)]
        return Header([f"column_{place + 1}" for place in range(max(map(len, rows[top:])))], 0, top)
    notes += _title_notes(rows[:first])
    names = rows[top] if first == last else _joined(rows[first : last + 1], used)
    if last + 2 < len(rows) and _holds_units(rows[last + 1], body, measured):
        notes.append(Note("units_row", f"Skipped row {last + 2}, which describes the columns.", "changed"))
        return Header(names, last + 1, last + 2)
    return Header(names, last + 1, last + 1)


def _is_value(cell: str) -> bool:
    return bool(numeral(cell) or moment(cell) or (":" in cell and span(cell)))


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


def _top_of_table(rows: list[Row], used: list[int], measured: list[int]) -> int:
    """The first row that spans the table, unless a fuller row of names lies just below."""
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


def _tiers(rows: list[Row], top: int, used: list[int], measured: list[int]) -> tuple[int, int]:
    """The first and last row of the header. It has several where merged cells leave each short of some names."""
    first = last = top
    while last - first < _MOST_TIERS - 1 and (lack := _lack(rows[first : last + 1], used)):
        if first and _is_tier(rows[first - 1], used) and _lack(rows[first - 1 : last + 1], used) < lack:
            first -= 1
        elif last + 2 < len(rows) and _subdivides(rows[first : last + 2], used, measured):
            last += 1
        else:
            break
    return (top, top) if _lack(rows[first : last + 1], used) or not _is_tier(rows[top], used) else (first, last)


def _is_tier(row: Row, used: list[int]) -> bool:
    """Names or years, and not only a title in the first cell."""
    return any(_pick(row, used[1:])) and all(not _is_value(cell) or _YEAR.fullmatch(cell) for cell in row)


def _subdivides(tiers: list[Row], used: list[int], measured: list[int]) -> bool:
    """Whether the last row supplies names that those above lack, and is no case."""
    row = tiers[-1]
    wordless = not any(map(_is_word, _pick(row, measured))) and (not measured or any(map(_is_word, row)))
    has_gap = not all(_pick(row, used))
    return _is_tier(row, used) and has_gap and not wordless and _lack(tiers, used) < _lack(tiers[:-1], used)


def _lack(tiers: list[Row], used: list[int]) -> int:
    """How many columns have no name of their own. The first may be row labels, which need none."""
    names, named = _joined(tiers, used), [place for place in used[1:] if any(_pick(row, [place])[0] for row in tiers)]
    return len(used[1:]) - len({names[place] for place in named})


def _joined(tiers: list[Row], used: list[int]) -> Row:
    """Each column's names from the top down. A name reaches right over the columns that have names below it."""
    width = max(max(map(len, tiers)), max(used, default=0) + 1)
    names: Row = []
    above: Row = [""] * len(tiers)
    for place in range(width):
        parts = [row[place] if place < len(row) and not _UNNAMED.match(row[place]) else "" for row in tiers]
        own = next((tier for tier, part in enumerate(parts) if part), 0)
        above = above[:own] + parts[own:]
        names.append(" ".join(dict.fromkeys(filter(None, above))))
    return names


def _recurs(row: Row, below: list[Row], measured: list[int]) -> bool:
    """Whether the top row's labels come again in their columns. A header's do so only all together, and seldom."""
    below = [other for other in below if any(other)]
    others = [other for other in below if other != row]
    if measured or len(below) < 3:
        return False
    if len(below) - len(others) > max(2, len(below) / 5):
        return True
    columns = ([other[place] for other in others if place < len(other)] for place in range(len(row)))
    found = [cell in cells for cell, cells in zip(row, columns, strict=True) if 2 * len(set(cells)) <= len(cells)]
    return 3 * sum(found) >= 2 * len(found) > 0


def _holds_names(row: Row, measured: list[int]) -> bool:
    above_values = _pick(row, [place for place in measured if place > 0])
    return any(row) and all(map(_is_word, above_values)) and not any(map(_is_value, row))


def _holds_units(row: Row, body: list[Row], measured: list[int]) -> bool:
    """A row with words over numbers, and no number or label of a case."""
    words = [cell for cell in _pick(row, measured) if _is_word(cell)]
    bracketed = any(cell[0] in "([" for cell in words)
    varied = len(set(words)) > 1 or (len(row) > 1 and 0 < len(words) == sum(map(_is_word, row)))
    is_case = any(map(_is_value, row)) or _shares_a_label(row, [other for other in body if other is not row], measured)
    return (varied or bracketed) and not is_case


def _shares_a_label(row: Row, body: list[Row], measured: list[int]) -> bool:
    for place in set(range(len(row))).difference(measured):
        below = [other[place] for other in body if place < len(other) and other[place]]
        if len(below) > 1 and row[place] in below:
            return True
    return False


def _is_data(row: Row, body: list[Row], measured: list[int]) -> bool:
    """Whether the top row is one more case. Years, wavelengths and 0, 1, 2 are names, though."""
    cells = _pick(row, measured)
    values = [cell for cell in cells if not is_filler(cell)]
    if not values or not all(map(_is_value, values)) or (not row[0] and all(row[1:])):
        return False
    if _shares_a_label(row, body, measured):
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
