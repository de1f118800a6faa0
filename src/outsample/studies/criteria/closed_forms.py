"""Which closed form serves which estimator."""

from collections.abc import Callable, Hashable, Iterator

from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LassoLars,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.neighbors import KNeighborsRegressor

from outsample.core.arrays import Floats
from outsample.core.step import Step
from outsample.fitting.study import Study
from outsample.metrics.information import Fit
from outsample.metrics.scorecard import Scorecard
from outsample.models.guess import GuessClassifier
from outsample.models.neighbors import NeighborsRegressor
from outsample.studies.criteria import likelihoods, smoothers
from outsample.studies.criteria.design import Design, NoClosedForm, make_design

# Exact types only: a subclass may fit in any way.
FORMS: dict[type, Callable[[Step, Design, float, Floats], Fit]] = {
    LinearRegression: smoothers.least_squares,
    Ridge: smoothers.ridge,
    Lasso: smoothers.lasso,
    LassoLars: smoothers.lasso,
    ElasticNet: smoothers.lasso,
    KNeighborsRegressor: smoothers.neighbours,
    NeighborsRegressor: smoothers.neighbours,
    DummyRegressor: smoothers.constant,
    DummyClassifier: likelihoods.class_shares,
    GuessClassifier: likelihoods.class_shares,
    LogisticRegression: likelihoods.logistic,
    PoissonRegressor: likelihoods.poisson,
}


def closed_form_fits(study: Study, on_all_rows: Scorecard) -> list[Fit]:
    """What formulas say of each candidate. Where none holds, that is only its training error."""
    train, predictions = on_all_rows.cv, on_all_rows.predictions
    fitted = predictions.values if predictions.scores is None else predictions.scores
    fits = {at: Fit(missing=(f"it failed: {error}",)) for at, error in on_all_rows.errors.items()}
    by_prefix: dict[Hashable, list[int]] = {}
    for at, candidate in enumerate(study.candidates):
        if at in fits:
            continue
        if candidate.chain and candidate.chain[-1].kind in FORMS:
            by_prefix.setdefault(tuple(step.key() for step in candidate.chain[:-1]), []).append(at)
        else:
            fits[at] = _without_form(train[at], "this kind of model has no formula")
    for positions in by_prefix.values():
        fits.update(_sharing_a_design(study, positions, train, fitted))
    return [fits[at] for at in range(len(study.candidates))]


def _sharing_a_design(study: Study, positions: list[int], train: Floats, fitted: Floats) -> Iterator[tuple[int, Fit]]:
    chains = [study.candidates[at].chain or () for at in positions]
    design = make_design(chains[0][:-1], study.data)
    for at, (*_, step) in zip(positions, chains, strict=True):
        try:
            if design is None:
                raise NoClosedForm("its transformers read the target")
            yield at, FORMS[step.kind](step, design, float(train[at]), fitted[at])
        except NoClosedForm as reason:
            yield at, _without_form(train[at], str(reason))


def _without_form(train: float, reason: str) -> Fit:
    return Fit(float(train), missing=(f"{reason}, so Cp is its only criterion",))
