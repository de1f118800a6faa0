"""How does a fitted model do on these rows?"""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Array
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import column_names, count_blank_rows
from outsample.core.interval import Interval
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.core.outputs import final_estimator
from outsample.core.seeds import as_seed
from outsample.core.target import Target
from outsample.evidence.choice import Choice
from outsample.evidence.ends import t_quantile, wilson
from outsample.evidence.estimate import Estimate
from outsample.evidence.evidence import subject_of
from outsample.evidence.findings import Entry
from outsample.evidence.paired import is_clearly_worse
from outsample.fitting.study import check_level
from outsample.metrics.builtin import ACCURACY
from outsample.metrics.cuts import read_costs, require_cut, settle_cutting
from outsample.metrics.lookup import find_metric, settle_metric
from outsample.predicting.model import FittedModel
from outsample.predicting.scoring import score_model
from outsample.render.text import figures, rounded
from outsample.runs.records import lost_metric
from outsample.selection.given_model import as_model, features_for, read_rows, table_for, with_positive
from outsample.selection.judgement import Settled, conclude, read_by, with_few_groups
from outsample.selection.result import Selection, load

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BOUND_LEVEL = 0.9


class Evaluation(Settled):
    """A fitted model's score on rows that it was not fitted on.

    Attributes
    ----------
    expected : Estimate or None
        What a selection estimated for itself, in the same metric. None for any other model.
    worse : bool or None
        Whether these rows do clearly worse than that, allowing for the uncertainty of both.
    coverage : Interval or None
        The share of these rows whose truth lay within a selection's 90% bounds or sets.
    """

    expected: Estimate | None = None
    worse: bool | None = None
    coverage: Interval | None = None

    def plot(self) -> "Figure":
        """The score on these rows, beside the one that was expected and that of guessing."""
        from outsample.render.plots import plot_intervals

        shown = {"these rows": self.estimate, "expected": self.expected, "guessing": self.baseline}
        intervals = {name: each for name, each in shown.items() if each is not None}
        return plot_intervals(intervals, self.estimate.metric_words, stressed=["these rows"] * bool(self.worse))

    def _fields(self) -> dict[str, Any]:
        expected = self.expected and self.expected.summary()
        return {"expected": expected, "worse": self.worse, "coverage": self.coverage, "table": self.table}


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    metric: Any = None,
    by: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    threshold: float | None = None,
    costs: tuple[float, float] | None = None,
    positive: Any = None,
    as_is: bool = False,
    confidence_level: float = 0.95,
    rng: Any = 0,
) -> Evaluation:
    """Score a fitted model on labelled rows that it has not seen. Nothing is fitted.

    Parameters
    ----------
    model : Selection, the path of a saved run, or any fitted estimator
    X : array, sparse matrix, or pandas or Polars frame
        Columns are matched by name where the model knows their names, so others may be there too.
    y : values, or the name of a column of `X`
        For a selection, by default the column that was its target.
    metric : str, scorer or Metric, optional
        By default a selection's own, or else as in `select`.
    by : column name, list of names, or values, optional
        The score is also given for each of their values.
    groups, time, sample_weight : values, or the name of a column of `X`, optional
        Groups and stretches of time count as single cases in the interval. For a selection, by default the columns
        that it had in those roles, if `X` has them. `groups="none"` takes the rows to be independent.
    threshold : float, optional
        For two classes, in place of the model's own cut.
    costs : (float, float), optional
        Of a false alarm and of a miss. The score is then the mean cost of a case, at the model's cut.
    positive, as_is, confidence_level, rng
        As for `select`.

    Examples
    --------
    >>> import outsample
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = outsample.datasets.mangoes(400)
    >>> result = outsample.evaluate(GaussianNB().fit(X[:200], y[:200]), X[200:], y[200:])
    >>> result.beats_baseline
    True
    """
    model = load(model) if isinstance(model, str | PathLike) else model
    selection = model if isinstance(model, Selection) else None
    fitted = selection.fitted if selection else as_model(model, X)
    table, level = table_for(fitted, X), check_level(confidence_level)
    indexed = X if isinstance(X, pd.Series) and len(X) == table.shape[0] else table
    roles = {"y": y, "groups": groups, "time": time, "sample_weight": sample_weight}
    wanted = find_metric(metric) if metric is not None else selection.evidence.metric if selection else None
    trained = selection.evidence.data if selection else None
    rows, group_labels, notes = read_rows(fitted, indexed, roles, trained, as_is, wanted)
    fitted, rows = with_positive(fitted, rows, positive, keeps_cut=threshold is None or isinstance(threshold, str))
    settled = read_costs(costs, rows.target) or _settled(wanted, rows.target)
    if (cutting := settle_cutting(threshold, settled, rows.target)) and not cutting.is_tuned:
        fitted = replace(fitted, cut=cutting.value)
    labels = with_few_groups(read_by(by, indexed, rows), group_labels, rows)
    features = features_for(fitted, table, rows, list(roles.values()), [each.column for each in labels])
    name = selection.best if selection else type(final_estimator(fitted.estimator)).__name__
    choice = score_model(fitted, features, rows, name, settled, as_seed(rng), level, subject_of(rows))
    require_cut(threshold, choice.evidence.predictions)

    estimate, expected, coverage = choice.estimate(), None, None
    if selection is not None:
        notes += _overlap_notes(selection, replace(rows, X=features), group_labels)
        expected, coverage = _expected(selection, fitted, settled), _coverage(selection.fitted, features, choice)
    worse = None if expected is None else is_clearly_worse(estimate, expected, settled)
    scores = pd.concat([estimate.table, choice.baseline().table], ignore_index=True)[["name", "value", "low", "high"]]
    headline, closing = _headline(choice, estimate, expected, worse), _bounds_held(coverage, fitted, level)
    findings = conclude("evaluate", choice, [Entry(name, name)], scores, headline, notes, labels, closing)
    blanks = count_blank_rows(features, fitted.used or column_names(features))
    result = Evaluation(replace(findings, features=fitted.used, blanks=blanks, leaders=scores[:0]), choice, indexed)
    result.expected, result.worse, result.coverage = expected, worse, coverage
    return result


def _settled(wanted: Metric | None, target: Target) -> Metric:
    if wanted is None and target.classes is not None and np.count_nonzero(target.class_counts()) == 1:
        return ACCURACY
    if wanted is not None and _is_lost(wanted):
        lost_metric()
    return settle_metric(wanted, target)


def _is_lost(metric: Metric) -> bool:
    return lost_metric in (metric.loss, metric.statistic)


def _expected(selection: Selection, model: FittedModel, metric: Metric) -> Estimate | None:
    """The selection promised nothing for another cut, or another positive class."""
    own, own_metric = selection.fitted, selection.evidence.metric
    if model.target.positive != own.target.positive or (model.cut != own.cut and not metric.uses_scores):
        return None
    if metric.name == own_metric.name and (metric == own_metric or _is_lost(own_metric)):
        return selection.estimate
    try:
        return selection.score(metric)
    except InputError:  # it kept no class scores
        return None


def _coverage(model: FittedModel, features: Any, choice: Choice) -> Interval | None:
    held = choice.held_out
    truth, given = held.target.values, np.ones(len(held.rows), dtype=bool)
    if held.target.classes is None:
        low, high = model.intervals(features, BOUND_LEVEL).T
        inside, given = (low <= truth) & (truth <= high), np.isfinite(high - low)
    else:
        inside = model.sets(features, BOUND_LEVEL)[np.arange(len(truth)), truth]
    return held.sample.take(given).share_interval(inside[given], held.confidence_level) if given.any() else None


def _overlap_notes(selection: Selection, rows: Dataset, groups: Array | None) -> list[Note]:
    if seen := selection.count_training_rows(rows):
        message = f"Do not rely on this score: the model was fitted on {seen:,} of these {len(rows):,} rows."
        return [Note("test_overlap", message, "verdict")]
    if groups is not None and (seen := selection.count_known_groups(groups)):
        message = f"This score is not for new {rows.unit}: {seen:,} of the rows are from those in training."
        return [Note("test_overlap", message, "verdict")]
    return []


def _headline(choice: Choice, estimate: Estimate, expected: Estimate | None, worse: bool | None) -> str:
    where = f"On these {len(choice.evidence.data):,} rows the model"
    beats = choice.beats_baseline()
    if expected is None:
        return f"{where} {'beats' if beats else 'is not shown to beat'} guessing."
    promise = f"the {expected.metric_words} of {rounded(expected.value, figures(expected))} that it promised"
    finding = f"does clearly worse than {promise}" if worse else f"is not shown to fall short of {promise}"
    return f"{where} {finding}{'' if beats else ', and it is not shown to beat guessing'}."


def _bounds_held(coverage: Interval | None, model: FittedModel, level: float) -> list[str]:
    if coverage is None:
        return []
    bounds = f"Its {BOUND_LEVEL:.0%} {'bounds' if model.target.classes is None else 'sets'}"
    # The bounds were themselves set on a limited number of rows.
    size = model.learnt_margins.sample.effective_blocks
    promised = Interval(BOUND_LEVEL, *wilson(BOUND_LEVEL, size, t_quantile(level, len(model.learnt_margins.sample))), 0)
    short = ", which is too seldom" if is_clearly_worse(coverage, promised, ACCURACY) else ""
    span = f"{100 * level:g}% interval {100 * coverage.low:.0f} to {coverage.high:.0%}"
    return [f"{bounds} held the truth for {coverage.value:.0%} of the rows ({span}){short}."]
