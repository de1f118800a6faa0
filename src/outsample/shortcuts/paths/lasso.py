"""Lasso and ElasticNet over a grid of alpha."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, Lasso

from outsample.core.arrays import Floats, chunks
from outsample.core.notes import Warned
from outsample.core.outputs import Outputs, stack
from outsample.core.step import Step
from outsample.shortcuts.linear.moments import Moments, fold_moments, training_moments
from outsample.shortcuts.paths.agreement import STOPS_SHORT, TIGHT, require_valid
from outsample.shortcuts.paths.descent import Nets
from outsample.shortcuts.paths.folds import densified, scaled_fold, training_shape
from outsample.shortcuts.paths.lasso_tall import solve
from outsample.shortcuts.paths.lasso_wide import DEFAULT_TOL, WideRun
from outsample.shortcuts.protocol import FLAG, NUMBER, SEED, Declined, Fold, Shortcut, Sweep, Verified

LEAST_WIDE_STEPS = 8
CHEAP_COLUMNS = 600
COLUMNS_A_STEP = 150  # a Gram matrix of this many columns costs about as much as one fit

_VERIFIED: Verified = {
    **dict.fromkeys(("alpha", "l1_ratio", "max_iter", "tol"), NUMBER),
    **dict.fromkeys(("copy_X", "fit_intercept", "positive", "precompute", "warm_start"), FLAG),
    "random_state": SEED,
    "selection": ("cyclic",),
}
_UNCONVERGED = Warned.of("Objective did not converge. Raise `max_iter` or scale the features.", ConvergenceWarning)


class LassoPath(Shortcut):
    name = "lasso path"
    scales_some_columns = True
    verified = dict.fromkeys((Lasso, ElasticNet), _VERIFIED)
    tolerance = 1e-4

    def claim(self, step: Step) -> Collection[str]:
        alpha = step["alpha"]
        if not 0 < float(alpha) < np.inf:
            raise Declined(f"alpha={alpha!r}")
        # The pure lasso has methods of its own.
        return ("alpha", "l1_ratio") if 0 < _l1_ratio(step) < 1 else ("alpha",)

    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        targets = fold.target.values
        uses_gram = _uses_gram(steps, training_shape(fold), len(targets))
        fold = densified(fold)
        if not uses_gram:
            run = WideRun(steps)
            return stack([run.predict(part) for part in fold.each_target()], axis=1)
        train, test = fold.matrices
        moments = fold_moments(train, targets, fold.weights, steps[0]["fit_intercept"])
        return _predict(steps, moments, [test])

    def can_sweep(self, steps: Sequence[Step], sweep: Sweep) -> bool:
        try:
            _uses_gram(steps, sweep.X.shape, len(sweep.splits) * len(sweep.target.values))
        except Declined:
            return False
        return sweep.target.task == "regression"

    def sweep(self, steps: Sequence[Step], sweep: Sweep) -> Iterator[tuple[range, Outputs]]:
        splits, targets = sweep.splits, sweep.target.values
        if _uses_gram(steps, sweep.X.shape, len(splits) * len(targets)):
            for batch, moments in training_moments(sweep, targets, steps[0]["fit_intercept"]):
                yield batch, _predict(steps, moments, [sweep.X.take(splits.test(index), axis=0) for index in batch])
            return
        run = WideRun(steps)
        for index in range(len(splits)):
            parts = scaled_fold(sweep, index).each_target()
            yield range(index, index + 1), stack([run.predict(part) for part in parts], axis=1)


def _l1_ratio(step: Step) -> float:
    return step.settings.get("l1_ratio", 1.0)


def _uses_gram(steps: Sequence[Step], shape: tuple[int, ...], fits_each: int) -> bool:
    """Whether to work from Gram matrices rather than follow the exact path. Declines if neither would do."""
    step, (rows, columns) = steps[0], shape
    require_valid(step)
    if _l1_ratio(step) == 0:
        raise Declined("it needs an L1 penalty")
    if len(steps) * fits_each < 2:
        raise Declined("too few fits to share work")
    follows = _l1_ratio(step) == 1 and not step["positive"] and len(steps) >= LEAST_WIDE_STEPS
    # Only Gram matrices give a loose solver's own answer, so they are preferred for as long as they are cheap.
    cheap = columns <= CHEAP_COLUMNS and not (follows and step["tol"] <= TIGHT)
    if (cheap or columns <= (rows if follows else 2 * rows)) and columns <= COLUMNS_A_STEP * len(steps):
        return True
    if not follows:
        raise Declined("too many columns for this grid")
    if step["tol"] > DEFAULT_TOL:
        raise Declined(STOPS_SHORT)
    return False


def _predict(steps: Sequence[Step], moments: Moments, tests: Sequence[Floats]) -> Outputs:
    """Predict each split's `tests` rows, for every target."""
    sets, columns, n_targets = moments.cross.shape
    if not ((moments.weight > 0).all() and np.isfinite(moments.gram).all() and np.isfinite(moments.y_squares).all()):
        raise Declined("the sums of squares are not finite")
    ends = np.cumsum([len(test) for test in tests])
    values, converged = np.empty((len(steps), n_targets, ends[-1])), True
    alphas = np.array([step["alpha"] for step in steps], dtype=np.float64)
    for chunk in chunks(sets * n_targets, columns * (columns + len(steps))):
        splits, targets = np.divmod(np.arange(chunk.start, chunk.stop), n_targets)
        weight = moments.weight[splits, None]
        nets = Nets(
            np.ascontiguousarray(moments.gram[splits] / weight[..., None]),
            np.ascontiguousarray(moments.cross[splits, :, targets] / weight)[..., None],
            moments.y_squares[splits, targets, None] / weight,
            alphas,
            np.array([_l1_ratio(step) for step in steps], dtype=np.float64),
            *(steps[0][name] for name in ("positive", "tol", "max_iter")),
        )
        coefs, finished = solve(nets)
        converged &= bool(finished.all())
        for split, target, path in zip(splits, targets, coefs / moments.scale[splits, :, None], strict=True):
            predicted = values[:, target, ends[split] - len(tests[split]) : ends[split]]
            np.matmul(path.T, (tests[split] - moments.centre[split]).T, out=predicted)
            predicted += moments.y_centre[split, target]
    return Outputs(values, warned=() if converged else (_UNCONVERGED,))
