"""On a release that we have not tested, a shortcut must first reproduce one fit of the real estimator."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from outsample.core.outputs import Outputs
from outsample.core.step import Step
from outsample.shortcuts.protocol import Declined, Fold, Shortcut, Sweep
from outsample.shortcuts.refit import REFIT

DIFFERS = "this release of its library gives other answers"


class Checked(Shortcut):
    """Stands in for a shortcut in one group of steps, and remembers how the check went."""

    def __init__(self, shortcut: Shortcut) -> None:
        self.shortcut, self.name, self.verified = shortcut, shortcut.name, shortcut.verified
        self.scales_some_columns, self.follows_encodings = shortcut.scales_some_columns, shortcut.follows_encodings
        self.agrees: bool | None = None

    def accept(self, step: Step) -> Collection[str]:
        with _declining_on_error():
            return self.shortcut.accept(step)

    claim = accept

    def predict(self, steps: Sequence[Step], fold: Fold) -> Outputs:
        self._require_agreement()
        with _declining_on_error():
            outputs = self.shortcut.predict(steps, fold)
            if self.agrees is None:
                self._check(steps, fold, outputs)
        return outputs

    def can_sweep(self, steps: Sequence[Step], sweep: Sweep) -> bool:
        try:
            return self.shortcut.can_sweep(steps, sweep)
        except Exception:
            return False

    def sweep(self, steps: Sequence[Step], sweep: Sweep) -> Iterator[tuple[range, Outputs]]:
        self._require_agreement()
        with _declining_on_error():
            for batch, outputs in self.shortcut.sweep(steps, sweep):
                if self.agrees is None:
                    self._check(steps, sweep.real_fold(batch.start, sweep.splits.test(batch.start)), outputs)
                yield batch, outputs

    def _check(self, steps: Sequence[Step], fold: Fold, outputs: Outputs) -> None:
        """`outputs` begin with the fold. The middle step is taken, since a shortcut may really fit an outer one."""
        if served := [at for at in range(len(steps)) if at not in outputs.declined]:
            at, self.agrees = served[(len(served) - 1) // 2], False
            with warnings.catch_warnings(action="ignore"):
                real = REFIT.predict_one([steps[at]], fold.each_target()[0])
            self.agrees = _agree(outputs, at, real, fold, self.shortcut.tolerance)
            self._require_agreement()

    def _require_agreement(self) -> None:
        if self.agrees is False:
            raise Declined(DIFFERS)


@contextmanager
def _declining_on_error() -> Iterator[None]:
    """A parameter or a private method that the shortcut relies on may be gone."""
    try:
        yield
    except (Declined, MemoryError):
        raise
    except Exception as error:
        raise Declined(f"the shortcut fails on this release of its library, with {type(error).__name__}") from error


def _agree(outputs: Outputs, at: int, real: Outputs, fold: Fold, tolerance: float) -> bool:
    first = np.s_[at, 0, : real.values.shape[2]]
    if not fold.target.n_classes:
        spread = fold.target.values[0].std()
        return np.allclose(outputs.values[first], real.values[0, 0], rtol=0, atol=tolerance * spread)
    if not np.array_equal(outputs.values[first], real.values[0, 0]):
        return False
    if outputs.scores is None or real.scores is None:
        return outputs.scores is real.scores
    return np.allclose(outputs.scores[first], real.scores[0, 0], rtol=tolerance, atol=tolerance)
