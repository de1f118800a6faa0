"""From the predictions that a user made elsewhere to `Predictions`."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.checks.cases import find_cases
from outsample.core.arrays import Array, Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.features import as_array, as_pandas, column_names, find_column, is_frame
from outsample.core.inputs import is_none, make_dataset, match_rows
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
from outsample.selection.judgement import is_name, names_in

ROUNDED_BY = 0.005  # probabilities may have been written with two decimals
OVERSHOOT = 1e-6  # by which arithmetic can take a probability outside 0 to 1
MOST_STRAY_LABELS = 5  # a column with more distinct whole numbers is a points score
CLEAR_LINK = 2  # standard errors
LINK_ROWS = 20_000

Kind = Literal["values", "labels", "probabilities", "scores"]


@dataclass(frozen=True)
class Reading:
    """With `lenient`, a label that is no class counts as wrong. With `wants_scores`, whole numbers may be scores."""

    task: Task | None
    positive: Any
    lenient: bool
    wants_scores: bool
    as_is: bool


@dataclass(frozen=True, eq=False)
class Given:
    """`kinds` is what each model gave, `others` the columns that have another role, and `groups` each row's label."""

    rows: Dataset
    names: tuple[str, ...]
    predictions: Predictions
    kinds: tuple[Kind, ...]
    others: pd.DataFrame
    groups: Array | None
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


def read_predictions(predictions: Any, y: Any, by: Any, roles: dict[str, Any], reading: Reading) -> Given:
    models, others, roles = _separate(_columns(predictions), roles | {"y": y}, by)
    truth = roles.pop("y")
    rows, notes = make_dataset(
        np.zeros((len(truth), 1), dtype=bool),
        truth,
        task=reading.task or _task(models, truth),
        positive=reading.positive,
        find_cases=None if reading.as_is else find_cases,
        **roles,
    )
    models = {name: _cells(name, cells, rows) for name, cells in models.items()}
    if rows.target.classes is None:
        found, kinds = _quantities(models, len(rows)), tuple[Kind, ...](["values"] * len(models))
    else:
        found, kinds = _ClassReader(rows.target, reading, notes).read(models)
    groups = None if rows.groups is None else as_vector(roles["groups"], "groups", rows.n_given)[rows.rows]
    return Given(without_features(rows), tuple(models), found, kinds, others, groups, notes)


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


def class_codes(labels: Iterable[Any], classes: Any) -> Ints:
    """Each label's position among the classes, or -1. `1`, `1.0`, `True` and `"1"` agree, as do `Cat` and `cat.`."""
    exact = {label: code for code, label in enumerate(np.asarray(classes).tolist())}
    loose = {_key(label): code for label, code in exact.items()}
    return np.array([exact.get(label, loose.get(_key(label), -1)) for label in labels], dtype=int)


def _key(label: Any) -> str:
    key = label_key(str(label))
    return {"true": "1", "false": "0"}.get(key, key.removesuffix(".0"))


def _columns(predictions: Any) -> dict[Hashable, Any]:
    """Each entry as an array, a Series or a pandas frame."""
    if not is_frame(predictions) and not isinstance(predictions, Mapping):
        raise InputError(
            f"`predictions` must be a data frame or a dict from names to predictions, not {type(predictions).__name__}."
        )
    names = column_names(predictions) if is_frame(predictions) else list(predictions)
    if not names:
        raise InputError("There are no predictions to compare. Give at least one model's.")
    if len(set(map(str, names))) < len(names):
        raise InputError("More than one column of the predictions has the same name. Rename them.")
    entries = (as_pandas(predictions) if is_frame(predictions) else predictions).items()
    return {name: _container(name, values) for name, values in entries}


def _container(name: Hashable, values: Any) -> Any:
    if is_frame(values):
        return as_pandas(values)
    index = values.index if isinstance(values, pd.Series) else None
    if isinstance(values, list | tuple):
        values = pd.Series(values).to_numpy()  # NumPy would turn a blank among text into the word "nan"
    cells = np.atleast_1d(as_array(values.toarray() if sparse.issparse(values) else values, f"`{name}`"))
    if cells.ndim == 1 and len(cells) and pd.api.types.is_list_like(cells[0]):  # a row of probabilities in each cell
        cells = as_array(cells.tolist(), f"`{name}`")
        return cells if index is None or cells.ndim != 2 else pd.DataFrame(cells, index)
    return cells if index is None else values


def _separate(
    columns: dict[Hashable, Any], roles: dict[str, Any], by: Any
) -> tuple[dict[str, Any], pd.DataFrame, dict[str, Any]]:
    """The models by name, the columns that have another role, and each role's values, all in one order of rows."""
    roles = {role: value for role, value in roles.items() if role not in ("groups", "time") or not is_none(value)}
    matched = match_rows({f"predictions[{name!r}]": cells for name, cells in columns.items()} | roles)
    columns = dict(zip(columns, matched.values(), strict=False))
    index = next((each.index for each in matched.values() if isinstance(each, pd.Series | pd.DataFrame)), None)
    named = {role: _column_of(matched[role], columns) for role in roles}
    values = {
        role: _by_position(columns[name], name) if is_name(roles[role]) else _by_position(matched[role])
        for role, name in named.items()
    }
    if not hasattr(values["y"], "__len__"):
        raise InputError("There is no truth to compare with. Pass `y`, as values or as the name of a column.")
    n_rows = len(values["y"])
    for name, cells in columns.items():
        if len(cells) != n_rows:
            raise InputError(f"`{name}` has {counted(len(cells), 'prediction')} for {counted(n_rows, 'row')} of `y`.")
    aside = {*named.values(), *(_column_of(each, columns) for each in names_in(by, list(columns), n_rows) or [by])}
    models = {str(name): cells for name, cells in columns.items() if name not in aside}
    if not models:
        raise InputError("There are no predictions to compare. Give at least one model's.")
    others = pd.DataFrame({name: _by_position(columns[name]) for name in columns if name in aside}, range(n_rows))
    return models, others if index is None or len(index) != n_rows else others.set_axis(index), values


def _column_of(value: Any, columns: dict[Hashable, Any]) -> Hashable | None:
    """The column that an argument names or, as in `compare(table, table["y"])`, is."""
    if is_name(value):
        return find_column(list(columns), value)
    name = getattr(value, "name", None)
    if name not in columns or columns[name].ndim > 1:
        return None
    return name if pd.Series(np.asarray(columns[name])).equals(pd.Series(np.asarray(value))) else None


def _by_position(values: Any, name: Hashable | None = None) -> Any:
    values = values.reset_index(drop=True) if isinstance(values, pd.Series | pd.DataFrame) else values
    return values if name is None or values.ndim > 1 else pd.Series(values, name=name)


def _task(models: dict[str, Any], truth: Any) -> Task | None:
    """What the predictions show, where the truth alone could mislead."""
    if any(np.ndim(values) == 2 and np.shape(values)[1] > 1 for values in models.values()):
        return "classification"
    labels = np.ravel(truth)
    if labels.dtype.kind not in "iuf" or pd.Series(labels[:LINK_ROWS]).nunique() <= 2:
        return None
    return "regression" if any(_has_fractions(np.asarray(values)[:LINK_ROWS]) for values in models.values()) else None


def _has_fractions(cells: Array) -> bool:
    return cells.dtype.kind == "f" and bool((np.nan_to_num(cells) % 1).any())


def _cells(name: str, values: Any, rows: Dataset) -> Any:
    """One model's predictions for the rows in use: a vector, a matrix, or a frame under class labels."""
    used = slice(None) if len(rows) == rows.n_given else rows.rows
    if values.ndim == 2 and values.shape[1] > 1:
        return values.iloc[used] if is_frame(values) else values[used]
    cells = as_vector(values, name, rows.n_given)[used]
    return cells if cells.dtype != object else pd.Series(cells, dtype=object).infer_objects().to_numpy()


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


class _ClassReader:
    """Reads labels, probabilities and scores. An unknown label that counts as wrong becomes a wrong class."""

    def __init__(self, target: Target, reading: Reading, notes: list[Note]) -> None:
        self.target, self._reading, self._notes = target, reading, notes
        self._labels = np.asarray(target.classes).tolist()

    def read(self, columns: dict[str, Any]) -> tuple[Predictions, tuple[Kind, ...]]:
        n_rows, n_classes = len(self.target.values), self.target.n_classes
        kinds = tuple(self._kind(cells) for cells in columns.values())
        values = np.empty((len(columns), n_rows), dtype=np.int8 if n_classes < 128 else np.int16)
        shape = (len(columns), n_rows) if n_classes == 2 else (len(columns), n_rows, n_classes)
        scores = None if set(kinds) == {"labels"} else np.empty(shape)
        singles = {
            name: _numbers(name, cells)
            for (name, cells), kind in zip(columns.items(), kinds, strict=True)
            if kind != "labels" and cells.ndim == 1
        }
        meant = self._meant_class(singles) if singles else 1
        if unbounded := [name for name, kind in zip(columns, kinds, strict=True) if kind == "scores"]:
            message = f"Took {listing(unbounded)} to hold scores and not probabilities, for going outside 0 to 1."
            self._notes.append(Note("scores", message, "changed"))
        totals = np.array([[kind == "probabilities"] for kind in kinds], dtype=np.float64)
        for at, ((name, cells), kind) in enumerate(zip(columns.items(), kinds, strict=True)):
            own: Any
            if kind == "labels":
                values[at], own = self._encode(name, cells), np.nan
            elif cells.ndim == 1:
                own = cells.astype(np.float64)
                own = own.clip(0, 1, out=own) if kind == "probabilities" else own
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
        if cells.dtype.kind not in "iuf" or self.target.n_classes > 2:
            return "labels"
        first = pd.unique(cells[:LINK_ROWS])
        distinct = first if len(first) > MOST_STRAY_LABELS else pd.unique(cells)
        distinct = distinct[~np.isnan(distinct)]
        are_classes = len(distinct) <= 2 and (class_codes(distinct.tolist(), self._labels) >= 0).all()
        if not len(distinct) or (are_classes and not self._reading.wants_scores):
            return "labels"
        if cells.dtype.kind == "f" and np.nanmin(cells) >= -OVERSHOOT and np.nanmax(cells) <= 1 + OVERSHOOT:
            return "probabilities"
        are_many = len(distinct) > MOST_STRAY_LABELS and not self._reading.lenient
        are_scores = self._reading.wants_scores or are_many or _has_fractions(distinct)
        return "scores" if are_scores and not are_classes else "labels"

    def _encode(self, name: str, cells: Array) -> Array:
        codes, labels = pd.factorize(cells, use_na_sentinel=False)
        known = class_codes(labels.tolist(), self._labels)
        found = known[codes]
        if (known >= 0).all():
            return found
        strange = listing(["" if pd.isna(label) else label for label in labels[known < 0]], 4).replace("``", "a blank")
        count = counted((found < 0).sum(), "row")
        problem = f"`{name}` predicts {strange} in {count}, and the classes are {listing(self._labels)}."
        if (known < 0).all():
            raise InputError(f"{problem} Give those labels, or a column of probabilities for each of them.")
        if not self._reading.lenient:
            raise InputError(
                f"{problem} Correct them, or count them as wrong with `--unknown wrong` (`unknown='wrong'` in Python)."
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
            order, positions = class_codes(cells.columns, self._labels), list(range(cells.shape[1]))
            if sorted(order) != positions and list(cells.columns) != positions:
                raise InputError(
                    f"`{name}` has the columns {listing(cells.columns)}, not the classes {listing(self._labels)}."
                )
            cells = cells.to_numpy()[:, np.argsort(order) if sorted(order) == positions else slice(None)]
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

    def _meant_class(self, columns: dict[str, Floats]) -> int:
        """The class that single columns of scores are for. Libraries differ, so with words as labels the data tells."""
        assert self.target.positive is not None
        step, keys = -(-len(self.target.values) // LINK_ROWS), list(map(_key, self._labels))
        truth = self.target.values[::step]
        with np.errstate(invalid="ignore", divide="ignore"):
            links = np.nan_to_num([np.corrcoef(cells[::step], truth)[0, 1] for cells in columns.values()])
        links *= np.sqrt(len(truth))
        if self._reading.positive is not None:
            meant = self.target.positive
        elif "1" in keys and set(keys) <= {"-1", "0", "1"}:
            meant = keys.index("1")
        else:
            meant = int(np.median(links) > 0) if abs(np.median(links)) > CLEAR_LINK else self.target.positive
            message = f"Took single columns of probabilities or scores to be for `{self._labels[meant]}`."
            self._notes.append(Note("scores_class", f"{message} `positive` sets that.", "changed"))
        if backward := list(compress(columns, (links if meant else -links) < -2 * CLEAR_LINK)):
            message = f"Check {listing(backward)}: read as for `{self._labels[meant]}`, but higher for the other class."
            self._notes.append(Note("scores_reversed", message, "verdict"))
        return meant
