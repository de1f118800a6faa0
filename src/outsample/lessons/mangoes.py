"""Memorising and generalising, with nearest neighbours on simulated mangoes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import outsample
from outsample.core.errors import InputError, require_count
from outsample.datasets import Mangoes
from outsample.lessons.mango_market import Market, neighbours
from outsample.lessons.parts import Heading, Parts, Picture
from outsample.lessons.plots import labelled_points, lines

USUAL_KS = (1, 3, 7, 15, 31, 63, 101)
GROWING_SIZES = (16, 25, 50, 100, 200, 400, 800, 1600)
LEAST_SIZE, MOST_SIZE = 40, 2000


def lesson(noise: float = 0.1, k: int = 15, size: int = 200, seed: int = 0) -> Parts:
    """`noise` is the share of wrong labels, `k` the learner to follow and `size` the mangoes to train on."""
    _check(noise, k, size)
    market = Market(Mangoes(noise), size, seed)
    ks = sorted({k, size - 1, *(usual for usual in USUAL_KS if usual < size)})
    by_k = market.accuracies(ks).set_index("k")
    yield from _the_problem(market)
    yield from _capacity(market, by_k)
    yield from _nonsense(market, by_k)
    yield from _more_data(market, k)
    fitting = [each for each in ks if each < 0.75 * size - 1]
    choices = _choices(market, fitting)
    yield from _choosing(market, fitting, choices)
    yield from _other_noise(market, ks)
    yield from _half_shuffled(market, by_k, k)
    yield from _steadier_choices(choices)
    yield from _useless_feature(market, by_k)


def _check(noise: float, k: int, size: int) -> None:
    if not 0 <= noise < 0.5:
        raise InputError(f"The noise must be at least 0 and below 0.5, where labels say nothing, not {noise!r}.")
    if not LEAST_SIZE <= size <= MOST_SIZE:
        raise InputError(f"The size must be from {LEAST_SIZE} to {MOST_SIZE:,} mangoes, not {size!r}.")
    require_count("k", k, 1)
    if k >= min(size, GROWING_SIZES[-1]):
        raise InputError(f"k must be below the {min(size, GROWING_SIZES[-1]):,} training mangoes, not {k:,}.")


def _the_problem(market: Market) -> Parts:
    noise, ripe = market.mangoes.noise, market.test[1].mean()
    yield Heading("Sorting mangoes")
    yield (
        f"Each simulated mango has a colour and a firmness, and is ripe when it is yellow and soft enough. "
        f"{noise:.0%} of the labels are then flipped at random. Our learner asks the k most similar training mangoes "
        f"and follows the majority. We train on {market.size:,} mangoes, test on {market.test_size:,} others, and "
        f"average over {market.n_sets} training sets."
    )
    yield (
        f"Two scores frame all the others. Always giving the commoner answer scores {max(ripe, 1 - ripe):.3f}. The "
        f"true rule is the ceiling: it scores {1 - noise:.3f} on average, and {market.ceiling:.3f} on this test set."
    )
    X, y = market.sets[0]
    names = (("colour", "firmness"), ("not ripe", "ripe"))
    yield Picture("data", lambda: labelled_points(X, y, market.mangoes.truth, *names))


def _capacity(market: Market, by_k: pd.DataFrame) -> Parts:
    table = by_k[["train", "test"]].assign(gap=by_k["train"] - by_k["test"])
    best, first, last = table["test"].idxmax(), table.iloc[0], table.iloc[-1]
    yield Heading("Part A. Too few neighbours, and too many")
    yield table.reset_index()
    yield (
        f"With k = 1 each training mango answers for itself, so training accuracy is {first['train']:.3f}, while new "
        f"mangoes get {first['test']:.3f}. That gap, {first['gap']:.3f}, measures overfitting. With "
        f"k = {table.index[-1]:,} nearly everyone votes on everything, and both scores are poor ({last['train']:.3f} "
        f"and {last['test']:.3f}): underfitting. The best here is k = {best}, at {table['test'].max():.3f}, which is "
        f"{market.ceiling - table['test'].max():.3f} short of the ceiling."
    )
    yield Picture("capacity", lambda: lines(table[["train", "test"]], "accuracy", {"true rule": market.ceiling}))


def _nonsense(market: Market, by_k: pd.DataFrame) -> Parts:
    real, shuffled = by_k.iloc[0], market.accuracies([1], shuffled=1).iloc[0]
    yield Heading("Part B. Learning from nonsense")
    yield "Now deal the training labels out at random, so that there is nothing to learn, and use k = 1 again."
    yield pd.DataFrame(
        {"labels": ["real", "shuffled"]} | {name: [real[name], shuffled[name]] for name in ("train", "test")}
    )
    test = outsample.shuffle_test(neighbours([1]), *market.sets[0], metric="accuracy", rng=market.seed)
    yield (
        f"Training accuracy is {shuffled['train']:.3f} on nonsense too, so it is no evidence of learning. Only the "
        f"test column tells the two apart. A shuffle test makes the same comparison with one training set and no "
        f"test set. {test.reading}"
    )
    yield Picture("shuffles", test.plot)


def _more_data(market: Market, k: int) -> Parts:
    ks, noise = sorted({1, k}), market.mangoes.noise
    scores = replace(market, size=GROWING_SIZES[-1]).accuracies(ks, sizes=GROWING_SIZES)
    table = scores.pivot(index="size", columns="k", values="test").rename(columns="k = {}".format)
    yield Heading("Part C. More mangoes")
    yield table.reset_index()
    yield (
        f"At {GROWING_SIZES[-1]:,} mangoes, k = 1 scores {table.iloc[-1, 0]:.3f}. It is wrong whenever exactly one of "
        f"two labels is flipped, the neighbour's or the new mango's, so unlimited data would take it to "
        f"1 - 2 * {noise:g} * {1 - noise:g} = {1 - 2 * noise * (1 - noise):.3f} and no further."
    )
    if k > 1:
        ahead = table.index[table.iloc[:, 1] > table.iloc[:, 0]]
        since = f"is first ahead of k = 1 at {ahead[0]:,} mangoes" if len(ahead) else "never overtakes k = 1 here"
        yield (
            f"A vote can overrule a wrong label, but needs enough similar mangoes to ask: k = {k} {since}, and ends "
            f"at {table.iloc[-1, 1]:.3f} under a ceiling of {market.ceiling:.3f}."
        )
    yield Picture("more-data", lambda: lines(table, "test accuracy", {"true rule": market.ceiling}))


def _choices(market: Market, ks: list[int]) -> dict[str, pd.DataFrame]:
    """For each way to choose and each training set: the k, the score that chose it, and its test accuracy."""
    tested = market.test_accuracies(ks)

    def outcome(choose: Callable[..., Any], at: int) -> dict[str, Any]:
        selection = choose(at, ks)
        k = selection.best_params["n_neighbors"]
        return {"k": k, "seen": selection.fold_scores.loc[selection.best].mean(), "test": tested.loc[k, at]}

    ways = {"validation set": market.validate, "5 folds": market.cross_validate, "small test set": market.peek}
    return {name: pd.DataFrame([outcome(way, at) for at in range(market.n_sets)]) for name, way in ways.items()}


def _choosing(market: Market, ks: list[int], choices: dict[str, pd.DataFrame]) -> Parts:
    first, peeked, held = choices["validation set"].iloc[0], choices["small test set"].mean(), market.size // 4
    yield Heading("Part D. Choosing k")
    yield (
        f"Part A found its best k by looking at the test set, which real life does not allow. Instead, set aside "
        f"about {held} training mangoes, choose on those, refit on all {market.size:,} and test once."
    )
    yield pd.DataFrame({"k": ks, "validation": market.validate(0, ks).table["cv"]})
    yield (
        f"On the first training set this picks k = {first['k']:.0f}, which scores {first['test']:.3f} on the test "
        f"set. One validation mango is worth {1 / held:.3f}, so the choice is partly luck."
    )
    excess = peeked["seen"] - peeked["test"]
    cost = f"{excess:.3f} too high" if excess > 0.002 else "about right this time, though such scores tend to run high"
    yield (
        f"What if we chose on a test set of {held} and reported the winning score? Over {market.n_sets} training "
        f"sets we would report {peeked['seen']:.3f}, and those models score {peeked['test']:.3f} on mangoes that "
        f"had no say in the choice. The report is {cost}. Rows that pick the winner cannot also grade it."
    )


def _other_noise(market: Market, ks: list[int]) -> Parts:
    rows = []
    for noise in sorted({0.0, market.mangoes.noise, 0.3}):
        table = replace(market, mangoes=Mangoes(noise)).accuracies(ks).set_index("k")
        gap = table.loc[1, "train"] - table.loc[1, "test"]
        rows.append(
            {"noise": noise, "best k": table["test"].idxmax(), "test": table["test"].max(), "gap at k = 1": gap}
        )
    yield Heading("Exercise 1. Cleaner and dirtier labels")
    yield pd.DataFrame(rows)
    clean, dirty = rows[0], rows[-1]
    yield (
        f"From no noise to {dirty['noise']:.0%}, the best k goes from {clean['best k']} to {dirty['best k']}, and the "
        f"gap at k = 1 from {clean['gap at k = 1']:.3f} to {dirty['gap at k = 1']:.3f}. Copying one label is only as "
        "safe as the labels are."
    )


def _half_shuffled(market: Market, by_k: pd.DataFrame, k: int) -> Parts:
    ks = sorted({1, k, 31})
    table = pd.DataFrame({"real": by_k["test"][ks], "half shuffled": market.accuracies(ks, 0.5).set_index("k")["test"]})
    lost = table["real"] - table["half shuffled"]
    yield Heading("Exercise 2. Half the labels shuffled")
    yield table.assign(lost=lost).reset_index()
    yield (
        f"Test accuracy suffers most at k = {lost.idxmax()} ({lost.max():.3f}) and least at k = {lost.idxmin()} "
        f"({lost.min():.3f}). One neighbour passes on every bad label that it meets. A vote goes wrong only where "
        "the bad labels outnumber the good."
    )


def _steadier_choices(choices: dict[str, pd.DataFrame]) -> Parts:
    ways = {name: choices[name] for name in ("validation set", "5 folds")}
    spread = {name: float(np.exp(np.log(picks["k"]).std())) for name, picks in ways.items()}
    yield Heading("Exercise 3. Five folds in place of one validation set")
    counts = pd.DataFrame({name: picks["k"].value_counts() for name, picks in ways.items()})
    yield counts.fillna(0).astype(int).sort_index().reset_index()
    verdict = "steadier" if spread["5 folds"] < spread["validation set"] else "no steadier this time"
    yield (
        f"The table counts how often each k was chosen. Five folds let every mango take a turn as a judge, and their "
        f"choice is {verdict}: it typically strays by a factor of {spread['5 folds']:.1f}, against "
        f"{spread['validation set']:.1f}. The chosen models average {ways['5 folds']['test'].mean():.3f} on the test "
        f"set, against {ways['validation set']['test'].mean():.3f}."
    )


def _useless_feature(market: Market, by_k: pd.DataFrame) -> Parts:
    table = pd.DataFrame({"none": by_k["test"]})
    for name, count in (("one useless", 1), ("ten useless", 10)):
        cluttered = replace(market, mangoes=replace(market.mangoes, useless_features=count))
        table[name] = cluttered.accuracies(by_k.index.tolist())["test"].to_numpy()
    yield Heading("Exercise 4. Useless features")
    yield table.reset_index()
    none, one, ten = table.max()
    yield (
        f"The best test accuracy goes from {none:.3f} to {one:.3f} with one random feature, and to {ten:.3f} with ten. "
        "Distance counts every feature alike, so a mango can be near by accident while differing in what matters. "
        "Each extra dimension multiplies the mangoes needed to fill the space."
    )
    yield Picture("useless-features", lambda: lines(table, "test accuracy", {"true rule": market.ceiling}))
