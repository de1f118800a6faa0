"""The optimum of penalised logistic regression along a path, by warm-started (proximal) Newton steps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from outsample.core.arrays import Floats
from outsample.shortcuts.paths import quadratic
from outsample.shortcuts.paths.likelihood import Likelihood, centred, decide, probabilities

MOST_STEPS = 30
DAMPING = 1e-10  # makes collinear columns solvable; it changes the steps and not where they lead
SAFE_MOVE = 0.5  # the curvature changes too little over such a move in the decision values for a step to overshoot
COSTLY_HESSIAN = 2e6  # multiplications, above which a Hessian is kept while it still serves
SLOW_PROGRESS = 0.1
SMALL_SYSTEM = 30  # coefficients; solving anew is quicker than a call for each set's kept factors


def newton_path(
    model: Likelihood, strengths: Floats, l1_ratio: float, accuracy: float, intercept: float = 0.0
) -> Iterator[tuple[Floats, Floats]]:
    """Coefficients and their penalised Hessian for `strengths` (sets x candidates x columns, strongest first).

    Decision values are right to about `accuracy`. The path ends before the first candidate with no optimum.
    `intercept` is the value in the last column, if that is the intercept's.
    """
    sets, outputs, columns = model.shape
    path = np.empty((sets, strengths.shape[1], outputs * columns))
    solver = _Solver(model, accuracy)
    levels = strengths[0].max(axis=1)
    for at, strength in enumerate(np.tile(strengths, outputs).swapaxes(0, 1)):
        guess = _guess(path[:, :at], levels) if at else _null_model(model, intercept)
        found = solver.solve(guess, _Penalty(strength * l1_ratio, strength * (1 - l1_ratio)))
        if found is None:
            return
        path[:, at] = found
        yield found.reshape(model.shape), solver.system


def _null_model(model: Likelihood, intercept: float) -> Floats:
    """The coefficients that predict each class's share."""
    coefs = np.zeros(model.shape)
    if intercept:
        shares = np.vecdot(model.observed, model.weights).round(6).clip(1e-6, 1 - 1e-6)  # rounded, to be equal if alike
        logits = np.log(shares / (1 - shares)) if model.is_binary else centred(np.log(shares)[..., None])[..., 0]
        coefs[..., -1] = logits / intercept
    return coefs.reshape(len(coefs), -1)


def _guess(done: Floats, levels: Floats) -> Floats:
    """Where the path goes next: straight on, if the penalties are close enough for that to help."""
    at = done.shape[1]
    last = done[:, -1]
    if at == 1 or not levels[at - 1] < min(4 * levels[at], levels[at - 2]):
        return last
    share = np.log(levels[at - 1] / levels[at]) / np.log(levels[at - 2] / levels[at - 1])
    ahead = last + min(share, 1) * (last - done[:, -2])
    return np.where(ahead * last > 0, ahead, 0)


@dataclass(frozen=True, eq=False)
class _Penalty:
    l1: Floats
    l2: Floats

    def __call__(self, coefs: Floats) -> Floats:
        return np.vecdot(self.l1, np.abs(coefs)) + np.vecdot(self.l2, coefs**2) / 2


class _Solver:
    """Newton's method on flattened coefficients. It carries its Hessian from one penalty to the next."""

    def __init__(self, model: Likelihood, accuracy: float) -> None:
        self.model, self.accuracy = model, accuracy
        sets, outputs, columns = model.shape
        self.keeps_hessian = model.X.size * columns * outputs**2 > COSTLY_HESSIAN
        self.hessian: Floats | None = None
        self.system: Floats = np.empty((sets, 0, 0))
        self.factors: list[tuple[Floats, bool]] = []

    def solve(self, coefs: Floats, penalty: _Penalty) -> Floats | None:
        decisions, last_move = self._decide(coefs), np.inf
        for count in range(MOST_STEPS):
            fitted, fresh = probabilities(decisions), self.hessian is None
            if self.hessian is None:
                self.hessian = self.model.hessian(fitted)
            if fresh or count == 0:
                self._penalise(self.hessian, penalty)
            step = self._step(coefs, fitted, penalty)
            change = self._decide(step)
            move = np.maximum((shift := centred(change)).max(), -shift.min())
            if not np.isfinite(move):
                return None
            if move > SAFE_MOVE:
                length = self._backtrack(coefs, step, penalty)
                step, change = step * length[:, None], change * length[:, None, None]
            coefs, decisions = coefs + step, decisions + change
            progress = move / 2 if fresh else move / last_move
            if not self.keeps_hessian or move > SAFE_MOVE or (not fresh and progress > SLOW_PROGRESS):
                self.hessian = None
            if move * (min(progress, 1) or 1) <= self.accuracy:
                return coefs
            last_move = move
        return None

    def _decide(self, coefs: Floats) -> Floats:
        return decide(coefs.reshape(self.model.shape), self.model.X)

    def _step(self, coefs: Floats, fitted: Floats, penalty: _Penalty) -> Floats:
        gradient = self.model.gradient(fitted).reshape(coefs.shape) + penalty.l2 * coefs
        if penalty.l1.any():
            return quadratic.minimise(self.system, gradient, penalty.l1, coefs) - coefs
        if not self.keeps_hessian or self.system.shape[1] <= SMALL_SYSTEM:
            return -np.linalg.solve(self.system, gradient[..., None])[..., 0]
        self.factors = self.factors or [cho_factor(system.T, check_finite=False) for system in self.system]
        return -np.array([cho_solve(*pair, check_finite=False) for pair in zip(self.factors, gradient, strict=True)])

    def _penalise(self, hessian: Floats, penalty: _Penalty) -> None:
        self.system, self.factors = hessian.copy(), []
        diagonal = np.einsum("sii->si", self.system)
        diagonal += DAMPING * diagonal + penalty.l2 + (diagonal == 0)

    def _backtrack(self, coefs: Floats, step: Floats, penalty: _Penalty) -> Floats:
        """For each set, the share of its step that does not raise the objective."""
        length, ceiling = np.ones(len(coefs)), self._objective(coefs, penalty) + 1e-13
        for _ in range(MOST_STEPS):
            worse = self._objective(coefs + length[:, None] * step, penalty) > ceiling
            if not worse.any():
                break
            length[worse] /= 2
        return length

    def _objective(self, coefs: Floats, penalty: _Penalty) -> Floats:
        return self.model.loss_and_gradient(coefs.reshape(self.model.shape)[:, None])[0][:, 0] + penalty(coefs)
