"""A fitted estimator, with all that it takes to use it on new rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from outsample.core.arrays import Bools, Floats
from outsample.core.errors import InputError
from outsample.core.features import Features, as_features, as_pandas, is_frame, private_copy
from outsample.core.inputs import matching_columns
from outsample.core.later import Later, resolved
from outsample.core.outputs import read_outputs
from outsample.core.predictions import Predictions, single
from outsample.core.splits import all_rows
from outsample.core.step import Estimator
from outsample.core.target import Target
from outsample.engine.work import describe
from outsample.metrics.cuts import labels_at
from outsample.models.thresholded import Thresholded
from outsample.predicting.margins import Margins
from outsample.reading.habits import Habits


@dataclass(frozen=True, eq=False)
class FittedModel:
    """It holds no rows and no held-out predictions.

    Attributes
    ----------
    source : the estimator. A saved one is loaded on first use, so that the results open even when it does not.
    target : the classes and the name of the target.
    names : the training table's columns, or None if it was no frame. It had `width` of them, if that is known.
    used : the columns that the model reads.
    habits : how the training columns were written.
    cut : the score from which a case is called positive, if that is not left to the estimator.
    margins : what the bounds are made from.
    """

    source: Estimator | Later[Estimator]
    target: Target
    names: tuple[Hashable, ...] | None
    width: int | None
    used: tuple[Hashable, ...]
    habits: Habits | None = None
    cut: float | None = None
    margins: Margins | Later[Margins] | None = None

    @property
    def estimator(self) -> Estimator:
        """As it was fitted. Its own `predict` knows nothing of the cut."""
        return resolved(self.source)

    @cached_property
    def with_cut(self) -> Estimator:
        """An estimator that predicts what this does."""
        if self.cut is None or self.target.classes is None:
            return self.estimator
        return Thresholded(self.estimator, threshold=self.cut, pos_label=self.target.classes[self.target.positive])

    def respelled(self, X: Any) -> Any:
        """`read_table` keeps each file's commonest spelling of a label. Any other table is left as it is."""
        was_read = isinstance(X, pd.DataFrame) and "written" in X.attrs
        return self.habits.respelled(X) if self.habits is not None and was_read else X

    def features(self, X: Any) -> Features:
        """New rows, in the form of the rows that the model was fitted on. Every new row passes through here."""
        X = as_features(self.respelled(X))
        if self.names is None:
            return X if self.width is None else matching_columns(X, None, self.width)
        if is_frame(X) and len(self.used) < len(self.names):
            return as_pandas(matching_columns(X, list(self.used), None)).reindex(columns=list(self.names))
        return matching_columns(X, list(self.names), self.width)

    def predictions(self, features: Features) -> Predictions:
        """The values or class codes, after the cut, and the class scores."""
        estimator = self.estimator
        try:
            outputs = read_outputs(estimator, features, self.target, "probabilities")
        except (ValueError, KeyError) as error:
            raise InputError(f"The model cannot predict these rows: {describe(error)}") from error
        values, scores = outputs.values[0, 0], None if outputs.scores is None else outputs.scores[0, 0]
        if self.cut is not None and scores is not None and self.target.positive is not None:
            values = labels_at(self.cut, scores[:, self.target.positive], self.target.positive)
        return single(all_rows(len(values)), values, scores, outputs.probabilistic and scores is not None, "refit")

    def intervals(self, features: Features, level: float) -> Floats:
        """Rows x (low, high)."""
        margins, centres = self.learnt_margins, self.predictions(features).values[0]
        needs_inputs = margins.spread is not None and len(margins.spread.slopes)
        inputs = np.asarray(final_inputs(self.estimator, features), dtype=np.float64) if needs_inputs else None
        return margins.intervals(centres, inputs, level)

    def sets(self, features: Features, level: float) -> Bools:
        """Rows x classes: which are in each set."""
        return self.learnt_margins.sets(self.predictions(features), self.target.n_classes, level)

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
