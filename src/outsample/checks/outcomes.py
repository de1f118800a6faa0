"""Every check by name, and whether it fired on a study."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from outsample.checks.follow_up import can_have_follow_up
from outsample.checks.giveaways import can_give_away
from outsample.checks.identifiers import LEAST_ROWS
from outsample.checks.suspects import possible_times
from outsample.checks.table import has_columns
from outsample.core.dataset import Dataset
from outsample.core.features import is_frame
from outsample.core.notes import Note

Outcome = Literal["fired", "passed", "did not apply"]


@dataclass(frozen=True)
class Check:
    """What is looked for, the codes of the notes that report it, and the data on which it can be looked for."""

    words: str
    codes: tuple[str, ...]
    applies: Callable[[Dataset], bool]


CHECKS = (
    Check("Row identifiers", ("identifier",), lambda data: has_columns(data) and len(data) >= LEAST_ROWS),
    Check("Names and contact details", ("personal",), has_columns),
    Check("Codes for missing values", ("missing_code", "coded_target", "far_zeros"), lambda data: not data.as_is),
    Check(
        "Totals and synthetic rows", ("totals_row", "synthetic_rows"), lambda data: has_columns(data) and not data.as_is
    ),
    Check("Constant columns", ("constant",), has_columns),
    Check("Copies of rows", ("copies", "copies_apart"), lambda data: not data.pairwise and len(data.X.shape) <= 2),
    Check(
        "Repeated subjects",
        ("grouped", "repeated_identifier", "possible_groups"),
        lambda data: has_columns(data) and (data.time is None or (is_frame(data.X) and data.groups is None)),
    ),
    Check("Dates not declared as time", ("possible_time", "time_found"), lambda data: any(possible_times(data))),
    Check("A column that gives away the target", ("giveaway",), can_give_away),
    Check("Follow-up time beside an event", ("follow_up",), can_have_follow_up),
    Check("Rare classes", ("rare_class", "single_row_class"), lambda data: data.task == "classification"),
    Check("Few groups", ("few_groups",), lambda data: data.unit != "rows"),
    Check("More columns than rows", ("wide",), lambda data: not data.pairwise),
)


def outcomes(data: Dataset, notes: Iterable[Note]) -> list[tuple[str, Outcome]]:
    """Each check of the data in plain words, and its outcome. `notes` must include the second opinions."""
    codes = {note.code for note in notes}
    return [
        (
            check.words,
            "fired" if codes.intersection(check.codes) else "passed" if check.applies(data) else "did not apply",
        )
        for check in CHECKS
    ]
