"""A selection's verdict in plain words."""

import math
from dataclasses import dataclass

from outsample.core.interval import Interval
from outsample.core.notes import counted
from outsample.evidence.threshold import Threshold
from outsample.render.text import number


@dataclass(frozen=True)
class Verdict:
    """`model`, `metric`, `subject` ("new patients") and `rivals` are already in plain words.

    `rivals` names the other families with a candidate that is too close to call. `fallback` is the MAE, given
    when the estimate has an unbounded end.
    """

    model: str
    metric: str
    subject: str
    confidence_level: float
    estimate: Interval
    baseline: Interval
    beats_baseline: bool
    rivals: tuple[str, ...]
    n_tied: int
    n_worse: int
    fallback: Interval | None
    test: Interval | None
    n_test: int
    threshold: Threshold | None
    positive: str | None


# Names that are read out starting with a vowel.
_TAKES_AN = ("a", "e", "i", "o", "A", "F1", "MAE", "MSE", "R²", "RMSE")


def verdict_sentences(verdict: Verdict) -> list[str]:
    expectation = expect(verdict.metric, verdict.subject, verdict.estimate, verdict.confidence_level)
    digits = figures(verdict.estimate)
    lines = [
        f"Use {verdict.model}."
        if verdict.beats_baseline
        else f"No model is shown to beat guessing. The best of those tried is {verdict.model}.",
        f"{expectation} Guessing scores {rounded(verdict.baseline.value, digits)}.",
        _fallback(verdict),
        _test(verdict),
        _threshold(verdict),
        _rivals(verdict),
    ]
    return [line for line in lines if line]


def expect(metric: str, subject: str, interval: Interval, level: float) -> str:
    return f"On {subject} expect {with_article(metric)} of about {with_interval(interval, level)}."


def with_article(metric: str) -> str:
    return f"{'an' if metric.startswith(_TAKES_AN) else 'a'} {metric}"


def with_interval(interval: Interval, level: float) -> str:
    digits = figures(interval)
    value, low, high = (rounded(end, digits) for end in (interval.value, interval.low, interval.high))
    if math.isinf(interval.low) and math.isinf(interval.high):
        return f"{value} (too few cases to give an interval)"
    if math.isinf(interval.low) or math.isinf(interval.high):
        span = f"from {low}, with no upper limit" if math.isinf(interval.high) else f"up to {high}, with no lower limit"
        return f"{value} ({100 * level:g}% interval {span})"
    return f"{value} ({100 * level:g}% interval {low} to {high})"


def rounded(value: float, digits: int) -> str:
    """Unlike a table's cell, a sentence rounds whole digits too: 330,000 and not 331,001."""
    return number(float(f"{value:.{digits}g}"), digits)


def figures(interval: Interval) -> int:
    """Enough significant figures to tell the value from the ends, and no more."""
    width = min(interval.value - interval.low, interval.high - interval.value) or interval.high - interval.low
    if not 0 < width < math.inf or not interval.value:
        return 3
    return min(max(math.floor(math.log10(abs(interval.value))) - math.floor(math.log10(width)) + 1, 2), 6)


def _fallback(verdict: Verdict) -> str:
    if verdict.fallback is None:
        return ""
    return (
        "A few very large errors outweigh all the rest, so the data cannot say how bad that may get. "
        f"The mean absolute error is steadier: {with_interval(verdict.fallback, verdict.confidence_level)}."
    )


def _test(verdict: Verdict) -> str:
    if verdict.test is None:
        return ""
    scored = with_interval(verdict.test, verdict.confidence_level)
    return f"On the {counted(verdict.n_test, 'locked test row')} it scored {scored}."


def _threshold(verdict: Verdict) -> str:
    cut = verdict.threshold
    if cut is None:
        return ""
    precision = "" if math.isnan(cut.precision) else f", and {cut.precision:.0%} of its calls are right (precision)"
    return (
        f"It calls a case `{verdict.positive}` from a {'probability' if cut.on_probabilities else 'score'} of "
        f"{number(cut.value)}, which finds {cut.recall:.0%} of them (recall){precision}."
    )


def _rivals(verdict: Verdict) -> str:
    parts = []
    if verdict.rivals:
        *others, last = verdict.rivals
        names = f"{', '.join(others)} and {last}" if others else last
        parts.append(f"Too close to call: {names}.")
    elif verdict.n_tied:
        parts.append(f"{counted(verdict.n_tied, 'other setting is', 'other settings are')} too close to call.")
    if verdict.n_worse:
        parts.append(f"{counted(verdict.n_worse, 'other candidate is', 'other candidates are')} worse.")
    return " ".join(parts)
