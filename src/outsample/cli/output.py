"""Printing a result."""

import json
import sys
from dataclasses import asdict, dataclass
from typing import Any

from outsample.cli.options import Scoring
from outsample.render.result import Result
from outsample.render.text import printable
from outsample.selection.judgement import Judgement


@dataclass(frozen=True)
class Gate:
    met: bool
    reason: str


def show(result: Result, as_json: bool, extras: dict[str, Any] | None = None) -> None:
    text = json.dumps(result.to_dict() | (extras or {}), indent=2, allow_nan=False) if as_json else str(result)
    encoding = sys.stdout.encoding or "utf-8"  # a terminal that lacks a character must not cost the result
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def tell(message: object) -> None:
    print(printable(message), file=sys.stderr)


def conclude(result: Judgement, scoring: Scoring, gate: Gate | None, as_json: bool) -> None:
    """Write the report, print the result, and exit with 1 if the gate is not met."""
    if scoring.out is not None:
        result.report(scoring.out, overwrite=scoring.overwrite)
    show(result, as_json, None if gate is None else {"require": asdict(gate)})
    sys.stdout.flush()
    if scoring.out is not None:
        tell(f"The report is {scoring.out}.")
    if gate is not None:
        tell(f"{'Passed' if gate.met else 'Failed'}: {gate.reason}.")
        if not gate.met:
            sys.exit(1)
