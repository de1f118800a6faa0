"""How the training table was written, so that a new file is read in the same way however few rows it has."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from outsample.core.dataset import Dataset
from outsample.core.features import as_pandas, is_frame
from outsample.reading.labels import ANSWERS, label_key
from outsample.reading.options import NumberStyle, Options

MOST_LABELS = 1000


@dataclass(frozen=True)
class Habits:
    """The labels of each text column, the style of each column of numbers, and the ways of writing a blank."""

    labels: dict[str, list[str]]
    numbers: dict[str, NumberStyle]
    missing: list[str]

    def applied_to(self, options: Options) -> Options:
        text, missing = options.text.union(self.labels), options.missing.union(self.missing)
        return replace(options, text=text, missing=missing, numbers=_by_name(self.numbers))

    def respelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table with each variant of a training label spelt as it was in training."""
        table, by_name = table.copy(deep=False), _by_name(self.labels)
        for name in table.columns:
            labels = self.labels.get(name) or by_name.get(str(name).strip().casefold())
            if labels and _is_text(table[name]):
                known = _by_key(labels)
                cells = table[name].dropna().unique()
                table[name] = table[name].map({cell: known.get(label_key(cell), cell) for cell in cells})
        return table


def training_habits(data: Dataset, used: list[Hashable]) -> Habits:
    if not is_frame(data.X):
        return Habits({}, {}, [])
    frame = as_pandas(data.X).copy(deep=False)
    written, frame.attrs = frame.attrs.get("written", {}), {}  # or pandas copies them for each column
    columns = {str(name): frame[name] for name in used}
    target = {data.target.name: pd.Series(data.target.decode(data.target.values))}  # a refit needs its labels
    styles = written.get("columns", {})
    return Habits(
        labels={name: _labels(column) for name, column in (target | columns).items() if _is_text(column)},
        numbers={
            name: NumberStyle(unit=styles.get(name, {}).get("unit", ""), blanks=styles.get(name, {}).get("blanks", []))
            for name, column in columns.items()
            if column.dtype.kind in "iuf"
        },
        missing=written.get("missing", []),
    )


def _by_name(columns: dict[str, Any]) -> dict[str, Any]:
    return {name.strip().casefold(): value for name, value in columns.items()}


def _is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "biufMm" and pd.api.types.infer_dtype(column.dropna().astype(object)) == "string"


def _labels(column: pd.Series) -> list[str]:
    """Those that repeat, except where only case or spacing tells one from another."""
    counts = column.value_counts()
    keys = Counter(map(label_key, counts.index))
    return [label for label in counts.index[counts.to_numpy() > 1][:MOST_LABELS] if keys[label_key(label)] == 1]


def _by_key(labels: list[str]) -> dict[str, str]:
    known = {label_key(label): label for label in labels}
    if not known.keys() <= ANSWERS.keys():
        return known
    return {word: known[key] for key in known for word in ANSWERS if ANSWERS[word] == ANSWERS[key]} | known
