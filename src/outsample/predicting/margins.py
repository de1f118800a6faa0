"""The default intervals and sets for new rows. Once learnt, they need the final model and no training rows."""

from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Array, Bools, Floats
from outsample.core.predictions import Predictions
from outsample.evidence.clustered import Sample
from outsample.evidence.evidence import HeldOut
from outsample.predicting.conformal import critical_score, strangeness
from outsample.predicting.spread import Spread, fit_spread


@dataclass(frozen=True, eq=False)
class Margins:
    """How far off each held-out row was: its error over the `spread`, or how unlikely its class looked.

    No bound is below `floor`. Sets are made `from_labels` when no class scores were kept for the held-out rows.
    """

    scores: Floats
    sample: Sample
    spread: Spread | None = None
    floor: float = -np.inf
    from_labels: bool = False

    def critical(self, level: float) -> float:
        return critical_score(self.scores, self.sample, level)

    def intervals(self, predicted: Floats, inputs: Floats | None, level: float) -> Floats:
        assert self.spread is not None
        centres = np.maximum(predicted, self.floor)
        half = self.critical(level) * self.spread(centres, inputs)
        return np.column_stack([np.maximum(centres - half, self.floor), centres + half])

    def sets(self, predictions: Predictions, n_classes: int, level: float) -> Bools:
        scores = None if self.from_labels or predictions.scores is None else predictions.scores[0]
        behind = _behind_prediction(predictions.values[0], scores, bool(predictions.probabilistic[0]), n_classes)
        return behind <= self.critical(level)


def class_margins(held: HeldOut) -> Margins:
    scores = _behind_prediction(held.values, held.scores, held.probabilistic, held.target.n_classes)
    return Margins(scores[np.arange(len(scores)), held.target.values], held.sample, from_labels=held.scores is None)


def error_margins(held: HeldOut, inputs: Floats | None, floor: float) -> Margins:
    """`inputs` is what the final estimator sees of each training row, if the spread may depend on that."""
    centres = np.maximum(held.values, floor)
    errors = np.abs(held.target.values - centres)
    spread, scores = fit_spread(errors, centres, None if inputs is None else inputs[held.rows], held.sample)
    return Margins(scores, held.sample, spread, floor)


def _behind_prediction(labels: Array, scores: Floats | None, probabilistic: bool, n_classes: int) -> Floats:
    """The predicted class scores 0, so it is in every set, and the rank allows for that."""
    return strangeness(labels, scores, probabilistic, n_classes) * (labels[:, None] != np.arange(n_classes))
