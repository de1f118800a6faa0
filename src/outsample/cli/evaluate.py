"""`outsample evaluate`."""

import outsample
from outsample.cli.options import READING, SCORING, File, Json, Reading, Scoring
from outsample.cli.predict import Run, Trust
from outsample.core.errors import InputError


def run(
    run: Run,
    file: File,
    /,
    *,
    require: str | None = None,
    trust: Trust = (),
    json: Json = False,
    scoring: Scoring = SCORING,
    reading: Reading = READING,
) -> None:
    """Score a saved run on a labelled table that it has not seen. Nothing is fitted.

    Parameters
    ----------
    require
        A gate for a CI job: exit with 1 unless the whole interval is at least as good as this score.
    """
    from outsample.cli.arguments import parse_number, scoring_arguments
    from outsample.cli.output import Gate, conclude
    from outsample.cli.runs import read_like_training
    from outsample.render.text import number

    needed = None if require is None else parse_number(require)
    if isinstance(needed, str) or needed != needed:
        raise InputError(f"--require takes a score, such as 0.8, not `{require}`.")
    selection = outsample.load(run, trust=trust)
    table = read_like_training(selection, file, reading)
    result = outsample.evaluate(selection, table, **scoring_arguments(scoring, table))
    gate = None
    if needed is not None:
        estimate, sign = result.estimate, result.evidence.metric.sign
        worst = estimate.high if sign > 0 else estimate.low
        reason = f"the interval for the {estimate.metric_words} reaches {number(worst)}, and {needed:g} is required"
        gate = Gate(bool(sign * worst <= sign * needed), reason)
    conclude(result, scoring, gate, json)
