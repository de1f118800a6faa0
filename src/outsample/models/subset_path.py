"""The least-squares fit on the best subset of each size."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from outsample.core.arrays import Floats, Ints
from outsample.core.errors import InputError, listing, require_choice, require_count
from outsample.core.features import Features, column_names
from outsample.core.notes import counted
from outsample.metrics.information import CRITERIA, criteria_columns, smoother_fit
from outsample.models.subset_search import search_subsets
from outsample.models.subset_terms import Term, Terms, as_table, read_terms

MOST_COLUMNS = 40
MOST_CODED_COLUMNS = 300
RANK_CUTOFF = 1e-9  # on columns of equal length


@dataclass(frozen=True, eq=False)
class SubsetFit:
    """Least squares on some terms. `means` and `coefficients` follow their coded columns."""

    terms: list[Term]
    means: Floats
    coefficients: Floats
    intercept: float
    rss: float
    rank: int

    @property
    def columns(self) -> list[Hashable]:
        return [term.name for term in self.terms]

    def predict(self, frame: pd.DataFrame) -> Floats:
        """A blank, or a level that was never seen, counts as the training rows' mean."""
        coded = np.hstack([term.read(frame) for term in self.terms])
        return self.intercept + np.where(np.isnan(coded), self.means, coded) @ self.coefficients


@dataclass(frozen=True, eq=False)
class SubsetPath:
    """`fits[k - 1]` has k terms. `y` is the target in the complete rows, and `constant` the columns left out."""

    fits: list[SubsetFit]
    y: Floats
    constant: list[Hashable]
    collinear: bool
    given_variance: float | None

    @cached_property
    def noise_variance(self) -> float:
        """Unless given, that of the fit on all columns."""
        full, n = self.fits[-1], len(self.y)
        return self.given_variance or full.rss / (n - full.rank - 1)

    @cached_property
    def criteria(self) -> pd.DataFrame:
        n = len(self.y)
        fits = [smoother_fit(fit.rss / n, self.y, fit.rank + 1) for fit in self.fits]
        return criteria_columns(fits, n, self.noise_variance)

    def pick(self, size: int | None, criterion: str) -> SubsetFit:
        require_choice("criterion", criterion, CRITERIA)
        if size is not None:
            require_count("`size`", size, 1)
            if size > len(self.fits):
                raise InputError(f"`size` is {size}, but only {counted(len(self.fits), 'column')} can be used.")
            return self.fits[size - 1]
        # A subset that fits exactly has no likelihood, and nothing larger can be better.
        exact = self.criteria["log_likelihood"].isna()
        if not exact.any() and self.criteria[criterion].isna().all():
            raise InputError(f"There are too few rows for `{criterion}`. Use another criterion.")
        return self.fits[int(exact.idxmax() if exact.any() else self.criteria[criterion].idxmin())]


def subset_path(
    X: Features, y: Floats, ignore: Collection[Hashable], noise_variance: float | None = None
) -> SubsetPath:
    """Search the rows that have no blank, so that every subset is fitted to the same rows."""
    count = sum(name not in ignore for name in column_names(X))
    if not count:
        raise InputError(f"No column is left to choose from without {listing(ignore)}. Add columns that vary.")
    if count > MOST_COLUMNS:
        raise InputError(
            f"An exact search takes at most {MOST_COLUMNS} columns, and there are {count:,}. "
            "Drop some, or use the lasso."
        )
    found = read_terms(as_table(X), ignore)
    _require_room(found)
    coded = np.column_stack([found.matrix, y[found.complete]])
    means = coded.mean(axis=0)
    triangle = np.asarray(np.linalg.qr(coded - means, mode="r"))
    owners = np.repeat(np.arange(len(found.terms)), [term.width for term in found.terms])
    subsets = search_subsets(triangle, owners)
    fits = [_fit(found.terms, chosen, owners, triangle, means) for chosen in subsets.terms]
    return SubsetPath(fits, coded[:, -1].copy(), found.constant, subsets.collinear, noise_variance)


def _require_room(found: Terms) -> None:
    n, width = int(found.complete.sum()), sum(term.width for term in found.terms)
    if n > 1 and not width:
        raise InputError(f"Every column is constant or empty: {listing(found.constant)}. Add columns that vary.")
    widest = max(found.terms, key=lambda term: term.width, default=None)
    levels = f" `{widest.name}` has {widest.width + 1:,} levels." if widest and widest.width > 1 else ""
    if n < width + 2:
        rows = "rows" if found.complete.all() else "rows without a blank"
        raise InputError(
            f"Best subsets need more {rows} (n_samples={n}) than coefficients ({width + 1:,}).{levels} "
            "Drop some columns, or use the lasso."
        )
    if width > MOST_CODED_COLUMNS:
        raise InputError(
            f"The columns need {width:,} coefficients and the limit is {MOST_CODED_COLUMNS}.{levels} "
            "Merge levels or drop columns."
        )


def _fit(terms: list[Term], chosen: Ints, owners: Ints, triangle: Floats, means: Floats) -> SubsetFit:
    """Refit from the R factor, which keeps digits that the search's Gram matrix loses."""
    columns = np.flatnonzero((owners[:, None] == chosen).any(axis=1))
    design, target = triangle[:, columns], triangle[:, -1]
    lengths = np.linalg.norm(design, axis=0)
    solution, _, rank, _ = np.linalg.lstsq(design / lengths, target, rcond=RANK_CUTOFF)
    coefficients = solution / lengths
    residuals, intercept = target - design @ coefficients, means[-1] - means[columns] @ coefficients
    picked = [terms[at] for at in chosen]
    return SubsetFit(picked, means[columns], coefficients, float(intercept), float(residuals @ residuals), int(rank))
