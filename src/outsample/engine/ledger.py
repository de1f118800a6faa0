"""Which parts of a job are finished, and the pieces of work that are left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from outsample.core.arrays import Bools
from outsample.engine.job import Block, Job
from outsample.engine.plan import Branch
from outsample.engine.tasks import Task
from outsample.shortcuts.protocol import runs
from outsample.shortcuts.refit import REFIT

CRASH = "it crashed the process that was fitting it, perhaps for lack of memory"


@dataclass(frozen=True, eq=False)
class Piece:
    """A task, by position, and which of its candidates x its splits are wanted. None means all."""

    task: int
    todo: Bools | None = None


class Ledger:
    """Counts the targets that are finished for each candidate and split, so that nothing is reported twice."""

    def __init__(self, job: Job, tasks: Sequence[Task]) -> None:
        self.job, self.tasks = job, tasks
        self._targets = len(job.target.values)
        self._finished = np.zeros((len(job.candidates), len(job.splits)), np.min_scalar_type(self._targets))

    def enter(self, block: Block) -> Block | None:
        """Record a block, and return the part of it that is new."""
        rows, splits = list(block.candidates), block.splits
        before = self._finished[:, splits.start].take(rows).tolist()
        if max(before) > block.first_target:
            new = block.without({at for at, count in zip(rows, before, strict=True) if count > block.first_target})
            return new and self.enter(new)
        reached = self._targets if block.outputs is None else block.first_target + block.outputs.values.shape[1]
        self._finished[rows, splits.start : splits.stop] = reached
        return block

    def share_finished(self) -> float:
        return float(self._finished.mean()) / self._targets

    def unfinished(self) -> list[Piece]:
        if self._finished.min() == self._targets:
            return []
        pieces = [Piece(at) for at in range(len(self.tasks))]
        return [left for piece in pieces if (left := self.left_of(piece))] if self._finished.any() else pieces

    def left_of(self, piece: Piece) -> Piece | None:
        task = self.tasks[piece.task]
        todo = self._finished[task.candidates, task.splits.start : task.splits.stop] < self._targets
        if piece.todo is not None:
            todo &= piece.todo
        return Piece(piece.task, None if todo.all() else todo) if todo.any() else None

    def cut(self, piece: Piece, count: int) -> list[Piece]:
        """At most `count` pieces that together do this one's work. Each repeats the shared transformers."""
        task, todo = self.tasks[piece.task], self._todo(piece)
        candidates, wanted = task.candidates, set(self._wanted(piece))
        groups = [group for group in _groups(task.plan) if not wanted.isdisjoint(group)]
        if len(groups) < 2 or count < 2:
            return [piece]
        shares = ([at for group in groups[start::count] for at in group] for start in range(min(count, len(groups))))
        return [Piece(piece.task, todo & np.isin(candidates, share)[:, None]) for share in shares]

    def give_up(self, piece: Piece) -> Iterator[Block]:
        """Fail the candidates of a piece that crashed, wherever they are unfinished, in any task."""
        for position in self._wanted(piece):
            for splits in runs(self._finished[position] < self._targets):
                reached = int(self._finished[position, splits.start])
                yield Block((position,), splits, REFIT.name, None, CRASH, first_target=reached, crashed=True)

    def _wanted(self, piece: Piece) -> Iterator[int]:
        return compress(self.tasks[piece.task].candidates, self._todo(piece).sum(axis=1))

    def _todo(self, piece: Piece) -> Bools:
        task = self.tasks[piece.task]
        return np.ones((len(task.candidates), len(task.splits)), bool) if piece.todo is None else piece.todo


def _groups(branch: Branch) -> Iterator[list[int]]:
    yield from (group.candidates for group in branch.groups)
    for child in branch.branches:
        yield from _groups(child)
