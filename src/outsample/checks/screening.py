"""The checks that run before every study."""

from dataclasses import replace

from scipy import sparse

from outsample.checks.constants import constant_columns
from outsample.checks.grouping import group_by_subject, group_copies
from outsample.checks.identifiers import row_identifiers
from outsample.checks.names import unit_words
from outsample.checks.table import Table, has_columns
from outsample.checks.targets import rare_class_notes, refuse_impossible
from outsample.checks.times import drifting_columns
from outsample.core.dataset import Dataset
from outsample.core.notes import Note

FEW_GROUPS = 20


def screen_features(data: Dataset, *, regroup: bool, families: bool, own: bool = False) -> tuple[Dataset, list[Note]]:
    """Checks that do not read the target. They run on all rows, before any are locked away.

    With `regroup` they may set the groups, and with `families` they may leave out columns. `own` says that the
    user's own estimators take part, which get every column.
    """
    if data.groups is not None:
        data = replace(data, unit=unit_words(data.roles.get("groups")))
    table = Table(data.X)
    if not has_columns(data):
        return group_copies(data, table, (), regroup) if sparse.issparse(data.X) and not data.pairwise else (data, [])
    identifiers = [at for at in row_identifiers(table, data.n_given) if table.names[at] != data.roles.get("time")]
    constants = constant_columns(table)
    data, subject_notes = group_by_subject(data, table, regroup)
    if (grouped_by := data.roles.get("groups")) in table.names and len(table.names) > 1:
        identifiers = sorted({*identifiers, table.names.index(grouped_by)})  # held-out groups have new values of it
    data, copy_notes = group_copies(data, table, {*identifiers, *constants}, regroup)
    if families and (identifiers or constants):
        data = replace(data, left_out=tuple(table.names[at] for at in sorted({*identifiers, *constants})))
    if families:
        data = replace(data, drifting=drifting_columns(table, data.time))
    notes = [*_identifier_notes(table, identifiers, families, own), *_constant_notes(table, constants, families)]
    return data, [*subject_notes, *copy_notes, *notes, *_time_notes(data, table) * families]


def _time_notes(data: Dataset, table: Table) -> list[Note]:
    if (name := data.roles.get("time")) is None or name in table.names:
        return []
    message = (
        f"`{name}` only orders the rows, so no model sees a trend or a season. "
        "To let them, add --trend (in Python, keep the column and pass its values as `time`)."
    )
    return [Note("no_trend", message)]


def _identifier_notes(table: Table, found: list[int], families: bool, own: bool) -> list[Note]:
    if not found:
        return []
    names, what = table.named(found), "an identifier" if len(found) == 1 else "identifiers"
    left_out = Note("identifier", f"Left out {names} ({what}).", "changed")
    kept = Note("identifier", f"Your estimator was given {names} ({what}), which can flatter its score.")
    return [left_out] * families + [kept] * (own or not families)


def _constant_notes(table: Table, found: list[int], families: bool) -> list[Note]:
    if not found:
        return []
    if families:
        return [Note("constant", f"Left out {table.named(found)} (constant).", "changed")]
    return [Note("constant", f"Nothing can be learnt from {table.named(found)} (constant).")]


def screen_target(data: Dataset) -> list[Note]:
    """Checks that read the target, or count the rows. They change nothing, and never see the locked rows."""
    refuse_impossible(data.target)
    return [*rare_class_notes(data), *_few_groups(data), *_wide(data)]


def _few_groups(data: Dataset) -> list[Note]:
    if data.unit == "rows" or data.n_units >= FEW_GROUPS:
        return []
    message = f"With only {data.n_units} {data.unit}, scores are rough and an interval may be too narrow."
    return [Note("few_groups", message)]


def _wide(data: Dataset) -> list[Note]:
    width = (data.X.shape[1] if len(data.X.shape) > 1 else 1) - len(data.left_out)
    if data.pairwise or width <= len(data):
        return []
    message = (
        f"There are more columns ({width:,}) than rows ({len(data):,}), so a model can fit its training rows "
        "perfectly by chance. Trust only held-out scores."
    )
    return [Note("wide", message)]
