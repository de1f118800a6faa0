"""What was concluded, as plain data. Reports and run folders are made from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from platform import python_version
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from outsample import __version__
from outsample.core.arrays import Floats
from outsample.core.dataset import Dataset
from outsample.core.errors import listing
from outsample.core.notes import Note
from outsample.evidence.estimate import Estimate
from outsample.evidence.exceedance import Exceedance
from outsample.evidence.subgroups import Subgroups
from outsample.evidence.thresholds import Threshold
from outsample.render.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_NAMED = 3


@dataclass(frozen=True)
class Entry:
    """A candidate without its estimator. `varied` holds the settings that tell it from others of its kind."""

    name: str
    words: str
    rank: int = 0
    family: str = ""
    named_family: bool = False
    params: Mapping[str, Any] = field(default_factory=dict)
    varied: Mapping[str, str] = field(default_factory=dict)

    @property
    def in_words(self) -> str:
        """Such as "ridge regression (alpha=0.1)"."""
        for title in (self.words, self.family):
            if self.name.startswith(title):
                return f"{self.words} {self.name.removeprefix(title).strip()}".strip()
        return self.name


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Result):
    """The model's columns, from the largest `importance` down. It describes the model, not causes.

    With `kind` "coefficients", `coefficient` is the model's own, after any scaling and encoding, and `importance`
    is its size times the column's standard deviation. With "permutation", `importance` is how much the held-out
    score worsens when the column is shuffled, from `low` to `high`. `rare` lists the terms for labels or words that
    fewer than five cases hold, which a report does not name.
    """

    table: pd.DataFrame
    kind: str
    metric_words: str
    notes: tuple[Note, ...] = ()
    rare: tuple[str, ...] = ()

    @property
    def reading(self) -> str:
        permuted = self.kind == "permutation"
        clear = self.table[self.table["low" if permuted else "importance"] > 0]
        leaders = listing(clear["name"].unique()[:MOST_NAMED])
        if permuted:
            effect = f"worsens the held-out {self.metric_words}"
            if not leaders:
                return f"Shuffling no single column clearly {effect}."
            return f"The model leans most on {leaders}, judged by how much shuffling a column {effect}."
        if not leaders:
            return "Every coefficient is zero, so the model uses no column."
        return f"The model leans most on {leaders}, judged by each coefficient times its column's standard deviation."

    def plot(self) -> "Figure":
        from outsample.render.plots import plot_importance

        return plot_importance(self.table, self.metric_words)

    def _fields(self) -> dict[str, Any]:
        return {"kind": self.kind}


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """The findings of the `call` that made them.

    Attributes
    ----------
    table : a row for each candidate, as the call's result gives it.
    sentences, how : the verdict, and how it was reached, in the words that were shown at the time.
    features : the columns that the model uses. `blanks` counts the rows in which any of them is blank.
    scheme : what made the splits. Splits that the user spelt out are an empty list.
    leaders : the rows of the table that go on the first screen.
    locked : the test rows, without their features.
    thorough : the learning curve and the shuffle test, by name, if they were run.
    digest : tells whether a table is the one that the model was chosen on.
    """

    call: Literal["select", "evaluate", "compare"]
    candidates: tuple[Entry, ...]
    winner: int
    estimate: Estimate
    baseline: Estimate
    beats_baseline: bool
    table: pd.DataFrame
    sentences: tuple[str, ...]
    how: str
    notes: tuple[Note, ...]
    versions: Mapping[str, str]
    threshold: Threshold | None = None
    subgroups: tuple[Subgroups, ...] = ()
    features: tuple[Any, ...] = ()
    blanks: int | None = None

    scheme: Any = None
    leaders: pd.DataFrame | None = None
    fold_scores: Floats | None = None
    checks: tuple[tuple[str, str], ...] = ()
    test: Estimate | None = None
    locked: Dataset | None = None
    exceedance: Exceedance | None = None
    importance: Importance | None = None
    equation: Result | None = None
    thorough: Mapping[str, Result] = field(default_factory=dict)
    digest: str = ""


def current_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("scikit-learn", "numpy", "scipy", "pandas")}
    return {"outsample": __version__, "python": python_version(), **libraries}
