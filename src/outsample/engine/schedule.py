"""Deciding where a job's pieces run, and seeing them through when a worker dies."""

import math
import multiprocessing
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from joblib.parallel import LokyBackend, SequentialBackend, get_active_backend

from outsample.engine.cluster import Cluster, is_cluster_worker
from outsample.engine.habits import has_foreign_code, has_own_workers
from outsample.engine.job import Block, Job, Options
from outsample.engine.ledger import Ledger, Piece
from outsample.engine.relay import Relay
from outsample.engine.shipping import Unshippable
from outsample.engine.tasks import Task
from outsample.engine.work import perform
from outsample.engine.workers import Crashed, Processes, Round, Workers

MOST_CELLS_SENT = 1 << 24  # a worker returns a piece's predictions in one message
SAVES_PER_WORKER = 8  # the pieces under way are lost when a run is stopped, so a checkpoint wants them small


def find_workers(job: Job, tasks: Sequence[Task], n_jobs: int | None) -> Workers | None:
    """The workers that `n_jobs` and joblib's context call for; None to stay in this process."""
    if n_jobs == 1:
        return None
    backend, default = get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend":
        return None if is_cluster_worker() else Cluster(job, tasks, backend.client)
    n_jobs = n_jobs or default
    inside_worker = backend.nesting_level or multiprocessing.current_process().daemon
    if n_jobs == 1 or inside_worker or isinstance(backend, SequentialBackend):
        return None
    if n_jobs is None and len(tasks) == 1 and (tasks[0].sweep or len(tasks[0].candidates) == 1):
        return None
    # Threads are no use: they would mix up each other's warnings.
    processes = backend if isinstance(backend, LokyBackend) else LokyBackend(nesting_level=0)
    return Processes(job, tasks, int(n_jobs or -1), processes)


def do_unfinished(ledger: Ledger, workers: Workers | None, options: Options) -> Round:
    """The blocks that the ledger lacks, and maybe some that it has. Each must be entered before the next is taken."""
    if workers is not None:
        with suppress(Unshippable):
            yield from _Dispatcher(ledger, workers, options).share_out()
    for piece in ledger.unfinished():
        yield from _do_here(ledger, piece)


def _do_here(ledger: Ledger, piece: Piece) -> Iterator[Block]:
    return perform(ledger.job, ledger.tasks[piece.task], piece.todo)


@dataclass(frozen=True)
class _Dispatcher:
    ledger: Ledger
    workers: Workers
    options: Options

    def share_out(self) -> Iterator[Block]:
        if isinstance(self.workers, Processes) and not self._needs_isolation():
            yield from self._start_here(self.workers)
        crashed = True
        while crashed and (pieces := self._sendable()):
            crashed = yield from self._see_through(self.workers.start(self._arrange(pieces)))

    def _needs_isolation(self) -> bool:
        """Whether the user asked for workers, and even the first fit belongs there."""
        job = self.ledger.job
        asked = self.options.n_jobs is not None and self.workers.count > 1
        return asked and (has_foreign_code(job) or has_own_workers(job))

    def _start_here(self, workers: Processes) -> Iterator[Block]:
        relay = Relay(self._sendable(), workers, self._arrange, eager=self.options.n_jobs is not None)
        try:
            with closing(relay):
                for piece in relay:
                    for block in _do_here(self.ledger, piece):
                        yield block
                        if relay.round is not None and self.ledger.tasks[piece.task].sweep is None:
                            break  # the rest of this piece is shared out in the next round
            if relay.round is not None:
                yield from self._see_through(relay.round)
        finally:
            if relay.round is not None:
                relay.round.close()

    def _sendable(self) -> list[Piece]:
        """The unfinished pieces, except sweeps so large that their blocks must be taken one at a time."""
        job, tasks = self.ledger.job, self.ledger.tasks
        most = MOST_CELLS_SENT // (len(job.splits.test_rows) * job.cells_per_slot)
        large = {at for at, task in enumerate(tasks) if task.sweep and len(task.candidates) > most}
        return [piece for piece in self.ledger.unfinished() if piece.task not in large]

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
