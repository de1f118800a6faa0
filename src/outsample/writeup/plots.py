"""The figures that only the report shows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from outsample.core.arrays import Floats
from outsample.render.figure import BLUE, GREEN, GREY, ORANGE, RED, literal, new_figure, styled

CHOSEN, TIED, WORSE = "chosen", "too close to call", "worse"
MOST_POINTS = 150

# Shapes differ as well as colours, for print in black and white.
_MARKS = {CHOSEN: (GREEN, "*", 13), TIED: (BLUE, "o", 5), WORSE: (GREY, "x", 5)}


@styled
def plot_named(table: pd.DataFrame, metric: str, guess: float, sign: int) -> Figure:
    """A named line for each candidate. `sign` times a score is a loss."""
    figure = new_figure(7.2, 1.3 + 0.25 * len(table))
    axes, table = figure.add_subplot(), table.assign(place=np.arange(len(table)))
    for standing, rows in _by_standing(table):
        colour, marker, size = _MARKS[standing]
        axes.hlines(rows["place"], rows["cv"] - rows["se"], rows["cv"] + rows["se"], color=colour)
        axes.plot(rows["cv"], rows["place"], marker, color=colour, markersize=size, label=standing)
    low, high = _limits(table, guess, sign)
    if low <= guess <= high:
        axes.axvline(guess, color=ORANGE, linestyle="--", label="guessing")
    axes.set_yticks(table["place"], [literal(name, 38) for name in table["name"]])
    axes.set(xlim=(low, high), ylim=(len(table) - 0.4, -0.6), xlabel=_axis_words(metric, sign))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.grid(axis="y", color="0.94")
    figure.legend(loc="outside upper center", ncols=4, fontsize=9)
    return figure


@styled
def plot_ranked(table: pd.DataFrame, metric: str, guess: float, sign: int) -> Figure:
    """All candidates in order of score. Of very many, it draws an even sample and the chosen one."""
    figure = new_figure(7.2, 2.8)
    axes, table = figure.add_subplot(), table.assign(place=np.arange(1, len(table) + 1))
    sampled = (table["place"] - 1) % -(-len(table) // MOST_POINTS) == 0
    for standing, rows in _by_standing(table[sampled | (table["standing"] == CHOSEN)]):
        (colour, marker, size), chosen = _MARKS[standing], standing == CHOSEN
        axes.vlines(rows["place"], rows["cv"] - rows["se"], rows["cv"] + rows["se"], color=colour, alpha=0.3)
        axes.plot(
            rows["place"], rows["cv"], marker, color=colour, label=standing, ms=size if chosen else 3, zorder=2 + chosen
        )
    low, high = _limits(table, guess, sign)
    if low <= guess <= high:
        axes.axhline(guess, color=ORANGE, linestyle="--", label="guessing")
    axes.set(ylim=(low, high), xlabel="rank", ylabel=f"held-out {literal(metric, 24)}")
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    figure.legend(loc="outside upper center", ncols=4, fontsize=9)
    return figure


def _by_standing(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(standing, rows) for standing in _MARKS if len(rows := table[table["standing"] == standing])]


def _axis_words(metric: str, sign: int) -> str:
    return f"held-out {literal(metric, 24)} ({'lower' if sign > 0 else 'higher'} is better)"


def _limits(table: pd.DataFrame, guess: float, sign: int) -> tuple[float, float]:
    """Leave out guessing when it is far behind, and any score far worse than it: either would flatten the rest."""
    losses, se, guess = sign * table["cv"], table["se"].fillna(0), sign * guess
    least, contenders = (losses - se).min(), (losses + se)[table["standing"] == CHOSEN].max()
    most = max(min((losses + se).max(), least + 2 * abs(guess - least)), contenders)
    if guess <= most + (most - least) / 2:
        least, most = min(least, guess), max(most, guess)
    margin = (most - least) / 20 or abs(most) / 20 or 0.05
    low, high = sorted([sign * (least - margin), sign * (most + margin)])
    return low, high


_RESIDUAL = "truth − prediction"
_DASHES = ("-", "--", "-.")


@styled
def plot_residual_bands(bands: pd.DataFrame) -> Figure:
    """`bands` has a row for each bin: `predicted`, the `mean` residual, and its percentiles `p10` to `p90`."""
    figure = new_figure()
    axes, x = figure.add_subplot(), bands["predicted"]
    axes.fill_between(x, bands["p10"], bands["p90"], color=BLUE, alpha=0.15, linewidth=0, label="middle 80%")
    axes.fill_between(x, bands["p25"], bands["p75"], color=BLUE, alpha=0.3, linewidth=0, label="middle 50%")
    axes.plot(x, bands["mean"], "o-", color=BLUE, markersize=4, label="mean")
    axes.axhline(0, color=GREY, linestyle=":")
    axes.set(xlabel="prediction", ylabel=_RESIDUAL)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


@styled
def plot_residual_shares(shares: Floats, edges: Floats) -> Figure:
    figure = new_figure()
    axes = figure.add_subplot()
    axes.stairs(shares, edges, fill=True, color=BLUE, alpha=0.6)
    axes.axvline(0, color=GREY, linestyle=":")
    axes.set(xlabel=_RESIDUAL, ylabel="share of held-out rows")
    _percent_ticks(axes)
    return figure


@styled
def plot_confusion(totals: pd.DataFrame, counts: bool) -> Figure:
    """True classes down and predicted classes across. With `counts`, a small matrix shows its totals too."""
    shares, (down, across) = totals.div(totals.sum(axis=1), axis=0).fillna(0).to_numpy(), totals.shape
    names = [literal(name, 16) for name in totals.columns]
    slanted = max(map(len, names)) * across > 32
    figure = new_figure(height=min(2.5 + 0.2 * down, 3.8) + 0.4 * slanted)
    axes, small = figure.add_subplot(), across <= 5
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=1)
    for row, column in np.argwhere(small | (shares >= 0.005)):
        share = shares[row, column]
        words = f"{share:.0%}" if small else f"{100 * share:.0f}"
        words += f"\n({totals.iat[row, column]:,.0f})" if small and counts else ""
        colour = "white" if share > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, words, ha="center", va="center", color=colour, fontsize=9 if small else 8)
    axes.set_xticks(np.arange(across) + 0.5, names, rotation=45 * slanted, ha="right" if slanted else "center")
    axes.set_yticks(np.arange(down) + 0.5, names[:down])
    axes.set(ylim=(down, 0), xlabel="predicted class", ylabel="true class")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return figure


@styled
def plot_roc(rates: Floats, curves: Mapping[str, Floats], point: tuple[float, float] | None) -> Figure:
    """Each class's true positive rate at the false positive `rates`. `point` is where the model's labels fall."""
    figure = new_figure()
    axes = figure.add_subplot()
    for at, (name, found) in enumerate(curves.items()):
        axes.plot([0, *rates], [0, *found], _DASHES[at % len(_DASHES)], label=literal(name, 20))
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="guessing")
    if point:
        axes.plot(*point, "o", color=RED, label="threshold in use")
    axes.set(xlabel="false positive rate (1 − specificity)", ylabel="true positive rate (recall)")
    axes.legend(loc="lower right", fontsize=9)
    return figure


@styled
def plot_loss_curve(curve: pd.DataFrame, loss: str) -> Figure:
    """Lines join the points, since steps would overstate the chance between them."""
    figure = new_figure()
    axes = figure.add_subplot()
    axes.fill_between(curve["loss"], curve["low"], curve["high"], color=BLUE, alpha=0.2, linewidth=0)
    axes.plot(curve["loss"], curve["probability"], color=BLUE)
    axes.set(xlabel=literal(loss), ylabel="chance of a larger loss", ylim=(0, None))
    _percent_ticks(axes)
    return figure


def _percent_ticks(axes: Axes) -> None:
    axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
