"""Weigh the unusual cells of new rows, by how far the prediction moves when usual values take their place."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.errors import InputError
from outsample.reading.description import Description
from outsample.reading.unusual import Unusual, unusual_cells

MOST_LABELS_TRIED = 60
MOST_ROWS_TRIED = 1000  # further rows are taken to move as these do
MOST_TRIALS, MOST_CELLS = 40, 30_000_000
MOST_REASONS = 3
_QUANTILE_WEIGHTS = np.array([0.02, 0.18, 0.2, 0.2, 0.2, 0.18, 0.02])

Respond = Callable[[pd.DataFrame], tuple[Floats, Floats]]  # rows x outputs, and the tolerance of each row


@dataclass(frozen=True, eq=False)
class Cautions:
    """For each row: why its prediction is in doubt, or "", and the error that its unusual cells may add."""

    reasons: Array
    shifts: Floats

    @classmethod
    def none(cls, n_rows: int) -> "Cautions":
        return cls(np.full(n_rows, "", object), np.zeros(n_rows))

    @property
    def raised(self) -> Bools:
        return self.reasons != ""

    def allowing(self, bounds: Floats, predicted: Floats, floor: float, level: float) -> Floats:
        """The bounds, widened by the shifts. Nothing is known of the errors of a row with a caution."""
        rows, bounds = np.flatnonzero(self.shifts), bounds.copy()
        centres, added = predicted[rows, None], ndtri((1 + level) / 2) * self.shifts[rows, None]
        wider = centres + np.hypot(bounds[rows] - centres, added) * [-1, 1]
        bounds[rows] = np.maximum(wider, np.minimum(bounds[rows], floor))
        bounds[self.raised] = np.nan
        return bounds


def weigh(table: pd.DataFrame, description: Description, respond: Respond) -> Cautions:
    """A cell gets a caution if the training rows had none like it, and some usual value moves the row too far."""
    squares, together, reasons = np.zeros(len(table)), np.zeros(len(table)), dict[int, list[str]]()
    unusual, named = unusual_cells(table, description), np.zeros(len(table), bool)
    for cells in _trials(unusual, table.shape[1]):
        rows = np.unique(np.concatenate([each.rows for each in cells]))
        shifts, farthest = _movement(table, rows, cells, description, respond)
        squares[rows] += shifts**2
        for each in (each for each in cells if each.reason):
            _name(reasons, each.rows[farthest[np.searchsorted(rows, each.rows)] > 1], each.reason)
        together[rows] += farthest**2 * bool(cells[0].reason)
    named[list(reasons)] = True
    for each in (each for each in unusual if each.reason):  # cells that matter only together
        _name(reasons, each.rows[(together[each.rows] > 1) & ~named[each.rows]], each.reason)
    cautions = Cautions(np.full(len(table), "", object), np.sqrt(squares))
    for row, found in reasons.items():
        more = [f"and {len(found) - MOST_REASONS} more"] * (len(found) > MOST_REASONS)
        cautions.reasons[row] = "; ".join(found[:MOST_REASONS] + more)
    return cautions


def _name(reasons: dict[int, list[str]], rows: Ints, reason: str) -> None:
    for row in rows.tolist():
        reasons.setdefault(row, []).append(reason)


def _trials(found: list[Unusual], width: int) -> Iterator[list[Unusual]]:
    """A trial for each column, or in a wide table for several at once, so that the cost stays linear."""
    for cells in ([each for each in found if each.reason], [each for each in found if not each.reason]):
        rows = min(MOST_ROWS_TRIED, max((len(each.rows) for each in cells), default=1))
        count = min(len(cells), MOST_TRIALS, max(1, MOST_CELLS // (len(_QUANTILE_WEIGHTS) * rows * width**2 // 20 + 1)))
        yield from (cells[first::count] for first in range(count))


def _movement(
    table: pd.DataFrame,
    rows: Ints,
    cells: list[Unusual],
    description: Description,
    respond: Respond,
) -> tuple[Floats, Floats]:
    """For each of the rows, its root mean square movement, and its largest as a multiple of the tolerance."""
    usual = {each.name: _usual_values(each.name, description) for each in cells}
    draws, unknown = max(map(len, usual.values())), (np.zeros(len(rows)), np.full(len(rows), np.inf))
    if not all(map(len, usual.values())):
        return unknown
    step = -(-len(rows) // max(1, min(MOST_ROWS_TRIED, MOST_CELLS // (draws * table.shape[1]))))
    tried = table.take(rows[::step])
    try:
        given, limits = respond(tried)
        others = respond(_substituted(tried, rows[::step], cells, usual, draws))[0].reshape(draws, *given.shape)
    except InputError:  # the caller's own estimator may refuse such a row
        return unknown
    moves = np.linalg.norm(others - given, axis=2)
    weighted = draws == len(_QUANTILE_WEIGHTS) and description.column(cells[0].name).kind != "label"
    squares = np.average(moves**2, axis=0, weights=_QUANTILE_WEIGHTS if weighted else None)
    largest = moves.max(axis=0) / np.maximum(limits, 1e-9 * np.abs(given).max(axis=1) + 1e-100)
    shifts, farthest = np.full(len(rows), np.sqrt(squares.mean())), np.full(len(rows), np.quantile(largest, 0.9))
    shifts[::step], farthest[::step] = np.sqrt(squares), largest
    return shifts, farthest


def _usual_values(name: Hashable, description: Description) -> Array:
    known = description.column(name)
    if known.kind == "label":
        return np.array(known.labels[:MOST_LABELS_TRIED], object)
    values = description.quantiles[description.places[name]]
    values = values[np.isfinite(values)]
    if known.kind == "date":
        times = pd.to_datetime(np.rint(values * 86400), unit="s")
        if known.dtype == "zoned":
            times = times.tz_localize(known.style["zone"], np.ones(len(times), bool), "shift_forward")
        return times.to_numpy(object)
    return pd.to_timedelta(values, unit="s").to_numpy(object) if known.dtype == "timedelta" else values


def _substituted(
    tried: pd.DataFrame, rows: Ints, cells: list[Unusual], usual: dict[Hashable, Array], draws: int
) -> pd.DataFrame:
    """The rows `draws` times over, each time with other usual values in the unusual cells."""
    changed: dict[Hashable, Array] = {}
    for turn, each in enumerate(cells):
        values, column = usual[each.name], tried[each.name]
        if each.name not in changed:
            numeric = values.dtype.kind == "f" and column.dtype.kind in "biuf"
            own = column.to_numpy(np.float64, na_value=np.nan) if numeric else column.to_numpy(object)
            changed[each.name] = np.tile(own, (draws, 1))
        # Columns that are tried together must not all be high at once.
        order = np.random.default_rng(turn).permutation(draws) if turn else np.arange(draws)
        changed[each.name][:, np.isin(rows, each.rows, kind="sort")] = values[order % len(values), None]
    rest = tried.drop(columns=list(changed)).take(np.tile(np.arange(len(rows)), draws)).reset_index(drop=True)
    new = pd.DataFrame({name: values.ravel() for name, values in changed.items()}).infer_objects()
    return pd.concat([rest, new], axis="columns")[tried.columns]
