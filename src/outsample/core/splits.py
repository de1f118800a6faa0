"""Training and test rows.

The test rows of all splits, laid end to end, are the *slots*: each gets one prediction from each candidate.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.core.arrays import Array, Bools, Ints


@dataclass(frozen=True, eq=False)
class Splits(ABC):
    """An immutable sequence of (training rows, test rows).

    Split `i` tests `test_rows[offsets[i]:offsets[i + 1]]`. Training rows may repeat, and may include test rows.
    The splits fall into `repeats` equal runs, each of which is a whole cross-validation.
    """

    n_rows: int
    test_rows: Ints
    offsets: Ints
    repeats: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @abstractmethod
    def train(self, index: int) -> Ints: ...

    def test(self, index: int) -> Ints:
        return self.test_rows[self.offsets[index] : self.offsets[index + 1]]

    def tests_training_rows(self, index: int) -> Bools:
        """For each of the split's test rows, whether it is a training row too."""
        trained = np.zeros(self.n_rows, dtype=bool)
        trained[self.train(index)] = True
        return trained[self.test(index)]

    def part(self, batch: range) -> "Splits":
        """A run of the splits, which counts as one repeat unless it is all of them."""
        if len(batch) == len(self):
            return self
        tests = [self.test(index) for index in batch]
        if isinstance(self, Complements):
            return Complements(self.n_rows, np.concatenate(tests), _offsets(self.test_sizes[batch]), 1)
        return listed(self.n_rows, [self.train(index) for index in batch], tests)

    def slots(self, batch: range) -> slice:
        return slice(int(self.offsets[batch.start]), int(self.offsets[batch.stop]))

    @cached_property
    def test_sizes(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def split_of_slot(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.test_sizes)

    @cached_property
    def times_tested(self) -> Ints:
        """How many splits test each row."""
        return np.bincount(self.test_rows, minlength=self.n_rows)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(type(self).__name__.encode())
        for part in (np.array([self.n_rows]), self.offsets, self.test_rows, *self._training_identity()):
            digest.update(np.append(part, -1).astype(np.int64).tobytes())
        return digest.hexdigest()

    def _training_identity(self) -> Iterable[Array]:
        return (self.train(index) for index in range(len(self)))


@dataclass(frozen=True, eq=False)
class Complements(Splits):
    """Splits that train on every row that they do not test, so leave-one-out needs no n x n indices."""

    def train(self, index: int) -> Ints:
        training = np.ones(self.n_rows, dtype=bool)
        training[self.test(index)] = False
        return np.flatnonzero(training)

    def tests_training_rows(self, index: int) -> Bools:
        return np.zeros(self.test_sizes[index], dtype=bool)

    @property
    def is_partition(self) -> bool:
        """Whether each repeat tests every row exactly once."""
        return len(self.test_rows) == self.repeats * self.n_rows and bool((self.times_tested == self.repeats).all())

    def _training_identity(self) -> Iterable[Array]:
        return ()


@dataclass(frozen=True, eq=False)
class Listed(Splits):
    """Splits with their own training rows. The sequence may make them on demand."""

    train_rows: Sequence[Ints]

    def train(self, index: int) -> Ints:
        return self.train_rows[index]


def from_fold_labels(labels: Ints) -> Complements:
    """One split for each fold of each repeat, from a repeats x rows array of labels 0..K-1."""
    test_rows = np.argsort(labels, axis=1, kind="stable").ravel()
    sizes = np.concatenate([np.bincount(repeat) for repeat in labels])
    return Complements(labels.shape[1], test_rows, _offsets(sizes), len(labels))


def listed(n_rows: int, train_rows: Sequence[Ints], test_rows: Sequence[Ints]) -> Listed:
    return Listed(n_rows, np.concatenate(test_rows), _offsets([len(test) for test in test_rows]), 1, train_rows)


def from_pairs(n_rows: int, pairs: Iterable[tuple[Ints, Ints]]) -> Splits:
    """Splits from (train, test) pairs, recognising complements and repeats."""
    trains: list[Ints | None] = []
    tests = []
    for train, test in pairs:
        trains.append(None if _is_complement(train, test, n_rows) else train)
        tests.append(test)
    test_rows, offsets = np.concatenate(tests), _offsets([len(test) for test in tests])
    complements = Complements(n_rows, test_rows, offsets, _count_repeats(n_rows, test_rows, offsets))
    if all(train is None for train in trains):
        return complements
    train_rows = [complements.train(index) if train is None else train for index, train in enumerate(trains)]
    return Listed(n_rows, test_rows, offsets, complements.repeats, train_rows)


def all_rows(n_rows: int) -> Listed:
    """The fit on all rows, tested on the same rows."""
    rows = np.arange(n_rows)
    return listed(n_rows, [rows], [rows])


def _offsets(sizes: Sequence[int] | Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)])


def _is_complement(train: Ints, test: Ints, n_rows: int) -> bool:
    # The order of the training rows counts: some estimators depend on it.
    if len(train) + len(test) != n_rows or not (train[1:] > train[:-1]).all():
        return False
    covered = np.zeros(n_rows, dtype=bool)
    covered[train] = covered[test] = True
    return bool(covered.all())


def _count_repeats(n_rows: int, test_rows: Ints, offsets: Ints) -> int:
    repeats, spare_rows = divmod(len(test_rows), n_rows)
    if repeats < 2 or spare_rows or (len(offsets) - 1) % repeats:
        return 1
    aligned = (offsets[:: (len(offsets) - 1) // repeats] % n_rows == 0).all()
    whole = aligned and (np.sort(test_rows.reshape(repeats, n_rows), axis=1) == np.arange(n_rows)).all()
    return repeats if whole else 1
