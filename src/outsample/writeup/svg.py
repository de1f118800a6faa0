"""A figure as SVG that can share a page with others, laid out again for a phone."""

import io
import re
import textwrap
import warnings
from functools import cache
from typing import Any
from xml.etree import ElementTree

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import FixedLocator

WIDTH = 4.4  # inches, at which 10 points come out near 11 pixels on a phone
HEIGHT = 3.3
PANEL_HEIGHT = 1.9
LABEL_LETTERS = 20
NAME_LINE = 0.12
AXIS_LETTERS = 52
LEGEND_LETTERS = 64
LEGEND_LINE = 0.18


def make_narrow(figure: Figure) -> Figure:
    """Change the figure in place: its panels in one column, and long labels over several lines."""
    panels = figure.axes
    named_rows = _names_rows(panels[0])
    height = figure.get_figheight() if named_rows else max(HEIGHT, 0.9 + PANEL_HEIGHT * len(panels))
    if named_rows:
        height += NAME_LINE * len(panels[0].get_yticks()) * _wrap_row_names(panels[0])
    _stack(figure)
    for legend in filter(None, [*figure.legends, panels[0].get_legend()]):
        height += LEGEND_LINE * (_lift(figure, legend) - 1)
    figure.set_size_inches(WIDTH, height)
    for text in figure.texts:
        text.set(text=text.get_text().replace(", towards ", ": "), fontsize=8)
    return figure


def _stack(figure: Figure) -> None:
    panels = figure.axes
    grid = figure.add_gridspec(len(panels), 1)
    for at, axes in enumerate(panels):
        axes.set_subplotspec(grid[at])
        axes.tick_params(labelleft=True, labelsize=9)
        axes.set_ylabel(panels[0].get_ylabel(), fontsize=9)
        names = [label.get_text() for label in axes.get_yticklabels()] if _names_rows(axes) else [""]
        room = AXIS_LETTERS - min(max(map(len, names)), LABEL_LETTERS)
        axes.set_xlabel(_wrapped(axes.get_xlabel(), room), fontsize=9)
        _thin_ticks(axes)


def _thin_ticks(axes: Axes) -> None:
    """Drop some of the labels along a line of settings, where they would run together."""
    labels = axes.get_xticklabels()
    joined = any(line.get_linestyle() == "-" for line in axes.lines)
    if joined and isinstance(axes.xaxis.get_major_locator(), FixedLocator) and not labels[0].get_rotation():
        names = [label.get_text() for label in labels]
        step = -(-len(names) * (max(map(len, names)) + 1) // AXIS_LETTERS)
        axes.set_xticks(axes.get_xticks()[::step], names[::step])


def _names_rows(axes: Axes) -> bool:
    return isinstance(axes.yaxis.get_major_locator(), FixedLocator)


def _wrap_row_names(axes: Axes) -> int:
    """The most lines that were added to a name."""
    names = [_wrapped(label.get_text(), LABEL_LETTERS) for label in axes.get_yticklabels()]
    axes.set_yticks(axes.get_yticks(), names, linespacing=1.15)
    return max(name.count("\n") for name in names)


def _wrapped(text: str, letters: int) -> str:
    """A break must not part a dollar sign from the backslash that keeps it from starting a formula."""
    lines = textwrap.wrap(text.replace(r"\$", "$"), letters, break_on_hyphens=False)
    return "\n".join(lines).replace("$", r"\$")


def _lift(figure: Figure, legend: Legend) -> int:
    """Put the legend above the panels, where it hides nothing, and count its lines."""
    labels = [text.get_text() for text in legend.get_texts()]
    columns = max(1, LEGEND_LETTERS // (max(map(len, labels)) + 6))
    handles = [handle for handle in legend.legend_handles if handle is not None]
    legend.remove()
    figure.legend(
        handles, labels, loc="outside upper center", ncols=columns, fontsize=9, columnspacing=1, frameon=False
    )
    return -(-len(labels) // columns)


# Text stays text, which is small and can be searched. The salt makes the ids the same every time.
_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "outsample"}
_FONT = re.compile(r"font-family: [^;]*;? ?")  # the page's own is used


class _Canvas(FigureCanvasSVG):
    """Lays every figure out with one renderer, since matplotlib keeps the sizes of texts for each renderer."""

    @staticmethod
    @cache
    def get_renderer() -> RendererSVG:
        return RendererSVG(1, 1, io.StringIO())


def inline_svg(figure: Figure, prefix: str) -> str:
    """An element with no style sheet, whose ids all start with `prefix`. The page sets its size."""
    drawn = io.BytesIO()
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings(action="ignore"):  # the browser has the missing glyphs
        # `savefig` would draw it twice.
        _Canvas(figure).print_svg(drawn)  # type: ignore[no-untyped-call]
    root = ElementTree.fromstring(drawn.getvalue())
    root.attrib = {"viewBox": root.attrib["viewBox"]}
    _localise(root, prefix)
    return ElementTree.tostring(root, encoding="unicode")


def _localise(element: ElementTree.Element, prefix: str) -> None:
    """Drop the namespaces, which HTML does without, and whatever would reach beyond this figure."""
    element.tag = _local(element.tag)
    element.attrib = {_local(name): _renamed(_local(name), value, prefix) for name, value in element.items()}
    element[:] = [child for child in element if _local(child.tag) not in ("metadata", "style")]
    element.tail = None
    if element.tag == "g":
        element.attrib.pop("id", None)
    if len(element):
        element.text = None
    for child in element:
        _localise(child, prefix)


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _renamed(name: str, value: str, prefix: str) -> str:
    if name == "id":
        return prefix + value
    if name in ("href", "clip-path"):
        return value.replace("#", "#" + prefix)
    return _FONT.sub("", " ".join(value.split()))
