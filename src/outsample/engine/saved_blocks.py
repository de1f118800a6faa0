"""Keeping a job's blocks in a checkpoint."""

from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

from outsample.core.arrays import Array
from outsample.core.notes import Note, Warned
from outsample.core.outputs import Outputs
from outsample.engine.checkpoint import Checkpoint
from outsample.engine.fingerprint import fingerprint
from outsample.engine.job import Block, Job


def job_fingerprint(job: Job, shortcuts: bool) -> tuple[str, set[str]]:
    """Equal only for jobs with the same blocks. The metric and the candidates' names play no part."""
    data, target = job.data, job.target
    bases = {base: at for at, base in enumerate(dict.fromkeys(candidate.base for candidate in job.candidates))}
    return fingerprint(
        (data.X, data.weights, data.rows, data.pairwise, target.values, target.classes),
        [(base.estimator, sorted(base.weighted), base.fit_params) for base in bases],
        [(bases[candidate.base], dict(candidate.settings)) for candidate in job.candidates],
        (job.splits.fingerprint, job.wanted, job.own_precision, job.stop_by and job.stop_by.name, shortcuts),
    )


def save_block(checkpoint: Checkpoint, block: Block) -> None:
    if block.transient:
        return
    splits, outputs = (block.splits.start, block.splits.stop), block.outputs
    facts = [block.candidates, splits, block.route, block.error, block.seconds, block.first_target]
    if outputs is None:
        checkpoint.add(facts)
        return
    arrays = [outputs.values] if outputs.scores is None else [outputs.values, outputs.scores]
    said = [list(map(astuple, outputs.notes)), list(map(astuple, outputs.warned))]
    checkpoint.add([*facts, outputs.probabilistic, outputs.single, *said], arrays)


def saved_blocks(checkpoint: Checkpoint) -> Iterator[Block]:
    for (candidates, splits, route, error, seconds, first_target, *rest), arrays in checkpoint.records():
        outputs = _outputs(arrays, *rest) if arrays else None
        yield Block(tuple(candidates), range(*splits), route, outputs, error, seconds, first_target)


def _outputs(arrays: list[Array], probabilistic: bool, single: bool, notes: list[Any], warned: list[Any]) -> Outputs:
    return Outputs(
        arrays[0],
        arrays[1] if len(arrays) > 1 else None,
        probabilistic,
        notes=tuple(Note(*note) for note in notes),
        warned=tuple(Warned(text, tuple(lineage)) for text, lineage in warned),
        single=single,
    )
