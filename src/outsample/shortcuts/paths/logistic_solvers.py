"""Which method stands in for the user's logistic solver, and how far from it the answer may be."""

from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Bools, Floats
from outsample.shortcuts.paths.agreement import TIGHT
from outsample.shortcuts.paths.lbfgs import lbfgs_path
from outsample.shortcuts.paths.likelihood import Likelihood, decide, probabilities
from outsample.shortcuts.paths.logistic_problem import Problem, Settings
from outsample.shortcuts.paths.newton import newton_path
from outsample.shortcuts.protocol import Declined

# The numbers of coefficients above which factorising Hessians costs more than refitting with each solver.
MOST_COEFFICIENTS = {
    "lbfgs": 150,
    "liblinear": 150,
    "newton-cg": 300,
    "newton-cholesky": 1500,
    "sag": 800,
    "saga": 800,
    "newton-cd": 300,
    "newton-cd-gram": 800,
}
# With this many rows for each coefficient, the passes over the rows that are saved pay for larger Hessians.
ROWS_A_COEFFICIENT = {"lbfgs": 10, "newton-cg": 1}
MOST_IF_TALL = 1000
SAMPLE_ROWS = 200
TAME_FEATURES, AMPLE_ITERATIONS = 1e3, 100
MOST_STRETCH = 1.2


@dataclass(frozen=True, eq=False)
class Path:
    """Coefficients (folds x candidates x outputs x columns), NaN where there is no answer.

    `strain` (folds x candidates) is larger where the real solver is likelier to differ. `doubt` is, for each
    candidate, the most by which its decision values should differ, going by its stopping rule; infinite where that
    is not known. A `retraced` path follows the real solver's own iterations.
    """

    coefs: Floats
    strain: Floats
    doubt: Floats
    retraced: bool = False


def retraces(settings: Settings, rows: int, coefficients: int) -> bool:
    """Whether to retrace L-BFGS rather than take Newton steps. Declines if neither would pay."""
    if settings.solver == "lbfgs" and settings.tol > TIGHT:
        return True
    if_tall = min(rows / ROWS_A_COEFFICIENT.get(settings.solver, np.inf), MOST_IF_TALL)
    if coefficients > max(MOST_COEFFICIENTS[settings.solver], if_tall):
        raise Declined("too many classes and columns for Newton steps")
    return False


def solve(problem: Problem, Cs: Floats, settings: Settings) -> Path:
    """The path over `Cs`, which rise."""
    _, outputs, columns = problem.model.shape
    strengths = problem.unit_strength[:, None] / Cs[:, None]
    if retraces(settings, problem.model.X.shape[2], outputs * columns):
        coefs, iterations = lbfgs_path(problem.model, strengths, settings.tol, settings.max_iter)
        return Path(coefs, iterations.astype(np.float64), np.full(len(Cs), np.inf), retraced=True)
    if settings.solver in ("sag", "saga") and _stretch(problem) > MOST_STRETCH:
        raise Declined("the weights can make its solver diverge")
    return _optimal_path(problem, strengths, settings)


def _squared_norms(problem: Problem) -> Floats:
    return np.einsum("fcr,fcr->fr", problem.model.X, problem.model.X)


def _stretch(problem: Problem) -> float:
    """How much the weights lengthen the longest step of SAG and SAGA, whose step size takes no account of them."""
    squares = _squared_norms(problem)
    return float(((squares * problem.row_weights[:, 0]).max(axis=1) / squares.max(axis=1).clip(1e-300)).max())


def _optimal_path(problem: Problem, strengths: Floats, settings: Settings) -> Path:
    (folds, outputs, columns), count = problem.model.shape, strengths.shape[1]
    path = Path(np.full((folds, count, outputs, columns), np.nan), np.zeros((folds, count)), np.full(count, np.inf))
    accuracy, unjudged = float(np.clip(settings.tol, 1e-8, 1e-5)), 0
    steps = newton_path(problem.model, strengths, settings.l1_ratio, accuracy, settings.intercept)
    for at, (coefs, hessian) in enumerate(steps):
        path.coefs[:, at] = coefs
        # For a tight solver, what holds at the weakest penalty is good enough for the others.
        if settings.tol > TIGHT or at == count - 1:
            softness = _softness(problem, _free(problem.model, coefs, strengths[:, at] * settings.l1_ratio), hessian)
            path.strain[:, unjudged : at + 1] = softness[:, None]
            path.doubt[unjudged : at + 1], unjudged = _doubt(problem, coefs, softness, settings), at + 1
    return path


def _free(model: Likelihood, coefs: Floats, l1: Floats) -> Bools:
    """The coefficients that the L1 penalty does not hold at zero, counting those that could as well be non-zero."""
    if not l1.any():
        return np.ones(coefs.shape, dtype=bool)
    gradient = model.gradient(probabilities(decide(coefs, model.X)))
    return (coefs != 0) | (np.abs(gradient) >= 0.999 * l1[:, None])


def _softness(problem: Problem, free: Bools, hessian: Floats) -> Floats:
    """For each fold, the most that a held-out decision value moves for each unit of gradient left by a solver."""
    folds, outputs, _ = free.shape
    rows = problem.test[..., :SAMPLE_ROWS]
    contrasts = np.eye(outputs)[:, np.arange(rows.shape[2]) % outputs] - (outputs > 1) / outputs
    directions = (contrasts[:, None] * rows[:, None]).reshape(folds, -1, rows.shape[2])
    free = free.reshape(folds, -1)
    system = np.where(free[:, None] & free[..., None], hessian, np.eye(free.shape[1]))
    return np.abs(np.linalg.solve(system, directions * free[..., None])).sum(axis=1).max(axis=1)


def _doubt(problem: Problem, coefs: Floats, softness: Floats, settings: Settings) -> float:
    wild = problem.largest_features.max() > TAME_FEATURES
    if problem.is_single or settings.max_iter < AMPLE_ITERATIONS or wild:
        return np.inf
    if settings.solver.startswith("newton"):
        return float(settings.tol * softness.max())  # they stop on the size of the gradient
    if settings.solver == "liblinear":  # it stops on the size of the gradient relative to that at zero
        initial = np.abs(problem.model.gradient(np.full_like(problem.model.observed, 0.5))).sum(axis=(1, 2))
        return float(settings.tol / 2 * (initial * softness).max())
    if settings.solver != "saga":
        return np.inf
    # SAGA stops on the change over one pass, which is the gradient times the step size times the total weight.
    inertia = _squared_norms(problem).max(axis=1) / 2 / problem.row_weights.sum(axis=(1, 2))
    passes = -np.log(settings.tol or 1e-300) * (1 + inertia * softness)
    doubt = settings.tol * np.abs(coefs).max(axis=(1, 2)) * (1 + inertia * softness)
    return float(doubt.max()) if passes.max() <= settings.max_iter else np.inf
