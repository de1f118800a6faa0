"""The winner of a choice, refitted on all rows and ready for new ones."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from outsample.core.arrays import Array, Ints
from outsample.core.candidate import Candidate
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import Features, as_features, as_pandas, column_names, is_frame, private_copy
from outsample.core.inputs import matching_columns
from outsample.core.outputs import read_outputs
from outsample.core.predictions import Predictions, single
from outsample.core.splits import all_rows
from outsample.core.step import Estimator
from outsample.engine.work import describe
from outsample.evidence.threshold import Threshold, assess_cut, balanced_cut
from outsample.fitting.choice import Choice
from outsample.fitting.study import Study


@dataclass(frozen=True)
class Deferred:
    """A saved model, loaded on first use so that the results open even when it does not."""

    load: Callable[[], Estimator]


@dataclass(frozen=True, eq=False)
class Chosen:
    study: Study
    choice: Choice
    fitted: Estimator | Deferred
    threshold: Threshold | None
    wanted_threshold: str | float | None = "auto"

    @cached_property
    def model(self) -> Estimator:
        return self.fitted.load() if isinstance(self.fitted, Deferred) else self.fitted

    @property
    def candidate(self) -> Candidate:
        return self.study.candidates[self.choice.winner]

    @property
    def columns(self) -> list[Any]:
        """The columns that the model reads."""
        return self.study.data.columns if self.candidate.named_family else column_names(self.study.data.X)

    @property
    def transformers(self) -> list[Estimator]:
        """The fitted steps ahead of the final estimator."""
        return _steps(self.model)[:-1]

    @property
    def has_rows(self) -> bool:
        """False for a saved run, which keeps the names of the columns only."""
        return self.study.data.X.shape[0] > 0

    def require_rows(self, what: str) -> None:
        if not self.has_rows:
            raise InputError(f"{what} needs the training rows, which a saved run does not hold. Run `select` again.")

    def fit_on(self, rows: Ints) -> Estimator:
        """The winner fitted on some of the rows, as it was in a split."""
        data = self.study.data
        weights = None if data.weights is None else data.weights[rows]
        with warnings.catch_warnings(action="ignore"):
            return self.candidate.fit(data.features(rows, rows), data.target.labels[rows], weights)

    def final_inputs(self, features: Features) -> Features:
        """What the final estimator is shown of these rows."""
        for step in self.transformers:
            features = step.transform(private_copy(features))
        return features

    def features(self, X: Any) -> Features:
        """New rows, in the form of the rows that the model was fitted on."""
        own, X = self.study.data.X, as_features(X)
        names = column_names(own)
        if is_frame(own) and is_frame(X) and len(self.columns) < len(names):
            return as_pandas(matching_columns(X, self.columns, None)).reindex(columns=names)
        return matching_columns(X, names if is_frame(own) else None, len(names))

    def predictions(self, features: Features) -> Predictions:
        """The model's values or class codes, after the threshold, and its class scores."""
        model = self.model
        try:
            outputs = read_outputs(model, features, self.study.data.target, "probabilities")
        except ValueError as error:
            raise InputError(f"The model cannot predict these rows: {describe(error)}") from error
        scores = None if outputs.scores is None else outputs.scores[0, 0]
        values = self.cut(outputs.values[0, 0], scores)
        return single(all_rows(len(values)), values, scores, outputs.probabilistic and scores is not None, "refit")

    def cut(self, values: Array, scores: Array | None) -> Array:
        """The labels under the threshold, if there is one."""
        positive = self.study.data.target.positive
        if self.threshold is None or scores is None or positive is None:
            return values
        return np.where(scores[..., positive] >= self.threshold.value, positive, 1 - positive)


def _steps(model: Estimator) -> list[Estimator]:
    if type(model) is not Pipeline:
        return [] if model is None or isinstance(model, str) else [model]
    return [part for _, step in model.steps for part in _steps(step)]


def check_threshold(threshold: Any, data: Dataset) -> None:
    if threshold is None or (isinstance(threshold, str) and threshold == "auto"):
        return
    if isinstance(threshold, bool) or not isinstance(threshold, Real):
        raise InputError(f"`threshold` must be 'auto', a number or None, not {threshold!r}.")
    if data.target.n_classes != 2:
        raise InputError("A `threshold` applies only to a target with two classes.")


def refit_winner(study: Study, choice: Choice, threshold: Any = "auto") -> Chosen:
    model = fit_winner(study.data, study.candidates[choice.winner])
    return Chosen(study, choice, model, _threshold(study, choice, threshold), threshold)


def fit_winner(data: Dataset, candidate: Candidate) -> Estimator:
    try:
        with warnings.catch_warnings(action="ignore"):  # the notes already hold the folds' warnings
            return candidate.fit(data.X, data.target.labels, data.weights)
    except Exception as error:
        raise InputError(f"`{candidate.name}` won, but cannot be fitted on all rows: {describe(error)}") from error


def _threshold(study: Study, choice: Choice, wanted: Any) -> Threshold | None:
    card, positive = choice.card, study.data.target.positive
    automatic = isinstance(wanted, str)
    if wanted is None or positive is None or (automatic and not study.metric.ranks_rows):
        return None
    if card.predictions.scores is None or np.isnan(card.predictions.scores[choice.winner]).any():
        raise InputError("A `threshold` needs probabilities or decision values, and the chosen model gives neither.")
    scores, is_positive = card.predictions.scores[choice.winner, :, positive], card.target.values == positive
    cut = balanced_cut(scores, is_positive, card.slot_weights) if automatic else float(wanted)
    if cut is None:
        return None
    return assess_cut(cut, scores, is_positive, card.slot_weights, bool(card.predictions.probabilistic[choice.winner]))
