"""Scoring a search's candidates through the engine."""

import time
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from outsample.core.arrays import Bools, Floats, chunks
from outsample.core.notes import Warned
from outsample.core.predictions import Predictions, joined
from outsample.core.splits import Splits, listed
from outsample.engine.collect import collect
from outsample.engine.job import Block, Job, Options
from outsample.engine.run import stream
from outsample.searches.global_seed import DrewFromGlobalSeed, in_plain_order
from outsample.searches.request import Request, ScoreTable
from outsample.searches.scoring import Scoring
from outsample.searches.translation import Translation

MOST_TRAINING_CELLS = 1 << 25  # predictions for training rows are scored and dropped in lots of this size


def score_quickly(request: Request, translation: Translation, table: ScoreTable) -> tuple[Predictions, Bools]:
    """Fill in the table. Returns the held-out predictions, and which candidates' rows are final."""
    try:
        return _Run(request, translation, table, request.options).score()
    except DrewFromGlobalSeed:
        return _Run(request, translation, table, replace(request.options, shortcuts=False)).score()


class _Run:
    def __init__(self, request: Request, translation: Translation, table: ScoreTable, options: Options) -> None:
        self.job, self._scorings = translation.job, translation.scorings
        self.table, self.options, self.train_scores = table, options, request.train_scores
        self.error_score = request.error_score
        self.served = np.ones(len(self.job.candidates), dtype=bool)
        self.warned: dict[Warned, set[int]] = {}
        self.crashed: dict[int, str | None] = {}
        self.single: set[int] = set()

    @property
    def scorings(self) -> dict[str, Scoring]:
        return {name: replace(scoring, single=frozenset(self.single)) for name, scoring in self._scorings.items()}

    def score(self) -> tuple[Predictions, Bools]:
        held_out = self._with_training_scores() if self.train_scores else self._predict(self.job, slice(None))
        self._warn_again()
        started = time.perf_counter()
        for name, scoring in self.scorings.items():
            scores = scoring.fold_scores(self.job.data, held_out, self.served)
            scores[~self.served] = np.nan
            scoring.settle_ties(self.job.data, held_out, scores)
            self.table.column("test", name)[:] = scores
        self.table.score_time[:] = (time.perf_counter() - started) / self.table.score_time.size
        self._record_crashes()
        return held_out, self.served

    def _predict(self, job: Job, part: slice) -> Predictions:
        seconds = self.table.fit_time[:, part]
        predictions = collect(job, self._watch(in_plain_order(job, self.options, stream(job, self.options)), seconds))
        self.served[list(predictions.errors)] = False
        for scoring in self.scorings.values():
            self.served &= scoring.can_score(predictions)
        return predictions

    def _watch(self, blocks: Iterator[Block], seconds: Floats) -> Iterator[Block]:
        """Share each block's time among its cells, and keep what the predictions will not say."""
        for block in blocks:
            share = block.seconds / (len(block.candidates) * len(block.splits))
            seconds[list(block.candidates), block.splits.start : block.splits.stop] = share
            if block.crashed:
                self.crashed |= dict.fromkeys(block.candidates, block.error)
            if block.outputs is not None:
                self.single.update(block.candidates if block.outputs.single else ())
                for warning in block.outputs.warned:
                    self.warned.setdefault(warning, set()).update(block.candidates)
            yield block

    def _with_training_scores(self) -> Predictions:
        """Each fit predicts its test rows and then its training rows, which the engine keeps in separate batches."""
        splits, parts = self.job.splits, []
        cells = len(self.job.candidates) * splits.n_rows * self.job.cells_per_slot
        for part in chunks(len(splits), cells, MOST_TRAINING_CELLS):
            indices = range(len(splits))[part]
            trains, tests = [splits.train(at) for at in indices], [splits.test(at) for at in indices]
            both = listed(splits.n_rows, trains, [np.concatenate(pair) for pair in zip(tests, trains, strict=True)])
            predictions = self._predict(replace(self.job, splits=both), part)
            place = np.arange(len(both.test_rows)) - both.offsets[both.split_of_slot]
            is_test = place < splits.test_sizes[part][both.split_of_slot]
            training = _of_slots(predictions, ~is_test, listed(splits.n_rows, trains, trains))
            for name, scoring in self.scorings.items():
                self.table.column("train", name)[:, part] = scoring.fold_scores(self.job.data, training, self.served)
            parts.append(_of_slots(predictions, is_test, splits))
        return joined(parts, splits)

    def _record_crashes(self) -> None:
        """A crash counts as failed fits. Trying them again with scikit-learn's code would end the search."""
        for position, error in sorted(self.crashed.items()):
            message = f"`{self.job.candidates[position].name}` failed: {error}."
            if self.error_score == "raise":
                raise RuntimeError(message)
            for scores in (scores for named in self.table.scores.values() for scores in named.values()):
                scores[position] = self.error_score
            self.table.fit_errors += [message + "\n"] * len(self.job.splits)
            self.served[position] = True

    def _warn_again(self) -> None:
        """A warning that the filters make an error, or that cannot be rebuilt, leaves its candidates unscored."""
        for warning, positions in self.warned.items():
            try:
                warnings.warn(warning.text, warning.category, stacklevel=2)
            except (Warning, TypeError):
                self.served[list(positions)] = False


def _of_slots(predictions: Predictions, slots: Bools, splits: Splits) -> Predictions:
    scores = None if predictions.scores is None else predictions.scores.compress(slots, axis=1)
    return replace(predictions, splits=splits, values=predictions.values.compress(slots, axis=1), scores=scores)
