"""The records that a run holds. Their tags and the names of their fields are part of the format."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, NoReturn

from outsample.core.arrays import Array
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.folds import Folds
from outsample.core.forward import Forward
from outsample.core.interval import Interval
from outsample.core.later import resolved
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.core.predictions import Predictions
from outsample.core.schemes import Holdout
from outsample.core.splits import Complements, Listed, Splits
from outsample.core.target import Target
from outsample.core.timeline import Calendar, Timeline
from outsample.evidence.choice import Choice
from outsample.evidence.clustered import Sample
from outsample.evidence.estimate import Estimate
from outsample.evidence.evidence import Evidence
from outsample.evidence.exceedance import Exceedance
from outsample.evidence.findings import Entry, Findings, Importance
from outsample.evidence.subgroups import Subgroups
from outsample.evidence.thresholds import Threshold
from outsample.metrics.builtin import Cost
from outsample.metrics.cuts import Cutting
from outsample.metrics.lookup import find_metric
from outsample.metrics.rules import Rule
from outsample.predicting.equation import Equation
from outsample.predicting.margins import Margins
from outsample.predicting.spread import Spread
from outsample.reading.description import ColumnDescription, Description
from outsample.runs.codec import Codec, Tagged
from outsample.studies.learning_curve.call import LearningCurve
from outsample.studies.learning_curve.doubling import Gain
from outsample.studies.shuffle_test.call import ShuffleTest

# A class may be renamed or moved, and its tag stays. A field may be added if it has a default.
RECORDS: dict[str, Callable[..., Any]] = {
    "Calendar": Calendar,
    "Choice": Choice,
    "ColumnDescription": ColumnDescription,
    "Complements": Complements,
    "Cutting": Cutting,
    "Dataset": Dataset,
    "Description": Description,
    "Entry": Entry,
    "Equation": Equation,
    "Estimate": Estimate,
    "Evidence": Evidence,
    "Exceedance": Exceedance,
    "Findings": Findings,
    "Folds": Folds,
    "Forward": Forward,
    "Gain": Gain,
    "Holdout": Holdout,
    "Importance": Importance,
    "Interval": Interval,
    "LearningCurve": LearningCurve,
    "Listed": Listed,
    "Margins": Margins,
    "Note": Note,
    "Predictions": Predictions,
    "Rule": Rule,
    "Sample": Sample,
    "ShuffleTest": ShuffleTest,
    "Spread": Spread,
    "Subgroups": Subgroups,
    "Target": Target,
    "Threshold": Threshold,
    "Timeline": Timeline,
}
_TAGS = {kind: tag for tag, kind in RECORDS.items()}


@dataclass(frozen=True)
class RecordCodec(Codec):
    """Adds the records, and keeps arrays of numbers aside in `arrays`."""

    records: Mapping[str, Callable[..., Any]] = field(default_factory=lambda: RECORDS)
    arrays: Any = field(default_factory=dict)

    def encode(self, value: Any) -> Any:
        return super().encode(resolved(value))

    def encode_array(self, array: Array) -> tuple[str, Tagged]:
        if array.dtype.kind not in "biuf":
            return super().encode_array(array)
        key = next((key for key, kept in self.arrays.items() if kept is array), str(len(self.arrays)))
        self.arrays[key] = array
        return "npz", {"key": key}

    def encode_other(self, value: Any) -> tuple[str, Tagged]:
        if isinstance(value, Metric):
            return "Metric", _metric_record(value)
        if isinstance(value, Splits) and not isinstance(value, Complements):  # others may make their rows on demand
            trains = [value.train(index) for index in range(len(value))]
            value = Listed(value.n_rows, value.test_rows, value.offsets, value.repeats, trains)
        if isinstance(value, Choice):
            value = _with_recorded_scores(value)
        if type(value) not in _TAGS:
            return super().encode_other(value)
        return _TAGS[type(value)], {each.name: getattr(value, each.name) for each in fields(value)}

    def decode_other(self, kind: str, parts: Tagged) -> Any:
        if kind == "npz":
            return self.arrays[parts["key"]]
        if kind == "Metric":
            return stored_metric(parts)
        return self.records[kind](**parts) if kind in self.records else super().decode_other(kind, parts)


def stored_metric(record: Mapping[str, Any]) -> Metric:
    if record.get("costs"):
        return Cost.of(*record["costs"])
    if record["known_as"]:
        return find_metric(record["known_as"])
    settings = {name: record[name] for name in ("greater_is_better", "needs", "range")}
    settings["loss" if record["has_row_loss"] else "statistic"] = lost_metric
    return Metric(record["name"], **settings)


def lost_metric(*_: Any, **__: Any) -> NoReturn:
    raise InputError("The run was scored by your own function, which a run cannot hold. Pass it again as `metric=`.")


def _metric_record(metric: Metric) -> Tagged:
    if isinstance(metric, Cost):
        return {"costs": metric.costs}
    record = {name: getattr(metric, name) for name in ("name", "greater_is_better", "needs", "range", "has_row_loss")}
    for name in (metric.name, f"neg_{metric.name}"):
        with suppress(InputError):
            if find_metric(name) == metric:
                return record | {"known_as": name}
    return record | {"known_as": None}


def _with_recorded_scores(choice: Choice) -> Choice:
    """The user's own metric cannot be stored, so its scores under the bootstrap draws are."""
    if _metric_record(choice.evidence.metric).get("known_as", True):
        return choice
    return replace(choice, evidence=replace(choice.evidence, recorded=choice.evidence.rescored.record()))
