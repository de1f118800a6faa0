"""The terms of each candidate's error."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from outsample.render.figure import (
    ORANGE,
    SKY,
    best_rows,
    by_candidate,
    literal,
    styled,
)


@styled
def error_terms(table: pd.DataFrame, metric: str) -> Figure:
    shown = best_rows(table, table["total"])
    figure, axes = by_candidate(shown, len(table), "Bias and variance")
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
