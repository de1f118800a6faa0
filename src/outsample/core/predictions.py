"""Held-out predictions, kept so that any metric or rule can be applied later without a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.notes import Note
from outsample.core.splits import Splits

ScoreKind = Literal["probabilities", "decisions"]


@dataclass(frozen=True, eq=False)
class Predictions:
    """What each candidate predicted for each slot of the splits.

    Attributes
    ----------
    values : candidates x slots. Numbers, or class codes.
    scores : candidates x slots x classes, or None when not kept. Probabilities where `probabilistic`, else
        decision values; NaN for a candidate that has neither.
    routes : how each candidate's predictions were computed.
    errors : why a candidate failed, by its position.
    dropped : for each candidate that a race dropped, how many of the first splits it predicted. It has not failed.
    """

    splits: Splits
    values: Array
    scores: Floats | None
    probabilistic: Bools
    routes: tuple[str, ...]
    errors: dict[int, str] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    dropped: dict[int, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def rows(self) -> Ints:
        """The row that each slot holds."""
        return self.splits.test_rows

    def completed(self, models: dict[int, int]) -> "Predictions":
        """With none dropped: in the splits that it missed, each repeats the candidate that `models` gives for it."""
        values, scores = self.values.copy(), None if self.scores is None else self.scores.copy()
        for position, count in self.dropped.items():
            for each in (values,) if scores is None else (values, scores):
                each[position, self.splits.offsets[count] :] = each[models[position], self.splits.offsets[count] :]
        return replace(self, values=values, scores=scores, dropped={})

    def pick(self, positions: list[int]) -> "Predictions":
        """The predictions of some of the candidates."""
        return Predictions(
            self.splits,
            self.values[positions],
            None if self.scores is None else self.scores[positions],
            self.probabilistic[positions],
            tuple(self.routes[position] for position in positions),
            {new: self.errors[old] for new, old in enumerate(positions) if old in self.errors},
            dropped={new: self.dropped[old] for new, old in enumerate(positions) if old in self.dropped},
        )

    def beside(self, other: "Predictions") -> "Predictions":
        """These candidates and then the other's, on the same splits."""
        scores = [part.scores for part in (self, other) if part.scores is not None]
        return Predictions(
            self.splits,
            np.concatenate([self.values, other.values]),
            np.concatenate(scores) if len(scores) == 2 else None,
            np.concatenate([self.probabilistic, other.probabilistic]),
            self.routes + other.routes,
            self.errors | {len(self) + position: error for position, error in other.errors.items()},
            self.notes + other.notes,
            self.dropped | {len(self) + position: count for position, count in other.dropped.items()},
        )


def single(splits: Splits, values: Array, scores: Floats | None, probabilistic: bool, route: str) -> Predictions:
    """The predictions of one model, from arrays with no candidate axis."""
    stacked = None if scores is None else scores[None]
    return Predictions(splits, values[None], stacked, np.array([probabilistic]), (route,))


def joined(parts: Sequence[Predictions], splits: Splits) -> Predictions:
    """The same candidates' predictions for successive runs of `splits`. A candidate keeps its first error."""
    scores = [part.scores for part in parts if part.scores is not None]
    return Predictions(
        splits,
        np.concatenate([part.values for part in parts], axis=1),
        np.concatenate(scores, axis=1) if len(scores) == len(parts) else None,
        np.all([part.probabilistic for part in parts], axis=0),
        parts[0].routes,
        {position: error for part in reversed(parts) for position, error in part.errors.items()},
        parts[0].notes,
    )
