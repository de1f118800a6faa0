"""`outsample refit`."""

from itertools import count
from pathlib import Path

import outsample
from outsample.cli.options import READING, File, Json, Reading
from outsample.cli.predict import Run, Trust


def run(
    run: Run,
    file: File,
    /,
    *,
    out: str | None = None,
    overwrite: bool = False,
    target: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    jobs: int | None = None,
    trust: Trust = (),
    json: Json = False,
    reading: Reading = READING,
) -> None:
    """Fit a saved run's chosen model again: after an upgrade of scikit-learn, or on newer rows.

    Parameters
    ----------
    out
        A new folder for the result. By default RUN is updated, and the earlier run is kept as RUN.before-refit.
    overwrite
        Replace the run in that folder. Without --out, keep no earlier run.
    target
        The column to predict, if its name has changed.
    group
        The column of groups, if its name has changed.
    time
        The column of times, if its name has changed.
    weight
        The column of weights, if its name has changed.
    jobs
        The number of cores. By default all, where that is faster.
    """
    from outsample.cli.output import tell
    from outsample.cli.runs import finish, read_like_training, require_new_folder
    from outsample.core.placing import as_path
    from outsample.runs.folder import read_folder, write_folder

    require_new_folder(out, overwrite)
    selection = outsample.load(run, trust=trust)
    table = read_like_training(selection, file, reading)
    refitted = selection.refit(table, target, groups=group, time=time, sample_weight=weight, n_jobs=jobs)
    if out is None and not overwrite:
        names = (Path(f"{as_path(run)}.before-refit{f'-{number}' * (number > 1)}") for number in count(1))
        kept = write_folder(next(name for name in names if not name.exists()), read_folder(run), overwrite=False)
        tell(f"Kept the earlier run as {kept}.")
    finish(refitted, out or run, overwrite=overwrite or out is None, thorough=False, as_json=json)
