"""Bring new cells to the type, unit, scale, zone and spelling of their training column."""

import warnings
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats, Ints
from outsample.core.errors import InputError
from outsample.core.notes import Note
from outsample.models.column_kinds import as_dates
from outsample.reading.cells import BLANKS, Cells, distinct, shortened, trimmed
from outsample.reading.dates import SEVERAL_ZONES, DateColumn, moment, numbered_day
from outsample.reading.description import ColumnDescription, Description, plain_label, without_attrs, zone_style
from outsample.reading.durations import HOURS, MINUTES, DurationColumn, span
from outsample.reading.labels import ANSWERS, label_key, matching_key
from outsample.reading.number_columns import NumberColumn
from outsample.reading.numerals import Stored, numeral
from outsample.reading.options import Options, Style, option
from outsample.reading.scales import likely_scales


@dataclass(frozen=True, eq=False)
class Origin:
    """Where new cells come from. By default that is a table made in Python.

    Attributes
    ----------
    rows : each row's number in its file.
    styles : what `read_table` has taken off the columns, by their names in lower case.
    marks : the decimal marks that the file proves.
    notes : what was changed, for a file. Python has no place to say that, so there a doubtful cell is an error.
    was_read : whether they come from a file, now or through `read_table`.
    """

    options: Options = field(default_factory=Options)
    rows: Ints | None = None
    styles: Mapping[str, Style] = field(default_factory=dict)
    marks: frozenset[str] = frozenset()
    delimiter: str | None = None
    notes: list[Note] | None = None
    was_read: bool = False


def conformed(table: pd.DataFrame, description: Description, origin: Origin) -> dict[Hashable, pd.Series]:
    """The described columns of the table that have to change, as they should be."""
    table, missing = without_attrs(table), origin.options.missing.union(description.missing)
    origin = replace(origin, options=replace(origin.options, missing=missing))
    readers: dict[Hashable, _Reader] = {}
    for name, dtype in zip(table.columns, table.dtypes, strict=True):
        if name not in description.places or not len(table):
            continue
        known, style = description.column(name), origin.styles.get(str(name).strip().casefold(), {})
        plain = known.kind == "number" and dtype.kind in "iuf" and not (missing or style or "unit" in known.style)
        if not plain:
            known = replace(known, style={"decimal": description.decimal, **known.style})
            quantiles = description.quantiles[description.places[name]]
            readers[name] = _READERS[known.kind](table[name], known, quantiles[np.isfinite(quantiles)], style, origin)
    # One column's decimal mark or date order can settle another's.
    proofs = set(origin.marks).union(*(reader.proofs() for reader in readers.values()))
    columns = {name: reader.read(proofs) for name, reader in readers.items()}
    return {name: column.set_axis(table.index) for name, column in columns.items() if column is not None}


@dataclass(frozen=True, eq=False)
class _Reader:
    """Reads a column of prose or of anything else that is passed on as it is. `read` gives None for no change."""

    column: pd.Series
    known: ColumnDescription
    quantiles: Floats
    style: Style
    origin: Origin

    def proofs(self) -> set[str]:
        return set()

    def read(self, proofs: set[str]) -> pd.Series | None:
        return None if self.origin.notes is None else self.cells.spread(self.cells.values, "str")

    @cached_property
    def cells(self) -> Cells:
        try:
            codes, values = pd.factorize(self.column)
        except TypeError:
            raise InputError(f"`{self.name}` holds lists where the model needs single values.") from None
        written = np.array([*map(_as_written, values), ""], object)[codes]
        rows = np.arange(len(codes)) + 1 if self.origin.rows is None else self.origin.rows
        return distinct(self.name, written, rows.astype(np.intp), self.origin.options.missing)

    @property
    def name(self) -> str:
        return shortened(str(self.column.name))

    def tell(self, notes: list[Note]) -> None:
        if self.origin.notes is not None:
            self.origin.notes.extend(notes)

    def allow_strays(self, unread: list[int], kind: str, needed: str) -> None:
        """Words that were blanks in training are so again. In a file, so are a few new ones among many values."""
        cells, blanks = self.cells, self.known.style.get("blanks", [])
        new = [place for place in cells.strays(unread) if cells.values[place] not in blanks]
        count, total = cells.counts[new].sum(), cells.counts.sum()
        few = self.origin.notes is not None and 2 * count < total and count <= max(1, total / 20)
        if new and not few and not (self.known.dtype == "text" and kind == "numbers"):
            remedy = "blank it" if self.origin.notes is None else f"name it with {option('missing')}"
            raise InputError(
                f"In {cells.where(new[0])} is no {kind[:-1]}, and the model needs {needed}. "
                f"Correct the cell or, if it means no value, {remedy}."
            )
        self.tell(cells.stray_notes(unread, kind))


def _as_written(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        return Stored(repr(float(value)))
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return str(value.start_time if isinstance(value, pd.Period) else value)


class _Numbers(_Reader):
    @property
    def unit(self) -> str:
        return self.known.style.get("unit", "")

    @property
    def is_text(self) -> bool:
        return self.column.dtype.kind not in "biufm"

    @cached_property
    def numbers(self) -> NumberColumn:
        readings = dict(enumerate(map(numeral, self.cells.values)))
        if set(self.quantiles) <= {0, 1}:
            answers = {place: ANSWERS.get(label_key(value)) for place, value in enumerate(self.cells.values)}
            readings |= {place: numeral(str(int(word == "true"))) for place, word in answers.items() if word}
        numerals = {place: number for place, number in readings.items() if number}
        return NumberColumn(self.cells, numerals, [place for place in readings if place not in numerals])

    def proofs(self) -> set[str]:
        return self.numbers.marks if self.is_text else set()

    def read(self, proofs: set[str]) -> pd.Series | None:
        if self.known.dtype == "text" and self.origin.notes is None:
            return None  # the model converts these itself, as it did in training
        if self.column.dtype.kind == "m":
            if self.unit != "seconds" or self.known.dtype == "timedelta":
                return None
            return self.column / pd.Timedelta(seconds=1)
        if not self.is_text and self.known.dtype == "timedelta" and self.style.get("unit") != "seconds":
            return None
        values = self._from_text(proofs & {".", ","}) if self.is_text else self._from_numbers()
        if values is None:
            return None
        return pd.Series(pd.to_timedelta(values, unit="s") if self.known.dtype == "timedelta" else values)

    def _without_codes(self, values: Floats) -> Floats:
        options = self.origin.options
        codes = [number.value(options.decimal or ".") for number in map(numeral, options.missing) if number]
        return np.where(np.isin(values, codes), np.nan, values)

    def _from_numbers(self) -> Floats | None:
        given = self.column.to_numpy(np.float64, na_value=np.nan)
        values, clock = self._without_codes(given), self.style.get("clock")
        if self.style.get("assumed") and self.known.style.get("decimal") == ",":
            raise InputError(
                f"`{self.name}` was read with a decimal point, and in training it had a decimal comma, so 1.500 may "
                f"be 1500. Read the table again with {option('decimal')}."
            )
        if clock and clock != self.known.style.get("clock") and self.unit == "seconds":
            values = values * (likely_scales(values, [1, 1 / 60 if clock == HOURS else 60], self.quantiles) or [1])[0]
        values = self._rescaled(values, self.style.get("unit", ""), f"`{self.name}`")
        return None if self.known.dtype != "timedelta" and np.array_equal(values, given, equal_nan=True) else values

    def _from_text(self, marks: set[str]) -> Floats:
        numbers, cells = self.numbers, self.cells
        values = self._without_codes(numbers.values(self._mark(marks)))
        spans = {place: span(value) for place, value in enumerate(cells.values)} if self.unit == "seconds" else {}
        durations = DurationColumn(cells, {place: each for place, each in spans.items() if each})
        units = {number.unit for place, number in numbers.numerals.items() if place not in durations.spans}
        if len(units - {""}) > 1 and not self.unit:
            raise InputError(f"`{self.name}` mixes units. Convert its cells to the one that the model was given.")
        for unit in sorted(units):
            places = numbers.places(unit)
            values[places] = self._rescaled(values[places], unit, f"In {cells.where(places[0])}")
        if durations.spans:
            values[list(durations.spans)] = durations.seconds(self._clock(durations))
        self.allow_strays([place for place in numbers.unread if place not in durations.spans], "numbers", "one")
        return np.append(values, np.nan)[cells.codes]

    def _clock(self, durations: DurationColumn) -> str:
        scales = likely_scales(durations.short, [1, 60], self.quantiles)
        by_size = (MINUTES if scales == [1] else HOURS) if len(scales) == 1 else durations.settle_clock()
        return self.known.style.get("clock") or by_size

    def _mark(self, marks: set[str]) -> str:
        """What the file leaves open, the training file settles, unless its mark gives numbers of the wrong size."""
        numbers, given, trained = self.numbers, self.origin.options.decimal, self.known.style.get("decimal")
        doubts = [place for place, number in numbers.numerals.items() if number.in_doubt]
        if doubts and trained and not (given or numbers.marks or len(marks) == 1):
            ours, others = (numbers.values(mark)[doubts] for mark in (trained, ".,".replace(trained, "")))
            if likely_scales(ours, [1], self.quantiles) or not likely_scales(others, [1], self.quantiles):
                return trained
            if trained == ",":
                raise numbers.doubt_error(doubts[0])
        return numbers.settle_mark(given, marks, self.origin.delimiter)

    def _rescaled(self, values: Floats, unit: str, where: str) -> Floats:
        """A workbook holds 20% as 0.2, and its CSV says `20%`."""
        if unit and self.unit and unit != self.unit:
            raise InputError(f"{where} is not in `{self.unit}`, the column's unit. Convert it.")
        if unit == self.unit or "%" not in (unit, self.unit):
            return values
        if not unit and (np.abs(values) > np.abs(self.quantiles).max(initial=100) / 100).any():
            return values
        scales = likely_scales(values, [1, 0.01 if unit else 100], self.quantiles)
        scale = scales[0] if len(scales) == 1 else self._usual_scale(values, unit, any_fit=bool(scales))
        if scale is None:
            remedy = "as a plain number, on the scale of the training rows" if unit else "as text with a `%`"
            raise InputError(f"{where} could be a fraction or a percentage in this model. Write it {remedy}.")
        if scale == 1:
            return values
        form = "fractions" if unit else "percentages"
        self.tell([Note("fractions", f"Turned `{self.name}` into {form}, as in training.", "changed")])
        return np.round(values * scale, 14)

    def _usual_scale(self, values: Floats, unit: str, any_fit: bool) -> float | None:
        """The scale where the sizes of the new numbers do not tell."""
        sizes = np.sort(np.abs(self.quantiles))
        if not unit:
            from_workbook = self.origin.notes is not None and self.origin.delimiter is None
            return 1 if not any_fit else 100 if from_workbook and np.nanmax(np.abs(values)) <= 1 < sizes[1] else None
        if any_fit and not self.is_text:  # the caller may have divided by 100 since `read_table`
            return None
        return 0.01 if sizes[-2:].min() <= 1 else 1 if np.median(sizes) > 2 else None


class _Dates(_Reader):
    @cached_property
    def times(self) -> pd.Series | None:
        """The column, if it holds times already or they are all in ISO form with one zone."""
        column = self.column
        if column.dtype.kind == "M":
            return column
        # Mixed zones are an error in pandas 3, and a warning before it.
        with suppress(ValueError, TypeError, FutureWarning), warnings.catch_warnings(action="error"):
            first = column.dropna().head(1).tolist()
            if all(isinstance(cell, date) or (isinstance(cell, str) and cell[4:5] == "-") for cell in first):
                return pd.to_datetime(column.astype(object), format="ISO8601")
        return None

    @cached_property
    def dates(self) -> DateColumn:
        moments = {at: moment(value) or numbered_day(value) for at, value in enumerate(self.cells.values)}
        return DateColumn(self.cells, {at: day for at, day in moments.items() if day})

    def proofs(self) -> set[str]:
        return orders if self.times is None and len(orders := self.dates.orders()) == 1 else set()

    def read(self, proofs: set[str]) -> pd.Series | None:
        made_in_python = not self.origin.was_read
        is_objects = self.column.dtype.kind == "O" and pd.api.types.infer_dtype(self.column) != "string"
        if made_in_python and is_objects and self.known.dtype == "object":
            return None
        times = self._from_text(proofs & {"dmy", "mdy"}) if self.times is None else self.times
        has_zone = times.dt.tz is not None
        if self.known.dtype == "text" and has_zone == bool(self.known.style.get("zone")) and self._is_iso_text():
            return None  # the model converts these itself, as it did in training
        if (zone := self.style.get("zone")) and times.dt.tz is None:  # `read_table` gave them in UTC
            times = times.dt.tz_localize("UTC").dt.tz_convert("UTC" if zone == SEVERAL_ZONES else zone)
        times = self._on_training_clock(times, as_given=made_in_python and self.column.dtype.kind == "M")
        if self.known.resolution and self.known.resolution != times.dt.unit:
            times = times.dt.as_unit(self.known.resolution)
        return None if times is self.column else times

    def _is_iso_text(self) -> bool:
        return self.column.dtype.kind == "O" and bool(as_dates(self.column).isna().equals(self.column.isna()))

    def _from_text(self, orders: set[str]) -> pd.Series:
        dates, trained = self.dates, self.known.style.get("date_order")
        given, dotted = self.origin.options.date_order, all("." in value[:3] for value in self.cells.values)
        if trained and not given and dates.fits(trained) and (trained == "ymd" or not (orders or dotted)):
            given = trained
        middle = 1970 + self.quantiles[[0, -1]].mean() / 365.2425 if len(self.quantiles) else None
        if not self.known.style.get("zone"):
            dates = dates.without_zones()
        times = dates.convert(dates.settle_order(given, orders), middle and int(middle) + 50)[0]
        unread = np.unique(self.cells.codes[times.isna().to_numpy()])
        self.allow_strays(unread[unread >= 0].tolist(), "dates", "one such as 2024-03-31")
        zone = dates.style("").get("zone")
        return times.dt.tz_localize("UTC").dt.tz_convert("UTC" if zone == SEVERAL_ZONES else zone) if zone else times

    def _on_training_clock(self, times: pd.Series, as_given: bool) -> pd.Series:
        """A time without a zone is in the training column's. If that had none, a zone is dropped."""
        zone, zoned = self.known.style.get("zone"), self.known.dtype == "zoned"
        if times.dt.tz is None and zone and (zoned or not as_given):
            if zone == SEVERAL_ZONES and times.notna().any():
                raise InputError(f"The times in `{self.name}` had zones in training. Give these theirs, as in +09:00.")
            zone = "UTC" if zone == SEVERAL_ZONES else zone
            times = times.dt.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
        if times.dt.tz is None:
            return times
        if zoned:
            return times if zone_style(times).get("zone") == zone else times.dt.tz_convert(zone)
        return times.dt.tz_convert(None) if zone else times.dt.tz_localize(None)


class _Labels(_Reader):
    @cached_property
    def by_key(self) -> dict[str, object]:
        known = {matching_key(label): label for label in self.known.labels} if self.known.loose else {}
        if not known.keys() <= ANSWERS.keys():
            return known
        return {word: known[key] for key in known for word in ANSWERS if ANSWERS[word] == ANSWERS[key]} | known

    def read(self, proofs: set[str]) -> pd.Series | None:
        try:
            codes, found = pd.factorize(self.column)
        except (TypeError, NotImplementedError):
            return None
        exact, values = {label: label for label in self.known.labels}, list(map(plain_label, found))
        labels = [exact[value] if value in exact else self._respelled(value) for value in values]
        same = all(type(label) is type(value) and label == value for label, value in zip(labels, values, strict=True))
        if same and self.origin.notes is None:
            return None
        column = pd.Series(np.array([*labels, np.nan], object)[codes]).infer_objects()
        return column.astype(object) if column.isna().all() and self.known.dtype == "text" else column

    def _respelled(self, value: object) -> object:
        text = trimmed(value) if isinstance(value, str) else None
        if (label := self.by_key.get(matching_key(value))) is not None:
            return label
        if text in BLANKS or (matching_key(value) if text is None else text) in self.origin.options.missing:
            return np.nan
        if text is None:
            return matching_key(value) if self.known.dtype == "text" and not isinstance(value, bool) else value
        if self.origin.notes is None:
            return value
        numeric = all(type(label) in (int, float) for label in self.known.labels[:1] or [""])
        return number.value(".") if numeric and (number := numeral(text)) else text


_READERS = {"number": _Numbers, "date": _Dates, "label": _Labels, "other": _Reader}
