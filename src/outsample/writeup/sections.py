"""The report's sections, in order."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from outsample.core.errors import InputError
from outsample.engine.work import describe
from outsample.render.plots import MOST_BARS
from outsample.render.result import Result
from outsample.render.text import shortened
from outsample.writeup import diagnostics
from outsample.writeup.candidates import candidates, training
from outsample.writeup.methods import methods_paragraph
from outsample.writeup.methods_interval import REFERENCES
from outsample.writeup.page import Block, Items, Opening, Section, Text, chart

if TYPE_CHECKING:
    from outsample.selection.result import Selection

Part = Callable[["Selection"], Iterator[Block]]

MOST_NOTES = 50


def opening(selection: "Selection") -> Opening:
    headline, expectation, *rest = selection._sentences
    cautions = [note.message for note in selection.notes if note.kind == "verdict"]
    details = [sentence for sentence in rest if sentence not in cautions]
    target = shortened(selection._chosen.study.data.target.name, 80)
    return Opening(target, headline, expectation, cautions, details, selection._how)


def sections(selection: "Selection", thorough: bool) -> list[Section]:
    plan: dict[str, list[Part]] = {"Candidates": [candidates], "Training against held-out score": [training]}
    if selection.task == "regression":
        plan["Residuals"] = [diagnostics.residuals]
    else:
        plan["Confusion matrix and ROC"] = [diagnostics.confusion_matrix, diagnostics.roc]
        plan["Calibration"] = [diagnostics.calibration]
    plan |= {"Loss distribution": [diagnostics.losses], "Importance": [_importance]}
    if thorough:
        plan |= {"Learning curve": [_learning_curve], "Shuffle test": [_shuffle_test]}
    plan |= {"Checks": [_checks], "Methods": [_methods], "Versions and seed": [_versions]}
    return [
        Section(title, [block for part in parts for block in _blocks(part, selection)]) for title, parts in plan.items()
    ]


def _blocks(part: Part, selection: "Selection") -> Iterator[Block]:
    """A part's blocks, ending with the reason if it stops early."""
    try:
        yield from part(selection)
    except InputError as error:
        yield Text(str(error), "absent")
    except Exception as error:  # some parts run the user's model, and no part is worth the rest of the report
        yield Text(f"This part failed: {describe(error)}", "absent")


def _importance(selection: "Selection") -> Iterator[Block]:
    found = None
    with suppress(InputError):  # a saved run would give another reason than the run that it came from
        found = selection.importance()
    if found is None:
        raise InputError("This model has no coefficients for its columns, and they could not be shuffled one by one.")
    level = selection.estimate.confidence_level
    caption = "Blue raises the prediction or the class's score, and orange lowers it."
    if found.kind == "permutation":
        caption = f"Lines are {100 * level:g}% intervals."
    if len(found.table) > MOST_BARS:
        caption += f" Shown are the largest {MOST_BARS} of {len(found.table):,}."
    caption += " This describes the model, not causes, and columns that move together share their credit."
    yield from _result("importance", found, caption, wide=True)


def _learning_curve(selection: "Selection") -> Iterator[Block]:
    caption = "The chosen model, fitted to fewer rows. If the held-out score is still improving, more rows will help."
    yield from _result("learning", selection.thorough().learning_curve, caption)


def _shuffle_test(selection: "Selection") -> Iterator[Block]:
    caption = "What the same choice scores when shuffling has cut any link between the columns and the target."
    yield from _result("shuffles", selection.thorough().shuffle_test, caption)


def _result(name: str, result: Result, caption: str, wide: bool = False) -> Iterator[Block]:
    yield Text(result.reading)
    yield chart(name, result.plot(), caption, wide=wide)
    yield Items("Careful", [note.message for note in result.notes[:MOST_NOTES]])


def _checks(selection: "Selection") -> Iterator[Block]:
    for outcome in ("fired", "passed", "did not apply"):
        names = [name for name, own in selection.checks if own == outcome]
        yield Items(
            outcome.capitalize(), names or ["None"], "outcome fired" if names and outcome == "fired" else "outcome"
        )
    for heading, kinds in (("Careful", ("verdict", "careful")), ("Changed", ("changed",))):
        lines = [note.message for note in selection.notes if note.kind in kinds]
        rest = [f"… and {len(lines) - MOST_NOTES:,} more."] * (len(lines) > MOST_NOTES)
        yield Items(heading, lines[:MOST_NOTES] + rest)


def _methods(selection: "Selection") -> Iterator[Block]:
    paragraph = methods_paragraph(selection)
    yield Text(paragraph, "methods")
    yield Items("Reference", [reference for cited, reference in REFERENCES.items() if cited in paragraph])


def _versions(selection: "Selection") -> Iterator[Block]:
    versions = ", ".join(f"{name} {version}" for name, version in selection.versions.items())
    yield Text(f"{versions}. Random seed {selection._chosen.study.seed}.")
