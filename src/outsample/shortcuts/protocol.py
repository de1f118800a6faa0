"""What a shortcut is given and what it must return.

A shortcut serves the final step of many candidates from one piece of work. It returns what refitting returns, or
declines. It never reports a failure: where the real estimator would raise, it declines, and the refit raises.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from outsample.core.arrays import Bools, Floats, Ints
from outsample.core.features import Features, numeric_matrix, take_rows
from outsample.core.memo import FORGETFUL, Memo
from outsample.core.outputs import Outputs, read_outputs, stack
from outsample.core.predictions import ScoreKind
from outsample.core.splits import Splits
from outsample.core.step import PLAIN, Estimator, Step, Template
from outsample.core.target import Target
from outsample.core.versions import callbacks_of, library_of

Verified = Mapping[str, tuple[Any, ...]]
"""Each parameter of a class, with the values that a shortcut was verified for. A type stands for all its instances."""

ANY = (object,)  # only for a parameter that the shortcut hands to the real estimator, or checks for itself
FLAG = (False, True)
NUMBER = (int, float, np.number)
SEED = (None, int, np.integer, np.random.RandomState)


class Declined(Exception):
    """A shortcut cannot promise refitting's answer. The message says why, in a few lower-case words."""


@dataclass(frozen=True, eq=False)
class Fold:
    """One split's rows, after any transformers.

    `target.values` is targets x training rows; there are several targets in a shuffle test. `weights` is None
    when the step is not to be weighted. `wanted` is the kind of class score to return, if any. `seen` holds
    further rows to predict, which are among the training rows; only plain refitting is given any.
    """

    train: Features
    test: Features
    target: Target
    weights: Floats | None
    wanted: ScoreKind | None
    seen: Features | None = None
    joined: tuple[Features, ...] = ()  # the batches in which refitting would ask about `test`, if more than one
    memo: Memo = FORGETFUL  # for work on these features that other targets can reuse

    def ask(self, model: Estimator) -> Outputs:
        """Its outputs for `test` and then `seen`. They are separate batches, since a model may look at a whole one."""
        batches = [self.test] if self.seen is None else [self.test, self.seen]
        return stack([read_outputs(model, rows, self.target, self.wanted) for rows in batches], axis=2)

    @cached_property
    def matrices(self) -> tuple[Floats, Floats]:
        """The training and test features as dense finite floats, not to be overwritten. Declines otherwise."""
        train, test = numeric_matrix(self.train), numeric_matrix(self.test)
        if train is None or test is None:
            raise Declined("the features are not dense, finite numbers")
        return train, test

    @cached_property
    def shared(self) -> dict[Hashable, Any]:
        """Work on these very rows that one group of steps leaves for the next."""
        return {}

    def each_target(self) -> list["Fold"]:
        values = self.target.values
        if len(values) == 1:
            return [self]
        return [replace(self, target=self.target.with_values(row[None])) for row in values]


@dataclass(frozen=True, eq=False)
class Scaling:
    """A StandardScaler that is fitted on each split's training rows, with these weights if any.

    It applies to all the columns, or to those marked in `columns`.
    """

    with_mean: bool
    with_std: bool
    weights: Floats | None
    columns: Bools | None = None

    def where(self, scaled: Floats, unscaled: float) -> Floats:
        return scaled if self.columns is None else np.where(self.columns, scaled, unscaled)


@dataclass(frozen=True, eq=False)
class Encoding:
    """How each split's imputers and one-hot encoders differ from those that made a sweep's matrix.

    The `filled` columns hold the mean of all rows where their `marks` are one, and a split puts its own mean there.
    `own` (splits x `indicators`) says which levels and marks have a column to themselves in each split.
    """

    filled: Ints
    marks: Ints
    indicators: Ints
    own: Bools

    @property
    def only_scales(self) -> Bools:
        """The splits whose features are the matrix itself, but for scaling."""
        return np.asarray(self.own.all(axis=1) & (len(self.filled) == 0))


@dataclass(frozen=True, eq=False)
class Sweep:
    """All splits at once, for dense finite features that nothing but `scaling` transforms.

    `target.values` is targets x rows. `rows` are positions in the user's table, for notes. `source` is
    the features and the transformers that `X` stands in for. Only a shortcut that `follows_encodings` is given an
    `encoding`.
    """

    X: Floats
    target: Target
    weights: Floats | None
    wanted: ScoreKind | None
    splits: Splits
    scaling: Scaling | None
    rows: Ints
    source: tuple[Features, Sequence[Step]] | None = None
    encoding: Encoding | None = None
    memo: Memo = FORGETFUL

    def real_fold(self, index: int, tested: Ints) -> Fold:
        """Some test rows of one split, through the real transformers."""
        (X, steps), rows = self.source or (self.X, ()), self.splits.train(index)
        train, test, target = take_rows(X, rows), take_rows(X, tested), self.target.take(rows)
        weights = None if self.scaling is None or self.scaling.weights is None else self.scaling.weights[rows]
        try:
            with warnings.catch_warnings(action="ignore"):
                for step in steps:
                    transformer, train = step.fit_transform(train, target.labels[0], weights)
                    test = transformer.transform(test)
        except Exception as error:
            raise Declined("a transformer fails") from error
        return Fold(train, test, target, None if self.weights is None else self.weights[rows], self.wanted)


class Shortcut(ABC):
    """Serves steps whose type is exactly one of those in `verified`. `name` is the route that users see.

    A class of a library that we do not import is listed by name, as "lightgbm.LGBMRegressor". On a release newer
    than `versions.TESTED`, one fit must match the real estimator's to within `tolerance`.
    """

    name: str
    verified: Mapping[Any, Verified]
    tolerance = 1e-6
    scales_some_columns = False  # whether its sweep honours `Scaling.columns`
    follows_encodings = False

    def accept(self, step: Step) -> Collection[str]:
        """What `claim` returns, for a step whose settings are all verified. Declines any other."""
        verified, doubtful = _inspected(self, step.template)
        _require_listed(step, {**doubtful, **step.params}, verified)
        return self.claim(step)

    @abstractmethod
    def claim(self, step: Step) -> Collection[str]:
        """The parameters in which steps that are served together may differ, or raise Declined.

        It runs once for each candidate, so it must be cheap.
        """

    @abstractmethod
    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        """Predict one split. Raise Declined to decline all the steps, or list some in `Outputs.declined`."""

    def can_sweep(self, steps: Sequence[Step], sweep: Sweep) -> bool:
        """Whether `sweep` is worth calling, in place of `predict` on each split in parallel."""
        return False

    def sweep(self, steps: Sequence[Step], sweep: Sweep) -> Iterator[tuple[range, Outputs]]:
        """Predict runs of consecutive splits, sharing work between them. Skipped splits go to `predict`."""
        return iter(())


class OneTargetShortcut(Shortcut):
    """A shortcut that gains nothing from seeing several targets together."""

    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        return stack([self.predict_one(steps, part) for part in fold.each_target()], axis=1)

    @abstractmethod
    def predict_one(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        """`predict`, for a fold with one target."""


def listed_name(kind: type) -> str:
    return f"{library_of(kind)}.{kind.__name__}"


def require_verified(step: Step, verified: Verified) -> None:
    """Decline a step that has a parameter, or a value, that is not listed."""
    _require_listed(step, step.settings, verified)


def _require_listed(step: Step, settings: Mapping[str, Any], verified: Verified) -> None:
    if callbacks_of(step.template.estimator):
        raise Declined("it has callbacks")
    for name, value in settings.items():
        if not _is_listed(name, value, verified):
            known = name.partition("__")[0] in verified
            raise Declined(f"{name}={value!r}" if known else f"unknown parameter {name}")


@lru_cache(maxsize=32)
def _inspected(shortcut: Shortcut, template: Template) -> tuple[Verified, dict[str, Any]]:
    """A template's table, and its settings that are not listed there. A whole grid shares one template."""
    kind = type(template.estimator)
    verified = shortcut.verified.get(kind) or shortcut.verified[listed_name(kind)]
    return verified, {name: value for name, value in template.settings.items() if not _is_listed(name, value, verified)}


def is_verified(step: Step, verified: Verified) -> bool:
    try:
        require_verified(step, verified)
    except Declined:
        return False
    return True


def _is_listed(name: str, value: Any, verified: Verified) -> bool:
    owner, nested, _ = name.partition("__")
    choices = verified.get(owner, ())
    if nested:
        return choices is ANY
    for choice in choices:
        if isinstance(value, choice) if isinstance(choice, type) else isinstance(value, PLAIN) and value == choice:
            return True
    return False


def require_single_entries(X: Any) -> None:
    """Decline a sparse matrix that stores a cell in parts. scikit-learn squares each part, and not their sum."""
    rows = X.tocsr()
    if not rows.has_canonical_format:
        summed = rows.copy()
        summed.sum_duplicates()
        if summed.nnz < rows.nnz:
            raise Declined("the sparse matrix has repeated entries")


def runs(served: Bools) -> Iterator[range]:
    """The stretches of consecutive splits that are marked as served."""
    edges = np.flatnonzero(np.diff(served, prepend=False, append=False)).tolist()
    return map(range, edges[::2], edges[1::2])
