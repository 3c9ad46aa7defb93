"""Relation labels and part-of-speech tags across annotation schemes."""

import pytest

from worel import relations


@pytest.mark.parametrize(("label", "expected"), [("nmod:poss", "nmod"), ("obj", "obj"), ("a:b:c", "a"), ("", "")])
def test_strip_subtype(label, expected):
    assert relations.strip_subtype(label) == expected


@pytest.mark.parametrize(
    ("label", "expected"),
    [("dobj", "obj"), ("nn", "compound"), ("nsubjpass", "nsubj:pass"), ("obj", "obj"), ("sb", "sb")],
)
def test_to_ud_label(label, expected):
    assert relations.to_ud_label(label) == expected


@pytest.mark.parametrize(
    ("label", "expected"), [("obj", ["dobj"]), ("dobj", ["obj"]), ("relcl", ["acl:relcl", "rcmod"]), ("amod", [])]
)
def test_get_equivalent_labels(label, expected):
    assert relations.get_equivalent_labels(label) == expected


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("nsubj", "agent"),
        ("nsubj:pass", "patient"),
        ("nsubjpass", "patient"),
        ("nsubj:outer", "agent"),
        ("dobj:lvc", "patient"),
        ("amod", "other"),
    ],
)
def test_look_up_label_prefers_subtype_then_relation(label, expected):
    table = {"nsubj": "agent", "nsubj:pass": "patient", "obj": "patient"}
    assert relations.look_up_label(table, label, "other") == expected


def test_invert_table():
    assert relations.invert_table({1: ["a", "b"], 2: ["c"], 3: []}) == {"a": 1, "b": 1, "c": 2}


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ("NOUN", "NOUN"),
        ("NNS", "NOUN"),
        ("VBZ", "VERB"),
        ("-LRB-", "PUNCT"),
        ("CONJ", "CCONJ"),
        ("_", None),
        ("", None),
    ],
)
def test_to_universal_tag(tag, expected):
    assert relations.to_universal_tag(tag) == expected


@pytest.mark.parametrize("label", ["det", "det:predet", "punct", "aux:pass", "auxpass"])
def test_function_relation_is_recognized(label):
    assert relations.is_function_relation(label)


@pytest.mark.parametrize("label", ["obj", "amod", "compound:prt", "nmod:poss", "unknown"])
def test_content_relation_is_not_function_relation(label):
    assert not relations.is_function_relation(label)
