"""The report's sections on where the chosen model goes wrong."""

from collections.abc import Iterator

import numpy as np

from outsample.checks.personal import FEWEST_SHOWN
from outsample.core.errors import InputError
from outsample.core.notes import counted
from outsample.evidence.calibration import calibration as calibrate
from outsample.evidence.choice import Choice
from outsample.evidence.evidence import HeldOut
from outsample.evidence.exceedance import MISTAKE, exceedance
from outsample.evidence.findings import Findings
from outsample.evidence.thresholds import thresholds
from outsample.metrics.builtin import BRIER
from outsample.render.plots import MOST_CURVES, plot_calibration
from outsample.render.text import number
from outsample.writeup import binned
from outsample.writeup.page import Block, Table, Text, chart
from outsample.writeup.plots import (
    plot_confusion,
    plot_loss_curve,
    plot_residual_bands,
    plot_residual_shares,
    plot_roc,
)
from outsample.writeup.privacy import shown_held_out

LEAST_ROWS = 10
MOST_CLASSES = 12


def residuals(findings: Findings, choice: Choice) -> Iterator[Block]:
    held = _enough_rows(choice)
    yield Text(calibrate(choice.held_out).reading)
    if len(bands := binned.residual_bands(held)) > 1:
        caption = (
            "Held-out residuals, in bins of the prediction. A mean that bends away from zero is a pattern that the "
            "model misses, and a band that widens is a region where it is less sure."
        )
        yield chart("bands", plot_residual_bands(bands), caption)
    else:
        yield Text("The predictions are too few or too alike to show residuals against them.", "absent")
    caption = "All held-out residuals but the most extreme. Above zero, the model predicted too little."
    yield chart("residuals", plot_residual_shares(*binned.residual_shares(held)), caption)


def confusion_matrix(findings: Findings, choice: Choice) -> Iterator[Block]:
    held = shown_held_out(choice)
    totals = binned.confusion(held, MOST_CLASSES)
    caption = "Of each class's held-out rows, the percentage that got each prediction."
    if len(totals) < held.target.n_classes:
        caption += f" Shown are the commonest {len(totals)} of the {held.target.n_classes:,} classes."
    if rates := _error_rates(held):
        positive = held.target.decode(np.array(held.target.positive))
        yield Text(
            f"On held-out rows it finds {rates[1]:.0%} of the `{positive}` cases (recall, or sensitivity) "
            f"and rightly clears {1 - rates[0]:.0%} of the others (specificity)."
        )
    yield chart("confusion", plot_confusion(totals, counts=bool((held.sample.weights == 1).all())), caption)


def roc(findings: Findings, choice: Choice) -> Iterator[Block]:
    held = _enough_rows(choice)
    target = held.target
    if held.scores is None:
        raise InputError("A ROC curve needs probabilities or decision values, and there are none for this model.")
    codes = binned.commonest_classes(held, MOST_CURVES)
    if len(codes) < 2:
        raise InputError("A ROC curve needs two classes among the held-out rows.")
    shown = codes.tolist() if target.positive is None else [target.positive]
    curves = {str(target.decode(np.array(code))): binned.true_rates(held, code) for code in shown}
    which = "each class" if len(codes) == target.n_classes else f"each of the {len(codes)} commonest classes"
    caption = (
        f"ROC curve{'' if len(shown) == 1 else f' of {which} against the rest'}: what is found and what is falsely "
        "called as the threshold moves."
    )
    caption += " It pools the held-out scores of all splits." * choice.evidence.cross_validated
    yield chart("roc", plot_roc(binned.FALSE_RATES, curves, _error_rates(held)), caption)


def calibration(findings: Findings, choice: Choice) -> Iterator[Block]:
    found = calibrate(_enough_rows(choice))
    yield Text(found.reading)
    caption = (
        f"How often it happened against the predicted probability, in bins, with {100 * found.confidence_level:g}% "
        "intervals. On the dotted line, probabilities mean what they say."
    )
    curves = found.table[found.table["rows"] >= binned.LEAST_BIN_ROWS]
    if found.table["name"].iloc[0] not in set(curves["name"]):
        raise InputError("The held-out rows are too few to draw the curve.")
    yield chart("calibration", plot_calibration(curves, probabilities=True), caption)


def losses(findings: Findings, choice: Choice) -> Iterator[Block]:
    held, curve = _enough_rows(choice), findings.exceedance or exceedance(choice.held_out, choice.evidence.metric)
    if curve.loss == MISTAKE:
        yield Text(curve.reading)
        if not held.probabilistic:
            raise InputError("With no probabilities a prediction is only right or wrong, so there is no curve to draw.")
        curve = exceedance(held, BRIER)
        yield Text(
            "The Brier score tells a near miss from a confident mistake: it is the probabilities' squared error."
        )
    half, tenth = (number(x) for x in curve.sample.quantiles(curve.losses, np.array([0.5, 0.9])))
    yield Text(f"The {curve.loss} is at most {half} for half of the cases, and at most {tenth} for nine in ten.")
    caption = (
        f"The share of held-out rows whose {curve.loss} exceeds each value, with a pointwise "
        f"{100 * curve.confidence_level:g}% band. It stops near the 99th percentile."
    )
    yield chart("losses", plot_loss_curve(binned.loss_curve(curve), curve.loss), caption)


def decisions(findings: Findings, choice: Choice) -> Iterator[Block]:
    found = thresholds(choice.evidence, _enough_rows(choice))
    yield Text(found.reading)
    caption = "What each threshold finds and clears, with pointwise bands."
    if found.probabilities:
        caption += (
            " Net benefit is the share of cases rightly flagged, less the false alarms weighted by the odds of the "
            "threshold. The model is worth using where its curve is above both other lines."
        )
    yield chart("thresholds", found.plot(), caption, wide=True)
    yield Table(
        found.brief.rename(columns=lambda name: name.replace("_", " ").capitalize()), "Some thresholds as a table"
    )


def subgroups(findings: Findings, choice: Choice) -> Iterator[Block]:
    for at, found in enumerate(findings.subgroups):
        yield Text(found.reading)
        shown = found.shown
        if shown["value"].notna().any():
            caption = "Each subgroup's score with its interval. The dotted line is the score on all these rows"
            caption += ", and a red diamond is clearly worse than the rest." if shown["worse"].any() else "."
            yield chart(f"subgroups-{at}", found.plot(shown), caption, wide=True)
            yield Table(shown.rename(columns=str.capitalize), "The subgroups as a table")
        if hidden := len(found.table) - len(shown):
            yield Text(f"Not shown: {counted(hidden, 'subgroup')} of fewer than {FEWEST_SHOWN} rows.", "absent")


def _enough_rows(choice: Choice) -> HeldOut:
    held = shown_held_out(choice)
    if held.sample.n_rows < LEAST_ROWS:
        raise InputError(f"With fewer than {LEAST_ROWS} held-out rows, this chart would give single rows away.")
    return held


def _error_rates(held: HeldOut) -> tuple[float, float] | None:
    """The false and true positive rates, when there are two classes and both were held out."""
    is_positive, called = (values == held.target.positive for values in (held.target.values, held.values))
    if is_positive.all() or not is_positive.any():
        return None
    false, true = (held.sample.take(rows).mean(called[rows]) for rows in (~is_positive, is_positive))
    return false, true
