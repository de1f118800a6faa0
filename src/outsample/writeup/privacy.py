"""A report gets shared, so it shows no label that so few cases hold that it could point to a person."""

from dataclasses import replace
from typing import Any

import numpy as np

from outsample.checks.personal import FEWEST_SHOWN, cases_holding
from outsample.core.dataset import Dataset
from outsample.evidence.choice import Choice
from outsample.evidence.evidence import HeldOut
from outsample.evidence.findings import Findings


def without_rare_labels(findings: Findings, data: Dataset) -> Findings:
    """The findings, with rare terms and classes numbered in place of their names."""
    results: dict[str, Any] = {"importance": findings.importance, "equation": findings.equation}
    terms = dict.fromkeys(name for result in results.values() if result for name in result.rare)
    names = {"name": {term: f"rare label {at}" for at, term in enumerate(terms, 1)}, "class": _rare_classes(data)}

    def masked(text: str) -> str:
        for label, number in names["class"].items():
            text = text.replace(f"`{label}`", f"`{number}`")
        return text

    results = {key: replace(found, table=found.table.replace(names)) for key, found in results.items() if found}
    if equation := results.get("equation"):
        results["equation"] = replace(equation, outcome=names["class"].get(equation.outcome, equation.outcome))
    notes = tuple(replace(note, message=masked(note.message)) for note in findings.notes)
    return replace(findings, notes=notes, sentences=tuple(map(masked, findings.sentences)), **results)


def shown_held_out(choice: Choice) -> HeldOut:
    """The winner's predictions, with rare classes numbered."""
    held, rare = choice.held_out, _rare_classes(choice.evidence.data)
    if not rare:
        return held
    classes = np.array([rare.get(str(label), label) for label in np.asarray(held.target.classes)], dtype=object)
    return replace(held, target=replace(held.target, classes=classes))


def _rare_classes(data: Dataset) -> dict[str, str]:
    """One of two classes is the question itself, and names nobody."""
    if data.target.n_classes <= 2:
        return {}
    counts = cases_holding(data, np.arange(len(data)), data.target.values, data.target.n_classes)
    labels = data.target.decode(np.flatnonzero(counts < FEWEST_SHOWN))
    return {str(label): f"rare class {at}" for at, label in enumerate(labels, 1)}
