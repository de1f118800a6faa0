"""Closed forms for logistic and Poisson regression, and for guessing the class shares.

A classifier's `fitted` values are its probabilities, rows x classes.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from outsample.core.arrays import Floats
from outsample.core.step import Step
from outsample.core.versions import logistic_c, logistic_intercept_scaling, logistic_is_standard, logistic_l1_ratio
from outsample.metrics.builtin import LOG_LOSS, PROBABILITY_CLIP
from outsample.metrics.information import Fit
from outsample.studies.criteria.design import Design, NoClosedForm, column_rank, link_sensitivity, multinomial_df

MOST_MULTINOMIAL_COEFFICIENTS = 3_000
COUNT_DRAWS = 4_000
ROWS_PER_DF = 10  # of the rarer class; with fewer, the coefficients are too far from normal for Efron's formula
NO_GCV = "GCV is for linear smoothers under squared error"


def logistic(step: Step, design: Design, train: float, fitted: Floats) -> Fit:
    if step["class_weight"] is not None:
        raise NoClosedForm("with `class_weight` it does not maximise the likelihood")
    X, intercept, n_classes = design.matrix, step["fit_intercept"], fitted.shape[1]
    if not logistic_is_standard(step.settings, n_classes):
        raise NoClosedForm("it does not maximise the usual likelihood of its classes")
    l1, l2 = _penalties(step)
    active = design.active(step) if l1 else np.ones((n_classes, X.shape[1]), dtype=bool)
    fit = _class_fit(design, train, fitted)
    if n_classes == 2:
        fit = _binary(fit, step, design, X[:, active[0]], fitted[:, 1], l2)
    elif l1 or l2:
        if active.size > MOST_MULTINOMIAL_COEFFICIENTS:
            raise NoClosedForm(f"it has over {MOST_MULTINOMIAL_COEFFICIENTS:,} coefficients")
        fit = replace(fit, df=multinomial_df(X, fitted, active, l2, intercept))
    else:
        fit = replace(fit, df=column_rank(X, intercept) * (n_classes - 1))
    if train == 0 and not (l1 or l2):
        return replace(fit, caution="separates the classes perfectly, so its AIC and BIC flatter it. Add a penalty.")
    return fit


def class_shares(step: Step, design: Design, train: float, fitted: Floats) -> Fit:
    if not np.allclose(fitted, design.target.class_counts() / len(fitted)):
        raise NoClosedForm("its probabilities are not the class shares")
    # Only the class counts matter, so they are drawn without refitting. The optimism is the called class's luck.
    shares = fitted[0] / fitted[0].sum()
    drawn = np.random.default_rng(0).multinomial(len(fitted), shares, COUNT_DRAWS) / len(fitted)
    called = drawn.argmax(axis=1)
    luck = (drawn - drawn.mean(axis=0))[np.arange(COUNT_DRAWS), called].mean()
    fit = _class_fit(design, train, fitted)
    return replace(fit, df=len(shares) - 1, optimism=round(float(luck), 12), simulated=True)


def poisson(step: Step, design: Design, train: float, fitted: Floats) -> Fit:
    X, y, intercept = design.matrix, design.target.values, step["fit_intercept"]
    n, share = len(y), step.settings.get("l1_ratio", 0)
    X, penalty = X[:, design.active(step)] if share and step["alpha"] else X, n * step["alpha"] * (1 - share)
    leverage = fitted * link_sensitivity(X, fitted, penalty, intercept)[0]
    df = leverage.sum() if penalty else column_rank(X, intercept)
    if n - df < 1:
        return Fit(train, df, missing=("it has as many parameters as there are rows",))
    # Real counts often vary more than their mean, so the variance is scaled by Pearson's dispersion.
    variances = fitted * ((y - fitted) ** 2 / fitted).sum() / (n - df)
    fit = Fit(train, df, optimism=2 * (leverage @ variances) / n, missing=(NO_GCV,))
    if (y % 1).any():
        return replace(fit, missing=("a Poisson likelihood needs whole counts", NO_GCV))
    log_likelihood = (special.xlogy(y, fitted) - fitted - special.gammaln(y + 1)).sum()
    return replace(fit, log_likelihood=log_likelihood, measure="counts")


def _class_fit(design: Design, train: float, fitted: Floats) -> Fit:
    log_likelihood = -LOG_LOSS.row_losses(design.target, fitted).sum()
    return Fit(train, log_likelihood=log_likelihood, measure="classes", missing=(NO_GCV,))


def _penalties(step: Step) -> tuple[float, float]:
    """The strengths of the absolute and the squared penalty, beside the summed log loss."""
    strength, share = 1 / logistic_c(step.settings), logistic_l1_ratio(step.settings)
    return strength * share, strength * (1 - share)


def _binary(fit: Fit, step: Step, design: Design, X: Floats, chance: Floats, penalty: float) -> Fit:
    """Add the degrees of freedom and, where it holds, Efron's (1986) optimism of the error rate."""
    intercept = step["fit_intercept"]
    if intercept and step["solver"] == "liblinear":  # this solver penalises the intercept like any column
        X, intercept = np.column_stack([X, np.full(len(X), logistic_intercept_scaling(step.settings))]), False
    chance = np.clip(chance, PROBABILITY_CLIP, 1 - PROBABILITY_CLIP)
    variances = chance * (1 - chance)
    pull, link_variance = link_sensitivity(X, variances, penalty, intercept)
    df = float(variances @ pull) if penalty else column_rank(X, intercept)
    if fit.train == 0 or design.target.class_counts().min() < ROWS_PER_DF * df or not link_variance.all():
        return replace(fit, df=df)
    at_boundary = np.exp(-(special.logit(chance) ** 2) / (2 * link_variance)) / np.sqrt(2 * math.pi * link_variance)
    return replace(fit, df=df, optimism=2 * float(np.mean(variances * pull * at_boundary)))
