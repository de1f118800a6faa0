"""A fitted estimator, with all that it takes to use it on new rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline

from outsample.core.arrays import Bools, Floats
from outsample.core.errors import InputError
from outsample.core.features import Features, as_pandas, is_frame, private_copy, with_levels
from outsample.core.inputs import matching_columns
from outsample.core.later import Later, resolved
from outsample.core.outputs import read_outputs
from outsample.core.predictions import Predictions, single
from outsample.core.splits import all_rows
from outsample.core.step import Estimator
from outsample.core.target import Target
from outsample.engine.work import describe
from outsample.metrics.cuts import labels_at
from outsample.models.thresholded import FractionLabels, Thresholded
from outsample.predicting.caution import Cautions, weigh
from outsample.predicting.margins import Margins
from outsample.reading.description import UNKNOWN, Description, without_attrs
from outsample.reading.new_rows import as_described, as_table

MOVED_PROBABILITY = 0.1  # by which an unusual cell must be able to move a row, to get a caution


@dataclass(frozen=True, eq=False)
class FittedModel:
    """It holds no rows and no held-out predictions.

    Attributes
    ----------
    source : the estimator. A saved one is loaded on first use, so that the results open even when it does not.
    target : the classes and the name of the target.
    names : the training table's columns, or None if it was no frame. It had `width` of them, if that is known.
    used : the columns that the model reads.
    description : what the training columns were like, if that is known.
    cut : the score from which a case is called positive, if that is not left to the estimator.
    margins : what the bounds are made from.
    """

    source: Estimator | Later[Estimator]
    target: Target
    names: tuple[Hashable, ...] | None
    width: int | None
    used: tuple[Hashable, ...]
    description: Description | Later[Description] | None = None
    cut: float | None = None
    margins: Margins | Later[Margins] | None = None

    @property
    def estimator(self) -> Estimator:
        """As it was fitted. Its own `predict` knows nothing of the cut."""
        return resolved(self.source)

    @cached_property
    def with_cut(self) -> Estimator:
        """An estimator that predicts what this does."""
        estimator = self.estimator
        if self.cut is not None and self.target.classes is not None:
            estimator = Thresholded(estimator, threshold=self.cut, pos_label=self.target.classes[self.target.positive])
        return FractionLabels(estimator) if self.target.fractions else estimator

    @property
    def columns(self) -> Description:
        return UNKNOWN if self.description is None else resolved(self.description)

    def respelled(self, X: Any) -> Features:
        """A table of cases with all its columns, and with the model's own and the target as in training."""
        X = as_table(X, self.names, self.width)
        return as_described(as_described(X, self.columns), self.columns.target or UNKNOWN) if is_frame(X) else X

    def features(self, X: Any) -> Features:
        """New rows, in the form of the rows that the model was fitted on. Every new row passes through here."""
        X = as_table(X, self.names, self.width)
        if self.names is None:
            return as_described(X if self.width is None else matching_columns(X, None, self.width), self.columns)
        if not is_frame(X):
            return as_described(matching_columns(X, list(self.names), self.width), self.columns)
        X = as_described(X, self.columns)
        X = without_attrs(X) if isinstance(X, pd.DataFrame) else X
        if len(self.used) < len(self.names):
            return as_pandas(matching_columns(X, list(self.used), None)).reindex(columns=list(self.names))
        return matching_columns(X, list(self.names), self.width)

    def with_levels(self, features: Features) -> Features:
        """With the training categories, for an estimator that relies on their codes."""
        levels = {name: known.levels for name, known in self.columns.columns.items() if known.levels}
        return with_levels(features, levels) if levels and isinstance(features, pd.DataFrame) else features

    def predictions(self, features: Features) -> Predictions:
        """The values or class codes, after the cut, and the class scores."""
        estimator = self.estimator
        try:
            outputs = read_outputs(estimator, self.with_levels(features), self.target, "probabilities")
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"The model cannot predict these rows: {describe(error)}") from error
        values, scores = outputs.values[0, 0], None if outputs.scores is None else outputs.scores[0, 0]
        if self.cut is not None and scores is not None and self.target.positive is not None:
            values = labels_at(self.cut, scores[:, self.target.positive], self.target.positive)
        return single(all_rows(len(values)), values, scores, outputs.probabilistic and scores is not None, "refit")

    def cautions(self, features: Features) -> Cautions:
        """Which rows are unlike the training rows, in a column that matters to them."""
        if not self.columns.names or sparse.issparse(features):
            return Cautions.none(features.shape[0])
        return weigh(without_attrs(as_pandas(features)), self.columns, self._responses)

    def intervals(
        self, features: Features, level: float, predictions: Predictions | None = None, cautions: Cautions | None = None
    ) -> Floats:
        """Rows x (low, high), NaN for a row with a caution. Pass what you have of these rows already."""
        predicted = (predictions or self.predictions(features)).values[0]
        return self.allowing(
            self._usual_bounds(features, predicted, level), predicted, cautions or self.cautions(features), level
        )

    def allowing(self, bounds: Floats, predicted: Floats, cautions: Cautions, level: float) -> Floats:
        """Bounds by any method, stretched to hold the prediction and to allow for unusual cells."""
        bounds = np.column_stack([np.minimum(bounds[:, 0], predicted), np.maximum(bounds[:, 1], predicted)])
        floor = self.learnt_margins.floor if cautions.shifts.any() else -np.inf  # the margins take time to learn
        return cautions.allowing(bounds, predicted, floor, level)

    def sets(
        self, features: Features, level: float, predictions: Predictions | None = None, cautions: Cautions | None = None
    ) -> Bools:
        """Rows x classes: which are in each set. A row with a caution has them all."""
        inside = self.learnt_margins.sets(predictions or self.predictions(features), self.target.n_classes, level)
        return inside | (cautions or self.cautions(features)).raised[:, None]

    def _usual_bounds(self, features: Features, predicted: Floats, level: float) -> Floats:
        margins, inputs = self.learnt_margins, None
        if margins.spread is not None and len(margins.spread.slopes):
            inputs = np.asarray(final_inputs(self.estimator, self.with_levels(features)), dtype=np.float64)
        return margins.intervals(predicted, inputs, level)

    def _responses(self, table: pd.DataFrame) -> tuple[Floats, Floats]:
        """Rows x outputs, and for each row the distance within which a change of them does not matter."""
        predictions = self.predictions(table if self.names else table.to_numpy())
        values = predictions.values[0]
        if self.target.classes is None:
            margins = self.learnt_margins
            typical_error = margins.intervals(values, None, 0.5)[:, 1] - np.maximum(values, margins.floor)
            return values[:, None], typical_error
        scores = predictions.scores[0] if predictions.scores is not None and predictions.probabilistic[0] else None
        shares = np.eye(self.target.n_classes)[values] if scores is None else scores
        return shares / np.sqrt(2), np.full(len(values), MOVED_PROBABILITY)

    @property
    def learnt_margins(self) -> Margins:
        assert self.margins is not None
        return resolved(self.margins)


def transformers(model: Estimator) -> list[Estimator]:
    """The steps ahead of the final estimator."""
    return _steps(model)[:-1]


def final_inputs(model: Estimator, features: Features) -> Features:
    """What the final estimator is shown of these rows."""
    for step in transformers(model):
        features = step.transform(private_copy(features))
    return features


def _steps(model: Estimator) -> list[Estimator]:
    if type(model) is not Pipeline:
        return [] if model is None or isinstance(model, str) else [model]
    return [part for _, step in model.steps for part in _steps(step)]
