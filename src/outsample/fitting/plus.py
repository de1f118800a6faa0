"""Jackknife+ and CV+: bounds from the models that each left some rows out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from outsample.core.arrays import Array, Bools, Floats, chunks
from outsample.core.errors import InputError
from outsample.core.features import Features, numeric_matrix, private_copy, take_rows
from outsample.core.folds import Folds
from outsample.core.outputs import Outputs, read_outputs
from outsample.core.predictions import Predictions
from outsample.core.schemes import DEFAULT_FOLDS
from outsample.core.splits import Complements, Splits, from_fold_labels
from outsample.core.step import Estimator, Step
from outsample.evidence.clustered import Sample
from outsample.fitting.winner import Winner
from outsample.metrics.scorecard import CACHE_CELLS
from outsample.models.near_range import NearRange
from outsample.predicting.conformal import independent_size, plus_bounds, strangeness, upper_rank
from outsample.predicting.model import transformers
from outsample.shortcuts.linear.least_squares import LeastSquares, RidgeRegression
from outsample.shortcuts.linear.left_out_lines import left_out_lines
from outsample.shortcuts.protocol import Declined
from outsample.shortcuts.transformers import as_scaling, is_fixed_map

MOST_COLUMNS = 1000


@dataclass(frozen=True, eq=False)
class Lines:
    """`inputs @ lines.T` is new rows x training rows. The lines that have to be refitted are NaN."""

    inputs: Floats
    lines: Floats


def linear_jackknife(winner: Winner, features: Features) -> Lines | None:
    """None unless the winner is least squares or ridge, after steps that learn nothing and at most a scaler."""
    data, chain = winner.study.data, winner.candidate.chain
    if not winner.study.options.shortcuts or not chain or not _is_plain_line(chain[-1]):
        return None
    *steps, final = chain
    holder = steps.pop() if steps and steps[-1].kind is NearRange else None
    scaling = as_scaling(steps[-1], data.weights) if steps else None
    weights = data.weights if final.weighted else None
    if scaling and scaling.weights is not weights:
        return None
    pair = [data.X, features]
    for step, fitted in zip(steps[:-1] if scaling else steps, transformers(winner.estimator), strict=False):
        if not all(is_fixed_map(step, X) for X in pair):
            return None
        pair = [fitted.transform(private_copy(X)) for X in pair]
    own, new = map(numeric_matrix, pair)
    if own is None or new is None or own.shape[1] > MOST_COLUMNS or own.dtype != np.float64:
        return None
    centre, lines = left_out_lines(
        own,
        data.target.values,
        np.ones(len(own)) if weights is None else weights,
        float(final.settings.get("alpha", 0)),
        bool(scaling and scaling.with_std),
    )
    if holder:
        held = holder.build().fit(own).transform(new)
        for row in np.union1d(own.argmin(axis=0), own.argmax(axis=0)):  # without these rows the range is narrower
            if not np.array_equal(holder.build().fit(np.delete(own, row, axis=0)).transform(new), held):
                lines[row] = np.nan
        new = held
    return Lines(np.column_stack([np.ones(len(new)), new - centre]), lines)


def _is_plain_line(step: Step) -> bool:
    if step.kind not in (LinearRegression, Ridge):
        return False
    try:
        (RidgeRegression() if step.kind is Ridge else LeastSquares()).accept(step)
    except Declined:
        return False
    return bool(step["fit_intercept"]) and (step.kind is Ridge or step["tol"] <= 1e-5)


MOST_MODELS_KEPT = 50
BATCH_CELLS = 30_000_000  # of the fold models' predictions; a further batch may mean fitting them again


@dataclass(frozen=True, eq=False)
class FoldModels:
    """The winner's fits on splits that test every row once, with their held-out predictions."""

    winner: Winner
    held: Predictions
    _kept: dict[int, Estimator] = field(default_factory=dict)

    @property
    def splits(self) -> Splits:
        return self.held.splits

    def intervals(self, features: Features, level: float) -> Floats:
        residuals = np.abs(self._truth - self.held.values[0])
        size = independent_size(residuals, self._sample, level)
        parts = self._by_slot(features)
        return np.concatenate([plus_bounds(part, residuals, self._sample.weights, size, level) for part in parts])

    def sets(self, features: Features, level: float) -> Bools:
        """Romano, Sesia and Candès (2020): a class is in unless it looks stranger than most held-out rows did."""
        scores = None if self.held.scores is None else self.held.scores[0]
        own = self._strangeness(self.held.values[0], scores)[np.arange(len(self._truth)), self._truth]
        size = independent_size(own, self._sample, level)
        parts = self._by_slot(features)
        return np.concatenate([upper_rank(own - part, self._sample.weights, size, level) >= -1e-12 for part in parts])

    @cached_property
    def _truth(self) -> Array:
        return self.winner.study.data.target.values[self.held.rows]

    @cached_property
    def _sample(self) -> Sample:
        data, rows = self.winner.study.data, self.held.rows
        return Sample(np.ones(len(rows)) if data.weights is None else data.weights[rows], rows, data.units[rows])

    def _strangeness(self, labels: Array, scores: Floats | None) -> Floats:
        return strangeness(labels, scores, bool(self.held.probabilistic[0]), self.winner.study.data.target.n_classes)

    def _by_slot(self, features: Features) -> Iterator[Floats]:
        """For a few new rows at a time, what each slot's model says of them. Slots are on the last axis."""
        width, fold = max(self.winner.study.data.target.n_classes, 1), self.splits.split_of_slot
        for batch in chunks(features.shape[0], width * len(self.splits), BATCH_CELLS):
            by_fold = self._by_fold(take_rows(features, np.arange(batch.start, batch.stop)))
            for part in chunks(len(by_fold), width * len(fold), CACHE_CELLS):
                yield by_fold[part] if len(self.splits) == len(fold) else by_fold[part][..., fold]

    def _by_fold(self, features: Features) -> Floats:
        linear = linear_jackknife(self.winner, features) if len(self.splits) == len(self.held.rows) else None
        if linear is None:
            return np.stack([self._ask(index, features) for index in range(len(self.splits))], axis=-1)
        lines = linear.lines[self.held.rows]
        predicted = linear.inputs @ lines.T
        for index in np.flatnonzero(np.isnan(lines[:, 0])).tolist():
            predicted[:, index] = self._ask(index, features)
        return predicted

    def _ask(self, index: int, features: Features) -> Floats:
        data, train = self.winner.study.data, self.splits.train(index)
        model = self._kept[index] if index in self._kept else self.winner.fit_on(train)
        if len(self._kept) < MOST_MODELS_KEPT:
            self._kept[index] = model
        shown = features[:, train] if data.pairwise else features
        outputs: Outputs = read_outputs(model, shown, data.target, "probabilities")
        if data.target.classes is None:
            return outputs.values[0, 0]
        return self._strangeness(outputs.values[0, 0], None if outputs.scores is None else outputs.scores[0, 0])


def fold_models(winner: Winner, method: str) -> FoldModels:
    study, kept = winner.study, winner.choice.evidence.predictions
    if study.data.time is not None:
        raise InputError(f"`{method}` trains on later rows to predict earlier ones. With `time`, leave `method` out.")
    splits = _left_out(winner) if method == "jackknife+" else _folds(winner)
    if splits is kept.splits and study.data.task == "regression":
        return FoldModels(winner, kept.pick([winner.choice.winner]))
    held = study.only([winner.choice.winner]).predict(splits, keep_scores=True)
    if held.errors:
        raise InputError(f"`{winner.candidate.name}` cannot be fitted for `{method}`: {held.errors[0]}")
    return FoldModels(winner, held)


def _left_out(winner: Winner) -> Splits:
    """Each row in turn, or each group."""
    own, splits = winner.design.splits, from_fold_labels(winner.study.data.units[None])
    return own if len(own) == len(splits) and own.fingerprint == splits.fingerprint else splits


def _folds(winner: Winner) -> Splits:
    """The first repeat of the study's folds, or new ones when its splits do not test every row once."""
    study, own = winner.study, winner.design.splits
    if not isinstance(own, Complements) or not own.is_partition:
        return Folds(min(DEFAULT_FOLDS, study.data.n_units)).make(study.data, study.rng("cv+"))
    if own.repeats == 1:
        return own
    return Complements(own.n_rows, own.test_rows[: own.n_rows], own.offsets[: len(own) // own.repeats + 1], 1)
