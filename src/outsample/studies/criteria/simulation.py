"""The covariance penalty of any model: refit it on simulated targets, and see how far its fit follows them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outsample.core.arrays import CHUNK_CELLS, Array, Floats, Ints, chunks
from outsample.core.candidate import Candidate
from outsample.core.features import drop_columns
from outsample.core.folds import Folds
from outsample.core.notes import Note
from outsample.core.predictions import Predictions
from outsample.core.splits import Splits, all_rows
from outsample.core.target import Target
from outsample.fitting.study import Study
from outsample.metrics.information import EXACT_FIT, Fit
from outsample.models.candidates import make_candidates
from outsample.models.grid import Grid
from outsample.render.text import number

PILOT_FOLDS = 5
PILOT_TREE_ROWS = 2_000
SMALLEST_BATCH = 10


@dataclass(frozen=True, eq=False)
class Pilot:
    """The low-bias fit that targets are simulated from.

    `centre` holds each row's mean, or its class probabilities. `variance` is the noise; for classes, the Brier score.
    """

    name: str
    centre: Floats
    variance: float

    def draw(self, count: int, units: Ints, rng: np.random.Generator) -> Array:
        """Targets x rows. Rows of one unit are copies, and share their noise."""
        if self.centre.ndim == 1:
            return self.centre + np.sqrt(self.variance) * rng.standard_normal((count, len(units)))[:, units]
        drawn = (rng.random((count, len(units), 1))[:, units] > self.centre.cumsum(axis=1)[:, :-1]).sum(axis=-1)
        return drawn[drawn.min(axis=1) < drawn.max(axis=1)]  # a classifier cannot be fitted to one class


def add_simulated_optimism(
    study: Study, fits: list[Fit], smoother: Pilot | None, variance: float | None, simulations: int
) -> tuple[list[Fit], list[Note]]:
    """Complete the fits whose optimism has no closed form. `smoother` is the least biased of those that have one."""
    wanted = [at for at, fit in enumerate(fits) if fit.needs_simulation]
    if not wanted:
        return fits, []
    pilots = filter(None, [smoother, _held_out_pilot(study)])
    pilot = min(pilots, key=lambda pilot: pilot.variance, default=None)
    if pilot is None:
        return _without_simulation(fits, "no model could be fitted to part of the rows"), []
    pilot = replace(pilot, variance=variance or pilot.variance)
    numeric, fits = study.data.task == "regression", list(fits)
    if numeric and pilot.variance <= EXACT_FIT * study.data.target.values.var():
        return _without_simulation(fits, "the target shows no noise, so it needs `noise_variance`"), []
    optimism, errors = _covariance_penalty(study.only(wanted), pilot, simulations)
    df = optimism * len(study.data) / (2 * pilot.variance or np.nan) + 1
    for index, at in enumerate(wanted):
        fits[at] = _completed(fits[at], optimism[index], df[index] if numeric else fits[at].df, errors.get(index))
    noise = f" with noise variance {number(pilot.variance)}" if numeric else ""
    message = f"Simulated the optimism on {simulations:,} targets drawn from the predictions of {pilot.name}{noise}."
    return fits, [Note("optimism_simulated", message, "changed")]


def _without_simulation(fits: list[Fit], reason: str) -> list[Fit]:
    return [_completed(fit, np.nan, np.nan, reason) if fit.needs_simulation else fit for fit in fits]


def _completed(fit: Fit, optimism: float, df: float, error: str | None) -> Fit:
    if error is not None:
        return replace(fit, missing=(*fit.missing, f"the simulation for Cp failed: {error}"))
    return replace(fit, optimism=optimism, df=df, simulated=True)


def _held_out_pilot(study: Study) -> Pilot | None:
    """The held-out predictions of whichever predicts best: a candidate, or a stand-in linear model or forest.

    Its own fit would not do, because a model that memorises leaves no noise to simulate.
    """
    data = study.data
    splits = Folds(min(data.n_units, PILOT_FOLDS)).make(data, study.rng("pilot folds"))
    # An identifier that the candidates never see would let a stand-in explain the noise away.
    used = study.on(replace(data, X=drop_columns(data.X, data.left_out), left_out=()))
    pilots = [*_pilots(study, splits), *_pilots(replace(used, candidates=_stand_ins(used)), splits)]
    return min((pilot for pilot in pilots if np.isfinite(pilot.variance)), key=lambda p: p.variance, default=None)


def _pilots(study: Study, splits: Splits) -> Iterator[Pilot]:
    if study.candidates:
        held_out = study.predict(splits, keep_scores=True)
        for at, name in enumerate(study.names):
            if at not in held_out.errors:
                yield _pilot(name, held_out, at, study.data.target)


def _covariance_penalty(study: Study, pilot: Pilot, simulations: int) -> tuple[Floats, dict[int, str]]:
    """Each candidate's (2/n)·sum Cov(fit, y), and why some have none."""
    n, n_classes = len(study.data), study.data.target.n_classes
    totals, freedom = np.zeros(len(study.candidates)), 0
    errors: dict[int, str] = {}
    rng = study.rng("covariance penalty")
    for size in _batch_sizes(simulations, n):
        targets = pilot.draw(size, study.data.units, rng)
        if len(targets) < 2:
            continue
        freedom += len(targets) - 1
        for positions in _candidate_batches(len(totals), targets.size):
            refits = study.only(positions).predict(all_rows(n), targets=targets)
            totals[positions] += [_cross_products(fitted, targets, n_classes) for fitted in refits.values]
            errors |= {positions[at]: error for at, error in refits.errors.items()}
    totals[list(errors)] = np.nan
    return totals / (n * freedom or np.nan), errors


def _stand_ins(study: Study) -> list[Candidate]:
    data = study.data
    if data.matrix is None or data.pairwise:
        return []
    classes = data.task == "classification"
    forest = (RandomForestClassifier if classes else RandomForestRegressor)(
        40,
        min_samples_leaf=3,
        max_features=0.5,
        max_samples=PILOT_TREE_ROWS if len(data) > 2 * PILOT_TREE_ROWS else None,
    )
    linear = make_pipeline(StandardScaler(), LogisticRegression() if classes else Ridge())
    return make_candidates([("a linear model", Grid(linear)), ("a forest", Grid(forest))], study.seed)


def _pilot(name: str, held_out: Predictions, at: int, target: Target) -> Pilot:
    by_row = np.argsort(held_out.rows)
    predicted = held_out.values[at, by_row]
    if not target.n_classes:
        return Pilot(name, predicted, float(np.mean((predicted - target.values) ** 2)))
    actual = np.eye(target.n_classes)[target.values]
    # What followed each predicted label is a probability too, and a calibrated one.
    followed = np.eye(target.n_classes)[predicted].T @ actual
    centres = [followed[predicted] / followed[predicted].sum(axis=1, keepdims=True)]
    if held_out.scores is not None and held_out.probabilistic[at]:
        centres.append(held_out.scores[at, by_row])
    pilots = (Pilot(name, centre, float(np.mean((centre - actual) ** 2))) for centre in centres)
    return min(pilots, key=lambda pilot: pilot.variance)


def _batch_sizes(simulations: int, n_rows: int) -> list[int]:
    count = max(1, simulations // max(SMALLEST_BATCH, CHUNK_CELLS // n_rows))
    return [len(part) for part in np.array_split(np.arange(simulations), count)]


def _candidate_batches(count: int, cells_each: int) -> Iterator[Sequence[int]]:
    return (range(count)[part] for part in chunks(count, cells_each, 16 * CHUNK_CELLS))


def _cross_products(fitted: Array, targets: Array, n_classes: int) -> float:
    """Twice the centred products of fit and target; for classes, their sum over each class's indicator."""
    if not n_classes:
        return 2 * float(np.vdot(fitted - fitted.mean(axis=0), targets - targets.mean(axis=0)))
    by_chance = sum((fitted == code).sum(axis=0) @ (targets == code).mean(axis=0) for code in range(n_classes))
    return float((fitted == targets).sum() - by_chance)
