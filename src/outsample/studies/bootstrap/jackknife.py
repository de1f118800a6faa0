"""How biased and how variable is a statistic, judged by leaving out one row at a time?"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.errors import InputError
from outsample.core.notes import Note
from outsample.render.text import number
from outsample.studies.bootstrap.lookup import find_quantity
from outsample.studies.bootstrap.result import Resampled
from outsample.studies.bootstrap.sample import read_sample
from outsample.studies.bootstrap.units import make_units

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOT_SMOOTH = Note(
    "not_smooth",
    "The jackknife's standard error is unreliable for a median, however many rows there are. Use `bootstrap`.",
)


class Jackknife(Resampled):
    """A statistic's `value`, `bias`, `se` and `corrected` value. `replicates` holds it without each unit."""

    @property
    def corrected(self) -> Any:
        """The value less its bias."""
        return self._column("corrected")

    @property
    def reading(self) -> str:
        row = self.table.iloc[0]
        return (
            f"{self._subject} is {number(row['value'])} with standard error {number(row['se'])}, or "
            f"{number(row['corrected'])} corrected for bias, by leaving out each of {self.units} in turn."
        )

    def plot(self) -> "Figure":
        """The statistic without each unit, which shows the units that sway it."""
        from outsample.studies.bootstrap.plots import plot_left_out

        return plot_left_out(self.table, self._values, self.units)


def jackknife(
    statistic: Any,
    data: Any,
    *,
    groups: Any = None,
    strata: Any = None,
    time: Any = None,
    block: int | None = None,
    sample_weight: Any = None,
    positive: Any = None,
) -> Jackknife:
    """Estimate a smooth statistic's bias and standard error by leaving out one row at a time.

    Parameters
    ----------
    statistic, data, groups, strata, time, block, sample_weight, positive
        As for `bootstrap`. A whole group, or a block of consecutive times, is left out at once.

    Returns
    -------
    Jackknife

    Examples
    --------
    >>> round(jackknife(np.var, [1, 3, 2, 5, 4]).corrected, 6)
    2.5
    """
    sample = read_sample(data, groups, strata, time, sample_weight).in_time_order()
    units, quantity = make_units(sample, block), find_quantity(statistic, sample, positive)
    value, left_out = quantity.statistic.value, units.leave_out(quantity.statistic)
    if not np.isfinite(left_out.se).all():
        raise InputError(
            f"`{quantity.name}` is undefined when one of the {units} is left out, so it has no jackknife. "
            "Use `bootstrap`."
        )
    bias = left_out.bias(value)
    columns = {"name": quantity.names, "value": value, "bias": bias, "se": left_out.se, "corrected": value - bias}
    notes = quantity.notes + (_NOT_SMOOTH,) * (quantity.name == "median")
    return Jackknife(pd.DataFrame(columns), notes, str(units), left_out.values)
