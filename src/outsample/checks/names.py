"""What a column's name says about it."""

import re
from collections.abc import Hashable
from functools import lru_cache


def _vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Rows about the same individual are nearly always alike, and a model is nearly always wanted for new individuals.
_STUDIED = _vocabulary("subject patient participant respondent volunteer proband")
_INDIVIDUALS = _STUDIED | _vocabulary(
    "person individual donor customer client user student pupil child employee animal mouse rat speaker"
)
_OTHER_UNITS = _vocabulary(
    "household family hospital clinic centre center site school firm company store shop device machine sensor batch "
    "session cluster plot litter player team account sample case record visit trial run country state county city "
    "district village"
)
_LABELS = _vocabulary("id uid uuid guid identifier idcode")
_SERIALS = _vocabulary("# no nr nbr num number code key name hash")
_COUNTERS = _vocabulary("index idx row rowname rownames rowid obs observation unnamed serial")
_MEASURES = _vocabulary(
    "year yr month week day date time hour minute second period quarter t trend age rank ranking order position "
    "step x dose size"
)
_PERIODS = _vocabulary("year yr quarter month week day time period t")
_MOMENTS = _PERIODS | _vocabulary("at epoch yearmonth yyyymm yyyymmdd")
_ATTRIBUTES = _vocabulary("birth born built build founded")  # the year of these says what a row is, not when
_ABBREVIATIONS = {"mrn": "patient", "usubjid": "subject"}
_SHORT_FORMS = {"subj": "subject", "pat": "patient", "pt": "patient", "cust": "customer", "hh": "household"}
_PLURALS = {"person": "people", "child": "children", "mouse": "mice", "batch": "batches"}
_PLACES = _vocabulary("country state county city town village district region school hospital station company brand")
_CONTACTS = _vocabulary("email phone telephone tel mobile fax ssn iban passport telefon telefono telefonnummer")
_PERSON = re.compile(
    r"(first|last|given|family|full|middle|maiden|sur|fore|vor|nach|familien)name|prenom|apellidos?|cognome|achternaam"
)
_NUMBERING = re.compile(r"id$|nr$|no$|^n[uo]m?$|numm?(er|ero|ber)|code|key|kennung|номер|编号|番号")
_EVENT = re.compile(
    r"^(status|statut|estado|stato|dead|died|tod|cens|fail|os$|pfs$|rfs$|dfs$)|event|death|surviv|relaps|recur|churn"
    r"|arrest|ereignis|rezidiv|verstorben|deces|décès|muerte|obito|событ|смерт"
)
_DURATION = re.compile(
    r"time|days|weeks|months|years|dur[aeé]|tenure|zeit|dauer|tage|monate|t[ie]+mp[os]|jours|meses|врем"
)
_FOLLOW_UP = re.compile(
    r"^(fu|rfs|pfs|dfs|os|surv|survival|event|cens)_?(time|days|weeks|months|years)|follow.?up|time.?to.?event"
    r"|nachbeobacht|berlebenszeit|seguimiento|suivi"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")


@lru_cache(maxsize=4096)
def _words(name: Hashable) -> tuple[str, ...]:
    """`PatientID`, `patient_id` and `patientid` all give patient and id."""
    words = [word.lower() for word in _WORD.findall(name)] if isinstance(name, str) else []
    if len(words) == 1 and words[0] in _ABBREVIATIONS:
        return _ABBREVIATIONS[words[0]], "id"
    if len(words) == 1 and _SHORT_FORMS.get(stem := words[0].removesuffix("id"), stem) in _INDIVIDUALS | _OTHER_UNITS:
        words = [stem, "id"] if stem != words[0] else words
    return tuple(words)


def _thing(name: Hashable) -> str | None:
    """The one thing that a name such as `patient` or `patient_no` labels."""
    words = _words(name)
    if len(words) > 2 and words[-1] in _LABELS and words[-2] in _INDIVIDUALS:
        return words[-2]  # as in `study_subject_id`
    rest = [word for word in words if word not in _LABELS | _SERIALS]
    # A leading "num" or "no" counts things, as in `num_child`.
    if len(rest) != 1 or words[0] in _SERIALS:
        return None
    return _SHORT_FORMS.get(rest[0], rest[0]) if len(words) > 1 or rest[0] == "subj" else rest[0]


def says_identifier(name: Hashable) -> bool:
    """`id`, `order_id`, `subject#`, `rownames`."""
    words = _words(name)
    if not words:
        return False
    labelled = words[-1] in _LABELS or words[0] in _LABELS or (len(words) == 1 and words[0] in _COUNTERS)
    return labelled or (len(words) > 1 and names_unit(name))


def names_unit(name: Hashable) -> bool:
    return _thing(name) in _INDIVIDUALS | _OTHER_UNITS


def names_individual(name: Hashable) -> bool:
    """`patient`, `subject#`, or a bare `id`."""
    words = _words(name)
    return _thing(name) in _INDIVIDUALS or (len(words) == 1 and words[0] in _LABELS)


def names_studied(name: Hashable) -> bool:
    """`patient` or `participant`, which unlike `child` or `employee` is never a count."""
    return _thing(name) in _STUDIED


def may_name_kind(name: Hashable) -> bool:
    """Whether the name of an individual also has a sense in which its values are categories."""
    return _words(name) in (("subject",), ("animal",))


def is_labelled(name: Hashable) -> bool:
    """Whether the name is that of an identifier, or of a thing that rows may belong to."""
    return says_identifier(name) or names_unit(name)


def names_measure(name: Hashable) -> bool:
    """Whether values that count up one by one would still be a real quantity, as with `year` or `rank`."""
    return not _MEASURES.isdisjoint(word.removesuffix("s") for word in _words(name))


def names_date(name: Hashable) -> bool:
    return _words(name)[-1:] in (("date",), ("timestamp",), ("datetime",))


def names_moment(name: Hashable) -> bool:
    """`year`, `fiscal_year`, `created_at`, but not `birth_year`."""
    words = _words(name)
    return not _MOMENTS.isdisjoint(words[-1:]) and _ATTRIBUTES.isdisjoint(words)


def names_period(name: Hashable) -> bool:
    """A bare `week` or `t`."""
    return len(_words(name)) == 1 and _words(name)[0] in _PERIODS


def _spelling(name: Hashable) -> str:
    return name.strip().lower() if isinstance(name, str) else ""


def hints_at_numbering(name: Hashable) -> bool:
    """`pid`, `Fallnummer`. Too weak alone, since `lipid` and `number_of_rooms` pass."""
    return bool(_NUMBERING.search(_spelling(name)))


def names_contact(name: Hashable) -> bool:
    """`email`, `home_phone`, `phone_number`, but not `phone_model`."""
    return not _CONTACTS.isdisjoint([word for word in _words(name) if word not in _SERIALS - {"name"}][-1:])


def names_person(name: Hashable) -> bool:
    """`surname`, `first_name`, `patient_name`. A bare `name` may be anything's."""
    words = _words(name)
    return bool(_PERSON.fullmatch("".join(words[-2:]))) or (words[-1:] == ("name",) and _thing(name) in _INDIVIDUALS)


def names_place(name: Hashable) -> bool:
    """`school`, `county_name`: things that are often called after people."""
    return not _PLACES.isdisjoint([word for word in _words(name) if word != "name"][-1:])


def names_event(name: Hashable) -> bool:
    return bool(_EVENT.search(_spelling(name)))


def names_duration(name: Hashable) -> bool:
    return bool(_DURATION.search(_spelling(name))) or names_follow_up(name)


def names_follow_up(name: Hashable) -> bool:
    return bool(_FOLLOW_UP.search(_spelling(name)))


def unit_words(name: Hashable) -> str:
    """What a group column's values stand for, in the plural: `patient_id` gives "patients"."""
    thing = _thing(name)
    if thing is None or not names_unit(name):
        return "IDs" if names_individual(name) else "groups"
    return _PLURALS.get(thing) or (f"{thing[:-1]}ies" if thing.endswith("y") else f"{thing}s")
