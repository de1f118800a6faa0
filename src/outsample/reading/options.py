"""What the caller has settled about a file, and how messages name those options."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypedDict

from outsample.core.errors import InputError, require_choice

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class Style(TypedDict, total=False):
    """How a column was written, where its values no longer show that."""

    unit: str
    blanks: list[str]  # words among numbers
    censored: list[str]  # words that stand for a bound, such as `<90`
    decimal: str
    assumed: bool  # no cell proved that a point is the decimal mark
    clock: str
    date_order: str
    zone: str


@dataclass(frozen=True)
class Options:
    """The options of `read_table`, validated."""

    sheet: str | int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: int | Literal["none"] | None = None
    text: frozenset[str] = frozenset()
    missing: frozenset[str] = frozenset()
    rename_duplicates: bool = False
    verbatim: bool = False  # keep every cell as text too
    # From a model's training table: its columns in lower case, and whether it had decimal commas.
    names: frozenset[str] = frozenset()
    had_commas: bool = False

    @classmethod
    def checked(cls, **given: Any) -> "Options":
        if given["decimal"] is not None:
            require_choice("decimal mark", given["decimal"], [".", ","])
        if given["date_order"] is not None:
            require_choice("date order", given["date_order"], ["dmy", "mdy", "ymd"])
        parsers = {"delimiter": _as_delimiter, "header": _as_header, "text": _as_words, "missing": _as_words}
        given.update({name: parse(given[name]) for name, parse in parsers.items()})
        return cls(**given)

    def keeps_text(self, column: str) -> bool:
        return column.casefold() in self._text_keys

    @cached_property
    def _text_keys(self) -> set[str]:
        return {name.casefold() for name in self.text}


def option(name: str) -> str:
    """An option as a message names it."""
    return f"`--{name.replace('_', '-')}` (`{name}=` in Python)"


def _as_delimiter(given: str | None) -> str | None:
    if given is None:
        return None
    mark = _DELIMITER_NAMES.get(given, str(given))
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise InputError(f"{option('delimiter')} takes one ASCII character, `tab` or `space`, not `{given}`.")
    return mark


def _as_header(given: int | str | None) -> int | Literal["none"] | None:
    if given is None:
        return None
    if given is False or str(given).lower() == "none":
        return "none"
    if not str(given).isdecimal() or int(given) < 1:
        raise InputError(f"{option('header')} takes a row number, counted from 1, or `none`, not `{given}`.")
    return int(given)


def _as_words(given: Iterable[object]) -> frozenset[str]:
    one = isinstance(given, str) or not isinstance(given, Iterable)
    return frozenset(str(word).strip() for word in ([given] if one else given))
