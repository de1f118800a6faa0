"""The thing to predict: numbers, or classes held as codes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from outsample.core.arrays import Array, Ints
from outsample.core.errors import InputError, listing, unknown

Task = Literal["classification", "regression"]
TASKS: tuple[Task, Task] = ("classification", "regression")
MAX_CLASSES = 1000
LARGEST_TARGET = 1e150
_NO_AND_YES = (("0", "1"), ("-1", "1"), ("false", "true"))


@dataclass(frozen=True, eq=False)
class Target:
    """`values` are floats, or positions in `classes`.

    Rows lie along the last axis, so a stack of shuffled targets is a Target too. `classes` are sorted, as an
    estimator's are. Where they have an order of their own, `order` holds their positions from the lowest up.
    """

    values: Array
    classes: Array | None = None
    positive: int | None = None
    name: str = "y"
    order: Ints | None = None
    fractions: bool = False  # the classes are numbers such as 0.5, held as text

    @property
    def task(self) -> Task:
        return "regression" if self.classes is None else "classification"

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @cached_property
    def labels(self) -> Array:
        """The target in the user's own terms, which is what estimators are fitted on."""
        return self.decode(self.values)

    def with_values(self, values: Array) -> "Target":
        return Target(values, self.classes, self.positive, self.name, self.order, self.fractions)

    def take(self, rows: Ints | slice) -> "Target":
        return self.with_values(self.values[..., rows])

    def class_counts(self, weights: Array | None = None) -> Array:
        return np.bincount(self.values, weights, minlength=self.n_classes)

    def decode(self, values: Array) -> Array:
        return values if self.classes is None else self.classes[values]

    def own(self, values: Array) -> Array:
        """Predictions as the user wrote the target."""
        return self.decode(values).astype(np.float64) if self.fractions else self.decode(values)

    def encode(self, labels: Any) -> Array:
        """Turn an estimator's predictions into floats or class codes."""
        labels = np.asarray(labels)
        if self.classes is None:
            return labels.astype(np.float64, copy=False)
        order = self._class_order
        codes = order[np.minimum(np.searchsorted(self.classes, labels, sorter=order), len(order) - 1)]
        if (self.classes[codes] != labels).any():
            raise ValueError("it predicted labels that are not among the classes")
        return codes

    @cached_property
    def _class_order(self) -> Ints:
        return np.argsort(np.asarray(self.classes))


def make_target(labels: Array, task: Task, positive: Any = None, name: str = "y", ranks: Ints | None = None) -> Target:
    """Validate a target that has no blanks. `ranks` gives each row's place in the order of the classes, if any."""
    labels = natural_type(labels)
    if labels.dtype.kind in "Mmc":
        raise InputError(f"The target `{name}` holds dates, durations or complex numbers. Turn it into numbers.")
    if (labels == labels[0]).all():
        raise InputError(f"The target `{name}` is constant (always `{labels[0]}`), so there is nothing to learn.")
    if task == "classification":
        target = _classes(labels, positive, name)
        return target if ranks is None else replace(target, order=pd.unique(target.values[np.argsort(ranks)]))
    if positive is not None:
        raise InputError(f"`positive` names a class, but the target `{name}` is being treated as numbers.")
    return Target(_numbers(labels, name), name=name)


def extend_target(target: Target, labels: Array) -> Target:
    """Other rows of the same target. Classes that only they have are appended."""
    labels = natural_type(labels)
    if target.classes is None:
        return target.with_values(_numbers(labels, target.name))
    labels = _class_labels(labels, target.name)
    unseen = pd.unique(labels[pd.Index(target.classes).get_indexer(labels) < 0])
    if len(unseen) == len(pd.unique(labels)):
        raise InputError(f"The test labels ({listing(unseen)}) are not the classes {listing(target.classes)}.")
    classes = np.concatenate([target.classes, unseen]) if len(unseen) else target.classes
    order = None if target.order is None else np.append(target.order, np.arange(target.n_classes, len(classes)))
    return replace(target, values=pd.Index(classes).get_indexer(labels), classes=classes, order=order)


def natural_type(labels: Array) -> Array:
    """Objects as numbers or booleans where they all are, and else as text."""
    if labels.dtype != object:
        return labels
    if pd.api.types.infer_dtype(labels) == "decimal":
        return labels.astype(np.float64)
    inferred = pd.Series(labels, dtype=object).infer_objects().to_numpy()
    return inferred if inferred.dtype != object else np.array([str(label) for label in labels], dtype=object)


def _numbers(labels: Array, name: str) -> Array:
    try:
        numbers = labels.astype(np.float64)
    except ValueError:
        words = pd.unique(labels[pd.isna(pd.to_numeric(labels, errors="coerce"))])
        raise InputError(
            f"Regression needs numbers, but the target `{name}` holds text such as {listing(words, 3)}. "
            "Correct those cells, or use a classifier."
        ) from None
    largest = np.abs(numbers).max()
    _require_finite(largest, name)
    if largest and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
        raise InputError(f"The target `{name}` reaches {largest:.0e}, which cannot be squared. Change its units.")
    return numbers


def _require_finite(numbers: Array, name: str) -> None:
    if not np.isfinite(numbers).all():
        raise InputError(f"The target `{name}` has infinite or undefined values. Remove those rows or correct them.")


def _class_labels(labels: Array, name: str) -> Array:
    if labels.dtype.kind != "f":
        return labels
    _require_finite(labels, name)
    # scikit-learn's classifiers refuse fractional numbers as labels.
    return labels.astype(str).astype(object) if (labels % 1).any() else labels


def _classes(labels: Array, positive: Any, name: str) -> Target:
    codes, classes = pd.factorize(_class_labels(labels, name), sort=True)
    counts = np.bincount(codes)
    if (counts >= 2).sum() < 2:
        raise InputError(
            f"Fewer than two classes of the target `{name}` have two rows each, so no model can be both "
            "trained and tested. Collect more rows or, if it is a quantity, set the task to regression."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The target `{name}` has {len(classes):,} classes and the limit is {MAX_CLASSES:,}. "
            "Merge classes or, if it is a quantity, set the task to regression."
        )
    return Target(
        codes,
        classes,
        positive_code(classes, counts, positive),
        name,
        fractions=labels.dtype.kind == "f" and classes.dtype == object,
    )


def positive_code(classes: Array, counts: Ints, positive: Any) -> int | None:
    """The class that was named. By default 1 or `True`, and of other labels the rarer."""
    if positive is None and len(classes) == 2:
        says_yes = any(no in _spellings(classes[0]) and yes in _spellings(classes[1]) for no, yes in _NO_AND_YES)
        return int(says_yes or counts[1] <= counts[0])
    if positive is None:
        return None
    if len(classes) != 2:
        raise InputError(f"`positive` applies to two classes, and the target has {len(classes)}.")
    spelled = str(positive).strip().casefold()
    matches = [code for code, label in enumerate(classes) if label == positive] or [
        code for code, label in enumerate(classes) if spelled in _spellings(label)
    ]
    if not matches:
        raise unknown("class", positive, list(classes))
    return matches[0]


def _spellings(label: Any) -> set[str]:
    """The command line can only give text."""
    text = str(label).strip().casefold()
    return {text, text.removesuffix(".0")}
