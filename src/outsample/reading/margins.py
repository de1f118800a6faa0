"""Drop the rows of a grid that are not cases: empty ones, repeated headers, footnotes and totals."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outsample.core.notes import Note, counted
from outsample.reading.cells import BLANKS, shortened, trimmed
from outsample.reading.dates import moment
from outsample.reading.grid import Column, Grid, is_text
from outsample.reading.numerals import numeral

_TOTAL = re.compile(
    r"(?:grand |overall )?(?:totals?|totale|totaal|sum|summe|suma|gesamt|average|mean|итого|合计|合計)"
    r"(?: ?\(.*\))? ?:?",
    re.IGNORECASE,
)
_FOOTNOTE = re.compile(r"(?:sources?|notes?) ?:|[*#©†] |```|\(\d+ rows", re.IGNORECASE)
_FOOT_ROWS = 20


def without_margins(grid: Grid, notes: list[Note]) -> Grid:
    grid = grid.without_rows(blank_rows(grid))
    if repeats := _repeated_headers(grid):
        notes.append(Note("repeated_header", f"Skipped {counted(len(repeats), 'repeat')} of the header.", "changed"))
        grid = grid.without_rows(repeats)
    end = len(grid.rows)
    while end > max(2, len(grid.rows) - _FOOT_ROWS) and (note := _foot_note(grid, end - 1)):
        notes.append(note)
        if note.kind == "careful":
            break
        end -= 1
    grid = grid.without_rows(list(range(end, len(grid.rows))))
    if grid.short_rows is not None and len(short := grid.short_rows[np.isin(grid.short_rows, grid.rows)]):
        message = (
            f"Found {counted(len(short), 'row')} with fewer cells than the header (first: row {short[0]}). "
            "The last columns are blank there; check that no cell is lost in between."
        )
        notes.append(Note("short_rows", message))
    return grid


def summary_note(lines: NDArray[np.intp]) -> Note:
    shown = ", ".join(map(str, lines[:6])) + ", …" * (len(lines) > 6)
    message = f"Left out {counted(len(lines), 'row')} of totals or other statistics of the rest: {shown}."
    return Note("totals_row", message, "changed")


def blank(column: Column) -> NDArray[np.bool_]:
    if is_text(column):
        codes, values = pd.factorize(column)
        return np.array([value.strip() in BLANKS for value in values], bool)[codes]
    return pd.isna(column)


def blank_rows(grid: Grid) -> NDArray[np.intp]:
    if any(column.dtype.kind in "iu" for column in grid.columns):  # such a column has no blank
        return np.arange(0)
    places = np.arange(len(grid.rows))
    for column in sorted(grid.columns, key=is_text):  # numbers are quick, and rule out most rows
        places = places[blank(column[places])]
    return places


def _repeated_headers(grid: Grid) -> list[int]:
    """Joining files end to end leaves their headers among the rows."""
    named = [(name, column) for name, column in zip(grid.names, grid.columns, strict=True) if name]
    if len(named) < 2 or not all(is_text(column) for _, column in named):
        return []
    places = np.flatnonzero(named[-1][1] == named[-1][0]).tolist()
    return [place for place in places if all(trimmed(column[place]) == name for name, column in named)]


def _foot_note(grid: Grid, place: int) -> Note | None:
    """The note for a last row that is a footnote or holds totals."""
    filled = [column for column in grid.columns if not blank(column[place : place + 1])[0]]
    words = [column for column in filled if is_text(column) and not numeral(trimmed(column[place]))]
    label, row = trimmed(words[0][place]) if words else "", grid.rows[place]
    if len(filled) == len(words) == 1 and len(grid.columns) > 1 and _is_footnote(grid, words[0], place):
        return Note("footnote", f"Skipped the footnote in row {row}, `{shortened(label)}`.", "changed")
    if not _TOTAL.fullmatch(label):
        return None
    if (words[0][:place] == words[0][place]).any():  # one category among others
        return None
    if _stands_out(grid, words[0], place) or any(_sums_up(column, place) for column in filled):
        return Note("totals_row", f"Left out row {row}, which sums up the rows above it.", "changed")
    return Note("totals_row", f"Row {row} says `{label}` but does not add up, so it is kept as a case.")


def _is_footnote(grid: Grid, column: Column, place: int) -> bool:
    text = trimmed(column[place])
    recent = grid.rows[max(0, place - _FOOT_ROWS) : place + 1]
    apart = recent[-1] - recent[-2] > 1 and bool(np.all(np.diff(recent[:-1]) == 1))
    sentence = " " in text and not moment(text) and (apart or _holds_values(column, place))
    return column is grid.columns[0] and (sentence or bool(_FOOTNOTE.match(text)))


def _holds_values(column: Column, place: int) -> bool:
    cells = [trimmed(cell) for cell in column[: min(place, _FOOT_ROWS)]]
    return 2 * sum(bool(numeral(cell) or moment(cell)) for cell in cells) > len(cells)


def _has_odd_gap(grid: Grid, place: int) -> bool:
    """Whether the row is blank in a column that is filled in every row above."""
    gaps = (column for column in grid.columns if blank(column[place : place + 1])[0])
    return any(not blank(column[:place]).any() for column in gaps)


def _stands_out(grid: Grid, labels: Column, place: int) -> bool:
    return _holds_values(labels, place) or _has_odd_gap(grid, place)


def _sums_up(column: Column, place: int) -> bool:
    if column.dtype.kind in "if":
        readings = [column[: place + 1].astype(float)]
    elif is_text(column) and numeral(trimmed(column[place])):
        numerals = [numeral(trimmed(cell)) for cell in column[: place + 1]]
        readings = [np.array([one.value(mark) if one else np.nan for one in numerals]) for mark in ".,"]
    else:
        return False
    return any(_matches(numbers[:-1][np.isfinite(numbers[:-1])], numbers[-1]) for numbers in readings)


def _matches(parts: Column, last: float) -> bool:
    if np.count_nonzero(parts) < 2:
        return False
    with np.errstate(all="ignore"):
        summaries = [parts.sum(), parts.mean()] if np.ptp(parts) else [parts.sum()]
        return bool(np.isclose(last, summaries, rtol=1e-3, atol=0).any())  # totals are often rounded
