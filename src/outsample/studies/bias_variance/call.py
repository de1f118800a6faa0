"""Where does the error come from?"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from outsample.core.arrays import Array, Floats
from outsample.core.errors import InputError, require_count
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.fitting.choice import failure_notes, require_a_score
from outsample.fitting.contest import worth_fitting
from outsample.fitting.study import Shared, Study, check_shared, prepare
from outsample.metrics.builtin import ACCURACY, ERROR_RATE, MSE, RMSE
from outsample.metrics.lookup import find_metric
from outsample.metrics.rules import Rule
from outsample.render.result import Result
from outsample.render.text import number
from outsample.studies.batches import candidate_table, first_screen, unscored
from outsample.studies.bias_variance.decomposition import SquaredTerms, ZeroOneTerms
from outsample.studies.bias_variance.simulation import Simulation, Simulator, simulate
from outsample.studies.bootstrap_fits import as_cv, bootstrap_fits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOISE_IN_BIAS = Note(
    "noise_in_bias",
    "On real data noise cannot be told from bias, so `noise` is missing and `bias2` holds both. "
    "The training sets are bootstrap samples, which hold about 63% of the rows, so `total` is on the high side.",
)


@dataclass(frozen=True, eq=False, repr=False)
class BiasVariance(Result):
    """Each candidate's `noise`, `bias2` and `variance`, which add up to `total`. `best` has the least total.

    With a simulator, `true_errors` is candidates x training sets: the error of each fit on new rows. The table
    has their standard deviation as `spread`, and their central range at the confidence level as `low` and `high`.
    """

    table: pd.DataFrame
    notes: tuple[Note, ...]
    best: str
    true_errors: Floats | None
    _metric: Metric

    @property
    def reading(self) -> str:
        row = self.table[self.table["name"] == self.best].iloc[0]
        which = self.best if len(self.table) == 1 else f"{self.best}, the best of {len(self.table):,},"
        start = f"The {self._metric.label} of {which} is {number(row['total'])}"
        bias, variance = number(row["bias2"]), number(row["variance"])
        if self.true_errors is None:
            return f"{start}: {bias} from noise and bias together, and {variance} from variance."
        return (
            f"{start} on average ({number(row['noise'])} from noise, {bias} from bias and {variance} from variance), "
            f"and one training set gives from {number(row['low'])} to {number(row['high'])}."
        )

    def plot(self) -> "Figure":
        """The terms stacked for each candidate."""
        from outsample.studies.bias_variance.plot import error_terms

        return error_terms(self.table, self._metric.label)

    def __str__(self) -> str:
        return first_screen(self, self.table["total"])

    def _fields(self) -> dict[str, Any]:
        return {"metric": self._metric.name, "best": self.best, "true_errors": self.true_errors}


def bias_variance(
    models: Any,
    X: Any = None,
    y: Any = None,
    *,
    simulator: Simulator | None = None,
    resamples: Any = 200,
    n: int = 200,
    test_size: int = 2000,
    **shared: Unpack[Shared],
) -> BiasVariance:
    """Split the mean squared error, or the error rate, into noise, bias and variance.

    Parameters
    ----------
    models, X, y, **shared
        As for `select`. Groups are resampled whole. `time` is refused.
    simulator : object, optional
        In place of `X` and `y`: anything with `sample(n, rng)`, which returns `(X, y)`, and `truth(X)`, the
        targets without noise. `outsample.datasets.Mangoes()` is one.
    resamples : int or array
        The number of training sets. On real data they are bootstrap samples, each tested on the rows that it
        leaves out, and may be given as a B x n array of row positions.
    n, test_size : int
        With a simulator, the rows in each training set and in the one test set.

    Returns
    -------
    BiasVariance
        With `table`, `best` and `true_errors`.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from outsample.datasets import Mangoes
    >>> table = bias_variance(GaussianNB(), simulator=Mangoes(noise=0), resamples=10).table
    >>> float(table["noise"][0])
    0.0
    """
    check_shared("bias_variance", shared)
    if (X is None) == (simulator is None) or (X is None and y is not None):
        raise InputError("Give either `X` and `y`, or `simulator=`, and not both.")
    metric = shared.get("metric")
    if metric is not None and find_metric(metric) not in (ACCURACY, ERROR_RATE, MSE, RMSE):
        raise InputError(f"`{find_metric(metric).name}` has no bias and variance. Use `mse` or `error_rate`.")
    with np.errstate(invalid="ignore", over="ignore"):  # failed candidates hold NaN
        if simulator is None:
            return _on_data(_with_loss(worth_fitting(prepare(models, X, y, cv=as_cv(resamples), **shared))), resamples)
        require_count("With a simulator, `resamples`", resamples, 2)
        simulation = simulate(models, simulator, n, test_size, **shared)
        return _on_simulator(replace(simulation, study=_with_loss(simulation.study)), resamples)


def _with_loss(study: Study) -> Study:
    return replace(study, metric=MSE if study.data.task == "regression" else ERROR_RATE)


def _tally(study: Study, observed: Array, truth: Array | None) -> SquaredTerms | ZeroOneTerms:
    return (SquaredTerms if study.metric is MSE else ZeroOneTerms)(len(study.candidates), observed, truth)


def _on_data(study: Study, resamples: Any) -> BiasVariance:
    fits, tally = bootstrap_fits(study, resamples, "bias_variance"), _tally(study, study.data.target.values, None)
    for counts, predicted in fits:
        tally.add(predicted, counts == 0)
    unknown = dict.fromkeys(("spread", "low", "high"), np.full(len(study.candidates), np.nan))
    return _result(study, tally.terms(study.data.weights) | unknown, fits.errors, [*fits.notes, NOISE_IN_BIAS], None)


def _on_simulator(simulation: Simulation, count: int) -> BiasVariance:
    study, tally = simulation.study, _tally(simulation.study, simulation.observed.values, simulation.truth)
    errors: dict[int, str] = {}
    notes: dict[str, Note] = {}
    parts = []
    for predictions in simulation.fits(count):
        predicted = predictions.values.reshape(len(predictions), len(predictions.splits), -1)
        parts.append(tally.add(predicted, np.ones(predicted.shape[1:], dtype=bool)))
        errors = predictions.errors | errors
        notes |= {note.code: note for note in predictions.notes}
    true_errors = np.hstack(parts)
    true_errors[list(errors)] = np.nan
    low, high = np.quantile(true_errors, 0.5 + np.array([-0.5, 0.5]) * study.confidence_level, axis=1)
    spread = {"spread": true_errors.std(axis=1, ddof=1), "low": low, "high": high}
    return _result(study, tally.terms() | spread, errors, list(notes.values()), true_errors)


def _result(
    study: Study, columns: dict[str, Floats], errors: dict[int, str], notes: list[Note], true_errors: Floats | None
) -> BiasVariance:
    errors = unscored(columns["total"]) | errors
    require_a_score(study, errors)
    table = candidate_table(study, columns, errors)
    best = study.names[int(Rule("best", study.ranks).choose(table["total"].to_numpy()))]
    return BiasVariance(table, (*study.notes, *notes, *failure_notes(study, errors)), best, true_errors, study.metric)
