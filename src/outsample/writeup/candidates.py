"""The report's sections on how the candidates compare."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from outsample.core.interval import Interval
from outsample.core.notes import counted
from outsample.evidence.choice import Choice
from outsample.evidence.findings import Findings
from outsample.render.plots import plot_intervals
from outsample.render.text import number
from outsample.writeup.capacity import plot_capacity
from outsample.writeup.page import Block, Table, Text, chart
from outsample.writeup.plots import CHOSEN, MOST_POINTS, TIED, WORSE, plot_named, plot_ranked

MOST_NAMED = 15
MOST_FAMILIES = 10
FAILED, DROPPED = "failed", "dropped"


def candidates(findings: Findings, choice: Choice) -> Iterator[Block]:
    table, metric, guess = findings.table, choice.deciding.metric, findings.baseline.value
    headings = {"name": "Candidate", "cv": "Held out", "se": "SE", "train": "Training", "standing": "Standing"}
    caption = "Cross-validated score ± one standard error."
    if choice.chosen_by is not None:  # the standings go by that metric, so the order and the charts must too
        card, guess = choice.deciding.card, float(choice.deciding.guessing.card.cv[0])
        table = table.assign(reported=table["cv"], cv=card.cv, se=card.se)
        reported = choice.evidence.metric.label
        headings = {
            "name": "Candidate",
            "cv": f"Held-out {metric.label}",
            "se": "SE",
            "reported": f"Held-out {reported}",
        }
        headings |= {"train": f"Training {reported}", "standing": "Standing"}
        caption = f"Cross-validated {metric.label}, which made the choice, ± one standard error."
    table = _ranked(replace(findings, table=table), choice)
    scored, scale = table[table["cv"].notna()], (metric.label, guess, metric.sign)
    yield Text(_counts(table))
    if len(scored) > MOST_NAMED:
        caption += " Named are the chosen candidate, the best of each kind, and the next best."
    yield chart("named", plot_named(_leading(scored), *scale), caption, wide=True)
    if len(scored) > MOST_NAMED:
        which = "All" if len(scored) <= MOST_POINTS else "An even sample of all"
        caption = f"{which} {len(scored):,} by rank. Any that score far worse than guessing are off the chart."
        yield chart("ranked", plot_ranked(scored, *scale), caption, wide=True)
    yield Table(table[list(headings)].rename(columns=headings), "The scores as a table")


def given_models(findings: Findings, choice: Choice) -> Iterator[Block]:
    table = _ranked(replace(findings, table=findings.table.rename(columns={"value": "cv"})), choice)
    yield Text(_counts(table))
    rows = table.head(MOST_NAMED).itertuples()
    intervals = {row.name: Interval(row.cv, row.low, row.high, np.nan) for row in rows}
    caption = f"Each model's own score, with its {100 * findings.estimate.confidence_level:g}% interval."
    caption += f" Shown are the best {MOST_NAMED}." * (len(table) > MOST_NAMED)
    figure = plot_intervals(intervals, findings.estimate.metric_words, stressed=[choice.name])
    yield chart(
        "models",
        figure,
        f"{caption} Models are compared row by row, so intervals that overlap prove no tie.",
        wide=True,
    )
    headings = {"name": "Model", "cv": "Score", "low": "Low", "high": "High", "standing": "Standing"}
    yield Table(table[list(headings)].rename(columns=headings), "The scores as a table")


def training(findings: Findings, choice: Choice) -> Iterator[Block]:
    train, cv = findings.table.loc[findings.winner, ["train", "cv"]]
    yield Text(
        f"The chosen model's {choice.evidence.metric.label} is {number(train)} on the rows that it was fitted to, and "
        f"{number(cv)} on held-out rows. Only held-out scores tell how a model will do."
    )
    if len(findings.table) > 1:
        caption = (
            "A wide gap between training and held-out scores marks overfitting. Two poor scores close together mark "
            "underfitting."
        )
        figure = plot_capacity(findings.candidates, findings.table, findings.winner, choice.evidence.metric)
        for line in (line for axes in figure.axes for line in axes.lines):
            line.set_markevery(-(-len(line.get_path()) // MOST_POINTS))
        yield chart("training", figure, caption, wide=True)


def _ranked(findings: Findings, choice: Choice) -> pd.DataFrame:
    """From the best score down, with each candidate's `family` and `standing`."""
    entries, table = findings.candidates, findings.table
    dropped = table.index.isin(choice.evidence.predictions.dropped)
    reasons = [table.index == findings.winner, dropped, table["cv"].isna(), table["tied"]]
    table = table.assign(
        family=[candidate.words for candidate in entries],
        standing=np.select(reasons, [CHOSEN, DROPPED, FAILED, TIED], WORSE),
    )
    return table.iloc[np.lexsort(([entry.rank for entry in entries], choice.deciding.metric.sign * table["cv"]))]


def _leading(scored: pd.DataFrame) -> pd.DataFrame:
    chosen = scored.index[scored["standing"] == CHOSEN]
    firsts = scored.drop_duplicates("family").index[:MOST_FAMILIES]
    return scored[scored.index.isin(list(dict.fromkeys([*chosen, *firsts, *scored.index]))[:MOST_NAMED])]


def _counts(table: pd.DataFrame) -> str:
    if len(table) == 1:
        return "There was one candidate, so nothing was chosen."
    found = table["standing"].value_counts()
    verbs = {TIED: (f"is {TIED}", f"are {TIED}"), WORSE: ("is worse", "are worse"), FAILED: (FAILED, FAILED)}
    verbs[DROPPED] = ("was dropped after the first folds", "were dropped after the first folds")
    parts = [counted(found[standing], *forms) for standing, forms in verbs.items() if standing in found]
    return (
        f"Besides the one chosen: {', '.join(parts)}. A candidate counts as worse only when its gap to the best, on "
        "the same rows, is beyond chance. The best of many scores is flattered, so quote the estimate at the top."
    )
