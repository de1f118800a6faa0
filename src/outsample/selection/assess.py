"""How well will this model do?"""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Unpack

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV

from outsample.core.errors import InputError
from outsample.core.folds import Folds
from outsample.core.schemes import is_given
from outsample.evidence.choice import only_candidate
from outsample.evidence.estimate import Estimate
from outsample.fitting.choice import evidence_from, make_design
from outsample.fitting.crowding import with_crowding, with_dispersion
from outsample.fitting.intervals import check_interval, estimate_by
from outsample.fitting.nested import Tuning, score_tuned
from outsample.fitting.study import Shared, Study, check_shared, prepare
from outsample.metrics.builtin import ACCURACY, MSE
from outsample.metrics.lookup import find_metric, settle_metric
from outsample.selection.evaluate import evaluate

SCORING_OPTIONS = ("metric", "groups", "time", "sample_weight", "positive", "as_is", "confidence_level", "rng")
SEARCH_FOLDS = 5  # scikit-learn's default


def assess(
    model: Any,
    X: Any,
    y: Any,
    *,
    interval: str = "corrected",
    cv: Any = "auto",
    params: Mapping[str, Any] | None = None,
    fit_params: Mapping[str, Any] | None = None,
    **shared: Unpack[Shared],
) -> Estimate:
    """Estimate how one model will do on new cases.

    A search object, a grid or a family is assessed as a whole: the tuning is redone inside each training set, with
    groups and time honoured there too. A `FrozenEstimator` gets its score on these rows. The other arguments are
    those of `select`.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> estimate = assess(LinearRegression(), [0, 1, 2, 3, 4], [1, 3, 2, 5, 4], cv="loo", metric="mse")
    >>> round(estimate.value, 4)
    1.8115
    """
    check_shared("assess", shared)
    if isinstance(model, FrozenEstimator) and not is_given(cv) and interval == "corrected":
        # It learns nothing, so no rows need be held out: folds would only lose some, or average their scores.
        options: dict[str, Any] = {name: value for name, value in shared.items() if name in SCORING_OPTIONS}
        result = evaluate(model.estimator, X, y, **options)
        return replace(result.estimate, notes=tuple(result.notes))
    study = prepare(model, X, y, cv=cv, params=params, fit_params=fit_params, **shared)
    check_interval(interval, study)
    tuning = _search_tuning(model, study) if isinstance(model, GridSearchCV | RandomizedSearchCV) else Tuning()
    design = make_design(study, cv)
    card = score_tuned(study, design.splits, tuning)
    if card.errors:
        raise InputError(f"The model could not be scored: {card.errors[0]}.")
    names = study.names if len(study.candidates) == 1 else [f"the best of {len(study.candidates)} candidates"]
    choice = only_candidate(evidence_from(study, design, card.predictions, names))
    choice = with_crowding(choice, study.data, study.candidates, study.options)
    if len(study.candidates) == 1:
        choice = with_dispersion(choice, study, design)
    estimate = estimate_by(interval, study, choice, tuning)
    return replace(estimate, notes=(*study.notes, *design.notes, *card.predictions.notes, *estimate.notes))


def _search_tuning(search: GridSearchCV | RandomizedSearchCV, study: Study) -> Tuning:
    """The search's own metric and number of folds, on splits that honour the groups and time."""
    scoring, rule = search.scoring, "one-se" if search.refit == "one-se" else "best"
    if callable(search.refit):
        raise InputError("A search with a callable `refit` cannot be assessed as a whole. Name a metric instead.")
    if isinstance(scoring, dict | list | tuple | set):
        if search.refit not in scoring:
            raise InputError("A search with several metrics needs `refit` to name the one that chooses.")
        scoring = scoring[search.refit] if isinstance(scoring, dict) else search.refit
    default = ACCURACY if study.data.task == "classification" else MSE
    metric = default if scoring is None else settle_metric(find_metric(scoring), study.data.target)
    return Tuning(_inner_cv(search.cv, study), rule, metric)


def _inner_cv(cv: Any, study: Study) -> Any:
    if isinstance(cv, Integral) or cv is None:
        return Folds(int(cv or SEARCH_FOLDS))
    structured = study.data.groups is not None or study.data.time is not None
    if hasattr(cv, "split") and not structured and not hasattr(cv, "test_fold"):
        return cv
    return Folds(max(getattr(cv, "n_splits", SEARCH_FOLDS), 2))
