"""Cutting a job into tasks that can run anywhere, in any order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from outsample.core.arrays import Bools
from outsample.core.features import Features, numeric_matrix
from outsample.engine.job import Job
from outsample.engine.plan import Branch, Group, make_plan
from outsample.models.near_range import NearRange
from outsample.shortcuts.protocol import Scaling, Sweep
from outsample.shortcuts.transformers import as_scaling, is_fixed_map, splits_within_range

MOST_BATCHES = 50  # leave-one-out would otherwise make a task for every row


@dataclass(frozen=True, eq=False)
class Task:
    """Work on a run of splits: a plan that starts from the features `X`, and candidates to refit whole.

    With `sweep`, the plan holds that one group, whose shortcut is offered all the splits at once. Its answers
    count only for the splits marked in `swept`, if that is given.
    """

    X: Features
    plan: Branch
    splits: range
    whole: tuple[int, ...] = ()
    sweep: tuple[Group, Sweep] | None = None
    swept: Bools | None = None

    @property
    def candidates(self) -> list[int]:
        return [*self.plan.candidates, *self.whole]


def make_tasks(job: Job, positions: Sequence[int], shortcuts: bool) -> list[Task]:
    """Tasks that cover the candidates at `positions` on every split."""
    plan, whole = make_plan(job.candidates, positions, shortcuts)
    tasks = [Task(job.data.X, Branch(), batch, (position,)) for position in whole for batch in _batches(job)]
    for X, root in _apply_fixed_maps(job, job.data.X, plan):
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
    """Move each group that can be served for all splits at once from the plan to a task of its own."""
    places = list(_sweep_places(job, root))
    if job.data.pairwise or not any(group.shortcut.verified for path, _ in places for group in path[-1].groups):
        return []
    matrix = job.data.matrix if X is job.data.X else numeric_matrix(X)
    if matrix is None or job.forbids_shortcuts(matrix):
        return []
    tasks = []
    for path, scaling in places:
        branch, swept = path[-1], None
        if branch.step and branch.step.kind is NearRange:
            swept = splits_within_range(branch.step, matrix, job.splits)
            if not swept.any():
                continue
        for group in list(branch.groups):
            weights = job.data.weights if group.steps[0].weighted else None
            sweep = Sweep(matrix, job.target, weights, job.wanted, job.splits, scaling, job.data.rows)
            if group.shortcut.can_sweep(group.steps, sweep):
                branch.groups.remove(group)
                plan = Branch(branch.step, [group])
                for parent in reversed(path[:-1]):
                    plan = Branch(parent.step, branches=[plan])
                tasks.append(Task(X, plan, range(len(job.splits)), sweep=(group, sweep), swept=swept))
    return tasks


def _sweep_places(job: Job, root: Branch) -> Iterator[tuple[list[Branch], Scaling | None]]:
    """The paths from the root whose steps a sweep can stand in for: a scaling, and then holding rows in range."""
    yield [root], None
    for branch in root.branches:
        if branch.step and (scaling := as_scaling(branch.step, job.data.weights)):
            yield [root, branch], scaling
            holders = (child for child in branch.branches if child.step and child.step.kind is NearRange)
            yield from (([root, branch, holder], scaling) for holder in holders)
