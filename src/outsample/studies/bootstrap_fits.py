"""Fitting the candidates on bootstrap samples, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from outsample.core.arrays import Ints
from outsample.core.errors import InputError
from outsample.core.notes import Note, counted
from outsample.core.resamples import Drawn, Given, Resamples, make_resamples
from outsample.core.splits import Listed, all_rows
from outsample.fitting.candidate_notes import candidate_notes
from outsample.fitting.study import Study
from outsample.metrics.scorecard import Scorecard
from outsample.studies.batches import batches, part_of

GLANCE = 64  # this many rows nearly always show that a sample has two classes


@dataclass(frozen=True, eq=False)
class Batch:
    """Some samples: the rows of each, and how often each holds each row (samples x rows)."""

    rows: list[Ints]
    counts: Ints


@dataclass(eq=False)
class BootstrapFits:
    """Iterating fits every candidate on every sample. It yields counts, and predictions for all the rows.

    The predictions are candidates x samples x rows, and then classes if the metric uses scores. Afterwards `full`
    holds the fit on all rows, and `errors` says why candidates failed.
    """

    study: Study
    samples: Resamples
    full: Scorecard = field(init=False)
    errors: dict[int, str] = field(default_factory=dict)
    _notes: dict[str, Note] = field(default_factory=dict)
    _used: int = 0
    _last: dict[range, Batch] = field(default_factory=dict)

    def __iter__(self) -> Iterator[tuple[Ints, Any]]:
        n, study = len(self.study.data), self.study.remembering()
        for batch in self._batches():
            # The fit on all rows joins the first job, whose shortcuts have then done most of its work.
            first = [] if self._used else [np.arange(n)]
            trains = first + batch.rows
            tested = np.tile(np.arange(n, dtype=np.int32), len(trains))
            card = study.score(Listed(n, tested, n * np.arange(len(trains) + 1), 1, trains))
            if first:
                self.full = replace(card, predictions=part_of(card.predictions, np.arange(n), all_rows(n)))
            self._record(card, batch)
            predicted = card.predicted.reshape(len(card), len(trains), n, *card.predicted.shape[2:])
            yield batch.counts, predicted[:, len(first) :]

    def counts(self) -> Iterator[Ints]:
        """The samples' counts once more, with no fitting."""
        return (batch.counts for batch in self._batches())

    @property
    def notes(self) -> list[Note]:
        notes = list(self._notes.values())
        if skipped := len(self.samples) - self._used:
            message = f"Passed over {counted(skipped, 'sample')} with too few classes or rows to learn from."
            notes.append(Note("samples_skipped", message, "changed"))
        data = self.study.data
        as_groups = replace(data, groups=data.units, weights=None)
        if data.groups is None and candidate_notes(self.study.candidates, as_groups):
            message = "A model splits its own training rows, and copies of a row on both sides may mislead its tuning."
            notes.append(Note("inner_splits", message))
        return notes

    def _record(self, card: Scorecard, batch: Batch) -> None:
        self._used += len(batch.rows)
        self.errors = self.full.errors | card.predictions.errors | self.errors
        self._notes |= {note.code: note for note in card.predictions.notes}
        data = self.study.data
        if isinstance(self.samples, Given) and data.groups is not None:
            leaders = np.unique(data.units, return_index=True)[1][data.units]
            if (batch.counts != batch.counts[:, leaders]).any():
                message = f"Your samples break up {data.unit}, so the scores flatter the model."
                self._notes["splits_share_units"] = Note("splits_share_units", message)

    def _batches(self) -> Iterator[Batch]:
        found = False
        for part in batches(self.study, len(self.samples), self.samples.n_rows):
            span = range(part.start, part.stop)
            if span not in self._last:
                self._last = {span: self._batch(span)}
            if self._last[span].rows:
                found = True
                yield self._last[span]
        if not found:
            raise InputError("No bootstrap sample has enough classes or rows to learn from. Use more `resamples`.")

    def _batch(self, span: range) -> Batch:
        data = self.study.data
        samples = self.samples
        if isinstance(samples, Drawn) and samples.units is None:
            rows = [sample for page in samples.draws_by_page(span) for sample in page]
        else:
            rows = samples[span.start : span.stop]
        if samples.n_rows != len(data):  # given positions are in the user's table, which had rows left out
            position = np.full(data.n_given, -1)
            position[data.rows] = np.arange(len(data))
            rows = [kept[kept >= 0] for kept in map(position.take, rows)]
        rows = self._usable(rows)
        counts = np.empty((len(rows), len(data)), dtype=np.int32)
        for at, sample in enumerate(rows):
            counts[at] = np.bincount(sample, minlength=len(data))
        return Batch(rows, counts)

    def _usable(self, samples: list[Ints]) -> list[Ints]:
        """Most classifiers raise on a single class, and one unlucky draw of ours must not fail them."""
        target = self.study.data.target
        if isinstance(self.samples, Given) or not target.n_classes:
            return [rows for rows in samples if len(rows)]
        return [rows for rows in samples if np.ptp(target.values[rows[:GLANCE]]) or np.ptp(target.values[rows])]


def bootstrap_fits(study: Study, resamples: Any, call: str) -> BootstrapFits:
    """The fits for a `resamples` argument. `call` names the public call in messages."""
    data = study.data
    if data.time is not None:
        raise InputError(
            f"`{call}` cannot honour `time`: a bootstrap sample trains on rows later than those it is tested on. "
            "Use `select` or `learning_curve`, which test forward in time."
        )
    data.require_two_units()
    n_rows = len(data) if np.isscalar(resamples) else data.n_given
    return BootstrapFits(study, make_resamples(resamples, n_rows, study.seed, groups=data.groups))


def as_cv(resamples: Any) -> str:
    """A `cv` for `prepare`. Given samples, like given splits, turn automatic grouping off."""
    return "auto" if np.isscalar(resamples) else "loo"
