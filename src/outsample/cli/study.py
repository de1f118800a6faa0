"""Running one study on one file."""

from collections.abc import Callable
from typing import Any

from outsample.cli.arguments import data_arguments, fitting_arguments, read, workers
from outsample.cli.options import Columns, Fitting, Reading
from outsample.cli.output import show
from outsample.render.result import Result

# Hundreds of resamples would take too long with forests and boosting.
QUICK_MODELS = "linear,knn"


def show_study(
    study: Callable[..., Result],
    file: str,
    options: tuple[Columns, Fitting, Reading],
    as_json: bool,
    arguments: dict[str, Any],
    default_models: str = QUICK_MODELS,
) -> None:
    columns, fitting, reading = options
    data = data_arguments(read(file, reading), columns)
    with workers(fitting):
        show(study(**data, **fitting_arguments(fitting, default_models), **arguments), as_json)
