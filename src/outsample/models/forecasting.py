"""The further candidates that `time` brings: each family with the trend and season, and the last values."""

from dataclasses import replace

from sklearn.pipeline import Pipeline

from outsample.core.dataset import Dataset
from outsample.core.features import column_names
from outsample.models.columns import Columns
from outsample.models.grid import Grid
from outsample.models.last_value import LastValue
from outsample.models.traits import traits_of

SUFFIX = "+trend"


def plain_family(family: str) -> str:
    """The same family without the trend. The last values are kinds of baseline."""
    return "baseline" if family.startswith("last-") else family.removesuffix(SUFFIX)


def seeing_time(data: Dataset) -> Dataset | None:
    """The data with its times among the columns in use, if it is to be tried both ways."""
    line = data.timeline
    if line is None or not line.optional or line.column not in data.left_out:
        return None
    return replace(data, left_out=tuple(name for name in data.left_out if name != line.column))


def with_and_without_time(plain: list[Grid], seeing: list[Grid], thrifty: bool) -> list[Grid]:
    """When `thrifty`, a costly family is tried only with the times. It is made of trees, which can ignore them."""
    kept = [grid for grid in plain if not (thrifty and traits_of(grid.estimator).costly)]
    timed = (grid for grid in seeing if grid.name != "baseline")
    return kept + [
        replace(grid, name=f"{grid.name}{SUFFIX}", words=f"{grid.words} with trend and season") for grid in timed
    ]


def last_value_grids(data: Dataset) -> list[Grid]:
    """The same guesses as `metrics.baseline` makes for a series, as models that can be chosen."""
    line = data.timeline
    if line is None or line.column is None or data.task != "regression":
        return []
    calendar = line.calendar
    others = tuple(name for name in column_names(data.X) if name != line.column and name not in line.keys)
    columns = Columns(others, words=line.keys, trends=(line.column,) * calendar.dated)
    return [
        Grid(
            Pipeline(
                [("columns", columns), ("model", LastValue(period, calendar.dated, calendar.origin, calendar.step))]
            ),
            name="last-value" if period == 1 else f"last-season-{period}",
            words=line.guess_words(period),
        )
        for period in (1, *line.seasons)
    ]
