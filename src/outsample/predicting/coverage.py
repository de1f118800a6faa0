"""Do the default intervals or sets hold the truth as often in every part of the data?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Bools
from outsample.core.interval import Interval
from outsample.core.notes import Note
from outsample.evidence.evidence import HeldOut
from outsample.predicting.margins import Margins
from outsample.render.result import Result
from outsample.render.text import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEGMENTS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Coverage(Result):
    """How often the default bounds held the truth on held-out rows.

    `table` has `rows` and `coverage`, from `low` to `high`: first for all rows, then for each fifth of the
    predictions, or each true class. The bounds are set on these same rows, so only the fifths are a test.
    """

    table: pd.DataFrame
    level: float
    bounds: str
    notes: tuple[Note, ...] = ()

    @property
    def reading(self) -> str:
        overall, segments = self.table["coverage"].iloc[0], self.table.iloc[1:]
        short = segments[segments["high"] < self.level]
        worst = (short if len(short) else segments).sort_values("coverage").iloc[0]
        finding = "They fall short" if len(short) else "No segment is shown to fall short. The lowest is"
        return (
            f"The {100 * self.level:g}% {self.bounds} hold the truth for {overall:.0%} of held-out rows. "
            f"{finding} for {worst['name']}, at {worst['coverage']:.0%}."
        )

    def plot(self) -> "Figure":
        from outsample.render.plots import plot_intervals

        rows = self.table.nsmallest(25, "coverage").sort_index().to_dict("records")
        shown = {row["name"]: Interval(row["coverage"], row["low"], row["high"], np.nan) for row in rows}
        return plot_intervals(shown, f"share of held-out rows within the {self.bounds}", mark=self.level)

    def _fields(self) -> dict[str, Any]:
        return {"level": self.level}


def coverage(held: HeldOut, margins: Margins, level: float) -> Coverage:
    covered, rows = margins.covered(level), []
    for name, inside in [("all rows", np.ones(len(covered), dtype=bool)), *_segments(held)]:
        part = held.sample.take(inside)
        share = part.share_interval(covered[inside], held.confidence_level)
        rows.append({"name": name, "rows": part.n_rows, "coverage": share.value, "low": share.low, "high": share.high})
    return Coverage(pd.DataFrame(rows), level, "intervals" if held.target.classes is None else "sets")


def _segments(held: HeldOut) -> list[tuple[str, Bools]]:
    truth, classes = held.target.values, held.target.classes
    if classes is not None:
        return [(f"class {classes[code]}", truth == code) for code in np.unique(truth)]
    bins = held.sample.bins(held.values, SEGMENTS)
    masks = [bins == at for at in range(bins.max() + 1)]
    return [(f"predictions {number(held.values[m].min())} to {number(held.values[m].max())}", m) for m in masks]
