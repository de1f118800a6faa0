"""Which columns does the chosen model lean on?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from outsample.core.errors import InputError, listing, require_choice
from outsample.core.notes import Note
from outsample.render.result import Result
from outsample.selection.chosen import Chosen
from outsample.selection.coefficients import coefficient_table
from outsample.selection.permutation import permutation_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KINDS = ("auto", "coefficients", "permutation")
MOST_NAMED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Result):
    """The model's columns, from the largest `importance` down. It describes the model, not causes.

    With `kind` "coefficients", `coefficient` is the model's own, after any scaling and encoding, and `importance`
    is its size times the column's standard deviation. With "permutation", `importance` is how much the held-out
    score worsens when the column is shuffled, from `low` to `high`.
    """

    table: pd.DataFrame
    kind: str
    metric_words: str
    notes: tuple[Note, ...] = ()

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


def importance(chosen: Chosen, kind: str) -> Importance:
    require_choice("kind of importance called", kind, KINDS)
    chosen.require_rows("This importance")
    table, notes = None if kind == "permutation" else coefficient_table(chosen), list[Note]()
    if table is None and kind == "coefficients":
        raise InputError(f"`{chosen.candidate.name}` has no coefficients for the columns. Use kind='permutation'.")
    kind = "permutation" if table is None else "coefficients"
    if table is None:
        table, notes = permutation_table(chosen)
    table = table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    return Importance(table, kind, chosen.study.metric.label, tuple(notes))
