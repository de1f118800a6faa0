"""How large an input may be."""

from outsample.core.errors import InputError

MAX_BYTES = 8 * 2**30
MAX_ROWS = 100_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 1_000_000_000
MAX_CELL_LENGTH = 1_000_000
MAX_LINE_BYTES = 32 * 2**20
MAX_SHEET_CELLS = 20_000_000
SHEET_MEMORY = 4 * 2**30

# A small file must not stand for a vast table. Up to a floor, any ratio is accepted.
UNPACKED_RATIO, UNPACKED_FLOOR = 200, 256 * 2**20
CELLS_PER_BYTE, CELLS_FLOOR = 10, 10_000_000


def require_within(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"It is over the limit of {limit:,} {what}. Save a smaller part of it.")


def require_shape(rows: int, columns: int) -> None:
    require_within(rows, MAX_ROWS, "rows")
    require_within(columns, MAX_COLUMNS, "columns")
    require_within(rows * columns, MAX_CELLS, "cells")


def unpacked_limit(packed: int) -> int:
    return min(MAX_BYTES, max(UNPACKED_FLOOR, UNPACKED_RATIO * packed))
