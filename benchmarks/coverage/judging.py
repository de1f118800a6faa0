"""Coverage and false alarms of `compare`, `by` and tuned thresholds, on predictions whose true scores are known."""

import argparse
from functools import cache

import numpy as np
from scipy.special import expit

import outsample
from outsample.metrics.builtin import Cost

POPULATION = 300_000
MODELS, SUBGROUPS = 10, 5
GROUP_SIZE = 8


def draw(world, n, rng, models=MODELS):
    """The truth, equally good models, and the groups."""
    groups = np.arange(n) // GROUP_SIZE if world == "grouped" else None
    signal, errors = rng.normal(size=n), rng.normal(size=(models, n))
    if world in ("classes", "rare"):
        shift = -0.5 if world == "classes" else -3
        return (rng.random(n) < expit(2 * signal + shift)) * 1, expit(2 * signal + shift + errors), None
    if world == "useless":
        return np.arange(n) % 2, expit(errors), None
    noise = rng.laplace(size=n) if world == "long tails" else rng.normal(size=n)
    if groups is not None:
        noise += rng.normal(size=n)[groups]
    return signal + noise, signal + errors / 2, groups


@cache
def population(world):
    y, predictions, _ = draw(world, POPULATION, np.random.default_rng(0), 1)
    return y, predictions[0]


@cache
def true_score(world, metric):
    y, predicted = population(world)
    return outsample.compare({"": predicted}, y, metric).table["value"][0]


def judge(world, metric, n, rng):
    y, predictions, groups = draw(world, n, rng)
    result, truth = outsample.compare(dict(enumerate(predictions)), y, metric, groups=groups), true_score(world, metric)
    parts = result.by(np.arange(n) * SUBGROUPS // n).table.dropna()
    return {
        "estimate covers": result.estimate.low <= truth <= result.estimate.high,
        "table covers": ((result.table["low"] <= truth) & (truth <= result.table["high"])).mean(),
        "subgroups cover": ((parts["low"] <= truth) & (truth <= parts["high"])).mean(),
        "equal model called worse": not result.table["tied"][0],
        "pair called unequal": not result.compare(0, 1).tied,
        "subgroup called worse": parts["worse"].any(),
        "beats guessing": result.beats_baseline if world == "useless" else np.nan,
    }


def judge_cut(world, n, rng, costs=(1, 4)):
    y, predictions, _ = draw(world, n, rng, 3)
    result = outsample.compare(dict(enumerate(predictions)), y, costs=costs)
    truth, scores = population(world)
    flagged, cut = scores >= result.threshold.value, result.threshold
    cost = Cost.of(*costs).score(result.evidence.data.target.with_values(truth), flagged * 1)
    recall, precision = flagged[truth == 1].mean(), truth[flagged].mean() if flagged.any() else np.nan
    covers = {"cost": (result.estimate, cost), "recall": (cut.expected_recall, recall)}
    covers["precision"] = (cut.expected_precision, precision)
    found = {
        f"{name} covered": each.low <= true <= each.high if each else np.nan for name, (each, true) in covers.items()
    }
    return found | {"beats guessing": result.beats_baseline if world == "useless" else np.nan}


def print_table(rows):
    names = list(next(iter(rows.values()))[0])
    print("| Problem | " + " | ".join(names) + " |\n|---" + "|--:" * len(names) + "|")
    for title, runs in rows.items():
        shares = np.ma.masked_invalid([[float(run[name]) for name in names] for run in runs]).mean(axis=0)
        print(
            f"| {title} | "
            + " | ".join("" if share is np.ma.masked else f"{100 * share:.1f}" for share in shares)
            + " |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    rng, runs = np.random.default_rng(arguments.seed), range(arguments.runs)
    problems = [
        ("quantity", "rmse", 150),
        ("long tails", "rmse", 400),
        ("long tails", "mae", 200),
        ("grouped", "rmse", 400),
        ("classes", "accuracy", 200),
        ("classes", "log_loss", 300),
        ("classes", "f1", 300),
        ("rare", "roc_auc", 400),
        ("useless", "accuracy", 200),
    ]
    print_table(
        {f"{world}, {metric}, n = {n}": [judge(world, metric, n, rng) for _ in runs] for world, metric, n in problems}
    )
    cuts = [("classes", 200), ("rare", 400), ("useless", 200)]
    print_table({f"{world}, n = {n}": [judge_cut(world, n, rng) for _ in runs] for world, n in cuts})


if __name__ == "__main__":
    main()
