"""Named predictions for rows whose truth is known: all that judging a model takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outsample.core.arrays import Array, Bools, Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.core.predictions import Predictions
from outsample.core.seeds import stream
from outsample.core.splits import Listed
from outsample.core.target import Target
from outsample.evidence.clustered import Sample
from outsample.evidence.draws import Draws, Rescored, make_draws
from outsample.metrics.baseline import best_guess
from outsample.metrics.cuts import Cutting, labels_at
from outsample.metrics.likeness import known_metric
from outsample.metrics.scorecard import Scorecard

GUESSING = "guessing"


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One candidate's entry for each slot. `values` are after the `cut`, and `scores` is None when there are none."""

    name: str
    rows: Ints
    target: Target
    values: Array
    scores: Floats | None
    probabilistic: bool
    cut: float | None
    sample: Sample
    confidence_level: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """It holds no features and no estimators.

    Attributes
    ----------
    data : the truth, units, times and weights, from `without_features`.
    subject : what a score is for, such as "new patients".
    cross_validated : whether each fold had its own model. If not, the models were fixed before the rows were seen.
    cutting : how the scores for two classes become labels, if not as each model would have it.
    shared_draws : those of the evidence that this was derived from, so that the two can be paired.
    recorded : the scores under a metric that cannot be called, as in a run that was scored by the user's function.
    known_as : what the evidence that this was derived from found its metric to be.
    """

    data: Dataset
    predictions: Predictions
    names: tuple[str, ...]
    metric: Metric
    seed: int = 0
    confidence_level: float = 0.95
    subject: str = "new rows"
    cross_validated: bool = True
    cutting: Cutting | None = None
    shared_draws: Draws | None = None
    recorded: Mapping[str, Floats] | None = None
    known_as: Metric | None = None

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def card(self) -> Scorecard:
        card = Scorecard(self.data, self.predictions, self.metric)
        if self.cutting is None or self.metric.uses_scores:
            return card
        return replace(card, predictions=self.cutting.applied(card))

    @cached_property
    def known(self) -> Metric:
        """The metric as intervals and tests take it. A user's own may be a built-in one by another name."""
        return self.known_as or (self.metric if self.recorded else known_metric(self.card))

    @cached_property
    def known_card(self) -> Scorecard:
        return self.card if self.known is self.metric else replace(self.card, metric=self.known)

    @cached_property
    def draws(self) -> Draws:
        """The bootstrap draws that the interval and all comparisons share."""
        if self.shared_draws is None:
            return make_draws(self.known_card, stream(self.seed, "draws"))
        return self.shared_draws.enough_for(self.known)

    @cached_property
    def rescored(self) -> Rescored:
        return Rescored(self.known_card, self.draws, self.recorded or {})

    @cached_property
    def guessing(self) -> "Evidence":
        """The best prediction that ignores the features, on the same splits and draws."""
        guessed, words = best_guess(self.data, self.predictions.splits, self.known)
        return self._derived(predictions=guessed, names=(words or GUESSING,), cutting=None, known_as=self.known)

    def under(self, metric: Metric) -> "Evidence":
        return self if metric == self.metric else self._derived(metric=metric, known_as=None)

    def pick(self, positions: list[int]) -> "Evidence":
        """The evidence on some of the candidates."""
        names = tuple(self.names[position] for position in positions)
        return self._derived(predictions=self.predictions.pick(positions), names=names, known_as=self.known)

    def joined(self, names: tuple[str, ...], predictions: Predictions) -> "Evidence":
        """With further candidates, which predicted the same slots."""
        return self._derived(predictions=self.predictions.beside(predictions), names=self.names + names, known_as=None)

    def take(self, inside: Bools) -> "Evidence":
        """The evidence from some rows, with the labels that they had here. Folds are pooled, as they may be tiny."""
        own, splits = self.card.predictions, self.predictions.splits
        slots = np.flatnonzero(inside[splits.test_rows])
        rows, tested = np.unique(splits.test_rows[slots], return_inverse=True)
        offsets, trained = np.searchsorted(slots, self.card.repeat_edges), [np.arange(len(rows))] * splits.repeats
        part = replace(
            own,
            splits=Listed(len(rows), tested, offsets, splits.repeats, trained),
            values=own.values[:, slots],
            scores=None if own.scores is None else own.scores[:, slots],
        )
        return replace(
            self,
            data=self.data.take(rows),
            predictions=part,
            cutting=None,
            shared_draws=None,
            recorded=None,
            known_as=self.known,
        )

    def held_out(self, position: int) -> HeldOut:
        kept, card, data = self.predictions, Scorecard(self.data, self.predictions, self.metric), self.data
        rows, values, cut = kept.rows, kept.values[position], None
        scores = None if kept.scores is None or np.isnan(kept.scores[position]).any() else kept.scores[position]
        if self.cutting and scores is not None and (positive := data.target.positive) is not None:
            cut = self.cutting.cut(scores[:, positive], card.target.values == positive, card.slot_weights)
            values = values if cut is None else labels_at(cut, scores[:, positive], positive)
        weights = (1.0 if data.weights is None else data.weights[rows]) / kept.splits.times_tested[rows]
        blocks = rows if data.groups is None and data.time is None else self.draws.blocks[data.units[rows]]
        sample = Sample(weights, _renumbered(rows), _renumbered(blocks))
        probabilistic = scores is not None and bool(kept.probabilistic[position])
        return HeldOut(
            self.names[position], rows, card.target, values, scores, probabilistic, cut, sample, self.confidence_level
        )

    def _derived(self, **changes: object) -> "Evidence":
        return replace(self, shared_draws=self.draws, recorded=None, **changes)  # type: ignore[arg-type]


def without_features(data: Dataset) -> Dataset:
    return replace(data, X=np.empty((len(data), 0)), pairwise=False)


def subject_of(data: Dataset, split_notes: Iterable[Note] = ()) -> str:
    """What a score is for: new rows, new patients, later dates. Splits that leak promise less."""
    codes = {note.code for note in split_notes}
    unit = "rows" if "splits_share_units" in codes else data.unit
    if data.time is None or "splits_ignore_time" in codes:
        return f"new {unit}"
    return "later dates" if unit == "rows" else f"new {unit} at later dates"


def _renumbered(labels: Ints) -> Ints:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
