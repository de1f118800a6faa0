"""The options that several commands share. Nothing heavy is imported here, so that help is quick."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

File = Annotated[
    str, Parameter(allow_leading_hyphen=True, help="CSV, TSV, xlsx, xls, ods or Parquet; - is standard input.")
]
Json = Annotated[bool, Parameter(help="Print the result as JSON.")]
Cv = Annotated[str, Parameter(help="auto, a number of folds, a fraction to hold out, or loo.")]
By = Annotated[tuple[str, ...], Parameter(help="Columns whose subgroups are scored too, separated by commas.")]
Costs = Annotated[
    str | None,
    Parameter(help="Of a false alarm and of a miss, such as 1,5. The score is then the mean cost of a case."),
]
Threshold = Annotated[
    str | None,
    Parameter(allow_leading_hyphen=True, help="For two classes, the probability from which a case is positive."),
]
Rule = Annotated[Literal["best", "one-se", "overlap"], Parameter(help="How the winner is picked.")]


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """
    Parameters
    ----------
    sheet
        A workbook's sheet, by name or by number from 1.
    encoding
        For text that is not UTF-8, UTF-16 or cp1252.
    delimiter
        The character between cells, tab or space.
    decimal
        The decimal mark: . or ,
    date_order
        How to read 01/02/03: dmy, mdy or ymd.
    header
        The row of column names, counted from 1, or none.
    text
        A column to keep as written. Can be repeated.
    missing
        Another way of writing a missing value. Can be repeated.
    rename_duplicates
        Keep columns that share a name.
    """

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: str | None = None
    text: tuple[str, ...] = ()
    missing: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    rename_duplicates: bool = False


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class Columns:
    """
    Parameters
    ----------
    target
        The column to predict.
    group
        The column whose rows belong together, such as a patient. "none" says that all rows are independent.
    time
        The column that orders the rows. Models are then tested on later rows only. "none" says that dates are no order.
    trend
        Whether models follow the trend and season of the --time column. By default families are tried both ways.
    weight
        The column that says how much each row counts.
    drop
        Columns to leave out, separated by commas.
    task
        By default it is guessed from the target.
    positive
        The class of interest, of two. By default 1 or True, and of other labels the rarer.
    as_is
        Keep the rows, columns and values that look like totals, identifiers or codes for missing.
    """

    target: str | None = None
    group: str | None = None
    time: str | None = None
    trend: Annotated[bool | None, Parameter(negative="--no-trend")] = None
    weight: str | None = None
    drop: tuple[str, ...] = ()
    task: Literal["classification", "regression"] | None = None
    positive: str | None = None
    as_is: bool = False


@Parameter(name="*", group="Fitting")
@dataclass(frozen=True, kw_only=True)
class Fitting:
    """
    Parameters
    ----------
    models
        Families separated by commas (baseline, linear, ridge, lasso, knn, tree, forest, boosting), auto, or
        FILE.py:NAME for models that a Python file defines. That file is run.
    metric
        Such as accuracy, roc_auc, f1, log_loss, rmse, mae or r2.
    seed
        The same seed gives the same result.
    jobs
        The number of cores. By default all, where that is faster.
    scheduler
        The address of a Dask scheduler to send the fits to.
    """

    models: str | None = None
    metric: str | None = None
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None


@Parameter(name="*", group="Scoring")
@dataclass(frozen=True, kw_only=True)
class Scoring:
    """
    Parameters
    ----------
    target
        The column of true values. For a saved run, by default the one that it was trained on.
    metric
        Such as accuracy, roc_auc, sensitivity, log_loss, rmse, mae or r2.
    group
        The column whose rows belong together, such as a patient. "none" says that all rows are independent.
    time
        The column that orders the rows.
    weight
        The column that says how much each row counts.
    positive
        The class of interest, of two.
    level
        The confidence level of the intervals.
    seed
        The same seed gives the same result.
    out
        A new file for an HTML report.
    overwrite
        Replace that file.
    as_is
        Keep the rows that look like totals, or whose target looks like a code for missing.
    """

    target: str | None = None
    metric: str | None = None
    by: By = ()
    threshold: Threshold = None
    costs: Costs = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    positive: str | None = None
    as_is: bool = False
    level: float = 0.95
    seed: int = 0
    out: str | None = None
    overwrite: bool = False


# Defaults for a command's signature.
READING, COLUMNS, FITTING, SCORING = Reading(), Columns(), Fitting(), Scoring()
