"""Training and held-out score against capacity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from outsample.core.metric import Metric
from outsample.evidence.findings import Entry
from outsample.models.simplicity import CAPACITY
from outsample.render.figure import BLUE, GREEN, ORANGE, RED, SKY, literal, new_figure, styled

MOST_PANELS = 9
FAR_OFF = 4  # times the spread of the better half; a score beyond it would flatten all the others


@dataclass(frozen=True, eq=False)
class Panel:
    """`rows` has `label`, `train`, `cv`, `se` and `chosen`. They run from simple to flexible when `ordered`."""

    title: str
    varied: str
    rows: pd.DataFrame
    ordered: bool


def plot_capacity(candidates: Sequence[Entry], table: pd.DataFrame, winner: int, metric: Metric) -> Figure:
    """A panel for each family with several settings, and one for the models that stand alone."""
    scored = table.assign(chosen=table.index == winner, rank=[candidate.rank for candidate in candidates])
    scored = scored[scored["cv"].notna()].sort_values("rank")
    families = [rows for _, rows in scored.groupby([candidates[at].words for at in scored.index], sort=False)]
    panels = []
    if alone := [rows for rows in families if len(rows) == 1]:
        rows = pd.concat(alone)
        panels.append(Panel("", "", rows.assign(label=rows["name"]), ordered=False))
    for rows in (rows for rows in families if len(rows) > 1):
        members = [candidates[at] for at in rows.index]
        varied = list(dict.fromkeys(name.rpartition("__")[2] for member in members for name in member.varied))
        labels = [", ".join(member.varied.values()) or member.name for member in members]
        ordered = any(name in CAPACITY for name in varied)
        panels.append(Panel(members[0].words, ", ".join(varied), rows.assign(label=labels), ordered))
    return _plot_panels(panels, metric.label, metric.sign)


@styled
def _plot_panels(panels: Sequence[Panel], metric: str, sign: int) -> Figure:
    """`sign` times a score is a loss."""
    best = sorted(panels, key=lambda panel: (not panel.rows["chosen"].any(), (sign * panel.rows["cv"]).min()))
    panels = [panel for panel in panels if panel in best[:MOST_PANELS]]
    across = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    down = -(-len(panels) // across)
    figure = new_figure(6.4 if across < 3 else 7.6, 4.0 if down == 1 else 0.8 + 2.3 * down)
    for at, panel in enumerate(panels):
        axes = figure.add_subplot(down, across, at + 1, sharey=figure.axes[0] if at else None)
        _draw(axes, panel, sign, most_ticks=12 // across)
        axes.tick_params(labelleft=at % across == 0)
        axes.set_ylabel(literal(metric) if at % across == 0 else "")
    _zoom(figure.axes[0], pd.concat(panel.rows for panel in panels), sign)
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=5, columnspacing=1, fontsize=9)
    if any(panel.ordered for panel in panels):
        figure.supxlabel("← simpler, towards underfitting        more flexible, towards overfitting →", fontsize=9)
    return figure


def _draw(axes: Axes, panel: Panel, sign: int, most_ticks: int) -> None:
    rows, x = panel.rows, np.arange(len(panel.rows))
    cv, se, chosen = rows["cv"].to_numpy(), rows["se"].fillna(0).to_numpy(), rows["chosen"].to_numpy()
    style = ".-" if panel.ordered else "o"
    axes.plot(x, rows["train"], style, color=ORANGE, label="training")
    axes.plot(x, cv, style, color=BLUE, label="held out ± SE")
    if panel.ordered:
        axes.fill_between(x, cv - se, cv + se, color=BLUE, alpha=0.2, linewidth=0)
        _shade(axes, sign * cv, se)
    else:
        axes.vlines(x, cv - se, cv + se, color=BLUE)
    if chosen.any():
        axes.plot(x[chosen], cv[chosen], "*", color=GREEN, markersize=14, label="chosen")
    count = most_ticks if panel.ordered else 3 * most_ticks
    ticks = x[:: -(-len(x) // count)]
    labels = [literal(rows["label"].iloc[at], 24) for at in ticks]
    slanted = len(ticks) > 1 and max(map(len, labels)) * len(ticks) > 7 * most_ticks
    axes.set_xticks(ticks, labels, fontsize=9, rotation=30 * slanted, ha="right" if slanted else "center")
    axes.set(xlim=(-0.5, len(x) - 0.5), xlabel=literal(panel.varied))
    axes.set_title(literal(panel.title, 7 * most_ticks), fontsize=10)


def _shade(axes: Axes, losses: np.ndarray, se: np.ndarray) -> None:
    """Mark the ends where every setting is more than a standard error worse than the family's best."""
    near = np.flatnonzero(losses <= losses.min() + se[losses.argmin()])
    if near[0] > 0:
        axes.axvspan(-0.5, near[0] - 0.5, color=SKY, alpha=0.15, linewidth=0, label="underfitting")
    if near[-1] < len(losses) - 1:
        axes.axvspan(near[-1] + 0.5, len(losses) - 0.5, color=RED, alpha=0.1, linewidth=0, label="overfitting")


def _zoom(axes: Axes, rows: pd.DataFrame, sign: int) -> None:
    losses = sign * rows[["cv", "train"]]
    least, worst = losses.min(axis=None), losses["cv"].max()
    limit = max(losses["train"].max(), least + FAR_OFF * (losses["cv"].median() - least + rows["se"].median()))
    if worst > 2 * limit - least > least:
        margin = (limit - least) / 20
        axes.set_ylim(*sorted([sign * (least - margin), sign * (limit + margin)]))
