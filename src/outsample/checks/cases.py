"""Rows that are not cases: summaries of other rows, rows whose target is a code for "missing", and made-up rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.checks.interpolations import interpolated_rows
from outsample.checks.missing_codes import codes_in, is_customary
from outsample.checks.table import Table
from outsample.checks.targets import MANY_CLASSES
from outsample.core.arrays import Array, Bools, Ints
from outsample.core.errors import InputError
from outsample.core.features import Features, as_pandas, is_frame
from outsample.core.notes import Note, counted
from outsample.core.target import natural_type
from outsample.reading.lines import file_lines
from outsample.reading.summaries import summary_rows

AS_IS = "--as-is (`as_is=True` in Python)"
MOST_NAMED = 5


def find_cases(X: Features, vectors: Mapping[str, Array], name: str) -> tuple[Bools, list[Note]]:
    """Which rows are cases, and notes on the others. `vectors` holds the target as "y", and any groups and times."""
    is_case, notes = np.ones(X.shape[0], bool), []
    if len(rows := _summaries(X, vectors)):
        is_case[rows] = False
        message = f"Left out {counted(len(rows), 'row')} of totals or other statistics of the rest"
        notes.append(Note("totals_row", f"{message} ({name_rows(X, rows)}).", "changed"))
    labelled = np.flatnonzero(is_case & ~pd.isna(vectors["y"]))
    labels = natural_type(vectors["y"][labelled])
    if labels.dtype.kind in "iuf" and (codes := _target_codes(labels, name, notes)):
        coded = np.isin(labels, codes)
        is_case[labelled[coded]] = False
        labelled, labels = labelled[~coded], labels[~coded]
    if len(rows := _made_up(X, labelled, labels)):
        is_case[rows] = False
        message = (
            f"Left out {counted(len(rows), 'synthetic row')}, each on the line between two others of its class, as "
            f"SMOTE makes them. Balance classes inside a pipeline, never before the split. {AS_IS} keeps them."
        )
        notes.append(Note("synthetic_rows", message, "verdict"))
    return is_case, notes


def name_rows(X: Features, rows: Ints, given: Ints | None = None, n_given: int = 0) -> str:
    """Some rows by their lines in the file, their index or their positions.

    Where `X` is part of the user's table of `n_given` rows, `given` holds its positions there.
    """
    shown, more = rows[:MOST_NAMED], f" and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
    what, names = "position" + "s" * (len(rows) > 1), shown if given is None else given[shown]
    if isinstance(X, pd.DataFrame):
        lines = file_lines(X, shown)
        if lines is None and given is not None and np.array_equal(X.index, given):
            whole = pd.DataFrame(index=pd.RangeIndex(n_given))
            whole.attrs = X.attrs
            lines = file_lines(whole, names)
        if lines is not None:
            what, names = "line" + "s" * (len(rows) > 1), lines
        elif X.index.dtype.kind in "iuM" and X.index.name is None and X.index.is_unique:  # others may be personal
            what, names = "index", X.index[shown].astype(str).to_numpy()
    return f"{what} {', '.join(map(str, names))}{more}"


def code_words(codes: list[float]) -> str:
    return " or ".join(f"{code:.10g}" for code in codes)


def _summaries(X: Features, vectors: Mapping[str, Array]) -> Ints:
    if not is_frame(X) or file_lines(X, []) is not None:  # a file's were left out as it was read
        return np.arange(0)
    frame = as_pandas(X).copy(deep=False)
    frame.attrs, frame.columns = {}, pd.RangeIndex(frame.shape[1])
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    frame.index = pd.RangeIndex(len(frame))
    for values in (*vectors.values(), *(level for level in levels if level.dtype.kind == "O")):
        frame[frame.shape[1]] = values
    for at in np.flatnonzero(frame.dtypes == np.dtype(object)).tolist():
        frame[at] = frame[at].infer_objects()  # a row that mixes a label with numbers makes objects of them all
    return summary_rows(frame)


def _target_codes(labels: Array, name: str, notes: list[Note]) -> list[float]:
    """The codes to leave out. Leaving out real values would flatter the score, so only customary ones are."""
    codes = codes_in(labels)
    if codes and len(np.unique(labels)) - len(codes) < 4:
        codes = [code for code in codes if not 0 < code <= 9]  # three digits may be three classes
    if not codes:
        return []
    rest = labels[~np.isin(labels, codes)]
    found = (
        f"`{name}` is {code_words(codes)} in {counted(len(labels) - len(rest), 'row')}, far from the rest "
        f"({rest.min():.3g} to {rest.max():.3g})"
    )
    if codes == [0]:
        notes.append(Note("far_zeros", f"{found}. If 0 stands for missing, blank it and run again.", "verdict"))
        return []
    if not all(is_customary(code) or code in (7, 8) for code in codes):
        raise InputError(f"{found}. If that stands for missing, blank it (--missing). If it is real, give {AS_IS}.")
    notes.append(Note("coded_target", f"{found}, so it was taken as missing. {AS_IS} keeps such rows.", "changed"))
    return codes


def _made_up(X: Features, labelled: Ints, labels: Array) -> Ints:
    if sparse.issparse(X) or len(X.shape) != 2 or len(pd.unique(labels[: 100 * MANY_CLASSES])) > MANY_CLASSES:
        return np.arange(0)
    classes = np.full(X.shape[0], -1)
    classes[labelled] = pd.factorize(labels)[0]
    return interpolated_rows(Table(X), classes) if 0 < classes.max() < MANY_CLASSES else np.arange(0)
