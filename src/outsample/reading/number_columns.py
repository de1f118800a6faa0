"""Decide whether a text column holds numbers, and convert it."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats
from outsample.core.errors import InputError, listing
from outsample.core.notes import Note
from outsample.reading.cells import Cells, is_filler, shortened
from outsample.reading.grid import is_whole
from outsample.reading.numerals import Numeral, is_code, numeral
from outsample.reading.options import Style, option
from outsample.reading.scales import likely_scales

_FEW_LEVELS = 10
_FEW_WORDS, _MOST_BLANKS = 5, 20
# V45 is a code like 250, and 1,2,3 a list like 1,2. Neither is a slip among measurements.
_CODE = re.compile(r"[A-Za-z]{1,3}-?[0-9][\w.]*|[0-9]+(?:,[0-9]+){2,}")
_WHOLE_CODE = re.compile(rf"{_CODE.pattern}|[0-9]+[A-Za-z]|[A-Z]")  # house 15A, chromosome X
_BOUND = re.compile(
    r"[<>≤≥＜＞].*|[^\W\d_][\w ]* -?[0-9][0-9.,]*|[0-9][0-9.,]*(?:\+| \w+ \w+)|(?:below |b)?(?:lod|l?loq)|bdl|trace",
    re.IGNORECASE,
)
_LEVEL = re.compile(r".*[0-9].*|[A-Z]")


@dataclass(frozen=True)
class NumberColumn:
    """A column in which most cells are numbers."""

    cells: Cells
    numerals: dict[int, Numeral]  # by place among the distinct values
    unread: list[int]

    @property
    def marks(self) -> set[str]:
        return {mark for number in self.numerals.values() if (mark := number.mark)}

    @property
    def units(self) -> set[str]:
        return {number.unit for number in self.numerals.values()} - {""}

    @property
    def is_whole(self) -> bool:
        return all(number.value(".").is_integer() for number in self.numerals.values())

    @property
    def holds_levels(self) -> bool:
        """Few whole numbers that repeat, which lose little by being labels."""
        repeats = self.cells.counts[list(self.numerals)].sum() >= 2 * len(self.numerals)
        return len(self.numerals) <= _FEW_LEVELS and self.is_whole and bool(repeats)

    @property
    def words(self) -> list[str]:
        return [self.cells.values[place] for place in self.cells.strays(self.unread)]

    def style(self, mark: str = "") -> Style:
        """The decimal mark counts only if a cell depends on it."""
        marked = any(number.with_point != number.with_comma for number in self.numerals.values())
        return {
            "unit": min(self.units, default=""),
            "blanks": self.words[:_MOST_BLANKS],
            "censored": [word for word in self.words if _BOUND.fullmatch(word)][:_FEW_WORDS],
            "decimal": mark if marked else "",
        }

    def is_convertible(self) -> bool:
        """Whether what is not a number is a few stray words, rather than labels in their own right."""
        codes = _WHOLE_CODE if self.is_whole else _CODE
        if len(self.units) > 1 or any(map(codes.fullmatch, self.words)):
            return False
        count = self.cells.counts[self.cells.strays(self.unread)].sum()
        rare = bool(count <= max(1, 0.05 * self.cells.counts.sum()))
        return rare or (len(self.words) <= _FEW_WORDS and not self.holds_levels)

    def is_labels(self) -> bool:
        """`36 months` and `60 months`, `3+` after 1 and 2, or the age bands `50-` and `55-`."""
        if all(self.cells.values[place].endswith("-") for place in self.numerals):
            return True
        worded = any(unit.isalpha() for unit in self.units) or any(map(_LEVEL.fullmatch, self.words))
        return worded and self.holds_levels

    def mixed_note(self) -> Note:
        name = shortened(self.cells.name)
        if len(self.units) > 1:
            return Note("mixed_units", f"`{name}` mixes the units {listing(sorted(self.units))}, so it is text.")
        message = (
            f"`{name}` is read as labels, as it has {listing(map(shortened, self.words), 3)} beside its "
            f"numbers. If those mean no value, name them with {option('missing')}."
        )
        return Note("mixed_column", message)

    def values(self, mark: str) -> Floats:
        """The meaning of each distinct value."""
        values = np.full(len(self.cells.values), np.nan)
        values[list(self.numerals)] = [number.value(mark) for number in self.numerals.values()]
        return values

    def places(self, unit: str) -> list[int]:
        return [place for place, number in self.numerals.items() if number.unit == unit]

    def convert(self, mark: str) -> tuple[pd.Series, list[Note]]:
        values, notes = self.values(mark), self.cells.stray_notes(self.unread, "numbers")
        if self.units == {"%"} and (bare := self.places("")):
            scales = likely_scales(values[bare], [1, 100], values[self.places("%")])
            if len(scales) > 1 or (not scales and np.abs(values[bare]).max() <= 1):
                raise InputError(
                    f"In {self.cells.where(bare[0])} has no `%` and other cells have, so it may be a fraction or a "
                    f"percentage. Write them all alike, or keep the column as it is with {option('text')}."
                )
            if scales == [100]:
                values[bare] = np.round(100 * values[bare], 12)
                message = f"Took the cells of `{shortened(self.cells.name)}` without a `%` for fractions: 0.5 is 50%."
                notes.append(Note("fractions", message, "changed"))
        column = np.append(values, np.nan)[self.cells.codes]  # the last stands for a blank
        for unit in self.units:
            message = f"Read `{shortened(self.cells.name)}` as numbers, without its `{unit}`."
            notes.append(Note("unit", message, "changed"))
        return pd.Series(column.astype(np.int64) if is_whole(column) else column), notes

    def settle_mark(self, given: str | None, file_marks: set[str], delimiter: str | None) -> str:
        """The decimal mark: the caller's, else the one this column proves, else the one the file proves."""
        if given:
            self._require_mark(given)
            return given
        marks = self.marks or file_marks
        doubt = next((place for place, number in self.numerals.items() if number.in_doubt), None)
        if doubt is None or len(marks) == 1:
            return min(marks, default=".")
        commas = any("," in self.cells.values[place] for place in self.numerals)
        if not commas and delimiter != ";":  # semicolons come from where 1.234 is a thousand
            return "."
        raise self.doubt_error(doubt)

    def doubt_error(self, doubt: int) -> InputError:
        number = self.numerals[doubt]
        return InputError(
            f"In {self.cells.where(doubt)} is {number.with_point:g} if the decimal mark is a point and "
            f"{number.with_comma:g} if it is a comma. Give `.` or `,` with {option('decimal')}."
        )

    def _require_mark(self, mark: str) -> None:
        for place, number in self.numerals.items():
            if number.mark not in (None, mark):
                raise InputError(
                    f"In {self.cells.where(place)} is no number if the decimal mark is `{mark}`. "
                    f"Correct the cell, or change {option('decimal')}."
                )


def as_numbers(cells: Cells) -> NumberColumn | None:
    """The column's numbers, or None when it holds codes or mostly words."""
    numerals, unread = {}, []
    words, allowed = 0, cells.counts.sum() / 2
    for place, value in enumerate(cells.values):
        if is_code(value):
            return None
        if number := numeral(value):
            numerals[place] = number
            continue
        unread.append(place)
        words += 0 if is_filler(value) else cells.counts[place]
        if words >= allowed:
            return None
    if cells.counts[list(numerals)].sum() <= words:
        return None
    column = NumberColumn(cells, numerals, unread)
    return None if column.is_labels() else column
