"""The parameters of every class that a shortcut stands in for are those that it was verified with.

When this fails after an upgrade, read what the parameter does, and bring the shortcut's `verified` table up to date.
Then run this file as a script, which adds the installed defaults to those on record.
"""

import json
from importlib import import_module
from pathlib import Path

import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE
from sklearn.pipeline import Pipeline

from outsample.core.candidate import PIPELINE_PARAMETERS
from outsample.shortcuts import components, selectors, text, transformers
from outsample.shortcuts.protocol import listed_name
from outsample.shortcuts.registry import SERVED

RECORD = Path(__file__).with_name("served_parameters.json")
VERIFIED = {
    **{kind: shortcut.verified[kind] for kind, shortcut in SERVED.items()},
    **transformers.VERIFIED,
    **selectors.VERIFIED,
    **text.VERIFIED,
    PCA: components.VERIFIED,
    Pipeline: PIPELINE_PARAMETERS,
}


def name_of(kind):
    return kind if isinstance(kind, str) else listed_name(kind)


def installed_defaults(kind, load=import_module):
    if isinstance(kind, str):
        library, name = kind.split(".")
        kind = getattr(load(library), name)
    estimator = kind([]) if kind is Pipeline else kind(None) if kind is RFE else kind()
    return {name: getattr(value, "__name__", repr(value)) for name, value in estimator.get_params(deep=False).items()}


@pytest.mark.parametrize("kind", VERIFIED, ids=name_of)
def test_no_parameter_is_new_or_has_a_new_default(kind):
    defaults, known = installed_defaults(kind, pytest.importorskip), json.loads(RECORD.read_text())[name_of(kind)]
    assert {name: value for name, value in defaults.items() if value not in known.get(name, ())} == {}
    assert defaults.keys() <= set(VERIFIED[kind])


if __name__ == "__main__":
    record = json.loads(RECORD.read_text())
    for kind in VERIFIED:
        try:
            defaults = installed_defaults(kind)
        except ImportError:
            continue
        known = record.setdefault(name_of(kind), {})
        known.update({name: sorted({value, *known.get(name, ())}) for name, value in defaults.items()})
    lines = (f"{json.dumps(name)}: {json.dumps(known, sort_keys=True)}" for name, known in sorted(record.items()))
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
