"""Learning something from held-out predictions, and scoring it on rows that it was not learnt on."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

import numpy as np

from outsample.core.arrays import Bools, Ints
from outsample.core.splits import Splits

MOST_RUNS = 10  # of a repeat. Further splits share what is learnt with their neighbours


_KNOWN: WeakKeyDictionary[Splits, list[tuple[slice, Bools]]] = WeakKeyDictionary()  # every shuffle asks again


def scored_and_allowed(splits: Splits) -> list[tuple[slice, Bools]]:
    """Runs of slots that cover the splits, each with the slots that it may learn from.

    Those hold rows that the run's models were trained on, which keeps out its own rows, their groups and the future.
    """
    if splits not in _KNOWN:
        _KNOWN[splits] = list(_scored_and_allowed(splits))
    return _KNOWN[splits]


def _scored_and_allowed(splits: Splits) -> Iterator[tuple[slice, Bools]]:
    each = len(splits) // splits.repeats
    for indices in np.arange(len(splits)).reshape(splits.repeats, each):
        for run in np.array_split(indices, min(each, MOST_RUNS)):
            slots, trained = splits.slots(range(run[0], run[-1] + 1)), np.zeros(splits.n_rows, dtype=np.intp)
            for index in run.tolist():
                trained[splits.train(index)] += 1
            trained[splits.test_rows[slots]] = 0
            yield slots, (trained == len(run))[splits.test_rows]


def some_slots(splits: Splits, most: int) -> Ints:
    count = len(splits.test_rows)
    return np.arange(0, count, -(-count // most))
