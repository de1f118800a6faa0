"""What a LogisticRegression's settings mean, and the optimisation problem that they pose on some folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from outsample.core.arrays import Floats, Ints, chunks
from outsample.core.step import Step
from outsample.core.versions import logistic_intercept_scaling, logistic_l1_ratio, logistic_solver
from outsample.shortcuts.paths.agreement import require_valid
from outsample.shortcuts.paths.likelihood import Likelihood, is_shared
from outsample.shortcuts.protocol import Declined, Fold

TRANSPOSED_CELLS = 1 << 15  # pieces that fit in the cache are transposed faster
_ANY_RATIO = ("saga", "newton-cd", "newton-cd-gram")


@dataclass(frozen=True)
class Settings:
    """All but C. `intercept` is the value in the intercept's column, or zero when there is none."""

    solver: str
    l1_ratio: float
    intercept: float
    class_weight: object
    tol: float
    max_iter: int


def read_settings(step: Step) -> Settings:
    require_valid(step)
    settings = step.settings
    solver, ratio = logistic_solver(settings), logistic_l1_ratio(settings)
    refused = settings.get("penalty") == "elasticnet" and (step["l1_ratio"] is None or solver != "saga")
    if refused or not (solver in _ANY_RATIO or ratio == 0 or (solver == "liblinear" and ratio == 1)):
        raise Declined(f"l1_ratio={step['l1_ratio'] if refused else ratio} with solver={solver!r}")
    intercept = step["fit_intercept"] * logistic_intercept_scaling(settings)
    return Settings(solver, ratio, float(intercept), step["class_weight"], float(step["tol"]), int(step["max_iter"]))


@dataclass(frozen=True, eq=False)
class Problem:
    """Folds that were trained on the same classes, stacked.

    `test` is laid out as the likelihood's `X` is. `unit_strength` (folds x columns) is the penalty at C = 1.
    `row_weights` are the fit's weights before they are made to add up to one.
    """

    folds: Sequence[Fold]
    model: Likelihood
    test: Floats
    unit_strength: Floats
    row_weights: Floats

    @property
    def is_single(self) -> bool:
        """Whether the real solver works in single precision."""
        return self.folds[0].matrices[0].dtype == np.float32

    @cached_property
    def largest_features(self) -> Floats:
        """The greatest magnitude in each fold's training rows."""
        X = self.model.X[:1] if is_shared(self.model.X) else self.model.X
        return np.broadcast_to(np.maximum(X.max(axis=(1, 2)), -X.min(axis=(1, 2))), len(self.folds))


def pose(folds: Sequence[Fold], seen: Ints, settings: Settings) -> Problem:
    """The problem of folds that each have one target, with the classes `seen`."""
    if len(seen) < 2:
        raise Declined("the training rows hold one class")
    alike = all(fold.train is folds[0].train and fold.test is folds[0].test for fold in folds)
    trains, tests = zip(*((folds[0] if alike else fold).matrices for fold in folds), strict=True)
    X = _stacked(trains, settings.intercept)
    weights, codes = np.zeros((len(X), 1, X.shape[2])), np.full((len(X), 1, X.shape[2]), -1)
    for at, fold in enumerate(folds):
        size = len(trains[at])
        weights[at, 0, :size], codes[at, 0, :size] = _row_weights(fold, seen, settings), fold.target.values[0]
    totals = weights.sum(axis=2)
    if not (totals > 0).all() or (weights < 0).any():
        raise Declined("the weights are not positive")
    penalised = np.ones(X.shape[1])
    if settings.intercept and settings.solver != "liblinear":
        penalised[-1] = 0
    outputs = seen[1:] if len(seen) == 2 else seen
    model = Likelihood(X, weights / totals[..., None], (codes == outputs[:, None]).astype(np.float64))
    return Problem(folds, model, _stacked(tests, settings.intercept), penalised / totals, weights)


def _stacked(tables: Sequence[Floats], intercept: float) -> Floats:
    if len(tables) > 1 and all(table is tables[0] for table in tables):
        one = _stacked(tables[:1], intercept)
        return np.broadcast_to(one, (len(tables), *one.shape[1:]))
    columns = tables[0].shape[1]
    stacked = np.zeros((len(tables), columns + bool(intercept), max(map(len, tables))))
    for layer, table in zip(stacked, tables, strict=True):
        for rows in chunks(len(table), columns, TRANSPOSED_CELLS):
            layer[:columns, rows] = table[rows].T
        layer[columns:, : len(table)] = intercept
    return stacked


def _row_weights(fold: Fold, seen: Ints, settings: Settings) -> Floats | float:
    weights = 1.0 if fold.weights is None else fold.weights
    if settings.class_weight is None:
        return weights
    target = fold.target
    try:
        with np.errstate(divide="raise"):
            by_class = compute_class_weight(
                settings.class_weight, classes=target.decode(seen), y=target.labels[0], sample_weight=fold.weights
            )
    except (ValueError, TypeError, FloatingPointError) as error:
        raise Declined("the class weights are not valid") from error
    return weights * by_class[np.searchsorted(seen, target.values[0])]
