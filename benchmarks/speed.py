"""Time outsample beside its peers, check that the answers agree, and print the table.

    python benchmarks/speed.py                  every contest
    python benchmarks/speed.py knn --match 200  the rows of contests/knn.py whose text contains "200"

Each module in contests/ has a `contests()` generator.
"""

import argparse
import importlib
import os
import time
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"

import harness  # noqa: E402


def row(contest):
    try:
        peer = harness.best_time(contest.peer)
    except harness.PeerMissing as reason:
        return [contest.work, contest.size, contest.peer_name, f"skipped: {reason}", "", "", "", ""]
    if contest.warm_up:
        contest.ours()  # imports and caches are not part of the work
    ours = harness.best_time(contest.ours)
    ratio = peer.seconds * contest.scale / ours.seconds
    verdict = "" if contest.target is None else f"{contest.target:g}x" + (" **missed**" * int(ratio < contest.target))
    return [
        contest.work,
        contest.size,
        contest.peer_name,
        f"{peer.seconds * contest.scale:.3g}" + "\\*" * (contest.scale != 1),
        f"{ours.seconds:.3g}",
        f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x",
        verdict,
        "yes" if contest.agree(ours.answer, peer.answer) else "**NO**",
    ]


def main():
    modules = sorted(path.stem for path in (Path(__file__).parent / "contests").glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modules", nargs="*", default=modules, help=", ".join(modules))
    parser.add_argument("--match", default="")
    parser.add_argument("--cpu-time", action="store_true", help="steadier than wall time on a busy machine")
    arguments = parser.parse_args()
    if arguments.cpu_time:
        harness.CLOCK = time.process_time
    print("| Work | Rows x columns | Peer | Peer, s | Ours, s | Ratio | Target | Same answer |\n" + "|---" * 8 + "|")
    for module in arguments.modules:
        for contest in importlib.import_module(f"contests.{module}").contests():
            if arguments.match in f"{contest.work} {contest.size} {contest.peer_name}":
                print("| " + " | ".join(row(contest)) + " |", flush=True)


if __name__ == "__main__":
    main()
