"""Reports as text, HTML and JSON."""

import json
import math

import pytest

from worel.evaluation import Report, Score

REPORT = Report((Score("<b>.tsv", "all", "Spearman", "words", 0.5, 0.25, 0.75, 999, 1000),))
UNDEFINED_REPORT = Report((Score("a.tsv", "\x1b[2Jx", "Spearman", "words", math.nan, math.nan, math.nan, 1, 4),))


def test_report_prints_as_table():
    assert str(REPORT).splitlines() == [
        "set      part  metric    vectors  score  95% interval    coverage",
        "<b>.tsv  all   Spearman  words    0.500  0.250 to 0.750  999/1000 (99%)",
    ]


def test_html_escapes_markup():
    assert "<td>&lt;b&gt;.tsv</td>" in REPORT._repr_html_()


@pytest.mark.parametrize("render", [str, Report._repr_html_])
def test_control_characters_are_escaped(render):
    assert r"\x1b[2Jx" in render(UNDEFINED_REPORT)


def test_nan_prints_as_not_available():
    assert str(UNDEFINED_REPORT).count("n/a") == 2


def test_nan_becomes_null_in_json():
    (score,) = json.loads(json.dumps(UNDEFINED_REPORT.to_dict(), allow_nan=False))["scores"]
    assert (score["value"], score["low"], score["coverage"]) == (None, None, 0.25)


def test_find_rejects_ambiguous_match():
    with pytest.raises(KeyError, match="2 scores match"):
        (REPORT + REPORT).find(part="all")
