"""Write CSV that is safe to open in a spreadsheet."""

import os
import re
from typing import IO

import pandas as pd

from outsample.core.errors import InputError

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# A spreadsheet set to another separator starts a new cell here, whatever the quotes say.
_INNER_FORMULA = re.compile(r"(?<=[;\t\r\n])(?=[ \"]*(?:[=@]|[+\-][^\s;]*[(|!]))")


def write_csv(frame: pd.DataFrame, file: str | os.PathLike[str] | IO[str]) -> None:
    """Write a frame as UTF-8 CSV, without its index.

    Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers are unchanged.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table to write.
    file : path or text stream
        Where to write it.
    """
    safe = pd.DataFrame({place: _defused_column(column) for place, (_, column) in enumerate(frame.items())})
    try:
        safe.to_csv(file, index=False, header=[_defused(str(name)) for name in frame], lineterminator="\n")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror or error}. Choose another place.") from error


def _defused_column(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    return column if column.dtype.kind in "biufmM" else column.astype(object).map(_defused)


def _defused(cell: object) -> object:
    if not isinstance(cell, str) or _NEGATIVE_NUMBER.fullmatch(cell):
        return cell
    # The csv module does not quote a lone carriage return, which would start a new row.
    text = _INNER_FORMULA.sub("'", re.sub(r"\r\n?", "\n", cell))
    return "'" + text if _FORMULA.match(text) else text
