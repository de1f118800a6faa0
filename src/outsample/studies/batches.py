"""What the resampling studies share: batches that fit in memory, and a table that fits a screen."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from outsample.core.arrays import Floats, Ints, chunks
from outsample.core.dataset import Dataset
from outsample.core.forward import Forward
from outsample.core.predictions import Predictions
from outsample.core.splits import Splits
from outsample.fitting.study import Study
from outsample.render.result import Result
from outsample.render.text import notes_text, paragraph, sections, table_text

BATCH_CELLS = 1 << 24  # shortcuts share their work within a batch, so larger is faster
OVERHEAD = 3  # the cells that a slot needs besides its predictions, for row positions and labels


def batches(study: Study, count: int, slots_each: int) -> Iterator[slice]:
    """Cut `count` resamples or targets, each with this many predictions from every candidate, into batches."""
    width = study.data.target.n_classes if study.wants_scores else 1
    return chunks(count, slots_each * (len(study.candidates) * width + OVERHEAD), BATCH_CELLS)


def part_of(predictions: Predictions, where: int | Ints, splits: Splits) -> Predictions:
    """A copy of one target, or of some slots, as predictions for `splits`."""
    scores = None if predictions.scores is None else predictions.scores.take(where, axis=1)
    return replace(predictions, splits=splits, values=predictions.values.take(where, axis=1), scores=scores)


def time_order(data: Dataset, scheme: Any) -> Ints | None:
    """The rows' times. A forward scheme with no `time` takes the rows to be in time order."""
    return np.arange(len(data)) if data.time is None and isinstance(scheme, Forward | TimeSeriesSplit) else data.time


ROWS_SHOWN = 30


def unscored(scores: Floats) -> dict[int, str]:
    """A reason for each candidate whose fits all ran, but gave no score."""
    return dict.fromkeys(np.flatnonzero(~np.isfinite(scores)).tolist(), "some of its predictions could not be scored")


def candidate_table(study: Study, columns: Mapping[str, Floats], errors: Mapping[int, str]) -> pd.DataFrame:
    """A row for each candidate. One that failed has its reason in place of numbers."""
    reasons = [errors.get(position) for position in range(len(study.candidates))]
    failed = np.array([reason is not None for reason in reasons])
    numbers = {name: np.where(failed, np.nan, values) for name, values in columns.items()}
    return pd.DataFrame({"name": study.names, **numbers, "error": pd.Series(reasons, dtype=object)}, copy=False)


def first_screen(result: Result, losses: pd.Series) -> str:
    """The result as text. A long table is cut to the best candidates, by `losses`: one for each row."""
    table = result.table.drop(columns="error")  # the notes give the reasons, which are too long for a column
    by_name = losses.groupby(table["name"], sort=False).last()
    names = by_name.nsmallest(max(1, ROWS_SHOWN * len(by_name) // len(table))).index
    cut = f"The best {len(names)} of {len(by_name):,} candidates:\n" if len(table) > ROWS_SHOWN else ""
    shown = table[table["name"].isin(names)] if cut else table
    return sections(paragraph(result.reading), cut + table_text(shown), notes_text(result.notes))
