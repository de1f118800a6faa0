"""Which columns does the chosen model lean on?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.core.arrays import Floats, Ints, chunks
from outsample.core.errors import InputError
from outsample.core.features import Features, as_pandas, column_names, is_frame, take_rows
from outsample.core.notes import Note
from outsample.core.outputs import Outputs, final_estimator, read_outputs, stack
from outsample.core.predictions import Predictions
from outsample.core.splits import Splits, listed
from outsample.evidence.draws import Rescored, make_draws
from outsample.evidence.ends import t_quantile
from outsample.evidence.findings import Importance
from outsample.fitting.choice import make_design
from outsample.fitting.winner import Winner
from outsample.metrics.cuts import Cutting
from outsample.metrics.scorecard import Scorecard
from outsample.predicting.coefficients import coefficient_table

KINDS = ("auto", "coefficients", "permutation")
MOST_FITS = 10
MOST_ROWS = 2000
MOST_COLUMNS = 100
MOST_SHUFFLES = 10
PREDICTIONS = 50_000  # further shuffles are made only while they fit within this many
BATCH_CELLS = 4_000_000
GLANCE_ROWS, GLANCE_COLUMNS = 100, 40
MOST_LEANED_ON, LEAST_LEAN = 3, 0.25  # a column is named if it moves the predictions this share as far as the first


def importance(winner: Winner, kind: str) -> Importance:
    table, notes = None if kind == "permutation" else _coefficients(winner), list[Note]()
    if table is None and kind == "coefficients":
        raise InputError(f"`{winner.candidate.name}` has no coefficients for the columns. Use kind='permutation'.")
    kind = "permutation" if table is None else "coefficients"
    if table is None:
        table, notes = _permutation_table(winner)
    table = table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    rare = tuple(table["name"][table.pop("rare")].unique()) if "rare" in table else ()
    return Importance(table, kind, winner.study.metric.label, tuple(notes), rare)


def leaned_on(winner: Winner) -> list[str]:
    """The few columns that move the final model's predictions most. It fits nothing, and is empty unless cheap."""
    data, columns = winner.study.data, _used_positions(winner)
    if data.pairwise or len(data.X.shape) != 2 or len(columns) < 2:
        return []
    if len(columns) <= GLANCE_COLUMNS:
        moves = pd.Series(_movements(winner, columns), _labels(data.X, columns))
    elif hasattr(final_estimator(winner.estimator), "coef_") and (table := _coefficients(winner)) is not None:
        moves = table[~table["rare"]].groupby("name", sort=False)["importance"].max()
    else:
        return []
    return moves[moves > LEAST_LEAN * moves.max()].nlargest(MOST_LEANED_ON).index.tolist()


def _coefficients(winner: Winner) -> pd.DataFrame | None:
    return coefficient_table(winner.estimator, winner.study.data, winner.candidate.named_family)


def _movements(winner: Winner, columns: Ints) -> Floats:
    """How far the predictions for a few rows move when each column takes other rows' values."""
    data, rng = winner.study.data, winner.study.rng("leaning")
    rows, donors = (np.tile(rng.integers(len(data), size=GLANCE_ROWS), 1 + len(columns)) for _ in range(2))
    X = _with_swaps(data.X, rows, donors, np.repeat([-1, *columns], GLANCE_ROWS))
    try:
        outputs = read_outputs(winner.estimator, X, data.target, "probabilities")
    except Exception:  # a user's model may refuse rows that are mixed from two, and the verdict must not fail for it
        return np.zeros(len(columns))
    answers = (outputs.values if outputs.scores is None else outputs.scores).reshape(1 + len(columns), -1)
    return np.sqrt(np.square(answers[1:] - answers[0]).mean(axis=1))


def _used_positions(winner: Winner) -> Ints:
    used = set(winner.columns)
    return np.flatnonzero([name in used for name in column_names(winner.study.data.X)])


def _labels(X: Features, columns: Ints) -> list[str]:
    names = column_names(X)
    return [str(names[at]) if is_frame(X) else f"x{at}" for at in columns]


def _permutation_table(winner: Winner) -> tuple[pd.DataFrame, list[Note]]:
    """`name`, `importance`, `low` and `high`, from the winner refitted on each of a few splits."""
    study, rng = winner.study, winner.study.rng("importance")
    if study.data.pairwise or len(study.data.X.shape) > 2:
        raise InputError("Permutation importance needs a table of columns, and these features are not one.")
    splits, (columns, notes) = _few_splits(winner, rng), _shortlist(winner)
    shuffles = min(max(PREDICTIONS // (len(splits.test_rows) * len(columns)), 1), MOST_SHUFFLES)
    shuffled = [-1, *np.repeat(columns, shuffles).tolist()]
    outputs = stack([_one_split(winner, splits, index, shuffled, rng) for index in range(len(splits))], axis=2)
    scores = None if outputs.scores is None else outputs.scores[:, 0]
    probabilistic, routes = np.full(len(shuffled), outputs.probabilistic), ("refit",) * len(shuffled)
    card = Scorecard(study.data, Predictions(splits, outputs.values[:, 0], scores, probabilistic, routes), study.metric)
    if study.cutting and not study.metric.uses_scores:
        card = replace(card, predictions=Cutting(winner.choice.held_out.cut).applied(card))
    rescored = Rescored(card, make_draws(card, rng))

    def worsening(all_scores: Floats) -> Floats:
        gaps = study.metric.sign * (all_scores[..., 1:] - all_scores[..., :1])
        return gaps.reshape(*gaps.shape[:-1], len(columns), shuffles).mean(axis=-1) + 0.0

    value, se = worsening(card.cv), pd.DataFrame(worsening(rescored.drawn)).std().to_numpy()
    half = se * t_quantile(study.confidence_level, rescored.draws.degrees_of_freedom)
    labels = _labels(study.data.X, columns)
    return pd.DataFrame({"name": labels, "importance": value, "low": value - half, "high": value + half}), notes


def _few_splits(winner: Winner, rng: np.random.Generator) -> Splits:
    """The study's own splits, as many as it takes to test `MOST_ROWS`. Tiny folds are replaced by larger ones."""
    splits, data = winner.design.splits, winner.study.data
    if len(splits) > 3 * MOST_FITS * splits.repeats:
        splits = make_design(winner.study, min(MOST_FITS, data.n_units)).splits
    indices = np.arange(len(splits) // splits.repeats)[::-1][:MOST_FITS]
    enough = 1 + int(np.searchsorted(np.cumsum(splits.test_sizes[indices]), MOST_ROWS))
    indices = indices[: max(enough, 1 if data.groups is None else MOST_FITS // 2)]
    tests = [np.sort(rng.permutation(splits.test(index))[: MOST_ROWS // len(indices)]) for index in indices]
    return listed(len(data), [splits.train(index) for index in indices], tests)


def _shortlist(winner: Winner) -> tuple[Ints, list[Note]]:
    """The positions of the columns to try. In a wide table, those that move most with the predictions."""
    X, columns = winner.study.data.X, _used_positions(winner)
    if len(columns) <= MOST_COLUMNS:
        return columns, []
    held = winner.choice.held_out
    some = slice(None, None, -(-len(held.rows) // MOST_ROWS))
    predicted = held.values[some, None] if held.scores is None else held.scores[some]
    numbers = _as_numbers(take_rows(X, held.rows[some]))
    spread = np.sqrt(np.maximum((numbers * numbers).mean(axis=0) - numbers.mean(axis=0) ** 2, 0))
    links = np.abs(numbers.T @ (predicted - predicted.mean(axis=0))).max(axis=1) / np.where(spread > 0, spread, np.inf)
    message = f"Shuffled only the {MOST_COLUMNS} of {len(columns):,} columns that move most with the predictions."
    closest = columns[np.argsort(-links[columns], kind="stable")[:MOST_COLUMNS]]
    return np.sort(closest), [Note("importance_shortlist", message)]


def _as_numbers(X: Features) -> Features:
    return sparse.csr_array(X, dtype=float) if sparse.issparse(X) else as_pandas(X).rank().fillna(0).to_numpy(float)


def _one_split(winner: Winner, splits: Splits, index: int, shuffled: list[int], rng: np.random.Generator) -> Outputs:
    """Predictions for the split's test rows with each of the `shuffled` columns in turn taken from other rows."""
    data, test = winner.study.data, splits.test(index)
    model, parts = winner.fit_on(splits.train(index)), []
    row_cells = data.X.nnz // len(data) + 1 if sparse.issparse(data.X) else len(column_names(data.X))
    for batch in chunks(len(shuffled), len(test) * row_cells, BATCH_CELLS):
        swapped = np.repeat(shuffled[batch], len(test))
        donors = rng.choice(
            len(data), len(swapped), p=None if data.weights is None else data.weights / data.weights.sum()
        )
        X = _with_swaps(data.X, np.resize(test, len(swapped)), donors, swapped)
        outputs = read_outputs(model, X, data.target, winner.study.job(splits).wanted)
        shape = (len(shuffled[batch]), 1, len(test))
        scores = None if outputs.scores is None else outputs.scores.reshape(*shape, -1)
        parts.append(Outputs(outputs.values.reshape(shape), scores, outputs.probabilistic))
    return stack(parts, axis=0)


def _with_swaps(X: Features, rows: Ints, donors: Ints, swapped: Ints) -> Features:
    """The `rows` of X, each with the cell in its `swapped` column taken from its donor. -1 swaps nothing."""
    at = np.flatnonzero(swapped >= 0)
    if sparse.issparse(X):
        mask = type(X)((np.ones(len(at)), (at, swapped[at])), shape=(len(rows), X.shape[1]))
        return (X[rows] - X[rows].multiply(mask) + X[donors].multiply(mask)).tocsr()
    if is_frame(X):
        return _frame_with_swaps(
            X, rows, {column: np.where(swapped == column, donors, rows) for column in set(swapped[at])}
        )
    table = X.reshape(len(X), -1)
    mixed = table[rows]
    mixed[at, swapped[at]] = table[donors[at], swapped[at]]
    return mixed.reshape(-1, *X.shape[1:])


def _frame_with_swaps(X: Features, rows: Ints, sources: dict[int, Ints]) -> Features:
    names: Sequence[str] = X.columns
    if not isinstance(X, pd.DataFrame):
        return X[rows].with_columns(X[names[column]][source] for column, source in sources.items())
    mixed = X.take(rows).reset_index(drop=True)
    for column, source in sources.items():
        mixed.isetitem(int(column), X.iloc[:, column].take(source).reset_index(drop=True))
    return mixed
