"""Reading HTML as a browser would, for the tests of the report and the notebook display."""

from html.parser import HTMLParser
from tempfile import TemporaryDirectory


class Page(HTMLParser):
    """`elements` holds each tag with its attributes, `texts` the text between tags, and `css` the style sheets."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.texts, self.css, self._open = [], [], "", None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        self._open = tag

    def handle_endtag(self, tag):
        self._open = None

    def handle_data(self, data):
        if self._open == "style":
            self.css += data
        else:
            self.texts.append((self._open, data))

    @property
    def tags(self):
        return [tag for tag, _ in self.elements]

    @property
    def text(self):
        return "".join(text for _, text in self.texts)

    def within(self, tag):
        return [text for own, text in self.texts if own == tag]

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]


def report_html(result, **options):
    with TemporaryDirectory() as folder:
        return result.report(f"{folder}/report.html", **options).read_text("utf-8")
