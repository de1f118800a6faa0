"""The report's page: what it is made of, and its HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from outsample.render.markup import prose, table_html
from outsample.writeup.svg import inline_svg, make_narrow

MOST_TABLE_ROWS = 200


@dataclass(frozen=True)
class Text:
    """A paragraph. `style` is "absent" for the reason why something is missing, and "methods" for that paragraph."""

    kind: ClassVar[str] = "text"
    words: str
    style: str = "plain"


@dataclass(frozen=True)
class Items:
    """A list under a heading, left out when it is empty. Lists of the `style` "outcome" stand side by side."""

    kind: ClassVar[str] = "items"
    heading: str
    lines: Sequence[str]
    style: str = "plain"


@dataclass(frozen=True, eq=False)
class Table:
    """It is folded away behind its `summary`."""

    kind: ClassVar[str] = "table"
    rows: pd.DataFrame
    summary: str

    @property
    def html(self) -> Markup:
        return Markup(table_html(self.rows, MOST_TABLE_ROWS))


@dataclass(frozen=True)
class Chart:
    """A figure that fits a phone or half a page, and perhaps another form of it for the whole width of a page."""

    kind: ClassVar[str] = "chart"
    caption: str
    narrow: Markup
    wide: Markup | None


Block = Text | Items | Table | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]

    @property
    def runs(self) -> list[tuple[str, list[Block]]]:
        """Neighbours of one kind, so that they can share a row."""
        return [(kind, list(run)) for kind, run in groupby(self.blocks, lambda block: block.kind)]


@dataclass(frozen=True)
class Opening:
    """The verdict. `cautions` are the findings that bear on the headline score."""

    target: str
    headline: str
    expectation: str
    cautions: Sequence[str]
    details: Sequence[str]
    how: str


def chart(name: str, figure: Figure, caption: str, *, wide: bool = False) -> Chart:
    """`name` keeps its ids apart from those of the other charts."""
    whole = Markup(inline_svg(figure, f"{name}-wide-")) if wide else None
    return Chart(caption, Markup(inline_svg(make_narrow(figure), f"{name}-")), whole)


def page_html(opening: Opening, sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader("outsample.writeup"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["prose"] = lambda text: Markup(prose(text))
    return environment.get_template("report.html").render(opening=opening, sections=sections)
