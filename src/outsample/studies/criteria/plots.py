"""Criteria, candidate by candidate."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from outsample.render.figure import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, literal, new_figure, styled

MOST_LABELS = 20
_ERRORS = {"train": ("Training", GREY), "cp": ("Cp", BLUE), "gcv": ("GCV", ORANGE)}
_INFORMATION = {"aic": ("AIC", GREEN), "aicc": ("AICc", PURPLE), "bic": ("BIC", RED)}


@styled
def plot_criteria(table: pd.DataFrame) -> Figure:
    """A panel of errors and one of information criteria, with a ring round the best by each."""
    labels = table["name"].tolist()
    panels = [
        (title, shown)
        for title, lines in (("Error", _ERRORS), ("Information criterion", _INFORMATION))
        if (shown := {column: style for column, style in lines.items() if table[column].notna().any()})
    ]
    figure = new_figure(8.0, 2.0 + 0.17 * min(len(table), MOST_LABELS + 4))
    every_axes = figure.subplots(1, max(1, len(panels)), sharey=True, squeeze=False)[0]
    # Only neighbours in one grid are joined: a line between different models would suggest a path.
    families = [label.partition("(")[0] for label in labels]
    runs = np.split(np.arange(len(table)), np.flatnonzero(np.array(families[1:]) != np.array(families[:-1])) + 1)
    for axes, (title, lines) in zip(every_axes, panels, strict=False):
        for column, (label, colour) in lines.items():
            _line(axes, table[column].to_numpy(), runs, label, colour, ringed=column != "train")
        axes.set_xlabel(f"{title} (lower is better)")
        axes.locator_params(axis="x", nbins=5)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, handlelength=1.2, columnspacing=1)
    ticks = range(0, len(table), -(-len(table) // MOST_LABELS))
    every_axes[0].set_yticks(ticks, [literal(labels[at], 36) for at in ticks])
    every_axes[0].set_ylim(len(table) - 0.3, -0.7)
    return figure


@styled
def plot_subsets(table: pd.DataFrame, chosen: int) -> Figure:
    """AIC and BIC against size, above the columns that each size holds. The `chosen` size stands out."""
    names = list(dict.fromkeys(name for columns in table["columns"] for name in columns))
    rows_height = 0.5 + 0.16 * len(names)
    figure = new_figure(7.0, 2.6 + rows_height)
    above, below = figure.subplots(2, sharex=True, height_ratios=[2.2, rows_height])
    for column in ("aic", "bic"):
        label, colour = _INFORMATION[column]
        above.plot(table["size"], table[column], "o-", color=colour, markersize=3, linewidth=1, label=label)
    above.axvline(chosen, color=GREY, linestyle=":", linewidth=1)
    above.set_ylabel("Lower is better")
    above.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    for size, columns in zip(table["size"], table["columns"], strict=True):
        held = [names.index(name) for name in columns]
        below.plot([size] * size, held, "s", markersize=6, color=RED if size == chosen else GREY)
    below.set_yticks(range(len(names)), [literal(name, 30) for name in names], fontsize=8)
    below.set(ylim=(len(names) - 0.3, -0.7), xlabel="Number of columns")
    below.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def _line(axes: Axes, values: np.ndarray, runs: list[np.ndarray], label: str, colour: str, ringed: bool) -> None:
    for at, run in enumerate(runs):
        axes.plot(values[run], run, "o-", color=colour, markersize=3, linewidth=1, label=None if at else label)
    if ringed:
        best = np.nanargmin(values)
        axes.plot(values[best], best, "o", markersize=10, markerfacecolor="none", color=colour)
