"""Scoring candidates with scikit-learn's own code, one fit at a time."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection._validation import _fit_and_score, _insert_error_scores
from sklearn.utils.parallel import Parallel, delayed

from outsample.engine.checkpoint import Checkpoint
from outsample.engine.fingerprint import fingerprint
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
    key = fingerprint(
        (request.estimator, request.settings, request.scorer, request.train_scores),
        (request.X, request.y, request.fit_params, request.score_params, request.splits.fingerprint),
    )
    with closing(Checkpoint(request.options.checkpoint, key)) as checkpoint:
        saved = {(position, index): outcome for (position, index, outcome), _ in checkpoint.records()}
        yield from saved.items()
        for cell, outcome in _run(request, [cell for cell in cells if cell not in saved], "generator_unordered"):
            if _succeeded(outcome, request.error_score):
                checkpoint.add([*cell, outcome])
            yield cell, outcome


def _succeeded(outcome: Outcome, error_score: Any) -> bool:
    """A failure may have been the machine's, so it is tried again, and warned of again."""
    scores = outcome["test_scores"]
    values = list(scores.values()) if isinstance(scores, dict) else [scores]
    return outcome["fit_error"] is None and not np.isnan(values).any() and error_score not in values


def _run(request: Request, cells: list[Cell], return_as: str) -> Iterator[tuple[Cell, Outcome]]:
    n_candidates, n_splits = request.shape
    parallel = Parallel(request.options.n_jobs, pre_dispatch=request.pre_dispatch, return_as=return_as)
    return parallel(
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
