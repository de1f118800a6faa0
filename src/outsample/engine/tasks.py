"""Cutting a job into tasks that can run anywhere, in any order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from sklearn.preprocessing import StandardScaler

from outsample.core.arrays import Bools, Floats
from outsample.core.features import Features, numeric_matrix
from outsample.core.step import Step
from outsample.engine.job import Job
from outsample.engine.lockstep import can_go_in_lockstep
from outsample.engine.plan import Branch, Group, make_plan
from outsample.models.near_range import NearRange
from outsample.shortcuts.encodings import encode, stand_in
from outsample.shortcuts.protocol import Encoding, Scaling, Sweep
from outsample.shortcuts.scored import ScoredPath
from outsample.shortcuts.transformers import as_scaling, is_fixed_map, splits_within_range

MOST_BATCHES = 50  # leave-one-out would otherwise make a task for every row
LEAST_ENCODED_SPLITS = 4  # encoding all the rows costs as much as a split


@dataclass(frozen=True, eq=False)
class Task:
    """Work on a run of splits: a plan that starts from the features `X`, and candidates to refit whole.

    With `sweep`, the plan holds that one group, whose shortcut is offered all the splits at once. Its answers
    count only for the splits marked in `swept`, if that is given. In `lockstep`, all the splits advance together.
    """

    X: Features
    plan: Branch
    splits: range
    whole: tuple[int, ...] = ()
    sweep: tuple[Group, Sweep] | None = None
    swept: Bools | None = None
    lockstep: bool = False

    @property
    def candidates(self) -> list[int]:
        return [*self.plan.candidates, *self.whole]


def make_tasks(job: Job, positions: Sequence[int], shortcuts: bool) -> list[Task]:
    """Tasks that cover the candidates at `positions` on every split."""
    plan, whole = make_plan(job.candidates, positions, shortcuts)
    tasks = [Task(job.data.X, Branch(), batch, (position,)) for position in whole for batch in _batches(job)]
    for X, root in _apply_fixed_maps(job, job.data.X, plan):
        if (ours := root.take(ScoredPath)).candidates:  # they share an additive fit, so they stay together
            together = can_go_in_lockstep(job)
            batches = [range(len(job.splits))] if together else _batches(job)
            tasks += [Task(X, ours, batch, lockstep=together) for batch in batches]
        tasks += _take_sweeps(job, X, root)
        tasks += [Task(X, part, batch) for part in root.parts() if part.candidates for batch in _batches(job)]
    return tasks


def _batches(job: Job) -> list[range]:
    count = len(job.splits)
    size = -(-count // MOST_BATCHES)
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def _apply_fixed_maps(job: Job, X: Features, root: Branch) -> Iterator[tuple[Features, Branch]]:
    """Apply, once for all splits, the leading transformers that learn nothing from the rows."""
    rest = Branch(groups=root.groups)
    for branch in root.branches:
        mapped = _fixed_map(job, X, branch)
        if mapped is None:
            rest.branches.append(branch)
        else:
            yield from _apply_fixed_maps(job, mapped, branch)
    yield X, rest


def _fixed_map(job: Job, X: Features, branch: Branch) -> Features | None:
    if branch.step is None or job.data.pairwise or not is_fixed_map(branch.step, X):
        return None
    try:
        return branch.step.fit_transform(X, job.data.target.labels, job.data.weights)[1]
    except Exception:
        return None  # it fails again inside each split, where failures are recorded


def _take_sweeps(job: Job, X: Features, root: Branch) -> list[Task]:
    """Move each group that can be served for all splits at once, or from one encoding, to tasks of its own."""
    tasks = []
    for path, offer in () if job.data.pairwise else _offers(job, X, root):
        branch, within = path[-1], np.ones(len(job.splits), dtype=bool)
        if branch.step and _is(branch, NearRange):
            within = splits_within_range(branch.step, offer.X, job.splits)
        for group in list(branch.groups):
            weights = job.data.weights if group.steps[0].weighted else None
            sweep, swept = replace(offer, weights=weights, memo=job.memo.within(*group.candidates)), within
            start, steps = X, [parent.step for parent in path[1:]]
            if (encoding := offer.encoding) and not group.shortcut.follows_encodings:
                sweep = replace(sweep, encoding=None)
                swept = within & encoding.only_scales & group.shortcut.scales_some_columns
                if group.shortcut.scales_some_columns and encoding.own.all():
                    start, steps = offer.X, [stand_in(offer), *steps[-1:] * _is(branch, NearRange)]
            plan = Branch(groups=[group])
            for step in reversed(steps):
                plan = Branch(branches=[replace(plan, step=step)])
            if swept.any() and group.shortcut.can_sweep(group.steps, sweep):
                tasks.append(Task(start, plan, range(len(swept)), (), (group, sweep), None if swept.all() else swept))
            elif start is not X:
                tasks += [Task(start, plan, batch) for batch in _batches(job)]
            else:
                continue
            branch.groups.remove(group)
    return tasks


def _offers(job: Job, X: Features, root: Branch) -> Iterator[tuple[list[Branch], Sweep]]:
    """The paths from the root whose steps a sweep can stand in for: a scaling or encoding, then holding in range."""
    matrix = cache(lambda: job.data.matrix if X is job.data.X else numeric_matrix(X))
    paths = [[root], *([root, branch] for branch in root.branches)]
    paths += [[*path, child] for path in paths[1:] for child in path[-1].branches if _is(child, StandardScaler)]
    for path in paths:
        ends = [path, *([*path, child] for child in path[-1].branches if len(path) > 1 and _is(child, NearRange))]
        ends = [end for end in ends if any(group.shortcut.verified for group in end[-1].groups)]
        if not ends:
            continue
        steps, encoding = [branch.step for branch in path if branch.step], None
        scaling = as_scaling(steps[0], job.data.weights) if len(steps) == 1 else None
        if scaling or not steps:
            features = matrix()
        elif encoded := _encoded(job, X, steps, ends):
            features, scaling, encoding = encoded
        else:
            continue
        if features is not None and not job.forbids_shortcuts(features):
            offer = Sweep(features, job.target, None, job.wanted, job.splits, scaling, job.data.rows, (X, steps))
            yield from ((end, replace(offer, encoding=encoding)) for end in ends)


def _is(branch: Branch, kind: type) -> bool:
    return branch.step is not None and branch.step.kind is kind


def _encoded(
    job: Job, X: Features, steps: list[Step], ends: list[list[Branch]]
) -> tuple[Floats, Scaling, Encoding] | None:
    groups = [group for end in ends for group in end[-1].groups if group.shortcut.scales_some_columns]
    if not groups or len(job.splits) < LEAST_ENCODED_SPLITS:
        return None
    memo = job.memo_of_splits.within(*ends[0][-1].candidates)
    return memo.recall("encoding", lambda: encode(steps, X, job.splits), lambda made: made[0].size if made else 0)
