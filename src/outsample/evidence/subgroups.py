"""Does the model do as well for every kind of case?"""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from outsample.checks.names import is_labelled, names_measure
from outsample.checks.personal import FEWEST_SHOWN
from outsample.core.arrays import Bools, Floats, Ints
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.interval import Interval
from outsample.core.metric import Metric
from outsample.core.notes import Note, counted
from outsample.evidence.choice import Choice
from outsample.evidence.ends import value_range
from outsample.evidence.evidence import Evidence
from outsample.evidence.fixed import fixed_interval
from outsample.evidence.paired import is_clearly_worse
from outsample.render.result import Result
from outsample.render.text import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_NUMBERS, BANDS = 20, 4  # a column with more distinct numbers is cut into bands, unless they are codes
MOST_CODES = 100  # whole numbers may be codes up to this many, whatever their column is called
MOST_SUBGROUPS = 1000
MOST_AGAINST_REST = 20  # with more subgroups, the rest of the rows are as good as all of them
MOST_NAMED, MOST_DRAWN = 4, 25
BLANK = "(blank)"
UNSCORED = Interval(math.nan, math.nan, math.nan, math.nan)


@dataclass(frozen=True, eq=False)
class Labels:
    """Which of `names` each row belongs to."""

    column: str
    codes: Ints
    names: list[Any]
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups(Result):
    """The score for each value of a column.

    `table` has `name`, `rows`, the score's `value` from `low` to `high`, and whether it is clearly `worse` than on
    the other rows, allowing for the number of subgroups. A score is missing where the metric is undefined.
    """

    table: pd.DataFrame
    column: str
    metric_words: str
    overall: float
    notes: tuple[Note, ...] = ()

    @property
    def shown(self) -> pd.DataFrame:
        """The subgroups that are large enough to be named in a report."""
        return self.table[self.table["rows"] >= FEWEST_SHOWN]

    @property
    def reading(self) -> str:
        worse = self.table[self.table["worse"]]
        if not len(worse):
            return f"By `{self.column}`, the model is not shown to do worse in any subgroup than in the rest."
        named = [f"`{row.name}` ({number(row.value)})" for row in worse.head(MOST_NAMED).itertuples()]
        more = f" and {len(worse) - MOST_NAMED} more" * (len(worse) > MOST_NAMED)
        return (
            f"By `{self.column}`, the {self.metric_words} is clearly worse for {', '.join(named)}{more} than for the "
            f"rest. On all these rows it is {number(self.overall)}."
        )

    def plot(self, table: pd.DataFrame | None = None) -> "Figure":
        """The largest subgroups, and any that are worse."""
        from outsample.render.plots import plot_intervals

        table = (self.table if table is None else table).dropna(subset="value")
        drawn = table.sort_values(["worse", "rows"], ascending=False, kind="stable").head(MOST_DRAWN).sort_index()
        intervals = {row.name: Interval(row.value, row.low, row.high, math.nan) for row in drawn.itertuples()}
        worse = set(drawn["name"][drawn["worse"]])
        return plot_intervals(intervals, f"{self.metric_words} by {self.column}", self.overall, worse)

    def _fields(self) -> dict[str, Any]:
        return {"column": self.column, "overall": self.overall}


def subgroups(choice: Choice, labels: Labels, metric: Metric | None = None) -> Subgroups:
    """The winner's score for each label."""
    metric = metric or choice.evidence.metric
    evidence, groups = choice.evidence.under(metric).pick([choice.winner]), choice.evidence.data.groups
    overall, level = float(evidence.card.cv[0]), evidence.confidence_level
    flattery = overall - choice.estimate(metric).value  # choosing flatters every subgroup alike
    column, codes, names = labels.column, labels.codes, labels.names
    if groups is not None and len(np.unique(groups * len(names) + codes)) == len(names):
        # Each subgroup is a single site, so its score is for further rows from that site.
        evidence = replace(evidence, data=replace(evidence.data, groups=None), shared_draws=None)
    tested = evidence.predictions.splits.times_tested > 0
    sizes = np.bincount(codes[tested], minlength=len(names))
    strict = 1 - (1 - level) / np.count_nonzero(sizes)
    everyone = _intervals(evidence, tested, strict) if len(names) > MOST_AGAINST_REST else None
    present = np.flatnonzero(sizes)
    own = [_intervals(evidence, tested & (codes == code), level, strict) for code in present]
    sizes, scores = sizes[present], np.array([(usual.value, usual.se) for usual, _ in own])
    counted_as = np.where((sizes >= FEWEST_SHOWN) & np.isfinite(scores[:, 0]), sizes, 0)
    rows = []
    for at, (code, (usual, wide)) in enumerate(zip(present, own, strict=True)):
        (rest,) = everyone or _intervals(evidence, tested & (codes != code), strict)
        rest = _within(rest, np.delete(scores, at, axis=0), np.delete(counted_as, at), metric)
        ends = np.clip([usual.low - max(flattery, 0), usual.high - min(flattery, 0)], *value_range(evidence.card))
        worse = bool(counted_as[at] and is_clearly_worse(wide, rest, metric))
        rows.append((names[code], int(sizes[at]), usual.value, *ends, worse))
    table = pd.DataFrame(rows, columns=["name", "rows", "value", "low", "high", "worse"])
    message = f"The {metric.label} is undefined in {counted(table['value'].isna().sum(), 'subgroup')}."
    notes = labels.notes + (Note("unscored", message),) * int(table["value"].hasnans)
    return Subgroups(table, column, metric.label, overall, notes)


def _within(pooled: Interval, scores: Floats, sizes: Ints, metric: Metric) -> Interval:
    """The average of the other subgroups' own scores, if that is worse than their pooled one.

    A pooled AUC or R² earns credit for telling subgroups apart, which none can earn alone. `scores` holds each
    subgroup's value and standard error.
    """
    if metric.has_row_loss or not sizes.any():
        return pooled
    shares, (values, errors) = sizes[sizes > 0] / sizes.sum(), scores[sizes > 0].T
    value, se = float(shares @ values), math.hypot(*shares * np.where(np.isfinite(errors), errors, 0))
    if not metric.sign * (value - pooled.value) > 0:
        return pooled
    stretch = se / pooled.se if se > pooled.se > 0 else 1.0
    low, high = (value + stretch * (end - pooled.value) for end in (pooled.low, pooled.high))
    return Interval(value, low, high, stretch * pooled.se)


def _intervals(evidence: Evidence, inside: Bools, *levels: float) -> list[Interval]:
    if not inside.any():
        return [UNSCORED] * len(levels)
    part = evidence.take(inside)
    if (part.metric.ranks_rows and not part.card.folds_with_pairs.any()) or part.card.errors:
        return [UNSCORED] * len(levels)
    return [fixed_interval(part.rescored, 0, level)[0] for level in levels]


def label_rows(column: str, values: Any, data: Dataset) -> Labels:
    """From a value for each row of `data`. A categorical keeps its order, and is never cut into bands."""
    cells, notes = pd.Series(values).infer_objects(), list[Note]()
    codes, labels = pd.factorize(cells, sort=True)
    names = [_plain(label) for label in labels.tolist()]
    codes[np.isin(codes, [at for at, name in enumerate(names) if not str(name).strip()])] = -1
    is_quantity = cells.dtype.kind in "iufM" and len(names) > MOST_NUMBERS
    if is_quantity and not _are_codes(column, names) and not _are_groups(codes, data):
        counts = np.bincount(codes[codes >= 0])
        _, firsts, bands = np.unique((counts.cumsum() - counts) * BANDS // counts.sum(), True, True)
        ends = zip(firsts, np.append(firsts[1:], len(names)) - 1, strict=True)
        names = [" to ".join(dict.fromkeys(_short(names[at]) for at in pair)) for pair in ends]
        codes = np.where(codes < 0, -1, bands[codes])
        notes.append(Note("banded", f"Cut `{column}` into quarters. As text, each value is a subgroup.", "changed"))
    if len(names) > MOST_SUBGROUPS:
        raise InputError(f"`{column}` has {len(names):,} values, and subgroups are limited to {MOST_SUBGROUPS:,}.")
    blank = [BLANK] * bool((codes < 0).any())
    return Labels(column, np.where(codes < 0, len(names), codes), names + blank, tuple(notes))


def _are_codes(column: str, names: list[Any]) -> bool:
    likely = is_labelled(column) or (len(names) <= MOST_CODES and not names_measure(column))
    return likely and all(isinstance(name, int) for name in names)


def _are_groups(codes: Ints, data: Dataset) -> bool:
    return data.groups is not None and np.array_equal(pd.factorize(codes)[0], pd.factorize(data.groups)[0])


def _plain(label: Any) -> str | int | float:
    if isinstance(label, pd.Timestamp) and label == label.normalize():
        return str(label.date())
    if isinstance(label, float) and label.is_integer() and abs(label) < 2**53:
        return int(label)
    return label if isinstance(label, str | int | float) else str(label)


def _short(name: Any) -> str:
    return f"{name:.6g}" if isinstance(name, float) else str(name)
