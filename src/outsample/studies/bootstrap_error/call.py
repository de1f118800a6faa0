"""Prediction error from bootstrap samples."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.core.splits import all_rows
from outsample.fitting.choice import failure_notes, require_a_score
from outsample.fitting.contest import worth_fitting
from outsample.fitting.study import Shared, check_shared, prepare
from outsample.metrics.baseline import guess
from outsample.metrics.rules import Rule
from outsample.metrics.scorecard import Scorecard
from outsample.render.result import Result
from outsample.render.text import number
from outsample.studies.batches import candidate_table, first_screen, unscored
from outsample.studies.bootstrap_error.estimates import estimates, measure, working_scale
from outsample.studies.bootstrap_fits import as_cv, bootstrap_fits

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapError(Result):
    """Each candidate's bootstrap estimates, all in the units of the metric. `best` has the best `e632_plus`."""

    table: pd.DataFrame
    notes: tuple[Note, ...]
    best: str
    _metric: Metric
    _unit: str
    _guessing: float

    @property
    def reading(self) -> str:
        row = self.table[self.table["name"] == self.best].iloc[0]
        which = "has" if len(self.table) == 1 else f"is the best of {len(self.table):,}, with"
        return (
            f"By the .632+ bootstrap, {self.best} {which} an estimated {self._metric.label} of "
            f"{number(row['e632_plus'])} on new {self._unit} (standard error about {number(row['se'], 2)}), against "
            f"{number(row['train'])} on its own training rows and {number(self._guessing)} for guessing."
        )

    def plot(self) -> "Figure":
        """The estimates side by side for each candidate."""
        from outsample.studies.bootstrap_error.plot import bootstrap_estimates

        return bootstrap_estimates(self.table, self._metric.label, self._metric.sign)

    def __str__(self) -> str:
        return first_screen(self, self._metric.sign * self.table["e632_plus"])

    def _fields(self) -> dict[str, Any]:
        return {"metric": self._metric.name, "best": self.best}


def bootstrap_error(models: Any, X: Any, y: Any, *, resamples: Any = 200, **shared: Unpack[Shared]) -> BootstrapError:
    """Estimate each candidate's score on new rows from fits to bootstrap samples.

    Parameters
    ----------
    models, X, y, **shared
        As for `select`. Groups are resampled whole. `time` is refused.
    resamples : int or array
        The number of samples, or a B x n array of row positions, which is taken as given.

    Returns
    -------
    BootstrapError
        With `best`, and a `table` of `train`, `naive`, `leave_one_out`, `no_information`, `e632`, `e632_plus`,
        `optimism_corrected` and `se`, the standard error of `leave_one_out`. Quote `e632_plus`: `naive`, `e632`
        and `optimism_corrected` flatter a model that memorises.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from outsample.datasets import mangoes
    >>> row = bootstrap_error(DecisionTreeClassifier(), *mangoes(100), resamples=20).table.iloc[0]
    >>> bool(row["leave_one_out"] < row["e632_plus"] < row["e632"] < row["train"])
    True
    """
    check_shared("bootstrap_error", shared)
    study = worth_fitting(prepare(models, X, y, cv=as_cv(resamples), **shared))
    data, metric = study.data, study.metric
    fits = bootstrap_fits(study, resamples, "bootstrap_error")
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # failed candidates hold NaN
        measured = measure(data, working_scale(metric, data).metric, fits, fits.counts)
        columns = estimates(data, metric, fits.full.predicted, measured, study.rng("no information"))
    errors = unscored(columns["e632_plus"]) | fits.errors
    require_a_score(study, errors)
    table = candidate_table(study, columns, errors)
    best = study.names[int(Rule("best", study.ranks).choose(metric.sign * table["e632_plus"].to_numpy()))]
    guessing = Scorecard(data, guess(data, all_rows(len(data)), metric), metric).cv[0]
    notes = (*study.notes, *fits.notes, *failure_notes(study, errors))
    return BootstrapError(table, notes, best, metric, data.unit, float(guessing))
