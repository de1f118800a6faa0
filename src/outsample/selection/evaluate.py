"""How does a fitted model do on these rows?"""

from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from outsample.checks.cases import find_cases
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.features import as_features, column_names, count_blank_rows, drop_columns, is_frame, take_rows
from outsample.core.inputs import is_ungrouped, make_dataset
from outsample.core.interval import Interval
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.core.outputs import final_estimator
from outsample.core.seeds import as_seed
from outsample.core.target import Target, positive_code
from outsample.evidence.choice import Choice
from outsample.evidence.ends import t_quantile, wilson
from outsample.evidence.estimate import Estimate
from outsample.evidence.evidence import subject_of
from outsample.evidence.findings import Entry
from outsample.evidence.paired import is_clearly_worse
from outsample.fitting.study import check_level
from outsample.metrics.builtin import ACCURACY
from outsample.metrics.cuts import read_costs, settle_cutting
from outsample.metrics.lookup import find_metric, settle_metric
from outsample.predicting.model import FittedModel
from outsample.predicting.scoring import score_model
from outsample.render.text import figures, rounded
from outsample.runs.records import lost_metric
from outsample.selection.judgement import Settled, column_named, conclude, read_by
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
    fitted = selection.fitted if selection else _as_model(model)
    table, level = as_features(fitted.respelled(X)), check_level(confidence_level)
    roles = {"y": y, "groups": groups, "time": time, "sample_weight": sample_weight}
    rows, notes = _read_rows(fitted, table, roles, selection.evidence.data if selection else None, as_is)
    if rows.target.classes is not None and (positive is not None or selection is None):
        code = positive_code(rows.target.classes, rows.target.class_counts(), positive)
        if fitted.cut is not None and threshold is None and code != fitted.target.positive:
            raise InputError("The model's threshold is for its own positive class. Leave `positive` out.")
        rows = replace(rows, target=replace(rows.target, positive=code))
        fitted = replace(fitted, target=replace(fitted.target, positive=code))
    own_metric = selection.evidence.metric if selection else None
    settled = read_costs(costs, rows.target) or settle_metric(
        own_metric if metric is None else find_metric(metric), rows.target
    )
    if lost_metric in (settled.loss, settled.statistic):
        lost_metric()
    cutting = settle_cutting(threshold, settled, rows.target)
    unchanged = threshold is None and selection is not None and rows.target.positive == selection.fitted.target.positive
    fitted = replace(fitted, cut=cutting.value) if cutting and not cutting.is_tuned else fitted
    labels = read_by(by, table, rows)
    spare = [
        name for name in (y, groups, time, sample_weight, *(each.column for each in labels)) if isinstance(name, str)
    ]
    features = _features(fitted, table, rows, spare)
    name = selection.best if selection else type(final_estimator(model)).__name__
    choice = score_model(fitted, features, rows, name, settled, as_seed(rng), level, subject_of(rows))
    estimate, expected, coverage = choice.estimate(), None, None
    if selection is not None:
        notes += _overlap_notes(selection, replace(rows, X=features))
        expected = _expected(selection, settled) if unchanged or settled.uses_scores else None
        coverage = _coverage(selection.fitted, features, choice)
    worse = None if expected is None else is_clearly_worse(estimate, expected, settled)
    findings = conclude(
        "evaluate",
        choice,
        [Entry(name, name)],
        pd.concat([each.table for each in (estimate, choice.baseline())], ignore_index=True)[
            ["name", "value", "low", "high"]
        ],
        _headline(choice, estimate, expected, worse),
        notes,
        labels,
        _bounds_held(coverage, fitted, level),
    )
    result = Evaluation(
        replace(
            findings,
            features=fitted.used,
            blanks=count_blank_rows(features, fitted.used or column_names(features)),
            leaders=findings.table[:0],
        ),
        choice,
        table,
    )
    result.expected, result.worse, result.coverage = expected, worse, coverage
    return result


def _as_model(estimator: Any) -> FittedModel:
    if not hasattr(estimator, "predict"):
        raise InputError(
            f"`model` must be a selection, a saved run or a fitted estimator, not {type(estimator).__name__}. "
            "For predictions that were made elsewhere, use `compare`."
        )
    try:
        check_is_fitted(estimator)
        classifies = is_classifier(estimator)
    except NotFittedError:
        raise InputError(f"This {type(estimator).__name__} is not fitted. Fit it first, or use `assess`.") from None
    except (AttributeError, TypeError):  # anything that can predict will do
        classifies = hasattr(estimator, "classes_")
    classes = np.asarray(estimator.classes_) if classifies else None
    names = getattr(estimator, "feature_names_in_", getattr(estimator, "feature_names_", None))
    names = None if names is None else tuple(names)
    return FittedModel(estimator, Target(np.empty(0, dtype=int), classes), names, None, names or ())


def _read_rows(
    model: FittedModel, table: Any, roles: dict[str, Any], trained: Dataset | None, as_is: bool
) -> tuple[Dataset, list[Note]]:
    """The truth and the other roles. Their columns stay in the table, since the model may use them too."""
    given = {
        role: table[column_named(table, value, role)]
        if isinstance(value, str | int) and not is_ungrouped(value)
        else value
        for role, value in roles.items()
    }
    if trained is not None and is_frame(table):
        present = {str(name).strip().casefold(): name for name in column_names(table)}
        for role, name in (trained.roles | {"y": trained.target.name}).items():
            if given.get(role, "") is None and name.strip().casefold() in present:
                given[role] = table[present[name.strip().casefold()]]
    if given["y"] is None and trained is not None:
        raise InputError(
            f"These rows have no column `{trained.target.name}`. Give the true values as `y` (`--target`)."
        )
    if is_ungrouped(given["groups"]):
        given["groups"] = None
    name = str(getattr(given["y"], "name", None) or model.target.name)
    finder = None if as_is or (trained is not None and trained.as_is) else find_cases
    rows, notes = make_dataset(table, given.pop("y"), like=replace(model.target, name=name), find_cases=finder, **given)
    if rows.target.classes is not None and (unseen := list(rows.target.classes[model.target.n_classes :])):
        raise InputError(
            f"`{name}` holds {listing(unseen)}, and the model knows only {listing(np.asarray(model.target.classes))}. "
            "Correct those labels, or leave their rows out."
        )
    if rows.groups is not None and roles["groups"] is None and trained is not None:
        # From a single site there is no telling how sites vary, so the score is for further rows from this one.
        rows = replace(rows, unit=trained.unit) if rows.n_units > 1 else replace(rows, groups=None, unit="rows")
    return rows, notes


def _features(model: FittedModel, table: Any, rows: Dataset, spare: list[str]) -> Any:
    table = table if len(rows) == rows.n_given else take_rows(table, rows.rows)
    if is_frame(table) and model.names is None:  # it cannot pick its own columns, so the named ones go
        expected = model.width or getattr(model.estimator, "n_features_in_", None)
        if len(column_names(table)) != expected:
            table = drop_columns(
                table, [column_named(table, name, "by") for name in spare if name in map(str, column_names(table))]
            )
        return model.features(table.to_numpy() if hasattr(model.estimator, "n_features_in_") else table)
    return model.features(table)


def _expected(selection: Selection, metric: Metric) -> Estimate | None:
    if metric.name == selection.metric and (
        metric == selection.evidence.metric
        or lost_metric in (selection.evidence.metric.loss, selection.evidence.metric.statistic)
    ):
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


def _overlap_notes(selection: Selection, rows: Dataset) -> list[Note]:
    if seen := selection.count_training_rows(rows):
        message = f"Do not rely on this score: the model was fitted on {seen:,} of these {len(rows):,} rows."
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
