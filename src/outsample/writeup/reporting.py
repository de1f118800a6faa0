"""A selection as one page of HTML, and as a paragraph for a paper."""

from typing import TYPE_CHECKING

from outsample.writeup.methods import methods_paragraph

if TYPE_CHECKING:
    from outsample.selection.result import Selection

__all__ = ["methods_paragraph", "report_html"]


def report_html(selection: "Selection", *, thorough: bool = False) -> str:
    """One offline page with no script and no rows. `thorough` adds the learning curve and the shuffle test."""
    from matplotlib import style

    from outsample.writeup.page import page_html
    from outsample.writeup.sections import opening, sections

    with style.context("default"):  # the user's own plot settings must not change the page
        return page_html(opening(selection), sections(selection, thorough))
