"""The shortcuts for LinearRegression, Ridge and RidgeClassifier."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from outsample.core.arrays import Floats
from outsample.core.notes import Note
from outsample.core.outputs import Outputs, align_scores, stack
from outsample.core.step import Step
from outsample.core.versions import CUTS_AT_TOL, rank_cutoff
from outsample.shortcuts.linear.class_targets import as_signs, has_every_class, read_decisions
from outsample.shortcuts.linear.dual import by_deletion, is_wide, predict_dual, row_products, suits_deletion, sweep_dual
from outsample.shortcuts.linear.leave_one_out import suits_hat, sweep_hat
from outsample.shortcuts.linear.primal import Piece, predict_primal, sweep_primal
from outsample.shortcuts.linear.sparse_ridge import predict_sparse
from outsample.shortcuts.linear.spectrum import DOUBLE, SINGLE, Penalties, Precision
from outsample.shortcuts.protocol import FLAG, NUMBER, SEED, Declined, Fold, Shortcut, Sweep, Verified, runs

ILL_CONDITIONED = "the columns are too nearly collinear"
CLOSE_CALL = "rounding decides between two classes"
MOST_SINGLE_OFFSET = 1000  # standard deviations; further from zero, float32 rounding shows in the real predictions
OFFSET_SAMPLE = 256
LEAST_SPARSE_PENALTIES = 4  # fewer are refitted as quickly

_LINEAR: Verified = {"copy_X": FLAG, "fit_intercept": FLAG, "positive": (False,), "tol": NUMBER}
_RIDGE: Verified = {
    **_LINEAR,
    "alpha": NUMBER,
    "max_iter": (None, *NUMBER),
    "random_state": SEED,
    "solver": ("auto", "cholesky", "svd"),
}


class LeastSquares(Shortcut):
    name = "least squares"
    scales_some_columns = True
    verified: Mapping[type, Verified] = {LinearRegression: {**_LINEAR, "n_jobs": (None, *NUMBER)}}

    def claim(self, step: Step) -> Collection[str]:
        return ()

    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        return _predict(steps, fold, fold.target.values)

    def can_sweep(self, steps: Sequence[Step], sweep: Sweep) -> bool:
        # A scaler changes every product of two rows, so the splits of a wide table then share nothing.
        return sweep.scaling is None or not is_wide(sweep.X)

    def sweep(self, steps: Sequence[Step], sweep: Sweep) -> Iterator[tuple[range, Outputs]]:
        return _sweep(steps, sweep, sweep.target.values)


class RidgeRegression(LeastSquares):
    name = "ridge"
    verified = {Ridge: _RIDGE}

    def claim(self, step: Step) -> Collection[str]:
        if not 0 <= step["alpha"] < math.inf:
            raise Declined("alpha is not one finite number of zero or more")
        return ("alpha",)


class RidgeClassification(RidgeRegression):
    """Ridge regression on a column of -1 and +1 for each class."""

    verified = {RidgeClassifier: {**_RIDGE, "class_weight": (None, "balanced", dict)}}

    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        codes, n_classes, class_weight = fold.target.values, fold.target.n_classes, steps[0]["class_weight"]
        seen = np.flatnonzero(np.bincount(codes[0], minlength=n_classes))
        if len(codes) > 1 and (class_weight or not all((codes == code).any(axis=1).all() for code in range(n_classes))):
            return stack([self.predict(steps, part) for part in fold.each_target()], axis=1)
        if len(seen) < 2:
            raise Declined("the training rows hold one class")
        if class_weight:
            by_class = compute_sample_weight(class_weight, fold.target.labels[0])
            if not (by_class > 0).all():
                raise Declined("a class has no weight")
            fold = replace(fold, weights=by_class if fold.weights is None else by_class * fold.weights)
        fitted = _predict(steps, fold, as_signs(np.searchsorted(seen, codes), len(seen)))
        labels, scores, close = read_decisions(fitted.values, len(seen), fold.wanted is not None)
        declined = dict.fromkeys(np.flatnonzero(close.any(axis=1)).tolist(), CLOSE_CALL) | fitted.declined
        return Outputs(
            seen[labels], scores if scores is None else align_scores(scores, seen, n_classes, False), False, declined
        )

    def can_sweep(self, steps: Sequence[Step], sweep: Sweep) -> bool:
        return steps[0]["class_weight"] is None and super().can_sweep(steps, sweep)

    def sweep(self, steps: Sequence[Step], sweep: Sweep) -> Iterator[tuple[range, Outputs]]:
        splits, n_classes = sweep.splits, sweep.target.n_classes
        complete = has_every_class(splits, sweep.target)
        for batch, fitted in _sweep(steps, sweep, as_signs(sweep.target.values, n_classes)):
            labels, scores, close = read_decisions(fitted.values, n_classes, sweep.wanted is not None)
            edges = splits.offsets[batch.start : batch.stop + 1] - splits.offsets[batch.start]
            clear = ~np.logical_or.reduceat(close.any(axis=0), edges[:-1])
            for run in runs(clear & complete[batch.start : batch.stop]):
                at = np.s_[:, :, edges[run.start] : edges[run.stop]]
                outputs = Outputs(labels[at], None if scores is None else scores[at], False, notes=fitted.notes)
                yield batch[run.start : run.stop], outputs


def _predict(steps: Sequence[Step], fold: Fold, targets: Floats) -> Outputs:
    with np.errstate(all="ignore"):
        if sparse.issparse(fold.train) and _shares_iterations(steps):
            values, trusted = predict_sparse(fold, targets, _penalties(steps, fold.train, DOUBLE), steps[0]["tol"])
        else:
            train, test = fold.matrices
            predict = predict_dual if is_wide(train) else predict_primal
            values, trusted = predict(train, targets, fold.weights, test, _penalties(steps, train, _precision(train)))
    return Outputs(values, declined=dict.fromkeys(np.flatnonzero(~trusted).tolist(), ILL_CONDITIONED))


def _shares_iterations(steps: Sequence[Step]) -> bool:
    """Whether, on sparse features, enough of the steps would run conjugate gradients to their tolerance."""
    step = steps[0]
    if step.kind is LinearRegression or len(steps) < LEAST_SPARSE_PENALTIES:
        return False
    return bool(step["solver"] == "auto" and step["max_iter"] is None and step["tol"])


def _sweep(steps: Sequence[Step], sweep: Sweep, targets: Floats) -> Iterator[tuple[range, Outputs]]:
    notes: list[Note] = []
    pieces = _pieces(sweep, targets, _penalties(steps, sweep.X, _precision(sweep.X)), notes)
    following = _next_quietly(pieces)
    while piece := following:
        following = _next_quietly(pieces)  # looking ahead lets the last piece carry a late note
        yield piece[0], Outputs(piece[1], notes=tuple(notes))


def _pieces(sweep: Sweep, targets: Floats, penalties: Penalties, notes: list[Note]) -> Iterator[Piece]:
    if is_wide(sweep.X):
        yield from sweep_dual(sweep, targets, penalties)
    elif suits_hat(sweep, penalties):
        yield from sweep_hat(sweep, targets, penalties, notes)
    elif suits_deletion(sweep, penalties) and (
        piece := by_deletion(sweep, row_products(sweep.X, penalties), targets, penalties)
    ):
        yield piece
    else:
        yield from sweep_primal(sweep, targets, penalties)


def _next_quietly(pieces: Iterator[Piece]) -> Piece | None:
    with np.errstate(all="ignore"):  # whatever overflows or divides by zero is not trusted
        return next(pieces, None)


def _penalties(steps: Sequence[Step], X: Floats, precision: Precision) -> Penalties:
    step = steps[0]
    try:
        step.build()._validate_params()
    except ValueError as error:
        raise Declined("a parameter is not valid") from error
    if step.kind is LinearRegression:
        cutoff = rank_cutoff(step.settings, X)
        if not 0 < cutoff < 1:
            raise Declined(f"tol={step['tol']!r}")
        return Penalties(np.zeros(len(steps)), cutoff**2, bool(step["fit_intercept"]), precision, CUTS_AT_TOL)
    alphas = np.array([step["alpha"] for step in steps], dtype=np.float64)
    return Penalties(alphas, None, bool(step["fit_intercept"]), precision)


def _precision(X: Floats) -> Precision:
    if X.dtype != np.float32:
        return DOUBLE
    sample = X[:: max(1, len(X) // OFFSET_SAMPLE)].astype(np.float64)
    spread = sample.std(axis=0)
    if ((spread > 0) & (np.abs(sample.mean(axis=0)) > MOST_SINGLE_OFFSET * spread)).any():
        raise Declined("float32 is too coarse for a column so far from zero")
    return SINGLE
