"""Read one written number."""

import re
import unicodedata
from typing import NamedTuple

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫₴₦฿¢])"
_ISO_CURRENCY = "(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN)"
_DRESSED = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<before>{_CURRENCY}|{_ISO_CURRENCY}(?= )) ?)?(?P<inner_sign>[+-]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][+-]?[0-9]+)?(?P<late_sign>-?)"
    rf"(?: ?(?P<after>{_CURRENCY}|[%‰]|°[CF]?)| (?P<word>[^\W\d_]{{1,8}}(?:/[^\W\d_]{{1,3}})?|[ck]?m[23]))?"
)
_GROUPED = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}' ])(?:[0-9]{{3}}\1)*[0-9]{{3}}"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}(?=\.|$))(?:[{mark}][0-9]*)?"  # as in India
    )
    for mark, other in [(".", ","), (",", ".")]
}
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?P<point>\.[0-9]*)?|inf|infinity)", re.IGNORECASE)
_ONE_GROUP = re.compile(r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}")
_SIGNS = str.maketrans("−–’", "--'")
_LONGEST = 400


class Stored(str):
    """A number that its file stores as a number, so that no decimal mark is in doubt."""

    __slots__ = ()


class Numeral(NamedTuple):
    """What a cell means if the decimal mark is a point, and if it is a comma. None where it cannot be."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves."""
        return "." if self.with_comma is None else "," if self.with_point is None else None

    @property
    def in_doubt(self) -> bool:
        return self.mark is None and self.with_point != self.with_comma

    def value(self, mark: str) -> float:
        first, second = self[:2] if mark == "." else self[1::-1]
        return first if first is not None else second or 0.0


def numeral(text: str) -> Numeral | None:
    """The readings of a cell, or None when it is no number."""
    if len(text) > _LONGEST:
        return None
    plain = _PLAIN.fullmatch(text)
    if isinstance(text, Stored) or (plain and not plain["point"]):
        return Numeral(float(text), float(text))
    if plain:
        return Numeral(float(text), float(text.replace(".", "")) if _ONE_GROUP.fullmatch(text) else None)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    if text.startswith("(") and text.endswith(")"):  # as accountants write a loss
        text = "-" + text[1:-1].strip()
    match = _DRESSED.fullmatch(text)
    return _undressed(match) if match else None


def _undressed(match: re.Match[str]) -> Numeral | None:
    sign = match["sign"] + match["inner_sign"] + match["late_sign"]
    point, comma = (_reading(sign[:1], match["digits"], match["exponent"] or "", mark) for mark in ".,")
    if len(sign) > 1 or (point is None and comma is None):
        return None
    unit = match["before"] or match["after"] or match["word"] or ""
    if match["before"] in ("$", "£") and "," in match["digits"] and point is not None:
        comma = None  # $1,234 is never a dollar and a bit
    return Numeral(point, comma, unit)


def _reading(sign: str, digits: str, exponent: str, mark: str) -> float | None:
    if not _GROUPED[mark].fullmatch(digits) or (exponent and not digits.replace(mark, "").isdigit()):
        return None
    if mark == "," and digits.count(",") > 1:
        return None
    return float(sign + re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".") + exponent)


def is_code(text: str) -> bool:
    """Digits that a number would not keep: leading zeros, or more than a float holds."""
    digits = text.removeprefix("-")
    if len(text) < 2 or not (digits.isascii() and digits.isdigit()) or isinstance(text, Stored):
        return False
    return text[0] == "0" or len(digits) > 16 or int(digits) >= 2**53
