"""What the engine is asked to do, and the pieces in which the answers come back."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from os import PathLike

from outsample.core.arrays import Array
from outsample.core.candidate import Candidate
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import Features, is_single_precision
from outsample.core.memo import FORGETFUL, Memo
from outsample.core.metric import Metric
from outsample.core.outputs import Outputs
from outsample.core.predictions import ScoreKind
from outsample.core.splits import Splits
from outsample.core.target import Target


@dataclass(frozen=True)
class Options:
    """How to run a job. None of these changes an answer.

    `jobs_by_default` means that `n_jobs` is not the user's own, so even 1 allows a worker after a crash. `crashed`
    gathers the names of candidates that crashed. Copies share it, so that a study's later jobs stay in workers too.
    """

    shortcuts: bool = True
    n_jobs: int | None = None
    checkpoint: str | PathLike[str] | None = None
    progress: bool | None = None
    jobs_by_default: bool = False
    crashed: set[str] = field(default_factory=set, compare=False)

    def __post_init__(self) -> None:
        n_jobs: object = self.n_jobs
        if n_jobs is not None and (isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or not n_jobs):
            raise InputError(
                f"`n_jobs` cannot be {n_jobs!r}. Give a number of cores, -1 for all of them, or None to use all "
                "where that is faster."
            )
        if not isinstance(self.checkpoint, str | PathLike | None) or self.checkpoint == "":
            raise InputError(f"`checkpoint` must be the path of a file, not {self.checkpoint!r}.")


@dataclass(frozen=True, eq=False)
class Job:
    """Fit every candidate on every split, and predict the split's test rows.

    `wanted` is the kind of class score to return beside the labels. `targets`, shaped targets x rows, stands in
    for the data's own target values: shuffled labels, say. With `own_precision`, probabilities from single-precision
    features come from the real estimator, and not from a shortcut that works in double precision.

    With `stop_by`, a family's booster may stop once that loss has turned, and fail its longer runs as `NOT_REACHED`.
    `threads` is how many splits our own families fit at once.
    """

    data: Dataset
    candidates: Sequence[Candidate]
    splits: Splits
    wanted: ScoreKind | None = None
    targets: Array | None = None
    own_precision: bool = False
    memo: Memo = FORGETFUL  # shared by jobs with these features and candidates
    stop_by: Metric | None = None
    threads: int = 1

    @cached_property
    def target(self) -> Target:
        """The targets to fit, stacked even when there is one."""
        own = self.data.target
        return own.with_values(own.values[None] if self.targets is None else self.targets)

    def forbids_shortcuts(self, X: Features) -> bool:
        return self.own_precision and self.wanted == "probabilities" and is_single_precision(X)

    @cached_property
    def memo_of_splits(self) -> Memo:
        """For work that depends on the splits. Only a job with many targets is followed by others on the same."""
        kept = self.targets is not None and self.memo.store is not None
        return self.memo.within(self.splits.fingerprint) if kept else FORGETFUL

    @property
    def cells_per_slot(self) -> int:
        """How many numbers one candidate gives for one test row."""
        return len(self.target.values) * (1 + self.target.n_classes * bool(self.wanted))


@dataclass(frozen=True, eq=False)
class Block:
    """The outputs of some candidates, by position in the job, on a run of splits; or why they failed there.

    The outputs may cover only some of the job's targets, starting from `first_target`. A `transient`
    failure, such as a lack of memory, need not happen again. Nor need one that `crashed` its process.
    """

    candidates: tuple[int, ...]
    splits: range
    route: str
    outputs: Outputs | None
    error: str | None = None
    seconds: float = 0.0
    first_target: int = 0
    transient: bool = False
    crashed: bool = False

    def without(self, unwanted: Container[int]) -> "Block | None":
        """The block for its other candidates, if there are any."""
        kept = [at for at, position in enumerate(self.candidates) if position not in unwanted]
        if len(kept) == len(self.candidates):
            return self
        if not kept:
            return None
        outputs = self.outputs
        if outputs is not None:
            scores = None if outputs.scores is None else outputs.scores[kept]
            outputs = replace(outputs, values=outputs.values[kept], scores=scores, declined={})
        return replace(self, candidates=tuple(self.candidates[at] for at in kept), outputs=outputs)
