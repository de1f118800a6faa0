"""How biased and how variable is a statistic, and where does its true value lie?"""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats
from outsample.core.errors import InputError, require_choice
from outsample.core.notes import Note
from outsample.core.resamples import make_resamples
from outsample.core.seeds import as_seed, stream
from outsample.evidence.fixed import clopper_pearson
from outsample.fitting.study import check_level
from outsample.metrics.builtin import UNIT
from outsample.render.text import number
from outsample.studies.bootstrap.intervals import INTERVALS, Ends, bootstrap_ends
from outsample.studies.bootstrap.lookup import Quantity, find_quantity
from outsample.studies.bootstrap.result import Resampled
from outsample.studies.bootstrap.sample import read_sample
from outsample.studies.bootstrap.statistic import Statistic
from outsample.studies.bootstrap.units import Units, make_units

if TYPE_CHECKING:
    from matplotlib.figure import Figure

JACKKNIFE_UNITS = 2_000  # up to this many are always left out singly, however few the resamples
FEW_UNITS = 15
_METHODS = {**INTERVALS, "bc": "bias-corrected", "clopper-pearson": "Clopper-Pearson"}


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Resampled):
    """A statistic's `value`, `bias`, `se`, interval from `low` to `high`, and `replicates`."""

    confidence_level: float

    @property
    def low(self) -> Any:
        """The lower end of the interval."""
        return self._column("low")

    @property
    def high(self) -> Any:
        """The upper end of the interval."""
        return self._column("high")

    @property
    def method(self) -> Any:
        """The interval asked for or, where that is undefined, the one used instead."""
        return self._column("method")

    @property
    def reading(self) -> str:
        row, source = self.table.iloc[0], f"{len(self._values):,} resamples of {self.units}"
        if row["method"] == "degenerate":
            return f"{self._subject} is {number(row['value'])}, and it did not vary over {source}."
        # Enough digits to tell the ends apart.
        size = max(abs(row["low"]), abs(row["high"])) / (row["high"] - row["low"] or np.inf)
        value, low, high = (number(row[name], 2 + len(f"{size:.0f}")) for name in ("value", "low", "high"))
        return (
            f"{self._subject} is {value} ({100 * self.confidence_level:g}% {_METHODS[row['method']]} interval "
            f"{low} to {high}), from {source}."
        )

    def plot(self) -> "Figure":
        """The replicates, with the value and the interval."""
        from outsample.studies.bootstrap.plots import plot_replicates

        return plot_replicates(self.table, self._values, self.confidence_level)

    def _fields(self) -> dict[str, Any]:
        return super()._fields() | {"confidence_level": self.confidence_level, "resamples": len(self._values)}


def bootstrap(
    statistic: Any,
    data: Any,
    *,
    resamples: Any = 9999,
    interval: str = "bca",
    groups: Any = None,
    strata: Any = None,
    time: Any = None,
    block: int | None = None,
    sample_weight: Any = None,
    positive: Any = None,
    confidence_level: float = 0.95,
    rng: Any = 0,
) -> Bootstrap:
    """Estimate any statistic's bias, standard error and interval by resampling the rows.

    Parameters
    ----------
    statistic : callable, "mean", "median" or a metric
        A function of the resampled rows that returns a number, or several. The names are much faster.
    data : array, frame, or tuple of these
        A tuple's arrays have the same rows, and are passed as separate arguments. A metric takes
        `(y_true, predicted)`.
    resamples : int or array
        A count, or a B x n array of row positions.
    interval : {"bca", "percentile", "basic", "normal"}
    groups : array or column name, optional
        Rows that are drawn together.
    strata : array or column name, optional
        Each stratum keeps its number of rows or groups.
    time : array or column name, optional
        Orders the rows, and has them drawn in blocks of consecutive times.
    block : int, optional
        The length of a block. By default the cube root of the number of times. Without `time`, the rows are
        taken to be in order.
    sample_weight : array or column name, optional
        For "mean", a metric, or a function with a parameter of this name.
    positive : optional
        The class of interest, of two, and the one that a single column of scores is for. By default the later in
        sorted order.
    confidence_level : float
    rng : int, Generator or None

    Returns
    -------
    Bootstrap

    Examples
    --------
    >>> result = bootstrap("mean", np.arange(100))
    >>> result.value, round(result.se, 1)
    (49.5, 2.9)
    """
    require_choice("interval", interval, INTERVALS)
    seed, level = as_seed(rng), check_level(confidence_level)
    sample = read_sample(data, groups, strata, time, sample_weight)
    sample = sample.in_time_order() if np.isscalar(resamples) else sample
    units, quantity = make_units(sample, block), find_quantity(statistic, sample, positive)
    scheme = {"groups": sample.groups, "strata": sample.strata, "time": sample.time}
    replicates = quantity.statistic.replicates(make_resamples(resamples, len(sample), seed, **scheme, block=block))
    acceleration = cache(partial(_acceleration, quantity.statistic, units, len(replicates), seed))
    rows, notes = [], [*quantity.notes, *_undefined_notes(replicates, quantity.name), *_few_units(units)]
    for at, (name, value) in enumerate(zip(quantity.names, quantity.statistic.value.tolist(), strict=True)):
        defined = replicates[np.isfinite(replicates[:, at]), at]
        ends = bootstrap_ends(interval, value, defined, level, lambda: acceleration()[at])  # noqa: B023
        ends, errors = _within_range(ends, quantity, units, level), defined - value
        rows.append((name, value, errors.mean(), errors.std(ddof=1), ends.low, ends.high, ends.method))
        notes += ends.notes
    table = pd.DataFrame(rows, columns=["name", "value", "bias", "se", "low", "high", "method"])
    return Bootstrap(table, tuple(dict.fromkeys(notes)), str(units), replicates, level)


def _acceleration(statistic: Statistic, units: Units, resamples: int, seed: int) -> Floats:
    """With very many rows they are left out in random sets, so that this costs no more than the bootstrap."""
    most = max(resamples, JACKKNIFE_UNITS)
    if len(units) > most and not statistic.has_closed_jackknife(units.of_row):
        units = units.merged(most, stream(seed, "jackknife sets"))
    return units.leave_out(statistic).acceleration


def _within_range(ends: Ends, quantity: Quantity, units: Units, level: float) -> Ends:
    """Keep a metric's interval to its range. A share that is 0 or 1 in every resample gets the exact interval."""
    metric, target = quantity.metric, quantity.target
    if metric is None or target is None:
        return ends
    if ends.method != "degenerate" or metric.range != UNIT or ends.low not in UNIT:
        return replace(ends, low=max(ends.low, metric.range[0]), high=min(ends.high, metric.range[1]))
    size, cases = len(units), str(units)
    if not metric.has_row_loss:
        size = min(len(np.unique(units.of_row[target.values == code])) for code in np.unique(target.values))
        cases = f"the rarest class's {size:,}"
    message = f"Every resample scored {ends.low:g}, so this is the Clopper-Pearson interval for a share of {cases}."
    return Ends(*clopper_pearson(ends.low * size, size, level), "clopper-pearson", (Note("degenerate", message),))


def _undefined_notes(replicates: Floats, name: str) -> list[Note]:
    undefined = int((~np.isfinite(replicates)).sum(axis=0).max())
    if len(replicates) - undefined < 2:
        raise InputError(f"Fewer than 2 resamples gave a value of `{name}`. Use more, or keep classes with `strata`.")
    message = (
        f"The statistic was undefined on {undefined:,} of {len(replicates):,} resamples, which are left out. "
        "If they lack a class, `strata` prevents that."
    )
    return [Note("undefined_replicates", message)] if undefined else []


def _few_units(units: Units) -> list[Note]:
    message = f"With only {units}, a bootstrap interval tends to be too narrow."
    return [Note("few_units", message)] if len(units) < FEW_UNITS else []
