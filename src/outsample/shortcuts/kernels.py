"""Support vector machines: one kernel matrix serves every C, where libsvm would compute it again entry by entry."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.blas import ddot
from sklearn import config_context
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from outsample.core.arrays import Floats
from outsample.core.features import take_rows
from outsample.core.outputs import Outputs, read_outputs, stack
from outsample.core.step import Estimator, Step
from outsample.core.versions import DEPRECATED
from outsample.shortcuts.ensembles import CLOSE_CALL
from outsample.shortcuts.protocol import (
    ANY,
    FLAG,
    NUMBER,
    SEED,
    Declined,
    Fold,
    Shortcut,
    Verified,
    require_single_entries,
)

MOST_CELLS = 1 << 26  # of a fold's kernel: 512 MB
MOST_CANCELLATION = 1e6  # beyond this, rounding in the squared lengths shows in the kernel
BREAK_EVEN = 0.4  # libsvm computes this share of a kernel in the time that we take for all of it
PILOT_FROM, PILOT_DIVISOR = 600, 10
UNBOUND = 0.25  # of C; on its way the solver may overshoot the final coefficients
BLOCK_CELLS = 1 << 16  # so many stay in the processor's cache from one operation to the next

_VERIFIED: Verified = {
    **dict.fromkeys(("C", "cache_size", "coef0", "epsilon", "max_iter", "nu", "tol"), NUMBER),
    **dict.fromkeys(("break_ties", "shrinking"), FLAG),
    "class_weight": ANY,
    "decision_function_shape": ("ovr", "ovo"),
    "degree": (int, np.integer),
    "gamma": ("scale", "auto", *NUMBER),
    "kernel": ("rbf", "linear", "poly"),
    "probability": (DEPRECATED, *FLAG),
    "random_state": SEED,
    "verbose": (False,),
}


class SharedKernel(Shortcut):
    """The real estimator is fitted, on a precomputed kernel. It still checks all its parameters."""

    name = "shared kernel"
    verified = dict.fromkeys((SVC, SVR, NuSVC, NuSVR), _VERIFIED)
    tolerance = 1e-2

    def claim(self, step: Step) -> Collection[str]:
        return ("C", "class_weight", "coef0", "degree", "epsilon", "gamma", "nu")

    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        folds = fold.each_target()
        if len(steps) * len(folds) < 2:
            raise Declined("too few fits to share work")
        kernels = _Kernels(fold)
        alike: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for at, step in enumerate(steps):
            alike[kernels.shape_of(step)].append(at)
        pays = {shape: _pays([steps[at] for at in members], folds) for shape, members in alike.items()}
        if not any(pays.values()):
            raise Declined("it has too few support vectors to gain from a whole kernel")
        outputs: dict[int, Outputs] = {}
        for shape, members in alike.items():
            if not pays[shape]:
                outputs |= {at: stack([_refit(steps[at], part) for part in folds], axis=1) for at in members}
                continue
            train, test = kernels.compute(*shape)
            chosen = [steps[at] for at in members]
            with config_context(assume_finite=True):
                served = [list(_serve(chosen, replace(part, train=train, test=test))) for part in folds]
            outputs |= {at: stack(by_target, axis=1) for at, *by_target in zip(members, *served, strict=True)}
        return stack([outputs[at] for at in range(len(steps))], axis=0)


def spares_a_draw(step: Step) -> bool:
    """Whether the real fit draws a seed from NumPy's global generator and leaves it unused. Ours draws none."""
    settings = step.settings
    if step.kind not in SharedKernel.verified:
        return type(settings.get("regressor")) in SharedKernel.verified  # served through a transformed target
    return settings.get("random_state") is None and settings.get("probability", False) in (False, DEPRECATED)


def _build(step: Step, **changes: Any) -> Estimator:
    model = step.build(**changes)
    if spares_a_draw(step):
        model.random_state = 0
    return model


def _fit(step: Step, fold: Fold, **changes: Any) -> Estimator:
    return _build(step, **changes).fit(fold.train, fold.target.labels[0], **step.fit_params(fold.weights))


def _refit(step: Step, fold: Fold) -> Outputs:
    return read_outputs(_fit(step, fold), fold.test, fold.target, fold.wanted)


def _pays(steps: Sequence[Step], folds: Sequence[Fold]) -> bool:
    """libsvm computes little more than its support vectors' rows of the kernel. A fit on a sample counts those."""
    fold = folds[0]
    if fold.train.shape[0] < PILOT_FROM:
        return True
    rows = np.random.default_rng(0).choice(fold.train.shape[0], fold.train.shape[0] // PILOT_DIVISOR, replace=False)
    try:
        with warnings.catch_warnings(action="ignore"):
            pilot = _build(steps[len(steps) // 2]).fit(take_rows(fold.train, rows), fold.target.labels[0][rows])
    except ValueError:
        return True  # the sample may hold one class
    return len(steps) * len(folds) * len(pilot.support_) >= BREAK_EVEN * len(rows)


def _serve(steps: Sequence[Step], fold: Fold) -> Iterator[Outputs]:
    """Steps with one kernel. Once C is far above every coefficient, a larger C changes nothing."""
    unbound: dict[Hashable, tuple[float, Outputs]] = {}
    for step in steps:
        key, C = step.key(["C"]), step.settings.get("C", 0)
        if key in unbound and unbound[key][0] <= C < np.inf:
            yield unbound[key][1]
            continue
        model = _fit(step, fold, kernel="precomputed")
        outputs = _read(model, fold)
        plain = step.kind in (SVC, SVR) and fold.weights is None and not step.settings.get("class_weight")
        if plain and not hasattr(model, "predict_proba") and np.abs(model.dual_coef_).max(initial=0) < C * UNBOUND:
            unbound[key] = C, outputs
        yield outputs


def _read(model: Estimator, fold: Fold) -> Outputs:
    if fold.target.n_classes > 2 or hasattr(model, "predict_proba"):
        return read_outputs(model, fold.test, fold.target, fold.wanted)
    weights = np.zeros(len(fold.train))
    weights[model.support_] = model.dual_coef_[0]
    decisions = fold.test @ weights + model.intercept_[0]  # ten times as fast as libsvm's own sum
    if not fold.target.n_classes:
        return Outputs(decisions[None, None])
    if np.abs(decisions).min() < CLOSE_CALL:
        return read_outputs(model, fold.test, fold.target, fold.wanted)
    scores = np.column_stack([-decisions, decisions])[None, None] if fold.wanted else None
    return Outputs(fold.target.encode(model.classes_)[1 * (decisions > 0)][None, None], scores, not fold.wanted)


class _Kernels:
    """A fold's kernels, one at a time in the same memory.

    libsvm rounds them to single precision, apart from the diagonal. That is computed as libsvm computes it, so the
    solver nearly always takes the very same steps.
    """

    def __init__(self, fold: Fold) -> None:
        self._sparse = sparse.issparse(fold.train) and sparse.issparse(fold.test)
        train, test = (fold.train, fold.test) if self._sparse else fold.matrices
        if (train.shape[0] + test.shape[0]) * train.shape[0] > MOST_CELLS:
            raise Declined("its kernel would take too much memory")
        if self._sparse:
            require_single_entries(train)
            require_single_entries(test)
            self._rows = sparse.vstack([train, test], format="csr", dtype=np.float64).sorted_indices()
            self._squares = self._rows.multiply(self._rows) @ np.ones(train.shape[1])
        else:
            self._rows = np.ascontiguousarray(np.vstack([train, test]), dtype=np.float64)
            self._squares = np.array([ddot(row, row) for row in self._rows])
        if not np.isfinite(self._squares).all():
            raise Declined("the features are not finite")
        self._train = self._rows[: train.shape[0]]
        self._columns = self._train.T.tocsr() if self._sparse else self._train.T
        self._kernel = np.empty((self._rows.shape[0], train.shape[0]))

    def shape_of(self, step: Step) -> tuple[str, float, float, int]:
        """The kernel's name, gamma, coef0 and degree, with those that it does not use left at zero."""
        name, gamma, columns = step["kernel"], step["gamma"], self._train.shape[1]
        if isinstance(gamma, str):
            variance = 1.0 if gamma == "auto" else _variance(self._train)
            gamma = 1.0 / (columns * variance) if variance else 1.0
        if name == "rbf" and not 0 <= gamma * self._squares.max() <= MOST_CANCELLATION:
            raise Declined("the features are too far from zero for this gamma")
        if name == "poly":
            return name, float(gamma), float(step["coef0"]), int(step["degree"])
        return name, float(gamma) * (name == "rbf"), 0.0, 0

    def compute(self, name: str, gamma: float, coef0: float, degree: int) -> tuple[Floats, Floats]:
        """The kernel of the training rows, and of the test rows against them."""
        kernel, count = self._kernel, self._train.shape[0]
        if not self._sparse:
            np.matmul(self._rows, self._columns, out=kernel)
        height = max(1, BLOCK_CELLS // count)
        for start in range(0, len(kernel), height):
            rows = slice(start, start + height)
            block = kernel[rows]
            if self._sparse:
                (self._rows[rows] @ self._columns).toarray(out=block)
            np.fill_diagonal(block[: max(count - start, 0), start:], self._squares[start:count])
            if name == "rbf":
                block *= -2
                block += self._squares[rows, None] + self._squares[:count]
                block *= -gamma
                np.exp(block, out=block)
            elif name == "poly":
                block[:] = _power(gamma * block + coef0, degree)
        return kernel[:count], kernel[count:]


def _variance(X: Any) -> float:
    return X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()


def _power(base: Floats, degree: int) -> Floats:
    """By repeated squaring, which rounds as libsvm does."""
    result = np.ones_like(base)
    with np.errstate(over="ignore"):
        for bit in reversed(f"{max(degree, 0):b}"):
            result, base = result * base if bit == "1" else result, base * base
    if not np.isfinite(result).all():
        raise Declined("the kernel is not finite")
    return result
