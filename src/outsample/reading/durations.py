"""Decide whether a text column holds durations or times of day, and turn them into seconds."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats
from outsample.core.notes import Note
from outsample.reading.cells import Cells, is_filler, shortened
from outsample.reading.options import Style

HOURS, MINUTES = "h:mm", "m:ss"

_SIXTY, _AMOUNT = "[0-5][0-9]", "[0-9]{1,9}(?:[.,][0-9]{1,9})?"
_CLOCK = re.compile(
    rf"(?:(?P<days>-?[0-9]{{1,9}}) days?,? )?(?P<sign>[+-]?)(?P<first>[0-9]{{1,6}}):(?P<second>{_SIXTY})"
    rf"(?::(?P<third>{_SIXTY}))?(?P<fraction>[.,][0-9]{{1,9}})?(?: ?(?P<half>[ap])m)?",
    re.IGNORECASE,
)
_UNITS = {"d(?:ays?)?T?": 86400, "h(?:rs?|ours?)?": 3600, "m(?:ins?|inutes?)?": 60, "s(?:ecs?|econds?)?": 1}
_WORDED = re.compile("(?:PT?)?" + "".join(f"(?:({_AMOUNT}) ?{unit} ?)?" for unit in _UNITS), re.IGNORECASE)


class Span(NamedTuple):
    """A cell in seconds. A `short` one, such as 12:30, is counted as minutes and seconds and may be 60 times that."""

    seconds: float
    short: bool = False
    proof: bool = True  # `5m` alone may be metres


def span(text: str) -> Span | None:
    if clock := _CLOCK.fullmatch(text):
        first, second = int(clock["first"]), int(clock["second"])
        if clock["half"]:
            first = first % 12 + 12 * (clock["half"].lower() == "p")
        seconds = 60.0 * first + second
        if clock["third"] or clock["half"] or clock["days"]:
            seconds = 60 * seconds + int(clock["third"] or 0)
        seconds = (seconds + _amount(clock["fraction"])) * (-1 if clock["sign"] == "-" else 1)
        short = not any(clock[part] for part in ("third", "half", "days", "fraction"))
        return Span(seconds + 86400 * int(clock["days"] or 0), short)
    if (worded := _WORDED.fullmatch(text)) and any(amounts := worded.groups()):
        seconds = sum(_amount(amount) * size for amount, size in zip(amounts, _UNITS.values(), strict=True))
        return Span(seconds, proof=sum(map(bool, amounts)) > 1 or text.startswith("PT"))
    return None


def _amount(text: str | None) -> float:
    return float((text or "0").replace(",", "."))


@dataclass(frozen=True)
class DurationColumn:
    """A column in which nearly all cells are durations."""

    cells: Cells
    spans: dict[int, Span]  # by place among the distinct values

    @property
    def short(self) -> Floats:
        return np.array([each.seconds for each in self.spans.values() if each.short])

    def settle_clock(self) -> str:
        """Two parts are hours and minutes if all could be times of day, and otherwise minutes and seconds."""
        if not len(self.short):
            return ""
        return HOURS if len(self.short) == len(self.spans) and self.short.max() <= 24 * 60 else MINUTES

    def style(self) -> Style:
        return {"unit": "seconds", "clock": self.settle_clock()}

    def seconds(self, clock: str) -> list[float]:
        return [each.seconds * (60 if each.short and clock == HOURS else 1) for each in self.spans.values()]

    def convert(self, clock: str) -> tuple[pd.Series, list[Note]]:
        seconds = np.full(len(self.cells.values), np.nan)
        seconds[list(self.spans)] = self.seconds(clock)
        message = f"Read the times in `{shortened(self.cells.name)}` as seconds{f', from {clock}' * bool(clock)}."
        strays = self.cells.stray_notes(np.flatnonzero(np.isnan(seconds)).tolist(), "times")
        return self.cells.spread(seconds, "float64"), [*strays, Note("duration", message, "changed")]


def as_durations(cells: Cells) -> DurationColumn | None:
    """The column's durations, or None when it has more than a few other words."""
    spans, words, allowed = {}, 0, cells.counts.sum() / 10
    for place, value in enumerate(cells.values):
        if found := span(value):
            spans[place] = found
        elif not is_filler(value):
            words += cells.counts[place]
            if words > allowed or ":" in value:  # 1:64 makes 1:32 a ratio
                return None
    return DurationColumn(cells, spans) if any(each.proof for each in spans.values()) else None
