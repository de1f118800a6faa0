"""What goes on the first screen of a selection."""

import math

import numpy as np
import pandas as pd

from outsample.core.arrays import Bools
from outsample.core.candidate import Candidate
from outsample.core.notes import counted
from outsample.evidence.estimate import Estimate
from outsample.evidence.verdict import Verdict
from outsample.selection.chosen import Chosen

MOST_LEADERS = 10
MOST_RIVALS_NAMED = 4


def make_verdict(
    chosen: Chosen,
    estimate: Estimate,
    baseline: Estimate,
    test: Estimate | None,
    fallback: Estimate | None,
    beats_baseline: bool,
    tied: Bools,
) -> Verdict:
    study, winner, target = chosen.study, chosen.choice.winner, chosen.study.data.target
    others = [at for at in _best_first(chosen) if at != winner]
    named = [words for words, at in _best_of_each(chosen).items() if tied[at] and words != chosen.candidate.words]
    if len(named) > MOST_RIVALS_NAMED:
        named[MOST_RIVALS_NAMED - 1 :] = [f"{len(named) - MOST_RIVALS_NAMED + 1} other kinds of model"]
    return Verdict(
        model=in_words(chosen.candidate),
        metric=estimate.metric_words,
        subject=estimate.subject,
        confidence_level=study.confidence_level,
        estimate=estimate,
        baseline=baseline,
        beats_baseline=beats_baseline,
        rivals=tuple(named),
        n_tied=int(tied[others].sum()),
        n_worse=int((~tied[others]).sum()),
        fallback=fallback if fallback and math.isfinite(fallback.high) else None,
        test=test,
        n_test=0 if study.locked is None else len(study.locked),
        threshold=chosen.threshold,
        positive=None if target.positive is None else str(target.decode(np.array(target.positive))),
    )


def in_words(candidate: Candidate) -> str:
    """Such as "ridge regression (alpha=0.1)"."""
    for title in (candidate.words, candidate.family):
        if candidate.name.startswith(title):
            return f"{candidate.words} {candidate.name.removeprefix(title).strip()}".strip()
    return candidate.name


def how_it_was_done(chosen: Chosen, interval: str) -> str:
    data, choice = chosen.study.data, chosen.choice
    size = counted(len(data), "row") + ("" if data.unit == "rows" else f", {data.n_units:,} {data.unit}")
    parts = [f"{size}, {counted(len(chosen.columns), 'column')}", choice.design.words]
    if choice.rule.name != "best":
        parts.append(f"chosen by the {choice.rule.name} rule")
    if interval != "corrected":
        parts.append(f"{interval} interval")
    if len(choice.card) > 1:
        parts.append(f"{'not ' * (interval == 'wald')}corrected for choosing among {len(choice.card):,}")
    return "; ".join(parts) + "."


def leaders(chosen: Chosen, tied: Bools) -> pd.DataFrame:
    """The winner and the best of each family, or the best few when there is one family."""
    candidates, card = chosen.study.candidates, chosen.choice.card
    order, firsts = _best_first(chosen), list(_best_of_each(chosen).values())
    shown = {chosen.choice.winner, *(firsts if len(firsts) > 1 else order)[:MOST_LEADERS]}
    rows = [at for at in order if at in shown]
    names = [candidates[at].name for at in rows]
    return pd.DataFrame({"name": names, "cv": card.cv[rows], "se": card.se[rows], "tied": tied[rows]})


def _best_of_each(chosen: Chosen) -> dict[str, int]:
    """The best candidate of each kind of model, best first."""
    firsts: dict[str, int] = {}
    for at in _best_first(chosen):
        firsts.setdefault(chosen.study.candidates[at].words, at)
    return firsts


def _best_first(chosen: Chosen) -> list[int]:
    losses = chosen.study.metric.sign * chosen.choice.card.cv
    return [at for at in np.lexsort((chosen.study.ranks, losses)).tolist() if not np.isnan(losses[at])]
