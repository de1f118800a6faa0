"""Find the rows that sum up other rows, such as subtotals and a footer of mean, SD and N, by their arithmetic.

Evidence is minus the logarithm of the chance that a case would match as well.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from outsample.core.arrays import Bools, Floats, Ints

MOST_COLUMNS = 24
FOOT_ROWS = 12
# A row that looks like any other is tried only this far into its block. One that looks odd is tried anywhere.
PLAIN_REACH = 2000
ODD_TRIES, SUM_TRIES = 6, 4
EVIDENCE_NEEDED = 9.0
LUCK = 2.5  # more than a match by chance brings on average
ODD_COST, PLAIN_COST, MISFIT_COST = 1.5, 4.0, 3.0
_QUARTERS = np.linspace(0, 1, 5)[:, None]


def summary_rows(frame: pd.DataFrame) -> Ints:
    """The positions of the rows that hold sums, means or other statistics of the rows above or below them."""
    kinds = [dtype.kind for dtype in frame.dtypes]
    measured = [at for at, kind in enumerate(kinds) if kind in "iuf"]
    if len(frame) < 4 or not measured:
        return np.arange(0)
    frame = frame.copy(deep=False)
    frame.attrs = {}  # or pandas copies them for each column
    numbers = [_floats(frame.iloc[:, at]) for at in _at_both_ends(measured)]
    others = [frame.iloc[:, at] for at in _at_both_ends([at for at, kind in enumerate(kinds) if kind not in "iuf"])]
    labels = [_codes(column) for column in others]
    odd = _odd_rows(numbers, labels)
    below = _Table(numbers, labels, odd).summaries()
    if len(below):
        return below
    upturned = _Table([column[::-1] for column in numbers], [column[::-1] for column in labels], odd[::-1])
    return len(frame) - 1 - upturned.summaries()[::-1]


def _at_both_ends(places: list[int]) -> list[int]:
    return places if len(places) <= MOST_COLUMNS else places[: MOST_COLUMNS // 2] + places[-MOST_COLUMNS // 2 :]


def _floats(column: pd.Series) -> Floats:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.to_numpy(np.float64, na_value=np.nan)


def _codes(column: pd.Series) -> Ints:
    try:
        return pd.factorize(column)[0]
    except (TypeError, NotImplementedError):  # cells that hold lists
        return np.zeros(len(column), np.intp)


def _odd_rows(numbers: list[Floats], labels: list[Ints]) -> Bools:
    """Rows that are blank where most are filled, or have a label of their own where most labels repeat."""
    marks = [np.isnan(column) for column in numbers if column.dtype.kind == "f"] + [codes < 0 for codes in labels]
    marks += [(np.bincount(codes + 1) == 1)[codes + 1] for codes in labels]
    odd = np.zeros(len(numbers[0]), bool)
    for mark in marks:
        if 0 < np.count_nonzero(mark) <= 0.4 * len(mark):
            odd |= mark
    return odd


class _Run(NamedTuple):
    """Summaries that follow each other."""

    start: int
    end: int
    evidence: float


@dataclass(frozen=True, eq=False)
class _Table:
    numbers: list[Floats]
    labels: list[Ints]
    odd: Bools

    def summaries(self) -> Ints:
        """Walk down the table. A block of cases starts at the top, and again after each summary."""
        starts, runs, size = [0], [], len(self.odd)
        with np.errstate(all="ignore"):
            footer = replace(self, labels=[])._first_run(self._foot, starts)  # of all rows, not of the last group
            if footer and footer.end == size and footer.evidence - LUCK >= EVIDENCE_NEEDED:
                return np.arange(footer.start, size)
            while run := self._first_run(self._suspects(starts[-1]), starts):
                self._found[run.start : run.end] = True
                starts.append(run.end)
                runs.append(run)
        # Weak matches vouch for each other, but only if the rows are laid out alike.
        layouts = [self._layout(run.start) for run in runs]
        pooled: defaultdict[bytes, float] = defaultdict(float)
        for layout, run in zip(layouts, runs, strict=True):
            pooled[layout] += run.evidence - LUCK * (run.evidence > 0)
        proven = (run for layout, run in zip(layouts, runs, strict=True) if pooled[layout] >= EVIDENCE_NEEDED)
        return np.array([row for run in proven for row in range(run.start, run.end)], np.intp)

    @cached_property
    def _found(self) -> Bools:
        return np.zeros(len(self.odd), bool)

    @cached_property
    def _odd_starts(self) -> Ints:
        return np.flatnonzero(self.odd[1:] & ~self.odd[:-1]) + 1

    @cached_property
    def _foot(self) -> list[int]:
        """The last rows, if they are odd or have a name of their own."""
        size = len(self.odd)
        names = [codes for codes in self.labels if size <= PLAIN_REACH and np.count_nonzero(codes == codes[-1]) == 1]
        return [at for at in range(max(2, size - FOOT_ROWS), size) if self.odd[at] or names]

    def _cells(self, rows: slice | Ints) -> Floats:
        cells = np.column_stack([column[rows] for column in self.numbers]).astype(np.float64, copy=False)
        return np.where(np.isfinite(cells), cells, np.nan)

    def _layout(self, row: int) -> bytes:
        return bytes([*(bool(np.isnan(cells[row])) for cells in self.numbers), *(int(c[row] < 0) for c in self.labels)])

    def _suspects(self, start: int) -> list[int]:
        odd = self._odd_starts[np.searchsorted(self._odd_starts, start, side="right") :][:ODD_TRIES].tolist()
        odd += [start + 1] * bool(self.odd[start + 1 : start + 2].any())  # after a group of one row
        return sorted({*odd, *(at for at in self._foot if at > start), *self._running_matches(start)})

    def _first_run(self, suspects: list[int], starts: list[int]) -> _Run | None:
        return next(filter(None, (self._run_at(at, starts, tries) for tries, at in enumerate(suspects, 1))), None)

    def _running_matches(self, start: int) -> list[int]:
        """The first rows that are near the sum or the mean of the rows since `start`, in half of their cells."""
        for reach in (64, PLAIN_REACH):
            cells = self._cells(slice(start, start + reach))
            filled = ~np.isnan(cells)
            sums, counts = np.nancumsum(cells, axis=0)[1:-1], filled.cumsum(axis=0)[1:-1]
            cells, filled = cells[2:], filled[2:].sum(axis=1)
            near = (np.abs(cells - sums) < 0.02 * np.abs(sums)) | (np.abs(cells * counts - sums) < 2e-3 * np.abs(sums))
            shares = near.sum(axis=1) / np.maximum(filled, 1)
            if shares.max(initial=0) >= 0.5 and (reach == PLAIN_REACH or shares.max() == 1):
                best = np.argsort(-shares, kind="stable")[:SUM_TRIES]
                return (best[shares[best] >= 0.5] + start + 2).tolist()
        return []

    def _run_at(self, at: int, starts: list[int], tries: int) -> _Run | None:
        """The summaries that begin in this row."""
        rows, odd = self._cells(slice(at, at + FOOT_ROWS)), self.odd[at : at + FOOT_ROWS]
        costs = np.where(odd, ODD_COST + np.log(tries), PLAIN_COST + np.log(at - starts[-1]))
        evidence, fits = np.full(len(rows), -np.inf), np.zeros(len(rows), bool)
        for first in self._block_starts(at, starts):
            if first < starts[-1] and not (fits[0] or odd[0] or at + FOOT_ROWS >= len(self.odd)):
                break
            if at - first > PLAIN_REACH and first >= starts[-1] and not self._may_sum_up(rows, slice(first, at)):
                continue
            block = self._cells(first + np.flatnonzero(~self._found[first:at]))
            matched, whole = _evidence(block, rows)
            evidence, fits = np.maximum(evidence, matched - costs), fits | whole
        taken = (evidence > 0) | (fits & odd)
        if at + FOOT_ROWS >= len(self.odd) and (taken | odd).all() and evidence.max() >= EVIDENCE_NEEDED:
            taken[:] = True  # a footer may hold statistics that are not tried here
        count = int(np.argmin(np.append(taken, False)))
        total = float(np.maximum(evidence[:count], 0).sum())
        return _Run(at, at + count, total) if count and (total or at == starts[-1] + 1) else None

    def _may_sum_up(self, rows: Floats, block: slice) -> bool:
        """A quick look at a long block: whether some row has its sum, mean or count in most of three columns."""
        columns, matches = np.flatnonzero(~np.isnan(rows[0]))[:3], np.zeros(len(rows))
        for at in columns:
            cells = self.numbers[at][block]
            count = np.count_nonzero(filled := np.isfinite(cells))
            total = (cells if count == len(cells) else cells[filled]).sum(dtype=np.float64)
            statistics, given = np.array([total, total / count, count]), rows[:, [at]]
            near = np.abs(given - statistics) <= 0.501 * _last_digit(given) + 1e-3 * np.abs(statistics)
            matches += near.any(axis=1) & ((given == cells[:PLAIN_REACH]).mean(axis=1) < 0.02)  # no common value
        return bool(2 * matches.max() > len(columns))

    def _block_starts(self, at: int, starts: list[int]) -> list[int]:
        """A summary covers the rows since the last one, those that share a label, or all. Nearest first."""
        firsts = {starts[-1]}
        if len(starts) > 1 and at + FOOT_ROWS >= len(self.odd):
            firsts.add(0)
        if self.odd[at] or len(starts) > 1:
            for codes in self.labels:
                near = max(0, at - PLAIN_REACH)
                others = np.flatnonzero((codes[near:at] != codes[at - 1]) & ~self._found[near:at])
                first = near + int(others[-1]) + 1 if len(others) else near
                firsts |= {first} if first < at - 1 else set()
        return sorted(firsts, reverse=True)


def _evidence(block: Floats, rows: Floats) -> tuple[Floats, Bools]:
    """For each row, the evidence that it sums up the block, and whether every filled cell of it does."""
    counts = np.count_nonzero(~np.isnan(block), axis=0)
    sums = np.nansum(block, axis=0)
    means = sums / counts
    squares = np.nansum((block - means) ** 2, axis=0)
    sd, ordered = np.sqrt(squares / (counts - 1)), np.sort(block, axis=0)
    places = _QUARTERS * np.maximum(counts - 1, 0)
    lower, upper = (np.take_along_axis(ordered, end(places).astype(np.intp), axis=0) for end in (np.floor, np.ceil))
    spreads = [sd, np.sqrt(squares / counts), sd**2, sd / np.sqrt(counts)]
    statistics = np.vstack([sums, means, counts, *spreads, lower + places % 1 * (upper - lower)])
    # The statistics may have been taken before the cells were rounded.
    rounding = np.fmin.reduce(_last_digit(block[:50]), axis=0) * np.sqrt(counts)
    slack = np.vstack([np.minimum(rounding, 0.01 * np.abs(sums)), *[np.minimum(rounding / counts, 0.01 * sd)] * 11])
    step, filled = _last_digit(rows)[:, None], ~np.isnan(rows)[:, None]
    misses = np.abs(rows[:, None] - statistics)  # rows x statistics x columns
    matches = misses <= 0.501 * step + np.nan_to_num(slack)
    room = np.fmax(np.abs(rows - means), 2 * sd)[:, None]
    repeats = (rows[:, None] == block[-PLAIN_REACH:]).sum(axis=1) / np.minimum(counts, PLAIN_REACH)
    chances = np.clip(np.fmax(np.maximum(step, 2 * misses) / room, np.sqrt(repeats)[:, None]), 1e-6, 1)
    scores = np.where(matches, np.where(counts > 1, -np.log(chances), 0), -MISFIT_COST * filled)
    scores /= np.maximum(
        (block[:50, :, None] == block[:50, None]).all(axis=0).sum(axis=1), 1
    )  # twin columns count once
    # One statistic serves the whole row, except that a row of sums may hold means where a sum would be senseless.
    scores[:, 0] = np.maximum(scores[:, 0], scores[:, 1] - matches[:, 1] * np.minimum(scores[:, 1], 1))
    matches[:, 0] |= matches[:, 1]
    enough = 2 * matches.sum(axis=2) >= np.maximum(filled.sum(axis=2), 1)
    whole = (enough & (matches == filled).all(axis=2)).any(axis=1)
    return np.where(enough, scores.sum(axis=2), -np.inf).max(axis=1), whole


def _last_digit(values: Floats) -> Floats:
    """What the last digit of each number is worth: 0.01 for 3.25, and a ten-millionth of a number that runs on."""
    scales = 10.0 ** np.arange(7).reshape(-1, *[1] * values.ndim)
    scaled = values * scales
    whole = (np.abs(scaled - np.rint(scaled)) <= 1e-12 * np.abs(scaled)) | (scaled == 0)
    return np.maximum((whole / scales).max(axis=0), 1e-7 * np.abs(values))
