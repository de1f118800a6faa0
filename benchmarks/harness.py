"""Timing us beside a peer, in one process and on one thread."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CLOCK = time.perf_counter


@dataclass(frozen=True)
class Timed:
    seconds: float
    answer: object


@dataclass(frozen=True)
class Contest:
    """One row of the table. `peer` returns an answer, or a Timed when it times itself.

    A slow peer may do 1/`scale` of the work, and its time is then multiplied up and starred. `agree` is given our
    answer and the peer's. `target` is the least ratio of the peer's time to ours; None when there is none.
    """

    work: str
    size: str
    peer_name: str
    target: float | None
    ours: Callable[[], object]
    peer: Callable[[], object]
    agree: Callable[[object, object], bool]
    scale: float = 1.0
    warm_up: bool = True


class PeerMissing(Exception):
    """The row is skipped."""


def best_time(work, budget=1.0, most=25):
    """The quickest of as many runs as fit in about `budget` seconds. Work that times itself runs once."""
    times, deadline = [], time.perf_counter() + budget
    while not times or (time.perf_counter() < deadline and len(times) < most):
        started = CLOCK()
        answer = work()
        if isinstance(answer, Timed):
            return answer
        times.append(CLOCK() - started)
    return Timed(min(times), answer)


def time_in_r(package, expression, **arrays):
    """Time an R expression that gives numbers. The arrays become R variables; loading them is not timed."""
    if not shutil.which("Rscript"):
        raise PeerMissing("R is not installed")
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"if (!suppressMessages(require({package}))) quit(status = 9)"]
        for name, array in arrays.items():
            np.asarray(array, dtype=np.float64).T.tofile(Path(folder, name))
            lines.append(f'{name} <- readBin("{name}", "double", {np.size(array)})')
            lines += [f"dim({name}) <- c{np.shape(array)}"] * (np.ndim(array) == 2)
        lines += [
            "times <- c()",
            "while (sum(times) < 1 && length(times) < 25) {",
            f"  started <- Sys.time(); answer <- {{ {expression} }}",
            '  times <- c(times, as.numeric(Sys.time() - started, units = "secs")) }',
            'writeBin(as.double(c(min(times), answer)), "answer")',
        ]
        Path(folder, "peer.R").write_text("\n".join(lines))
        done = subprocess.run(["Rscript", "peer.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise PeerMissing(f"R lacks {package}") if done.returncode == 9 else RuntimeError(done.stderr)
        numbers = np.fromfile(Path(folder, "answer"))
    return Timed(numbers[0], numbers[1:])
