"""How well a model will do on new cases."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from outsample.core.interval import Interval
from outsample.core.notes import Note
from outsample.evidence.evidence import Evidence
from outsample.render.result import Result
from outsample.render.text import notes_text, paragraph, printable, sections, with_article, with_interval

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
        score = with_interval(self, self.confidence_level)
        return f"On {self.subject} expect {with_article(self.metric_words)} of about {score}."

    @property
    def interval(self) -> Interval:
        return Interval(self.value, self.low, self.high, self.se)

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


def make_estimate(evidence: Evidence, name: str, interval: Interval, method: str) -> Estimate:
    metric, notes = evidence.metric, []
    if math.isinf(interval.low) or math.isinf(interval.high):
        message = f"The held-out errors are too few or too uneven to bound the {metric.label} on both sides."
        notes.append(Note("unbounded", message))
    numbers = (interval.value, interval.low, interval.high, interval.se)
    level = evidence.confidence_level
    return Estimate(*numbers, metric.name, method, level, name, metric.label, evidence.subject, tuple(notes))
