"""The first rows of a result as a table, in text or in HTML."""
import html
from collections.abc import Iterable
from itertools import islice
from typing import Any

from shoal._values import Entry

MOST_ROWS = 20
MOST_COLUMNS = 30
LONGEST_CELL = 60


def describe(value: Any) -> str:
    """A value as text. A collection is cut to as many items as a cell could show."""
    if isinstance(value, dict):
        pairs = islice(value.items(), LONGEST_CELL)
        return "{" + ", ".join(f"{describe(key)}={describe(item)}" for key, item in pairs) + "}"
    if isinstance(value, (list, tuple, set, frozenset)):
        return "[" + ", ".join(map(describe, islice(value, LONGEST_CELL))) + "]"
    return str(value)


def cell(value: Any) -> str:
    """Control characters, and those that turn the direction of text, are shown as escapes."""
    text = "" if value is None else describe(value)
    text = text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL - 1] + "…"
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


class Table:
    def __init__(self, values: Iterable[Any], count: int) -> None:
        first = list(islice(values, MOST_ROWS))
        if len(first) == 1 and isinstance(first[0], dict) and count > 1:
            first = [Entry(*pair) for pair in islice(first[0].items(), MOST_ROWS)]
        if all(isinstance(value, Entry) for value in first):
            first = [value._asdict() for value in first]
        elif not all(isinstance(value, dict) for value in first):
            first = [{"value": value} for value in first]

        keys = list(dict.fromkeys(key for record in first for key in record))
        shown = keys[:MOST_COLUMNS]
        self.header = [cell(key) for key in shown]
        self.rows = [[cell(record.get(key)) for key in shown] for record in first]
        self.footer = f"{count:,} row" + "s" * (count != 1)
        if len(first) < count:
            self.footer += f", of which {len(first)} are shown"
        if len(shown) < len(keys):
            self.footer += f"; {len(keys) - len(shown):,} more columns"

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows)]
        rows = [self.header, ["-" * width for width in widths], *self.rows] if widths else []
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, f"({self.footer})"])

    def html(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            escaped = "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in cells)
            return f"<tr>{escaped}</tr>"

        # The classes keep a notebook from reading text between dollar signs as a formula.
        body = "\n".join(line("td", row) for row in self.rows)
        return (f'<table class="tex2jax_ignore mathjax_ignore">\n'
                f'<thead>{line("th", self.header)}</thead>\n'
                f'<tbody>\n{body}\n</tbody>\n</table>\n<p>{self.footer}</p>')
