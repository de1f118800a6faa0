"""`outsample compare`."""

from typing import TYPE_CHECKING, Any, Literal

import outsample
from outsample.cli.options import READING, SCORING, File, Json, Reading, Scoring
from outsample.core.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd


def run(
    file: File,
    /,
    *,
    predictions: tuple[str, ...] = (),
    require: str | None = None,
    margin: float | None = None,
    unknown: Literal["stop", "wrong"] = "stop",
    task: Literal["classification", "regression"] | None = None,
    json: Json = False,
    scoring: Scoring = SCORING,
    reading: Reading = READING,
) -> None:
    """Compare models that were made elsewhere, from a table of their predictions.

    Parameters
    ----------
    predictions
        The models' columns, separated by commas. For a column of probabilities for each class, such as net_cat and
        net_dog, give the start of their names: net.
    require
        A gate for a CI job: exit with 1 unless this model is shown to beat every other.
    margin
        With --require, it is enough to be shown no more than this much worse than every other.
    unknown
        Whether a predicted label that is blank or no class stops the command, or counts as wrong.
    task
        By default it is guessed from the target and the predictions.
    """
    from outsample.cli.arguments import read, scoring_arguments, split_names
    from outsample.cli.output import Gate, conclude
    from outsample.core.features import find_column

    if margin is not None and require is None:
        raise InputError("--margin needs --require, to name the model that is to pass.")
    table = read(file, reading)
    if scoring.target is None or not predictions:
        raise InputError(
            "Name the true values with --target, and the models' columns with --predictions. "
            f"The columns are {listing(table.columns, 30)}."
        )
    arguments, columns = scoring_arguments(scoring, table), list(table.columns)
    for role in ("y", "groups", "time", "sample_weight"):
        if arguments.get(role) not in (None, "none"):
            arguments[role] = table[find_column(columns, arguments[role])]
    arguments["by"] = {name: table[name] for name in arguments.get("by", ())} or None
    models = dict(_model(table, name.strip()) for entry in predictions for name in split_names(entry, columns))
    if arguments["y"].name in models:
        raise InputError(f"`{arguments['y'].name}` is the target, so it cannot also be a model's predictions.")
    if require is not None and len(models) < 2:
        raise InputError("--require compares models, so --predictions must name at least two.")
    required = None if require is None else str(find_column(list(models), require))
    result, gate = outsample.compare(models, **arguments, unknown=unknown, task=task), None
    if required is not None:
        unbeaten = result.unbeaten(required, margin or 0.0)
        claim = f"to be within {margin:g} of, or better than," if margin else "to beat"
        others = listing(unbeaten) or "every other model"
        gate = Gate(not unbeaten, f"`{required}` is {'not ' * bool(unbeaten)}shown {claim} {others}")
    conclude(result, scoring, gate, json)


def _model(table: "pd.DataFrame", name: str) -> tuple[str, Any]:
    """Its own column or, failing that, the columns that add a class label to its name."""
    from outsample.core.features import find_column

    start = f"{name}_".casefold()
    by_class = {own: own[len(start) :] for own in table.columns if own.casefold().startswith(start)}
    if len(by_class) > 1 and name.casefold() not in (own.casefold() for own in table.columns):
        return name, table[list(by_class)].rename(columns=by_class)
    found = find_column(list(table.columns), name)
    return str(found), table[found]
