"""Read a Parquet file."""

from typing import Any

import numpy as np

from outsample.core.errors import InputError
from outsample.reading import limits
from outsample.reading.grid import Column, Grid, exceeds_floats
from outsample.reading.options import Options, Style
from outsample.reading.source import Content

_INDEX = "__index_level_"  # how pandas stores an index that has no name


def is_parquet(data: Content) -> bool:
    return data[:4] == b"PAR1" and (data[-4:] == b"PAR1" or b"\0" in data[:100])


def read_parquet(data: bytes, options: Options) -> Grid:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError as error:
        raise InputError("Parquet needs pyarrow. Run `pip install outsample[parquet]`.") from error
    try:
        _require_size(pq.read_metadata(pa.BufferReader(data)), len(data))
        table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=_text_columns(data)).read()
        table.validate(full=True)
        index_first = sorted(range(table.num_columns), key=lambda at: not table.field(at).name.startswith(_INDEX))
        table = table.select(index_first)
        names = ["" if name.startswith(_INDEX) else name.strip() for name in table.column_names]
        columns = [_column(cells, options.keeps_text(name)) for name, cells in zip(names, table, strict=True)]
        verbatim = [_column(cells, True) for cells in table] if options.verbatim else []
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError("It is a damaged Parquet file. Copy or save it again.") from error
    zones = (getattr(kind, "tz", None) for kind in table.schema.types)
    styles = {name: Style(zone=zone) for name, zone in zip(names, zones, strict=True) if zone}
    return Grid(names, columns, np.arange(table.num_rows) + 1, styles=styles, verbatim=verbatim)


def _require_size(metadata: Any, packed: int) -> None:
    groups = [metadata.row_group(place) for place in range(metadata.num_row_groups)]
    limits.require_shape(sum(group.num_rows for group in groups), metadata.num_columns)
    unpacked = sum(group.total_byte_size for group in groups)
    cells = sum(group.num_rows * group.num_columns for group in groups)
    limits.require_within(max(unpacked, cells), limits.unpacked_limit(packed), "bytes unpacked")


def _text_columns(data: bytes) -> list[str]:
    """These are read as dictionaries, so that a long text in every row is held once."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pq.ParquetFile(pa.BufferReader(data)).schema
    return [column.path for column in schema if column.physical_type == "BYTE_ARRAY"]


def _column(cells: Any, as_text: bool) -> Column:
    import pyarrow as pa

    if pa.types.is_dictionary(cells.type):
        cells = cells.combine_chunks()
        labels = np.array([*map(_as_text, cells.dictionary.to_pylist()), ""], object)
        return labels[cells.indices.cast(pa.int64()).fill_null(-1).to_numpy()]
    if not as_text:
        if pa.types.is_floating(cells.type) or pa.types.is_decimal(cells.type):
            return cells.cast(pa.float64(), safe=False).to_numpy()
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            return cells.cast(pa.timestamp("us"), safe=False).to_numpy()
        if pa.types.is_integer(cells.type) and not exceeds_floats(cells.to_numpy()):
            return cells.cast(pa.int64()).to_numpy()
    return np.array([_as_text(cell) for cell in cells.to_pylist()], object)


def _as_text(cell: object) -> str:
    return "" if cell is None else cell.decode(errors="backslashreplace") if type(cell) is bytes else str(cell)
