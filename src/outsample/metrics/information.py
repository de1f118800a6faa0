"""Cp, GCV, AIC, AICc, BIC and the BIC posterior, from what is known of each fit."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from outsample.core.arrays import Floats

CRITERIA = {"cp": "Cp", "gcv": "GCV", "aic": "AIC", "aicc": "AICc", "bic": "BIC"}
COLUMNS = ("df", "log_likelihood", "train", "optimism", "cp", "gcv", "aic", "aicc", "bic", "posterior")
EXACT_FIT = 1e-22  # a mean squared error this small, relative to the target's variance, is rounding
NO_NOISE = "no candidate leaves enough residual degrees of freedom to estimate the noise, so Cp needs `noise_variance`"
UNLIKE = "the candidates' likelihoods are of different things, so there is no posterior"


@dataclass(frozen=True)
class Fit:
    """One model fitted on all rows. NaN marks what does not apply, and `missing` says why.

    Attributes
    ----------
    train : the mean squared error, or the error rate.
    df : the parameters that the likelihood is charged for.
    smoother_df : the trace of the smoother, for a fit whose optimism follows from it and the noise variance.
    residual_df : the expected residual sum of squares of such a fit, in units of the noise variance.
    measure : what the likelihood is of. Only likelihoods of the same thing can be compared.
    caution : what the reader should know about this fit, to follow "the model".
    local : whether it averages neighbours.
    """

    train: float = math.nan
    df: float = math.nan
    log_likelihood: float = math.nan
    optimism: float = math.nan
    smoother_df: float = math.nan
    residual_df: float = math.nan
    measure: Hashable = None
    missing: tuple[str, ...] = ()
    caution: str | None = None
    simulated: bool = False
    local: bool = False

    @property
    def needs_simulation(self) -> bool:
        """Whether it was fitted, but no formula gives its optimism."""
        return math.isfinite(self.train) and math.isnan(self.optimism) and math.isnan(self.smoother_df)


def smoother_fit(mse: float, y: Floats, smoother_df: float, residual_df: float | None = None) -> Fit:
    """A fit with Gaussian errors, whose variance counts as one more parameter."""
    n = len(y)
    residual_df = n - smoother_df if residual_df is None else residual_df
    if residual_df < 1 or mse <= EXACT_FIT * y.var():
        reason = "it fits the rows (almost) exactly, so its likelihood has no maximum"
        return Fit(mse, smoother_df + 1, smoother_df=smoother_df, residual_df=residual_df, missing=(reason,))
    log_likelihood = -n / 2 * (math.log(2 * math.pi * mse) + 1)
    return Fit(mse, smoother_df + 1, log_likelihood, math.nan, smoother_df, residual_df, "density")


def least_biased(fits: Sequence[Fit], n: int) -> int | None:
    """The smoother whose residuals best measure the noise.

    Of one kind, that is the most flexible. Between a linear model and neighbours, df says nothing of bias, so the
    smaller variance does. A ridge fit that nearly interpolates shrinks its residuals far more than n - d allows for,
    and does not count.
    """
    usable = [at for at, fit in enumerate(fits) if fit.residual_df >= max(1, (n - fit.smoother_df) / 2)]
    usable.sort(key=lambda at: (round(fits[at].smoother_df, 9), -fits[at].train))
    most_flexible = {fits[at].local: at for at in usable}
    return min(most_flexible.values(), key=lambda at: residual_variance(fits[at], n), default=None)


def residual_variance(fit: Fit, n: int) -> float:
    return fit.train * n / (n - fit.smoother_df)


def comparable(fits: Sequence[Fit]) -> bool:
    return len({fit.measure for fit in fits if not math.isnan(fit.log_likelihood)}) <= 1


def criteria_columns(fits: Sequence[Fit], n: int, noise_variance: float, prior: Floats | None = None) -> pd.DataFrame:
    """A row for each fit, with `COLUMNS` and the reasons for what is `missing`."""
    train, df, log_likelihood, own_optimism, d = np.array(
        [(fit.train, fit.df, fit.log_likelihood, fit.optimism, fit.smoother_df) for fit in fits]
    ).T
    optimism = np.where(np.isnan(own_optimism), 2 * d * noise_variance / n, own_optimism)
    gcv = train / _positive(1 - d / n) ** 2
    aic, bic = -2 * log_likelihood + 2 * df, -2 * log_likelihood + df * math.log(n)
    aicc = aic + 2 * df * (df + 1) / _positive(n - df - 1)
    alike = comparable(fits)
    posterior = _posterior(bic, prior) if alike else np.full(len(fits), np.nan)
    gaps = {
        NO_NOISE: ~np.isnan(d) & np.isnan(optimism),
        "GCV needs more rows than degrees of freedom": ~np.isnan(d) & np.isnan(gcv),
        "AICc needs more rows than df + 1": ~np.isnan(aic) & np.isnan(aicc),
        UNLIKE: ~np.isnan(bic) & (not alike),
    }
    missing = [
        "; ".join([*fit.missing, *(reason for reason, applies in gaps.items() if applies[at])]) or None
        for at, fit in enumerate(fits)
    ]
    columns = (df, log_likelihood, train, optimism, train + optimism, gcv, aic, aicc, bic, posterior)
    return pd.DataFrame({**dict(zip(COLUMNS, columns, strict=True)), "missing": missing})


def _positive(values: Floats) -> Floats:
    return np.where(values > 1e-9, values, np.nan)


def _posterior(bic: Floats, prior: Floats | None) -> Floats:
    with np.errstate(divide="ignore"):
        log_odds = -bic / 2 + (0 if prior is None else np.log(prior))
    known, posterior = ~np.isnan(bic), np.full(len(bic), np.nan)
    if np.isfinite(log_odds).any():
        posterior[known] = softmax(log_odds[known])
    return posterior
