"""A selection's methods, as a paragraph for a paper."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from outsample.core.notes import counted
from outsample.evidence.verdict import figures, rounded, with_interval
from outsample.render.text import number, printable
from outsample.selection.chosen import Chosen
from outsample.selection.summary import in_words
from outsample.writeup.methods_design import data_sentences, quoted, series, split_sentences
from outsample.writeup.methods_interval import interval_sentences, locked_sentence

if TYPE_CHECKING:
    from outsample.selection.result import Selection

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
    "chosen_earlier": "The model had been chosen in an earlier analysis; if these rows took part in that choice, the "
    "estimate may be optimistic.",
    "few_groups": "With so few groups, the interval may be too narrow.",
}


def methods_paragraph(selection: "Selection") -> str:
    """The data, the candidates, the splits, the choice, the interval, the results and the software, in plain text."""
    chosen, versions = selection._chosen, selection.versions
    sentences = [
        *data_sentences(chosen.study),
        *_candidates(chosen),
        *split_sentences(chosen),
        _choice(chosen),
        *_threshold(chosen),
        *interval_sentences(chosen, selection.estimate.method),
        *_results(selection),
        *dict.fromkeys(_CAVEATS[note.code] for note in selection.notes if note.code in _CAVEATS),
        f"The analysis used outsample {versions['outsample']} and scikit-learn {versions['scikit-learn']}, with "
        f"random seed {chosen.study.seed}.",
    ]
    return printable(" ".join(sentences))


def _candidates(chosen: Chosen) -> Iterator[str]:
    candidates, left_out = chosen.study.candidates, chosen.study.data.left_out
    if len(candidates) == 1:
        yield f"We assessed one model, {in_words(chosen.candidate)}."
    else:
        sizes = Counter(candidate.words for candidate in candidates)
        kinds = [words if size == 1 else f"{words} ({size:,} settings)" for words, size in sizes.items()]
        if len(kinds) > MOST_FAMILIES:
            kinds[MOST_FAMILIES - 1 :] = [f"{len(kinds) - MOST_FAMILIES + 1:,} other kinds"]
        yield f"We compared {len(candidates):,} candidate models: {series(kinds)}."
    if failed := len(chosen.choice.card.errors):
        yield f"Of these, {failed:,} could not be fitted or scored and {'was' if failed == 1 else 'were'} excluded."
    built_in = [candidate.named_family for candidate in candidates]
    if any(built_in):
        whose = "" if all(built_in) else " of outsample's built-in models"
        yield f"Any imputation, encoding and scaling{whose} was fitted within each training set."
    if any(built_in) and left_out:
        whose = "" if all(built_in) else " of those models"
        yield f"We left {counted(len(left_out), 'identifier or constant column')} out{whose}."


def _choice(chosen: Chosen) -> str:
    refit = f"on all {len(chosen.study.data):,} rows, with {counted(len(chosen.columns), 'input column')}"
    if len(chosen.study.candidates) == 1:
        return f"The final model was fitted {refit}."
    rule = chosen.choice.rule.name
    order = "" if rule == "best" else ", taking kinds of model in the order listed and settings by their flexibility"
    return f"We chose {_RULES[rule]}{order}. This was {in_words(chosen.candidate)}, which we refitted {refit}."


def _threshold(chosen: Chosen) -> Iterator[str]:
    cut, target = chosen.threshold, chosen.study.data.target
    if cut is None or target.classes is None:
        return
    rule = (
        f"A case is called {quoted(target.classes[target.positive])} when its "
        f"{'predicted probability' if cut.on_probabilities else 'decision value'} is at least {number(cut.value)}"
    )
    if isinstance(chosen.wanted_threshold, str):
        yield (
            f"{rule}, the threshold with the best balanced accuracy on the held-out predictions; its recall of "
            f"{cut.recall:.0%} was measured on the same predictions and may be optimistic."
        )
        return
    yield f"{rule}, a threshold set by the analyst, with a held-out recall of {cut.recall:.0%}."
    if not chosen.study.metric.uses_scores:
        yield "The cross-validated scores and the estimate below are for the models' default threshold, not this one."


def _results(selection: "Selection") -> Iterator[str]:
    estimate, study = selection.estimate, selection._chosen.study
    yield (
        f"The estimated {estimate.metric_words} on {estimate.subject} was "
        f"{with_interval(estimate, estimate.confidence_level)}, against "
        f"{rounded(selection.baseline.value, figures(estimate))} for a baseline that ignores the features."
    )
    allowing = " that allowed for the number of candidates" if len(study.candidates) > 1 else ""
    finding = "showed" if selection.beats_baseline else "did not show"
    yield f"A paired bootstrap comparison{allowing} {finding} the model to be better than that baseline."
    if selection.test is not None and study.locked is not None:
        yield locked_sentence(selection.test, study.locked)
