"""The default intervals and sets for new rows. Once learnt, they need the final model and no training rows."""

from dataclasses import dataclass

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.predictions import Predictions
from outsample.evidence.clustered import Sample
from outsample.evidence.evidence import HeldOut
from outsample.predicting.conformal import critical_score, strangeness
from outsample.predicting.spread import Spread, fit_spread


@dataclass(frozen=True, eq=False)
class Margins:
    """How far off each held-out row was: its error over the `spread`, or how unlikely its class looked.

    No bound is below `floor`. Sets are made `from_labels` when no class scores were kept for the held-out rows.
    `classes` holds each row's true class, since each class is ranked on its own.
    """

    scores: Floats
    sample: Sample
    spread: Spread | None = None
    floor: float = -np.inf
    from_labels: bool = False
    classes: Ints | None = None

    def critical(self, level: float) -> float:
        return critical_score(self.scores, self.sample, level)

    def critical_by_class(self, n_classes: int, level: float) -> Floats:
        """A class with too few held-out rows to rank is in every set."""
        parts = (np.asarray(self.classes == code) for code in range(n_classes))
        return np.array([critical_score(self.scores[own], self.sample.take(own), level) for own in parts])

    def covered(self, level: float) -> Bools:
        """Which held-out rows lie within their own bounds."""
        if self.classes is None:
            return self.scores <= self.critical(level)
        return self.scores <= self.critical_by_class(self.classes.max() + 1, level)[self.classes]

    def intervals(self, predicted: Floats, inputs: Floats | None, level: float) -> Floats:
        assert self.spread is not None
        centres = np.maximum(predicted, self.floor)
        half = self.critical(level) * self.spread(centres, inputs)
        return np.column_stack([np.maximum(centres - half, self.floor), centres + half])

    def sets(self, predictions: Predictions, n_classes: int, level: float) -> Bools:
        scores = None if self.from_labels or predictions.scores is None else predictions.scores[0]
        behind = _behind_prediction(predictions.values[0], scores, bool(predictions.probabilistic[0]), n_classes)
        return (behind <= self.critical_by_class(n_classes, level)) | certain_members(predictions, n_classes)


def class_margins(held: HeldOut) -> Margins:
    scores = _behind_prediction(held.values, held.scores, held.probabilistic, held.target.n_classes)
    truth = held.target.values
    return Margins(scores[np.arange(len(scores)), truth], held.sample, from_labels=held.scores is None, classes=truth)


def certain_members(predictions: Predictions, n_classes: int) -> Bools:
    """Rows x classes: the predicted class and the likeliest, which a threshold can make two."""
    scores = None if predictions.scores is None else predictions.scores[0]
    return _predicted_or_likeliest(predictions.values[0], scores, n_classes)


def error_margins(held: HeldOut, inputs: Floats | None, floor: float) -> Margins:
    """`inputs` is what the final estimator sees of each training row, if the spread may depend on that."""
    centres = np.maximum(held.values, floor)
    errors = np.abs(held.target.values - centres)
    spread, scores = fit_spread(errors, centres, None if inputs is None else inputs[held.rows], held.sample)
    return Margins(scores, held.sample, spread, floor)


def _behind_prediction(labels: Array, scores: Floats | None, probabilistic: bool, n_classes: int) -> Floats:
    """The classes that are in every set score 0, so the rank allows for them."""
    return strangeness(labels, scores, probabilistic, n_classes) * ~_predicted_or_likeliest(labels, scores, n_classes)


def _predicted_or_likeliest(labels: Array, scores: Floats | None, n_classes: int) -> Bools:
    likeliest = labels if scores is None else scores.argmax(axis=1)
    return (labels[:, None] == np.arange(n_classes)) | (likeliest[:, None] == np.arange(n_classes))
