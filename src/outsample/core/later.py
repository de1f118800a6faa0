"""A value that is worth working out only if it is used."""

from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar

T = TypeVar("T")


class Later(Generic[T]):
    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make

    @cached_property
    def value(self) -> T:
        return self._make()


def resolved(value: T | Later[T]) -> T:
    return value.value if isinstance(value, Later) else value
