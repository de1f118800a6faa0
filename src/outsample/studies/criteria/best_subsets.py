"""Which columns make the best linear model of each size?"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from outsample.checks.cases import find_cases
from outsample.checks.screening import screen_features
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.features import as_pandas
from outsample.core.inputs import is_ungrouped, make_dataset
from outsample.core.notes import Note, counted
from outsample.core.target import make_target
from outsample.fitting.study import Shared
from outsample.metrics.builtin import MSE
from outsample.metrics.information import CRITERIA
from outsample.models.best_subset import BestSubsetRegressor
from outsample.models.subset_path import SubsetPath, subset_path
from outsample.studies.criteria.assumptions import DEPENDENT_ROWS, checked_variance, refuse_structure, require_own_loss
from outsample.studies.criteria.result import Compared, dissent, missing_notes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRINTED = ["size", "rss", "cp", "aic", "bic", "posterior"]


@dataclass(frozen=True, eq=False, repr=False)
class BestSubsets(Compared):
    """The least-squares subset with the smallest residual sum of squares, for each number of columns.

    Attributes
    ----------
    table : DataFrame
        `name`, `size`, `columns`, `rss`, and the columns of `criteria`.
    rows : int
        The rows used.
    noise_variance : float
        The σ² in Cp.
    """

    table: pd.DataFrame
    notes: tuple[Note, ...]
    rows: int
    noise_variance: float
    _path: SubsetPath
    _left_out: tuple[Hashable, ...]

    def best(self, criterion: str = "bic") -> list[Hashable]:
        """The columns of the best subset by "cp", "gcv", "aic", "aicc" or "bic"."""
        return self._path.pick(None, criterion).columns

    @property
    def estimator(self) -> BestSubsetRegressor:
        """The choice by BIC as a candidate for `select` or `assess`, which redo the search inside each split."""
        return BestSubsetRegressor(ignore=self._left_out)

    @property
    def _choices(self) -> dict[str, list[Hashable]]:
        return {name: self.best(name) for name in CRITERIA if name == "bic" or self.table[name].notna().any()}

    @property
    def reading(self) -> str:
        columns, total = self.best(), len(self.table)
        if self.table["log_likelihood"].isna().any():
            return f"The target is an exact linear function of {listing(columns, total)}."
        picks = {name: str(len(picked)) for name, picked in self._choices.items()}
        others = dissent(picks, str(len(columns)))
        return f"BIC prefers {len(columns)} of {counted(total, 'column')} ({listing(columns, total)}){others}."

    def plot(self) -> "Figure":
        """The criteria against size, beside the columns that each subset holds."""
        from outsample.studies.criteria.plots import plot_subsets

        return plot_subsets(self.table, len(self.best()))

    def _fields(self) -> dict[str, Any]:
        return {"rows": self.rows, "noise_variance": self.noise_variance, "best": self._choices}

    @property
    def _shown(self) -> pd.DataFrame:
        subsets: list[list[Hashable]] = [[]]
        subsets += self.table["columns"].tolist()
        changes = [
            [f"+{name}" for name in now if name not in before] + [f"-{name}" for name in before if name not in now]
            for before, now in pairwise(subsets)
        ]
        return self.table[_PRINTED].assign(change=changes)


def best_subsets(X: Any, y: Any, *, noise_variance: float | None = None, **shared: Unpack[Shared]) -> BestSubsets:
    """Find the exact best least-squares subset of each size, among up to 40 columns.

    A categorical column enters whole and counts as one. Identifiers, constant columns and rows with a blank are
    left out.

    Parameters
    ----------
    X, y
        As for `select`. The target is a number.
    noise_variance : float, optional
        The σ² in Cp. By default that of the fit on all columns.
    **shared
        `groups`, `time` and `sample_weight` are refused, because the criteria need independent rows of equal weight;
        pass `BestSubsetRegressor` to `select` instead. The search is not random, and runs on one core.

    Returns
    -------
    BestSubsets

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> best_subsets(*load_diabetes(return_X_y=True, as_frame=True)).best("bic")
    ['sex', 'bmi', 'bp', 's3', 's5']
    """
    variance = checked_variance(noise_variance)
    data, notes = _screened_rows(X, y, shared)
    path = subset_path(data.X, data.target.values, data.left_out, variance)
    make_target(path.y, "regression", name=data.target.name)  # it may be constant in the complete rows
    subsets = [fit.columns for fit in path.fits]
    own = {
        "name": [f"size {len(columns)}" for columns in subsets],
        "size": np.arange(1, len(subsets) + 1),
        "columns": subsets,
        "rss": [fit.rss for fit in path.fits],
    }
    table = pd.concat([pd.DataFrame(own), path.criteria], axis="columns")
    notes += [*_notes(path, len(data)), *missing_notes(table)]
    return BestSubsets(table, tuple(notes), len(path.y), path.noise_variance, path, data.left_out)


def _screened_rows(X: Any, y: Any, shared: Shared) -> tuple[Dataset, list[Note]]:
    refuse_structure("best_subsets", shared)
    require_own_loss("best_subsets", shared.get("metric"), MSE)
    if shared.get("task") not in (None, "regression") or shared.get("positive") is not None:
        raise InputError("Best subsets are for a numeric target. For classes, use `select` with the lasso.")
    as_is = bool(shared.get("as_is"))
    data, notes = make_dataset(X, y, task="regression", find_cases=None if as_is else find_cases)
    data = replace(data, as_is=as_is)
    data, found = screen_features(data, regroup=not is_ungrouped(shared.get("groups")), families=True)
    # The other notes speak of folds, and there are none here.
    notes += [note for note in found if note.code in ("identifier", "personal", "constant", "missing_code")]
    if data.missing_codes:
        frame = as_pandas(data.X)
        coded = pd.DataFrame({name: frame[name].isin(codes) for name, codes in data.missing_codes})
        data = replace(data, X=frame.mask(coded.reindex(columns=frame.columns, fill_value=False)))
    return data, notes + [DEPENDENT_ROWS] * (data.groups is not None)


def _notes(path: SubsetPath, n_rows: int) -> Iterator[Note]:
    if incomplete := n_rows - len(path.y):
        yield Note("incomplete_rows", f"Left out {counted(incomplete, 'row')} with a blank in some column.", "changed")
    if path.constant:
        yield Note("constant", f"Left out {listing(path.constant)} (constant or empty).", "changed")
    if path.collinear:
        message = "Some columns are, or very nearly are, combinations of others, so other subsets fit just as well."
        yield Note("collinear_columns", message)
    if len(path.fits) > 1:
        yield Note(
            "search_not_charged",
            "The criteria do not charge for the search, so Cp understates the chosen subset's error. "
            "For an honest figure, pass this result's `.estimator` to `assess`.",
        )
