"""The plan behind "auto": which families to try on a table of this size, and how large."""

from dataclasses import dataclass, replace

from outsample.core.notes import Note
from outsample.models.family_models import SKLEARN_FAMILIES as FAMILIES
from outsample.models.family_models import SPARSE_COMPONENTS, Problem
from outsample.models.grid import Grid
from outsample.models.log_target import is_skewed, log_grids

LARGE_ROWS, HUGE_ROWS = 5_000, 100_000
LARGE_FOLDS, HUGE_FOLDS = 5, 3
NEIGHBOUR_ROWS = 10_000  # the search takes time in the square of the rows
LARGE_FOREST, ROWS_A_TREE = 60, 4_000
BOOSTING_SCANS, SHORT_BOOSTING_SCANS, SHORT_BOOSTING = 1_500, 250, 50
SHORT_BOOSTING_CLASSES, BOOSTING_CLASSES = 7, 30
LASSO_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class AutoPlan:
    """The grids, the number of folds for `cv="auto"` when it should be fewer, and what was changed."""

    grids: list[Grid]
    folds: int | None
    notes: list[Note]


def plan_auto(problem: Problem) -> AutoPlan:
    skipped = _too_slow(problem)
    smaller = _smaller_ensembles(problem, skipped)
    problems = {name: smaller.get(name, (problem, ""))[0] for name in FAMILIES if name not in skipped}
    if 2 * problem.width > problem.n_rows:
        del problems["linear"]  # with no penalty it fits noise, and the ridge grid reaches down to it anyway
    if problem.n_outputs > 1:
        del problems["lasso"]  # its only solver for several classes takes longer than all the rest together
    grids = [FAMILIES[name](own) for name, own in problems.items()]
    changes = [f"skipped {', '.join(skipped.values())}"] * bool(skipped) + [words for _, words in smaller.values()]
    notes = [Note("auto_plan", f"To save time at this size: {'; '.join(changes)}.", "changed")] * bool(changes)
    if is_skewed(problem.data):
        grids += log_grids(grids, problem.preparation.sparse)
        message = (
            f"Also tried models of the logarithm of the skewed `{problem.data.target.name}`, scored on its own scale."
        )
        notes.append(Note("log_target", message, "changed"))
    rows = problem.n_rows
    return AutoPlan(grids, HUGE_FOLDS if rows > HUGE_ROWS else LARGE_FOLDS if rows > LARGE_ROWS else None, notes)


def _too_slow(problem: Problem) -> dict[str, str]:
    """The families to skip, each in words."""
    cells = problem.data.X.nnz if problem.preparation.sparse else problem.n_rows * problem.width
    slow = {
        "lasso": problem.data.target.n_classes == 2 and cells > LASSO_CELLS,
        "knn": problem.n_rows > NEIGHBOUR_ROWS,
        "tree": problem.n_rows > LARGE_ROWS,
        "boosting": _scans(problem) > BOOSTING_SCANS or problem.n_outputs > BOOSTING_CLASSES,
    }
    words = {"lasso": "the lasso", "knn": "nearest neighbours", "tree": "single trees", "boosting": "boosting"}
    return {name: words[name] for name in slow if slow[name]}


def _scans(problem: Problem) -> int:
    """Boosting scans every column for every class in every round."""
    return (SPARSE_COMPONENTS if problem.preparation.sparse else problem.width) * problem.n_outputs


def _smaller_ensembles(problem: Problem, skipped: dict[str, str]) -> dict[str, tuple[Problem, str]]:
    smaller = {}
    if problem.n_rows > LARGE_ROWS:
        words = f"grew at most {LARGE_FOREST} trees a forest, on samples of {ROWS_A_TREE:,} rows"
        smaller["forest"] = replace(problem, most_trees=LARGE_FOREST, rows_a_tree=ROWS_A_TREE), words
    long = _scans(problem) > SHORT_BOOSTING_SCANS or problem.n_outputs > SHORT_BOOSTING_CLASSES
    if long and "boosting" not in skipped:
        smaller["boosting"] = (
            replace(problem, most_trees=SHORT_BOOSTING),
            f"boosted for at most {SHORT_BOOSTING} rounds",
        )
    return smaller
