"""The winner of a choice, fitted on all rows."""

import math
import warnings
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from outsample.core.arrays import Floats, Ints
from outsample.core.candidate import Candidate
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import column_names, is_frame, numeric_matrix
from outsample.core.later import Later
from outsample.core.schemes import Design
from outsample.core.step import Estimator
from outsample.engine.work import describe
from outsample.evidence.choice import Choice
from outsample.fitting.study import Study
from outsample.metrics.cuts import require_cut
from outsample.models.columns import columns_read
from outsample.predicting.equation import Equation, equation
from outsample.predicting.margins import Margins, class_margins, error_margins
from outsample.predicting.model import FittedModel, final_inputs
from outsample.reading.description import describe_columns

MOST_INPUTS = 150
MOST_INPUT_CELLS = 30_000_000


@dataclass(frozen=True, eq=False)
class Winner:
    """A choice with the rows and candidates behind it, which any further fit needs. The study owns its rows."""

    study: Study
    design: Design
    choice: Choice
    estimator: Estimator

    @property
    def candidate(self) -> Candidate:
        return self.study.candidates[self.choice.winner]

    @property
    def columns(self) -> list[Hashable]:
        """The columns that the model reads."""
        names = column_names(self.study.data.X)
        return columns_read(self.estimator, names) if self.candidate.named_family else names

    def fit_on(self, rows: Ints) -> Estimator:
        """The winner fitted on some of the rows, as it was in a split."""
        data = self.study.data
        weights = None if data.weights is None else data.weights[rows]
        with warnings.catch_warnings(action="ignore"):
            return self.candidate.fit(data.features(rows, rows), data.target.labels[rows], weights, data.rows[rows])

    def model(self) -> FittedModel:
        data = self.study.data
        names, used = column_names(data.X), self.columns
        return FittedModel(
            self.estimator,
            data.target.take(np.arange(0)),
            tuple(names) if is_frame(data.X) else None,
            len(names),
            tuple(used),
            Later(partial(describe_columns, data, used, self.candidate.named_family)),
            self.choice.held_out.cut if self.study.cutting else None,
            Later(self._margins),
        )

    def _margins(self) -> Margins:
        target = self.study.data.target
        if target.classes is not None:
            return class_margins(self.choice.held_out)
        return error_margins(self.choice.held_out, self._inputs(), 0.0 if target.values.min() >= 0 else -np.inf)

    def _inputs(self) -> Floats | None:
        """What the final estimator sees, when that is a modest table of numbers."""
        data = self.study.data
        with suppress(AttributeError, TypeError, ValueError):  # a transformer may serve only the rows it is fitting
            width = np.shape(final_inputs(self.estimator, data.features(np.arange(1), np.arange(len(data)))))[-1]
            if not data.pairwise and width <= MOST_INPUTS and width * len(data) <= MOST_INPUT_CELLS:
                inputs = numeric_matrix(final_inputs(self.estimator, data.X))
                return None if inputs is None else inputs.astype(np.float64, copy=False)
        return None


def crown(study: Study, design: Design, choice: Choice) -> Winner:
    """Fit the winner on a copy of the rows, so that nothing later depends on the caller's arrays."""
    if study.cutting and choice.held_out.scores is None:
        raise InputError("A `threshold` needs probabilities or decision values, and the chosen model gives neither.")
    if study.cutting:
        require_cut(study.cutting.value, choice.evidence.predictions.pick([choice.winner]))
    study = study.owning_rows()
    return Winner(study, design, choice, fit_on_all(study.data, study.candidates[choice.winner]))


def fit_on_all(data: Dataset, candidate: Candidate) -> Estimator:
    try:
        with warnings.catch_warnings(action="ignore"):  # the notes already hold the folds' warnings
            return candidate.fit(data.X, data.target.labels, data.weights, data.rows)
    except Exception as error:
        raise InputError(f"`{candidate.name}` won, but cannot be fitted on all rows: {describe(error)}") from error


def winner_equation(study: Study, candidate: Candidate, estimator: Estimator) -> Equation:
    data = study.data
    blocks = None if data.groups is None else data.units
    if blocks is None and data.time is not None:  # errors close in time are alike
        blocks = data.time * round(math.sqrt(data.time.max() + 1)) // (data.time.max() + 1)
    return equation(estimator, data, candidate.named_family, study.confidence_level, blocks)
