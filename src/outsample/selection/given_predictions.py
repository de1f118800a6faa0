"""From the predictions that a user made elsewhere to `Predictions`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from outsample.checks.cases import find_cases
from outsample.core.arrays import Array, Floats
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.features import as_array, as_pandas, column_names, find_column, is_frame
from outsample.core.inputs import is_ungrouped, make_dataset, match_rows
from outsample.core.metric import Metric
from outsample.core.notes import Note, counted
from outsample.core.predictions import Predictions
from outsample.core.splits import all_rows
from outsample.core.target import Target, Task
from outsample.core.vectors import as_vector
from outsample.evidence.evidence import without_features
from outsample.metrics.builtin import BALANCED_ACCURACY
from outsample.metrics.lookup import settle_metric
from outsample.metrics.ranking import ROC_AUC
from outsample.reading.labels import label_key

ROUNDED_BY = 0.005  # probabilities may have been written with two decimals
CLEAR_LINK = 2  # standard errors
LINK_ROWS = 20_000

Kind = Literal["values", "labels", "probabilities", "scores"]


@dataclass(frozen=True, eq=False)
class Given:
    """`others` holds the columns that were named for another role, and `kinds` what each model gave."""

    rows: Dataset
    names: tuple[str, ...]
    predictions: Predictions
    kinds: tuple[Kind, ...]
    others: pd.DataFrame | None
    notes: list[Note]


class TwoClassScores:
    """Reads like candidates x slots x 2, and stores the scores of the second class alone: half the memory."""

    def __init__(self, second: Floats, totals: Floats) -> None:
        self._second, self._totals, self.shape = second, totals, (*second.shape, 2)

    def __getitem__(self, key: Any) -> Floats:
        candidates, *rest = key if isinstance(key, tuple) else (key,)
        second = self._second[candidates]
        both = np.stack([self._totals[candidates] - second, second], axis=-1)
        return both[(slice(None),) * (second.ndim - 1) + tuple(rest)]


def read_predictions(
    predictions: Any,
    y: Any,
    by: Any,
    roles: dict[str, Any],
    task: Task | None,
    positive: Any,
    lenient: bool,
    as_is: bool,
) -> Given:
    """With `lenient`, a label that is no class counts as a wrong one."""
    models, others, roles = _separate(predictions, roles | {"y": y}, by)
    if np.ndim(roles["y"]) == 0:
        raise InputError("There is no truth to compare with. Pass `y`, as values or as the name of a column.")
    # Whatever has a pandas index is put in the order of the first that has one.
    matched = match_rows({f"predictions[{name!r}]": values for name, values in models.items()} | roles)
    models, truth = dict(zip(models, matched.values(), strict=False)), matched["y"]
    index = next((each.index for each in matched.values() if isinstance(each, pd.Series | pd.DataFrame)), None)
    for name, values in models.items():
        if (count := len(values) if np.ndim(values) else 1) != len(truth):
            raise InputError(f"`{name}` has {counted(count, 'prediction')} for {counted(len(truth), 'row')} of `y`.")
    table = pd.DataFrame(
        {"": np.zeros(len(truth), dtype=bool)}, index if index is not None and len(index) == len(truth) else None
    )
    roles = {role: matched[role] for role in roles if role != "y"}
    rows, notes = make_dataset(
        table,
        truth,
        task=task or _task(models, truth),
        positive=positive,
        find_cases=None if as_is else find_cases,
        **roles,
    )
    columns = {name: _cells(name, values, rows) for name, values in models.items()}
    others = table[[]] if others is None and index is not None else others
    if rows.target.classes is None:
        found, kinds = _quantities(columns, len(rows)), ("values",) * len(columns)
        return Given(without_features(rows), tuple(columns), found, kinds, others, notes)  # type: ignore[arg-type]
    reader = _ClassReader(rows.target, lenient, notes)
    found, read = reader.read(columns, positive is not None)
    return Given(without_features(replace(rows, target=reader.target)), tuple(columns), found, read, others, notes)


def default_metric(given: Given, wanted: Metric | None, is_cut: bool) -> Metric:
    """As in `select`, but one that every model can be scored by."""
    target, kinds = given.rows.target, set(given.kinds)
    metric = settle_metric(wanted, target)
    if wanted is None and "scores" in kinds and "labels" not in kinds and not is_cut:
        metric = ROC_AUC
    elif wanted is None and metric.uses_scores and "labels" in kinds:
        metric = BALANCED_ACCURACY
    if "scores" in kinds and not metric.ranks_rows and not (is_cut and not metric.uses_scores):
        name = given.names[given.kinds.index("scores")]
        raise InputError(
            f"`{name}` has values outside 0 to 1, so they are not probabilities, and the {metric.label} cannot be "
            "worked out. Give probabilities, a `threshold`, or the metric `roc_auc`."
        )
    return metric


def _separate(
    predictions: Any, roles: dict[str, Any], by: Any
) -> tuple[dict[str, Any], pd.DataFrame | None, dict[str, Any]]:
    """The models by name, the columns that other arguments name, and those arguments as values."""
    if is_frame(predictions):
        if len(set(names := column_names(predictions))) < len(names):
            raise InputError("More than one column of the predictions has the same name. Rename them.")
        predictions = dict(as_pandas(predictions).items())
    if not isinstance(predictions, Mapping):
        raise InputError(
            f"`predictions` must be a data frame or a dict from names to predictions, not {type(predictions).__name__}."
        )
    roles = {role: None if role == "groups" and is_ungrouped(value) else value for role, value in roles.items()}
    names, n_rows = list(predictions), max(map(np.size, predictions.values()), default=0)
    is_listed = (
        isinstance(by, list | tuple)
        and (len(by) < n_rows or set(by) <= set(names))
        and all(isinstance(name, str) for name in by)
        and len(by) <= len(names)
    )
    wanted = [name for name in (*roles.values(), *(by if is_listed else [by])) if isinstance(name, str | int)]
    named: dict[Hashable, Hashable] = {name: find_column(names, name) for name in wanted}
    others = pd.DataFrame({name: predictions[name] for name in named.values()}) if named else None
    models = {str(name): values for name, values in predictions.items() if name not in named.values()}
    if not models:
        raise InputError("There are no predictions to compare. Give at least one model's.")
    values = {
        role: others[named[value]] if others is not None and isinstance(value, str | int) else value
        for role, value in roles.items()
    }
    return models, others, values


def _task(models: dict[str, Any], truth: Any) -> Task | None:
    """What the predictions show, where the truth alone could mislead."""
    if any(np.ndim(values) == 2 and np.shape(values)[1] > 1 for values in models.values()):
        return "classification"
    if (
        truth is None
        or np.asarray(truth).dtype.kind not in "iuf"
        or pd.Series(np.ravel(truth)[:LINK_ROWS]).nunique() <= 2
    ):
        return None
    firsts = (np.asarray(values)[:LINK_ROWS] for values in models.values())
    return (
        "regression" if any(cells.dtype.kind == "f" and (np.nan_to_num(cells) % 1).any() for cells in firsts) else None
    )


def _cells(name: str, values: Any, rows: Dataset) -> Any:
    """One model's predictions for the rows in use: a vector, a matrix, or a frame under class labels."""
    used = slice(None) if len(rows) == rows.n_given else rows.rows
    if np.ndim(values) != 2 or np.shape(values)[1] == 1:
        return as_vector(values, name, rows.n_given)[used]
    return as_pandas(values).iloc[used] if is_frame(values) else as_array(values, f"`{name}`")[used]


def _quantities(columns: dict[str, Any], n_rows: int) -> Predictions:
    values = np.empty((len(columns), n_rows))
    for at, (name, cells) in enumerate(columns.items()):
        if cells.ndim > 1:
            raise InputError(f"`{name}` has several columns, but the target is a quantity. Give one prediction a row.")
        values[at] = _numbers(name, cells)
    return Predictions(all_rows(n_rows), values, None, np.zeros(len(values), dtype=bool), ("given",) * len(values))


def _numbers(name: str, cells: Array) -> Floats:
    numbers = (
        cells if cells.dtype.kind in "biuf" else pd.to_numeric(cells.ravel(), errors="coerce").reshape(cells.shape)
    )
    if not (finite := np.isfinite(numbers)).all():
        first = cells[~finite][0]
        what = "a blank" if pd.isna(first) else f"`{first}`"
        raise InputError(
            f"`{name}` holds {what} where a number is needed ({counted((~finite).sum(), 'such cell')}). "
            "Every model must predict every row."
        )
    return numbers


def _key(label: Any) -> str:
    """Equal for `1`, `1.0`, `True` and `"1"`, and for labels that differ in case or spacing."""
    key = label_key(str(label))
    return {"true": "1", "false": "0"}.get(key, key.removesuffix(".0"))


class _ClassReader:
    """Reads labels, probabilities and scores. An unknown label that counts as wrong becomes a wrong class."""

    def __init__(self, target: Target, lenient: bool, notes: list[Note]) -> None:
        self.target, self._lenient, self._notes = target, lenient, notes
        self._labels = np.asarray(target.classes).tolist()
        self._codes = {_key(label): code for code, label in enumerate(self._labels)}

    def read(self, columns: dict[str, Any], knows_positive: bool) -> tuple[Predictions, tuple[Kind, ...]]:
        n_rows, n_classes = len(self.target.values), self.target.n_classes
        kinds = tuple(self._kind(cells) for cells in columns.values())
        values = np.empty((len(columns), n_rows), dtype=np.int8 if n_classes < 128 else np.int16)
        shape = (len(columns), n_rows) if n_classes == 2 else (len(columns), n_rows, n_classes)
        scores = None if set(kinds) == {"labels"} else np.empty(shape)
        singles = [
            _numbers(name, cells)
            for (name, cells), kind in zip(columns.items(), kinds, strict=True)
            if kind != "labels" and cells.ndim == 1
        ]
        meant = self._meant_class(singles, knows_positive) if singles else 1
        totals = np.array([[kind == "probabilities"] for kind in kinds], dtype=np.float64)
        for at, ((name, cells), kind) in enumerate(zip(columns.items(), kinds, strict=True)):
            own: Any
            if kind == "labels":
                values[at], own = self._encode(name, cells), np.nan
            elif cells.ndim == 1:
                own = _numbers(name, cells).astype(np.float64)
                values[at], own = np.where(own > totals[at] / 2, meant, 1 - meant), own if meant else totals[at] - own
            else:
                matrix = self._matrix(name, cells)
                values[at], own = matrix.argmax(axis=1), matrix[:, 1] if n_classes == 2 else matrix
            if scores is not None:
                scores[at] = own
        kept: Any = TwoClassScores(scores, totals) if scores is not None and n_classes == 2 else scores
        return Predictions(all_rows(n_rows), values, kept, totals[:, 0] > 0, ("given",) * len(kinds)), kinds

    def _kind(self, cells: Any) -> Kind:
        if cells.ndim > 1:
            return "probabilities"
        if cells.dtype.kind != "f" or self.target.n_classes > 2:
            return "labels"
        if (
            all(_key(cell) in self._codes for cell in pd.unique(cells[:LINK_ROWS])[:4] if not np.isnan(cell))
            and len(pd.unique(cells[~np.isnan(cells)])) <= 2
        ):
            return "labels"
        return "probabilities" if np.nanmin(cells) >= 0 and np.nanmax(cells) <= 1 else "scores"

    def _encode(self, name: str, cells: Array) -> Array:
        codes, labels = pd.factorize(cells, use_na_sentinel=False)
        exact = {label: code for code, label in enumerate(self._labels)}
        known = np.array([exact.get(label, self._codes.get(_key(label), -1)) for label in labels.tolist()])
        found = known[codes]
        if (known >= 0).all():
            return found
        strange = listing(["" if pd.isna(label) else label for label in labels[known < 0]], 4).replace("``", "a blank")
        count = counted((found < 0).sum(), "row")
        if not self._lenient:
            raise InputError(
                f"`{name}` predicts {strange} in {count}, and the classes are {listing(self._labels)}. "
                "Correct them, or count them as wrong with `--unknown wrong` (`unknown='wrong'` in Python)."
            )
        self._notes.append(
            Note("unknown_labels", f"Counted {count} of `{name}` as wrong, for holding no class.", "changed")
        )
        return np.where(found < 0, (self.target.values + 1) % self.target.n_classes, found)

    def _matrix(self, name: str, cells: Any) -> Floats:
        if cells.shape[1] != self.target.n_classes:
            raise InputError(
                f"`{name}` has {cells.shape[1]} columns of probabilities for the {self.target.n_classes} classes "
                f"{listing(self._labels)}."
            )
        if isinstance(cells, pd.DataFrame):
            order = [self._codes.get(_key(label), -1) for label in cells.columns]
            if sorted(order) != list(range(len(order))) and list(cells.columns) != list(range(len(order))):
                raise InputError(
                    f"`{name}` has the columns {listing(cells.columns)}, not the classes {listing(self._labels)}."
                )
            cells = cells.to_numpy()[:, np.argsort(order) if min(order) >= 0 else slice(None)]
        matrix = _numbers(name, cells)
        sums = matrix.sum(axis=1, keepdims=True)
        wrong = np.flatnonzero(
            (np.abs(sums[:, 0] - 1) > ROUNDED_BY * matrix.shape[1] + 1e-9) | (matrix.min(axis=1) < 0)
        )
        if len(wrong):
            raise InputError(
                f"The probabilities of `{name}` must be positive and add up to 1, but in {counted(len(wrong), 'row')} "
                f"they do not: at position {wrong[0]} their sum is {sums[wrong[0], 0]:.4g}."
            )
        return matrix / sums

    def _meant_class(self, columns: list[Floats], knows_positive: bool) -> int:
        """The class that single columns of scores are for. Libraries differ, so with words as labels the data tells."""
        assert self.target.positive is not None
        if knows_positive:
            return self.target.positive
        if "1" in self._codes and self._codes.keys() <= {"-1", "0", "1"}:
            return self._codes["1"]
        step = -(-len(self.target.values) // LINK_ROWS)
        truth = self.target.values[::step]
        with np.errstate(invalid="ignore", divide="ignore"):
            links = np.nan_to_num([np.corrcoef(cells[::step], truth)[0, 1] for cells in columns]) * np.sqrt(len(truth))
        meant = int(np.median(links) > 0) if abs(np.median(links)) > CLEAR_LINK else self.target.positive
        message = (
            f"Took single columns of probabilities or scores to be for `{self._labels[meant]}`. `positive` sets that."
        )
        self._notes.append(Note("scores_class", message, "changed"))
        return meant
