"""Fitting the candidates on fresh training sets from a simulator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Unpack

import narwhals as nw
import numpy as np
from scipy import sparse

from outsample.core.arrays import Array
from outsample.core.errors import InputError, require_count
from outsample.core.features import Features, as_features, is_frame
from outsample.core.inputs import make_dataset
from outsample.core.predictions import Predictions
from outsample.core.seeds import as_seed, stream
from outsample.core.splits import listed
from outsample.core.target import Target, extend_target
from outsample.fitting.contest import worth_fitting
from outsample.fitting.study import Shared, Study, prepare
from outsample.studies.batches import batches


class Simulator(Protocol):
    """A source of data whose rule is known."""

    def sample(self, n: int, rng: np.random.Generator) -> tuple[Any, Any]:
        """Features and noisy targets for `n` new rows."""

    def truth(self, X: Any) -> Any:
        """The targets without noise."""


@dataclass(frozen=True, eq=False)
class Simulation:
    """`study` was settled on one training set. `X`, `observed` and `truth` describe the test rows."""

    study: Study
    simulator: Simulator
    X: Features
    observed: Target
    truth: Array

    def fits(self, count: int) -> Iterator[Predictions]:
        """Batches of predictions for the test rows, from `count` training sets."""
        n, tested = len(self.study.data), len(self.truth)
        for batch in batches(self.study, count, tested + n * self.X.shape[1]):
            sets = [_sample(self.simulator, n, self.study.seed, f"set {at}") for at in range(batch.start, batch.stop)]
            labels = np.concatenate([self.observed.labels, *(y for _, y in sets)])
            data, _ = make_dataset(_stacked([self.X, *(X for X, _ in sets)]), labels, like=self.observed)
            trains = list(np.arange(tested, len(data)).reshape(len(sets), n))
            yield self.study.on(data).predict(listed(len(data), trains, [np.arange(tested)] * len(sets)))


def simulate(models: Any, simulator: Simulator, n: int, test_size: int, **shared: Unpack[Shared]) -> Simulation:
    if isinstance(simulator, type) or not all(callable(getattr(simulator, name, None)) for name in ("sample", "truth")):
        raise InputError("`simulator` must be an object with `sample(n, rng)` and `truth(X)`, such as Mangoes().")
    for name in ("groups", "time", "sample_weight"):
        if shared.get(name) is not None:
            raise InputError(f"A simulator draws independent rows of equal weight, so `{name}` does not apply.")
    require_count("`n`", n, 2)
    require_count("`test_size`", test_size, 2)
    shared["rng"] = seed = as_seed(shared.get("rng", 0))
    study = prepare(models, *_sample(simulator, n, seed, "set 0"), cv="loo", **{**shared, "as_is": True})  # type: ignore[arg-type]
    study = worth_fitting(study)
    if study.data.pairwise:
        raise InputError("A simulator gives features, so it cannot serve an estimator with a precomputed kernel.")
    X, y = _sample(simulator, test_size, seed, "test rows")
    both = extend_target(study.data.target, np.concatenate([y, _column(simulator.truth(X), test_size, "truth")]))
    return Simulation(study, simulator, X, both.take(slice(test_size)), both.values[test_size:])


def _sample(simulator: Simulator, n: int, seed: int, purpose: str) -> tuple[Features, Array]:
    X, y = simulator.sample(n, stream(seed, purpose))
    X = as_features(X)
    if X.shape[0] != n:
        raise InputError(f"The simulator's `sample` was asked for {n:,} rows and gave {X.shape[0]:,}.")
    return X, _column(y, n, "sample")


def _column(values: Any, n: int, method: str) -> Array:
    column = np.ravel(values)
    if len(column) != n or (column != column).any():
        raise InputError(f"The simulator's `{method}` must give one target for each of the {n:,} rows, and no blanks.")
    return column.astype(object) if column.dtype.kind in "UST" else column


def _stacked(parts: Sequence[Features]) -> Features:
    if is_frame(parts[0]):
        return nw.concat([nw.from_native(part, eager_only=True) for part in parts]).to_native()
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
