"""The scores of the shuffles."""

import numpy as np
from matplotlib.figure import Figure

from outsample.core.arrays import Floats
from outsample.render.figure import (
    RED,
    SKY,
    literal,
    new_figure,
    styled,
)
from outsample.render.text import number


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


def _bins(scores: Floats, most: int = 30) -> list[float] | int:
    """Accuracies fall on a grid, and bins that cut across it would look like a comb."""
    distinct = np.unique(scores.round(10))
    step = np.diff(distinct).min() if len(distinct) > 1 else 0
    if not step or np.ptp(distinct) / step > 100 * most:
        return most
    width = step * np.ceil(np.ptp(distinct) / step / most)
    return np.arange(distinct[0] - step / 2, distinct[-1] + width, width).tolist()
