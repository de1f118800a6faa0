"""`outsample predict`."""

import io
import sys
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

import outsample
from outsample.cli.options import READING, File, Reading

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

    Parameters
    ----------
    level
        The chance that a row's interval or set holds the truth.
    out
        A new file for the predictions. By default they are printed.
    overwrite
        Replace that file.
    """
    from outsample.cli.output import tell
    from outsample.cli.prediction_table import with_predictions
    from outsample.cli.runs import read_like_training
    from outsample.core.placing import require_free_file, write_file
    from outsample.reading.options import Options
    from outsample.reading.table import read_verbatim
    from outsample.render.csv_text import write_csv

    if out is not None:
        require_free_file(out, overwrite)
    selection = outsample.load(run, trust=trust)
    table, content = read_like_training(selection, file, reading)
    as_written = read_verbatim(content, table.columns, Options.checked(**asdict(reading)))
    rows, remarks = with_predictions(selection, table, as_written, level)
    for remark in [*(note["message"] for note in table.attrs["notes"]), *remarks]:
        tell(remark)
    write_csv(rows, text := io.StringIO())
    if out is None:
        sys.stdout.buffer.write(text.getvalue().encode())  # UTF-8, whatever the terminal's encoding
    else:
        write_file(out, text.getvalue().encode(), overwrite)
