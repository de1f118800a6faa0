"""CPU time, peak memory and held-back error of "auto" on long, wide and many-class tables.

    python benchmarks/auto_scale.py [CASE ...]

Each case runs in a new process, on one thread. Put another release's source on PYTHONPATH to compare with it.
"""

import argparse
import multiprocessing
import time

from scaling import peak_gigabytes  # it also keeps the libraries to one thread

HELD_BACK = 5_000
CASES = {
    "100,000x50": (100_000, 50, 0),
    "1,000,000x50": (1_000_000, 50, 0),
    "1,000-columns": (3_000, 1_000, 0),
    "50-classes": (10_000, 30, 50),
}


def make_table(rows, columns, classes):
    from sklearn.datasets import make_classification, make_friedman1

    if not classes:
        return make_friedman1(rows, columns, noise=1.0, random_state=0)
    return make_classification(rows, columns, n_informative=20, n_classes=classes, random_state=0)


def measure(rows, columns, classes):
    from sklearn.metrics import log_loss, root_mean_squared_error

    import outsample

    def first_screen(X, y):
        result = outsample.select("auto", X, y, task="classification" if classes else "regression", n_jobs=1)
        str(result)
        return result

    first_screen(*make_table(100, 25, min(classes, 2)))  # loads what is imported on first use
    X, y = make_table(HELD_BACK + rows, columns, classes)
    started = time.process_time()
    result = first_screen(X[HELD_BACK:], y[HELD_BACK:])
    seconds, X, y = time.process_time() - started, X[:HELD_BACK], y[:HELD_BACK]
    error = log_loss(y, result.predict_proba(X)) if classes else root_mean_squared_error(y, result.predict(X))
    return f"{seconds:.3g} | {peak_gigabytes():.2g} | {error:.4g} | {result.best}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    print("| Case | Seconds | Peak, GB | RMSE or log loss | Chosen |\n" + "|---" * 5 + "|")
    for name in parser.parse_args().cases or CASES:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(f"| {name} | {pool.apply(measure, CASES[name])} |", flush=True)


if __name__ == "__main__":
    main()
