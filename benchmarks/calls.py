"""Time every call and command with its defaults, each in a new process, on tables whose shapes come from a seed.

    python benchmarks/calls.py [--match TEXT ...] [--tables small large wide] [--targets quantity classes] [--seed 0]

Times are CPU seconds on one core. A call's time leaves out the imports and reading the file. Its floor is the least
that any program would have to do, such as the model's own predictions. A cold start is the whole command, and is left
out with --no-commands. "Same answer" compares the command's JSON with the call's; speed.py has the peers.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

COLUMNS = 12
LESSONS = ("mangoes", "iris-bootstrap", "bias-variance", "criteria")
SHAPES = {"small": (500, (8, 20)), "large": (50_000, (8, 20)), "wide": (300, (1000, 2000))}
ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")
CHILD = """
import json, time
import numpy as np, pandas as pd, outsample
from sklearn import metrics, model_selection
from sklearn.base import clone
from sklearn.linear_model import Ridge
table = outsample.read_table("table.csv")
[getattr(outsample, name) for name in outsample.__all__ if "." + name + "(" in {case.call!r}]
{case.setup}
started = time.process_time()
answer = {case.call}
answer = answer.to_dict() if hasattr(answer, "reading") else None
between = time.process_time()
{case.floor}
print(json.dumps([between - started, time.process_time() - between, answer]))
"""


@dataclass(frozen=True)
class Case:
    name: str
    call: str = ""
    command: str = ""
    needs_quantity: bool = False
    most_columns: float = float("inf")
    setup: str = ""
    floor: str = ""


def study(name, models, command=None, **options):
    arguments = "table, 'y'" if models is None else f"{models!r}, table, 'y'"
    line = f"{command or name.replace('_', '-')} table.csv --target y --json"
    return Case(name, f"outsample.{name}({arguments})", line, **options)


QUICK = ["linear", "knn"]
NUMBERS = "X, alphas = table.filter(like='x').fillna(0), {'alpha': np.logspace(-2, 4, 100)}"
LOADED = "run = outsample.load('run'); model = run.model; new = outsample.read_table('new.csv')"
GIVEN = "given = outsample.read_table('given.csv'); y = given.pop('y')"
PREDICT, FIT = "model.predict(new.drop(columns='y'))", "clone(model).fit(new.drop(columns='y'), new['y'])"
CASES = [
    Case("read_table", "outsample.read_table('table.csv')", floor="pd.read_csv('table.csv')"),
    study("check", None),
    study("select", "auto"),
    Case(
        "select, saved with its report",
        "outsample.select('auto', table, 'y').save('run', report=True, overwrite=True)",
        "select table.csv --target y --out run --overwrite",
    ),
    Case("load, report", "outsample.load('run').report('report.html', overwrite=True)", "report run"),
    Case("predict", "run.predict(new)", "predict run new.csv", setup=LOADED, floor=PREDICT),
    Case("evaluate", "outsample.evaluate(run, new)", "evaluate run new.csv --json", setup=LOADED, floor=PREDICT),
    Case("by, score", "[run.by(table['c0']), run.score(run.metric)]", setup=LOADED),
    Case("refit", "run.refit(new)", "refit run new.csv --out refitted --overwrite", setup=LOADED, floor=FIT),
    Case(
        "compare",
        "outsample.compare(given, y)",
        "compare given.csv --target y --predictions a,b,c,d,e --json",
        setup=GIVEN,
    ),
    Case("assess", "outsample.assess('ridge', table, 'y')"),
    Case("split", "outsample.split(table, 'y')", floor="model_selection.train_test_split(table)"),
    Case("GridSearchCV", "outsample.GridSearchCV(Ridge(), alphas).fit(X, table['y'])", "", True, setup=NUMBERS),
    study("criteria", ["baseline", "linear", "ridge"]),
    study("best_subsets", None, "subsets", needs_quantity=True, most_columns=30),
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


def write_tables(folder, shape, classes, seed):
    """A table, as many new rows, and five models' predictions. It returns the table's description, and its width."""
    import numpy as np
    import pandas as pd

    rng, (rows, widths) = np.random.default_rng([seed, list(SHAPES).index(shape)]), SHAPES[shape]
    width, levels, blanks = rng.integers(*widths), rng.integers(3, 12, rng.integers(1, 4)), rng.integers(2)
    n_classes, numbers = rng.integers(2, 4), rng.normal(size=(2 * rows, width))
    table = pd.DataFrame((numbers + rng.uniform(0, 0.7) * rng.normal(size=(2 * rows, 1))).round(4)).add_prefix("x")
    table = table.assign(
        **{f"c{at}": [f"v{code}" for code in rng.integers(n, size=2 * rows)] for at, n in enumerate(levels)}
    )
    signal = table.x0 + np.abs(table.x1) - 0.5 * table.x2 * table.x3 + (table.c0 == "v0")
    y = signal + rng.normal(size=2 * rows)
    given = pd.DataFrame({name: signal + 0.2 * at * rng.normal(size=2 * rows) for at, name in enumerate("abcde")})
    if classes:
        edges, labels = np.quantile(y, np.arange(1, n_classes) / n_classes), np.array(["low", "high", "top"])
        y, given = labels[np.digitize(y, edges)], given.apply(lambda column: labels[np.digitize(column, edges)])
    table["x4"] = table["x4"].mask(rng.random(2 * rows) < 0.05 * blanks)
    for name, part in (
        ("table", table.assign(y=y)[:rows]),
        ("new", table.assign(y=y)[rows:]),
        ("given", given.assign(y=y)[:rows]),
    ):
        part.to_csv(folder / f"{name}.csv", index=False, float_format="%.4f")
    target = f"{n_classes} classes" if classes else "a quantity"
    return (
        f"{rows:,} rows, {width:,} numbers{' with blanks' * blanks}, categories of {levels.tolist()}; {target}",
        width,
    )


def run(arguments, folder, limit=3600):
    """CPU seconds, peak megabytes and the output of a new Python process. None is for one that reached the limit."""
    limited = partial(resource.setrlimit, resource.RLIMIT_CPU, (limit, 2 * limit))
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, preexec_fn=limited) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    if status and os.waitstatus_to_exitcode(status) != -signal.SIGXCPU:
        sys.exit(f"Failed: {arguments}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), None if status else output


def measure(case, folder, arguments):
    _, peak, output = run(["-c", CHILD.format(case=case)], folder, arguments.limit)
    if output is None:
        return [f"over {arguments.limit}", "", "", f"{peak:.0f}", ""]
    (seconds, floor, answer), cold, same = json.loads(output), "", ""
    if case.command and arguments.commands:
        cold, peak, output = run(["-m", "outsample", *case.command.split()], folder)
        cold, same = (
            f"{cold:.1f}",
            "" if "--json" not in case.command else "yes" if json.loads(output) == answer else "**NO**",
        )
    return [f"{seconds:.{2 if seconds < 10 else 3}g}", f"{floor:.2g}" * bool(case.floor), cold, f"{peak:.0f}", same]


def print_calls(folder, shape, target, arguments):
    words, width = write_tables(folder, shape, target == "classes", arguments.seed)
    print(f"\n{words}\n\n| Work | Call, s | Floor, s | Cold start, s | MB | Same answer |\n" + "|---" * 6 + "|")
    suited = [
        case for case in CASES if width <= case.most_columns and not (target == "classes" and case.needs_quantity)
    ]
    cases = [case for case in suited if any(text in case.name for text in arguments.match)]
    needs_run = any("'run'" in case.setup + case.call for case in cases)
    for case in suited:
        if case in cases or (needs_run and "--out run" in case.command):
            print(f"| {case.name} | {' | '.join(measure(case, folder, arguments))} |", flush=True)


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
    parser.add_argument("--match", nargs="+", default=[""], help="only the rows whose names contain one of these")
    parser.add_argument("--tables", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--targets", nargs="+", choices=("quantity", "classes"), default=["quantity", "classes"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--limit", type=int, default=600, help="the CPU seconds after which a call is stopped")
    parser.add_argument("--commands", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    os.environ.update(ONE_CORE)
    for shape, target in product(arguments.tables, arguments.targets):
        with tempfile.TemporaryDirectory() as folder:
            print_calls(Path(folder), shape, target, arguments)
    if arguments.commands and arguments.match == [""]:
        with tempfile.TemporaryDirectory() as folder:
            print_fixed_costs(folder)


if __name__ == "__main__":
    main()
