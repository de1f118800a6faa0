"""A fitted model making new evidence, on rows that it has not seen."""

from dataclasses import replace

import numpy as np

from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.features import Features
from outsample.core.metric import Metric
from outsample.core.outputs import align_scores
from outsample.evidence.choice import Choice, only_candidate
from outsample.evidence.evidence import Evidence, without_features
from outsample.metrics.cuts import Cutting
from outsample.predicting.model import FittedModel


def score_model(
    model: FittedModel,
    features: Features,
    rows: Dataset,
    name: str,
    metric: Metric,
    seed: int,
    level: float,
    subject: str,
) -> Choice:
    """The model as the only candidate on these rows."""
    predictions = model.predictions(features)
    if predictions.scores is not None:  # the rows may hold a class that the model never saw
        seen, probabilistic = np.arange(model.target.n_classes), bool(predictions.probabilistic[0])
        scores = align_scores(predictions.scores, seen, rows.target.n_classes, probabilistic)
        predictions = replace(predictions, scores=scores)
    cutting = None if model.cut is None else Cutting(model.cut)
    evidence = Evidence(without_features(rows), predictions, (name,), metric, seed, level, subject, False, cutting)
    if metric.ranks_rows and not evidence.card.folds_with_pairs.any():
        raise InputError(f"The {metric.label} is undefined on test rows that hold one class. Name another metric.")
    if evidence.card.errors:
        unseen = rows.target.decode(np.arange(model.target.n_classes, rows.target.n_classes))
        why = f"they hold {listing(unseen)}, which it never saw" if len(unseen) else evidence.card.errors[0]
        raise InputError(f"The model cannot be scored on the {len(rows):,} test rows: {why}.")
    return only_candidate(evidence)
