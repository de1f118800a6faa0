"""A chosen model's study as plain records, without its rows or estimators, and back."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from outsample.core.candidate import Base, Candidate
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import column_names, is_frame
from outsample.core.metric import Metric
from outsample.core.schemes import is_given
from outsample.core.splits import Complements, Listed, Splits
from outsample.core.step import Estimator
from outsample.engine.job import Options
from outsample.fitting.choice import Choice
from outsample.fitting.crowding import crowding
from outsample.fitting.study import Study
from outsample.metrics.lookup import find_metric
from outsample.metrics.scorecard import Scorecard
from outsample.render.result import plain
from outsample.runs.codec import Codec
from outsample.selection.chosen import Chosen, Deferred

Record = dict[str, Any]
SCORES = ("cv", "se", "fold_scores", "errors")


@dataclass(frozen=True, eq=False)
class SavedCandidate(Candidate):
    """Only the winner's `recipe` is kept."""

    recipe: Callable[[], Estimator] | None = None

    def build(self) -> Estimator:
        assert self.recipe is not None
        return self.recipe()


def chosen_record(chosen: Chosen) -> Record:
    study, choice, X = chosen.study, chosen.choice, chosen.study.data.X
    splits, scheme = _plain_splits(choice.design.splits), choice.design.scheme
    metric = _metric_record(study.metric)
    return {
        "columns": {"names": column_names(X) if is_frame(X) else None, "shape": X.shape[1:]},
        "data": replace(study.data, X=None),
        "locked": study.locked and replace(study.locked, X=None),
        "candidates": list(map(_candidate_record, study.candidates)),
        "metric": metric,
        "seed": study.seed,
        "confidence_level": study.confidence_level,
        "notes": study.notes,
        "design": replace(
            choice.design, splits=splits, scheme=[] if is_given(scheme) and not isinstance(scheme, str) else scheme
        ),
        "predictions": replace(choice.card.predictions, splits=splits),
        "scores": {name: getattr(choice.card, name) for name in SCORES},
        # The user's own metric cannot be stored, so its scores under the bootstrap draws are.
        "rescored": {} if metric["known_as"] else _computed_arrays(choice.rescored),
        "rule": choice.rule,
        "winner": choice.winner,
        "crowding": crowding(study, choice),
        "threshold": chosen.threshold,
        "wanted_threshold": chosen.wanted_threshold,
    }


def chosen_from(record: Record, model: Deferred, recipe: Callable[[], Estimator]) -> Chosen:
    names, shape = record["columns"]["names"], record["columns"]["shape"]
    X = np.empty((0, *shape)) if names is None else pd.DataFrame(columns=pd.Index(names, tupleize_cols=False))
    data, locked = replace(record["data"], X=X), record["locked"] and replace(record["locked"], X=X)
    base, metric, seed = Base(BaseEstimator(), frozenset()), _metric_from(record["metric"]), record["seed"]
    candidates = [
        SavedCandidate(base=base, settings={}, recipe=recipe if position == record["winner"] else None, **fields)
        for position, fields in enumerate(record["candidates"])
    ]
    study = Study(data, candidates, metric, seed, record["confidence_level"], Options(), record["notes"], locked)
    card = Scorecard(data, record["predictions"], metric)
    vars(card).update({name: record["scores"][name] for name in SCORES})
    winner = record["winner"]
    choice = Choice(record["design"], card, record["rule"], winner, seed, {winner: record["crowding"]})
    if record["rescored"]:
        vars(choice.rescored).update(record["rescored"])
    return Chosen(study, choice, model, record["threshold"], record["wanted_threshold"])


def rows_digest(data: Dataset, columns: list[Any]) -> str:
    """Equal for the same targets, weights and cells in these columns. It gives none of them away."""
    digest = hashlib.sha256(data.target.values.astype(np.float64).tobytes())
    parts = [data.X[name] for name in columns] if is_frame(data.X) else [data.X]
    if hasattr(data.X, "indptr"):
        parts = [data.X.data, data.X.indices, data.X.indptr]
    for cells in map(np.asarray, [*parts, [] if data.weights is None else data.weights]):
        digest.update(
            cells.astype(np.float64).tobytes() if cells.dtype.kind in "biuf" else ascii(cells.tolist()).encode()
        )
    return digest.hexdigest()


def _plain_splits(splits: Splits) -> Splits:
    if isinstance(splits, Complements):
        return splits
    trains = [splits.train(index) for index in range(len(splits))]
    return Listed(splits.n_rows, splits.test_rows, splits.offsets, splits.repeats, trains)


def _candidate_record(candidate: Candidate) -> Record:
    record = {name: getattr(candidate, name) for name in ("name", "rank", "family", "words", "named_family")}
    return record | {"params": {name: _storable(value) for name, value in candidate.params.items()}}


def _storable(value: Any) -> Any:
    try:
        Codec().encode(value)
    except TypeError:
        return plain(value)
    return value


def _computed_arrays(holder: object) -> Record:
    return {name: value for name, value in vars(holder).items() if isinstance(value, np.ndarray)}


def _metric_record(metric: Metric) -> Record:
    record = {name: getattr(metric, name) for name in ("name", "greater_is_better", "needs", "range", "has_row_loss")}
    for name in (metric.name, f"neg_{metric.name}"):
        with suppress(InputError):
            if find_metric(name) == metric:
                return record | {"known_as": name}
    return record | {"known_as": None}


def _metric_from(record: Mapping[str, Any]) -> Metric:
    if record["known_as"]:
        return find_metric(record["known_as"])
    settings = {name: record[name] for name in ("greater_is_better", "needs", "range")}
    settings["loss" if record["has_row_loss"] else "statistic"] = lost_metric
    return Metric(record["name"], **settings)


def lost_metric(*_: Any, **__: Any) -> NoReturn:
    raise InputError("The run was scored by your own function, which a run cannot hold. Pass it again as `metric=`.")
