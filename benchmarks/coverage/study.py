"""How often does the printed interval hold the chosen model's true score?

    python benchmarks/coverage/study.py                          the fixed scenarios and the reporting half
    python benchmarks/coverage/study.py --half tuning --seed 0   the problems on which to try a change
    python benchmarks/coverage/study.py --match Ridge --interval corrected nested --replications 100

Replications are appended to --results, and those already there are not run again. Delete it to start afresh.
"""

import argparse
import json
import os
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

import pandas as pd  # noqa: E402
from joblib import Parallel, delayed  # noqa: E402
from random_problems import HALVES, problem  # noqa: E402
from replicate import replicate  # noqa: E402
from scenarios import SCENARIOS  # noqa: E402
from tables import print_tables  # noqa: E402

FRESH_SEED = 12  # the method was tuned on seeds 0, 1, 2, 7, 11 and 2027
RANDOM_RUNS = 100
SLOW_EVERY = 3


def planned(scenario, interval):
    """How many replications a fixed scenario gets."""
    if interval == "corrected":
        return 10_000 if scenario.precise else 1000
    if interval == "wald":
        return 1000 if "10,000" in scenario.name else 0
    is_plain = not (scenario.hard or scenario.slow or "metric" in scenario.options)
    return 300 * (is_plain and not isinstance(scenario.models, str | list))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--match", default="", help="only the scenarios whose names contain this")
    parser.add_argument("--interval", nargs="*", default=["corrected"], help="also wald or nested, to compare widths")
    parser.add_argument("--replications", type=int, default=10_000, help="at most this many; a third if slow")
    parser.add_argument("--half", choices=HALVES, default="reporting")
    parser.add_argument("--problems", type=int, default=100, help="how many to draw at random")
    parser.add_argument("--seed", type=int, default=FRESH_SEED)
    parser.add_argument("--results", type=Path, default=Path(".cache/coverage.jsonl"))
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in arguments.results.open()] if arguments.results.exists() else []
    done = {(row["scenario"], row["interval"], row["index"]) for row in rows}
    drawn = [problem(arguments.half, arguments.seed, number) for number in range(arguments.problems)]
    counts = [(scenario, name, planned(scenario, name)) for name in arguments.interval for scenario in SCENARIOS]
    counts += [(scenario, "corrected", RANDOM_RUNS) for scenario in drawn]
    work = (  # in rounds, so that a study that is cut short has a little of everything
        delayed(replicate)(scenario, arguments.seed, index, interval)
        for turn in range(arguments.replications)
        for scenario, interval, count in counts
        for index, skipped in [divmod(turn, SLOW_EVERY if scenario.slow and scenario in SCENARIOS else 1)]
        if turn < count and not skipped
        if arguments.match in scenario.name and (scenario.name, interval, index) not in done
    )
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    with arguments.results.open("a", buffering=1) as file:
        for row in Parallel(arguments.jobs, return_as="generator_unordered")(work):
            file.write(json.dumps(row) + "\n")
            rows.append(row)
    print_tables(pd.DataFrame(rows), drawn)


if __name__ == "__main__":
    main()
