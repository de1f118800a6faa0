"""Worker processes on this machine, and what the engine asks of any workers."""

import math
import multiprocessing
import os
import threading
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar

from joblib.parallel import LokyBackend, SequentialBackend, get_active_backend
from sklearn import get_config
from sklearn.utils.parallel import Parallel, delayed

from outsample.engine.job import Block, Job
from outsample.engine.ledger import Piece
from outsample.engine.shipping import Shipment, pack, perform_shipped
from outsample.engine.tasks import Task

IDLE_SECONDS = 300  # joblib lets a worker go after this
WATCH_SECONDS = 0.2

Round = Generator[Block, None, None]


class Crashed(Exception):
    """A worker died while these pieces were under way. Nobody says which of them killed it."""

    def __init__(self, suspects: Sequence[Piece]) -> None:
        self.suspects = suspects


class Workers(ABC):
    """Other processes that do pieces of one job."""

    def __init__(self, job: Job, tasks: Sequence[Task]) -> None:
        self.job, self._tasks = job, tasks
        self._config = get_config()  # the configuration belongs to the calling thread

    @cached_property
    def shipment(self) -> Shipment:
        return pack(self.job, self._tasks, self._config)

    @property
    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def start(self, pieces: Sequence[Piece]) -> Round:
        """The pieces' blocks as they are finished. It may raise Crashed or Unshippable; closing it cancels the rest."""


class Processes(Workers):
    """joblib's processes, which outlive the call and share the cores' BLAS and OpenMP threads among them."""

    _last_used: ClassVar[float] = -math.inf

    def __init__(self, job: Job, tasks: Sequence[Task], n_jobs: int) -> None:
        super().__init__(job, tasks)
        self._n_jobs = n_jobs

    @cached_property
    def count(self) -> int:
        return LokyBackend(nesting_level=0).effective_n_jobs(self._n_jobs)

    @staticmethod
    def are_running() -> bool:
        return time.monotonic() - Processes._last_used < IDLE_SECONDS

    def start(self, pieces: Sequence[Piece]) -> Round:
        shipment = self.shipment
        under_way: dict[int, Piece] = {}

        def calls() -> Iterator[Any]:
            for number, piece in enumerate(pieces):
                under_way[number] = piece
                yield delayed(perform_shipped)(number, piece, shipment.name, *shipment.arrays)

        results = process_pool(self.count)(calls())
        try:
            for number, blocks in results:
                del under_way[number]
                yield from blocks
        except BaseException as error:
            Processes._last_used = -math.inf  # joblib kills the workers
            with suppress(_Cancelled):
                results.throw(_Cancelled)  # closing it would warn of unused results
            if isinstance(error, BrokenProcessPool):
                raise Crashed(list(under_way.values())) from error
            raise
        Processes._last_used = time.monotonic()


class _Cancelled(Exception):
    pass


def allows_processes() -> bool:
    """False inside another pool's worker, and where joblib's context forbids workers."""
    backend, _ = get_active_backend()
    return not (
        backend.nesting_level or multiprocessing.current_process().daemon or isinstance(backend, SequentialBackend)
    )


def process_pool(count: int, **options: Any) -> Parallel:
    """Runs `count` calls at a time in other processes, even if that is one. The processes end when this one does."""
    # loky replaces a worker that has grown, as any does on a large table, and says so from a thread of its own.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning, "joblib")
    active, _ = get_active_backend()
    own = active.backend_kwargs if isinstance(active, LokyBackend) else {}
    setup = {"initializer": _start_worker, "initargs": (os.getpid(), own.get("initializer"), own.get("initargs", ()))}
    # Threads are no use: they would mix up each other's warnings.
    backend = LokyBackend(nesting_level=0, inner_max_num_threads=active.inner_max_num_threads, **own | setup)
    if count == 1:  # joblib would run the calls in this process
        count, options = 2, options | {"pre_dispatch": 1, "batch_size": 1}
    return Parallel(count, backend=backend, **{"return_as": "generator_unordered"} | options)


def _start_worker(parent: int, initializer: Callable[..., object] | None, arguments: tuple[Any, ...]) -> None:
    """A parent that is killed cannot stop its workers, so each watches for that."""
    if os.name == "posix":
        threading.Thread(target=_end_with, args=(parent,), name="outsample-watchdog", daemon=True).start()
    if initializer is not None:
        initializer(*arguments)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(WATCH_SECONDS)
    os._exit(1)
