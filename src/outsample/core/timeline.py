"""When each row happened, in whole steps, and which series it belongs to."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.notes import counted

DAYS_A_YEAR = 365.2425
SHORTEST_MONTH = 28
CYCLES = {"day": 1.0, "week": 7.0, "year": DAYS_A_YEAR}
COMMON_SEASONS = (4, 7, 12, 24, 52)  # for times that are bare counts, which could be of anything
WHOLE_CYCLE = 0.95


@dataclass(frozen=True)
class Calendar:
    """How times are spaced. Dates are counted in days since 1970, and `step` is the usual gap between two times.

    Times are `clocked` when they fall at several hours of the day, however far apart they lie.
    """

    dated: bool
    origin: float
    step: float
    clocked: bool = False

    @property
    def months(self) -> int:
        """The months in a step. They differ in length, so they are counted by the calendar."""
        return round(12 * self.step / DAYS_A_YEAR) if self.dated and self.step >= SHORTEST_MONTH else 0

    def steps(self, times: Floats) -> Ints:
        if self.months:
            return np.floor(times).astype("datetime64[D]").astype("datetime64[M]").astype(np.intp) // self.months
        return np.rint((times - self.origin) / self.step).astype(np.intp)

    def in_words(self, steps: int) -> str:
        """Such as "12 months"."""
        if not self.dated:
            return counted(steps, "time step")
        if self.months:
            months = steps * self.months
            return counted(months, "month") if months % 12 else counted(months // 12, "year")
        days = steps * self.step
        units = (("day", days), ("hour", 24 * days), ("minute", 1440 * days), ("second", 86_400 * days))
        unit, count = next((pair for pair in units if pair[1] > 0.99), units[-1])
        return counted(max(round(count), 1), unit)


def make_calendar(times: Floats, dated: bool) -> Calendar:
    distinct = np.unique(times)
    gaps = np.diff(distinct)
    # Fractions of a year are often rounded, so the median gap only counts the steps.
    step = gaps.sum() / np.rint(gaps / np.quantile(gaps, 0.5, method="lower")).sum() if len(gaps) else 1.0
    return Calendar(dated, float(distinct[0]), float(step), dated and len(np.unique(np.floor(distinct % 1 * 24))) > 2)


@dataclass(frozen=True, eq=False)
class Timeline:
    """Attributes
    ----------
    steps, series : each row's time on the calendar, and the code of its series.
    keys : the columns that tell the series apart, such as a shop and a product.
    column : the column of the features that holds the times, if there is one.
    optional : whether that column is left out, for families to be tried with it as well.
    """

    calendar: Calendar
    steps: Ints
    series: Ints
    keys: tuple[Hashable, ...] = ()
    column: Hashable | None = None
    optional: bool = False

    def take(self, rows: Ints) -> "Timeline":
        return replace(self, steps=self.steps[rows], series=self.series[rows])

    @property
    def span(self) -> int:
        return int(np.ptp(self.steps)) + 1

    @property
    def cycles(self) -> dict[str, float]:
        """The length of each cycle that the rows cover whole. Less than one could not be told from a trend."""
        step = self.calendar.step
        known = CYCLES if self.calendar.dated else {"unit": 1.0}
        return {name: length for name, length in known.items() if 1.9 <= length / step <= self.span / WHOLE_CYCLE}

    @property
    def seasons(self) -> list[int]:
        """The numbers of steps after which a series may repeat itself. A year of days keeps the day of the week."""
        step, dated = self.calendar.step, self.calendar.dated
        lengths = [364 if length == DAYS_A_YEAR else length for length in self.cycles.values()]
        periods = [round(length / step) for length in lengths] if dated or step < 1 else COMMON_SEASONS
        return [period for period in periods if period < self.span]

    def guess_words(self, period: int) -> str:
        words = "the last value" if period == 1 else f"the value {self.calendar.in_words(period)} earlier"
        return words + " in each series" * bool(self.keys)


def last_seen(past: tuple[Ints, Ints], values: Array, new: tuple[Ints, Ints], period: int) -> Floats:
    """For each new (series, step), the latest past value of its series at the same point in the season.

    Failing that it is the series' last value, and then the last of all. Values at one time are averaged.
    """
    guesses = np.repeat(values[past[1] == past[1].max()].mean(axis=0, keepdims=True), len(new[0]), axis=0)
    for each in dict.fromkeys((1, period)):
        cells, wanted = (season_cells(*pair, each) for pair in (past, new))
        latest = is_latest(cells, past[1])
        means = pd.DataFrame(values[latest]).groupby(cells[latest]).mean()
        found = means.index.get_indexer(wanted)
        guesses[found >= 0] = means.to_numpy()[found[found >= 0]].reshape(-1, *values.shape[1:])
    return guesses


def season_cells(series: Ints, steps: Ints, period: int) -> Ints:
    return series * period + steps % period


def is_latest(cells: Ints, steps: Ints) -> Bools:
    """Which rows lie at the last step of their cell."""
    codes = pd.factorize(cells)[0]
    last = np.full(codes.max() + 1, steps.min())
    np.maximum.at(last, codes, steps)
    return steps == last[codes]
