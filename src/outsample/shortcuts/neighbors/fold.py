"""One split: a search for the largest k, and the real estimator's word on the rows that ties leave in doubt."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import weighted_mode

from outsample.core.arrays import Array, Floats, Ints, chunks
from outsample.core.outputs import Outputs
from outsample.core.step import Estimator
from outsample.models.nearest.points import Matrix, as_matrix, distinct_points, squared_norms
from outsample.models.nearest.poll import Poll, Verdicts, find_among
from outsample.models.nearest.search import Search
from outsample.models.nearest.votes import Ballots, Neighbours, cast_ballots, inverse_distances
from outsample.shortcuts.neighbors.request import Request, target_kinds
from outsample.shortcuts.neighbors.rounding import of_products
from outsample.shortcuts.protocol import Declined, Fold, require_single_entries


def predict_fold(request: Request, fold: Fold) -> Outputs:
    return request.outputs(poll_fold(request, fold))


def poll_fold(request: Request, fold: Fold) -> Verdicts:
    train, queries = _matrices(fold)
    rule, n_training = request.rule, train.shape[0]
    points = fold.memo.recall("points", lambda: distinct_points(train), lambda found: 3 * len(found.order))
    search, kinds = Search(points.matrix), None if rule.shares_ties else target_kinds(fold.target, points)
    counts = points.total(np.ones(n_training, dtype=np.intp))
    table = points.total(cast_ballots(fold.target.values, rule.n_classes, n_training), axis=1)
    inexact = request.uses_products(fold.train, n_training, rule.largest)

    def find(rows: Ints, depth: int) -> Neighbours:
        # Every batch of targets asks about the same rows in the same order.
        index, squared = fold.memo.recall(
            (depth, rows.tobytes()), lambda: find_among(search, queries[rows], depth), lambda found: 2 * found[1].size
        )
        near = Neighbours(index, counts[index], squared, kinds=None if kinds is None else kinds[index])
        if inexact:
            return of_products(squared_norms(queries[rows]), _as_given(fold), rule.by_distance).blur(near)
        return near

    verdicts = Verdicts.blank(rule, len(fold.target.values), queries.shape[0])
    poll = Poll(find, len(points), Ballots(table, summed=True), rule, verdicts)
    poll.run(search.visiting_order(queries), rule.largest)
    _resolve_doubts(request, fold, verdicts)
    return verdicts


def _matrices(fold: Fold) -> tuple[Matrix, Matrix]:
    if not (sparse.issparse(fold.train) and sparse.issparse(fold.test)):
        return as_matrix(fold.matrices[0]), as_matrix(fold.matrices[1])
    if not all(X.dtype.kind in "biuf" and np.isfinite(X.tocsr().data).all() for X in (fold.train, fold.test)):
        raise Declined("the features are not finite numbers")
    for X in (fold.train, fold.test):
        require_single_entries(X)
    return as_matrix(fold.train), as_matrix(fold.test)


def _as_given(fold: Fold) -> Matrix:
    return fold.train if sparse.issparse(fold.train) else fold.matrices[0]


def _resolve_doubts(request: Request, fold: Fold, verdicts: Verdicts) -> None:
    """Take the neighbours of the doubtful rows from the real estimator. One answer serves every target."""
    models: dict[bool, Estimator] = {}
    for at in np.flatnonzero(verdicts.doubtful.any(axis=1)).tolist():
        k, rows = int(request.rule.ks[at]), np.flatnonzero(verdicts.doubtful[at])
        brute = request.uses_products(fold.train, fold.train.shape[0], k)
        if brute not in models:
            train = fold.train if brute else fold.matrices[0]
            models[brute] = request.step.fit(train, fold.target.values[0], None, n_neighbors=k)
        distances, index = _ask(models[brute], fold, rows, k, brute)
        weights = inverse_distances(distances) if request.rule.by_distance else np.ones(index.shape)
        for part in chunks(len(rows), k * len(fold.target.values)):
            values, scores = _count(fold.target.values[:, index[part]], weights[part], request)
            verdicts.values[at][:, rows[part]] = values
            if verdicts.scores is not None and scores is not None:
                verdicts.scores[at][:, rows[part]] = scores


def _ask(model: Estimator, fold: Fold, rows: Ints, k: int, brute: bool) -> tuple[Floats, Ints]:
    if brute:  # its rounding and its order of work depend on the whole batch
        answers = (model.kneighbors(batch, k) for batch in fold.joined or (fold.test,))
        distances, index = map(np.concatenate, zip(*answers, strict=True))
        return distances[rows], index[rows]
    distinct = distinct_points(as_matrix(fold.matrices[1][rows]))
    distances, index = model.kneighbors(distinct.matrix, k)
    return distances[distinct.of_row], index[distinct.of_row]


def _count(targets: Array, weights: Floats, request: Request) -> tuple[Array, Floats | None]:
    """Count targets x rows x k votes in scikit-learn's order of operations, which settles the closest votes."""
    rule = request.rule
    if not rule.n_classes:
        return (targets * weights).sum(axis=-1) / weights.sum(axis=-1), None
    if rule.by_distance and not rule.keep_scores:
        return weighted_mode(targets, weights, axis=-1)[0][..., 0], None
    n_polls = targets[..., 0].size
    cells = targets + rule.n_classes * np.arange(n_polls).reshape(*targets.shape[:-1], 1)
    votes = np.bincount(cells.ravel(), np.broadcast_to(weights, cells.shape).ravel(), n_polls * rule.n_classes)
    votes = votes.reshape(*targets.shape[:-1], -1)
    scores = votes / votes.sum(axis=-1, keepdims=True)
    return scores.argmax(axis=-1), scores
