"""Which of these models, made elsewhere, is best, and how good is it?"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.errors import InputError, require_choice
from outsample.core.interval import Interval
from outsample.core.seeds import as_seed
from outsample.core.target import Task
from outsample.evidence import verdict
from outsample.evidence.choice import Choice, pick_winner
from outsample.evidence.evidence import Evidence, subject_of
from outsample.evidence.findings import Entry
from outsample.evidence.fixed import fixed_interval
from outsample.evidence.paired import Comparison
from outsample.fitting.study import check_level
from outsample.metrics.cuts import read_costs, require_cut, settle_cutting
from outsample.metrics.lookup import find_metric
from outsample.selection.given_predictions import Reading, default_metric, read_predictions
from outsample.selection.judgement import Settled, conclude, read_by, with_few_groups

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_DRAWN = 25


class Leaderboard(Settled):
    """Models that were made elsewhere, judged on the same rows.

    `table` has each model's `name`, its own score as `value` from `low` to `high`, and whether it is `tied`: not
    shown to be worse than the best. `estimate` is the best one's score, corrected for its having been picked.
    """

    @property
    def best(self) -> str:
        return self._choice.name

    def compare(self, a: str | int, b: str | int) -> Comparison:
        """Whether one of two models, given by name or position, is better than the other."""
        are_names = {str(a), str(b)} <= set(self.evidence.names)  # as when a dict's keys were numbers
        return self._choice.compare(str(a), str(b)) if are_names else self._choice.compare(a, b)

    def unbeaten(self, name: str, margin: float = 0.0) -> list[str]:
        """The models that `name` is not shown to beat or, with a `margin`, to be no more than that much worse than.

        A release gate passes when this is empty. Each pair must pass, so their number needs no allowance.
        """
        if not margin >= 0:
            raise InputError(f"The margin must be a number of zero or more, not {margin!r}.")
        own, evidence = self._choice.position(str(name)), self.evidence
        gaps = {other: self._choice.compare(own, at) for at, other in enumerate(evidence.names) if at != own}
        worst = {other: gap.high if evidence.metric.sign > 0 else -gap.low for other, gap in gaps.items()}
        return [other for other, loss in worst.items() if not loss < margin]

    def plot(self) -> "Figure":
        """The best models' own scores, with their intervals."""
        from outsample.render.plots import plot_intervals

        order = np.argsort(self._choice.evidence.metric.sign * self.table["value"].to_numpy(), kind="stable")
        rows = self.table.iloc[order[:MOST_DRAWN]].itertuples()
        intervals = {row.name: Interval(row.value, row.low, row.high, np.nan) for row in rows}
        return plot_intervals(intervals, self.estimate.metric_words, stressed=[self.best])

    def _fields(self) -> dict[str, Any]:
        return {"best": self.best, "table": self.table}


def compare(
    predictions: Any,
    y: Any,
    metric: Any = None,
    by: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    threshold: str | float | None = "auto",
    costs: tuple[float, float] | None = None,
    unknown: str = "stop",
    task: Task | None = None,
    positive: Any = None,
    as_is: bool = False,
    confidence_level: float = 0.95,
    rng: Any = 0,
) -> Leaderboard:
    """Pick the best of several models from their predictions alone, and correct its score for the pick.

    Parameters
    ----------
    predictions : frame, or dict from names to predictions
        For rows that no model was fitted on. Each model gives values, labels, the probabilities or scores of one of
        two classes, or a column of probabilities for each class: in sorted order, or in a frame under their labels.
    y : values, or the name of a column of `predictions`
    metric : str, scorer or Metric, optional
        By default as in `select`.
    by : column name, list of names, or values, optional
        The best model's score is also given for each of their values.
    groups, time, sample_weight : values, or the name of a column of `predictions`, optional
        Groups and stretches of time count as single cases in the intervals. A named column is no model.
    threshold : "auto" or float
        For two classes, the score from which a case is positive. "auto" is a probability above a half or, with
        `costs`, each model's cheapest cut.
    costs : (float, float), optional
        Of a false alarm and of a miss. The score is then the mean cost of a case. A `metric` still picks the best.
    unknown : {"stop", "wrong"}
        What to do with a predicted label that is blank or no class of `y`, such as a language model's refusal.
    task, positive, as_is, confidence_level, rng
        As for `select`. `positive` is also the class that a single column of probabilities is for.

    Examples
    --------
    >>> truth = np.arange(40.0)
    >>> result = compare({"near": truth + np.cos(truth), "far": truth + 5 * np.sin(truth)}, truth)
    >>> result.best, result.table["tied"].tolist()
    ('near', [True, False])
    """
    require_choice("way to treat unknown labels called", unknown, ("stop", "wrong"))
    wanted, level = None if metric is None else find_metric(metric), check_level(confidence_level)
    task = task or (wanted and wanted.task) or ("classification" if costs is not None or positive is not None else None)
    roles = {"groups": groups, "time": time, "sample_weight": sample_weight}
    is_cut = not isinstance(threshold, str | None)
    reading = Reading(task, positive, unknown == "wrong", is_cut or bool(wanted and wanted.uses_scores), as_is)
    given = read_predictions(predictions, y, by, roles, reading)
    rows, cost = given.rows, read_costs(costs, given.rows.target)
    deciding = cost if cost and wanted is None else default_metric(given, wanted, is_cut or cost is not None)
    settled = cost or deciding
    cutting = settle_cutting(threshold if cost or threshold != "auto" else None, settled, rows.target)
    require_cut(threshold, given.predictions)
    evidence = Evidence(
        rows, given.predictions, given.names, settled, as_seed(rng), level, subject_of(rows), False, cutting
    )
    for position, reason in (evidence.card.errors | evidence.under(deciding).card.errors).items():
        raise InputError(f"`{given.names[position]}` cannot be scored: {reason}.")
    choice = pick_winner(evidence, "best", np.arange(len(evidence)), None if deciding is settled else deciding)
    table, entries = _table(choice), [Entry(name, name, rank) for rank, name in enumerate(given.names)]
    losses = deciding.sign * choice.deciding.card.cv
    headline = verdict.recommendation(f"`{choice.name}`", choice.beats_baseline())
    quoted = [replace(entry, words=f"`{entry.name}`") for entry in entries]
    rivals = list(verdict.rivals(quoted, losses, table["tied"].to_numpy(), choice.winner, "models"))
    labels = with_few_groups(read_by(by, given.others, rows), given.groups, rows)
    findings = conclude("compare", choice, entries, table, headline, given.notes, labels, rivals)
    return Leaderboard(
        replace(findings, leaders=verdict.leaders(entries, losses, table, choice.winner)), choice, given.others
    )


def _table(choice: Choice) -> pd.DataFrame:
    evidence = choice.evidence
    intervals = [fixed_interval(evidence.rescored, at, evidence.confidence_level)[0] for at in range(len(evidence))]
    ends = {end: [getattr(interval, end) for interval in intervals] for end in ("value", "low", "high")}
    return pd.DataFrame({"name": evidence.names, **ends, "tied": choice.tied()})
