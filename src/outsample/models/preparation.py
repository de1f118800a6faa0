"""The steps that all named families share: converting, filling, encoding and scaling."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.features import Features, column_names
from outsample.core.notes import Note, counted
from outsample.core.step import Estimator
from outsample.core.timeline import Timeline
from outsample.models.codes import Codes, word_indicators
from outsample.models.column_kinds import BLANK, Kind, other_kinds
from outsample.models.columns import Columns, Names, Wave

MOST_HARMONICS = 6
MOST_LEVELS = 100
MOST_WORDS = 300
LEAST_ENCODED = 12
ROWS_PER_WORD = 10
ENCODED_CELLS = 50_000_000  # what all categories and text may grow to
DENSE_COLUMNS = 1000  # a narrow, small sparse matrix is treated as any other table

Steps = tuple[tuple[str, Estimator], ...]


@dataclass(frozen=True, eq=False)
class Preparation:
    """The leading steps, about how many columns they give, whether those are sparse, and what they do in words.

    `coded` is the lighter preparation for models that take blanks, and codes in the columns `categories`.
    """

    steps: Steps
    width: int
    sparse: bool
    notes: tuple[Note, ...]
    coded: Steps
    coded_width: int
    categories: tuple[int, ...] = ()


def plan_preparation(data: Dataset) -> Preparation:
    _require_table(data)
    if sparse.issparse(data.X):
        return _sparse_preparation(data)
    left_out = set(data.left_out)
    kinds = {name: kind for name, kind in other_kinds(data.X).items() if name not in left_out}
    categories, texts = _named(kinds, "category"), _named(kinds, "text")
    time = data.timeline.column if data.timeline and data.timeline.column not in left_out else None
    trends = (time,) if kinds.get(time) == "date" else ()
    dates = tuple(name for name in _named(kinds, "date") if name != time)
    waves = () if time is None or data.timeline is None else _waves(data.timeline)
    columns = Columns(
        data.left_out,
        dates,
        categories + texts,
        _named(kinds, "number"),
        missing_codes=data.missing_codes,
        trends=trends,
        waves=waves,
    )
    converted = columns.fit_transform(data.X)
    if columns.words:
        return _encoding_preparation(columns, converted, categories, texts)
    notes = (*_blank_notes(converted), *_conversion_notes(columns))
    steps, width = (("columns", columns), *_number_steps()), converted.shape[1]
    return Preparation(steps, width, False, notes, steps[:1], width)


def _waves(timeline: Timeline) -> tuple[Wave, ...]:
    """Each cycle gets a further harmonic for each time that it is seen, as far as the steps can show one."""
    waves: list[Wave] = []
    for name, length in timeline.cycles.items():
        steps = length / timeline.calendar.step
        count = min(MOST_HARMONICS, round(timeline.span / steps), (round(steps) - 1) // 2)
        waves += [(timeline.column, name if k == 1 else f"{name}/{k}", length / k) for k in range(1, count + 1)]
    if timeline.calendar.clocked and timeline.calendar.step > 1 / 24 and timeline.span * timeline.calendar.step > 2:
        # Sparse events still fall at all hours, so they show the day's cycle more finely than their steps would.
        daily = [(timeline.column, "day" if k == 1 else f"day/{k}", 1 / k) for k in range(1, MOST_HARMONICS + 1)]
        waves = list(dict.fromkeys(waves + daily))
    return tuple(waves)


def _require_table(data: Dataset) -> None:
    if data.pairwise or len(data.X.shape) > 2:
        raise InputError("The named families need a table with one row for each case. Pass your own estimator.")
    if not data.columns:
        raise InputError(
            f"No column is left to predict from: {listing(data.left_out)} can only be constant or tell rows apart. "
            "Add columns that describe the rows."
        )


def _named(kinds: dict[Hashable, Kind], wanted: Kind) -> Names:
    return tuple(name for name, kind in kinds.items() if kind == wanted)


def _number_steps() -> Steps:
    return ("fill", SimpleImputer(add_indicator=True, keep_empty_features=True)), ("scale", StandardScaler())


def _sparse_preparation(data: Dataset) -> Preparation:
    width = len(column_names(data.X)) - len(data.left_out)
    dense = width <= DENSE_COLUMNS and width * len(data) <= ENCODED_CELLS
    # Centring would fill in the zeros.
    keeping_zeros = ("fill", SimpleImputer(keep_empty_features=True)), ("scale", MaxAbsScaler())
    steps = (
        ("columns", Columns(data.left_out, dense=dense).fit(data.X)),
        *(_number_steps() if dense else keeping_zeros),
    )
    notes = tuple(_blank_notes(np.where(np.isinf(data.X.data), np.nan, data.X.data)))
    return Preparation(steps, width, not dense, notes, steps[:1] if dense else steps, width)


def _encoding_preparation(columns: Columns, converted: pd.DataFrame, categories: Names, texts: Names) -> Preparation:
    n_rows, n_numbers = len(converted), converted.shape[1] - len(columns.words)
    counts = [converted.iloc[:, n_numbers + at].value_counts() for at in range(len(categories))]
    levels = [int((count > 1).sum() + (count == 1).any()) for count in counts]
    vocabulary = min(MOST_WORDS, max(LEAST_ENCODED, n_rows // ROWS_PER_WORD))
    cap = _column_cap([*(min(count, MOST_LEVELS) for count in levels), *[vocabulary] * len(texts)], n_rows)
    most_levels, most_words = min(cap, MOST_LEVELS), min(cap, vocabulary)
    crowded = [name for name, count in zip(categories, levels, strict=True) if count > most_levels]
    notes = (
        *_blank_notes(converted.iloc[:, :n_numbers].to_numpy(), sum(count.get(BLANK, 0) for count in counts)),
        *_conversion_notes(columns),
        *_encoding_notes(crowded, most_levels, texts, most_words),
    )
    width = n_numbers + sum(min(count, most_levels) for count in levels) + most_words * len(texts)
    encoder = _encoder(n_numbers, len(categories), len(texts), most_levels, most_words)
    coded = ("columns", columns), ("codes", Codes(n_numbers, len(categories), most_words))
    codes = range(n_numbers, n_numbers + len(categories))
    steps = coded[0], ("encode", encoder)
    return Preparation(steps, width, False, notes, coded, codes.stop + most_words * len(texts), tuple(codes))


def _column_cap(widths: list[int], n_rows: int) -> int:
    """The most indicators that any one column may become, for all of them to fit in memory."""
    caps = range(MOST_WORDS, LEAST_ENCODED, -1)
    return next((cap for cap in caps if n_rows * np.minimum(widths, cap).sum() <= ENCODED_CELLS), LEAST_ENCODED)


def _encoder(n_numbers: int, n_categories: int, n_texts: int, most_levels: int, most_words: int) -> ColumnTransformer:
    """Indicators stay 0 or 1: scaled, a rare level would dominate distances and escape its penalty."""
    first_text = n_numbers + n_categories
    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist", min_frequency=2, max_categories=most_levels, sparse_output=False
    )
    words = word_indicators(most_words)
    parts = [
        ("numbers", Pipeline(list(_number_steps())), list(range(n_numbers))),
        ("categories", one_hot, list(range(n_numbers, first_text))),
        *((f"text{at + 1}", words, first_text + at) for at in range(n_texts)),
    ]
    return ColumnTransformer(parts, sparse_threshold=0, verbose_feature_names_out=n_texts > 0)


def _blank_notes(numbers: Features, blank_words: int = 0) -> Iterator[Note]:
    if blanks := int(np.isnan(numbers).sum()) + blank_words:
        yield Note("filled_blanks", f"Filled {counted(blanks, 'blank')}.", "changed")


def _conversion_notes(columns: Columns) -> Iterator[Note]:
    if columns.dates:
        yield Note(
            "dates", f"Turned {listing(columns.dates)} into a trend, a season, a weekday and an hour.", "changed"
        )


def _encoding_notes(crowded: list[Hashable], most_levels: int, texts: Names, most_words: int) -> Iterator[Note]:
    if crowded:
        message = (
            f"Models that need indicators pool all but the {most_levels - 1} commonest values of {listing(crowded)}."
        )
        yield Note("many_categories", message, "changed")
    if texts:
        yield Note("free_text", f"Read {listing(texts)} as free text, by its {most_words} commonest words.", "changed")
