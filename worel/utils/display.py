"""Formats text and tables for terminals, notebooks and plots. Every cell is escaped."""

import html
import re
from collections.abc import Iterable, Sequence

Row = Sequence[object]

# C0 and C1 controls, line separators, bidirectional overrides, and the code points that XML forbids.
_UNPRINTABLE_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_unprintable(text: str) -> str:
    """Replace each character that a terminal would interpret, or that is invalid in SVG, by its Python escape."""
    return _UNPRINTABLE_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


def format_text_table(headings: Row, rows: Iterable[Row]) -> str:
    """Return left-aligned columns, with one line for `headings` and one per row."""
    cell_rows = [[escape_unprintable(str(cell)) for cell in row] for row in (headings, *rows)]
    column_widths = [max(map(len, column)) for column in zip(*cell_rows, strict=True)]
    lines = []
    for cells in cell_rows:
        padded_cells = (cell.ljust(width) for cell, width in zip(cells, column_widths, strict=True))
        lines.append("  ".join(padded_cells).rstrip())
    return "\n".join(lines)


def format_html_table(headings: Row, rows: Iterable[Row], caption: str = "") -> str:
    """Return an HTML table for `_repr_html_`."""
    caption_element = _format_element("caption", caption) if caption else ""
    head = _format_html_row("th", headings)
    body = "".join(_format_html_row("td", row) for row in rows)
    # These classes stop a notebook from typesetting the text between dollar signs.
    start_tag = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{start_tag}{caption_element}<thead>{head}</thead><tbody>{body}</tbody></table>"


def _format_html_row(cell_tag: str, cells: Row) -> str:
    return "<tr>" + "".join(_format_element(cell_tag, cell) for cell in cells) + "</tr>"


def _format_element(tag: str, content: object) -> str:
    return f"<{tag}>{html.escape(escape_unprintable(str(content)))}</{tag}>"
