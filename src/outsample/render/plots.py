"""The figures of estimates, calibration, losses, thresholds and importance."""

import math
from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from outsample.core.arrays import Floats
from outsample.core.interval import Interval
from outsample.render.figure import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, literal, new_figure, styled

MOST_CURVES = 6
MOST_BARS = 15


@styled
def plot_intervals(
    intervals: Mapping[Any, Interval], axis_label: str, mark: float | None = None, stressed: Container[Any] = ()
) -> Figure:
    """One line for each interval. An unbounded end is an arrow, and a `stressed` value a red diamond."""
    figure = new_figure(height=1.1 + (0.45 if len(intervals) < 6 else 0.28) * len(intervals))
    axes = figure.add_subplot()
    finite = [end for each in intervals.values() for end in (each.low, each.value, each.high) if math.isfinite(end)]
    reach = (max(finite, default=0) - min(finite, default=0)) or 1.0
    for row, (name, each) in enumerate(intervals.items()):
        colour = RED if name in stressed else BLUE
        ends = max(each.low, min(finite) - reach), min(each.high, max(finite) + reach)
        axes.plot(ends, [row, row], color=colour)
        axes.plot(each.value, row, "D" if name in stressed else "o", color=colour)
        for drawn, end, arrow in zip(ends, (each.low, each.high), "<>", strict=True):
            axes.plot(drawn, row, "|" if math.isfinite(end) else arrow, color=colour)
    if mark is not None:
        axes.axvline(mark, color=GREY, linestyle=":")
    axes.set_yticks(range(len(intervals)), [literal(name) for name in intervals])
    axes.set(ylim=(len(intervals) - 0.5, -0.5), xlabel=literal(axis_label, 80))
    return figure


@styled
def plot_exceedance(curve: pd.DataFrame, loss: str) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    axes.fill_between(curve["loss"], curve["low"], curve["high"], step="post", color=BLUE, alpha=0.2, linewidth=0)
    axes.step(curve["loss"], curve["probability"], where="post", color=BLUE)
    axes.set(xlabel=literal(loss), ylabel="chance that a new case has a larger loss", ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


@styled
def plot_calibration(curves: pd.DataFrame, probabilities: bool) -> Figure:
    """The first curve has its intervals. Any others are drawn thinly."""
    figure = new_figure()
    axes = figure.add_subplot()
    names = curves["name"].unique()[:MOST_CURVES]
    for at, name in enumerate(names):
        curve = curves[curves["name"] == name]
        axes.plot(
            curve["predicted"], curve["observed"], ".-" if at else "o-", lw=0.8 if at else 1.5, label=literal(name, 24)
        )
        if not at:
            bounded = curve[np.isfinite(curve["high"] - curve["low"])]
            axes.vlines(bounded["predicted"], bounded["low"], bounded["high"], color=BLUE, alpha=0.5)
    ends = [0 if probabilities else curves["predicted"].min(), curves["predicted"].max()]
    axes.plot(ends, ends, ":", color=GREY, label="perfectly calibrated")
    labels = ("predicted probability", "observed share") if probabilities else ("mean prediction", "mean truth")
    axes.set(xlabel=labels[0], ylabel=labels[1])
    axes.legend(fontsize=9)
    return figure


@styled
def plot_importance(table: pd.DataFrame, metric: str) -> Figure:
    """Signed bars for a table with `coefficient`, and otherwise bars with their intervals."""
    shown = table.head(MOST_BARS)
    figure = new_figure(height=1.1 + 0.28 * len(shown))
    axes, places = figure.add_subplot(), np.arange(len(shown))
    if "coefficient" in shown:
        signs = np.sign(shown["coefficient"])
        axes.barh(places, signs * shown["importance"], color=np.where(signs < 0, ORANGE, BLUE))
        axes.set_xlabel("coefficient × standard deviation of the column")
    else:
        axes.barh(places, shown["importance"], color=BLUE, alpha=0.6)
        axes.hlines(places, shown["low"], shown["high"], color="black", linewidth=1)
        axes.set_xlabel(f"worsening of the {literal(metric)} when shuffled")
    labels = shown["name"] + " → " + shown["class"] if "class" in shown else shown["name"]
    axes.set_yticks(places, [literal(label, 36) for label in labels])
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    return figure


@styled
def plot_thresholds(table: pd.DataFrame, in_use: float | None, flagging_all: Floats | None) -> Figure:
    """The rates at each cut and, given the net benefit of `flagging_all`, the decision curve."""
    figure = new_figure(6.4 if flagging_all is None else 7.6, 3.8)
    panels = [figure.add_subplot(1, 1 if flagging_all is None else 2, 1)]
    shown = table[table["flagged"] > 0] if (table["flagged"] > 0).sum() > 1 else table

    def draw(name: str, colour: str, style: str, label: str) -> None:
        low, high = shown[f"{name}_low"], shown[f"{name}_high"]
        panels[-1].fill_between(shown["threshold"], low, high, color=colour, alpha=0.15, linewidth=0)
        panels[-1].plot(shown["threshold"], shown[name], style, color=colour, label=label)

    for name, colour, style in (("sensitivity", BLUE, "-"), ("specificity", ORANGE, "--"), ("precision", GREEN, "-.")):
        draw(name, colour, style, name)
    panels[0].set(xlabel="threshold", ylim=(0, 1.02), title="Rates")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    if flagging_all is not None:
        panels.append(figure.add_subplot(1, 2, 2))
        draw("net_benefit", PURPLE, "-", "net benefit")
        panels[1].plot(shown["threshold"], flagging_all[shown.index], "--", color=GREY, label="flag all")
        panels[1].axhline(0, color="black", linewidth=0.8, label="flag none")
        top = max(np.nanmax([*shown["net_benefit_high"], *flagging_all, 0]), 0.01)
        panels[1].set(xlabel="threshold", ylabel="net benefit", ylim=(-0.2 * top, 1.05 * top), title="Decision curve")
    for axes in panels:
        if in_use is not None:
            axes.axvline(in_use, color=RED, linestyle=":", label="in use" if axes is panels[-1] else None)
    figure.legend(loc="outside upper center", ncols=7, columnspacing=1, handlelength=1.6, fontsize=8)
    return figure
