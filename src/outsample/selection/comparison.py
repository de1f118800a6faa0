"""Is one candidate better than another?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from outsample.core.interval import Interval
from outsample.core.notes import Note
from outsample.evidence.paired import difference
from outsample.evidence.verdict import with_interval
from outsample.fitting.choice import Choice
from outsample.fitting.study import Study
from outsample.render.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Comparison(Interval, Result):
    """The first candidate's score minus the second's, from paired held-out rows.

    `better` is the name of the one that is shown to be better, or None when they are `tied`. The pair is taken to
    have been named in advance; the `tied` column of a selection allows for the number of candidates.
    """

    p_value: float
    names: tuple[str, str]
    better: str | None
    metric_words: str
    confidence_level: float
    notes: tuple[Note, ...] = ()

    @property
    def difference(self) -> float:
        return self.value

    @property
    def tied(self) -> bool:
        return self.better is None

    @property
    def reading(self) -> str:
        first, second = self.names
        finding = f"`{first}` and `{second}` are too close to call" if self.tied else f"`{self.better}` is better"
        if not self.se > 0 and not self.value:
            return f"{finding}: they score the same on every held-out row."
        gap = with_interval(self, self.confidence_level)
        return f"{finding}: the {self.metric_words} of `{first}` minus that of `{second}` is {gap}."

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([{"name": " - ".join(self.names), **self._fields()}])

    def plot(self) -> "Figure":
        from outsample.render.plots import plot_intervals

        return plot_intervals({" - ".join(self.names): self}, f"difference in {self.metric_words}", mark=0)

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("difference", "low", "high", "p_value", "tied", "better")}


def compare_candidates(study: Study, choice: Choice, first: int, second: int) -> Comparison:
    gap, p_value = difference(choice.rescored, first, second, study.confidence_level)
    names = study.names[first], study.names[second]
    better = names[study.metric.sign * gap.value > 0] if p_value < 1 - study.confidence_level else None
    return Comparison(
        gap.value, gap.low, gap.high, gap.se, p_value, names, better, study.metric.label, study.confidence_level
    )
