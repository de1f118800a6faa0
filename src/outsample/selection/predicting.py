"""Predictions for new rows, with their intervals and sets by any method."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from outsample.core.arrays import Floats
from outsample.core.errors import InputError, require_choice
from outsample.fitting.plus import FoldModels, fold_models
from outsample.fitting.study import check_level
from outsample.predicting.margins import Margins, adaptive_intervals, adaptive_sets, learn_margins
from outsample.selection.chosen import Chosen

METHODS = ("adaptive", "cv+", "jackknife+")


@dataclass(frozen=True, eq=False)
class Predictor:
    """Keeps what each method has learnt or refitted, for the next call."""

    chosen: Chosen
    _fold_models: dict[str, FoldModels] = field(default_factory=dict)

    @cached_property
    def margins(self) -> Margins:
        return learn_margins(self.chosen)

    def intervals(self, X: Any, level: float, method: str) -> Floats:
        level, features = self._checked(level, method, "regression"), self.chosen.features(X)
        if method == "adaptive":
            return adaptive_intervals(self.chosen, self.margins, features, level)
        self.chosen.predictions(features)  # the final model explains rows that cannot be predicted
        return self._named(method).intervals(features, level)

    def sets(self, X: Any, level: float, method: str) -> list[list[Any]]:
        level, features = self._checked(level, method, "classification"), self.chosen.features(X)
        predictions = self.chosen.predictions(features)
        if method == "adaptive":
            inside = adaptive_sets(self.chosen, self.margins, predictions, level)
        else:
            inside = self._named(method).sets(features, level)
            empty = np.flatnonzero(~inside.any(axis=1))
            inside[empty, predictions.values[0, empty]] = True
        return [self.chosen.study.data.target.decode(np.flatnonzero(row)).tolist() for row in inside]

    def _checked(self, level: float, method: str, task: str) -> float:
        require_choice("method called", method, METHODS)
        if self.chosen.study.data.task != task:
            kind, other = ("classes", "predict_set") if task == "regression" else ("a quantity", "predict_interval")
            raise InputError(f"The target is {kind}, so use `{other}`.")
        return check_level(level)

    def _named(self, method: str) -> FoldModels:
        if method not in self._fold_models:
            self._fold_models[method] = fold_models(self.chosen, method)
        return self._fold_models[method]
