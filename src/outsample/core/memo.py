"""Keeping work from one job for the next, when a study runs the same candidates on the same features in batches."""

import uuid
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeVar

MOST_CELLS = 1 << 24

Kept = TypeVar("Kept")


@dataclass(eq=False)
class _Store:
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    kept: dict[Hashable, Any] = field(default_factory=dict)
    cells: int = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _store_of_worker, (self.name,)  # the contents are not sent: a worker gathers its own


@lru_cache(maxsize=1)
def _store_of_worker(name: str) -> _Store:
    return _Store(name)


@dataclass(frozen=True)
class Memo:
    """Results that depend on no target, by key. Without a store, or once that is full, nothing more is kept."""

    store: _Store | None = field(default_factory=_Store)
    path: tuple[Hashable, ...] = ()

    def within(self, *keys: Hashable) -> "Memo":
        """A part of the memo whose keys are its own."""
        return self if self.store is None else replace(self, path=(*self.path, *keys))

    def recall(self, key: Hashable, make: Callable[[], Kept], cells: Callable[[Kept], int]) -> Kept:
        """What `make` gave before for this key, or gives now. `cells` counts the numbers that it holds."""
        store, key = self.store, (*self.path, key)
        if store is None:
            return make()
        if key in store.kept:
            return store.kept[key]
        made = make()
        if store.cells < MOST_CELLS:
            store.kept[key] = made
            store.cells += cells(made)
        return made


FORGETFUL = Memo(None)
