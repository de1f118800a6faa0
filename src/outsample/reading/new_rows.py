"""New rows for a model, from any container or file, read by the description of its training columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from outsample.core.arrays import Ints
from outsample.core.errors import InputError
from outsample.core.features import Features, as_features, as_pandas, is_frame, matching_names
from outsample.core.notes import Note
from outsample.reading.columns import typed
from outsample.reading.conforming import Origin, conformed
from outsample.reading.description import Description, without_attrs, zones_of
from outsample.reading.grid import Grid, is_text
from outsample.reading.lines import file_lines
from outsample.reading.margins import blank_rows, without_margins
from outsample.reading.names import with_names
from outsample.reading.options import Options
from outsample.reading.source import Source, load
from outsample.reading.table import naming, read_cases, read_grid


def as_table(X: Any, names: Sequence[Hashable] | None, width: int | None) -> Features:
    """A table of any container. A Series, a dict of single values or a flat list may be one row."""
    if isinstance(X, tuple) and hasattr(X, "_asdict"):
        X = X._asdict()
    if isinstance(X, pd.Series) and names and list(names) != [0] and not set(names).isdisjoint(X.index):
        attrs, X = X.attrs, pd.DataFrame([X.to_numpy()], columns=X.index).infer_objects()
        X.attrs = attrs
    elif isinstance(X, Mapping) and not any(map(pd.api.types.is_list_like, X.values())):
        X = pd.DataFrame([dict(X)])
    elif isinstance(X, list | tuple) and X and (isinstance(X[0], Mapping) or hasattr(X[0], "_asdict")):
        X = pd.DataFrame([row._asdict() if hasattr(row, "_asdict") else row for row in X])
    elif isinstance(X, pd.Series | list | tuple | np.ndarray) and _is_flat(X) and len(X) == width != 1:
        X = [list(X)]
    return as_features(X)


def _is_flat(X: Any) -> bool:
    return (
        not any(map(pd.api.types.is_list_like, X[:1]))
        if isinstance(X, list | tuple)
        else X.ndim == 1 and not X.dtype.names
    )


def as_described(X: Features, description: Description, origin: Origin | None = None) -> Features:
    """The table with each described column as it was in training. It is `X` itself if nothing has to change."""
    is_text = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind not in "biuf"
    if not description.names or not (is_frame(X) or is_text):
        return X
    frame = as_pandas(X)
    found = matching_names(list(frame.columns), description.names)
    own = {theirs: name for name, theirs in found.items()}
    renamed = without_attrs(frame).set_axis([own.get(name, name) for name in frame.columns], axis="columns")
    changes = conformed(renamed, description, origin or _origin(X))
    if not changes:
        return X
    changed = pd.DataFrame({found[name]: column.array for name, column in changes.items()}, index=frame.index)
    result = pd.concat([without_attrs(frame).drop(columns=list(changed.columns)), changed], axis="columns")
    if is_text:
        return result[frame.columns].to_numpy(object)
    result = result[frame.columns]
    result.attrs = _marked(frame.attrs, description, found)
    return result


def _marked(attrs: Mapping[Any, Any], description: Description, found: Mapping[Hashable, Hashable]) -> dict[Any, Any]:
    """`attrs` that say that the columns are now as in training, so that reading them again changes nothing."""
    written = attrs.get("written", {})
    styles = written.get("columns", {}) | {theirs: description.column(name).style for name, theirs in found.items()}
    missing = sorted({*written.get("missing", []), *description.missing})
    written = written | {"columns": {name: style for name, style in styles.items() if style}, "missing": missing}
    return {**attrs, "written": written}


def _origin(X: Features) -> Origin:
    written = X.attrs.get("written") if isinstance(X, pd.DataFrame) else None
    styles = (written or {}).get("columns", {}) | zones_of(X)
    lines = file_lines(X, np.arange(X.shape[0])) if written else None
    by_name = {str(name).strip().casefold(): style for name, style in styles.items()}
    return Origin(rows=lines, styles=by_name, was_read=written is not None)


@dataclass(frozen=True, eq=False)
class NewRows:
    """Every row of a file as it was `written`, and the `table` of those that are cases, which lie at `places`."""

    written: pd.DataFrame
    table: pd.DataFrame
    places: Ints
    notes: list[Note]


def read_new_rows(path: Source, options: Options, description: Description) -> NewRows:
    """Rows to predict. None is lost, and columns that the model does not read are not interpreted."""
    notes: list[Note] = []
    with naming(path):
        options = replace(_expecting(options, [description]), verbatim=True)
        whole = read_grid(load(path), options, notes)
        gaps = list(whole.empty_lines)
        kept = np.isin(whole.rows, without_margins(whole, notes).rows)
        kept[blank_rows(whole)], kept[gaps] = True, False
        kept[_padding(whole)] = False
        grid = whole.without_rows(np.flatnonzero(~kept))
        if not len(grid.rows):
            raise InputError("It has no rows of data.")
        grid = with_names(grid, options, notes)
        used = set(matching_names(grid.names, description.names).values())
        if any(isinstance(name, str) for name in description.names) or len(used) == len(description.names) > 0:
            grid = grid.without_columns(at for at, name in enumerate(grid.names) if name not in used)
        table = _typed_as(grid, options, notes, [description])
    verbatim = with_names(replace(whole, columns=whole.verbatim).without_rows(gaps), options, [])
    written = pd.DataFrame(np.column_stack(verbatim.columns), columns=verbatim.names, dtype=object)
    return NewRows(written, table, np.searchsorted(verbatim.rows, grid.rows), notes)


def _padding(grid: Grid) -> slice:
    """The rows of bare delimiters that a spreadsheet leaves below a table of several columns."""
    end = len(grid.rows)
    while len(grid.verbatim) > 1 and end > 1 and not any(column[end - 1] for column in grid.verbatim):
        end -= 1
    return slice(end, None)


def read_labelled_rows(path: Source, options: Options, description: Description) -> pd.DataFrame:
    """Cases to test or refit a model on: as from `read_table`, with its columns and target as in training."""
    both = [description, *filter(None, [description.target])]
    return read_cases(path, _expecting(options, both), partial(_typed_as, descriptions=both))


def _expecting(options: Options, descriptions: list[Description]) -> Options:
    """Only plain numbers are left to the parser, and not even those if their decimal mark was a comma."""
    columns = {str(name): column for each in descriptions for name, column in each.columns.items()}
    text = {name for name, column in columns.items() if column.kind in ("label", "other")}
    names = frozenset(str(name).strip().casefold() for name in descriptions[0].names if isinstance(name, str))
    missing = options.missing.union(descriptions[0].missing)
    return replace(
        options, text=options.text | text, missing=missing, names=names, had_commas=descriptions[0].decimal == ","
    )


def _typed_as(grid: Grid, options: Options, notes: list[Note], descriptions: list[Description]) -> pd.DataFrame:
    known = {name for each in descriptions for name in matching_names(grid.names, each.names).values()}
    places = [at for at, name in enumerate(grid.names) if name in known]
    others = typed(grid.without_columns(places), options, notes)
    cells = {
        name: pd.Series(cells, dtype=object) if is_text(cells) else cells
        for name, cells in zip(grid.names, grid.columns, strict=True)
    }
    table = pd.DataFrame(cells | dict(without_attrs(others).items()))
    styles = {name.casefold(): style for name, style in grid.styles.items()}
    origin = Origin(options, grid.rows, styles, grid.marks, grid.delimiter, notes, was_read=True)
    table.attrs = others.attrs
    for description in descriptions:
        table = as_described(table, description, origin)
        table.attrs = _marked(table.attrs, description, matching_names(grid.names, description.names))
    return table
