"""What the results of `select`, `evaluate` and `compare` share: a verdict, and the evidence to ask more of."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from outsample.checks.personal import are_people
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError
from outsample.core.features import Features, as_pandas, column_names, find_column, is_frame, private_copy
from outsample.core.inputs import match_rows
from outsample.core.metric import Metric
from outsample.core.notes import Note
from outsample.core.placing import Place, require_free_file, write_file
from outsample.core.vectors import as_vector, declared_categories
from outsample.evidence import verdict
from outsample.evidence.calibration import Calibration, calibration
from outsample.evidence.choice import Choice
from outsample.evidence.estimate import Estimate
from outsample.evidence.evidence import Evidence
from outsample.evidence.exceedance import Exceedance, exceedance
from outsample.evidence.findings import Entry, Findings, current_versions
from outsample.evidence.subgroups import Labels, Subgroups, label_rows, subgroups
from outsample.evidence.thresholds import Threshold, Thresholds, thresholds
from outsample.metrics.lookup import find_metric, settle_metric
from outsample.render.markup import fragment
from outsample.render.result import Result, plain
from outsample.render.text import notes_text, paragraph, sections, table_text
from outsample.writeup.methods import methods_paragraph

if TYPE_CHECKING:
    from outsample.selection.late_fits import LateFits

MOST_GROUPS_NAMED = 12


class Judgement(Result):
    """A verdict on a model, from predictions for rows that it was not fitted on."""

    _found: "Findings | LateFits"
    _given: Features  # the user's table, or as much of it as is kept, to match further values by its index

    @property
    @abstractmethod
    def _choice(self) -> Choice: ...

    @abstractmethod
    def _column(self, name: Any) -> tuple[str, Any]:
        """A column's own name, and its values in the rows that were used."""

    @property
    def _findings(self) -> Findings:
        return self._found if isinstance(self._found, Findings) else self._found.findings

    @property
    def estimate(self) -> Estimate:
        """How the model will do on new cases, corrected for any choice among candidates."""
        return self._found.estimate

    @property
    def baseline(self) -> Estimate:
        """How guessing without features will do."""
        return self._found.baseline

    @property
    def beats_baseline(self) -> bool:
        """Whether the data shows the model to be better than guessing, allowing for how many were tried."""
        return self._found.beats_baseline

    @property
    def threshold(self) -> Threshold | None:
        """The score from which a case is called positive, with its recall and precision; None for the model's own."""
        return self._found.threshold

    @property
    def table(self) -> pd.DataFrame:
        return self._found.table

    @property
    def notes(self) -> tuple[Note, ...]:
        return self._found.notes

    @property
    def reading(self) -> str:
        return " ".join(self._found.sentences)

    @property
    def evidence(self) -> Evidence:
        """The truth and every candidate's predictions, which all these findings rest on."""
        return self._choice.evidence

    @property
    def metric(self) -> str:
        return self.evidence.metric.name

    @property
    def task(self) -> str:
        return self.evidence.data.task

    @property
    def versions(self) -> dict[str, str]:
        """The versions of outsample, Python and the libraries behind these results."""
        return dict(self._found.versions)

    def score(self, metric: Any) -> Estimate:
        """The model's estimate in another metric, with no new fit."""
        return self._choice.estimate(self._metric(metric))

    def calibration(self) -> Calibration:
        """What happened against what was predicted: the curve, and its slope and intercept with intervals."""
        return calibration(self._choice.held_out)

    def exceedance(self, x: Any = None, *, metric: Any = None) -> Any:
        """The chance that the loss on a new case exceeds `x`; with no `x`, the whole curve, which can be called.

        The loss is that of `metric`, by default the study's. For RMSE and R² it is the absolute error.
        """
        kept: Exceedance | None = self._found.exceedance if metric is None else None
        curve = kept or exceedance(self._choice.held_out, self._metric(metric))
        return curve if x is None else curve(x)

    def by(self, column: Any, metric: Any = None) -> Subgroups:
        """The score for each value of a column, given by its name or as values, and where it is clearly worse."""
        for kept in self._found.subgroups if is_name(column) and metric is None else ():
            if kept.column.strip().casefold() == str(column).strip().casefold():
                return kept
        data = self._choice.evidence.data
        labels = label_rows(*self._column(column), data) if is_name(column) else _labels(column, self._given, data)
        return subgroups(self._choice, labels, self._metric(metric))

    def thresholds(self, cuts: Any = None) -> Thresholds:
        """For two classes, what each cut would flag and find, and its net benefit. By default, every hundredth."""
        return thresholds(self._choice.evidence, self._choice.held_out, cuts)

    def methods(self) -> str:
        """A paragraph for a paper, which says how the model was assessed."""
        return methods_paragraph(self._findings, self._choice)

    def report(self, path: Place, *, overwrite: bool = False) -> Path:
        """Write one offline HTML file."""
        require_free_file(path, overwrite)
        return write_file(path, self._html(thorough=False).encode(), overwrite)

    def to_dict(self) -> dict[str, Any]:
        data, cut = self._choice.evidence.data, self.threshold
        facts = {"task": self.task, "target": data.target.name, "rows": len(data), "classes": data.target.classes}
        facts |= {"metric": self.metric, "estimate": self.estimate.summary(), "baseline": self.baseline.summary()}
        facts |= {"beats_baseline": self.beats_baseline, "threshold": cut and cut.summary()}
        if self._found.subgroups:
            facts["by"] = {each.column: each.table for each in self._found.subgroups}
        return plain(facts | self._fields() | {"reading": self.reading, "how": self._found.how, "notes": self.notes})

    def __str__(self) -> str:
        found = self._found
        details = "\n".join(filter(None, [paragraph(found.how, "How"), notes_text(self.notes)]))
        parts = [table_text(each.table.rename(columns={"name": f"by {each.column}"})) for each in found.subgroups]
        table = table_text(self._first_rows) if len(self._first_rows) > 1 else ""
        return sections("\n".join(map(paragraph, found.sentences)), details, table, *parts)

    def _repr_html_(self) -> str:
        notes = [note for note in self.notes if note.kind != "verdict"]
        return fragment([*self._found.sentences, self._found.how], self._first_rows, notes)

    @property
    def _first_rows(self) -> pd.DataFrame:
        leaders = self._found.leaders
        return self.table if leaders is None else leaders

    def _metric(self, metric: Any) -> Metric:
        evidence = self._choice.evidence
        if metric is None or (isinstance(metric, str) and metric == evidence.metric.name):
            return evidence.metric
        return settle_metric(find_metric(metric), evidence.data.target)

    def _html(self, thorough: bool) -> str:
        from outsample.writeup.report import report_html  # matplotlib is slow to import

        return report_html(self._findings, self._choice, thorough=thorough)


class Settled(Judgement):
    """A judgement that fitted nothing, so all its findings are in. A copy of `table` is kept for subgroups."""

    def __init__(self, findings: Findings, choice: Choice, table: Features | None) -> None:
        self._found, self._judged = findings, choice
        table = table.to_frame().iloc[:, :0] if isinstance(table, pd.Series) else table
        self._given = private_copy(table) if is_frame(table) else None

    @property
    def _choice(self) -> Choice:
        return self._judged

    def _column(self, name: Any) -> tuple[str, Any]:
        found = column_named(self._given, name, "by")
        return str(found), _in_use(self._given[found], self.evidence.data)


def conclude(
    call: Literal["evaluate", "compare"],
    choice: Choice,
    entries: Sequence[Entry],
    table: pd.DataFrame,
    headline: str,
    notes: Sequence[Note],
    by: Sequence[Labels],
    closing: Sequence[str],
) -> Findings:
    """The findings on models that were fixed beforehand. `headline` and `closing` frame the verdict."""
    estimate, baseline, threshold = choice.estimate(), choice.baseline(), choice.threshold()
    parts, held = tuple(subgroups(choice, labels) for labels in by), choice.held_out
    sentences = [headline, verdict.expectation(estimate, baseline)]
    sentences += [note.message for note in notes if note.kind == "verdict"]
    sentences += verdict.details(choice, estimate, threshold)
    if call == "evaluate" and (held.probabilistic or held.target.classes is None):
        sentences.append(calibration(held).reading)
    sentences += [each.reading for each in parts]
    return Findings(
        call=call,
        candidates=tuple(entries),
        winner=choice.winner,
        estimate=estimate,
        baseline=baseline,
        beats_baseline=choice.beats_baseline(),
        table=table,
        sentences=(*sentences, *closing),
        how=verdict.how_it_was_done(choice, None, "nothing was fitted"),
        notes=tuple(notes),
        versions=current_versions(),
        threshold=threshold,
        subgroups=parts,
    )


def column_named(table: Features | None, name: Any, role: str) -> Hashable:
    if table is None or not is_frame(table):
        raise InputError(f"`{role}={name!r}` names a column, but there is no data frame that has it. Pass the values.")
    return find_column(column_names(table), name)


def is_name(value: Any) -> bool:
    return isinstance(value, str | int | np.integer)


def names_in(by: Any, columns: Sequence[Hashable], n_rows: int) -> list[Any] | None:
    """The names that `by` gives, or None if it gives values."""
    if not isinstance(by, list | tuple):
        return [by] if is_name(by) else None
    are_distinct = all(map(is_name, by)) and len(set(by)) == len(by)
    return list(by) if are_distinct and (len(by) != n_rows or set(by) <= set(columns)) else None


def read_by(by: Any, table: Features, data: Dataset) -> list[Labels]:
    """From the `by` argument: a column's name, a list of names, values, or a frame or dict of values."""
    if by is None:
        return []
    if isinstance(by, Mapping) or is_frame(by):
        columns = as_pandas(by) if is_frame(by) else by
        return [_labels(values, table, data, str(name)) for name, values in columns.items()]
    names = names_in(by, column_names(table) if is_frame(table) else [], data.n_given)
    if names is None:
        return [_labels(by, table, data)]
    found = dict.fromkeys(column_named(table, name, "by") for name in names)
    return [_labels(table[name], None, data, str(name)) for name in found]


def with_few_groups(by: list[Labels], groups: Any, data: Dataset) -> list[Labels]:
    """A few groups are scored unasked: by name, or by number if they are people. `groups` is for the rows of `data`."""
    name = data.roles.get("groups", "groups")
    if data.unit == "rows" or data.n_units > MOST_GROUPS_NAMED or name in (each.column for each in by):
        return by
    return [*by, label_rows(name, data.units + 1 if are_people(name, groups) else groups, data)]


def _labels(values: Any, table: Any, data: Dataset, name: str | None = None) -> Labels:
    values = match_rows({"X": table, "by": values})["by"]
    return label_rows(name or str(getattr(values, "name", None) or "subgroup"), _in_use(values, data), data)


def _in_use(values: Any, data: Dataset) -> Any:
    cells, categories = as_vector(values, "by", data.n_given)[data.rows], declared_categories(values)
    return cells if categories is None else pd.Categorical(cells, dtype=categories)
