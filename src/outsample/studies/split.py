"""Training, validation and test rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.checks.cases import find_cases
from outsample.checks.screening import screen_features
from outsample.core.arrays import Ints
from outsample.core.errors import InputError
from outsample.core.features import as_features
from outsample.core.holdout import hold_out, holdout_size
from outsample.core.inputs import is_ungrouped, make_dataset
from outsample.core.notes import Note
from outsample.core.seeds import as_seed, stream
from outsample.core.target import Task
from outsample.render.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PARTS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False, repr=False)
class Split(Result):
    """Row positions, in increasing order within each part."""

    train: Ints
    validation: Ints
    test: Ints
    notes: tuple[Note, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        sizes = np.array([len(rows) for rows in self._fields().values()])
        return pd.DataFrame({"name": PARTS, "rows": sizes, "share": sizes / sizes.sum()})

    @property
    def reading(self) -> str:
        return (
            f"Fit on {len(self.train):,} rows, choose on {len(self.validation):,} and test once on {len(self.test):,}."
        )

    def plot(self) -> "Figure":
        from outsample.studies.table_plots import plot_parts

        return plot_parts(self._fields())

    def _fields(self) -> dict[str, Any]:
        return {part: getattr(self, part) for part in PARTS}


def split(
    X: Any,
    y: Any = None,
    test: float = 0.2,
    validation: float = 0.2,
    *,
    groups: Any = None,
    time: Any = None,
    task: Task | None = None,
    as_is: bool = False,
    shuffle: bool = True,
    rng: Any = 0,
) -> Split:
    """Divide the rows into training, validation and test parts.

    Classes are kept in proportion, and groups and copies stay whole. With `time`, the test rows are the latest and
    the validation rows come just before them. Rows with a blank target are in no part, nor are
    those that the data checks find not to be cases, unless `as_is`.

    Parameters
    ----------
    test, validation : float or int
        Fractions of all the rows, or counts. Either may be 0.
    shuffle : bool
        False keeps the order: training rows first and test rows last.

    Examples
    --------
    >>> split(range(10), shuffle=False).test.tolist()
    [8, 9]
    """
    if y is None:
        y, task = np.arange(as_features(X).shape[0]), "regression"
    ungrouped = is_ungrouped(groups)
    data, notes = make_dataset(
        X, y, groups=None if ungrouped else groups, time=time, task=task, find_cases=None if as_is else find_cases
    )
    data, found = screen_features(data, regroup=shuffle and not ungrouped, families=False)
    n_test, n_validation = holdout_size("test", test, len(data)), holdout_size("validation", validation, len(data))
    if n_test + n_validation >= len(data):
        raise InputError(f"The test and validation parts take all {len(data):,} rows. Make them smaller.")
    generator = stream(as_seed(rng), "test") if shuffle else None
    kept, tested = hold_out(data, n_test, generator)
    trained, validated = hold_out(data.take(kept), n_validation, generator)
    changes = (note for note in found if note.kind == "changed")
    notes = [note for note in notes if note.code != "task_guessed"]
    return Split(data.rows[kept[trained]], data.rows[kept[validated]], data.rows[tested], (*notes, *changes))
