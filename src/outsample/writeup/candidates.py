"""The report's sections on how the candidates compare."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from outsample.core.notes import counted
from outsample.render.text import number
from outsample.writeup.page import Block, Table, Text, chart
from outsample.writeup.plots import CHOSEN, MOST_POINTS, TIED, WORSE, plot_named, plot_ranked

if TYPE_CHECKING:
    from outsample.selection.result import Selection

MOST_NAMED = 15
MOST_FAMILIES = 10
FAILED = "failed"


def candidates(selection: "Selection") -> Iterator[Block]:
    table, metric = _ranked(selection), selection._chosen.study.metric
    scored = table[table["standing"] != FAILED]
    yield Text(_counts(table))
    scale = (metric.label, selection.baseline.value, metric.sign)
    caption = "Cross-validated score ± one standard error."
    if len(scored) > MOST_NAMED:
        caption += " Named are the chosen candidate, the best of each kind, and the next best."
    yield chart("named", plot_named(_leading(scored), *scale), caption, wide=True)
    if len(scored) > MOST_NAMED:
        which = "All" if len(scored) <= MOST_POINTS else "An even sample of all"
        caption = f"{which} {len(scored):,} by rank. Any that score far worse than guessing are off the chart."
        yield chart("ranked", plot_ranked(scored, *scale), caption, wide=True)
    headings = {"name": "Candidate", "cv": "Held out", "se": "SE", "train": "Training", "standing": "Standing"}
    yield Table(table[list(headings)].rename(columns=headings), "The scores as a table")


def training(selection: "Selection") -> Iterator[Block]:
    chosen = selection._chosen
    train, cv = selection.table.loc[chosen.choice.winner, ["train", "cv"]]
    yield Text(
        f"The chosen model's {chosen.study.metric.label} is {number(train)} on the rows that it was fitted to, and "
        f"{number(cv)} on held-out rows. Only held-out scores tell how a model will do."
    )
    if len(selection.table) > 1:
        caption = (
            "A wide gap between training and held-out scores marks overfitting. Two poor scores close together mark "
            "underfitting."
        )
        figure = selection.plot()
        for line in (line for axes in figure.axes for line in axes.lines):
            line.set_markevery(-(-len(line.get_path()) // MOST_POINTS))
        yield chart("training", figure, caption, wide=True)


def _ranked(selection: "Selection") -> pd.DataFrame:
    """From the best score down, with each candidate's `family` and `standing`."""
    study, table = selection._chosen.study, selection.table
    reasons = [table.index == selection._chosen.choice.winner, table["cv"].isna(), table["tied"]]
    table = table.assign(
        family=[candidate.words for candidate in study.candidates],
        standing=np.select(reasons, [CHOSEN, FAILED, TIED], WORSE),
    )
    return table.iloc[np.lexsort((study.ranks, study.metric.sign * table["cv"]))]


def _leading(scored: pd.DataFrame) -> pd.DataFrame:
    chosen = scored.index[scored["standing"] == CHOSEN]
    firsts = scored.drop_duplicates("family").index[:MOST_FAMILIES]
    return scored[scored.index.isin(list(dict.fromkeys([*chosen, *firsts, *scored.index]))[:MOST_NAMED])]


def _counts(table: pd.DataFrame) -> str:
    if len(table) == 1:
        return "There was one candidate, so nothing was chosen."
    found = table["standing"].value_counts()
    verbs = {TIED: (f"is {TIED}", f"are {TIED}"), WORSE: ("is worse", "are worse"), FAILED: (FAILED, FAILED)}
    parts = [counted(found[standing], *forms) for standing, forms in verbs.items() if standing in found]
    return (
        f"Besides the one chosen: {', '.join(parts)}. A candidate counts as worse only when its gap to the best, on "
        "the same rows, is beyond chance. The best of many scores is flattered, so quote the estimate at the top."
    )
