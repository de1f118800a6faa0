"""Sending the fits to a Dask cluster."""

import sys
from asyncio import CancelledError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from joblib import parallel_config

from outsample.core.errors import InputError
from outsample.engine.job import Job
from outsample.engine.ledger import Piece
from outsample.engine.shipping import perform_shipped
from outsample.engine.tasks import Task
from outsample.engine.workers import Crashed, Round, Workers

CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 60
TASKS_PER_THREAD = 4  # enough to hide the network's delay, and few enough to rerun singly after a crash


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Within this context, fits run on the workers of the Dask scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask. Install it with `pip install 'outsample[dask]'`.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False) if address else None  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        client = None
    if client is None:
        raise InputError(
            f"No Dask scheduler answers at `{address}`. Give the address that `dask scheduler` printed, "
            "such as tcp://10.0.0.5:8786."
        )
    with client, parallel_config(backend="dask", client=client):
        yield


def is_cluster_worker() -> bool:
    """Dask is optional and slow to import, and any worker has it loaded."""
    try:
        sys.modules["distributed"].get_worker()
    except (KeyError, AttributeError, ValueError):
        return False
    return True


class Cluster(Workers):
    """The workers of a Dask client. joblib's own adapter would wait for ever on a task that kills its workers."""

    def __init__(self, job: Job, tasks: Sequence[Task], client: Any) -> None:
        super().__init__(job, tasks)
        self._client = client
        self._data: list[Any] = []

    @property
    def count(self) -> int:
        with self._explaining():
            return max(1, sum(self._client.nthreads().values()))

    def start(self, pieces: Sequence[Piece]) -> Round:
        with self._explaining():
            yield from self._blocks(pieces)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Without its scheduler a client cancels its tasks, and each of its calls fails in a way of its own."""
        try:
            yield
        except (Exception, CancelledError) as error:
            if self._client.status == "running" and not isinstance(error, OSError):
                raise
            raise InputError(
                "The connection to the Dask scheduler was lost. Start the scheduler and run the same call again; "
                "with a checkpoint, the finished fits are kept."
            ) from error

    def _blocks(self, pieces: Sequence[Piece]) -> Round:
        from distributed import as_completed

        self._send_data()
        waiting = enumerate(pieces)
        under_way = dict(self._submit(*item) for item in islice(waiting, TASKS_PER_THREAD * self.count))
        finished = as_completed(list(under_way), loop=self._client.loop, with_results=True, raise_errors=False)  # type: ignore[no-untyped-call]
        try:
            for future, result in finished:
                if future.status != "finished":
                    raise _reason(future, list(under_way.values()))
                del under_way[future]
                following = dict(self._submit(*item) for item in islice(waiting, 1))
                under_way |= following
                finished.update(following)  # type: ignore[no-untyped-call]
                yield from result[1]
        finally:
            if under_way and self._client.status == "running":
                self._client.cancel(list(under_way))

    def _send_data(self) -> None:
        """Once, unless every worker that held it has died."""
        if self._data and all(future.status == "finished" for future in self._data):
            return
        try:
            self._data = self._client.scatter(
                self.shipment.arrays, broadcast=True, hash=False, timeout=WAIT_FOR_WORKER_SECONDS
            )
        except TimeoutError:
            raise InputError("The Dask scheduler has no workers. Start some with `dask worker ADDRESS`.") from None

    def _submit(self, number: int, piece: Piece) -> tuple[Any, Piece]:
        return self._client.submit(perform_shipped, number, piece, self.shipment.name, *self._data, pure=False), piece


def _reason(future: Any, suspects: Sequence[Piece]) -> BaseException:
    """Dask gives up a task that kills several workers, and cancels those whose data died with the workers."""
    from distributed import KilledWorker

    error = future.exception() if future.status == "error" else None
    return Crashed(suspects) if error is None or isinstance(error, KilledWorker) else error
