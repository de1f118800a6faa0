"""A column that says how long each case was watched for an event, which is known only afterwards."""

from collections.abc import Hashable

import numpy as np
from scipy.stats import rankdata

from outsample.checks.names import names_duration, names_event, names_follow_up
from outsample.checks.table import Table, has_columns, named, spread_rows
from outsample.core.arrays import Bools, Floats
from outsample.core.dataset import Dataset

MOST_OUTCOMES = 4  # censored, and up to three kinds of event
MOST_ROWS, MOST_COLUMNS = 4000, 100
LEAST_CASES, LEAST_TIMES = 8, 8
STANDARD_ERRORS = 3
EARLY = 0.3  # of the longest time
CLOSING_SHARE = 0.25
OUTLASTING_SHARE = 0.6  # of the cases that were watched longest, that had no event

CENSORING = "Censoring is not handled: a case that left early counts as having no event, so consider a survival model."


def can_have_follow_up(data: Dataset) -> bool:
    return has_columns(data) and len(data.columns) > 1 and 2 <= data.target.n_classes <= MOST_OUTCOMES


def follow_up_columns(data: Dataset) -> list[Hashable]:
    """Durations that an event cuts short.

    A measurement that protects from the event is also lower where it came. So a name must speak of follow-up or of
    an event, or else the cases with no event must heap at the longest time, as they do when a study closes.
    """
    if not can_have_follow_up(data):
        return []
    table, rows, used = Table(data.X), spread_rows(len(data), MOST_ROWS), set(data.columns)
    numbers = [at for at in np.flatnonzero(table.is_number).tolist() if table.names[at] in used]
    columns = sorted(numbers, key=lambda at: not names_duration(table.names[at]))[:MOST_COLUMNS]
    labels = [str(label) for label in np.asarray(data.target.classes)]
    is_event = names_event(data.target.name) or any(map(names_event, labels))
    may_be_event = is_event or np.asarray(data.target.classes).dtype.kind != "O" or "yes" in map(str.lower, labels)
    found, unnamed = [], []
    for at, times in zip(columns, table.numbers(columns, rows).T, strict=True):
        name, known = table.names[at], np.isfinite(times)
        times, classes = times[known], data.target.values[rows][known]
        if len(times) < 2 * LEAST_CASES or times.min() < 0 or len(np.unique(times)) < LEAST_TIMES:
            continue
        ranks, counts = rankdata(times), np.bincount(classes)
        censored = classes == np.argmax(np.bincount(classes, ranks) / np.maximum(counts, 1) * (counts >= LEAST_CASES))
        shortening = _shortening(ranks, censored)
        outlasts = censored[times >= np.quantile(times, 0.95)].mean() >= OUTLASTING_SHARE
        if shortening < STANDARD_ERRORS or not outlasts or times[~censored].min() > EARLY * times.max():
            continue
        if (may_be_event and names_follow_up(name)) or (is_event and names_duration(name)) or _closes(times, censored):
            found.append(name)
        elif is_event and _has_shape_of_follow_up(times / times.max(), censored):
            unnamed.append((shortening, name))
    found = found or [name for _, name in sorted(unnamed, key=lambda each: -each[0])[:1]]
    return found if len(found) < len(used) else []


def follow_up_words(data: Dataset, columns: list[Hashable]) -> str:
    names = named(data.X, columns)
    looks = "looks" if len(columns) == 1 else "look"
    return (
        f"{names[0].upper()}{names[1:]} {looks} like follow-up time, which is known only after `{data.target.name}` is"
    )


def _shortening(ranks: Floats, censored: Bools) -> float:
    """By how many standard errors the cases with no event were watched for longer (Mann and Whitney)."""
    sizes = censored.sum(), (~censored).sum()
    if min(sizes) < LEAST_CASES:
        return 0.0
    return float(
        (ranks[censored].mean() - ranks[~censored].mean())
        / (ranks.std() * np.sqrt(sum(np.reciprocal(sizes, dtype=float))))
    )


def _closes(times: Floats, censored: Bools) -> bool:
    last = times == times.max()
    crowded = (
        last[censored].mean() >= CLOSING_SHARE
        and last.sum() >= 3 * np.unique(times[~last], return_counts=True)[1].max()
    )
    return bool(crowded and censored[last].mean() >= 0.9)


def _has_shape_of_follow_up(shares: Floats, censored: Bools) -> bool:
    """Events come early, while the other cases entered over time, and so were watched for any share of the study."""
    low, middle, high = np.quantile(shares[censored], [0.05, 0.5, 0.95])
    return bool(low < 0.35 and middle > 0.3 and high > 0.75 and np.median(shares[~censored]) < EARLY)
