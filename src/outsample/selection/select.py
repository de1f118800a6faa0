"""Which model should I use, and how well will it do?"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from outsample.core.arrays import Array
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import as_features, column_names, is_frame
from outsample.core.inputs import is_ungrouped, match_rows
from outsample.core.target import Task
from outsample.core.vectors import as_vector
from outsample.fitting.choice import choose, make_design
from outsample.fitting.intervals import check_interval
from outsample.fitting.study import prepare
from outsample.fitting.timing import found_time, same_period_note
from outsample.fitting.winner import crown
from outsample.metrics.cuts import read_costs, settle_cutting
from outsample.selection.judgement import read_by, with_few_groups
from outsample.selection.late_fits import LateFits
from outsample.selection.result import Selection
from outsample.selection.second_opinions import worse_in_future

MOST_SCORES_KEPT = 100_000_000  # cells; beyond this, class scores are kept only when the choice needs them


def select(
    models: Any,
    X: Any,
    y: Any,
    *,
    rule: str = "best",
    interval: str = "corrected",
    test: Any = None,
    threshold: str | float | None = "auto",
    costs: tuple[float, float] | None = None,
    by: Any = None,
    race: bool = False,
    cv: Any = "auto",
    metric: Any = None,
    groups: Any = None,
    time: Any = None,
    trend: bool | None = None,
    sample_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    fit_params: Mapping[str, Any] | None = None,
    task: Task | None = None,
    positive: Any = None,
    as_is: bool = False,
    confidence_level: float = 0.95,
    rng: Any = 0,
    n_jobs: int | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: bool | None = None,
    shortcuts: bool = True,
) -> Selection:
    """Choose a model by cross-validation, and estimate how it will do on new cases.

    Parameters
    ----------
    models : estimator, grid, search object, family name, "auto", or a list or dict of these
        The candidates. They are never changed. Only family names and "auto" bring preprocessing.
    X : array, sparse matrix, list, or pandas or Polars frame
    y : values, or the name of a column of `X`
        Rows where it is blank are left out.
    rule : {"best", "one-se", "overlap"}
        The best score; the simplest candidate within one standard error of it; or the simplest whose range of
        one standard error meets that of the best.
    interval : {"corrected", "wald", "corrected-t", "conservative-z", "nested"}
    test : fraction, count or (X_test, y_test), optional
        Rows that are locked away and scored once, for the chosen model only.
    threshold : "auto", float or None
        For two classes. "auto" is the cut with the best held-out balanced accuracy when the metric ranks rows,
        the cheapest cut with `costs`, and otherwise the model's own. None is always the model's own. Every score
        of labels, the choice included, is at this cut.
    costs : (float, float), optional
        For two classes, the cost of a false alarm and of a miss. The estimate is then the mean cost of a case.
    by : column name, list of names, or values, optional
        The score is also given for each of their values, and kept with the run. A named column stays a feature.
    race : bool
        For large grids of slow models: drop a candidate once a paired test on the folds so far shows it to be worse.
        The table's `dropped_after` says after how many. "auto" always races, in its own way.
    cv : "auto", int, float, Folds, Forward, "loo", fold labels, splitter or list of (train, test)
        "auto", a number of folds or a fraction to hold out are shuffled, stratified, by group or forward in time
        as the data needs. The rest are taken exactly as given.
    metric : str, scorer or Metric, optional
        By default RMSE for numbers and accuracy for classes. When one class holds 80% of the rows it is AUC for
        two classes and balanced accuracy for more.
    groups, time, sample_weight : values, or the name of a column of `X`, optional
        No split parts a group or trains on the future. Weights count in the scores, and in the fit of every
        pipeline step that takes them. `groups="none"` stops groups from being found automatically, and
        `time="none"` stops a column of dates from becoming the time when the latest rows score clearly worse.
    trend : bool, optional
        Whether models see the column that `time` names. By default families are tried with and without its trend
        and season, and your own estimators do not get it.
    params, fit_params : dict, optional
        Two names for the arguments to `fit`, written `step__name` for a pipeline. Each of your own estimators gets
        those that it takes. A value with an entry for each row is cut to each split.
    task : {"classification", "regression"}, optional
        By default the kind of the estimators or the metric, and else a guess from the target.
    positive : label, optional
        The positive class of two. By default 1 or True, and of other labels the rarer.
    as_is : bool
        Keep the rows, columns and values that look like totals, identifiers or codes for missing.
    confidence_level : float
    rng : int, numpy.random.Generator or None
        Seeds the splits, the interval and estimators left at `random_state=None`.
    n_jobs : int, optional
        By default all cores, where that is faster.
    checkpoint : path, optional
        A file that keeps finished fits, so that an interrupted call resumes.
    progress : bool, optional
        By default a bar appears only on a terminal or in a notebook.
    shortcuts : bool
        False refits every candidate on every split, for the same answers.

    Examples
    --------
    >>> import outsample
    >>> X, y = outsample.datasets.mangoes(200)
    >>> result = outsample.select(outsample.grid(outsample.NeighborsClassifier(), {"n_neighbors": [1, 15]}), X, y)
    >>> result.best_params, result.beats_baseline
    ({'n_neighbors': 15}, True)
    """
    arguments: dict[str, Any] = dict(locals())
    study = prepare(
        models,
        X,
        y,
        cv=cv,
        test=test,
        metric=metric,
        groups=groups,
        time=time,
        trend=trend,
        sample_weight=sample_weight,
        params=params,
        fit_params=fit_params,
        task=task,
        positive=positive,
        as_is=as_is,
        confidence_level=confidence_level,
        rng=rng,
        n_jobs=n_jobs,
        checkpoint=checkpoint,
        progress=progress,
        shortcuts=shortcuts,
    )
    if cost := read_costs(costs, study.data.target):
        study = replace(study, metric=cost, chosen_by=study.chosen_by if metric is None else study.metric)
    if not isinstance(race, bool | np.bool_):
        raise InputError(f"`race` must be True or False, not {race!r}.")
    study = replace(study, cutting=settle_cutting(threshold, study.metric, study.data.target), races=bool(race))
    check_interval(interval, study)
    table, data = as_features(X), study.data
    aside, subgroups = _set_aside(table, groups, data), read_by(by, table, data)
    subgroups = with_few_groups(subgroups, aside.get(data.roles.get("groups", "groups")), data)
    design = make_design(study, cv)
    cells = len(study.candidates) * len(design.splits.test_rows) * study.data.target.n_classes
    study, choice = choose(study, design, rule, keep_scores=cells <= MOST_SCORES_KEPT)
    if time is None and is_frame(table) and (worse := worse_in_future(study, design, choice)):
        with suppress(InputError):  # such as for blank dates, or an interval that cannot honour time
            arguments["time"] = found_time(table, *worse)
            return select(**arguments)
        study = replace(study, notes=(*study.notes, same_period_note(*worse)))
    return Selection(LateFits(crown(study, design, choice), interval, subgroups, aside, getattr(table, "index", None)))


def _set_aside(table: Any, groups: Any, data: Dataset) -> dict[str, Array]:
    """The groups, and the columns that were taken out of the features, in the rows of `data`."""
    name, features = data.roles.get("groups", "groups"), set(column_names(data.X))
    names = [own for own in column_names(table) if own not in features or str(own) == name] if is_frame(table) else []
    aside = {str(own): np.asarray(table[own])[data.rows] for own in names}
    if not (groups is None or isinstance(groups, str | int) or is_ungrouped(groups)):
        aside[name] = as_vector(match_rows({"X": table, "groups": groups})["groups"], "groups", data.n_given)[data.rows]
    elif data.groups is not None:
        aside.setdefault(name, data.groups)
    return aside
