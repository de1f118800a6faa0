"""`outsample predict`."""

import io
import sys
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

import outsample
from outsample.cli.options import READING, File, Reading
from outsample.core.errors import InputError

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"}
OTHER_FORMATS = _WORKBOOKS | {".parquet", ".feather", ".json", ".jsonl", ".html", ".tsv", ".gz", ".zip"}

Run = Annotated[str, Parameter(help="The folder that `select --out` wrote. Use only runs that you trust.")]
Trust = Annotated[
    tuple[str, ...], Parameter(help="The full name of a class of your own that the model may use. Can be repeated.")
]


def run(
    run: Run,
    file: File,
    /,
    *,
    level: float = 0.9,
    out: str | None = None,
    overwrite: bool = False,
    trust: Trust = (),
    reading: Reading = READING,
) -> None:
    """Predict new rows with a saved run, and write them as CSV with their bounds or class probabilities.

    The column `caution` says why a row is unlike the training rows, and is empty for an ordinary one.

    Parameters
    ----------
    level
        The chance that a row's interval or set holds the truth.
    out
        A new CSV file for the predictions. By default they are printed.
    overwrite
        Replace that file.
    """
    from outsample.cli.output import tell
    from outsample.cli.prediction_table import with_predictions
    from outsample.core.placing import require_free_file, write_file
    from outsample.fitting.study import check_level
    from outsample.reading.new_rows import read_new_rows
    from outsample.reading.options import Options
    from outsample.render.csv_text import write_csv

    if out is not None and (suffix := require_free_file(out, overwrite).suffix).lower() in OTHER_FORMATS:
        raise InputError(f"Predictions are written as CSV, not as `{suffix}`. Give --out a name that ends in .csv.")
    model, level = outsample.load(run, trust=trust).fitted, check_level(level)
    new = read_new_rows(file, Options.checked(**asdict(reading)), model.columns)
    rows, remarks = with_predictions(model, new, level)
    for remark in [*new.notes, *remarks]:
        tell(remark)
    write_csv(rows, text := io.StringIO())
    if out is None:
        sys.stdout.buffer.write(text.getvalue().encode())  # UTF-8, whatever the terminal's encoding
    else:
        write_file(out, text.getvalue().encode(), overwrite)
