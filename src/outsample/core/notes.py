"""Things that a study tells its reader besides the numbers."""

import sys
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Note:
    """One finding, in a full sentence or two.

    `code` is stable and meant for programs. `kind` is "changed" when we altered the data or the plan, "careful"
    when the reader should bear something in mind, and "verdict" when it belongs beside the headline score.
    """

    code: str
    message: str
    kind: Literal["changed", "careful", "verdict"] = "careful"

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Warned:
    """A warning from an estimator, as plain data. `lineage` is its class and that class's ancestors, by full name."""

    text: str
    lineage: tuple[str, ...]

    @classmethod
    def of(cls, text: str, category: type[Warning]) -> "Warned":
        return cls(text, tuple(f"{parent.__module__}.{parent.__name__}" for parent in category.__mro__))

    @property
    def category(self) -> type[Warning]:
        """The nearest of those classes that is loaded here. A name from a file must not cause an import."""
        names = (name.rpartition(".") for name in self.lineage)
        found = (getattr(sys.modules.get(module), name, None) for module, _, name in names)
        return next((kind for kind in found if isinstance(kind, type) and issubclass(kind, Warning)), UserWarning)

    @property
    def note(self) -> Note:
        words = [self.lineage[0].rpartition(".")[2], *self.text.strip().splitlines()[:1]]
        return Note("estimator_warning", f"An estimator warned: {': '.join(words)}")


def counted(count: float, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"
