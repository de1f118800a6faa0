"""Carrying out one task. Nothing here knows about workers."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from outsample.core.arrays import Bools
from outsample.core.notes import Note
from outsample.core.outputs import Outputs, read_outputs, stack
from outsample.core.step import Step
from outsample.engine.job import Block, Job
from outsample.engine.plan import Branch, Group, refit_route
from outsample.engine.tasks import Task
from outsample.shortcuts.protocol import Declined, Fold, runs
from outsample.shortcuts.refit import REFIT, Refit
from outsample.shortcuts.transformers import ignores_target

WARNED = "An estimator warned: "
TRANSIENT = (MemoryError, OSError, ImportError)  # these describe the machine, not the candidate


def perform(job: Job, task: Task, todo: Bools | None = None) -> Iterator[Block]:
    """Yield blocks that cover each of the task's candidates on each of its splits once.

    A failure also covers the splits that are skipped because of it. `todo`, the task's candidates x its splits,
    marks what is wanted; work that it shares with the rest may bring more.
    """
    if task.sweep is None:
        yield from _split_by_split(job, task, task.splits, todo)
        return
    pending = np.ones(len(task.splits), dtype=bool)
    for block in _sweep(job, task, todo):
        pending[block.splits.start : block.splits.stop] = False
        yield block
    if pending.any():
        for splits in runs(pending):
            yield from _split_by_split(job, task, splits, todo)


def describe(error: BaseException) -> str:
    """An exception in one line."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__


def _split_by_split(job: Job, task: Task, splits: range, todo: Bools | None) -> Iterator[Block]:
    failed: set[int] = set()
    for index in splits:
        skipped = failed | _unwanted(task, index, todo)
        for whole in _Split(job, index, skipped).perform(task):
            block = whole.without(skipped) if skipped else whole
            if block is not None and block.error is not None:
                failed.update(block.candidates)
                skipped.update(block.candidates)
                block = replace(block, splits=range(index, splits.stop))
            if block is not None:
                yield block


def _unwanted(task: Task, index: int, todo: Bools | None) -> set[int]:
    return set() if todo is None else set(compress(task.candidates, ~todo[:, index - task.splits.start]))


def _sweep(job: Job, task: Task, todo: Bools | None) -> Iterator[Block]:
    assert task.sweep is not None
    group, sweep = task.sweep
    started = time.perf_counter()
    try:
        for batch, outputs in _only(task.swept, job, group.shortcut.sweep(group.steps, sweep)):
            seconds = time.perf_counter() - started
            yield from _served(Block(tuple(group.candidates), batch, group.route, outputs, seconds=seconds))
            for at, reason in outputs.declined.items():
                wanted = batch if todo is None else compress(batch, todo[at, batch.start : batch.stop])
                yield from _refit(job, group.candidates[at], wanted, batch.stop, refit_route(reason))
            started = time.perf_counter()
    except (Declined, np.linalg.LinAlgError, MemoryError):
        return  # the remaining splits are tried one by one


def _only(swept: Bools | None, job: Job, parts: Iterable[tuple[range, Outputs]]) -> Iterator[tuple[range, Outputs]]:
    """A sweep's answers, cut down to the splits for which they hold."""
    for batch, outputs in parts:
        if swept is None:
            yield batch, outputs
            continue
        for run in runs(swept[batch.start : batch.stop]):
            kept = batch[run.start : run.stop]
            slots = slice(*(job.splits.offsets[[kept.start, kept.stop]] - job.splits.offsets[batch.start]))
            scores = None if outputs.scores is None else outputs.scores[:, :, slots]
            yield kept, replace(outputs, values=outputs.values[:, :, slots], scores=scores)


def _refit(job: Job, position: int, indices: Iterable[int], stop: int, route: str) -> Iterator[Block]:
    for index in indices:
        block = _Split(job, index).refit_whole(position, route)
        if block.error is not None:
            yield replace(block, splits=range(index, stop))
            return
        yield block


def _served(block: Block) -> Iterator[Block]:
    """The block without the candidates that its shortcut declined."""
    if block.outputs is None or not block.outputs.declined:
        yield block
    elif kept := block.without({block.candidates[at] for at in block.outputs.declined}):
        yield kept


@dataclass(frozen=True)
class _Split:
    """The work on one split, for the candidates that are not `skipped`."""

    job: Job
    index: int
    skipped: set[int] = field(default_factory=set)

    def perform(self, task: Task) -> Iterator[Block]:
        if not self.skipped.issuperset(task.plan.candidates):
            yield from self._descend(task.plan, self._fold(task.X))
        yield from (self.refit_whole(at, REFIT.name) for at in task.whole if at not in self.skipped)

    def refit_whole(self, position: int, route: str) -> Block:
        rows = self.job.data.rows[self.job.splits.train(self.index)]

        def predict(fold: Fold) -> Outputs:
            model = self.job.candidates[position].fit(fold.train, fold.target.labels[0], fold.weights, rows)
            return read_outputs(model, fold.test, fold.target, fold.wanted)

        folds = self._fold(self.job.data.X).each_target()
        return self._attempt([position], route, lambda: stack([predict(fold) for fold in folds], axis=1))

    def _fold(self, X: object) -> Fold:
        job, data = self.job, self.job.data if X is self.job.data.X else replace(self.job.data, X=X)
        train, test = job.splits.train(self.index), job.splits.test(self.index)
        weights = None if data.weights is None else data.weights[train]
        return Fold(
            data.features(train, train),
            data.features(test, train),
            job.target.take(train),
            weights,
            job.wanted,
        )

    def _descend(self, branch: Branch, fold: Fold) -> Iterator[Block]:
        for group in branch.groups:
            yield from self._serve(group, fold)
        for child in branch.branches:
            assert child.step is not None
            if self.skipped and self.skipped.issuperset(child.candidates):
                continue
            if len(fold.target.values) == 1 or ignores_target(child.step.build()):
                yield from self._transform(child, child.step, fold)
                continue
            for at, part in enumerate(fold.each_target()):
                alone = replace(self, job=replace(self.job, targets=self.job.target.values[at : at + 1]))
                yield from (replace(block, first_target=at) for block in alone._transform(child, child.step, part))

    def _transform(self, branch: Branch, step: Step, fold: Fold) -> Iterator[Block]:
        try:
            with warnings.catch_warnings(action="ignore"):
                transformer, train = step.fit_transform(fold.train, fold.target.labels[0], fold.weights)
                test = transformer.transform(step.protect(fold.test))
        except Exception as error:
            yield self._failure(branch.candidates, REFIT.name, error)
        else:
            yield from self._descend(branch, replace(fold, train=train, test=test))

    def _serve(self, group: Group, fold: Fold) -> Iterator[Block]:
        if self.skipped.issuperset(group.candidates):
            return
        if fold.weights is not None and not group.steps[0].weighted:
            fold = replace(fold, weights=None)
        block = self._attempt(group.candidates, group.route, lambda: group.shortcut.predict(group.steps, fold))
        if block.outputs is None and not isinstance(group.shortcut, Refit):
            # Only the real estimator can say whether a candidate fails.
            declined = dict.fromkeys(range(len(group.steps)), str(block.error))
        else:
            declined = block.outputs.declined if block.outputs else {}
            yield from _served(block)
        for at, reason in declined.items():
            yield from self._serve(Group(REFIT, refit_route(reason), [group.candidates[at]], [group.steps[at]]), fold)

    def _attempt(self, candidates: Sequence[int], route: str, work: Callable[[], Outputs]) -> Block:
        """Do the work, keeping its failure or its warnings instead of raising or printing them."""
        started = time.perf_counter()
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                outputs = work()
        except Exception as error:
            return self._failure(candidates, route, error)
        if caught:
            outputs = replace(outputs, notes=(*outputs.notes, *map(_warning_note, caught)))
        return Block(tuple(candidates), self._batch, route, outputs, seconds=time.perf_counter() - started)

    def _failure(self, candidates: Sequence[int], route: str, error: Exception) -> Block:
        reason = str(error) if isinstance(error, Declined) else describe(error)
        return Block(tuple(candidates), self._batch, route, None, reason, transient=isinstance(error, TRANSIENT))

    @property
    def _batch(self) -> range:
        return range(self.index, self.index + 1)


def _warning_note(caught: warnings.WarningMessage) -> Note:
    text = describe(caught.message) if isinstance(caught.message, Warning) else caught.message
    return Note("estimator_warning", f"{WARNED}{text}")
