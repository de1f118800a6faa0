"""How well a model will do on new cases."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from outsample.core.interval import Interval
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.evidence.corrected import choose_again, corrected_interval
from outsample.evidence.verdict import expect
from outsample.fitting.choice import Choice
from outsample.fitting.crowding import crowding
from outsample.fitting.study import Study
from outsample.render.result import Result
from outsample.render.text import notes_text, paragraph, printable, sections

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Estimate(Interval, Result):
    """A model's expected score on new cases, with a confidence interval.

    Attributes
    ----------
    value, low, high : float
        An end that the data cannot bound is infinite.
    se : float
        The standard error behind the interval.
    metric, method : str
    confidence_level : float
    name : str
        The model.
    """

    metric: str
    method: str
    confidence_level: float
    name: str
    metric_words: str
    subject: str
    notes: tuple[Note, ...] = ()

    def __float__(self) -> float:
        return self.value

    @property
    def reading(self) -> str:
        return expect(self.metric_words, self.subject, self, self.confidence_level)

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([{"name": self.name, **self.summary()}])

    def summary(self) -> dict[str, Any]:
        """The numbers alone."""
        names = ("value", "low", "high", "se", "metric", "method", "confidence_level")
        return {name: getattr(self, name) for name in names}

    def plot(self) -> "Figure":
        from outsample.render.plots import plot_intervals

        return plot_intervals({self.name: self}, f"{self.metric_words} on {self.subject}")

    def _fields(self) -> dict[str, Any]:
        return self.summary()

    def __str__(self) -> str:
        return sections(paragraph(self.reading), notes_text(self.notes))

    def __repr__(self) -> str:
        ends = f"low={self.low:.4g}, high={self.high:.4g}"
        return f"Estimate({printable(self.metric)}={self.value:.4g}, {ends}, {self.method})"


def make_estimate(study: Study, choice: Choice, interval: Interval, method: str, metric: Metric, name: str) -> Estimate:
    notes: tuple[Note, ...] = ()
    if math.isinf(interval.low) or math.isinf(interval.high):
        message = f"The held-out errors are too few or too uneven to bound the {metric.label} on both sides."
        notes = (Note("unbounded", message),)
    return Estimate(
        interval.value,
        interval.low,
        interval.high,
        interval.se,
        metric.name,
        method,
        study.confidence_level,
        name,
        metric.label,
        subject(study, choice),
        notes,
    )


def estimate_choice(study: Study, choice: Choice) -> Estimate:
    """The corrected estimate for the winner."""
    choices = choose_again(choice.rescored, choice.rule)
    interval = corrected_interval(
        choice.rescored, choice.winner, choices, study.confidence_level, crowding(study, choice)
    )
    return make_estimate(study, choice, interval, "corrected", study.metric, study.names[choice.winner])


def subject(study: Study, choice: Choice) -> str:
    """What an estimate is for: new rows, new patients, later times."""
    codes = {note.code for note in choice.design.notes}
    unit = "rows" if "splits_share_units" in codes else study.data.unit
    if study.data.time is None or "splits_ignore_time" in codes:
        return f"new {unit}"
    return "later dates" if unit == "rows" else f"new {unit} at later dates"
