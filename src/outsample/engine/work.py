"""Carrying out one task. Nothing here knows about workers."""

import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from outsample.core.arrays import Bools
from outsample.core.features import Features, join_rows
from outsample.core.memo import FORGETFUL
from outsample.core.notes import Warned
from outsample.core.outputs import Outputs, stack
from outsample.core.step import Step
from outsample.engine.job import Block, Job
from outsample.engine.lockstep import in_lockstep
from outsample.engine.plan import Branch, Group, refit_route
from outsample.engine.tasks import Task
from outsample.models.traits import is_vetted
from outsample.shortcuts.protocol import Declined, Fold, runs
from outsample.shortcuts.refit import REFIT, Refit
from outsample.shortcuts.transformers import ignores_target

TRANSIENT = (MemoryError, OSError, ImportError)  # these describe the machine, not the candidate


def perform(job: Job, task: Task, todo: Bools | None = None) -> Iterator[Block]:
    """Yield blocks that cover each of the task's candidates on each of its splits once.

    A failure also covers the splits that are skipped because of it. `todo`, the task's candidates x its splits,
    marks what is wanted; work that it shares with the rest may bring more.
    """
    if task.lockstep:
        todo = yield from _together(job, task, todo)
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


def _together(job: Job, task: Task, todo: Bools | None) -> Generator[Block, None, Bools]:
    """The blocks that lockstep gives. It returns what is left to do."""
    todo = np.ones((len(task.candidates), len(task.splits)), dtype=bool) if todo is None else todo.copy()
    wanted = set(compress(task.candidates, np.ravel(todo.all(axis=1))))
    for block in in_lockstep(job, task.plan, [_Split(job, index).fold(task.X) for index in task.splits], wanted):
        todo[np.isin(task.candidates, block.candidates)] = False
        yield block
    return todo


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
    """The work on one split, for the candidates that are not `skipped`.

    Where it tests both new rows and training rows, no step is shown the two in one batch unless it is known to treat
    rows one by one. A step that standardises its batch would let the one change the other's predictions.
    """

    job: Job
    index: int
    skipped: set[int] = field(default_factory=set)

    def perform(self, task: Task) -> Iterator[Block]:
        if not self.skipped.issuperset(task.plan.candidates):
            memo = self.job.memo_of_splits.within(self.index)
            yield from self._descend(task.plan, replace(self.fold(task.X), memo=memo))
        yield from (self.refit_whole(at, REFIT.name) for at in task.whole if at not in self.skipped)

    def refit_whole(self, position: int, route: str) -> Block:
        rows = self.job.data.rows[self.job.splits.train(self.index)]

        def predict(fold: Fold) -> Outputs:
            model = self.job.candidates[position].fit(fold.train, fold.target.labels[0], fold.weights, rows)
            return fold.ask(model)

        folds = self.fold(self.job.data.X).each_target()
        return self._attempt([position], route, lambda: stack([predict(fold) for fold in folds], axis=1))

    def fold(self, X: object) -> Fold:
        job, data = self.job, self.job.data if X is self.job.data.X else replace(self.job.data, X=X)
        train, test = job.splits.train(self.index), job.splits.test(self.index)
        weights = None if data.weights is None else data.weights[train]
        seen = None
        if self._is_seen is not None:
            test, seen = test[~self._is_seen], data.features(test[self._is_seen], train)
        return Fold(
            data.features(train, train), data.features(test, train), job.target.take(train), weights, job.wanted, seen
        )

    @cached_property
    def _is_seen(self) -> Bools | None:
        """Which slots hold training rows, if some do and some do not."""
        seen = self.job.splits.tests_training_rows(self.index)
        return seen if seen.any() and not seen.all() else None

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
        def apply() -> tuple[Features, Features, Features | None]:
            with warnings.catch_warnings(action="ignore"):
                transformer, train = step.fit_transform(fold.train, fold.target.labels[0], fold.weights)
                test = transformer.transform(step.protect(fold.test))
                return train, test, None if fold.seen is None else transformer.transform(step.protect(fold.seen))

        kept = fold.memo.store is not None and ignores_target(step.build())
        memo = fold.memo.within(tuple(branch.candidates)) if kept else FORGETFUL
        try:
            train, test, seen = memo.recall("features", apply, lambda parts: int(np.size(parts[0])))
        except Exception as error:
            yield self._failure(branch.candidates, REFIT.name, error)
        else:
            yield from self._descend(branch, replace(fold, train=train, test=test, seen=seen, memo=memo))

    def _serve(self, group: Group, fold: Fold) -> Iterator[Block]:
        if self.skipped.issuperset(group.candidates):
            return
        fold = replace(fold, memo=fold.memo.within(*group.candidates)) if fold.memo.store else fold
        if fold.weights is not None and not group.steps[0].weighted:
            fold = replace(fold, weights=None)
        block = self._attempt(group.candidates, group.route, lambda: self._predict(group, fold))
        if block.outputs is None and not isinstance(group.shortcut, Refit):
            # Only the real estimator can say whether a candidate fails.
            declined = dict.fromkeys(range(len(group.steps)), str(block.error))
        else:
            declined = block.outputs.declined if block.outputs else {}
            yield from _served(block)
        for at, reason in declined.items():
            yield from self._serve(Group(REFIT, refit_route(reason), [group.candidates[at]], [group.steps[at]]), fold)

    def _predict(self, group: Group, fold: Fold) -> Outputs:
        if not isinstance(group.shortcut, Refit):
            if self.job.forbids_shortcuts(fold.train):
                raise Declined("the features are in single precision")
            if fold.seen is not None:
                if any(map(_may_see_whole_batch, group.steps[0].settings.values())):
                    raise Declined("a parameter may look at all the rows of a batch")
                fold = replace(fold, test=join_rows(fold.test, fold.seen), seen=None, joined=(fold.test, fold.seen))
        return group.shortcut.predict(group.steps, fold)

    def _attempt(self, candidates: Sequence[int], route: str, work: Callable[[], Outputs]) -> Block:
        """Do the work, keeping its failure or its warnings instead of raising or printing them."""
        started = time.perf_counter()
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                outputs = work()
        except Exception as error:
            return self._failure(candidates, route, error)
        if caught:
            warned = dict.fromkeys(Warned.of(str(warning.message), warning.category) for warning in caught)
            outputs = replace(outputs, warned=(*outputs.warned, *warned))
        if self._is_seen is not None:
            outputs = _in_slot_order(outputs, self._is_seen)
        return Block(tuple(candidates), self._batch, route, outputs, seconds=time.perf_counter() - started)

    def _failure(self, candidates: Sequence[int], route: str, error: Exception) -> Block:
        reason = str(error) if isinstance(error, Declined) else describe(error)
        return Block(tuple(candidates), self._batch, route, None, reason, transient=isinstance(error, TRANSIENT))

    @property
    def _batch(self) -> range:
        return range(self.index, self.index + 1)


def _may_see_whole_batch(parameter: object) -> bool:
    """The estimators that shortcuts serve treat rows one by one, but code among their parameters need not."""
    is_code = callable(parameter) and not isinstance(parameter, np.ufunc)
    return is_code or hasattr(parameter, "steps") or not is_vetted(parameter)


def _in_slot_order(outputs: Outputs, seen: Bools) -> Outputs:
    """Put back in their places the training rows, which were predicted last."""
    order = np.where(seen, np.count_nonzero(~seen) + np.cumsum(seen), np.cumsum(~seen)) - 1
    scores = None if outputs.scores is None else outputs.scores.take(order, axis=2)
    return replace(outputs, values=outputs.values.take(order, axis=2), scores=scores)
