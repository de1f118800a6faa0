"""The lessons' own figures."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from outsample.core.arrays import Floats, Ints
from outsample.render.figure import BLUE, GREY, ORANGE, new_figure, styled


@styled
def lines(table: pd.DataFrame, label: str, levels: Mapping[str, float], log_x: bool = True) -> Figure:
    """A line for each column against the index, and a dashed one for each level."""
    figure = new_figure()
    axes = figure.subplots()
    for name, values in table.items():
        axes.plot(table.index, values, "o-", markersize=4, label=name)
    for name, level in levels.items():
        axes.axhline(level, color=GREY, linestyle="--", linewidth=1, label=name)
    axes.set(xscale="log" if log_x else "linear", xlabel=table.index.name, ylabel=label)
    axes.set_xticks(table.index, [f"{value:,}" for value in table.index])
    axes.minorticks_off()
    figure.legend(loc="outside lower center", ncols=4 if levels else 2)
    return figure


@styled
def labelled_points(
    X: Floats, y: Ints, rule: Callable[[Floats], Ints], features: tuple[str, str], classes: tuple[str, str]
) -> Figure:
    """Two classes on the unit square, with the boundary of the true rule."""
    figure = new_figure(5.2, 5.2)
    axes = figure.subplots()
    across, up = np.meshgrid(*[np.linspace(0, 1, 400)] * 2)
    truth = rule(np.column_stack([across.ravel(), up.ravel()])).reshape(across.shape)
    axes.contour(across, up, truth, levels=[0.5], colors=GREY, linewidths=1)
    for code, (name, colour, marker) in enumerate(zip(classes, (BLUE, ORANGE), "xo", strict=True)):
        axes.plot(*X[y == code].T, marker, color=colour, markersize=4, label=name)
    axes.set(xlabel=features[0], ylabel=features[1], title="One training set, and the true boundary", aspect="equal")
    figure.legend(loc="outside lower center", ncols=2)
    return figure
