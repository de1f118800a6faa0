"""The default intervals and sets for new rows. Once made, they need the final model and no training rows."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Array, Bools, Floats
from outsample.core.features import Features, numeric_matrix
from outsample.core.predictions import Predictions
from outsample.evidence.clustered import Sample
from outsample.predicting.conformal import critical_score, strangeness
from outsample.predicting.spread import Spread, fit_spread
from outsample.selection.chosen import Chosen
from outsample.selection.held_out import held_out

MOST_INPUTS = 150
MOST_INPUT_CELLS = 30_000_000


@dataclass(frozen=True, eq=False)
class Margins:
    """How far off each held-out row was: its error over the `spread`, or how unlikely its class looked.

    No bound is below `floor`.
    """

    scores: Floats
    sample: Sample
    spread: Spread | None = None
    floor: float = -np.inf

    def critical(self, level: float) -> float:
        return critical_score(self.scores, self.sample, level)


def learn_margins(chosen: Chosen) -> Margins:
    held, target = held_out(chosen), chosen.study.data.target
    if target.classes is not None:
        scores = _behind_prediction(held.values, held.scores, held.probabilistic, target.n_classes)
        return Margins(scores[np.arange(len(scores)), held.target.values], held.sample)
    floor = 0.0 if target.values.min() >= 0 else -np.inf
    centres, inputs = np.maximum(held.values, floor), _training_inputs(chosen)
    errors = np.abs(held.target.values - centres)
    spread, scores = fit_spread(errors, centres, None if inputs is None else inputs[held.rows], held.sample)
    return Margins(scores, held.sample, spread, floor)


def adaptive_intervals(chosen: Chosen, margins: Margins, features: Features, level: float) -> Floats:
    assert margins.spread is not None
    centres = np.maximum(chosen.predictions(features).values[0], margins.floor)
    inputs = np.asarray(chosen.final_inputs(features), dtype=np.float64) if len(margins.spread.slopes) else None
    half = margins.critical(level) * margins.spread(centres, inputs)
    return np.column_stack([np.maximum(centres - half, margins.floor), centres + half])


def adaptive_sets(chosen: Chosen, margins: Margins, predictions: Predictions, level: float) -> Bools:
    """Rows x classes: which are in each set."""
    held = held_out(chosen)
    scores = None if held.scores is None or predictions.scores is None else predictions.scores[0]
    behind = _behind_prediction(predictions.values[0], scores, held.probabilistic, held.target.n_classes)
    return behind <= margins.critical(level)


def _behind_prediction(labels: Array, scores: Floats | None, probabilistic: bool, n_classes: int) -> Floats:
    """The predicted class scores 0, so it is in every set, and the rank allows for that."""
    return strangeness(labels, scores, probabilistic, n_classes) * (labels[:, None] != np.arange(n_classes))


def _training_inputs(chosen: Chosen) -> Floats | None:
    """What the final estimator sees, when that is a modest table of numbers."""
    data = chosen.study.data
    with suppress(AttributeError, TypeError, ValueError):  # a transformer may serve only the rows it is fitting
        width = np.shape(chosen.final_inputs(data.features(np.arange(1), np.arange(len(data)))))[-1]
        if not data.pairwise and width <= MOST_INPUTS and width * len(data) <= MOST_INPUT_CELLS:
            inputs = numeric_matrix(chosen.final_inputs(data.X))
            return None if inputs is None else inputs.astype(np.float64, copy=False)
    return None
