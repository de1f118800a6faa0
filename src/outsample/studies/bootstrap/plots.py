"""A statistic's bootstrap replicates, and its values with one unit left out."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from outsample.core.arrays import Floats
from outsample.render.figure import BLUE, ORANGE, RED, SKY, literal, new_figure, styled

MOST_PANELS = 6
BINS = 40
MOST_POINTS = 2_000


@styled
def plot_replicates(table: pd.DataFrame, replicates: Floats, level: float) -> Figure:
    figure, panels = _panels(len(table))
    for axes, (_, row), values in zip(panels, table.iterrows(), replicates.T, strict=False):
        _distribution(axes, values[np.isfinite(values)])
        axes.axvspan(row["low"], row["high"], color=ORANGE, alpha=0.2, zorder=0, label=f"{100 * level:g}% interval")
        axes.axvline(row["value"], color=RED, label="On the data")
        axes.set(xlabel=literal(row["name"]), ylabel="Resamples")
    panels[0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return figure


@styled
def plot_left_out(table: pd.DataFrame, values: Floats, units: str) -> Figure:
    """Of very many units, those that sway the statistic most."""
    figure, panels = _panels(len(table))
    for axes, (_, row), column in zip(panels, table.iterrows(), values.T, strict=False):
        shown = np.argsort(np.abs(column - row["value"]))[-MOST_POINTS:]
        label = "One left out" if len(shown) == len(column) else f"One left out: the {MOST_POINTS:,} that matter most"
        axes.plot(shown, column[shown], "o", color=BLUE, markersize=3, label=label)
        axes.axhline(row["value"], color=RED, label="On the data")
        axes.set(xlabel=f"Position among the {units}", ylabel=literal(row["name"], 24))
        axes.locator_params(axis="x", integer=True)
    panels[0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    shown = min(count, MOST_PANELS)
    figure = new_figure(6.4, 2.0 + 1.6 * shown)
    if shown < count:
        figure.suptitle(f"The first {shown} of {count:,} numbers")
    return figure, list(figure.subplots(shown, squeeze=False)[:, 0])


def _distribution(axes: Axes, values: Floats) -> None:
    """Bins would beat against a statistic that has few distinct values, so those get a line each."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > 2 * BINS:
        axes.hist(values, BINS, color=SKY)
    else:
        axes.vlines(distinct, 0, counts, color=SKY, linewidth=4)
        axes.set_ylim(bottom=0)
