"""The methods paragraph's sentences on how the estimates and their intervals were made."""

from collections.abc import Iterator

import numpy as np

from outsample.core.dataset import Dataset
from outsample.evidence.choice import Choice
from outsample.evidence.constants import WILD_RIVAL
from outsample.evidence.corrected import correction_kept
from outsample.evidence.estimate import Estimate
from outsample.fitting import intervals, nested
from outsample.metrics.builtin import RMSE
from outsample.metrics.ranking import AVERAGE_PRECISION
from outsample.render.text import series, with_article, with_interval
from outsample.writeup.methods_design import group_words

_BBC = "Tsamardinos, Greasidou and Borboudakis, 2018"
_WALD = "Bayle, Bayle, Janson and Mackey, 2020"
_RESAMPLED = "Nadeau and Bengio, 2003"
_NESTED = "Bates, Hastie and Tibshirani, 2024"

REFERENCES = {
    _BBC: "Tsamardinos, I., Greasidou, E. and Borboudakis, G. (2018). Bootstrapping the out-of-sample predictions for "
    "efficient and accurate cross-validation. Machine Learning 107, 1895–1922.",
    _WALD: "Bayle, P., Bayle, A., Janson, L. and Mackey, L. (2020). Cross-validation confidence intervals for test "
    "error. Advances in Neural Information Processing Systems 33.",
    _RESAMPLED: "Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. Machine Learning 52, "
    "239–281.",
    _NESTED: "Bates, S., Hastie, T. and Tibshirani, R. (2024). Cross-validation: what does it estimate and how well "
    "does it do it? Journal of the American Statistical Association 119, 1434–1445.",
}

_SPLITS = f"random splits that each held out {intervals.TEST_SHARE:.0%} of the rows"
_PUBLISHED = {
    "wald": f"the cross-validated score with a Wald interval from the held-out losses ({_WALD})",
    "corrected-t": f"the corrected resampled t method ({_RESAMPLED}), on {intervals.CORRECTED_T_SPLITS} {_SPLITS}",
    "conservative-z": f"the conservative z method ({_RESAMPLED}), on {intervals.CONSERVATIVE_Z_SPLITS} {_SPLITS}, "
    f"with the variance taken from {intervals.HALVINGS} random halvings of the data",
    "nested": f"nested cross-validation ({_NESTED}), with {nested.FOLDS} folds and {nested.REPEATS} repeats",
}


def interval_sentences(choice: Choice, method: str) -> Iterator[str]:
    several, data = len(choice.evidence) > 1, choice.evidence.data
    if method == "corrected":
        yield _corrected(choice) if several else _single(choice)
        if choice.evidence.known is AVERAGE_PRECISION and len(choice.evidence.predictions.splits) > 1:
            yield "Since small folds inflate average precision, the estimate starts from its pooled value if lower."
        return
    if method not in _PUBLISHED:
        yield f"The confidence interval {_fixed(method, data)}."
        return
    whole = "" if data.groups is None else f", taking {group_words(data)} as the independent units"
    yield f"Performance was estimated by {_PUBLISHED[method]}{whole}."
    if several and method == "wald":
        yield "This estimate is not corrected for the choice among candidates, and is likely to be optimistic."
    elif several:
        yield "The choice among candidates was repeated within every training set."
    if choice.evidence.metric is RMSE:
        yield "The estimate and its limits are the square roots of those for the mean squared error."


def locked_sentence(test: Estimate, locked: Dataset) -> str:
    return (
        f"On the test set, which was scored once, the final model had {with_article(test.metric_words)} of "
        f"{with_interval(test, test.confidence_level)}; this interval {_fixed(test.method, locked)}."
    )


def _fixed(method: str, rows: Dataset) -> str:
    if method == "clopper-pearson":
        independent = rows.groups is None and rows.time is None and rows.weights is None
        return "is Clopper and Pearson's" + ("" if independent else ", at the effective sample size")
    whole = "" if rows.groups is None else f", with {group_words(rows)} as the independent units"
    return ("is Wilson's, with DeLong's variance" if method == "delong" else f"is based on the {method}") + whole


def _corrected(choice: Choice) -> str:
    kept = correction_kept(choice.evidence.known_card)
    scaled = "" if kept == 1 else f", times {kept},"
    return (
        "The score was corrected for the choice among candidates by bootstrap bias-corrected cross-validation "
        f"({_BBC}): in each of {_resamples(choice)}, the choice was made again and scored on those left out, with no "
        f"refitting, among the candidates whose scores varied at most {WILD_RIVAL} times as much as the chosen "
        f"model's. The mean difference from the chosen model's score on the same cases{scaled} "
        "was added to its score, and the confidence interval was derived from the spread over the "
        f"resamples, {_adjustments(choice)}; these two steps depart from that paper, and the interval's "
        "coverage rests on simulation."
    )


def _single(choice: Choice) -> str:
    return (
        "With one candidate, no correction for a choice was made. The interval was derived from the spread of "
        f"the score on the cases left out of {_resamples(choice)}, {_adjustments(choice)}; it "
        f"departs from the interval of bootstrap bias-corrected cross-validation ({_BBC}), and its coverage rests on "
        "simulation."
    )


def _adjustments(choice: Choice) -> str:
    data, causes = choice.evidence.data, ["sample size"]
    if choice.evidence.known.degree is not None:
        causes += ["model size", "heavy-tailed errors"]
    if choice.flexible and data.time is None:
        causes.append("the variation between the folds' models")
    if data.groups is not None and data.time is not None:
        causes.append("the variation between periods")
    return f"adjusted{' as needed' * (len(causes) > 1)} for {series(causes)}"


def _resamples(choice: Choice) -> str:
    draws, data = choice.evidence.draws, choice.evidence.data
    drawn = draws.blocks >= 0
    units = f"the held-out {'rows' if data.groups is None else group_words(data)}"
    if data.time is not None and data.groups is None and _in_time_order(data.time[drawn], draws.blocks[drawn]):
        units = f"{draws.n_blocks:,} blocks of consecutive held-out times"
    elif draws.n_blocks < drawn.sum():
        units += f" (pooled into {draws.n_blocks:,} blocks)"
    return f"{len(draws.counts):,} bootstrap resamples of {units}"


def _in_time_order(time: np.ndarray, blocks: np.ndarray) -> bool:
    """Whether each block is a stretch of whole times."""
    order = np.argsort(time, kind="stable")
    later, step = np.diff(time[order]) > 0, np.diff(blocks[order])
    return bool((step >= 0).all() and not step[~later].any())
