"""Scoring candidates with scikit-learn's own code, one fit at a time."""

from collections.abc import Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from itertools import product
from pickle import PicklingError
from typing import Any

import numpy as np
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import LokyBackend, effective_n_jobs, get_active_backend
from sklearn.base import clone
from sklearn.model_selection._validation import _fit_and_score, _insert_error_scores
from sklearn.utils.parallel import Parallel, delayed

from outsample.engine.checkpoint import Checkpoint
from outsample.engine.fingerprint import fingerprint
from outsample.engine.ledger import CRASH
from outsample.engine.workers import allows_processes, process_pool
from outsample.searches.request import Request, ScoreTable

Cell = tuple[int, int]
Outcome = dict[str, Any]


def score_plainly(request: Request, positions: Sequence[int], table: ScoreTable) -> None:
    """Fill in the rows of the candidates at `positions`."""
    cells = list(product(positions, range(len(request.splits))))
    found = dict(_run(request, cells, "list") if request.options.checkpoint is None else _resume(request, cells))
    outcomes = [found[cell] for cell in cells]
    _insert_error_scores(outcomes, request.error_score)
    table.multimetric |= isinstance(outcomes[0]["test_scores"], dict)  # only now known, for a callable
    for cell, outcome in zip(cells, outcomes, strict=True):
        table.enter(cell, outcome)


def _resume(request: Request, cells: list[Cell]) -> Iterator[tuple[Cell, Outcome]]:
    assert request.options.checkpoint is not None
    identity = fingerprint(
        (request.estimator, request.settings, request.scorer, request.train_scores),
        (request.X, request.y, request.fit_params, request.score_params, request.splits.fingerprint),
    )
    with closing(Checkpoint(request.options.checkpoint, *identity)) as checkpoint, checkpoint.running() as crashed:
        saved = {(position, index): outcome for (position, index, outcome), _ in checkpoint.records()}
        yield from saved.items()
        left, options = [cell for cell in cells if cell not in saved], request.options
        isolate = crashed and allows_processes() and (options.jobs_by_default or options.n_jobs != 1)
        for cell, outcome in _isolated(request, left) if isolate else _run(request, left, "generator_unordered"):
            if _succeeded(outcome, request.error_score):
                checkpoint.add([*cell, outcome])
            yield cell, outcome


def _succeeded(outcome: Outcome, error_score: Any) -> bool:
    """A failure may have been the machine's, so it is tried again, and warned of again."""
    scores = outcome["test_scores"]
    values = list(scores.values()) if isinstance(scores, dict) else [scores]
    return outcome["fit_error"] is None and not np.isnan(values).any() and error_score not in values


def _isolated(request: Request, cells: list[Cell]) -> Iterator[tuple[Cell, Outcome]]:
    """Fit in workers. After one dies, go on singly until a crash shows which candidate is to blame."""
    left, singly = dict.fromkeys(cells), False
    while left:
        batch = [next(iter(left))] if singly else list(left)
        try:
            for cell, outcome in process_pool(effective_n_jobs(request.options.n_jobs))(_calls(request, batch)):
                del left[cell]
                yield cell, outcome
        except TerminatedWorkerError as error:
            if singly:
                position, _ = batch[0]
                yield from ((cell, _crash(request, position, error)) for cell in left if cell[0] == position)
                left = {cell: None for cell in left if cell[0] != position}
            singly = not singly
        except (BrokenProcessPool, PicklingError):  # the calls cannot be sent to a worker
            yield from _run(request, list(left), "generator_unordered")
            return


def _crash(request: Request, position: int, error: Exception) -> Outcome:
    message = f"`{request.settings[position]}` failed: {CRASH}."
    if request.error_score == "raise":
        raise RuntimeError(message) from error
    names = request.named_scorers
    scores = request.error_score if names is None else dict.fromkeys(names, request.error_score)
    sides = ("test_scores", "train_scores")[: 1 + request.train_scores]
    return {"fit_time": 0.0, "score_time": 0.0, "fit_error": message + "\n"} | dict.fromkeys(sides, scores)


def _run(request: Request, cells: list[Cell], return_as: str) -> Iterator[tuple[Cell, Outcome]]:
    n_jobs, options = request.options.n_jobs, {"pre_dispatch": request.pre_dispatch, "return_as": return_as}
    in_processes = isinstance(get_active_backend()[0], LokyBackend) and effective_n_jobs(n_jobs) > 1
    parallel = process_pool(effective_n_jobs(n_jobs), **options) if in_processes else Parallel(n_jobs, **options)
    return parallel(_calls(request, cells))


def _calls(request: Request, cells: list[Cell]) -> Iterator[Any]:
    n_candidates, n_splits = request.shape
    return (
        delayed(_score_cell)(
            (position, index),
            clone(request.estimator),
            request.X,
            request.y,
            train=request.splits.train(index),
            test=request.splits.test(index),
            parameters=request.settings[position],
            scorer=request.scorer,
            fit_params=request.fit_params,
            score_params=request.score_params,
            return_train_score=request.train_scores,
            error_score=request.error_score,
            verbose=request.verbose,
            split_progress=(index, n_splits),
            candidate_progress=(position, n_candidates),
        )
        for position, index in cells
    )


def _score_cell(cell: Cell, *arguments: Any, **options: Any) -> tuple[Cell, Outcome]:
    return cell, _fit_and_score(*arguments, return_times=True, **options)
