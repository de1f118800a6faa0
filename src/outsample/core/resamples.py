"""Bootstrap samples of row positions, made on demand so that B of them never need B x n memory.

A sample draws *units* with replacement. A unit is a row, a whole group, or all the rows of one time.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, overload

import numpy as np

from outsample.core.arrays import CHUNK_CELLS, Ints, chunks
from outsample.core.errors import InputError, require_count
from outsample.core.seeds import stream

# Starting a generator costs as much as thousands of draws, so small samples share one: a page of them.
PAGE_CELLS = 1 << 16


class Resamples(Sequence[Ints]):
    """A sequence whose item b holds the row positions of sample b. It can serve as `Listed.train_rows`."""

    n_rows: int

    @abstractmethod
    def _sample(self, index: int) -> Ints: ...

    @abstractmethod
    def counts(self, batch: range) -> Ints:
        """How often each of these samples holds each row: samples x rows."""

    def batches(self, budget: int = CHUNK_CELLS) -> Iterator[range]:
        """Runs of samples whose counts take about `budget` cells."""
        return (range(part.start, part.stop) for part in chunks(len(self), self.n_rows, budget))

    @overload
    def __getitem__(self, index: int) -> Ints: ...
    @overload
    def __getitem__(self, index: slice) -> list[Ints]: ...
    def __getitem__(self, index: int | slice) -> Ints | list[Ints]:
        picked = range(len(self))[index]
        return self._sample(picked) if isinstance(picked, int) else [self._sample(each) for each in picked]


@dataclass(frozen=True, eq=False)
class Given(Resamples):
    """The user's own samples."""

    n_rows: int
    positions: Ints

    def __len__(self) -> int:
        return len(self.positions)

    def _sample(self, index: int) -> Ints:
        return np.asarray(self.positions[index])

    def counts(self, batch: range) -> Ints:
        return tally(self.positions[batch.start : batch.stop], self.n_rows)


@dataclass(frozen=True, eq=False)
class Drawn(Resamples):
    """Random samples. Sample b depends on the seed and b alone, not on their number or the order of reading.

    Attributes
    ----------
    units : each row's unit, numbered from 0; None when each row is its own.
    strata : each unit's stratum, numbered from 0.
    block : the length of the runs of consecutive units, which wrap round at the end.
    """

    n_rows: int
    n_samples: int
    seed: int
    units: Ints | None = None
    strata: Ints | None = None
    block: int | None = None
    _last_page: dict[int, Ints] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return self.n_samples

    @cached_property
    def n_units(self) -> int:
        return self.n_rows if self.units is None else int(self.units.max()) + 1

    def unit_draws(self, batch: range) -> Ints:
        """The units that these samples drew: samples x units. Read only."""
        parts = self.draws_by_page(batch)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def draws_by_page(self, batch: range) -> list[Ints]:
        """The same in runs of samples, with no copy."""
        per_page = max(1, PAGE_CELLS // self.n_units)
        return [
            self._page(page, per_page)[max(0, batch.start - page * per_page) : batch.stop - page * per_page]
            for page in range(batch.start // per_page, (batch.stop - 1) // per_page + 1)
        ]

    def counts(self, batch: range) -> Ints:
        drawn = tally(self.unit_draws(batch), self.n_units)
        return drawn if self.units is None else drawn[:, self.units]

    def _sample(self, index: int) -> Ints:
        drawn = self.unit_draws(range(index, index + 1))[0]
        if self.units is None:
            return np.array(drawn)
        order, starts, sizes = self._members
        ends = np.cumsum(sizes[drawn])
        return np.asarray(order[np.arange(ends[-1]) + np.repeat(starts[drawn] + sizes[drawn] - ends, sizes[drawn])])

    @cached_property
    def _members(self) -> tuple[Ints, Ints, Ints]:
        assert self.units is not None
        return _runs(self.units)

    @cached_property
    def _stratum_members(self) -> tuple[Ints, Ints, Ints]:
        assert self.strata is not None
        return _runs(self.strata)

    def _page(self, page: int, per_page: int) -> Ints:
        draws = self._last_page.get(page)
        if draws is None:
            draws = self._draw(stream(self.seed, f"bootstrap page {page}"), per_page)
            self._last_page.clear()
            self._last_page[page] = draws
        return draws

    def _draw(self, rng: np.random.Generator, samples: int) -> Ints:
        n = self.n_units
        if self.block is not None:
            starts = rng.integers(n, size=(samples, -(-n // self.block), 1))
            return (starts + np.arange(self.block)).reshape(samples, -1)[:, :n] % n
        if self.strata is None:
            return rng.integers(n, size=(samples, n))
        order, firsts, sizes = self._stratum_members
        return np.asarray(order[firsts[self.strata] + rng.integers(sizes[self.strata], size=(samples, n))])


def make_resamples(
    resamples: Any,
    n_rows: int,
    seed: int,
    *,
    groups: Ints | None = None,
    strata: Ints | None = None,
    time: Ints | None = None,
    block: int | None = None,
) -> Resamples:
    """Samples from a `resamples` argument: a count, or a B x n array of row positions, which is taken as given.

    `groups`, `strata` and `time` hold one code for each row. Groups are drawn whole, and each stratum keeps its
    number of rows or groups. With `time` or `block`, runs of `block` consecutive times are drawn (the circular block
    bootstrap): by default the rows are in time order, and a run is the cube root of the number of times.
    """
    if np.isscalar(resamples) or resamples is None:
        require_count("`resamples`", resamples, 2)
        count: Any = resamples
        if time is not None or block is not None:
            _refuse_with_blocks(groups=groups, strata=strata)
            return _in_blocks(n_rows, int(count), seed, time, block)
        units = None if groups is None else _renumbered(groups)
        return Drawn(n_rows, int(count), seed, units, None if strata is None else _unit_strata(strata, units))
    return Given(n_rows, checked_positions(resamples, n_rows))


def checked_positions(resamples: Any, n_rows: int) -> Ints:
    """A user's B x n array of row positions."""
    wanted = f"`resamples` must be a count, or a B x {n_rows:,} array of row positions"
    try:
        positions = np.asarray(resamples)
    except ValueError:
        raise InputError(f"{wanted}, but its samples differ in length.") from None
    if positions.ndim != 2 or positions.shape[1] != n_rows or not len(positions):
        raise InputError(f"{wanted}, but its shape is {positions.shape}.")
    if positions.dtype.kind not in "iuf" or (positions.dtype.kind == "f" and (positions != positions.round()).any()):
        raise InputError(f"{wanted}, but it holds values that are not whole numbers.")
    if positions.min() < 0 or positions.max() >= n_rows:
        raise InputError(
            f"{wanted} from 0 to {n_rows - 1:,}, but they run from {positions.min():.0f} to {positions.max():.0f}."
        )
    return positions.astype(np.intp, copy=False)


def _refuse_with_blocks(**others: Ints | None) -> None:
    for name, codes in others.items():
        if codes is not None:
            raise InputError(f"Blocks of time cannot be drawn within `{name}`. Give `{name}` or the time, not both.")


def _in_blocks(n_rows: int, count: int, seed: int, time: Ints | None, block: int | None) -> Drawn:
    units = None if time is None else _renumbered(time)
    n_times = n_rows if units is None else int(units.max()) + 1
    length = max(1, round(n_times ** (1 / 3))) if block is None else block
    require_count("`block`", length, 1)
    if length > n_times // 2:
        raise InputError(f"A block of {length:,} is more than half of the {n_times:,} times. Use a shorter `block`.")
    return Drawn(n_rows, count, seed, units, block=int(length))


def _unit_strata(strata: Ints, units: Ints | None) -> Ints:
    strata = _renumbered(strata)
    if units is None:
        return strata
    of_unit = np.empty(units.max() + 1, dtype=np.intp)
    of_unit[units] = strata
    if (of_unit[units] != strata).any():
        raise InputError("A group has rows in more than one of the `strata`. Give each group one stratum, or none.")
    return of_unit


def _renumbered(codes: Ints) -> Ints:
    return np.unique(codes, return_inverse=True)[1]


def _runs(codes: Ints) -> tuple[Ints, Ints, Ints]:
    """The positions sorted by code, and each code's start and size among them."""
    sizes = np.bincount(codes)
    return np.argsort(codes, kind="stable"), np.cumsum(sizes) - sizes, sizes


def tally(draws: Ints, size: int) -> Ints:
    """How often each row of `draws` holds each number below `size`."""
    flat = draws[0] if len(draws) == 1 else (draws + size * np.arange(len(draws))[:, None]).ravel()
    return np.bincount(flat, minlength=len(draws) * size).reshape(len(draws), size)
