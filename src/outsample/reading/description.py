"""What each training column was like. Every new table is read by this, however few rows it has, and held against it."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats
from outsample.core.dataset import Dataset
from outsample.core.features import Features, as_pandas, is_frame, matching_names
from outsample.models.column_kinds import as_numbers, as_quantities, kind_of
from outsample.reading.labels import matching_key
from outsample.reading.options import Style

Kind = Literal["number", "date", "label", "other"]

SHARES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])
MOST_LABELS = 50_000
SAMPLE_ROWS = 2000  # enough for the inner quantiles
SECONDS_A_DAY = 86400


@dataclass(frozen=True)
class ColumnDescription:
    """One column. `dtype` is pandas' name for its type, without any zone or resolution.

    Attributes
    ----------
    style : how its file wrote it, and the zone of its times.
    labels : those that repeat, commonest first. A label of one row could point to a person.
    unlisted : the share of rows with any other label, which is about the chance that a new row has one.
    loose : whether labels stay distinct without their case, spacing and leading zeros.
    levels : the categories of a categorical column, where the model may rely on their codes.
    resolution : the unit in which its times are counted, which the model may rely on too.
    """

    kind: Kind = "number"
    dtype: str = "float"
    style: Style = field(default_factory=Style)
    labels: list[Any] = field(default_factory=list)
    unlisted: float = 0.0
    loose: bool = True
    levels: list[Any] | None = None
    resolution: str = ""


PLAIN_NUMBERS = ColumnDescription()


@dataclass(frozen=True, eq=False)
class Description:
    """The columns that a model reads. Wide tables are mostly plain numbers, which take no record of their own.

    Attributes
    ----------
    quantiles : columns x `SHARES`, with dates in days and durations in seconds. NaN where that is not known.
    blanks : the share of each column's cells that were blank.
    missing : further ways of writing a blank.
    decimal : the decimal mark of the training file, if it showed one.
    codes : numbers such as -999 that the model itself takes for blanks, by column.
    exact : whether the quantiles were measured, rather than worked out from a mean and a spread.
    target : the same for the target, which new rows have when they are used to test or refit the model.
    """

    names: list[Hashable]
    columns: dict[Hashable, ColumnDescription]
    quantiles: Floats
    blanks: Floats
    missing: list[str] = field(default_factory=list)
    decimal: str = ""
    exact: bool = True
    codes: dict[Hashable, list[float]] = field(default_factory=dict)
    target: "Description | None" = None

    def column(self, name: Hashable) -> ColumnDescription:
        return self.columns.get(name, PLAIN_NUMBERS)

    @cached_property
    def places(self) -> dict[Hashable, int]:
        return {name: place for place, name in enumerate(self.names)}


UNKNOWN = Description([], {}, np.empty((0, len(SHARES))), np.empty(0))


def describe_columns(data: Dataset, used: Sequence[Hashable], by_content: bool) -> Description:
    """With `by_content`, text may hold numbers, dates or prose, as the named families take it. Else it is labels."""
    written = data.X.attrs.get("written", {}) if isinstance(data.X, pd.DataFrame) else {}
    target = pd.DataFrame({data.target.name: data.target.own(data.target.values)})
    described = describe_table(target, [data.target.name], written, False, as_labels=data.task == "classification")
    is_feature = matching_names(used, [data.target.name])  # a Series keeps the name of what it was made from
    is_table = is_frame(data.X) or (isinstance(data.X, np.ndarray) and data.X.ndim == 2 and not data.pairwise)
    names = list(used) if is_table else []
    codes = {name: list(codes) for name, codes in data.missing_codes if by_content and name in names}
    table = without_codes(as_pandas(data.X), codes) if is_table and codes else data.X if is_table else target
    return replace(
        describe_table(table, names, written, by_content), codes=codes, target=None if is_feature else described
    )


def without_codes(frame: pd.DataFrame, codes: dict[Hashable, list[float]]) -> pd.DataFrame:
    frame = without_attrs(frame)
    for name, values in codes.items():
        numbers = as_numbers(frame[name])
        frame[name] = np.where(np.isclose(numbers[:, None], values, rtol=1e-7, atol=0).any(axis=1), np.nan, numbers)
    return frame


def describe_table(
    X: Features, names: list[Hashable], written: dict[str, Any], by_content: bool, as_labels: bool = False
) -> Description:
    frame, styles = without_attrs(as_pandas(X)), written.get("columns", {}) | zones_of(X)
    dtypes = dict(zip(frame.columns, frame.dtypes, strict=True))
    plain = np.array([dtypes[name].kind in "iuf" and not as_labels for name in names], bool)
    numeric = [name for name, is_plain in zip(names, plain, strict=True) if is_plain]
    quantiles, blanks = np.full((len(names), len(SHARES)), np.nan), np.zeros(len(names))
    for places, numbers in number_blocks(frame, numeric):
        at = np.flatnonzero(plain)[places]
        quantiles[at], blanks[at] = _summary(numbers)
    columns = {name: ColumnDescription(style=styles[name]) for name in numeric if name in styles}
    for place in np.flatnonzero(~plain):
        column = frame[name := names[place]]
        described = columns[name] = _describe_column(column, styles.get(name, {}), by_content, as_labels)
        if described.kind in ("number", "date"):
            quantiles[[place]], blanks[[place]] = _summary(quantities(column, described)[:, None])
        else:
            blanks[place] = column.isna().mean()
    return Description(names, columns, quantiles, blanks, list(written.get("missing", [])), written.get("decimal", ""))


def without_attrs(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas copies the `attrs` of a frame for each column that is taken from it."""
    frame = frame.copy(deep=False)
    frame.attrs = {}
    return frame


def zones_of(X: Features) -> dict[Hashable, Style]:
    """The zones of a Polars frame, whose times reach pandas in UTC and without them."""
    schema = {} if isinstance(X, pd.DataFrame) or not is_frame(X) else X.schema
    return {name: {"zone": zone} for name, dtype in schema.items() if (zone := getattr(dtype, "time_zone", None))}


def number_blocks(frame: pd.DataFrame, names: list[Hashable]) -> Iterator[tuple[slice, Floats]]:
    """These columns as floats, a few million cells at a time."""
    step = max(1, 2**22 // max(1, len(frame)))
    for places in (slice(start, start + step) for start in range(0, len(names), step)):
        block = frame if names[places] == list(frame.columns) else frame[names[places]]
        yield places, block.to_numpy(np.float64, na_value=np.nan)


def quantities(column: pd.Series, described: ColumnDescription) -> Floats:
    """A column of numbers or dates on the scale of its quantiles."""
    if described.kind == "date":
        return as_quantities(column, "date")
    return as_numbers(column) * (SECONDS_A_DAY if described.dtype == "timedelta" else 1)


def _summary(numbers: Floats) -> tuple[Floats, Floats]:
    """Each column's quantiles and share of blanks."""
    finite = np.isfinite(numbers)
    numbers = numbers if finite.all() else np.where(finite, numbers, np.nan)
    ordered = np.sort(numbers[:: -(-len(numbers) // SAMPLE_ROWS)], axis=0)
    ranks = np.rint(np.outer(SHARES, np.maximum(np.isfinite(ordered).sum(axis=0) - 1, 0))).astype(np.intp)
    quantiles = np.take_along_axis(ordered, ranks, axis=0)
    quantiles[0], quantiles[-1] = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    return _rounded(quantiles).T, 1 - finite.mean(axis=0)


def _rounded(quantiles: Floats) -> Floats:
    """To three digits, of the number or of the range if that is finer, so that a run holds no case's own value."""
    with np.errstate(all="ignore"):
        scales = 10 ** (2 - np.floor(np.log10(np.minimum(np.abs(quantiles), quantiles[-1] - quantiles[0]))))
        return np.where(np.isfinite(scales), np.rint(quantiles * scales) / scales, quantiles)


def _describe_column(column: pd.Series, style: Style, by_content: bool, as_labels: bool) -> ColumnDescription:
    dtype, kind = dtype_name(column), kind_of(column)
    if as_labels or dtype in ("bool", "category") or (dtype == "text" and (kind == "category" or not by_content)):
        return _describe_labels(column, dtype, by_content)
    if dtype == "timedelta":
        return ColumnDescription("number", dtype, {"unit": "seconds"})
    if kind == "date":
        resolution = column.dt.unit if isinstance(column.array, pd.arrays.DatetimeArray) and not by_content else ""
        return ColumnDescription("date", dtype, style | zone_style(column), resolution=resolution)
    if kind == "number":
        return ColumnDescription("number", dtype, style)
    return _describe_labels(column, dtype, by_content) if kind == "category" else ColumnDescription("other", dtype)


def dtype_name(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if column.dtype.kind == "M":
        return "datetime" if column.dt.tz is None else "zoned"
    if column.dtype.kind in "biufm":
        return {"b": "bool", "m": "timedelta"}.get(column.dtype.kind, "float")
    return {"string": "text", "boolean": "bool"}.get(pd.api.types.infer_dtype(column), "object")


def zone_style(column: pd.Series) -> Style:
    """The zone by a name that pandas knows, or else the offset of one of its times."""
    time = next((pd.Timestamp(cell) for cell in column.dropna().head(1) if isinstance(cell, str | datetime)), None)
    if time is None or time.tzinfo is None:
        return {}
    zone = re.sub(r"tzfile\('.*zoneinfo/(.*)'\)", r"\1", str(time.tzinfo))
    return {"zone": zone if re.fullmatch(r"[\w/+-]+", zone) else time.isoformat()[-6:]}


def plain_label(value: Any) -> Any:
    """A label as a run can store it."""
    value = value.item() if isinstance(value, np.bool_ | np.number | np.str_) else value
    return value if isinstance(value, bool | int | float | str) else str(value)


def _describe_labels(column: pd.Series, dtype: str, by_content: bool) -> ColumnDescription:
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError):  # cells that hold lists
        return ColumnDescription("other", dtype)
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    kept = np.argsort(-counts, kind="stable")[: min(MOST_LABELS, np.count_nonzero(counts > 1))]
    labels = [True, False] if dtype == "bool" else [plain_label(value) for value in values[kept]]
    unlisted = 0.0 if dtype == "bool" else float(counts.sum() - counts[kept].sum()) / len(column)
    loose = len(values) <= MOST_LABELS and len({matching_key(plain_label(value)) for value in values}) == len(values)
    levels = column.cat.categories.tolist() if dtype == "category" and not by_content else None
    levels = levels if levels and levels == [*map(plain_label, levels)] else None
    return ColumnDescription("label", dtype, {}, labels, unlisted, loose, levels)
