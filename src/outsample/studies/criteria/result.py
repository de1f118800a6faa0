"""The result of `criteria`."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Ints
from outsample.core.errors import InputError, require_choice
from outsample.core.notes import Note
from outsample.metrics.information import CRITERIA
from outsample.render.markup import fragment
from outsample.render.result import Result
from outsample.render.text import notes_text, number, paragraph, sections, table_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BY_PREFERENCE = ("bic", "cp", "gcv", "aic", "aicc")
_DECIMALS = {"log_likelihood": 1, "aic": 1, "aicc": 1, "bic": 1, "posterior": 3}
_FROM_LIKELIHOOD = ("aic", "aicc", "bic", "posterior")


class Compared(Result):
    """A result whose likelihoods are shown to fixed decimals, since it is their differences that matter."""

    @property
    @abstractmethod
    def _shown(self) -> pd.DataFrame: ...

    def _rounded(self) -> pd.DataFrame:
        shown = self._shown
        for name in shown.columns.intersection(list(_DECIMALS)):
            cells = shown[name].map(f"{{:,.{_DECIMALS[name]}f}}".format, na_action="ignore")
            width = max(map(len, [name, *cells.dropna()]))
            padded = cells.map(f"{{:>{width}}}".format, na_action="ignore")
            shown = shown.assign(**{name: padded}).rename(columns={name: name.rjust(width)})
        return shown

    def __str__(self) -> str:
        return sections(paragraph(self.reading), table_text(self._rounded()), notes_text(self.notes))

    def _repr_html_(self) -> str:
        return fragment([self.reading], self._rounded(), self.notes)


@dataclass(frozen=True, eq=False, repr=False)
class Criteria(Compared):
    """Candidates compared by their fit to all rows, less a charge for their flexibility.

    Attributes
    ----------
    table : DataFrame
        `name`, `df`, `log_likelihood`, `train`, `optimism`, `cp`, `gcv`, `aic`, `aicc`, `bic` and `posterior`;
        `method`, which is how the optimism was found; and `missing`, the reasons for any blanks.
    rows : int
    noise_variance : float
        The σ² in the closed-form optimism; NaN when there is none.
    """

    table: pd.DataFrame
    notes: tuple[Note, ...]
    rows: int
    noise_variance: float
    _ranks: Ints
    _comparable: bool

    def best(self, criterion: str = "bic") -> str:
        """The name of the best candidate by "cp", "gcv", "aic", "aicc", "bic" or "posterior".

        Candidates that lack the criterion do not compete, and a tie goes to the simpler one.
        """
        if criterion in _FROM_LIKELIHOOD and not self._comparable:
            raise InputError(
                f"`{criterion}` cannot rank likelihoods of different things, such as counts and a density, or "
                "features after different transformers. Compare one kind at a time."
            )
        return str(self.table["name"].iloc[_best_row(self.table, criterion, self._ranks)])

    @property
    def _usable(self) -> list[str]:
        """The criteria that can rank, first those that cover the most candidates."""
        usable = [name for name in _BY_PREFERENCE if self._comparable or name not in _FROM_LIKELIHOOD]
        counts = self.table[usable].count()
        return sorted((name for name in usable if counts[name]), key=lambda name: -counts[name])

    @property
    def reading(self) -> str:
        if not self._usable:
            return "No criterion can rank these candidates."
        lead, *others = self._usable
        row = self.table.iloc[_best_row(self.table, lead, self._ranks)]
        if len(self.table) == 1:
            return f"{row['name']} has " + ", ".join(f"{CRITERIA[c]} {number(row[c], 5)}" for c in self._usable) + "."
        if lead == "bic":
            detail = f" (posterior probability {row['posterior']:.2f})"
        else:
            detail = f" (in-sample error {number(row['cp'])}, against {number(row['train'])} in training)"
        covered = self.table[lead].count()
        picks = {name: self.best(name) for name in others if self.table[name].count() == covered}
        return f"{CRITERIA[lead]} prefers {row['name']}{detail * (lead in ('bic', 'cp'))}{dissent(picks, row['name'])}."

    def plot(self) -> "Figure":
        """Training and in-sample error, and the information criteria, for each candidate."""
        from outsample.studies.criteria.plots import plot_criteria

        return plot_criteria(self.table)

    def _fields(self) -> dict[str, Any]:
        best = {name: self.best(name) for name in self._usable}
        return {"rows": self.rows, "noise_variance": self.noise_variance, "best": best}

    @property
    def _shown(self) -> pd.DataFrame:
        return self.table.drop(columns="missing")  # the notes give these reasons, which are too long for a column


def _best_row(table: pd.DataFrame, criterion: str, ranks: Ints) -> int:
    require_choice("criterion", criterion, [*CRITERIA, "posterior"])
    values = table[criterion].to_numpy() * (-1 if criterion == "posterior" else 1)
    if np.isnan(values).all():
        reasons = table["missing"].dropna()
        raise InputError(f"No candidate has `{criterion}`" + (f": {reasons.iloc[0]}." if len(reasons) else "."))
    tied = np.flatnonzero(np.isclose(values, np.nanmin(values), rtol=1e-12, atol=0))
    return int(tied[ranks[tied].argmin()])


def dissent(picks: dict[str, str], chosen: str) -> str:
    """The clause that says what the other criteria prefer."""
    by_pick: dict[str, list[str]] = {}
    for criterion in CRITERIA:
        if picks.get(criterion, chosen) != chosen:
            by_pick.setdefault(picks[criterion], []).append(CRITERIA[criterion])
    if not by_pick:
        return ", and the other criteria agree" if picks else ""
    return "".join(f"; {_joined(names)} prefer{'s' * (len(names) == 1)} {pick}" for pick, names in by_pick.items())


def missing_notes(table: pd.DataFrame) -> list[Note]:
    """One note for each reason that criteria are blank."""
    return [
        Note("criterion_missing", f"{named(rows['name'].tolist())}: {reason}.")
        for reason, rows in table.groupby("missing", sort=False)
    ]


def named(names: list[str]) -> str:
    return f"`{names[0]}`" + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
