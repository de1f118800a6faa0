"""Each candidate's bootstrap estimates."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from outsample.render.figure import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    best_rows,
    by_candidate,
    literal,
    styled,
)


@styled
def bootstrap_estimates(table: pd.DataFrame, metric: str, sign: int) -> Figure:
    shown = best_rows(table, sign * table["e632_plus"])
    figure, axes = by_candidate(shown, len(table), "Bootstrap estimates")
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
