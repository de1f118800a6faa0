"""A verdict in plain words."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from outsample.core.arrays import Bools, Floats
from outsample.core.candidate import BLEND
from outsample.core.dataset import Dataset
from outsample.core.interval import Interval
from outsample.core.notes import counted
from outsample.core.schemes import Design
from outsample.evidence.choice import Choice
from outsample.evidence.estimate import Estimate
from outsample.evidence.evidence import GUESSING
from outsample.evidence.findings import Entry
from outsample.evidence.thresholds import Threshold
from outsample.metrics.builtin import F1_SCORE, MAE, Rate
from outsample.metrics.ranking import AVERAGE_PRECISION
from outsample.render.text import figures, number, rounded, series, with_interval

MOST_LEADERS = 10
MOST_RIVALS_NAMED = 4


def recommendation(model: str, beats_baseline: bool) -> str:
    return (
        f"Use {model}."
        if beats_baseline
        else f"No model is shown to beat guessing. The best of those tried is {model}."
    )


def expectation(estimate: Estimate, baseline: Estimate) -> str:
    kind = "" if baseline.name == GUESSING else f", with {baseline.name}"
    return f"{estimate.reading} Guessing scores {rounded(baseline.value, figures(estimate))}{kind}."


def details(choice: Choice, estimate: Estimate, threshold: Threshold | None) -> Iterator[str]:
    """What the score leaves unsaid: the size of a typical error, and how a case is called positive."""
    target, metric = choice.evidence.data.target, choice.evidence.metric
    if target.classes is None and choice.evidence.known is not MAE:
        yield _typical_error(choice.estimate(MAE), math.isinf(estimate.high - estimate.low))
    if target.classes is None or target.positive is None:
        return
    if threshold is not None:
        yield _threshold(threshold, str(target.classes[target.positive]))
    elif metric in (F1_SCORE, AVERAGE_PRECISION) or isinstance(metric, Rate) or metric.name == "cost":
        yield f"The positive class is `{target.classes[target.positive]}`."


def outlook(data: Dataset, design: Design) -> Iterator[str]:
    """How far into the future the estimate reaches, and for whom."""
    line, splits = data.timeline, design.splits
    if line is None or any(note.code == "splits_ignore_time" for note in design.notes):
        return
    ahead = max(line.steps[splits.test(at)].max() - line.steps[splits.train(at)].max() for at in range(len(splits)))
    yield (
        f"It was tested up to {line.calendar.in_words(max(int(ahead), 1))} ahead, and cannot foresee a change that the "
        "past does not show."
    )
    if data.unit != "rows":
        yield f'To ask about the same {data.unit} at later dates, use --group none (`groups="none"` in Python).'


def locked_score(test: Estimate, n_rows: int) -> str:
    return f"On the {counted(n_rows, 'locked test row')} it scored {with_interval(test, test.confidence_level)}."


def single_model(choice: Choice, candidates: Sequence[Entry]) -> Iterator[str]:
    """When a blend wins: the best model that is no blend, and what it gives up."""
    if candidates[choice.winner].family != BLEND or not candidates[choice.winner].named_family:
        return
    deciding = choice.deciding
    order = _best_first(candidates, deciding.metric.sign * deciding.card.cv)
    best = next((at for at in order if at != choice.winner), None)
    if best is None:
        return
    own, blend = deciding.card.cv[[best, choice.winner]]
    gap, size = deciding.metric.sign * (own - blend), number(abs(own - blend), 2)
    if deciding.metric.range[0] == 0 and not deciding.metric.greater_is_better and blend > 0:
        size = f"{number(100 * abs(gap) / blend, 2)}%"
    yield (
        f"The blend is a weighted mean of several models' predictions. The best single model is "
        f"{candidates[best].in_words}, whose {deciding.metric.label} is {size} worse."
    )


def dropped(choice: Choice, candidates: Sequence[Entry]) -> Iterator[str]:
    """The kinds of model that a race dropped altogether."""
    kept = choice.evidence.predictions
    running = {each.words for at, each in enumerate(candidates) if at not in kept.dropped}
    if kinds := [words for words in dict.fromkeys(candidates[at].words for at in kept.dropped) if words not in running]:
        yield f"Dropped as clearly worse after the first folds: {series(kinds)}."


def rivals(
    candidates: Sequence[Entry], losses: Floats, tied: Bools, winner: int, plural: str = "kinds of model"
) -> Iterator[str]:
    """The other kinds of model that are too close to call, and how many candidates are worse."""
    others = [at for at in _best_first(candidates, losses) if at != winner]
    kinds = _best_of_each(candidates, losses).items()
    named = [words for words, at in kinds if tied[at] and words != candidates[winner].words]
    if len(named) > MOST_RIVALS_NAMED:
        named[MOST_RIVALS_NAMED - 1 :] = [f"{len(named) - MOST_RIVALS_NAMED + 1} other {plural}"]
    parts, n_tied = [], int(tied[others].sum())
    if named:
        parts.append(f"Too close to call: {series(named)}.")
    elif n_tied:
        parts.append(f"{counted(n_tied, 'other setting is', 'other settings are')} too close to call.")
    if n_worse := len(others) - n_tied:
        parts.append(f"{counted(n_worse, 'other candidate is', 'other candidates are')} worse.")
    if parts:
        yield " ".join(parts)


def leaders(candidates: Sequence[Entry], losses: Floats, table: pd.DataFrame, winner: int) -> pd.DataFrame:
    """The table's rows for the winner and the best of each kind, or for the best few when there is one kind."""
    order, firsts = _best_first(candidates, losses), list(_best_of_each(candidates, losses).values())
    shown = {winner, *(firsts if len(firsts) > 1 else order)[:MOST_LEADERS]}
    return table.iloc[[at for at in order if at in shown]].reset_index(drop=True)


def how_it_was_done(choice: Choice, n_columns: int | None, splits: str | None, method: str = "corrected") -> str:
    data, count = choice.evidence.data, len(choice.evidence)
    size = counted(len(data), "row") + ("" if data.unit == "rows" else f", {data.n_units:,} {data.unit}")
    parts = [size if n_columns is None else f"{size}, {counted(n_columns, 'column')}", *filter(None, [splits])]
    if choice.chosen_by is not None and count > 1:
        parts.append(f"chosen by {choice.chosen_by.label}")
    if choice.rule.name != "best":
        parts.append(f"chosen by the {choice.rule.name} rule")
    if method != "corrected":
        parts.append(f"{method} interval")
    if count > 1:
        parts.append(f"{'not ' * (method == 'wald')}corrected for choosing among {count:,}")
    return "; ".join(parts) + "."


def _typical_error(mae: Estimate, unbounded: bool) -> str:
    words = with_interval(mae, mae.confidence_level)
    if unbounded and math.isfinite(mae.high):
        return (
            "A few very large errors outweigh all the rest, so the data cannot say how bad that may get. "
            f"The mean absolute error (MAE) is steadier: {words}."
        )
    return f"The mean absolute error (MAE) is about {words}."


def _threshold(cut: Threshold, positive: str) -> str:
    words = f"It calls a case `{positive}` from a {'probability' if cut.on_probabilities else 'score'} of "
    words += number(cut.value)
    if cut.expected_recall is not None:
        words += f", which finds {_percent(cut.expected_recall, 'of them (recall')}"
    if cut.expected_precision is not None:
        words += f", and {_percent(cut.expected_precision, 'of its calls are right (precision')}"
    return f"{words}."


def _percent(share: Interval, words: str) -> str:
    return f"{share.value:.0%} {words}, {100 * share.low:.0f} to {share.high:.0%})"


def _best_of_each(candidates: Sequence[Entry], losses: Floats) -> dict[str, int]:
    """The best candidate of each kind of model, best first."""
    firsts: dict[str, int] = {}
    for at in _best_first(candidates, losses):
        firsts.setdefault(candidates[at].words, at)
    return firsts


def _best_first(candidates: Sequence[Entry], losses: Floats) -> list[int]:
    order = np.lexsort((np.array([candidate.rank for candidate in candidates]), losses))
    return [at for at in order.tolist() if not np.isnan(losses[at])]
