"""Time every call and command with its defaults, on a small and a large table, each in a new process.

    python benchmarks/calls.py [--match TEXT] [--classes] [--rows 500 20000]

A call's time leaves out the imports and reading the file. A cold start includes both: it is the command's time, or
that of the whole Python process where there is no command. Memory is the peak of the largest process.
"Same answer" compares the command's JSON with the call's; speed.py compares the answers with the peers'.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

COLUMNS = 12
LESSONS = ("mangoes", "iris-bootstrap", "bias-variance", "criteria")
CHILD = """
import json, time
import numpy as np, outsample
from sklearn.linear_model import Ridge
table = outsample.read_table("table.csv")
[getattr(outsample, name) for name in outsample.__all__ if "." + name + "(" in {call!r}]
started = time.perf_counter()
answer = {call}
answer = answer.to_dict() if hasattr(answer, "reading") else None
print(json.dumps([time.perf_counter() - started, answer]))
"""


@dataclass(frozen=True)
class Case:
    name: str
    call: str = ""
    command: str = ""
    needs_quantity: bool = False


def study(name, models, command=None, **options):
    arguments = "table, 'y'" if models is None else f"{models!r}, table, 'y'"
    line = f"{command or name.replace('_', '-')} table.csv --target y --json"
    return Case(name, f"outsample.{name}({arguments})", line, **options)


QUICK = ["linear", "knn"]
SEARCH = "outsample.GridSearchCV(Ridge(), {'alpha': np.logspace(-2, 4, 100)}).fit(table.filter(like='x'), table['y'])"
CASES = [
    Case("read_table", "outsample.read_table('table.csv')"),
    study("check", None),
    study("select", "auto"),
    Case(
        "select, saved with its report",
        "outsample.select('auto', table, 'y').save('run', report=True, overwrite=True)",
        "select table.csv --target y --out run --overwrite",
    ),
    Case("load, report", "outsample.load('run').report('report.html', overwrite=True)", "report run"),
    Case("load, predict", "outsample.load('run').predict(table)", "predict run table.csv"),
    Case("load, refit", "outsample.load('run').refit(table)", "refit run table.csv --overwrite"),
    Case("assess", "outsample.assess('ridge', table, 'y')"),
    Case("split", "outsample.split(table, 'y')"),
    Case("GridSearchCV", SEARCH, needs_quantity=True),
    study("criteria", ["baseline", "linear", "ridge"]),
    study("best_subsets", None, "subsets", needs_quantity=True),
    study("bootstrap_error", QUICK),
    study("shuffle_test", QUICK),
    study("learning_curve", "auto"),
    study("bias_variance", QUICK),
    Case("bootstrap", "outsample.bootstrap('median', table['x0'])"),
    Case("jackknife", "outsample.jackknife('mean', table['x0'])"),
]


def make_table(rows, classes):
    """Numbers, a category, and a target that is not quite linear in them."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(rows)
    table = pd.DataFrame(rng.normal(size=(rows, COLUMNS - 1)).round(4)).add_prefix("x")
    table["region"] = rng.choice(["north", "south", "east", "west"], rows)
    y = table.x0 + np.abs(table.x1) - 0.5 * table.x2 + (table.region == "east") + rng.normal(size=rows)
    return table.assign(y=np.where(y > 1, "high", "low") if classes else y.round(4))


def run(arguments, folder):
    """Seconds, peak megabytes and the output of a new Python process."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {arguments}")
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), output


def measure(case, folder):
    cold, peak, output = run(["-c", CHILD.format(call=case.call)], folder)
    (warm, answer), same = json.loads(output), None
    if case.command:
        cold, peak, output = run(["-m", "outsample", *case.command.split()], folder)
        same = json.loads(output) == answer if "--json" in case.command else None
    return f"{warm:.{2 if warm < 10 else 3}g} | {cold:.1f} | {peak:.0f}", same


def print_calls(cases, folders):
    heads = "".join(f" {rows:,} rows: call, s | Cold start, s | MB |" for rows in folders)
    print(f"| Work |{heads} Same answer |\n" + "|---" * (2 + 3 * len(folders)) + "|")
    for case in cases:
        cells, same = zip(*(measure(case, folder) for folder in folders.values()), strict=True)
        verdict = "" if None in same else "yes" if all(same) else "**NO**"
        print(f"| {case.name} | {' | '.join(cells)} | {verdict} |", flush=True)


def print_fixed_costs(folder):
    starts = (["-m", "outsample", "--help"], ["-m", "outsample", "select", "--help"], ["-c", "import sklearn"])
    *helps, peer = (min(run(arguments, folder)[0] for _ in range(5)) for arguments in starts)
    print("\n| Command | Seconds |\n|---|---|")
    for name, seconds in zip(("--help", "select --help"), helps, strict=True):
        print(f"| `{name}` | {seconds:.2g}, which is {seconds / peer:.0%} of `import sklearn` |")
    for name in LESSONS:
        print(f"| `lesson {name}` | {run(['-m', 'outsample', 'lesson', name], folder)[0]:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--match", default="", help="only the rows whose names contain this")
    parser.add_argument("--classes", action="store_true", help="a target of two classes, in place of a quantity")
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 20_000])
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    cases = [case for case in CASES if arguments.match in case.name and not (arguments.classes and case.needs_quantity)]
    with tempfile.TemporaryDirectory() as scratch:
        folders = {rows: Path(scratch, str(rows)) for rows in arguments.rows}
        for rows, folder in folders.items():
            folder.mkdir()
            make_table(rows, arguments.classes).to_csv(folder / "table.csv", index=False)
        print_calls(cases, folders)
        if not (arguments.match or arguments.classes):
            print_fixed_costs(scratch)


if __name__ == "__main__":
    main()
