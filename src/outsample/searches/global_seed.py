"""NumPy's global generator, from which scikit-learn draws whatever has no `random_state`."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from os import PathLike
from typing import Any

import numpy as np

from outsample.core.seeds import global_seed_state
from outsample.engine.checkpoint import Checkpoint
from outsample.engine.job import Block, Job, Options
from outsample.shortcuts.kernels import spares_a_draw
from outsample.shortcuts.refit import REFIT

_GLOBAL: Any = np.random


class DrewFromGlobalSeed(Exception):
    """The script's numbers depend on the order of the fits. The generator has been put back as it was."""


def in_plain_order(job: Job, options: Options, blocks: Iterator[Block]) -> Iterator[Block]:
    """Pass the blocks on, unless shared work draws from a generator that the script has seeded."""
    if not options.shortcuts or options.n_jobs != 1 or global_seed_state() is None:
        yield from blocks
        return
    before = _GLOBAL.get_state()
    chained = any(len(candidate.base.steps) > 1 for candidate in job.candidates)
    spared = 0
    for block in blocks:
        if not block.route.startswith(REFIT.name):
            finals = (chain[-1] for at in block.candidates if (chain := job.candidates[at].chain))
            spared += sum(map(spares_a_draw, finals)) * len(block.splits)
        if (chained or spared or not block.route.startswith(REFIT.name)) and _has_moved(before):
            _GLOBAL.set_state(before)
            raise DrewFromGlobalSeed
        yield block
    for _ in range(spared):  # so that the rest of the script draws what it would have
        _GLOBAL.randint(np.iinfo("i").max)


@contextmanager
def repeatable_draws(checkpoint: str | PathLike[str] | None) -> Iterator[None]:
    """With a checkpoint, unseeded draws come from a seed that it keeps. New candidates or splits could not resume."""
    if checkpoint is None or global_seed_state() is not None:
        yield
        return
    with closing(Checkpoint(checkpoint, "seed")) as saved:
        if not list(saved.records()):
            saved.add(secrets.randbits(64))
        seed, _ = next(saved.records())
    original = _GLOBAL.get_bit_generator()
    _GLOBAL.set_bit_generator(np.random.MT19937(seed))
    try:
        yield
    finally:
        _GLOBAL.set_bit_generator(original)


def _has_moved(before: Any) -> bool:
    now = _GLOBAL.get_state()
    return now[2] != before[2] or not np.array_equal(now[1], before[1])
