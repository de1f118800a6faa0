"""LogisticRegression over a grid of C, or of its inverse, alpha."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, starmap

import numpy as np
from sklearn.linear_model import LogisticRegression

from outsample.core.arrays import Ints, chunks
from outsample.core.outputs import Outputs, stack
from outsample.core.step import Step
from outsample.core.versions import DEPRECATED, logistic_c, logistic_strength
from outsample.shortcuts.paths.agreement import TIGHT
from outsample.shortcuts.paths.folds import densified, scaled_fold, training_shape
from outsample.shortcuts.paths.logistic_run import Run
from outsample.shortcuts.paths.logistic_solvers import MOST_COEFFICIENTS, retraces
from outsample.shortcuts.protocol import FLAG, NUMBER, SEED, Declined, Fold, Shortcut, Sweep, Verified, runs

LEAST_FITS = 4  # one goes on the check, and the path costs about another
MANY_SPLITS = 20  # Newton steps on one large split beat the real solver, if one check serves this many
MANY_TARGETS = 50
BATCH_CELLS = 1 << 18

_VERIFIED: Verified = {
    **dict.fromkeys(("alpha", "max_iter", "tol"), NUMBER),
    **dict.fromkeys(("C", "intercept_scaling"), (DEPRECATED, *NUMBER)),
    **dict.fromkeys(("fit_intercept", "warm_start"), FLAG),
    "class_weight": (None, "balanced", dict),
    "dual": (DEPRECATED, False),
    "l1_ratio": (None, *NUMBER),
    "multi_class": (DEPRECATED,),
    "n_jobs": (None, 1, -1),
    "penalty": (DEPRECATED, "l1", "l2", "elasticnet"),
    "random_state": SEED,
    "solver": ("auto", *MOST_COEFFICIENTS),
    "verbose": (0,),
}


class LogisticPath(Shortcut):
    name = "logistic path"
    scales_some_columns = True
    verified = {LogisticRegression: _VERIFIED}
    tolerance = 2e-3

    def claim(self, step: Step) -> Collection[str]:
        settings = step.settings
        strength, C = logistic_strength(settings), logistic_c(settings)
        if strength == "C" and settings.get("alpha", 1) != 1:
            raise Declined("both C and alpha are set")
        if not C > 0 or (np.inf == C and step["solver"] == "liblinear"):
            raise Declined(f"{strength}={step[strength]!r}")
        return (strength,)

    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        if len(steps) * len(fold.target.values) < LEAST_FITS - 1:
            raise Declined("too few fits to share work")
        run = Run(steps)
        _require_servable(run, len(_seen(fold)), training_shape(fold), fold.wanted)
        if run.settings.solver not in ("sag", "saga"):  # these move the intercept differently on sparse features
            fold = densified(fold)
        # Each target's labels are read by themselves, which is slow unless they lie together.
        fold = replace(fold, target=fold.target.with_values(np.ascontiguousarray(fold.target.values)))
        outputs, cells = [], _cells(steps, training_shape(fold), fold.target.n_classes, own_rows=False)
        for seen, alike in groupby(fold.each_target(), lambda part: _seen(part).tolist()):
            parts = list(alike)
            for chunk in chunks(len(parts), cells, BATCH_CELLS):
                outputs.append(_by_target(run.predict(parts[chunk], np.array(seen)), len(parts[chunk])))
        return stack(outputs, axis=1)

    def can_sweep(self, steps: Sequence[Step], sweep: Sweep) -> bool:
        try:
            _require_servable(run := Run(steps), sweep.target.n_classes, sweep.X.shape, sweep.wanted)
        except Declined:
            return False
        if run.settings.tol <= TIGHT and len(sweep.splits) >= MANY_SPLITS:
            return True
        together = min(len(sweep.splits), max(1, BATCH_CELLS // _cells(steps, sweep.X.shape, sweep.target.n_classes)))
        return len(steps) * together >= LEAST_FITS

    def sweep(self, steps: Sequence[Step], sweep: Sweep) -> Iterator[tuple[range, Outputs]]:
        run, classes = Run(steps), np.arange(sweep.target.n_classes)
        count = len(sweep.splits)
        if len(sweep.target.values) >= MANY_TARGETS:  # targets share their rows, which splits cannot
            yield from ((range(at, at + 1), self.predict(steps, scaled_fold(sweep, at))) for at in range(count))
            return
        # Equal batches, since a small last one would take as many calls as a full one.
        batches = int(np.clip(round(count * _cells(steps, sweep.X.shape, len(classes)) / BATCH_CELLS), 1, count))
        for indices in starmap(range, pairwise(count * at // batches for at in range(batches + 1))):
            folds = [scaled_fold(sweep, index).each_target() for index in indices]
            complete = np.array([all(len(_seen(part)) == len(classes) for part in parts) for parts in folds])
            for stretch in runs(complete):
                by_target = zip(*folds[stretch.start : stretch.stop], strict=True)
                outputs = stack([run.predict(parts, classes) for parts in by_target], axis=1)
                yield indices[stretch.start : stretch.stop], outputs


def _seen(fold: Fold) -> Ints:
    codes = fold.target.values
    return np.flatnonzero([(codes == code).any() for code in range(fold.target.n_classes)])


def _by_target(outputs: Outputs, count: int) -> Outputs:
    """Targets that were solved together come back end to end, as splits do."""
    shape = (len(outputs.values), count, outputs.values.shape[2] // count)
    scores = None if outputs.scores is None else outputs.scores.reshape(*shape, -1)
    return replace(outputs, values=outputs.values.reshape(shape), scores=scores)


def _cells(steps: Sequence[Step], shape: tuple[int, ...], classes: int, own_rows: bool = True) -> int:
    """About how many numbers the solver keeps going through for one split, or for one more target on the same rows."""
    (rows, columns), outputs = shape, classes if classes > 2 else 1
    return rows * (columns * own_rows + len(steps) * outputs) + (columns * outputs) ** 2


def _require_servable(run: Run, classes: int, shape: tuple[int, ...], wanted: str | None) -> None:
    settings, (rows, columns) = run.settings, shape
    if classes > 2 and settings.solver == "liblinear":
        raise Declined("its solver takes only two classes")
    if classes > 2 and settings.l1_ratio and wanted == "decisions":
        raise Declined("an L1 penalty leaves the decision values of several classes open")
    retraces(settings, rows, (columns + bool(settings.intercept)) * (classes if classes > 2 else 1))
