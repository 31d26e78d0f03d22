"""Reads a report as a browser would."""

from html.parser import HTMLParser

TAGS = {"html", "head", "meta", "style", "title", "body", "h1", "h2", "h3", "p", "b", "span", "div"}
TAGS |= {"section", "table", "tr", "th", "td", "details", "summary", "figure", "figcaption"}
TAGS |= {"svg", "g", "path", "text", "polyline", "circle"}


class Page(HTMLParser):
    """`rows` are those of all tables, and `charts` has each one's lines as lists of points."""

    def __init__(self, path):
        super().__init__()
        self.text, self.rows, self.charts, self.in_cell = "", [], {}, False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        assert tag in TAGS
        assert not any(name in ("src", "href") or name.startswith("on") for name in attributes)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True
        elif "aria-label" in attributes:
            self.lines = self.charts[attributes["aria-label"]] = []
        elif tag == "polyline":
            points = attributes["points"].split()
            self.lines.append([tuple(map(float, point.split(","))) for point in points])

    def handle_endtag(self, tag):
        self.in_cell = self.in_cell and tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data

    def row(self, first_cell):
        return next(row[1:] for row in self.rows if row[0].removeprefix("● ") == first_cell)
