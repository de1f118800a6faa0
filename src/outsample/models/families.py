"""From family names and "auto" to grids."""

from collections.abc import Sequence

from outsample.core.dataset import Dataset
from outsample.core.errors import require_choice
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.models.auto import plan_auto
from outsample.models.boosted import lightgbm_problem
from outsample.models.family_models import SKLEARN_FAMILIES, Problem
from outsample.models.forecasting import last_value_grids, seeing_time, with_and_without_time
from outsample.models.grid import Grid
from outsample.models.own_families import NEED_LIGHTGBM, OWN_FAMILIES, stand_in_notes
from outsample.models.preparation import plan_preparation

FAMILIES = SKLEARN_FAMILIES | OWN_FAMILIES


def family_grids(
    names: Sequence[str], data: Dataset, metric: Metric
) -> tuple[list[list[Grid]], list[Note], int | None]:
    """The grids for each family name or "auto", what was done to the data or the plan, and a hint of fewer folds."""
    grids, notes, folds = _grids(names, data, metric)
    if (timed := seeing_time(data)) is not None:
        pairs = zip(names, grids, _grids(names, timed, metric)[0], strict=True)
        grids = [with_and_without_time(plain, seeing, thrifty=name == "auto") for name, plain, seeing in pairs]
    if guessing := [at for at, name in enumerate(names) if name in ("auto", "baseline")]:
        grids[guessing[0]] = [*last_value_grids(data), *grids[guessing[0]]]
    return grids, notes, folds


def _grids(names: Sequence[str], data: Dataset, metric: Metric) -> tuple[list[list[Grid]], list[Note], int | None]:
    for name in names:
        require_choice("model family called", name, [*FAMILIES, "auto"])
    problem = Problem(data, metric, plan_preparation(data))
    auto = plan_auto(problem) if "auto" in names else None
    stand_in = next((name for name in ("boosting", *names) if name in names and _is_boosting(name)), None)
    grids = [auto.grids if auto and name == "auto" else [FAMILIES[name](problem)] for name in names]
    grids = [[] if _is_boosting(name) and name != stand_in else each for name, each in zip(names, grids, strict=True)]
    notes = [*problem.preparation.notes, *(auto.notes if auto else ()), *stand_in_notes(names)]
    return grids, notes, auto.folds if auto else None


def _is_boosting(name: str) -> bool:
    """Itself, or as a stand-in. It is tried only once."""
    return name == "boosting" or (name in NEED_LIGHTGBM and lightgbm_problem() is not None)
