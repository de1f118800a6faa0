"""One call of a search's `fit`, settled, and the table of scores that answers it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from outsample.core.arrays import Floats
from outsample.core.splits import Splits
from outsample.core.step import Estimator
from outsample.engine.job import Options

SINGLE = "score"  # scikit-learn's name for the only metric


@dataclass(frozen=True, eq=False)
class Request:
    """`scorer` and the parameters are as scikit-learn passes them to each fit. `settings` are the candidates."""

    estimator: Estimator
    settings: Sequence[Mapping[str, Any]]
    X: Any
    y: Any
    splits: Splits
    scorer: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    groups: Any
    error_score: Any
    train_scores: bool
    verbose: int
    pre_dispatch: int | str
    options: Options

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.settings), len(self.splits)

    @property
    def named_scorers(self) -> dict[str, Any] | None:
        return getattr(self.scorer, "_scorers", None)


@dataclass(eq=False)
class ScoreTable:
    """Arrays of candidates x splits. `scores` is by side ("test" or "train") and then by metric."""

    shape: tuple[int, int]
    multimetric: bool
    scores: dict[str, dict[str, Floats]] = field(default_factory=dict)
    fit_errors: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.fit_time, self.score_time = np.zeros(self.shape), np.zeros(self.shape)

    def column(self, side: str, metric: str) -> Floats:
        return self.scores.setdefault(side, {}).setdefault(metric, np.full(self.shape, np.nan))

    def enter(self, cell: tuple[int, int], outcome: Mapping[str, Any]) -> None:
        """Take in what scikit-learn's `_fit_and_score` returned."""
        self.fit_time[cell], self.score_time[cell] = outcome["fit_time"], outcome["score_time"]
        if outcome["fit_error"] is not None:
            self.fit_errors.append(outcome["fit_error"])
        for side in ("test", "train"):
            scores = outcome.get(f"{side}_scores", {})
            for metric, score in (scores if isinstance(scores, dict) else {SINGLE: scores}).items():
                self.column(side, metric)[cell] = score

    def as_outcome(self) -> dict[str, Any]:
        """One outcome that holds arrays, which scikit-learn formats as it would a list of all the cells."""
        sides = {f"{side}_scores": named if self.multimetric else named[SINGLE] for side, named in self.scores.items()}
        return {"fit_time": self.fit_time, "score_time": self.score_time, **sides}
