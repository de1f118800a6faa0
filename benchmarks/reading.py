"""Time `read_table` against `pandas.read_csv` on a clean file of numbers. The target is a ratio of 1.3.

python benchmarks/reading.py [--rows 1000000] [--columns 50]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from outsample.reading.table import read_table

BLOCK_ROWS = 10_000
REPEATS = 5


def write_file(path: Path, rows: int, columns: int, whole: bool) -> None:
    """One block of random rows over and over, since writing takes longer than reading."""
    values = np.random.default_rng(0).normal(scale=1000, size=(BLOCK_ROWS, columns))
    block = pd.DataFrame(values.astype(int) if whole else values.round(4)).add_prefix("x")
    header, body = block.to_csv(index=False).split("\n", 1)
    path.write_text(header + "\n" + body * max(1, rows // BLOCK_ROWS), newline="")


def seconds(read: Callable[[Path], pd.DataFrame], path: Path) -> tuple[float, float]:
    """By the clock and in processor time, which differ because pandas may use several cores."""
    clock, processor = time.perf_counter(), time.process_time()
    read(path)
    return time.perf_counter() - clock, time.process_time() - processor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=50)
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "numbers.csv"
        for kind in ("decimals", "integers"):
            write_file(path, size.rows, size.columns, whole=kind == "integers")
            pd.testing.assert_frame_equal(read_table(path), pd.read_csv(path), check_exact=True)
            times = [[seconds(read, path) for read in (read_table, pd.read_csv)] for _ in range(REPEATS)]
            for timer, (ours, theirs) in zip(("clock", "processor"), np.min(times, axis=0).T, strict=True):
                print(f"{kind}, {timer}: {ours:.2f} s against {theirs:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
