"""The methods, as a paragraph for a paper."""

import math
from collections import Counter
from collections.abc import Iterator

from outsample.core.candidate import BLEND
from outsample.core.notes import counted
from outsample.evidence.calibration import calibration
from outsample.evidence.choice import Choice
from outsample.evidence.evidence import GUESSING
from outsample.evidence.findings import Findings
from outsample.metrics.builtin import Cost
from outsample.render.text import figures, number, printable, rounded, series, with_interval
from outsample.writeup.methods_design import data_sentences, quoted, split_sentences
from outsample.writeup.methods_interval import interval_sentences, locked_sentence

MOST_FAMILIES = 10

_RULES = {
    "best": "the candidate with the best score",
    "one-se": "the simplest candidate whose score lay within one standard error of the best",
    "overlap": "the simplest candidate whose score ± one standard error overlapped that of the best",
}
_CAVEATS = {
    "giveaway": "A check found that the features may give the target away; the estimate holds only if all of them "
    "are known at the time of prediction.",
    "possible_groups": "A check found that rows share the values of a column, and that performance is worse on "
    "values not seen in training; the estimate is for values already seen.",
    "possible_time": "A check found that performance is worse when the latest rows are held out; the estimate is for "
    "the period of the data.",
    "time_found": "Time order was imposed after a check found that shuffled folds overstated performance on the "
    "latest rows.",
    "chosen_earlier": "The model had been chosen in an earlier analysis; if these rows took part in that choice, the "
    "estimate may be optimistic.",
    "few_groups": "With so few groups, the interval may be too narrow.",
    "test_overlap": "The model had been fitted on some of the test rows, so their score is optimistic.",
}


def methods_paragraph(findings: Findings, choice: Choice) -> str:
    """The data, the candidates, the splits, the choice, the interval, the results and the software, in plain text."""
    versions = findings.versions
    sentences = [
        *data_sentences(findings, choice.evidence.data),
        *(_selection if findings.call == "select" else _given_models)(findings, choice),
        *_threshold(findings, choice),
        *interval_sentences(choice, findings.estimate.method),
        *_results(findings, choice),
        *dict.fromkeys(_CAVEATS[note.code] for note in findings.notes if note.code in _CAVEATS),
        f"The analysis used outsample {versions['outsample']} and scikit-learn {versions['scikit-learn']}, with "
        f"random seed {choice.evidence.seed}.",
    ]
    return printable(" ".join(sentences))


def _selection(findings: Findings, choice: Choice) -> Iterator[str]:
    yield from _candidates(findings, choice)
    yield from split_sentences(findings, choice)
    refit = f"on all {len(choice.evidence.data):,} rows, with {counted(len(findings.features), 'input column')}"
    if len(findings.candidates) == 1:
        yield f"The final model was fitted {refit}."
        return
    rule, winner = choice.rule.name, findings.candidates[findings.winner].in_words
    order = "" if rule == "best" else ", taking kinds of model in the order listed and settings by their flexibility"
    metric = "" if choice.chosen_by is None else f", scoring by the {choice.chosen_by.label} for this purpose"
    if choice.rule.allowances is not None:
        order = ", or a simpler one that came within a standard error and 1% of it"
    yield f"We chose {_RULES[rule]}{order}{metric}. This was {winner}, which we refitted {refit}."


def _given_models(findings: Findings, choice: Choice) -> Iterator[str]:
    weighted = "" if choice.evidence.data.weights is None else ", with the rows weighted"
    if len(findings.candidates) == 1:
        yield f"The model, {choice.name}, had been fitted beforehand and was applied unchanged{weighted}."
    else:
        yield (
            f"We compared the predictions of {len(findings.candidates):,} models that had been fitted beforehand"
            f"{weighted}, and chose the one with the best {choice.deciding.metric.label}, {quoted(choice.name)}."
        )


def _candidates(findings: Findings, choice: Choice) -> Iterator[str]:
    candidates, data = findings.candidates, choice.evidence.data
    left_out = [name for name in data.left_out if not data.timeline or name != data.timeline.column]
    if len(candidates) == 1:
        yield f"We assessed one model, {candidates[0].in_words}."
    else:
        sizes = Counter(candidate.words for candidate in candidates)
        kinds = [words if size == 1 else f"{words} ({size:,} settings)" for words, size in sizes.items()]
        if len(kinds) > MOST_FAMILIES:
            kinds[MOST_FAMILIES - 1 :] = [f"{len(kinds) - MOST_FAMILIES + 1:,} other kinds"]
        yield f"We compared {len(candidates):,} candidate models: {series(kinds)}."
    if failed := int(findings.table["error"].notna().sum()):
        yield f"Of these, {failed:,} could not be fitted or scored and {'was' if failed == 1 else 'were'} excluded."
    if dropped := choice.evidence.predictions.dropped:
        yield f"After the first folds we dropped {counted(len(dropped), 'candidate')} as clearly worse."
    if any(candidate.named_family and candidate.family == BLEND for candidate in candidates) and len(candidates) > 1:
        yield (
            "The blend was a weighted mean of the best candidate of each kind, with weights from greedy selection "
            "(Caruana et al., 2004); each fold was scored with weights learnt on other folds."
        )
    built_in = [candidate.named_family for candidate in candidates]
    if any(built_in):
        whose = "" if all(built_in) else " of outsample's built-in models"
        yield f"Any imputation, encoding and scaling{whose} was fitted within each training set."
    if any(built_in) and left_out:
        whose = "" if all(built_in) else " of those models"
        yield f"We left {counted(len(left_out), 'identifier or constant column')} out{whose}."


def _threshold(findings: Findings, choice: Choice) -> Iterator[str]:
    cut, cutting, metric, target = (
        findings.threshold,
        choice.evidence.cutting,
        choice.evidence.metric,
        choice.evidence.data.target,
    )
    if isinstance(metric, Cost):
        yield f"A false alarm was taken to cost {metric.costs[0]:g}, and a miss {metric.costs[1]:g}."
    if cut is None or cutting is None or target.classes is None:
        return
    rule = (
        f"A case is called {quoted(target.classes[target.positive])} when its "
        f"{'predicted probability' if cut.on_probabilities else 'decision value'} is at least {number(cut.value)}"
    )
    if not cutting.is_tuned:
        rule += ", a threshold set by the analyst" if findings.call == "select" else ", a threshold set beforehand"
    else:
        aim = "lowest cost" if cutting.costs else "best balanced accuracy"
        rule += f", the threshold with the {aim} on the held-out predictions"
    if cut.expected_recall is not None:
        level = choice.evidence.confidence_level
        allowing = ", allowing for that choice by the bootstrap" * cutting.is_tuned
        yield f"{rule}; its recall was {with_interval(cut.expected_recall, level)}{allowing}."
        return
    yield f"{rule}; its held-out recall was {cut.recall:.0%}{', which may be optimistic' * cutting.is_tuned}."
    if findings.call == "select" and not metric.uses_scores:  # as in the runs of format 1
        yield "The cross-validated scores and the estimate below are for the models' default threshold, not this one."


def _results(findings: Findings, choice: Choice) -> Iterator[str]:
    estimate = findings.estimate
    guess = "a baseline that ignores the features"
    if choice.evidence.data.timeline is not None and findings.baseline.name != GUESSING:
        guess = f"the best naive forecast, which was {findings.baseline.name}"
    yield (
        f"The estimated {estimate.metric_words} on {estimate.subject} was "
        f"{with_interval(estimate, estimate.confidence_level)}, against "
        f"{rounded(findings.baseline.value, figures(estimate))} for {guess}."
    )
    allowing = " that allowed for the number of candidates" if len(findings.candidates) > 1 else ""
    finding = "showed" if findings.beats_baseline else "did not show"
    yield f"A paired bootstrap comparison{allowing} {finding} the model to be better than that baseline."
    yield from _calibration(choice)
    for found in findings.subgroups:
        yield (
            f"By {quoted(found.column)}, the score was worse than on the other rows in {found.table['worse'].sum():,} "
            f"of {counted(len(found.table), 'subgroup')}, with Bonferroni's correction for their number."
        )
    if findings.test is not None and findings.locked is not None:
        yield locked_sentence(findings.test, findings.locked)


def _calibration(choice: Choice) -> Iterator[str]:
    held = choice.held_out
    if held.target.classes is not None and not held.probabilistic:
        yield "The model gives no probabilities, so its calibration was not assessed."
        return
    found = calibration(held)
    parts = [
        f"{name} {with_interval(interval, held.confidence_level)}"
        for name, interval in (("slope was", found.slope), ("intercept was", found.intercept))
        if not math.isnan(interval.value)
    ]
    if parts:
        whose = " of the likeliest class's probability" * (held.target.n_classes > 2)
        yield f"On the held-out predictions{whose}, the calibration {' and its '.join(parts)}."
