"""Refuse a target in which some values are only bounds, such as `<90`."""

from typing import Any

import pandas as pd

from outsample.core.errors import InputError, listing
from outsample.core.features import find_column


def require_uncensored(X: Any, y: Any, task: str | None) -> None:
    """`read_table` blanks such cells, or keeps the column as labels, and records them in `attrs`."""
    if isinstance(X, pd.DataFrame) and "written" in X.attrs and isinstance(y, str):
        y = X[find_column(list(X.columns), y)]
    if not isinstance(y, pd.Series) or task == "classification":
        return
    bounds = y.attrs.get("written", {}).get("columns", {}).get(y.name, {}).get("censored")
    if bounds and (y.hasnans if y.dtype.kind in "iuf" else y.isin(bounds).any()):
        raise InputError(
            f"The target `{y.name}` holds {listing(bounds)}, which gives a bound and no number. Leaving those rows out "
            "would bias the model and its score, since they are the extreme ones. Write a number in their place, or "
            f"accept the bias with `--missing '{bounds[0]}'` (`missing=` of `read_table` in Python)."
        )
