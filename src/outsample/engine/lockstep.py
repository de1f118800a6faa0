"""Fitting our own families on all splits together, so that boosting can stop once the pooled loss has turned.

The splits run on threads, since LightGBM and the linear algebra release Python's lock, and threads cost no imports.
"""

import time
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outsample.core.candidate import Candidate
from outsample.core.metric import Metric
from outsample.core.outputs import Outputs, stack
from outsample.core.step import Step
from outsample.engine.job import Block, Job
from outsample.engine.plan import Branch, Group
from outsample.models.scored.threads import one_blas_thread
from outsample.shortcuts.protocol import Fold
from outsample.shortcuts.scored import BOOSTED, stages

NOT_REACHED = "boosting had stopped"
MOST_SPLITS, MOST_CELLS = 200, 200_000_000  # every split's rows are in memory at once
# Boosting stops once the latest fifth of the rounds, and at least ten, have not lowered the loss by this share each.
LATEST_SHARE, LATEST_ROUNDS, LEAST_GAIN = 0.2, 10, 5e-5


def rounds_of(candidate: Candidate) -> int | None:
    """The number of rounds of a family's booster. None for any other candidate."""
    final = candidate.chain[-1] if candidate.named_family and candidate.chain else None
    return final["n_estimators"] if final and final.kind in BOOSTED else None


def has_turned(rounds: Sequence[int], losses: Sequence[float]) -> bool:
    """Whether to stop after the last of these ascending rounds."""
    earlier = int(np.searchsorted(rounds, min((1 - LATEST_SHARE) * rounds[-1], rounds[-1] - LATEST_ROUNDS), "right"))
    if not earlier:
        return False
    return min(losses[earlier:]) >= min(losses[:earlier]) * (1 - LEAST_GAIN * (rounds[-1] - rounds[earlier - 1]))


def pooled_loss(job: Job, metric: Metric, predicted: Any) -> float:
    rows = job.splits.test_rows
    weights = None if job.data.weights is None else job.data.weights[rows]
    return float(metric.score(job.data.target.take(rows), predicted, weights))


def can_go_in_lockstep(job: Job) -> bool:
    if (job.stop_by is None and job.threads == 1) or job.targets is not None:
        return False
    splits, X = job.splits, job.data.X
    if len(splits) > MOST_SPLITS or len(splits) * getattr(X, "nnz", X.shape[0] * X.shape[1]) > MOST_CELLS:
        return False
    return not any(splits.tests_training_rows(index).any() for index in range(len(splits)))


def in_lockstep(job: Job, plan: Branch, folds: list[Fold], wanted: Collection[int]) -> Iterator[Block]:
    """Blocks over all the splits. What goes wrong is left out, so that the real estimators can say why."""
    with ThreadPoolExecutor(job.threads) as pool:
        yield from _Lockstep(job, wanted, pool.map if job.threads > 1 else map).descend(plan, folds)


@dataclass(frozen=True)
class _Lockstep:
    job: Job
    wanted: Collection[int]
    mapper: Callable[..., Iterator[Any]]

    def descend(self, branch: Branch, folds: list[Fold]) -> Iterator[Block]:
        for group in branch.groups:
            if any(position in self.wanted for position in group.candidates):
                yield from self._quietly(self._serve, group, folds)
        for child in branch.branches:
            if any(position in self.wanted for position in child.candidates):
                transformed = self._quietly(self._transform, child.step, folds)
                yield from self.descend(child, transformed) if transformed else ()

    def _quietly(self, work: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
        try:
            with warnings.catch_warnings(action="ignore"), one_blas_thread():
                return work(*arguments)
        except Exception:
            return []

    def _transform(self, step: Step, folds: list[Fold]) -> list[Fold]:
        def transform(fold: Fold) -> Fold:
            transformer, train = step.fit_transform(fold.train, fold.target.labels[0], fold.weights)
            return replace(fold, train=train, test=transformer.transform(step.protect(fold.test)))

        return list(self.mapper(transform, folds))

    def _serve(self, group: Group, folds: list[Fold]) -> list[Block]:
        started, job, first = time.perf_counter(), self.job, group.steps[0]
        if not first.weighted:
            folds = [replace(fold, weights=None) for fold in folds]
        stop_by = job.stop_by if all(rounds_of(job.candidates[at]) for at in group.candidates) else None
        if stop_by is None:
            outputs = stack(list(self.mapper(lambda fold: group.shortcut.predict(group.steps, fold), folds)), axis=2)
            return [
                Block(tuple(group.candidates), self._all, group.route, outputs, seconds=time.perf_counter() - started)
            ]
        rounds, places = np.unique([step["n_estimators"] for step in group.steps], return_inverse=True)
        found = self._until_turned(first, rounds.tolist(), folds, stop_by)
        reached, positions = places < len(found), np.array(group.candidates)
        outputs, seconds = stack([found[at] for at in places[reached]], axis=0), time.perf_counter() - started
        served = Block(tuple(positions[reached].tolist()), self._all, group.route, outputs, seconds=seconds)
        rest = Block(tuple(positions[~reached].tolist()), self._all, group.route, None, NOT_REACHED)
        # The rest come first: a run that resumes between the two then sees the stop again, or has no need to.
        return [block for block in (rest, served) if block.candidates]

    def _until_turned(self, step: Step, rounds: list[int], folds: list[Fold], metric: Metric) -> list[Outputs]:
        paths, found, losses = [stages(step, rounds, fold) for fold in folds], list[Outputs](), list[float]()
        while len(found) < len(rounds) and not (found and has_turned(rounds[: len(found)], losses)):
            found.append(stack(list(self.mapper(next, paths)), axis=2))
            predicted = found[-1].values if found[-1].scores is None else found[-1].scores
            losses.append(pooled_loss(self.job, metric, predicted[0, 0]))
        return found

    @property
    def _all(self) -> range:
        return range(len(self.job.splits))
