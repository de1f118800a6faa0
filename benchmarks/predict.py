"""Time `outsample predict` in processor seconds, without Python's start and imports.

On a long table the target is twice pandas' reading and writing, plus the model's own time. On wide ones the time
should be linear in the columns.

python benchmarks/predict.py [--rows 1000000] [--columns 2000 20000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import outsample
from outsample.cli.app import main as command

BLOCK_ROWS = 50_000


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def make_table(rows: int, numbers: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, numbers)).round(4)).add_prefix("x").copy()
    return table.assign(town=rng.choice(["Bath", "York", "Ely"], rows), shop=rng.choice(list("abcdefgh"), rows))


def prepare(folder: Path, rows: int, numbers: int) -> outsample.Selection:
    table = make_table(min(rows, BLOCK_ROWS), numbers)
    header, body = table.to_csv(index=False).split("\n", 1)
    (folder / "new.csv").write_text(header + "\n" + body * max(1, rows // BLOCK_ROWS), newline="")
    old = table[:500]
    y = old.x0 + (old.town == "Bath") + np.random.default_rng(1).normal(size=len(old))
    result = outsample.select("ridge", old, y, cv=3, groups="none", n_jobs=1)
    result.save(folder / "run", overwrite=True)
    return result


def predict(folder: Path) -> None:
    command(["predict", str(folder / "run"), str(folder / "new.csv"), "--out", str(folder / "out.csv"), "--overwrite"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, nargs="*", default=[2000, 20_000])
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for columns in size.columns:
            prepare(folder, 100, columns)
            print(f"100 rows x {columns:,} columns: {seconds(lambda: predict(folder)):.1f} s", flush=True)
        if size.rows:
            model, table = prepare(folder, size.rows, 10).model, pd.read_csv(folder / "new.csv")
            own = seconds(lambda: model.predict(table))
            peer = seconds(lambda: pd.read_csv(folder / "new.csv").to_csv(folder / "copy.csv", index=False))
            ours = seconds(lambda: predict(folder))
            print(f"{size.rows:,} rows: {ours:.1f} s against 2 x {peer:.1f} + {own:.1f} = {2 * peer + own:.1f} s")


if __name__ == "__main__":
    main()
