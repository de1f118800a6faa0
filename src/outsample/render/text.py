"""Numbers, tables and notes as plain text."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from outsample.core.interval import Interval
from outsample.core.notes import Note

WIDTH = 100
MARGIN = 10
MOST_ROWS = 40

# Control characters, those that reorder the text around them, and those that UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

# Names that are read out starting with a vowel.
_TAKES_AN = ("a", "e", "i", "o", "A", "F1", "MAE", "MSE", "R²", "RMSE")


def printable(text: object) -> str:
    """One line in which nothing from a user's file can act on a terminal."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def shortened(text: object, limit: int) -> str:
    """Printable text within a limit. The middle goes, since long names tend to differ at the end."""
    shown = printable(text)
    return shown if len(shown) <= limit else f"{shown[: (limit - 1) // 2]}…{shown[-(limit // 2) :]}"


def number(value: float, digits: int = 3) -> str:
    """A number to about `digits` significant figures, in the form that people write."""
    if not math.isfinite(value):
        return "n/a" if math.isnan(value) else "infinity" if value > 0 else "minus infinity"
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def with_article(metric: str) -> str:
    return f"{'an' if metric.startswith(_TAKES_AN) else 'a'} {metric}"


def with_interval(interval: Interval, level: float) -> str:
    digits = figures(interval)
    value, low, high = (rounded(end, digits) for end in (interval.value, interval.low, interval.high))
    if math.isinf(interval.low) and math.isinf(interval.high):
        return f"{value} (too few cases to give an interval)"
    if math.isinf(interval.low) or math.isinf(interval.high):
        span = f"from {low}, with no upper limit" if math.isinf(interval.high) else f"up to {high}, with no lower limit"
        return f"{value} ({100 * level:g}% interval {span})"
    return f"{value} ({100 * level:g}% interval {low} to {high})"


def rounded(value: float, digits: int) -> str:
    """Unlike a table's cell, a sentence rounds whole digits too: 330,000 and not 331,001."""
    return number(float(f"{value:.{digits}g}"), digits)


def figures(interval: Interval) -> int:
    """Enough significant figures to tell the value from the ends, and no more."""
    width = min(interval.value - interval.low, interval.high - interval.value) or interval.high - interval.low
    if not 0 < width < math.inf or not interval.value:
        return 3
    return min(max(math.floor(math.log10(abs(interval.value))) - math.floor(math.log10(width)) + 1, 2), 6)


def series(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else items[0]


def cell(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(cell, value))
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return number(float(value), 4) if isinstance(value, float | np.floating) else printable(value)


def table_text(table: pd.DataFrame, most_rows: int = MOST_ROWS) -> str:
    """An aligned table, without the columns that are blank throughout."""
    shown = table.head(most_rows).dropna(axis="columns", how="all")
    columns = []
    for name, values in shown.items():
        cells = [printable(name), *map(cell, values)]
        align = str.rjust if values.dtype.kind in "iuf" else str.ljust
        columns.append([align(text, max(map(len, cells))) for text in cells])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join(lines + [f"... and {len(table) - most_rows:,} more rows"] * (len(table) > most_rows))


def paragraph(text: str, heading: str | None = None) -> str:
    """Wrapped text, beside a heading in the margin if there is one."""
    first, rest = ("", "") if heading is None else (heading.ljust(MARGIN), " " * MARGIN)
    return textwrap.fill(printable(text), WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def notes_text(notes: Iterable[Note]) -> str:
    """What was changed, run together, and then each caution on its own line."""
    notes = list(notes)
    changed = " ".join(note.message for note in notes if note.kind == "changed")
    cautions = [note.message for note in notes if note.kind == "careful"]
    lines = [paragraph(changed, "Changed")] if changed else []
    return "\n".join(lines + [paragraph(text, "" if at else "Careful") for at, text in enumerate(cautions)])


def sections(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
