"""The distinct values of a text column, so that each is interpreted once."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from outsample.core.errors import listing
from outsample.core.notes import Note, counted
from outsample.reading import limits
from outsample.reading.grid import Column
from outsample.reading.numerals import Stored

# Missing in any column. Matched exactly: `Na` is sodium and `Nan` a name.
BLANKS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "-NaN", "-nan", "NaT"}
    | {"NULL", "null", "(null)", "\\N", "#N/A", "#NA", "#N/A N/A", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
    | {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
)
# Missing among numbers or dates, in any case. Among labels these may be real ones.
_PUNCTUATION = {"-", "--", "---", "–", "—", ".", "..", "..."}
_FILLERS = _PUNCTUATION | {"none", "nil", "missing", "unknown", "(blank)", *map(str.casefold, BLANKS)}


def is_filler(value: str) -> bool:
    return value.casefold() in _FILLERS


def trimmed(value: str) -> str:
    """Without surrounding spaces, and with each accent joined to its letter."""
    if value.isascii():
        return value if isinstance(value, Stored) else value.strip()
    return unicodedata.normalize("NFC", value.replace("\ufeff", "").replace("\u200b", "").strip())


def shortened(value: str) -> str:
    """A cell as a message shows it: short, and with no control character."""
    shown = "".join(sign if sign.isprintable() else " " for sign in value[:40])
    return shown + "…" * (len(value) > 40)


@dataclass(frozen=True)
class Cells:
    """A text column. Row `i` holds `values[codes[i]]`, and a code of -1 is a blank."""

    name: str
    values: list[str]
    counts: NDArray[np.intp]
    codes: NDArray[np.intp]
    rows: NDArray[np.intp]

    def where(self, place: int) -> str:
        """Where a value first occurs, and what it is."""
        row = self.rows[np.argmax(self.codes == place)]
        return f"row {row}, column `{shortened(self.name)}`, `{shortened(self.values[place])}`"

    def spread(self, meanings: Sequence[object] | Column, dtype: str) -> pd.Series:
        """The whole column, from the meaning of each distinct value."""
        return pd.Series(pd.array(meanings, dtype=dtype).take(self.codes, allow_fill=True), dtype=dtype)

    def strays(self, unread: Sequence[int]) -> list[int]:
        """The values among the unread ones that are no way of saying `missing`."""
        return [place for place in unread if not is_filler(self.values[place])]

    def stray_notes(self, unread: Sequence[int], kind: str) -> list[Note]:
        unread = [place for place in unread if self.values[place] not in _PUNCTUATION]
        if not unread:
            return []
        words = listing((shortened(self.values[place]) for place in unread), 5)
        row = self.rows[np.argmax(self.codes == unread[0])]
        message = (
            f"`{shortened(self.name)}` holds {kind}, so {counted(self.counts[unread].sum(), 'other cell')} "
            f"became blank: {words} (first in row {row})."
        )
        return [Note("stray_words", message, "changed")]


def distinct(name: str, column: Column, rows: NDArray[np.intp], missing: Collection[str]) -> Cells:
    codes, written = pd.factorize(column)
    limits.require_within(max(map(len, written)), limits.MAX_CELL_LENGTH, "characters in a cell")
    values = [trimmed(value) for value in written]
    blanks = (BLANKS - {"NA"} if _names_places(values) else BLANKS).union(missing)
    merged, kept = pd.factorize(np.array([None if value in blanks else value for value in values], object))
    codes = merged[codes]
    return Cells(name, kept.tolist(), np.bincount(codes + 1, minlength=len(kept) + 1)[1:], codes, rows)


def _names_places(values: list[str]) -> bool:
    """Among codes of regions or countries, `NA` is North America or Namibia."""
    codes = all(len(value) <= 4 and value.isupper() for value in values if value)
    return codes and not {"EU", "EMEA", "APAC", "AF", "ZA"}.isdisjoint(values)
