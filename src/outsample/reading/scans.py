"""Quick passes over all the bytes of delimited text, for what the C parser does not report."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from outsample.reading.source import Content

Mask = NDArray[np.bool_]

_BLOCK = 2**18  # fits in the processor's cache
_LF, _CR = b"\n\r"


class Survey(NamedTuple):
    lines: int
    is_ascii: bool
    has_nul: bool


def survey(data: Content) -> Survey:
    lines, lowest = 0, 1
    has_nul = False
    for _, block in _blocks(data):
        feeds = np.count_nonzero(block == _LF)
        lines += int(max(feeds, np.count_nonzero(block == _CR)))
        if (least := int(block.view(np.int8).min())) <= 0:  # bytes beyond ASCII count as negative
            lowest, has_nul = min(lowest, least), has_nul or not block.all()
    return Survey(lines, lowest >= 0, has_nul)


def has_padded_number(data: Content, delimiter: str) -> bool:
    """Whether any cell may be a zero and more digits."""
    for _, block in _blocks(data, overlap=3):
        found = block[:-3] <= (ord(",") if delimiter == "," else ord('"'))  # or a line end, tab or space
        if delimiter != ",":
            found |= block[:-3] == ord(delimiter)
        found &= block[1:-2] == ord("0")
        found &= block[2:-1] >= ord("0")
        if found.any():
            digit = block - np.uint8(ord("0")) < 10
            in_date = block - np.uint8(ord("-")) < 3  # 01-, 01. and 01/
            if (found & digit[2:-1] & ~in_date[3:] & (block[3:] != ord(":"))).any():
                return True
    return data[-2:-1] == b"0" and data[-1:].isdigit() and data[-3:-2] in (delimiter.encode(), b"\n", b"\r")


def has_open_quote(data: Content) -> bool:
    """Whether any line has an odd number of quotes."""
    if data.find(b'"') < 0:
        return False
    seen = 0
    for _, block in _blocks(data):
        quotes = np.flatnonzero(block == ord('"'))
        if ((seen + np.searchsorted(quotes, np.flatnonzero((block == _LF) | (block == _CR)))) % 2).any():
            return True
        seen += len(quotes)
    return False


def short_lines(data: Content, start: int, suspects: Mask, delimiter: str, cells: int) -> Mask:
    """Which suspects among the rows from byte `start` have too few cells, if each row is one line."""
    short = np.zeros_like(suspects)
    if cells < 2 or not suspects.any():
        return short
    ends = [np.flatnonzero(block == _LF) + at for at, block in _blocks(data, start)]
    edges = np.concatenate([[start - 1], *ends, np.array([] if data[-1] == _LF else [len(data)], int)])
    if len(edges) == len(suspects) + 1:
        for place in np.flatnonzero(suspects & (np.diff(edges) > 1)):
            short[place] = data[edges[place] + 1 : edges[place + 1]].count(delimiter.encode()) < cells - 1
    return short


def _blocks(data: Content, start: int = 0, overlap: int = 0) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    signs = np.frombuffer(data, np.uint8)
    return ((at, signs[at : at + _BLOCK + overlap]) for at in range(start, len(signs), _BLOCK))
