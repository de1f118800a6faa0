"""Printing a result."""

import json
import sys

from outsample.render.result import Result


def show(result: Result, as_json: bool) -> None:
    text = json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else str(result)
    encoding = sys.stdout.encoding or "utf-8"  # a terminal that lacks a character must not cost the result
    print(text.encode(encoding, "backslashreplace").decode(encoding))
