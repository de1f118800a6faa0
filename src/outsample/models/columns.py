"""The first step of every named family: any table becomes numbers, followed by columns of words."""

from collections.abc import Hashable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from outsample.core.arrays import Array, Floats
from outsample.core.errors import InputError
from outsample.core.features import Features, as_features, as_pandas, column_names, is_frame, take_columns
from outsample.core.inputs import matching_columns
from outsample.core.step import Estimator
from outsample.core.timeline import DAYS_A_YEAR
from outsample.models.column_kinds import as_dates, as_numbers, as_words
from outsample.models.traits import estimators_in

LARGEST = 1e150  # the square of anything larger overflows
DATE_PARTS = ("trend", "season sine", "season cosine", "weekday", "hour")

Names = tuple[Hashable, ...]
MissingCodes = tuple[tuple[Hashable, tuple[float, ...]], ...]
Wave = tuple[Hashable, str, float]


class Columns(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Convert each cell on its own, so that nothing is learnt from the rows.

    The output is a matrix with NaN for blanks and infinities or, when there are `words`, a frame that ends with them.

    Parameters
    ----------
    left_out : columns to ignore. New rows in a frame need not have them.
    dates : columns that become a trend, a season, a weekday and an hour.
    words : columns that stay text.
    numerals : columns of numbers written as text, in which a stray word is a blank.
    dense : whether to turn a sparse matrix into an array.
    missing_codes : columns, each with the numbers in it that stand for a blank.
    trends : columns of dates that become a number of days and no more.
    waves : a column, a name and a length, in days for dates, for each sine and cosine to add.
    """

    learns_nothing = True
    missing_codes: MissingCodes = ()  # stored models may lack these three
    trends: Names = ()
    waves: tuple[Wave, ...] = ()

    def __init__(
        self,
        left_out: Names = (),
        dates: Names = (),
        words: Names = (),
        numerals: Names = (),
        dense: bool = True,
        missing_codes: MissingCodes = (),
        trends: Names = (),
        waves: tuple[Wave, ...] = (),
    ) -> None:
        self.left_out = left_out
        self.dates = dates
        self.words = words
        self.numerals = numerals
        self.dense = dense
        self.missing_codes = missing_codes
        self.trends = trends
        self.waves = waves

    def fit(self, X: Features, y: Any = None) -> Self:
        self.names_ = column_names(as_features(X))
        self.n_features_in_ = len(self.names_)
        return self

    def transform(self, X: Features) -> Features:
        X = self._used(as_features(X))
        if sparse.issparse(X):
            X = sparse.csr_array((_blank_infinities(X.data.astype(np.float64)), X.indices, X.indptr), X.shape)
            return X.toarray() if self.dense else X
        if not (self.dates or self.words or self.waves) and isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
            return self._blank_codes(_blank_infinities(X.astype(np.float64, copy=False)))
        frame = as_pandas(X).set_axis(self._names_except(self.left_out), axis="columns")
        numbers = self._blank_codes(self._numbers(frame))
        if not self.words:
            return numbers
        names = self.get_feature_names_out()
        words = pd.DataFrame(np.column_stack([as_words(frame[name]) for name in self.words]), dtype=object)
        return pd.concat([pd.DataFrame(numbers), words], axis="columns").set_axis(names, axis="columns")

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        dates = [f"{name} ({part})" for name in self.dates for part in DATE_PARTS]
        numbers = [f"{name} (trend)" if name in self.trends else str(name) for name in self._number_names]
        waves = [f"{name} ({wave} {part})" for name, wave, _ in self.waves for part in ("sine", "cosine")]
        return np.array([*numbers, *dates, *waves, *map(str, self.words)], dtype=object)

    def positions(self, names: Names) -> tuple[int, ...]:
        """Where the numbers among these columns, and the trends of the dates among them, lie in the output."""
        wanted, numbers = set(names), self._number_names
        trends = {len(numbers) + at * len(DATE_PARTS): name for at, name in enumerate(self.dates)}
        return tuple(at for at, name in (dict(enumerate(numbers)) | trends).items() if name in wanted)

    @property
    def _number_names(self) -> list[Hashable]:
        return self._names_except((*self.left_out, *self.dates, *self.words))

    def _names_except(self, names: Names) -> list[Hashable]:
        skipped = set(names)
        return [name for name in self.names_ if name not in skipped]

    def _used(self, X: Features) -> Features:
        """The columns that are not left out: by name where both sides have names, else by position."""
        used = self._names_except(self.left_out)
        if is_frame(X) and column_names(X) == used:
            return X
        if is_frame(X) and (self.names_ != list(range(len(self.names_))) or column_names(X) == self.names_):
            return matching_columns(X, used, None)
        X, kept = matching_columns(X, None, len(self.names_)), set(used)
        return take_columns(X, [at for at, name in enumerate(self.names_) if name in kept]) if self.left_out else X

    def _numbers(self, frame: pd.DataFrame) -> Floats:
        plain = frame[self._number_names]
        if not self.trends and all(dtype.kind in "biuf" for dtype in plain.dtypes):
            parts = [plain.to_numpy(dtype=np.float64, na_value=np.nan)]
        else:
            parts = [self._number_column(column) for _, column in plain.items()]
        parts += [part for name in self.dates for part in _date_parts(frame[name])]
        times = {name: self._number_column(frame[name]) for name in {name for name, _, _ in self.waves}}
        parts += [wave(2 * np.pi * times[name] / length) for name, _, length in self.waves for wave in (np.sin, np.cos)]
        return _blank_infinities(np.column_stack(parts) if len(parts) > 1 else parts[0].reshape(len(frame), -1))

    def _blank_codes(self, numbers: Floats) -> Floats:
        if not self.missing_codes:
            return numbers
        numbers, places = numbers.copy(), {name: at for at, name in enumerate(self._number_names)}
        for name, codes in self.missing_codes:
            column = numbers[:, places[name]]
            column[np.isclose(column[:, None], codes, rtol=1e-7, atol=0).any(axis=1)] = np.nan  # 999.9 may be float32
        return numbers

    def _number_column(self, column: pd.Series) -> Floats:
        if column.name in self.trends:
            return _days(column)[1]
        numbers = as_numbers(column)
        if column.name not in self.numerals:
            _refuse_unread(column, np.isnan(numbers), "a number")
        return numbers


def columns_read(model: Estimator, names: list[Hashable]) -> list[Hashable]:
    """Those of the table's columns that some `Columns` step of a named family keeps."""
    if isinstance(model, Columns):
        left_out = set(model.left_out)
        return [name for name in names if name not in left_out]
    parts = estimators_in(model.get_params(deep=False).values())
    read = {name for part in parts for name in columns_read(part, names)}
    return [name for name in names if name in read]


def _refuse_unread(column: pd.Series, unread: Array, expected: str) -> None:
    for cell in column[unread].dropna():
        if str(cell).strip():
            raise InputError(f"`{column.name}` holds `{cell}` where the model needs {expected}. Correct or blank it.")


def _blank_infinities(values: Floats) -> Floats:
    flat = values.ravel(order="K")
    with np.errstate(over="ignore", invalid="ignore"):
        return values if flat @ flat < LARGEST**2 else np.where(np.abs(values) < LARGEST, values, np.nan)


def _days(column: pd.Series) -> tuple[pd.Series, Floats]:
    times = as_dates(column)
    _refuse_unread(column, times.isna().to_numpy(), "a date such as 2024-03-31")
    return times, (times.to_numpy().astype("datetime64[ms]") - np.datetime64(0, "ms")) / np.timedelta64(1, "D")


def _date_parts(column: pd.Series) -> Iterator[Floats]:
    times, days = _days(column)
    season = 2 * np.pi * days / DAYS_A_YEAR
    yield from (days, np.sin(season), np.cos(season), as_numbers(times.dt.day_of_week))
    yield as_numbers(times.dt.hour + times.dt.minute / 60)
