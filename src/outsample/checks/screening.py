"""The checks that run before every study."""

from dataclasses import replace

from scipy import sparse

from outsample.checks.cases import AS_IS, code_words
from outsample.checks.constants import constant_columns
from outsample.checks.grouping import group_by_subject, group_copies
from outsample.checks.identifiers import group_labels, row_identifiers
from outsample.checks.missing_codes import coded_columns
from outsample.checks.names import unit_words
from outsample.checks.personal import personal_columns
from outsample.checks.table import Table, has_columns
from outsample.checks.targets import rare_class_notes, refuse_impossible
from outsample.checks.times import drifting_columns
from outsample.core.dataset import Dataset
from outsample.core.notes import Note

FEW_GROUPS = 20
MOST_CODES_NAMED = 4


def screen_features(data: Dataset, *, regroup: bool, families: bool, own: bool = False) -> tuple[Dataset, list[Note]]:
    """Checks of what the columns are. They run on all rows, before any are locked away.

    With `regroup` they may set the groups, and with `families` they may leave out columns and blank codes. `own` says
    that the user's own estimators take part, which get the table as it is.
    """
    if data.groups is not None:
        data = replace(data, unit=unit_words(data.roles.get("groups")))
    table = Table(data.X)
    if not has_columns(data):
        return group_copies(data, table, (), regroup) if sparse.issparse(data.X) and not data.pairwise else (data, [])
    personal, constants = dict(personal_columns(table)), constant_columns(table)
    data, notes = group_by_subject(data, table, [at for at, kind in personal.items() if kind == "contact"], regroup)
    identifiers = _identifiers(data, table).difference(personal, constants)
    data, copy_notes = group_copies(data, table, {*identifiers, *personal, *constants}, regroup)
    if data.as_is or len(identifiers) + len(personal) == len(table.names) == 1:
        identifiers, personal = set(_group_column(data, table)), {}
    unused = {*identifiers, *personal, *constants}
    codes = {} if data.as_is else dict(coded_columns(table, unused))
    if codes:
        data = replace(data, missing_codes=tuple((table.names[at], tuple(each)) for at, each in codes.items()))
    if families:
        data = replace(data, left_out=tuple(table.names[at] for at in sorted(unused)))
        data = replace(data, drifting=drifting_columns(table, data.time))
    given = own or not families
    return data, [
        *notes,
        *copy_notes,
        *_identifier_notes(table, sorted(identifiers), families, given),
        *_personal_notes(table, list(personal), families, given),
        *_constant_notes(table, constants, families),
        *_code_notes(table, codes, families, given),
    ]


def _identifiers(data: Dataset, table: Table) -> set[int]:
    """The columns in which held-out rows or groups have new values."""
    found = {at for at in row_identifiers(table, data.n_given) if table.names[at] != data.roles.get("time")}
    renaming = [] if data.groups is None else group_labels(table, data.units)
    return found.union(_group_column(data, table), renaming if len(renaming) < len(table.names) else ())


def _group_column(data: Dataset, table: Table) -> list[int]:
    if "groups" not in data.roles or len(table.names) == 1:
        return []
    return [at for at, name in enumerate(table.names) if str(name) == data.roles["groups"]]


def _identifier_notes(table: Table, found: list[int], families: bool, given: bool) -> list[Note]:
    if not found:
        return []
    names, what = table.named(found), "an identifier" if len(found) == 1 else "identifiers"
    left_out = Note("identifier", f"Left out {names} ({what}).", "changed")
    kept = Note("identifier", f"Your estimator was given {names} ({what}), which can flatter its score.")
    return [left_out] * families + [kept] * given


def _personal_notes(table: Table, found: list[int], families: bool, given: bool) -> list[Note]:
    if not found:
        return []
    names = f"{table.named(found)} (people's names or contact details)"
    kept = Note("personal", f"Your estimator was given {names}, which a saved model may then hold.")
    return [Note("personal", f"Left out {names}.", "changed")] * families + [kept] * given


def _code_notes(table: Table, codes: dict[int, list[float]], families: bool, given: bool) -> list[Note]:
    if not codes:
        return []
    columns: dict[str, list[int]] = {}
    for at, each in codes.items():
        columns.setdefault(code_words(each), []).append(at)
    found = "; ".join(f"{words} in {table.named(places)}" for words, places in list(columns.items())[:MOST_CODES_NAMED])
    found += f"; and {len(columns) - MOST_CODES_NAMED} more" * (len(columns) > MOST_CODES_NAMED)
    blanked = f"Took values that lie far from the rest as missing: {found}. {AS_IS} keeps them."
    kept = f"Your estimator was given values that lie far from the rest, and may stand for missing: {found}."
    return [Note("missing_code", blanked, "changed")] * families + [Note("missing_code", kept, "verdict")] * given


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
