"""`outsample report`."""

from pathlib import Path

import outsample
from outsample.cli.predict import Run


def run(run: Run, /, *, out: str | None = None, overwrite: bool = False, thorough: bool = False) -> None:
    """Write a saved run's HTML report. The model is not loaded.

    Parameters
    ----------
    out
        A new file for the report. By default the run's own report.html is written afresh.
    overwrite
        Replace that file.
    thorough
        Insist on the learning curve and the shuffle test. They are included whenever `select --thorough` ran them.
    """
    from outsample.render.text import printable
    from outsample.runs.folder import REPORT

    selection = outsample.load(run)
    if thorough:
        selection.thorough()  # says so when the run lacks them
    place = Path(run, REPORT) if out is None else out
    selection.report(place, thorough=selection.is_thorough, overwrite=overwrite or out is None)
    print(printable(place))
