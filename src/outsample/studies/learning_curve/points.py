"""Cross-validating on nested subsets of each split's training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from numbers import Real
from typing import Any

import numpy as np

from outsample.core.arrays import Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.folds import unit_strata
from outsample.core.notes import Note
from outsample.core.predictions import Predictions, joined
from outsample.core.splits import Listed, Splits
from outsample.fitting.study import Study
from outsample.metrics.builtin import mean_where_defined
from outsample.metrics.scorecard import Scorecard, score_rows
from outsample.studies.batches import batches, part_of

DEFAULT_SHARES = np.array([1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1])
LEAST_DEFAULT_ROWS = 10


@dataclass(frozen=True, eq=False)
class Subsets:
    """Training rows, and for each the first step whose subset holds it."""

    rows: Ints
    first_step: Ints

    def up_to(self, step: int) -> Ints:
        return self.rows.compress(self.first_step <= step)


def settle_sizes(sizes: Any, most: int) -> Ints:
    """Increasing row counts, from counts or from fractions of the `most` rows that every split trains on."""
    if sizes is None:
        counts = np.ceil(DEFAULT_SHARES * most).astype(np.intp)
        return np.unique(counts[(counts >= LEAST_DEFAULT_ROWS) | (DEFAULT_SHARES >= 1 / 2)])
    given = list(sizes) if np.iterable(sizes) else []
    if not given or not all(isinstance(size, Real) and 0 < float(size) < np.inf for size in given):
        raise InputError(f"`sizes` must be a list of row counts or of fractions, all above 0, not {sizes!r}.")
    values = np.array(given)
    if values.dtype.kind == "f" and values.max() <= 1:
        return np.unique(np.maximum(1, np.round(values * most)).astype(np.intp))
    if (values % 1).any():
        raise InputError(f"`sizes` must be whole row counts, or all fractions up to 1, not {sizes!r}.")
    if values.max() > most:
        raise InputError(
            f"`sizes` goes up to {values.max():,.0f} rows, but a split trains on only {most:,}. "
            "Use smaller sizes or more folds."
        )
    return np.unique(values.astype(np.intp))


def nested_subsets(
    data: Dataset, time: Ints | None, strata: Ints, train: Ints, sizes: Ints, rng: np.random.Generator
) -> Subsets:
    """The subsets of `train` that come nearest to each of `sizes`.

    With `time` a subset is the most recent times. Otherwise it is random whole units, with `strata` in proportion.
    """
    if time is None and data.groups is None and not strata.any():
        return Subsets(train, _steps(sizes, len(train))[rng.permutation(len(train))])
    turn = time[train].max() - time[train] if time is not None else _turns(strata, data.units[train], rng)
    totals = np.cumsum(np.bincount(turn))
    above = np.searchsorted(totals, sizes)
    below = np.maximum(above - 1, 0)
    last = np.where((sizes - totals[below] < totals[above] - sizes) & (totals[below] > 0), below, above)
    return Subsets(train, _steps(last + 1, len(totals))[turn])


def _steps(counts: Ints, total: int) -> Ints:
    """For each of `total` turns, the first step whose count of turns includes it."""
    steps = np.arange(len(counts) + 1, dtype=np.min_scalar_type(len(counts)))
    return np.repeat(steps, np.diff(counts, prepend=0, append=total))


def _turns(strata: Ints, units: Ints, rng: np.random.Generator) -> Ints:
    """When each row's unit is added. One unit of every stratum comes first, so that small subsets can be fitted."""
    order = rng.permutation(np.flatnonzero(np.bincount(units)))
    if strata.any():
        order = order[np.argsort(strata[order], kind="stable")]
        place = np.concatenate([np.arange(count) / count for count in np.bincount(strata[order]) if count])
        order = order[np.argsort(place, kind="stable")]
    turns = np.empty(len(strata), dtype=np.intp)
    turns[order] = np.arange(len(order))
    return turns[units]


PARTS = 10
MOST_FOLDS_AS_PARTS = 50


@dataclass(frozen=True, eq=False)
class Point:
    """All candidates at one size. `parts` is candidates x parts: scores on the same held-out rows at every size."""

    size: int
    train: Floats
    cv: Floats
    se: Floats
    parts: Floats
    errors: dict[int, str]
    notes: tuple[Note, ...]


@dataclass(frozen=True, eq=False)
class _Fit:
    """The candidates on one subset of one split: its step among the sizes, and the rows that it has."""

    step: int
    n_rows: int
    train: Floats
    held_out: Predictions


@dataclass(frozen=True, eq=False)
class Curve:
    study: Study
    splits: Splits
    sizes: Ints
    time: Ints | None

    def points(self) -> list[Point]:
        """A point for each size. A candidate that needs more rows fails only at the sizes that lack them."""
        points = self._points(range(len(self.sizes)))
        for step, point in enumerate(points):
            if point.errors and len(points) > 1:
                failed = sorted(point.errors)
                again = replace(self, study=self.study.only(failed))._points([step])[0]
                points[step] = _patched(point, failed, again)
        return points

    def _points(self, steps: Sequence[int]) -> list[Point]:
        return [self._point(list(fits)) for _, fits in groupby(self._fits(steps), key=lambda fit: fit.step)]

    def _fits(self, steps: Sequence[int]) -> Iterator[_Fit]:
        cells = list(product(steps, range(len(self.splits))))
        slots = int(self.sizes[list(steps)].max() + self.splits.test_sizes.max())
        for batch in batches(self.study, len(cells), slots):
            subsets = {index: self._subsets(index) for index in {index for _, index in cells[batch]}}
            trains = [subsets[index].up_to(step) for step, index in cells[batch]]
            yield from self._run(cells[batch], trains)

    def _subsets(self, index: int) -> Subsets:
        data, train = self.study.data, self.splits.train(index)
        return nested_subsets(data, self.time, unit_strata(data), train, self.sizes, self.study.rng(f"subsets {index}"))

    def _run(self, cells: list[tuple[int, int]], trains: list[Ints]) -> Iterator[_Fit]:
        """Each fit predicts its training rows and then its held-out ones."""
        data = self.study.data
        sides = [
            rows for train, (_, index) in zip(trains, cells, strict=True) for rows in (train, self.splits.test(index))
        ]
        edges = np.cumsum([0, *map(len, sides)])
        card = self.study.score(Listed(len(data), np.concatenate(sides), edges[::2], 1, trains))
        for at, ((step, _), train) in enumerate(zip(cells, trains, strict=True)):
            start, middle, stop = edges[2 * at : 2 * at + 3]
            own = score_rows(data, card.metric, train, card.predicted[:, start:middle])
            # Taken by position, so that the copy does not keep the whole batch in memory.
            yield _Fit(step, len(train), own, part_of(card.predictions, np.arange(middle, stop), self.splits))

    def _point(self, fits: list[_Fit]) -> Point:
        card = Scorecard(self.study.data, joined([fit.held_out for fit in fits], self.splits), self.study.metric)
        train = np.where(np.isnan(card.cv), np.nan, mean_where_defined([fit.train for fit in fits]))
        size = round(sum(fit.n_rows for fit in fits) / len(fits))
        return Point(size, train, card.cv, card.se, _part_scores(card), card.errors, card.predictions.notes)


def _part_scores(card: Scorecard) -> Floats:
    """Scores by fold, or by sets of whole units where folds are too few or small, centred on the pooled score."""
    if 2 < len(card.splits) <= MOST_FOLDS_AS_PARTS or (card.metric.ranks_rows and len(card.splits) > 2):
        scores = card.fold_scores
    else:
        parts = card.data.units[card.splits.test_rows] % PARTS
        scores = np.column_stack(
            [card.score_slots(np.flatnonzero(parts == part), card.row_weights) for part in np.unique(parts)]
        )
    return scores + (card.cv - mean_where_defined(list(scores.T)))[:, None]


def _patched(point: Point, positions: list[int], again: Point) -> Point:
    for name in ("train", "cv", "se", "parts"):
        getattr(point, name)[positions] = getattr(again, name)
    return replace(point, errors={positions[at]: reason for at, reason in again.errors.items()})
