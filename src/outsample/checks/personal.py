"""Columns that name a person or say how to reach one, and labels that are rare enough to point to one."""

import re
from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from outsample.checks.given_names import is_given_name
from outsample.checks.names import names_contact, names_individual, names_person, names_place
from outsample.checks.table import Table, spread_rows
from outsample.core.arrays import Array, Ints
from outsample.core.dataset import Dataset

Personal = Literal["contact", "name"]

FEWEST_SHOWN = 5  # cases; a rarer label could point to one person
MOST_SITES = 20
SAMPLE_CELLS, LONGEST_CELL = 200, 120
LEAST_PEOPLE = 10  # fewer names are a category, such as the surgeon
CONTACT_SHARE, NAME_SHAPED_SHARE = 0.6, 0.8
FULL_NAME_SHARE, FIRST_NAME_SHARE = 0.2, 0.5  # of the values, that must hold a common given name

_STREETS = r"st(?:reet)?|r(?:oa)?d|ave(?:nue)?|lane|ln|dr(?:ive)?|way|c(?:our)?t|blvd|boulevard|pl(?:ace)?|close"
_CONTACT = re.compile(
    "|".join(
        [
            r"(?:[^@]*[ <:])?[^@\s]+@[\w-]+(?:\.[\w-]+)+>?",  # e-mail
            r"(?:\+|\(?0)(?:[ ()./-]{0,3}\d){8,14}|\(?\d{3}\)?[ .-]?\d{3}[ .-]\d{4}",  # telephone
            r"\d{3}-\d\d-\d{4}|[A-Z]{2}\d\d(?: ?\w{4}){3,7} ?\w{0,3}|\d{4}(?:[ -]\d{4}){3}",  # SSN, IBAN, card
            r"\d{1,3}(?:\.\d{1,3}){3}",  # IP address
            rf"\d+\w?,? (?:[\w'.-]+ ){{1,4}}(?i:{_STREETS})\b.*|\d+\w?,? (?i:rue|avenue|chemin) .+",
            r".*(?i:stra(?:ss|ß)e|str\.|weg|gasse|platz|straat|laan|gatan|vej) \d+\w?\b.*",
            r"(?:Calle|Avenida|Rua|Via|ul\.) \D+\d+.*",
        ]
    )
)
_DATE = re.compile(r"\d\d?([./-])\d\d?\1\d{2,4}\b")
_PART = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_NAME_SHAPED = re.compile(r"[^\W\d_][^\d_@/:;=+&]*")
_TITLES = frozenset(["mr", "mrs", "ms", "miss", "dr", "prof", "herr", "frau", "mme", "sr", "sra"])


def personal_columns(table: Table) -> Iterator[tuple[int, Personal]]:
    if table.is_matrix:
        return
    for at, name in enumerate(table.names):
        if table.glimpse_levels[at] < 2:
            continue
        if table.is_number[at]:
            if names_contact(name) and table.is_discrete[at] and pd.Series(table.glimpse[:, at]).min() >= 1e6:
                yield at, "contact"
            continue
        column = table.series(at).take(spread_rows(len(table), SAMPLE_CELLS)).dropna()
        cells = list({cell.strip() for cell in column.tolist() if isinstance(cell, str)} - {""})
        short = [cell for cell in cells if len(cell) <= LONGEST_CELL]
        varied = len(short) >= LEAST_PEOPLE
        if sum(map(_is_contact, short)) > CONTACT_SHARE * len(cells) or (varied and names_contact(name)):
            yield at, "contact"
        elif varied and not names_place(name) and _are_names(short, names_person(name)):
            yield at, "name"


def are_people(name: str, values: Array) -> bool:
    """Whether these labels of groups stand for people."""
    labels = pd.Series(pd.unique(values), dtype=object).astype(str).tolist()
    return names_individual(name) or any(map(_is_contact, labels)) or _are_names(labels, names_person(name))


def cases_holding(data: Dataset, rows: Ints, labels: Ints, n_labels: int) -> Ints:
    """How many cases hold each label, given which rows do. A group is one case, unless it is one of a few sites."""
    are_sites = data.n_units < MOST_SITES and not names_individual(data.roles.get("groups"))
    cases = rows if are_sites else data.units[rows]
    return np.bincount(np.unique(cases * n_labels + labels) % n_labels, minlength=n_labels)


def _is_contact(cell: str) -> bool:
    return bool(_CONTACT.fullmatch(cell)) and not _DATE.match(cell)


def _are_names(cells: list[str], says_so: bool) -> bool:
    """A few words with no digits, among which given names are common. Places and firms seldom hold one."""
    names = [_PART.findall(cell) for cell in cells if _NAME_SHAPED.fullmatch(cell) and _is_titled(cell)]
    if len(names) < NAME_SHAPED_SHARE * len(cells):
        return False
    given = {part for parts in names for part in parts if is_given_name(part) or part.lower() in _TITLES}
    known = [parts for parts in names if given.intersection(parts)] * (len(given) > 1)  # "Christian" is also a faith
    full = sum(len(parts) > 1 for parts in known)
    return says_so or full >= FULL_NAME_SHARE * len(cells) or len(known) >= FIRST_NAME_SHARE * len(cells)


def _is_titled(cell: str) -> bool:
    """A sentence has more small words than a name has, and more words in all."""
    words = cell.split()
    return len(words) <= 3 or (len(words) <= 8 and 3 * sum(word.islower() for word in words) <= len(words))
