"""Sentences, tables and notebook fragments as HTML in which a user's text stays text."""

import re
from collections.abc import Iterable
from html import escape

import pandas as pd

from outsample.core.notes import Note
from outsample.render.text import MOST_ROWS, cell, shortened

MOST_SENTENCE = 6000
MOST_CELL = 200

# A name in backticks. One that holds a backtick itself does not match, and is shown as it is.
_NAME = re.compile(r"(?<![^\s(])`([^`]+)`(?![^\s.,;:)])")


def prose(text: str) -> str:
    return _NAME.sub(r"<code>\1</code>", escape(shortened(text, MOST_SENTENCE)))


def table_html(table: pd.DataFrame, most_rows: int) -> str:
    """The first rows, without the columns that are blank throughout. Numbers are aligned on the right."""
    shown = table.head(most_rows).dropna(axis="columns", how="all")
    sides = ["right" if dtype.kind in "iuf" else "left" for dtype in shown.dtypes]

    def row(tag: str, texts: list[str]) -> str:
        cells = (
            f'<{tag} style="text-align:{side}">{escape(shortened(text, MOST_CELL))}</{tag}>'
            for side, text in zip(sides, texts, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(row("td", list(map(cell, values))) for values in shown.itertuples(index=False, name=None))
    rest = f"<p>… and {len(table) - most_rows:,} more rows</p>" if len(table) > most_rows else ""
    return f"<table><thead>{row('th', list(map(str, shown.columns)))}</thead><tbody>{body}</tbody></table>{rest}"


# Styles are inline and name no colour, so they suit any theme and touch no other cell.
_PARAGRAPH = '<p style="max-width:50em;margin:0.4em 0">{}</p>'


def fragment(sentences: Iterable[str], table: pd.DataFrame, notes: Iterable[Note]) -> str:
    """The sentences, of which the first of several is the headline, then the table and the notes."""
    first, *rest = map(prose, sentences)
    above = [f"<strong>{first}</strong>" if rest else first, *rest]
    # The classes stop MathJax from reading two dollar signs in a column name as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="overflow-wrap:break-word">'
        + "".join(map(_PARAGRAPH.format, above))
        + (f'<div style="overflow-x:auto">{table_html(table, MOST_ROWS)}</div>' if len(table) else "")
        + "".join(map(_PARAGRAPH.format, _note_lines(list(notes))))
        + "</div>"
    )


def _note_lines(notes: list[Note]) -> list[str]:
    changed = " ".join(prose(note.message) for note in notes if note.kind == "changed")
    cautions = [f"<strong>Careful.</strong> {prose(note.message)}" for note in notes if note.kind != "changed"]
    return [f"<strong>Changed.</strong> {changed}"] * bool(changed) + cautions
