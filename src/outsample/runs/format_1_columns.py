"""The training columns of a run of format 1, as far as its labels, made-up rows and fitted preparation show them."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from outsample.core.errors import InputError
from outsample.core.later import Later
from outsample.core.step import Estimator
from outsample.core.target import Target
from outsample.models.column_kinds import BLANK
from outsample.models.columns import Columns
from outsample.predicting.model import transformers
from outsample.reading.description import SHARES, ColumnDescription, Description, describe_table
from outsample.runs.codec import Codec

DEVIATIONS = np.array([-3, -1.28, -0.52, 0, 0.52, 1.28, 3])  # about where `SHARES` lie


def recover_description(
    habits: dict[str, Any], facts: bytes | None, used: Sequence[Hashable], target: Target, model: Later[Estimator]
) -> Description:
    """`habits` is the record of that name, and `facts` the content of `model.json`."""
    description = _from_records(habits, _made_up_rows(facts, used), target)
    with suppress(InputError):  # a refit needs the description even when the model is lost
        steps = transformers(model.value)
        if steps and isinstance(steps[0], Columns) and description.names:
            _add_preparation(description, steps[0], steps[1:])
    return description


def _made_up_rows(facts: bytes | None, used: Sequence[Hashable]) -> pd.DataFrame:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        rows = Codec().loads(facts or b"{}")["rows"]
        if isinstance(rows, pd.DataFrame) or (isinstance(rows, np.ndarray) and rows.ndim == 2):
            return pd.DataFrame(rows).infer_objects()[list(used)]
    return pd.DataFrame({name: [np.nan] for name in used if isinstance(name, str)})


def _from_records(habits: dict[str, Any], rows: pd.DataFrame, target: Target) -> Description:
    """Without the preparation the ranges and blanks are unknown, so they raise no caution."""
    found = describe_table(rows, list(rows.columns), {}, by_content=False)
    found.quantiles[:, [0, -1]], found.blanks[:] = np.nan, 1
    for name in found.names:
        known = found.column(name)
        if (labels := habits["labels"].get(str(name))) is not None:
            found.columns[name] = ColumnDescription("label", "text", labels=labels, unlisted=float(len(labels) > 50))
        elif style := habits["numbers"].get(str(name)):
            found.columns[name] = ColumnDescription(style={key: value for key, value in style.items() if value})  # type: ignore[arg-type]
        elif known.kind == "date":  # times with a zone were read into UTC
            found.columns[name] = replace(known, style={"zone": "UTC", **known.style})
        elif known.dtype != "bool" and known.kind == "label":
            found.columns[name] = replace(known, labels=[], unlisted=1)
        elif rows[name].isna().all():
            found.columns[name] = ColumnDescription("other")
    labels = None if target.name in found.names else habits["labels"].get(target.name)
    columns: dict[Hashable, ColumnDescription] = (
        {target.name: ColumnDescription("label", "text", labels=labels)} if labels else {}
    )
    aim = Description(list(columns), columns, np.full((len(columns), len(SHARES)), np.nan), np.ones(len(columns)))
    return replace(found, missing=habits["missing"], target=aim, exact=False)


def _add_preparation(found: Description, columns: Columns, steps: list[Estimator]) -> None:
    if steps and isinstance(steps[0], ColumnTransformer):
        parts = steps[0].named_transformers_
        rows = getattr(parts["numbers"][-1], "n_samples_seen_", np.inf)
        _add_labels(found, columns.words, getattr(parts["categories"], "categories_", []), float(np.max(rows)))
        steps = list(parts["numbers"])
    for name in columns.dates:
        if found.column(name).kind != "date":
            found.columns[name] = ColumnDescription("date", "text", {"zone": "UTC"})
    for name in columns.numerals:
        if found.column(name).kind == "label":
            found.columns[name] = ColumnDescription("number", "text")
    if [type(step) for step in steps[:2]] == [SimpleImputer, StandardScaler] and hasattr(steps[1], "mean_"):
        _add_ranges(found, columns, *steps[:2])


def _add_labels(found: Description, words: Sequence[Hashable], seen: list[Any], n_rows: float) -> None:
    for name, labels in zip(words, seen, strict=False):
        known, labels = found.column(name), [label for label in labels.tolist() if label != BLANK]
        single = len(set(labels).difference(known.labels)) if known.dtype == "text" else 0
        found.columns[name] = ColumnDescription(
            "label", "text", labels=known.labels or labels, unlisted=single / n_rows
        )
        found.blanks[found.places[name]] = len(labels) < len(seen[words.index(name)])
    found.columns.update(dict.fromkeys(words[len(seen) :], ColumnDescription("other", "text")))


def _add_ranges(found: Description, columns: Columns, imputer: SimpleImputer, scaler: StandardScaler) -> None:
    outputs = {name: at for at, name in enumerate(columns.get_feature_names_out()[: imputer.n_features_in_])}
    blanks = dict(zip(imputer.indicator_.features_.tolist(), scaler.mean_[len(outputs) :], strict=True))
    for place, name in enumerate(found.names):
        at = outputs.get(str(name), outputs.get(f"{name} (trend)"))
        if at is None:
            continue
        mean, variance, found.blanks[place] = scaler.mean_[at], scaler.var_[at], blanks.get(at, 0)
        if np.isclose(variance, mean * (1 - mean)):  # zeros and ones
            found.quantiles[place] = 1 - mean < SHARES
        elif found.column(name).dtype != "timedelta":
            found.quantiles[place] = mean + np.sqrt(variance) * DEVIATIONS
