"""Serving one grid of C on batches of folds, and keeping to what the user's solver would give."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from outsample.core.arrays import Bools, Floats, Ints
from outsample.core.outputs import Outputs, align_scores
from outsample.core.step import Step
from outsample.core.versions import logistic_c
from outsample.shortcuts.paths.agreement import STOPS_SHORT, TIGHT, UNCONVERGED, disagreeing, is_near_limit, real_fit
from outsample.shortcuts.paths.likelihood import centred, decide, probabilities
from outsample.shortcuts.paths.logistic_problem import Problem, pose, read_settings
from outsample.shortcuts.paths.logistic_solvers import Path, solve
from outsample.shortcuts.protocol import Fold
from outsample.shortcuts.refit import REFIT

CHECKED_DIFFERENCE = 2.5e-4  # in probability: an eighth of the documented bound, since only one fold is checked
CHECKED_DRIFT = 1e-8  # rounding errors grow quickly along retraced iterations, and faster on some folds
MOST_DOUBT = 0.03  # in decision values; a worst case, which is seldom approached
LARGE_FEATURES = 100
CHECKED_ROWS = 1000
CLOSE_SHARE = 0.005  # of a fold's rows; when this many labels are too close to call, the real estimator decides


class Run:
    """Remembers, from one batch to the next, what was declined and how hard a fold has been checked."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps, self.settings = steps, read_settings(steps[0])
        self.Cs = np.array([logistic_c(step.settings) for step in steps], dtype=np.float64)
        self.declined: dict[int, str] = {}
        self.checked_strain = -np.inf
        self.uncertainty = 1e-9  # in decision values

    @np.errstate(all="ignore")  # whatever overflows ends as NaN, and is declined
    def predict(self, folds: Sequence[Fold], seen: Ints) -> Outputs:
        """Predict folds that each have one target and were trained on the classes `seen`."""
        problem = pose(folds, seen, self.settings)
        self._give_up_early(problem)
        sets, outputs, columns = problem.model.shape
        coefs = np.zeros((sets, len(self.steps), outputs, columns))
        if order := [at for at in np.argsort(self.Cs).tolist() if at not in self.declined]:
            path = solve(problem, self.Cs[order], self.settings)
            coefs[:, order] = np.nan_to_num(path.coefs)
            self._decline_unsolved(path, order)
            self._check(problem, path, order)
        decisions = centred(decide(coefs, problem.test))
        tested = np.arange(decisions.shape[-1]) < np.array([[fold.test.shape[0]] for fold in folds])
        result = _as_outputs(decisions.transpose(1, 2, 0, 3)[:, :, tested], folds[0], seen)
        self._settle_close_calls(result, folds, decisions, tested)
        return replace(result, declined=dict(self.declined))

    def _give_up_early(self, problem: Problem) -> None:
        """Unscaled features often defeat the solver even at the strongest penalty, and then a path is wasted."""
        first = self.checked_strain < 0 and not self.declined
        if first and self.settings.tol > TIGHT and problem.largest_features[0] > LARGE_FEATURES:
            strongest = self.steps[int(self.Cs.argmin())]
            if real_fit(strongest, problem.folds[0]) is None:
                self.declined = dict.fromkeys(range(len(self.steps)), UNCONVERGED)

    def _decline_unsolved(self, path: Path, order: list[int]) -> None:
        reasons = {UNCONVERGED: np.isnan(path.coefs).any(axis=(0, 2, 3))}
        # Where a loose solver stops is partly luck, so a check on one fold cannot excuse a wide range of outcomes.
        reasons[STOPS_SHORT] = np.isfinite(path.doubt) & (path.doubt > MOST_DOUBT) & (self.settings.tol > TIGHT)
        if self.settings.solver == "saga" and self.settings.intercept:
            # SAGA stops as soon as the coefficients stand still, wherever the intercept has got to.
            reasons[STOPS_SHORT] |= (path.coefs[..., :-1] == 0).all(axis=(2, 3)).any(axis=0)
        for reason, applies in reasons.items():
            self.declined |= {order[at]: reason for at in np.flatnonzero(applies)}

    def _check(self, problem: Problem, path: Path, order: list[int]) -> None:
        """Compare with the real estimator, unless its stopping rule or an earlier comparison makes that needless."""
        hardest_first = [at for at in reversed(range(len(order))) if order[at] not in self.declined]
        if path.retraced:  # it drifts most where it runs longest, which need not be at the weakest penalty
            hardest_first.sort(key=(-path.strain.max(axis=0)).tolist().__getitem__)
        doubt = path.doubt[hardest_first].max(initial=0)
        if doubt <= 4 * CHECKED_DIFFERENCE:
            self.uncertainty = max(self.uncertainty, doubt)
        elif path.strain[:, hardest_first[0]].max() > 2 * self.checked_strain:
            failed = disagreeing(hardest_first, partial(self._agrees, problem, path, order))
            self.declined |= {order[at]: STOPS_SHORT for at in failed}

    def _agrees(self, problem: Problem, path: Path, order: list[int], at: int) -> bool:
        hardest, largest = int(path.strain[:, at].argmax()), problem.largest_features
        # An outlier in the training rows upsets solvers without making the optimum any less sharp.
        suspects = [hardest, int(largest.argmax())] if largest.max() > 2 * largest[hardest] else [hardest]
        step = self.steps[order[at]]
        difference = max(self._difference(step, problem, path, fold, at) for fold in suspects)
        drifts = path.retraced and not problem.is_single
        if not difference <= (CHECKED_DRIFT if drifts else CHECKED_DIFFERENCE):
            return False
        self.checked_strain = max(self.checked_strain, path.strain[hardest, at])
        self.uncertainty = max(self.uncertainty, 8 * difference)
        return True

    def _difference(self, step: Step, problem: Problem, path: Path, fold: int, at: int) -> float:
        """The most that the real estimator's probabilities differ, or its decision values on a matching scale."""
        model = real_fit(step, problem.folds[fold])
        if model is None or (is_near_limit(model) and not path.retraced):
            return np.inf
        real = model.coef_
        if self.settings.intercept:
            real = np.column_stack([real, model.intercept_ / self.settings.intercept])
        rows = np.hstack([problem.model.X[fold, :, :CHECKED_ROWS], problem.test[fold, :, :CHECKED_ROWS]])
        ours, theirs = centred(path.coefs[fold, at] @ rows), centred(real @ rows)
        in_decisions = (np.abs(ours - theirs) / (1 + np.abs(theirs))).max()
        return max(np.abs(probabilities(ours) - probabilities(theirs)).max(), in_decisions / 4)

    def _settle_close_calls(self, result: Outputs, folds: Sequence[Fold], decisions: Floats, tested: Bools) -> None:
        """Refit a candidate on a fold where the solver's own error could change a noticeable share of the labels."""
        close = _close_calls(decisions, self.uncertainty) & tested[:, None]
        if self.settings.solver == "liblinear":
            close &= decisions[:, :, 0] != 0  # it penalises the intercept too, so its zeros are exact
        sizes = tested.sum(axis=1)
        ends = np.cumsum(sizes)
        for fold, at in np.argwhere(close.sum(axis=2) >= CLOSE_SHARE * sizes[:, None]).tolist():
            if at in self.declined:
                continue
            with warnings.catch_warnings(action="ignore"):
                real = REFIT.predict_one([self.steps[at]], folds[fold])
            slots = slice(ends[fold] - sizes[fold], ends[fold])
            result.values[at, :, slots] = real.values[0]
            if result.scores is not None and real.scores is not None:
                result.scores[at, :, slots] = real.scores[0]


def _close_calls(decisions: Floats, margin: float) -> Bools:
    """The rows whose two likeliest classes are within `margin` of each other."""
    if decisions.shape[-2] == 1:
        return np.abs(decisions[..., 0, :]) <= margin
    return (decisions >= decisions.max(axis=-2, keepdims=True) - margin).sum(axis=-2) > 1


def _as_outputs(decisions: Floats, fold: Fold, seen: Ints) -> Outputs:
    """From decision values shaped candidates x outputs x slots."""
    binary, probabilistic = len(seen) == 2, fold.wanted != "decisions"
    values = np.where(decisions[:, 0] > 0, seen[1], seen[0]) if binary else seen[decisions.argmax(axis=1)]
    if fold.wanted is None:
        return Outputs(values[:, None])
    scores = probabilities(decisions) if probabilistic else decisions
    if binary:
        scores = np.stack([probabilistic - scores[:, 0], scores[:, 0]], axis=-1).mT
    aligned = align_scores(scores.mT, seen, fold.target.n_classes, probabilistic)
    return Outputs(values[:, None], aligned[:, None], probabilistic)
