"""The candidate that a rule picked, and what the evidence shows about it once the picking is allowed for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from outsample.core.arrays import Bools, Ints
from outsample.core.errors import InputError, unknown
from outsample.core.metric import Metric
from outsample.evidence.corrected import choose_again, corrected_interval
from outsample.evidence.estimate import Estimate, make_estimate
from outsample.evidence.evidence import Evidence, HeldOut
from outsample.evidence.fixed import fixed_interval
from outsample.evidence.paired import Comparison, beats, compare_pair, not_shown_worse
from outsample.evidence.thresholds import Threshold, cut_optimism
from outsample.evidence.variances import Fits
from outsample.metrics.builtin import PRECISION, RECALL
from outsample.metrics.rules import Rule


@dataclass(frozen=True, eq=False)
class Choice:
    """Scores are reported in the evidence's metric.

    Attributes
    ----------
    chosen_by : the metric that picked the winner, where that is another. Ties and `beats_baseline` go by it too.
    crowding, flexible, dispersion : what only the winner's fits can tell, as in `Fits`.
    """

    evidence: Evidence
    rule: Rule
    winner: int
    chosen_by: Metric | None = None
    crowding: float = 0.0
    flexible: bool = False
    dispersion: float | None = None

    @property
    def name(self) -> str:
        return self.evidence.names[self.winner]

    @cached_property
    def deciding(self) -> Evidence:
        return self.evidence.under(self.chosen_by or self.evidence.metric)

    @cached_property
    def held_out(self) -> HeldOut:
        return self.evidence.held_out(self.winner)

    @cached_property
    def choices(self) -> Ints:
        """The candidate that each bootstrap draw would have picked."""
        contested = self.deciding if self._contested is self.evidence else self._contested.under(self.deciding.metric)
        return choose_again(contested.rescored, self.rule, self.winner)

    @cached_property
    def _contested(self) -> Evidence:
        """The evidence that the draws choose from, in which a dropped candidate may win by having been unlucky.

        In the folds that it missed, it is taken to match the finisher that led when it was dropped. Under the other
        rules that would pass for being nearly as good, so there it stays out.
        """
        kept, card = self.evidence.predictions, self.deciding.card
        if not kept.dropped or self.rule.name != "best" or self.evidence.recorded:
            return self.evidence
        leaders = {}
        for count in set(kept.dropped.values()):
            losses = card.metric.sign * card.score_slots(slice(kept.splits.offsets[count]), card.slot_weights)
            leaders[count] = int(np.where(np.isnan(card.cv + losses), np.inf, losses).argmin())
        models = {position: leaders[count] for position, count in kept.dropped.items()}
        return replace(self.evidence, predictions=kept.completed(models), shared_draws=self.evidence.draws)

    def estimate(self, metric: Metric | None = None) -> Estimate:
        """How the winner will do on new cases. In another metric, each draw still chooses as the choice did."""
        evidence, winner, choices = self._contested.under(metric or self.evidence.metric), self.winner, self.choices
        if evidence.metric.uses_scores and evidence.predictions.scores is None:
            raise InputError(f"The {evidence.metric.label} needs probabilities or scores, and none were kept.")
        if evidence.metric != self.deciding.metric:  # only the candidates that some draw picked need scoring again
            picked, places = np.unique(np.append(choices, winner), return_inverse=True)
            if not evidence.metric.has_row_loss or 4 * len(picked) <= len(evidence):  # else the copy costs more
                evidence, winner, choices = evidence.pick(picked.tolist()), int(places[-1]), places[:-1]
            choices = choices[: len(evidence.draws.counts)]
        rescored, level = evidence.rescored, evidence.confidence_level
        if np.isnan(rescored.cv[winner]):
            raise InputError(f"`{self.name}` cannot be scored in that way: {evidence.card.errors[winner]}.")
        shift = self._cut_optimism(evidence.metric)
        if shift is None and len(self.evidence) == 1 and not evidence.cross_validated:
            return make_estimate(evidence, self.name, *fixed_interval(rescored, winner, level))
        if shift is not None and evidence.metric != self.deciding.metric:
            # Each candidate has its own cut, so a rival's recall says nothing of the winner's. Only its luck does.
            luck = rescored.drawn[np.arange(len(choices)), choices] - rescored.cv[choices]
            shift, choices = shift + float(np.nan_to_num(luck).mean()), np.full(len(choices), winner)
        fits = Fits(self.crowding, self.flexible, self.dispersion)
        interval = corrected_interval(rescored, winner, choices, level, fits, shift or 0.0)
        return make_estimate(evidence, self.name, interval, "corrected")

    def baseline(self) -> Estimate:
        return only_candidate(self.evidence.guessing).estimate()

    def beats_baseline(self) -> bool:
        handicap = self.deciding.metric.sign * (self._cut_optimism(self.deciding.metric) or 0.0)
        if beats(self.deciding, self.winner, handicap):
            return True
        if not self.evidence.cross_validated:
            return False
        # The verdict must not deny what its own interval shows.
        estimate, metric = self.estimate(), self.evidence.metric
        worst = estimate.low if metric.greater_is_better else estimate.high
        return bool(metric.sign * (self.evidence.guessing.rescored.centres[0] - worst) > 0)

    def tied(self) -> Bools:
        return not_shown_worse(self.deciding)

    def compare(self, a: str | int, b: str | int) -> Comparison:
        return compare_pair(self.evidence, self.position(a), self.position(b))

    def threshold(self) -> Threshold | None:
        held = self.held_out
        if held.cut is None:
            return None
        recall, precision = (
            metric.score(held.target, held.values, held.sample.weights) for metric in (RECALL, PRECISION)
        )
        is_flagged, has_cases = (
            bool((codes == held.target.positive).any()) for codes in (held.values, held.target.values)
        )
        return Threshold(
            held.cut,
            float(recall),
            float(precision) if is_flagged else np.nan,
            held.probabilistic,
            self.estimate(RECALL).interval if has_cases else None,
            self.estimate(PRECISION).interval if is_flagged else None,
        )

    def position(self, candidate: str | int) -> int:
        """Of a candidate that has a score, from its name or position."""
        names = self.evidence.names
        if candidate not in names and candidate not in range(len(names)):
            raise unknown("candidate", candidate, names)
        position = names.index(candidate) if isinstance(candidate, str) else int(candidate)
        if np.isnan(self.evidence.rescored.cv[position]):
            kept = self.evidence.predictions
            why = kept.errors.get(position, f"its {self.evidence.metric.label} is undefined")
            why = "it was dropped after the first folds" if position in kept.dropped else why
            raise InputError(f"`{names[position]}` has no score: {why}")
        return position

    def _cut_optimism(self, metric: Metric) -> float | None:
        """None unless the metric scores labels from a cut that was tuned on these very rows."""
        cutting = self.evidence.cutting
        if cutting is None or not cutting.is_tuned or metric.uses_scores or self.held_out.cut is None:
            return None
        return cut_optimism(self.evidence, self.held_out, metric)


def pick_winner(evidence: Evidence, rule: str, ranks: Ints, chosen_by: Metric | None = None) -> Choice:
    """`ranks` orders the candidates from the simplest."""
    card = replace(evidence, metric=chosen_by).card if chosen_by else evidence.card
    settled = Rule(rule, ranks, None if rule == "best" else card.se)
    return Choice(evidence, settled, int(settled.choose(card.metric.sign * card.cv)), chosen_by)


def only_candidate(evidence: Evidence) -> Choice:
    return Choice(evidence, Rule("best", np.zeros(1, dtype=int)), 0)
