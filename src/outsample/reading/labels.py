"""Give each label of a text column one spelling."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from outsample.core.errors import listing
from outsample.core.notes import Note
from outsample.reading.cells import Cells, shortened

ANSWERS = dict.fromkeys(["yes", "y", "true", "1"], "true") | dict.fromkeys(["no", "n", "false", "0"], "false")
_MANY_LABELS = 50
_PADDED = re.compile(r"^0*([0-9]+)(?:\.0)?$")


def label_key(label: str) -> str:
    """What is left of a label without its case, spacing and closing full stop."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def matching_key(label: object) -> str:
    """What is left of a label in any container: 1234.0 is `01234`, and True is `TRUE`."""
    key = label_key(str(label))
    return _PADDED.sub(r"\1", key)


def as_labels(cells: Cells) -> tuple[pd.Series, list[Note]]:
    """Booleans for true and false. Otherwise text, each label in its commonest spelling."""
    keys = [label_key(value) for value in cells.values]
    kinds = set(keys)
    if kinds <= {"true", "false"}:
        dtype = "boolean" if (cells.codes < 0).any() else "bool"
        return cells.spread([key == "true" for key in keys], dtype), []
    if kinds <= ANSWERS.keys() and any(len(key) > 1 for key in kinds):
        keys = [ANSWERS[key] for key in keys]
    elif len(kinds) == len(keys) or _case_matters(cells, kinds):
        return cells.spread(cells.values, "str"), []
    is_letter = [len(value) == 1 and key in ANSWERS for value, key in zip(cells.values, keys, strict=True)]
    rarest_first = np.lexsort((-cells.counts, np.array(is_letter)))[::-1]  # `Yes` is kept before `Y`
    spelling = {keys[place]: cells.values[place] for place in rarest_first}
    labels = [spelling[key] for key in keys]
    return cells.spread(labels, "str"), _merge_notes(cells, labels)


def _case_matters(cells: Cells, kinds: set[str]) -> bool:
    """Identifiers such as `aB3x`, and the genotypes `AA`, `Aa` and `aa`, differ by their case."""
    hardly_repeats = len(kinds) > max(_MANY_LABELS, cells.counts.sum() / 2)
    return hardly_repeats or (len(kinds) == 1 and len(min(kinds)) <= 2)


def _merge_notes(cells: Cells, labels: Sequence[str]) -> list[Note]:
    merged = [
        f"{shortened(value)}` as `{shortened(label)}"
        for value, label in zip(cells.values, labels, strict=True)
        if value != label
    ]
    message = f"Merged spellings of one label in `{shortened(cells.name)}`: read {listing(merged, 3)}."
    return [Note("labels_merged", message, "changed")] if merged else []
