"""The look that all plots share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from outsample.render.text import shortened

# Okabe and Ito's colours, which stay distinct with colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#767676",
)

_STYLE: Any = {
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "font.size": 10,
    "legend.frameon": False,
    "text.usetex": False,
}

MOST_ROWS = 20

P = ParamSpec("P")


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in our style, without changing the user's matplotlib settings."""

    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with mpl.rc_context(_STYLE):
            return draw(*args, **kwargs)

    return wrapper


def new_figure(width: float = 6.4, height: float = 4.0) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def literal(text: object, limit: int = 48) -> str:
    """A user's text, shortened, in a form that matplotlib draws as it is."""
    shown = shortened(text, limit)
    # Dollars would start a formula, and a legend drops labels that begin with an underscore.
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def best_rows(table: pd.DataFrame, losses: pd.Series) -> pd.DataFrame:
    return table.loc[losses.dropna().nsmallest(MOST_ROWS).index].sort_index()


def by_candidate(shown: pd.DataFrame, total: int, title: str) -> tuple[Figure, Axes]:
    figure = new_figure(7.2, 2.0 + 0.3 * len(shown))
    axes = figure.subplots()
    axes.set_yticks(range(len(shown)), [literal(name, 40) for name in shown["name"]])
    axes.set(ylim=(len(shown) - 0.4, -0.6), title=counted_title(title, len(shown), total))
    return figure, axes


def counted_title(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title}: the best {shown} of {total:,}"
