"""Randomness: one seed per study, and a separate stream for each use of it."""

import zlib
from numbers import Integral
from typing import Any

import numpy as np

from outsample.core.errors import InputError

SEED_LIMIT = 2**32  # scikit-learn's random_state takes nothing larger


def as_seed(rng: Any) -> int:
    """A whole number from an `rng` argument. A generator is drawn from once; None gives a fresh seed."""
    if isinstance(rng, Integral) and 0 <= int(rng) < SEED_LIMIT:
        return int(rng)
    return int(as_generator(rng).integers(SEED_LIMIT))


def as_generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"The seed (`rng`) must be a whole number of 0 or more, a NumPy generator or None, not {rng!r}."
        ) from None


def global_seed_state() -> Any:
    """The state of NumPy's global generator, or None unless `numpy.random.seed` has discarded its own entropy."""
    generator = np.random.get_bit_generator()  # type: ignore[attr-defined]
    return generator.state if generator.seed_seq is None else None


def stream(seed: int, purpose: str) -> np.random.Generator:
    """The generator for one purpose, so that what is computed first does not change what comes later."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
