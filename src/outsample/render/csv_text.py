"""Write CSV that is safe to open in a spreadsheet, and to print."""

import os
import re
from contextlib import nullcontext
from typing import IO

import numpy as np
import pandas as pd

from outsample.core.errors import InputError
from outsample.render.text import printable

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
# A signed number as any country writes it, with its unit, or a dash for a blank. None can call or refer to anything.
_SIGNED = re.compile(
    r" *(?:-+|-inf|[+-][$€£¥]?[.,]?\d[\d.,'’ \xa0\u202f]*(?:[eE][+-]?\d+)?(?:[%‰$€£¥]|°[CF]?|(?<= )[^\W\d_]+)?) *"
)
# A spreadsheet set to another separator starts a new cell here, whatever the quotes say.
_INNER_FORMULA = re.compile(r"(?<=[;\t\r\n])(?=[ \"]*(?:[=@]|[+\-][^\s;]*[(|!]))")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_HARMLESS = bytes(range(32, 127)).translate(None, b'=+@;"')
_NEEDS_QUOTES = re.compile('[,"\n]')


def write_csv(frame: pd.DataFrame, file: str | os.PathLike[str] | IO[str]) -> None:
    """Write a frame as UTF-8 CSV, without its index.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, and a control character, which could
    act on a terminal, is spelt out. Numbers are unchanged.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table to write.
    file : path or text stream
        Where to write it.
    """
    header = [[_written(str(name))] for name in frame]
    columns = [_cells(column) for _, column in frame.items()]
    try:
        with (
            open(file, "w", encoding="utf-8", newline="")
            if isinstance(file, str | os.PathLike)
            else nullcontext(file) as stream
        ):
            for part in (header, columns):  # joining is several times as fast as the csv module
                stream.writelines((line or '""') + "\n" for line in map(",".join, zip(*part, strict=True)))
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror or error}. Choose another place.") from error


def _cells(column: pd.Series) -> list[str]:
    if column.dtype == np.float64:
        return [repr(cell) if cell == cell else "" for cell in column.tolist()]
    is_text = pd.api.types.infer_dtype(column, skipna=False) == "string" and column.dtype == object
    cells = (column if is_text else column.astype(str).where(column.notna(), "")).tolist()
    if _are_plain(cells):
        return cells
    written = {cell: _written(cell) for cell in set(cells)}
    return [written[cell] for cell in cells]


def _are_plain(cells: list[str]) -> bool:
    """A quick look at all the cells together, which clears most columns of words, dates and numbers."""
    text = ",".join(["", *cells]).encode(errors="replace")
    if text.translate(None, _HARMLESS) or text.count(b",") > len(cells):
        return False
    if b",-" not in text and b" -" not in text:
        return True
    signs_only = text.count(b"-") == text.count(b",-") + text.count(b"e-")
    return signs_only and not text.translate(None, b"0123456789.,e-")


def _written(cell: str) -> str:
    text = _defused(cell)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _defused(cell: str) -> str:
    if _SIGNED.fullmatch(cell):
        return cell
    # To some programs a lone carriage return starts a new row, even inside quotes.
    text = _CONTROL.sub(lambda match: printable(match[0]), re.sub(r"\r\n?", "\n", cell))
    text = _INNER_FORMULA.sub("'", text)
    return "'" + text if _FORMULA.match(text) else text
