"""The plan behind "auto": which families to try on a table of this shape, and how large."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from outsample.core.notes import Note
from outsample.models import own_families as own
from outsample.models.boosted import lightgbm_problem
from outsample.models.family_models import (
    NEWTON_COEFFICIENTS,
    SPARSE_COMPONENTS,
    Problem,
    baseline,
    boosting,
    lasso,
    ridge,
)
from outsample.models.grid import Grid
from outsample.models.scored.terms import MOST_LINES

FOLDS, HUGE_FOLDS, HUGE_ROWS = 5, 3, 100_000
FEW_ROWS = 200  # below this, every training row counts and fits are quick
SOME_SKEW = 0.5
LASSO_ROWS_A_COLUMN, LASSO_CELLS = 5, 1_000_000
WEAKEST_PENALTY = 100  # C times the columns, which is the variance that it allows the log odds
ROWS_A_TREE = 150_000
# A round of boosting reads every cell for every class, and searching a column costs as much as this many rows.
SEARCH_ROWS = 5_000
CLASS_COLUMNS = 20  # and each of several classes' gradients as much as this many columns
BOOSTING_CELLS, FEWEST_ROUNDS = 1_200_000_000, 30  # for all the rounds of one fit
ROUNDS_FOR_TWO, FAST_RATE, CLASS_LEAVES = 400, 0.2, 12


@dataclass(frozen=True, eq=False)
class AutoPlan:
    """The grids, the number of folds for `cv="auto"` when it should be fewer than usual, and what was changed."""

    grids: list[Grid]
    folds: int | None
    notes: list[Note]


def plan_auto(problem: Problem) -> AutoPlan:
    """The plan depends on the table's shape and never on a clock, so any machine makes the same one."""
    boosters, notes = _boosters(problem)
    grids = [baseline(problem), *_straight_and_additive(problem), own.kernel(problem), *boosters]
    if own.suited_loss(problem) == "log_squared_error":
        message = "The absolute error favours typical values, which add up to less than the total of a skewed target."
        notes.append(Note("typical_values", message))
    rows = problem.n_rows
    return AutoPlan(grids, HUGE_FOLDS if rows > HUGE_ROWS else FOLDS if rows >= FEW_ROWS else None, notes)


def _straight_and_additive(problem: Problem) -> Iterator[Grid]:
    if own.has_many_zeros(problem):  # a sum of effects would go below zero, and cutting it off would inflate the total
        yield own.poisson(problem)
        return
    yield from _ridge(problem)
    if _lasso_is_worthwhile(problem):
        yield lasso(problem)
    yield own.additive(problem)
    if own.skewness(problem) > SOME_SKEW:
        yield own.poisson(problem)


def _ridge(problem: Problem) -> Iterator[Grid]:
    """Logistic regression with many coefficients is slow, and slowest under weak penalties."""
    whole, preparation = ridge(problem), problem.preparation
    if not problem.classifies or preparation.sparse or problem.width * problem.n_outputs <= NEWTON_COEFFICIENTS:
        yield whole
    elif problem.n_outputs == 1 or problem.width > MOST_LINES:  # else the additive model has all its lines
        weakest = WEAKEST_PENALTY * problem.n_rows / (problem.total_weight * preparation.coded_width)
        yield replace(whole, settings=[each for each in whole.settings if each["model__C"] <= weakest])


def _lasso_is_worthwhile(problem: Problem) -> bool:
    """On a wide table. For classes its solvers are slow."""
    cells = problem.data.X.nnz if problem.preparation.sparse else problem.n_rows * problem.width
    quick = not problem.classifies or (problem.n_outputs == 1 and cells <= LASSO_CELLS)
    return quick and problem.n_rows < LASSO_ROWS_A_COLUMN * problem.width


def _boosters(problem: Problem) -> tuple[list[Grid], list[Note]]:
    width = SPARSE_COMPONENTS if problem.preparation.sparse else problem.preparation.coded_width
    width += CLASS_COLUMNS * (problem.n_outputs > 1)
    cells = problem.n_outputs * width * (min(problem.n_rows, ROWS_A_TREE) + SEARCH_ROWS)
    most = max(rounds for rounds in own.ROUNDS if rounds <= max(BOOSTING_CELLS // cells, FEWEST_ROUNDS))
    limited = replace(problem, most_trees=most)
    if lightgbm_problem():
        return [boosting(limited)], []
    if most >= ROUNDS_FOR_TWO:
        return [own.boosted_additive(limited), own.lightgbm(limited)], []
    # A lone booster cannot leave the best splits to another. With a tree for each class, it cannot afford them.
    trees = {"extra_trees": False, "max_features": 0.5} if problem.n_outputs == 1 else {"num_leaves": CLASS_LEAVES}
    settings = {"learning_rate": FAST_RATE, "max_samples": ROWS_A_TREE, **trees}
    message = f"To save time at this size, tried one kind of boosting, with larger steps and at most {most} rounds."
    return [own.boosted_additive(limited, **settings)], [Note("auto_plan", message, "changed")]
