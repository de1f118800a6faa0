"""Reading a fitted estimator's predictions, aligned to the classes of the whole data."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.pipeline import Pipeline

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.features import Features, private_copy
from outsample.core.notes import Note, Warned
from outsample.core.predictions import ScoreKind
from outsample.core.step import Estimator
from outsample.core.target import Target

LOWEST_DECISION = -1e300  # for a class that the model never saw; finite, so that it is not taken for a failure

# These predict the most probable class, so one call gives both answers.
_PREDICT_MOST_PROBABLE = frozenset(
    {
        "sklearn.ensemble._forest.ExtraTreesClassifier",
        "sklearn.ensemble._forest.RandomForestClassifier",
        "sklearn.naive_bayes.GaussianNB",
        "sklearn.neighbors._classification.KNeighborsClassifier",
        "sklearn.tree._classes.DecisionTreeClassifier",
    }
)
# Of two classes, these predict the second unless the decision value is negative. Asking twice is slow.
_PREDICT_BY_SIGN = frozenset({"sklearn.svm._classes.NuSVC", "sklearn.svm._classes.SVC"})


@dataclass(frozen=True, eq=False)
class Outputs:
    """Predictions of some candidates for some slots.

    Attributes
    ----------
    values : candidates x targets x slots. Numbers, or class codes.
    scores : candidates x targets x slots x classes. Probabilities if `probabilistic`, else decision values
        (for two classes, minus and plus the decision function).
    declined : the candidates, by position, whose entries are not to be used, each with the reason.
    single : whether the estimator gives its scores in single precision, which moves the clip of a log loss.
    """

    values: Array
    scores: Floats | None = None
    probabilistic: bool = True
    declined: dict[int, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    warned: tuple[Warned, ...] = ()
    single: bool = False


def stack(parts: Sequence[Outputs], axis: int) -> Outputs:
    """Join outputs along the candidate (0), target (1) or slot (2) axis."""
    if len(parts) == 1:
        return parts[0]
    scores = [part.scores for part in parts if part.scores is not None]
    starts = np.cumsum([0] + [len(part.values) if axis == 0 else 0 for part in parts]).tolist()
    return Outputs(
        np.concatenate([part.values for part in parts], axis),
        np.concatenate(scores, axis) if len(scores) == len(parts) else None,
        parts[0].probabilistic,
        {start + at: why for start, part in zip(starts, parts, strict=False) for at, why in part.declined.items()},
        tuple(note for part in parts for note in part.notes),
        tuple(warning for part in parts for warning in part.warned),
        any(part.single for part in parts),
    )


def read_outputs(model: Estimator, X: Features, target: Target, wanted: ScoreKind | None) -> Outputs:
    """Ask a fitted model about `X`. It gives the other kind of score when it lacks the wanted one.

    Each question gets its own copy of `X`, because a pipeline with `copy=False` transforms it in place.
    """
    scores, probabilistic = _read_scores(model, X, target, wanted) if wanted and target.n_classes else (None, True)
    single = scores is not None and scores.dtype == np.float32
    final = type(final_estimator(model))
    name = f"{final.__module__}.{final.__name__}"
    if scores is not None and name in _PREDICT_MOST_PROBABLE:
        values = scores.argmax(axis=-1)
    elif scores is not None and name in _PREDICT_BY_SIGN and target.n_classes == 2 and not probabilistic:
        first, second = target.encode(model.classes_)
        values = np.where(scores[:, second] >= 0, second, first)
    else:
        values = target.encode(model.predict(private_copy(X)))
    if values.size != X.shape[0]:
        raise ValueError(f"it gave predictions of shape {values.shape} for {X.shape[0]} rows")
    scores = None if scores is None else scores.astype(np.float64, copy=False)[None, None]
    return Outputs(values.reshape(1, 1, -1), scores, probabilistic, single=single)


def final_estimator(model: Estimator) -> Estimator:
    return final_estimator(model.steps[-1][1]) if type(model) is Pipeline else model


def align_scores(scores: Floats, seen: Ints, n_classes: int, probabilistic: bool) -> Floats:
    """Spread columns for the `seen` classes over all the classes."""
    if np.array_equal(seen, np.arange(n_classes)):
        return scores
    aligned = np.full((*scores.shape[:-1], n_classes), 0.0 if probabilistic else LOWEST_DECISION)
    aligned[..., seen] = scores
    return aligned


def _read_scores(model: Estimator, X: Features, target: Target, wanted: ScoreKind) -> tuple[Floats | None, bool]:
    methods = ("predict_proba", "decision_function")[:: 1 if wanted == "probabilities" else -1]
    method = next((name for name in methods if hasattr(model, name)), None)
    if method is None:
        return None, False
    probabilistic = method == "predict_proba"
    scores = np.asarray(getattr(model, method)(private_copy(X)))
    scores = scores if probabilistic and scores.dtype == np.float32 else scores.astype(np.float64, copy=False)
    if scores.ndim == 1:
        scores = np.column_stack([1 - scores if probabilistic else -scores, scores])
    seen = target.encode(model.classes_) if hasattr(model, "classes_") else np.arange(target.n_classes)
    if scores.shape[1] != len(seen):
        return None, False  # one-against-one decision values say nothing about a single class
    return align_scores(scores, seen, target.n_classes, probabilistic), probabilistic
