"""Laying a selection's candidates out from simple to flexible."""

from typing import TYPE_CHECKING

import pandas as pd

from outsample.core.candidate import Candidate
from outsample.models.candidates import describe_params
from outsample.models.simplicity import CAPACITY
from outsample.selection.chosen import Chosen

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_capacity(chosen: Chosen, table: pd.DataFrame) -> "Figure":
    """A panel for each family with several settings, and one for the models that stand alone."""
    from outsample.render.capacity import Panel, plot_panels

    candidates, metric = chosen.study.candidates, chosen.study.metric
    scored = table.assign(chosen=table.index == chosen.choice.winner, rank=chosen.study.ranks)
    scored = scored[scored["cv"].notna()].sort_values("rank")
    families = [rows for _, rows in scored.groupby([candidates[at].words for at in scored.index], sort=False)]
    panels = []
    if alone := [rows for rows in families if len(rows) == 1]:
        rows = pd.concat(alone)
        panels.append(Panel("", "", rows.assign(label=rows["name"]), ordered=False))
    for rows in (rows for rows in families if len(rows) > 1):
        members = [candidates[at] for at in rows.index]
        varied, labels = _settings(members)
        ordered = any(name in CAPACITY for name in varied)
        panels.append(Panel(members[0].words, ", ".join(varied), rows.assign(label=labels), ordered))
    return plot_panels(panels, metric.label, metric.sign)


def _settings(members: list[Candidate]) -> tuple[list[str], list[str]]:
    """The parameters that the members' names show, and each member's values of them."""
    texts = [describe_params(member.params) or member.name.removeprefix(member.words) for member in members]
    pairs = [
        [part.rpartition("=")[::2] for part in text.strip().removeprefix("(").removesuffix(")").split(", ")]
        for text in texts
    ]
    names = dict.fromkeys(name.rpartition("__")[2] for own in pairs for name, _ in own if name)
    return list(names), [", ".join(value for _, value in own) for own in pairs]
