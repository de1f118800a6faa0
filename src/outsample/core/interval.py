"""A value with its confidence interval."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Interval:
    """An end that the data cannot bound is infinite."""

    value: float
    low: float
    high: float
    se: float
