"""Plots of the bootstrap estimates, the shuffle test, learning curves and the terms of the error."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from outsample.core.arrays import Floats
from outsample.render.figure import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, literal, new_figure, styled
from outsample.render.text import number

MOST_ROWS = 20
MOST_CURVES = 4


@styled
def null_distribution(null_scores: Floats, score: float, p_value: float, metric: str) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    scored = null_scores[np.isfinite(null_scores)]
    axes.hist(scored, bins=_bins(scored), color=SKY, label="Shuffled labels")
    axes.axvline(score, color=RED, linewidth=2, label=f"Real labels: {number(score)}")
    axes.set(xlabel=f"Held-out {literal(metric)} of the chosen model", ylabel="Shuffles")
    axes.set_title(f"Shuffle test: p = {number(p_value, 2)}")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


@styled
def bootstrap_estimates(table: pd.DataFrame, metric: str, sign: int) -> Figure:
    shown = _best_rows(table, sign * table["e632_plus"])
    figure, axes = _by_candidate(shown, len(table), "Bootstrap estimates")
    places = np.arange(len(shown))
    for column, label, colour, marker in (
        ("train", "Training", GREY, "x"),
        ("naive", "Naive", ORANGE, "s"),
        ("optimism_corrected", "Optimism-corrected", PURPLE, "v"),
        ("e632", ".632", GREEN, "^"),
        ("leave_one_out", "Leave-one-out", SKY, "D"),
    ):
        axes.plot(shown[column], places - 0.15, marker, color=colour, markersize=5, label=label)
    axes.errorbar(shown["e632_plus"], places + 0.15, xerr=shown["se"], fmt="o", color=BLUE, label=".632+ ± SE")
    axes.set_xlabel(literal(metric))
    figure.legend(loc="outside lower center", ncols=3)
    return figure


@styled
def learning_curves(table: pd.DataFrame, metric: str, sign: int) -> Figure:
    last = table[table["size"] == table["size"].max()]
    names = last.loc[(sign * last["cv"]).dropna().nsmallest(MOST_CURVES).index, "name"]
    figure = new_figure(height=4.4)
    axes = figure.subplots()
    for name in names:
        curve = table[table["name"] == name]
        (line,) = axes.plot(curve["size"], curve["cv"], "o-", markersize=4, label=literal(name, 36))
        low, high = curve["cv"] - curve["se"], curve["cv"] + curve["se"]
        axes.fill_between(curve["size"], low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.plot(curve["size"], curve["train"], "--", color=line.get_color(), linewidth=1)
    axes.set(xlabel="Training rows", ylabel=literal(metric), title=_title("Learning curve", len(names), len(last)))
    keys = [Line2D([], [], color=GREY, label="Held out ± SE"), Line2D([], [], color=GREY, ls="--", label="Training")]
    figure.legend(handles=[*axes.get_legend_handles_labels()[0], *keys], loc="outside lower center", ncols=2)
    return figure


@styled
def error_terms(table: pd.DataFrame, metric: str) -> Figure:
    shown = _best_rows(table, table["total"])
    figure, axes = _by_candidate(shown, len(table), "Bias and variance")
    places, simulated = np.arange(len(shown)), bool(shown["noise"].notna().all())
    noise = shown["noise"].fillna(0)
    if simulated:
        axes.barh(places, noise, color="#cccccc", label="Noise")
    axes.barh(places, shown["bias2"], left=noise, color=ORANGE, label="Bias" if simulated else "Noise and bias")
    heights = np.where(shown["variance"] < 0, 0.35, 0.8)  # a negative one runs back over the bias, and must not hide it
    axes.barh(places, shown["variance"], heights, left=noise + shown["bias2"], color=SKY, label="Variance")
    axes.use_sticky_edges = False
    axes.plot(shown["total"], places, "o", color="black", markersize=4, label="Total")
    if simulated:
        axes.hlines(places, shown["low"], shown["high"], color="black", linewidth=1, label="Range over training sets")
    axes.set(xlabel=literal(metric), xlim=(0, None))
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _bins(scores: Floats, most: int = 30) -> list[float] | int:
    """Accuracies fall on a grid, and bins that cut across it would look like a comb."""
    distinct = np.unique(scores.round(10))
    step = np.diff(distinct).min() if len(distinct) > 1 else 0
    if not step or np.ptp(distinct) / step > 100 * most:
        return most
    width = step * np.ceil(np.ptp(distinct) / step / most)
    return np.arange(distinct[0] - step / 2, distinct[-1] + width, width).tolist()


def _best_rows(table: pd.DataFrame, losses: pd.Series) -> pd.DataFrame:
    return table.loc[losses.dropna().nsmallest(MOST_ROWS).index].sort_index()


def _by_candidate(shown: pd.DataFrame, total: int, title: str) -> tuple[Figure, Axes]:
    figure = new_figure(7.2, 2.0 + 0.3 * len(shown))
    axes = figure.subplots()
    axes.set_yticks(range(len(shown)), [literal(name, 40) for name in shown["name"]])
    axes.set(ylim=(len(shown) - 0.4, -0.6), title=_title(title, len(shown), total))
    return figure, axes


def _title(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title}: the best {shown} of {total:,}"
