"""The forecasts to beat: each series' last value, and its value a season earlier."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

from outsample.core.arrays import Array, Floats, Ints
from outsample.core.errors import InputError
from outsample.core.features import Features
from outsample.core.timeline import Calendar, is_latest, last_seen, season_cells
from outsample.models.traits import Traits


class LastValue(RegressorMixin, BaseEstimator):
    """Predict the latest training value of the row's series. The first column is the time; the rest name the series.

    Parameters
    ----------
    period : with more than 1, only values from a whole number of periods earlier count.
    dated, origin, step : the `Calendar` of the times.
    """

    traits = Traits(rigid=True, local=True, keeps_rows=True)

    def __init__(self, period: int = 1, dated: bool = False, origin: float = 0.0, step: float = 1.0) -> None:
        self.period = period
        self.dated = dated
        self.origin = origin
        self.step = step

    def fit(self, X: Features, y: Array) -> Self:
        names, steps = self._read(X)
        series, known = pd.factorize(names)
        kept = is_latest(season_cells(series, steps, self.period), steps)
        self.names_, self.series_, self.steps_ = known.astype(str), series[kept], steps[kept]
        self.values_ = np.asarray(y, dtype=np.float64)[kept]
        return self

    def predict(self, X: Features) -> Floats:
        names, steps = self._read(X)
        series = pd.Index(self.names_).get_indexer(names)
        return last_seen((self.series_, self.steps_), self.values_, (series, steps), self.period)

    def _read(self, X: Features) -> tuple[Array, Ints]:
        table = pd.DataFrame(X)
        times, names = table.iloc[:, 0].to_numpy(np.float64), np.full(len(table), "", dtype=object)
        if np.isnan(times).any():
            raise InputError("The time is blank in some rows, and this model needs it. Fill those in.")
        for _, key in table.iloc[:, 1:].items():
            names += key.to_numpy(object) + "\t"
        return names, Calendar(self.dated, self.origin, self.step).steps(times)
