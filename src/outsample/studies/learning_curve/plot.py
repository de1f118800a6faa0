"""Scores against the number of training rows."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from outsample.render.figure import (
    GREY,
    counted_title,
    literal,
    new_figure,
    styled,
)

MOST_CURVES = 4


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
    axes.set(
        xlabel="Training rows", ylabel=literal(metric), title=counted_title("Learning curve", len(names), len(last))
    )
    keys = [Line2D([], [], color=GREY, label="Held out ± SE"), Line2D([], [], color=GREY, ls="--", label="Training")]
    figure.legend(handles=[*axes.get_legend_handles_labels()[0], *keys], loc="outside lower center", ncols=2)
    return figure
