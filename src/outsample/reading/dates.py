"""Decide whether a text column holds dates, and convert it."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from outsample.core.errors import InputError
from outsample.core.notes import Note
from outsample.reading.cells import Cells, is_filler, shortened
from outsample.reading.options import Style, option

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_FULL_YEAR = r"(?P<year>(?:18|19|20)[0-9]{2})"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>[0-9]{1,2})(?P<rest>:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?)"
    r" ?(?P<half>[ap]m)? ?(?:(?P<zone>[+-][0-9]{2}(?::?[0-9]{2})?)|(?P<utc>Z|UTC|GMT))?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_FORMS = [
    re.compile(_WEEKDAY + form + _TIME, re.IGNORECASE | re.ASCII)
    for form in (
        r"(?P<year>[0-9]{4})(?P<gap>[-/.])(?P<month>[0-9]{1,2})(?P=gap)(?P<day>[0-9]{1,2})",
        rf"(?P<first>[0-9]{{1,2}})(?P<gap>[-/])(?P<second>[0-9]{{1,2}})(?P=gap){_YEAR}",
        # 1.2.10 is more often a version than a date.
        rf"(?![0-9.]{{6,7}}$)(?P<first>[0-9]{{1,2}})(?P<gap>\.) ?(?P<second>[0-9]{{1,2}})\. ?{_YEAR}",
        rf"{_DAY}\.?[-/ ]?{_MONTH},?[-/ ]?{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}",
        rf"(?P<year>[0-9]{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
        rf"{_FULL_YEAR}[-/](?P<month>[0-9]{{2}})",
        rf"{_FULL_YEAR}[- ]{_MONTH}",
        rf"{_MONTH}[- ]{_FULL_YEAR}",
    )
]
ORDERS = ("dmy", "mdy")
NEAR_FUTURE = 10  # years
SEVERAL_ZONES = "several"


class Moment(NamedTuple):
    """A cell's readings in ISO form. `fixed` is set where the order of the parts is in no doubt."""

    fixed: str | None
    by_order: dict[str, str]
    short_year: bool = False  # two digits, for now taken to be from 1969 to 2068
    zone: str = ""

    def iso(self, order: str) -> str | None:
        return self.fixed or self.by_order.get(order)


def moment(text: str) -> Moment | None:
    """The readings of a cell, or None when it is no date."""
    if not 6 <= len(text) <= 60:
        return None
    parts = next((match.groupdict() for form in _FORMS if (match := form.fullmatch(text))), None)
    if parts is None or (time := _time(parts)) is None:
        return None
    if "month" in parts:
        month = str(_MONTHS.get(parts["month"].lower(), parts["month"]))
        day = _day(parts["year"], month, parts.get("day", "1"))
        return Moment(day + time, {}, len(parts["year"]) == 2, _zone(parts)) if day else None
    first, second, last = parts["first"], parts["second"], parts["year"]
    days = {
        "dmy": _day(last, second, first),
        "mdy": _day(last, first, second),
        "ymd": _day(first, second, last),
    }
    readings = {order: day + time for order, day in days.items() if day}
    return Moment(None, readings, len(last) == 2, _zone(parts)) if readings else None


def numbered_day(text: str) -> Moment | None:
    """Where a date is expected: 20240314, or a spreadsheet's count of days, from 1927 to 2064."""
    if re.fullmatch(r"[1-5][0-9]{4}(?:\.[0-9]+)?", text):
        return Moment((datetime(1899, 12, 30) + timedelta(seconds=round(86400 * float(text)))).isoformat(), {})
    digits = re.fullmatch(r"((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})(?:\.0)?", text)
    return moment("-".join(digits.groups())) if digits else None


def _day(year: str, month: str, day: str) -> str | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    try:
        return date(century + int(year), int(month), int(day)).isoformat()
    except ValueError:
        return None


def _time(parts: dict[str, str]) -> str | None:
    if not parts["hour"]:
        return ""
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    return f"T{hour:02}{parts['rest']}{_zone(parts)}" if hour < 24 else None


def _zone(parts: dict[str, str]) -> str:
    """The offset from UTC in the form +09:00, or nothing."""
    offset = "+00" if parts["utc"] else (parts["zone"] or "").replace(":", "")
    return offset and f"{offset[:3]}:{offset[3:] or '00'}"


def _last_year(short_years: set[int]) -> int:
    """The latest year that two digits can mean: this one, unless the column's years run on into the near future."""
    now = date.today().year
    ahead = np.array(sorted({(year - now - 1) % 100 for year in short_years}))
    gaps = np.diff(ahead, append=ahead[0] + 100)
    if ahead[0] >= NEAR_FUTURE or gaps.max() < 2 * NEAR_FUTURE:
        return now
    last = now + 1 + int(ahead[gaps.argmax()])
    return last if last <= now + NEAR_FUTURE else last - 100


@dataclass(frozen=True)
class DateColumn:
    """A column in which nearly all cells are dates."""

    cells: Cells
    moments: dict[int, Moment]  # by place among the distinct values

    def orders(self) -> set[str]:
        """The usual orders in which every cell is a date."""
        return set(filter(self.fits, ORDERS))

    def fits(self, order: str) -> bool:
        return self._misfit(order) is None

    def settle_order(self, given: str | None, file_orders: set[str]) -> str:
        """The caller's order, else the one this column proves, else the one the file proves."""
        orders = {given} if given else self.orders() or {"ymd"}
        if len(orders) == 1:
            return self._require_order(orders.pop(), bool(given))
        doubt = next((place for place, day in self.moments.items() if day.iso("dmy") != day.iso("mdy")), None)
        if doubt is not None and len(file_orders) == 1:
            return min(file_orders)
        if doubt is None or "." in self.cells.values[doubt][:3]:  # nobody writes 12.31.2024
            return "dmy"
        if monthly := [order for order in ORDERS if self._is_monthly(order)]:
            return monthly[0]
        raise InputError(
            f"In {self.cells.where(doubt)} may have the day or the month first. "
            f"Give `dmy` or `mdy` with {option('date_order')}."
        )

    @property
    def zones(self) -> set[str]:
        return {day.zone for day in self.moments.values()} - {""}

    def without_zones(self) -> "DateColumn":
        """The same times on their local clocks."""
        local = {
            at: Moment(
                day.fixed and day.fixed[:-6], {key: iso[:-6] for key, iso in day.by_order.items()}, day.short_year
            )
            for at, day in self.moments.items()
            if day.zone
        }
        return DateColumn(self.cells, self.moments | local)

    def style(self, order: str) -> Style:
        ordered = any(day.by_order for day in self.moments.values())
        zone = SEVERAL_ZONES if len(self.zones) > 1 else min(self.zones, default="")
        return {"date_order": order if ordered else "", "zone": zone}

    def convert(self, order: str, last_year: int | None = None) -> tuple[pd.Series, list[Note]]:
        """Times with a zone come out in UTC. A year of two digits is `last_year` at the latest."""
        written = [""] * len(self.cells.values)
        for place, day in self.moments.items():
            written[place] = day.iso(order) or ""
        short = {at: int(written[at][:4]) for at, day in self.moments.items() if day.short_year and written[at]}
        last = last_year or (_last_year(set(short.values())) if short else 0)
        years = {place: last - (last - year) % 100 for place, year in short.items()}
        for place, year in years.items():
            written[place] = f"{year}{written[place][4:]}"
        times = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce").tz_localize(None)
        notes = self.cells.stray_notes(times.isna().nonzero()[0].tolist(), "dates")
        if years != short:
            span = f"from {min(years.values())} to {max(years.values())}"
            notes.append(Note("century", f"Took the years in `{shortened(self.cells.name)}` to run {span}.", "changed"))
        return self.cells.spread(times.to_numpy(), "datetime64[us]"), notes

    def _misfit(self, order: str) -> int | None:
        return next((place for place, day in self.moments.items() if not day.iso(order)), None)

    def _require_order(self, order: str, given: bool) -> str:
        if self.fits(order):
            return order
        shown = order if given else min(ORDERS, key=lambda usual: -(self._misfit(usual) or 0))
        raise InputError(
            f"In {self.cells.where(self._misfit(shown) or 0)} is no date in the order `{shown}`. Correct the "
            f"cell, change {option('date_order')}, or keep the column as it is with {option('text')}."
        )

    def _is_monthly(self, order: str) -> bool:
        """Firsts of months over years, which the other order would put all in early January."""
        days = [day.iso(order) or "" for day in self.moments.values()]
        return len({day[:4] for day in days}) > 2 and all(day[8:10] == "01" for day in days)


def as_dates(cells: Cells) -> DateColumn | None:
    """The column's dates, or None when it has more than a few other words."""
    moments = {}
    words, allowed = 0, max(1, cells.counts.sum() / 10)
    for place, value in enumerate(cells.values):
        if day := moment(value):
            moments[place] = day
        elif not is_filler(value):
            words += cells.counts[place]
            if words > allowed:
                return None
    if cells.counts[list(moments)].sum() <= words or all(_is_season(cells.values[at]) for at in moments):
        return None
    return DateColumn(cells, moments)


def _is_season(text: str) -> bool:
    """2001-02 is a winter or a financial year."""
    return bool(re.fullmatch("[0-9]{4}[-/][0-9]{2}", text)) and int(text[5:]) == (int(text[:4]) + 1) % 100
