"""How do the candidates compare without holding any rows out?"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from outsample.core.arrays import Floats
from outsample.core.candidate import Candidate
from outsample.core.errors import InputError, require_count
from outsample.core.features import as_features, column_names, drop_columns, find_column
from outsample.core.notes import Note
from outsample.core.seeds import as_seed
from outsample.core.splits import all_rows
from outsample.fitting.choice import require_a_score
from outsample.fitting.contest import worth_fitting
from outsample.fitting.study import Shared, Study, prepare
from outsample.metrics.builtin import ERROR_RATE, MSE
from outsample.metrics.information import Fit, comparable, criteria_columns, least_biased, residual_variance
from outsample.models.candidates import Entry, make_candidates, read_models
from outsample.render.text import number
from outsample.studies.criteria.assumptions import (
    DEPENDENT_ROWS,
    checked_prior,
    checked_variance,
    refuse_structure,
    require_own_loss,
    true_copies,
)
from outsample.studies.criteria.closed_forms import closed_form_fits
from outsample.studies.criteria.mixtures import are_mixtures, mixture_fit
from outsample.studies.criteria.result import Criteria, missing_notes, named
from outsample.studies.criteria.simulation import Pilot, add_simulated_optimism


def criteria(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    prior: Any = None,
    noise_variance: float | None = None,
    simulations: int = 200,
    **shared: Unpack[Shared],
) -> Criteria:
    """Compare models by Cp, GCV, AIC, AICc and BIC, from their fit on all rows.

    Least squares, ridge, the lasso and elastic net, logistic and Poisson regression, kNN regression, Gaussian
    mixtures and pipelines that end in them have closed forms. Any other model gets a simulated optimism, and so Cp.

    Parameters
    ----------
    models, X, y
        As for `select`. Gaussian mixtures need no `y`.
    prior : sequence or dict, optional
        Each candidate's prior weight, in order or by name, for the posterior. By default they are equal.
    noise_variance : float, optional
        The variance of a numeric target about its true mean. By default it is estimated.
    simulations : int
        How often a model with no closed form is refitted on a simulated target.
    **shared
        As for `select`, except that `groups`, `time` and `sample_weight` are refused, and the loss is always
        squared error or the error rate.

    Returns
    -------
    Criteria

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> table = criteria(LinearRegression(), [0, 1, 2, 3, 4], [1, 3, 2, 5, 4]).table
    >>> table[["df", "cp", "aic"]].round(2).to_numpy().tolist()
    [[3.0, 1.68, 18.55]]
    """
    refuse_structure("criteria", shared)
    require_count("`simulations`", simulations, 2)
    variance, seed = checked_variance(noise_variance), as_seed(shared.get("rng", 0))
    entries = read_models(models, seed)
    if y is None or any(are_mixtures(entries)):
        return _of_mixtures(entries, X, y, seed, prior)
    study = _independent_rows(models, X, y, {**shared, "rng": seed})
    if variance is not None and study.data.task == "classification":
        raise InputError("`noise_variance` is for a numeric target, and this one is classes. Leave it out.")
    return _of_predictors(study, checked_prior(prior, study.names), variance, simulations)


def _independent_rows(models: Any, X: Any, y: Any, shared: Shared) -> Study:
    study = worth_fitting(prepare(models, X, y, **shared))
    if (found := study.data).groups is not None:  # the data checks found them
        study = worth_fitting(prepare(models, X, y, **{**shared, "groups": False}))  # type: ignore[arg-type]
        data = replace(study.data, groups=true_copies(found))
        study = replace(study, data=data, notes=(*study.notes, DEPENDENT_ROWS))
    loss = MSE if study.data.task == "regression" else ERROR_RATE
    require_own_loss("criteria", shared.get("metric"), loss)
    return replace(study, metric=loss)


def _of_predictors(study: Study, prior: Floats | None, variance: float | None, simulations: int) -> Criteria:
    n = len(study.data)
    card = study.score(all_rows(n), keep_scores=True)
    require_a_score(study, card.errors)
    fits, on_all_rows = closed_form_fits(study, card), card.predictions
    notes, pilot = [*study.notes, *on_all_rows.notes], None
    if (source := least_biased(fits, n)) is not None:
        pilot = Pilot(study.names[source], on_all_rows.values[source], residual_variance(fits[source], n))
    noise = variance or (math.nan if pilot is None else pilot.variance)
    if pilot and variance is None:
        notes.append(
            Note("noise_estimated", f"Took the noise variance, {number(noise)}, from `{pilot.name}`.", "changed")
        )
    fits, simulation_notes = add_simulated_optimism(study, fits, pilot, variance, simulations)
    notes += [*simulation_notes, *_crowding_notes(study.names, fits, n)]
    return _result(study.candidates, fits, n, noise, prior, notes)


def _crowding_notes(names: list[str], fits: list[Fit], n: int) -> list[Note]:
    crowded = [name for name, fit in zip(names, fits, strict=True) if fit.measure and fit.df > n / 2 + 1]
    advice = "AIC and BIC need many more rows than degrees of freedom. Prefer AICc or GCV, or use `select`."
    return [Note("few_rows_per_df", f"{named(crowded)}: {advice}")] if crowded else []


def _of_mixtures(entries: list[Entry], X: Any, y: Any, seed: int, prior: Any) -> Criteria:
    if not all(are_mixtures(entries)):
        raise InputError(
            "There is no target, and only Gaussian mixtures need none. Pass `y`."
            if y is None
            else "Gaussian mixtures model the features, and the other models the target. Compare one kind at a time."
        )
    X = as_features(X)
    if isinstance(y, str | int):
        X = drop_columns(X, [find_column(column_names(X), y)])
    candidates = make_candidates([(name, grid) for name, grid in entries if not isinstance(grid, str)], seed)
    weights = checked_prior(prior, [candidate.name for candidate in candidates])
    fits = [mixture_fit(candidate, X) for candidate in candidates]
    if all(math.isnan(fit.log_likelihood) for fit in fits):
        raise InputError(f"No candidate could be scored. `{candidates[0].name}`: {fits[0].missing[0]}")
    return _result(candidates, fits, X.shape[0], math.nan, weights, [])


def _result(
    candidates: Sequence[Candidate], fits: list[Fit], n: int, noise: float, prior: Floats | None, notes: list[Note]
) -> Criteria:
    table = criteria_columns(fits, n, noise, prior)
    table.insert(0, "name", [candidate.name for candidate in candidates])
    methods = ["simulated" if fit.simulated else None if math.isnan(fit.df) else "closed form" for fit in fits]
    table.insert(table.shape[1] - 1, "method", methods)
    for caution, rows in table.groupby(np.array([fit.caution for fit in fits], dtype=object), sort=False):
        notes.append(Note("doubtful_fit", f"{named(rows['name'].tolist())}: the model {caution}"))
    ranks = np.array([candidate.rank for candidate in candidates])
    return Criteria(table, (*notes, *missing_notes(table)), n, noise, ranks, comparable(fits))
