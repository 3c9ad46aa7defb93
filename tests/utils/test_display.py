"""Escaping and table formatting."""

import pytest

from worel.utils.display import escape_unprintable, format_html_table, format_text_table

ESCAPES = [
    ("\x1b[2J", r"\x1b[2J"),
    ("a\nb\t", r"a\nb\t"),
    ("\x9b0m", r"\x9b0m"),
    ("a\u2028b", r"a\u2028b"),
    ("\u202eabc", r"\u202eabc"),
    ("\ud800", r"\ud800"),
]


@pytest.mark.parametrize("text", ["čaj", "中文", "می\u200cروم", "a b", "back\\slash"])
def test_escape_unprintable_keeps_printable_text(text):
    assert escape_unprintable(text) == text


@pytest.mark.parametrize(("text", "expected"), ESCAPES)
def test_text_table_escapes_headings_and_cells(text, expected):
    assert format_text_table([text], [[text]]) == f"{expected}\n{expected}"


@pytest.mark.parametrize(("text", "expected"), [*ESCAPES, ("<b>&", "&lt;b&gt;&amp;")])
def test_html_table_escapes_caption_headings_and_cells(text, expected):
    table = format_html_table([text], [[text]], caption=text)
    assert table.count(f">{expected}</") == 3


def test_text_table_aligns_columns_after_escaping():
    table = format_text_table(["word", "count"], [["a\nbcd", 1], ["e", 20]])
    assert table.splitlines() == ["word    count", r"a\nbcd  1", "e       20"]
