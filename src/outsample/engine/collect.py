"""Assembling blocks into Predictions."""

from collections.abc import Iterable

import numpy as np

from outsample.core.arrays import Array
from outsample.core.notes import Note
from outsample.core.outputs import Outputs
from outsample.core.predictions import Predictions
from outsample.engine.job import Block, Job

NOTES_PER_CODE = 3


def collect(job: Job, blocks: Iterable[Block]) -> Predictions:
    """Gather the blocks, in whatever order they come. With `job.targets`, a target axis follows the candidates."""
    sheet = _Sheet(job)
    routes: list[set[str]] = [set() for _ in job.candidates]
    failures: dict[int, tuple[int, str]] = {}
    notes: set[Note] = set()
    for block in blocks:
        for position in block.candidates:
            routes[position].add(block.route)
        if block.outputs is not None:
            sheet.write(block, block.outputs)
            notes.update(block.outputs.notes, (warning.note for warning in block.outputs.warned))
            continue
        failure = (block.splits.start, str(block.error))
        failures |= {at: min(failures.get(at, failure), failure) for at in block.candidates}
    sheet.erase(list(failures))
    targets = 0 if job.targets is None else slice(None)
    return Predictions(
        job.splits,
        sheet.values[:, targets],
        None if sheet.scores is None else sheet.scores[:, targets],
        sheet.probabilistic,
        tuple(map(_route, routes)),
        {position: failures[position][1] for position in sorted(failures)},
        _few_of_each(notes),
    )


class _Sheet:
    """The arrays that blocks are written into. Memory that is never written is never touched."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.shape = (len(job.candidates), len(job.target.values), len(job.splits.test_rows))
        self.values: Array = np.zeros(self.shape, np.int16 if job.target.n_classes else np.float64)
        self.scores: Array | None = None
        self.probabilistic = np.zeros(len(job.candidates), dtype=bool)

    def write(self, block: Block, outputs: Outputs) -> None:
        self.probabilistic[list(block.candidates)] = outputs.probabilistic and outputs.scores is not None
        if outputs.values.shape == self.shape:  # one block holds everything, so spare the copy
            self.values, self.scores = outputs.values, outputs.scores
            return
        first, count = block.candidates[0], len(block.candidates)
        consecutive = block.candidates == tuple(range(first, first + count))
        where = (
            slice(first, first + count) if consecutive else list(block.candidates),
            slice(block.first_target, block.first_target + outputs.values.shape[1]),
            self.job.splits.slots(block.splits),
        )
        self.values[where] = outputs.values
        if outputs.scores is not None:
            if self.scores is None:
                self.scores = np.full((*self.shape, self.job.target.n_classes), np.nan)
            self.scores[where] = outputs.scores

    def erase(self, positions: list[int]) -> None:
        """How far a failed candidate got depends on the order of the work, so none of it is kept."""
        self.values[positions] = 0 if self.job.target.n_classes else np.nan
        self.probabilistic[positions] = False
        if self.scores is not None:
            self.scores[positions] = np.nan


def _route(routes: set[str]) -> str:
    """The shortcut if one ran, then the first reason for any refit."""
    if len(routes) == 1:
        return next(iter(routes))
    refits = sorted(route for route in routes if route.startswith("refit"))
    return "; ".join([*sorted(routes.difference(refits)), *refits[-1:]])


def _few_of_each(notes: set[Note]) -> tuple[Note, ...]:
    by_code: dict[str, list[Note]] = {}
    for note in sorted(notes, key=lambda note: (note.code, note.message)):
        by_code.setdefault(note.code, []).append(note)
    return tuple(note for group in by_code.values() for note in group[:NOTES_PER_CODE])
