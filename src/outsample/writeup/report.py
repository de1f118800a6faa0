"""The report: one offline page with no script and no rows."""

from collections.abc import Callable, Iterator

from matplotlib import style

from outsample.core.errors import InputError
from outsample.engine.work import describe
from outsample.evidence.choice import Choice
from outsample.evidence.findings import Findings
from outsample.render.plots import MOST_BARS
from outsample.render.result import Result
from outsample.render.text import shortened
from outsample.writeup import diagnostics
from outsample.writeup.candidates import candidates, given_models, training
from outsample.writeup.methods import methods_paragraph
from outsample.writeup.methods_interval import REFERENCES
from outsample.writeup.page import Block, Items, Opening, Section, Table, Text, chart, page_html
from outsample.writeup.privacy import without_rare_labels

Part = Callable[[Findings, Choice], Iterator[Block]]

MOST_NOTES = 50


def report_html(findings: Findings, choice: Choice, *, thorough: bool = False) -> str:
    """`thorough` adds the learning curve and the shuffle test."""
    findings = without_rare_labels(findings, choice.evidence.data)
    with style.context("default"):  # the user's own plot settings must not change the page
        sections = [
            Section(title, [block for part in parts for block in _blocks(part, findings, choice)])
            for title, parts in _plan(findings, choice, thorough).items()
        ]
        return page_html(_opening(findings, choice), sections)


def _opening(findings: Findings, choice: Choice) -> Opening:
    headline, expectation, *rest = findings.sentences
    cautions = [note.message for note in findings.notes if note.kind == "verdict"]
    details = [sentence for sentence in rest if sentence not in cautions]
    target = shortened(choice.evidence.data.target.name, 80)
    return Opening(target, headline, expectation, cautions, details, findings.how)


def _plan(findings: Findings, choice: Choice, thorough: bool) -> dict[str, list[Part]]:
    selected, n_classes = findings.call == "select", choice.evidence.data.target.n_classes
    sections: dict[str, tuple[object, list[Part]]] = {
        "Candidates": (selected, [candidates]),
        "Models": (findings.call == "compare", [given_models]),
        "Training against held-out score": (selected, [training]),
        "Subgroups": (findings.subgroups, [diagnostics.subgroups]),
        "Residuals": (not n_classes, [diagnostics.residuals]),
        "Confusion matrix and ROC": (n_classes, [diagnostics.confusion_matrix, diagnostics.roc]),
        "Calibration": (n_classes, [diagnostics.calibration]),
        "Thresholds": (n_classes == 2, [diagnostics.decisions]),
        "Loss distribution": (True, [diagnostics.losses]),
        "Importance": (selected, [_importance]),
        "Equation": (findings.equation, [_equation]),
        "Learning curve": (thorough, [_learning_curve]),
        "Shuffle test": (thorough, [_shuffle_test]),
        "Checks": (selected or findings.notes, [_checks]),
        "Methods": (True, [_methods]),
        "Versions and seed": (True, [_versions]),
    }
    return {title: parts for title, (wanted, parts) in sections.items() if wanted}


def _blocks(part: Part, findings: Findings, choice: Choice) -> Iterator[Block]:
    """A part's blocks, ending with the reason if it stops early."""
    try:
        yield from part(findings, choice)
    except InputError as error:
        yield Text(str(error), "absent")
    except Exception as error:  # some parts run the user's model, and no part is worth the rest of the report
        yield Text(f"This part failed: {describe(error)}", "absent")


def _importance(findings: Findings, choice: Choice) -> Iterator[Block]:
    found, level = findings.importance, findings.estimate.confidence_level
    if found is None:
        raise InputError("This model has no coefficients for its columns, and they could not be shuffled one by one.")
    caption = "Blue raises the prediction or the class's score, and orange lowers it."
    if found.kind == "permutation":
        caption = f"Lines are {100 * level:g}% intervals."
    if len(found.table) > MOST_BARS:
        caption += f" Shown are the largest {MOST_BARS} of {len(found.table):,}."
    caption += " This describes the model, not causes, and columns that move together share their credit."
    yield from _result("importance", found, caption, wide=True)


def _equation(findings: Findings, choice: Choice) -> Iterator[Block]:
    assert findings.equation is not None
    yield Text(" ".join([findings.equation.reading, *(note.message for note in findings.equation.notes)]))
    yield Table(findings.equation.table.rename(columns=lambda name: name.replace("_", " ").capitalize()), "The terms")


def _learning_curve(findings: Findings, choice: Choice) -> Iterator[Block]:
    caption = "The chosen model, fitted to fewer rows. If the held-out score is still improving, more rows will help."
    yield from _result("learning", _thorough(findings, "learning_curve"), caption)


def _shuffle_test(findings: Findings, choice: Choice) -> Iterator[Block]:
    caption = "What the same choice scores when shuffling has cut any link between the columns and the target."
    yield from _result("shuffles", _thorough(findings, "shuffle_test"), caption)


def _thorough(findings: Findings, name: str) -> Result:
    if name not in findings.thorough:
        raise InputError("This needs the training rows, which a saved run does not hold. Run `select` again.")
    return findings.thorough[name]


def _result(name: str, result: Result, caption: str, wide: bool = False) -> Iterator[Block]:
    yield Text(result.reading)
    yield chart(name, result.plot(), caption, wide=wide)
    yield Items("Careful", [note.message for note in result.notes[:MOST_NOTES]])


def _checks(findings: Findings, choice: Choice) -> Iterator[Block]:
    for outcome in ("fired", "passed", "did not apply") if findings.checks else ():
        names = [name for name, own in findings.checks if own == outcome]
        yield Items(
            outcome.capitalize(), names or ["None"], "outcome fired" if names and outcome == "fired" else "outcome"
        )
    for heading, kinds in (("Careful", ("verdict", "careful")), ("Changed", ("changed",))):
        lines = [note.message for note in findings.notes if note.kind in kinds]
        rest = [f"… and {len(lines) - MOST_NOTES:,} more."] * (len(lines) > MOST_NOTES)
        yield Items(heading, lines[:MOST_NOTES] + rest)


def _methods(findings: Findings, choice: Choice) -> Iterator[Block]:
    paragraph = methods_paragraph(findings, choice)
    yield Text(paragraph, "methods")
    yield Items("Reference", [reference for cited, reference in REFERENCES.items() if cited in paragraph])


def _versions(findings: Findings, choice: Choice) -> Iterator[Block]:
    versions = ", ".join(f"{name} {version}" for name, version in findings.versions.items())
    yield Text(f"{versions}. Random seed {choice.evidence.seed}.")
