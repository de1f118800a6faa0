"""Targets that cannot be predicted, and classes too rare to judge."""

import numpy as np

from outsample.checks.names import says_identifier
from outsample.core.arrays import Ints
from outsample.core.dataset import Dataset
from outsample.core.errors import InputError, listing
from outsample.core.notes import Note
from outsample.core.target import Target
from outsample.metrics.builtin import PROBABILITY_CLIP

MANY_CLASSES = 20
FEW_CASES = 10
FEW_OF_A_MINORITY = 50
MINORITY_SHARE = 0.4  # of an equal share of the rows


def refuse_impossible(target: Target) -> None:
    values = target.values
    if target.classes is not None:
        if target.n_classes > MANY_CLASSES and (target.class_counts() == 1).sum() > len(values) / 2:
            raise InputError(
                f"The target `{target.name}` has {target.n_classes:,} different values in {len(values):,} rows, as an "
                "identifier or free text does. Choose another column or, for a quantity, set the task to regression."
            )
    elif (
        says_identifier(target.name) and not (values % 1).any() and len(np.unique(values)) == len(values) > MANY_CLASSES
    ):
        raise InputError(
            f"The target `{target.name}` is an identifier: it differs in every row and measures nothing. "
            "Choose another column or, if it is a quantity, rename it."
        )


def rare_class_notes(data: Dataset) -> list[Note]:
    classes = data.target.classes
    if classes is None:
        return []
    rows = data.target.class_counts()
    notes = []
    if (lone := rows == 1).any():
        message = (
            f"Only one row has the class {listing(classes[lone])}{' each' * int(lone.sum() > 1)}, so no model has seen "
            f"it when that row is tested. Log loss takes its probability to be {PROBABILITY_CLIP:g}."
        )
        notes.append(Note("single_row_class", message))
    cases = rows if data.groups is None or data.unit == "rows" else _units_of_each_class(data)
    minority = rows < MINORITY_SHARE * len(data) / len(rows)
    rare = np.flatnonzero((rows > 1) & ((cases < FEW_CASES) | (minority & (cases < FEW_OF_A_MINORITY))))
    if len(rare):
        rare = rare[np.argsort(cases[rare], kind="stable")]
        others = f" {listing(classes[rare[1:]], 4)} {'has' if len(rare) == 2 else 'have'} few too." * (len(rare) > 1)
        count = cases[rare[0]]
        having = f"{count} {data.unit} have" if count > 1 else f"one of the {data.unit} has"
        notes.append(Note("rare_class", f"Only {having} the class `{classes[rare[0]]}`.{others}"))
    return notes


def _units_of_each_class(data: Dataset) -> Ints:
    count = data.target.n_classes
    return np.bincount(np.unique(data.units * count + data.target.values) % count, minlength=count)
