"""Deciding where a job's pieces run, and seeing them through when a worker dies."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from joblib import cpu_count
from joblib.parallel import get_active_backend

from outsample.engine.cluster import Cluster, is_cluster_worker
from outsample.engine.job import Block, Job, Options
from outsample.engine.ledger import Ledger, Piece
from outsample.engine.shipping import Unshippable
from outsample.engine.tasks import Task
from outsample.engine.work import perform
from outsample.engine.workers import Crashed, Processes, Round, Workers, allows_processes
from outsample.models.traits import is_vetted, shared_traits

MOST_CELLS_SENT = 1 << 24  # a worker returns a piece's predictions in one message
SAVES_PER_WORKER = 8  # the pieces under way are lost when a run is stopped, so a checkpoint wants them small
LEAST_TIMED_SECONDS = 0.03  # a first call is slower than those after it
# Seconds of work left. A new worker spends a second or two on imports.
WORTH_SENDING_SECONDS = 0.15
WORTH_STARTING_SECONDS = 4.0
ASKED_STARTING_SECONDS = 1.0
SLOW_FIT_CELLS = 200_000  # a costly model takes seconds on such a table, too long to time while other cores idle


def find_workers(job: Job, tasks: Sequence[Task], options: Options, isolate: bool = False) -> Workers | None:
    """The workers that `n_jobs` and joblib's context call for; None to stay in this process.

    With `isolate`, a job that would gain no time from workers gets one all the same.
    """
    if options.n_jobs == 1 and not (isolate and options.jobs_by_default):
        return None
    backend, default = get_active_backend()
    if _is_dask(backend):
        return None if is_cluster_worker() else Cluster(job, tasks, backend.client)
    n_jobs = options.n_jobs or default
    indivisible = len(tasks) == 1 and (tasks[0].sweep or len(tasks[0].candidates) == 1)
    if not allows_processes() or (not isolate and (n_jobs == 1 or (n_jobs is None and indivisible))):
        return None
    return Processes(job, tasks, int(n_jobs or -1))


def find_threads(options: Options) -> int:
    """The cores of this machine that a task may use by itself. On a cluster, and inside any worker, that is one."""
    backend, default = get_active_backend()
    if options.n_jobs == 1 or _is_dask(backend) or is_cluster_worker() or not allows_processes():
        return 1
    count = int(options.n_jobs or default or -1)
    return count if count > 0 else max(cpu_count() + 1 + count, 1)


def _is_dask(backend: Any) -> bool:
    return type(backend).__name__ == "DaskDistributedBackend"


def do_unfinished(ledger: Ledger, workers: Workers | None, options: Options, isolate: bool) -> Round:
    """The blocks that the ledger lacks, and maybe some that it has. Each must be entered before the next is taken.

    With `isolate`, even the first fit is sent to the workers.
    """
    if workers is not None:
        with suppress(Unshippable):
            yield from _Dispatcher(ledger, workers, options, isolate).share_out()
    for piece in ledger.unfinished():
        yield from _do_here(ledger, piece)


def _parameters(job: Job) -> Iterator[tuple[str, Any]]:
    for base in {candidate.base for candidate in job.candidates}:
        yield "", base.estimator
        yield from base.estimator.get_params().items()
    for candidate in job.candidates:
        yield from candidate.settings.items()


def _may_crash(job: Job) -> bool:
    return not all(is_vetted(value) for _, value in _parameters(job) if hasattr(value, "fit") or callable(value))


def _has_own_workers(job: Job) -> bool:
    """Whether a candidate has `n_jobs`. In this process it would fight ours for joblib's one pool."""
    return any(name.rpartition("__")[2] == "n_jobs" and value not in (None, 1) for name, value in _parameters(job))


def _do_here(ledger: Ledger, piece: Piece) -> Iterator[Block]:
    return perform(ledger.job, ledger.tasks[piece.task], piece.todo)


@dataclass(frozen=True)
class _Dispatcher:
    ledger: Ledger
    workers: Workers
    options: Options
    isolate: bool

    _forgone: ClassVar[float] = 0.0  # the seconds of middling jobs, which add up to a reason for starting workers

    def share_out(self) -> Iterator[Block]:
        job, asked = self.ledger.job, self.options.n_jobs is not None
        if isinstance(self.workers, Processes) and not self.isolate:
            if not (self._has_slow_fits() or (asked and (_may_crash(job) or _has_own_workers(job)))):
                yield from self._start_here(ASKED_STARTING_SECONDS if asked else WORTH_STARTING_SECONDS)
            if not self._sendable() or self.workers.count < 2 or (not asked and _has_own_workers(job)):
                return
        crashed = True
        while crashed and (pieces := self._sendable()):
            crashed = yield from self._see_through(self.workers.start(self._arrange(pieces)))

    def _has_slow_fits(self) -> bool:
        job = self.ledger.job
        large = math.prod(job.data.X.shape) >= SLOW_FIT_CELLS
        tasks = [self.ledger.tasks[piece.task] for piece in self._sendable()] if large else []
        return len(tasks) > 1 and shared_traits(job.candidates[at] for task in tasks for at in task.candidates).costly

    def _start_here(self, worth_starting: float) -> Iterator[Block]:
        """Work in this process until its pace shows that workers would repay their cost."""
        pieces, started = self._sendable(), time.perf_counter()
        for count, piece in enumerate(pieces):
            task, cells = self.ledger.tasks[piece.task], 0
            wanted = len(task.candidates) * len(task.splits) if piece.todo is None else int(piece.todo.sum())
            for block in _do_here(self.ledger, piece):
                yield block
                cells += len(block.candidates) * len(block.splits)
                seconds = time.perf_counter() - started
                if seconds < LEAST_TIMED_SECONDS or (task.sweep is not None and cells < wanted):
                    continue  # a sweep that is cut short starts again
                left = seconds * (len(pieces) / (count + min(1, cells / wanted)) - 1)
                affordable = Processes.are_running() or left + self._forgone > worth_starting
                if left > WORTH_SENDING_SECONDS and affordable:
                    _Dispatcher._forgone = 0.0
                    return
        if (seconds := time.perf_counter() - started) > WORTH_SENDING_SECONDS:
            _Dispatcher._forgone += seconds

    def _sendable(self) -> list[Piece]:
        """The unfinished pieces, except sweeps so large that their blocks must be taken one at a time.

        A task with threads of its own needs no workers either.
        """
        job, tasks = self.ledger.job, self.ledger.tasks
        most = MOST_CELLS_SENT // (len(job.splits.test_rows) * job.cells_per_slot)
        large = {at for at, task in enumerate(tasks) if task.sweep and len(task.candidates) > most}
        threaded = {at for at, task in enumerate(tasks) if task.lockstep and job.threads > 1 and not self.isolate}
        return [piece for piece in self.ledger.unfinished() if piece.task not in large and piece.task not in threaded]

    def _arrange(self, pieces: list[Piece]) -> list[Piece]:
        """Cut up pieces for a checkpoint's sake, and the last ones where workers would otherwise stand idle."""
        count = self.workers.count
        if self.options.checkpoint is not None:
            pieces = self._cut(pieces, math.ceil(SAVES_PER_WORKER * count / len(pieces)))
        spare = len(pieces) % count
        whole = len(pieces) - spare
        return pieces[:whole] + self._cut(pieces[whole:], count // math.gcd(spare, count))

    def _cut(self, pieces: list[Piece], count: int) -> list[Piece]:
        return [part for piece in pieces for part in self.ledger.cut(piece, count)]

    def _see_through(self, blocks: Round) -> Generator[Block, None, bool]:
        """Returns whether a crash cut the round short."""
        try:
            yield from blocks
        except Crashed as crash:
            for piece in crash.suspects:
                yield from self._do_singly(piece)
            return True
        return False

    def _do_singly(self, suspect: Piece) -> Iterator[Block]:
        """With nothing else running, a second crash shows which candidate is to blame."""
        piece = self.ledger.left_of(suspect)
        if piece is None:
            return
        try:
            yield from self.workers.start([piece])
        except Crashed:
            parts = self.ledger.cut(piece, len(self.ledger.job.candidates))
            if len(parts) == 1:
                yield from self.ledger.give_up(piece)
                return
            for part in parts:
                yield from self._do_singly(part)
