"""The figures of `check` and `split`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from outsample.core.arrays import Ints
from outsample.render.figure import GREEN, GREY, RED, new_figure, styled

_MARKS = {"fired": (RED, "D"), "passed": (GREEN, "o"), "did not apply": (GREY, "_")}


@styled
def plot_outcomes(table: pd.DataFrame) -> Figure:
    """A row for each check's `name`, with a mark under its `outcome`."""
    figure = new_figure(height=0.8 + 0.32 * len(table))
    axes = figure.add_subplot()
    for row, outcome in enumerate(table["outcome"]):
        colour, marker = _MARKS[outcome]
        axes.plot(list(_MARKS).index(outcome), row, marker, color=colour, markersize=8)
    axes.set_xticks(range(len(_MARKS)), list(_MARKS))
    axes.set_yticks(range(len(table)), table["name"])
    axes.set(xlim=(-0.5, len(_MARKS) - 0.5), ylim=(len(table) - 0.5, -0.5), title="Data checks")
    axes.grid(axis="y", color="0.92")
    return figure


@styled
def plot_parts(parts: Mapping[str, Ints]) -> Figure:
    figure = new_figure(height=2.2)
    axes = figure.add_subplot()
    for level, rows in enumerate(parts.values()):
        axes.plot(rows, np.full(len(rows), level), "|", markersize=14, rasterized=True)
    axes.set_yticks(range(len(parts)), [f"{name} ({len(rows):,})" for name, rows in parts.items()])
    axes.set(ylim=(len(parts) - 0.5, -0.5), xlabel="row")
    return figure
