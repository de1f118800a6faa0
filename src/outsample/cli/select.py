"""`outsample select`."""

from dataclasses import replace
from typing import Literal

import outsample
from outsample.cli.options import (
    COLUMNS,
    FITTING,
    READING,
    By,
    Columns,
    Costs,
    Cv,
    File,
    Fitting,
    Json,
    Reading,
    Rule,
    Threshold,
)
from outsample.core.errors import InputError


def run(
    file: File = "",
    /,
    *,
    example: str | None = None,
    cv: Cv = "auto",
    rule: Rule = "best",
    interval: Literal["corrected", "wald", "corrected-t", "conservative-z", "nested"] = "corrected",
    test: str | None = None,
    threshold: Threshold = None,
    costs: Costs = None,
    by: By = (),
    race: bool = False,
    level: float = 0.95,
    out: str | None = None,
    overwrite: bool = False,
    thorough: bool = False,
    checkpoint: str | None = None,
    json: Json = False,
    columns: Columns = COLUMNS,
    fitting: Fitting = FITTING,
    reading: Reading = READING,
) -> None:
    """Choose a model for a table and say how well it will do on new cases.

    Parameters
    ----------
    example
        A bundled table in place of a file: mangoes, breast_cancer, diabetes, digits, iris or wine.
    interval
        The method behind the interval.
    test
        A fraction or number of rows to lock away, or a second file. They are scored once, for the winner.
    race
        Drop a candidate once the folds so far show it to be worse. It saves time on large grids of slow models.
    level
        The confidence level of the interval.
    out
        A new folder for the run and its report.html. If the command is interrupted, the same command resumes.
    overwrite
        Replace the run in that folder.
    thorough
        Add the learning curve and the shuffle test, which repeats the whole selection many times.
    checkpoint
        A file that keeps finished fits. With --out there is one by default, until the run is saved.
    """
    from outsample.cli.arguments import (
        data_arguments,
        decision_arguments,
        fitting_arguments,
        parse_number,
        read,
        workers,
    )
    from outsample.cli.examples import load_example
    from outsample.cli.runs import checkpoint_for, finish, read_like, require_new_folder

    if bool(file) == (example is not None):
        raise InputError("Give either a file, as in `outsample select data.csv --target outcome`, or --example.")
    require_new_folder(out, overwrite, checkpoint)
    table, target = (read(file, reading), None) if example is None else load_example(example)
    arguments = data_arguments(table, replace(columns, target=columns.target or target)) | fitting_arguments(fitting)
    arguments |= {"cv": parse_number(cv), "rule": rule, "race": race} | decision_arguments(table, by, threshold, costs)
    if "by" in arguments:  # as values, so that a column can be dropped and still give the subgroups
        arguments["by"] = {name: table[name] for name in arguments["by"]}
    if test is not None:
        size = parse_number(test)
        arguments["test"] = (read_like(table, test, reading), arguments["y"]) if isinstance(size, str) else size
    with workers(fitting), checkpoint_for(out, checkpoint) as kept:
        selection = outsample.select(**arguments, interval=interval, confidence_level=level, checkpoint=kept)
        finish(selection, out, overwrite=overwrite, thorough=thorough, as_json=json)
