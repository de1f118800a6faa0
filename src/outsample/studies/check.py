"""Is there anything in this table that would fool a model comparison?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from outsample.checks.follow_up import CENSORING, follow_up_columns, follow_up_words
from outsample.checks.giveaways import giveaway_columns, giveaway_words
from outsample.checks.names import is_labelled
from outsample.checks.outcomes import outcomes
from outsample.checks.suspects import possible_groups, possible_times
from outsample.core.dataset import Dataset
from outsample.core.notes import Note, counted
from outsample.core.target import Task
from outsample.fitting.study import prepare
from outsample.render.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Result):
    """What the data checks found.

    Attributes
    ----------
    notes : tuple of Note
        Each finding, and what `select` with a named family would do about it.
    table : pandas.DataFrame
        The `name` of each check and its `outcome`: fired, passed or did not apply.
    """

    table: pd.DataFrame
    notes: tuple[Note, ...]
    task: Task
    rows: int
    features: list[Any]

    @property
    def reading(self) -> str:
        count = Counter(self.table["outcome"])
        found = f"{counted(count['fired'], 'check')} found something" if count["fired"] else "No check found anything"
        return f"{found} in {counted(self.rows, 'row')}; {count['passed']} passed."

    def plot(self) -> "Figure":
        from outsample.studies.table_plots import plot_outcomes

        return plot_outcomes(self.table)

    def _fields(self) -> dict[str, Any]:
        return {"task": self.task, "rows": self.rows, "features": self.features}


def check(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    trend: bool | None = None,
    sample_weight: Any = None,
    task: Task | None = None,
    positive: Any = None,
    as_is: bool = False,
) -> Checks:
    """Look for identifiers, copies, repeated subjects, leaks and rare classes, without fitting a model.

    `select` runs the same checks, and also measures how much each suspicion matters.

    Parameters
    ----------
    X, y, groups, time, trend, sample_weight, task, positive, as_is
        As for `select`.

    Examples
    --------
    >>> import outsample
    >>> table = {"id": range(30), "dose": [n % 7 for n in range(30)], "effect": [n * n % 11 / 2 for n in range(30)]}
    >>> print(outsample.check(table, "effect", task="regression").notes[0])
    Left out `id` (an identifier).
    """
    study = prepare(
        "baseline",
        X,
        y,
        groups=groups,
        time=time,
        trend=trend,
        sample_weight=sample_weight,
        task=task,
        positive=positive,
        as_is=as_is,
    )
    data = study.data
    notes = (*study.notes, *_suspicions(data, study.notes))
    table = pd.DataFrame(outcomes(data, notes), columns=["name", "outcome"])
    return Checks(table, notes, data.task, len(data), data.columns)


def _suspicions(data: Dataset, notes: tuple[Note, ...]) -> Iterator[Note]:
    """What `select` would test by fitting again. Unmeasured, only columns named as identifiers are worth a word."""
    if columns := giveaway_columns(data):
        advice = "Drop any column that is not known when you predict."
        yield Note("giveaway", f"{giveaway_words(data, columns)}. {advice}")
    if columns := follow_up_columns(data):
        yield Note("follow_up", f"{follow_up_words(data, columns)}. {CENSORING}")
    for name, grouped in possible_groups(data, notes):
        if is_labelled(name):
            message = f"`{name}` repeats, in {grouped.n_units:,} groups. If new rows bring new values, group by it."
            yield Note("possible_groups", message)
    for name, _ in possible_times(data):
        yield Note("possible_time", f"`{name}` dates the rows. If the model is to forecast, declare it as the time.")
