import subprocess
import sys

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from worel.corpus.spacy_trees import CLEARNLP_TO_UD_ROLE, sentences_of

ENGLISH_VOCAB = spacy.blank("en").vocab


def create_doc(tree, vocab=ENGLISH_VOCAB):
    """Create a Doc from "word/TAG/head/role ...", where heads are 1-based and "~" is a line break."""
    words, tags, heads, roles = zip(*(item.split("/") for item in tree.split()), strict=True)
    return Doc(
        vocab,
        [word.replace("~", "\n") for word in words],
        pos=list(tags),
        heads=[int(head) - 1 if head != "0" else i for i, head in enumerate(heads)],
        deps=list(roles),
    )


def format_arcs(parsed):
    return " | ".join(
        " ".join(f"{word}/{head}/{role}" for word, head, role in zip(tree, tree.heads, tree.roles, strict=True))
        for tree in sentences_of(parsed)
    )


CONVERSIONS = {
    "prepositions": (
        "Kim/PROPN/2/nsubj sat/VERB/0/ROOT on/ADP/2/prep bags/NOUN/3/pobj of/ADP/4/prep rice/NOUN/5/pobj",
        "Kim/2/nsubj sat/0/root on/4/case bags/2/obl of/6/case rice/4/nmod",
    ),
    "copula": (
        "Kim/PROPN/2/nsubj is/AUX/0/ROOT not/PART/2/neg my/PRON/5/poss boss/NOUN/2/attr ./PUNCT/2/punct",
        "Kim/5/nsubj is/5/cop not/5/advmod my/5/nmod:poss boss/0/root ./5/punct",
    ),
    "a copula's modifier is oblique": (
        "In/ADP/4/prep May/PROPN/1/pobj Kim/PROPN/4/nsubj was/AUX/0/ROOT boss/NOUN/4/attr",
        "In/2/case May/5/obl Kim/5/nsubj was/5/cop boss/0/root",
    ),
    "copula and two prepositions": (
        "It/PRON/2/nsubj is/AUX/0/ROOT from/ADP/2/prep under/ADP/3/prep beds/NOUN/4/pobj",
        "It/5/nsubj is/5/cop from/5/case under/5/case beds/0/root",
    ),
    "existential": (
        "There/PRON/2/expl are/VERB/0/ROOT cats/NOUN/2/attr",
        "There/2/expl are/0/root cats/2/nsubj",
    ),
    "become is no copula": (
        "Kim/PROPN/2/nsubj became/VERB/0/ROOT rich/ADJ/2/acomp",
        "Kim/2/nsubj became/0/root rich/2/xcomp",
    ),
    "passive": (
        "It/PRON/3/nsubjpass was/AUX/3/auxpass eaten/VERB/0/ROOT up/ADP/3/prt by/ADP/3/agent us/PRON/5/pobj",
        "It/3/nsubj:pass was/3/aux:pass eaten/0/root up/3/compound:prt by/6/case us/3/obl:agent",
    ),
    "datives": (
        "Give/VERB/0/ROOT me/PRON/1/dative it/PRON/1/dobj for/ADP/1/dative Kim/PROPN/4/pobj",
        "Give/0/root me/1/iobj it/1/obj for/5/case Kim/1/obl",
    ),
    "relative clause and stranded preposition": (
        "beds/NOUN/0/ROOT we/PRON/3/nsubj sleep/VERB/1/relcl in/ADP/3/prep",
        "beds/0/root we/3/nsubj sleep/1/acl:relcl in/3/obl",
    ),
    "clauses after prepositions": (
        "Dream/VERB/0/ROOT of/ADP/1/prep finding/VERB/2/pcomp ways/NOUN/3/dobj of/ADP/4/prep flying/VERB/5/pcomp",
        "Dream/0/root of/3/mark finding/1/advcl ways/3/obj of/6/mark flying/4/acl",
    ),
    "because of": (
        "Go/VERB/0/ROOT because/SCONJ/1/prep of/ADP/2/pcomp rain/NOUN/2/pobj",
        "Go/0/root because/4/case of/4/case rain/1/obl",
    ),
    "coordination, with only shared labels": (
        "tea/NOUN/0/ROOT ,/PUNCT/1/punct milk/NOUN/1/conj and/CCONJ/3/cc jam/NOUN/3/conj",
        "tea/0/root ,/3/punct milk/1/conj and/5/cc jam/1/conj",
    ),
    "coordinated prepositions": (
        "Go/VERB/0/ROOT by/ADP/1/prep bus/NOUN/2/pobj or/CCONJ/2/cc on/ADP/2/conj foot/NOUN/5/pobj",
        "Go/0/root by/3/case bus/1/obl or/6/cc on/6/case foot/3/conj",
    ),
    "copula with a locative adverb and only shared labels": (
        "The/DET/2/det keys/NOUN/3/nsubj are/AUX/0/ROOT here/ADV/3/advmod ./PUNCT/3/punct",
        "The/2/det keys/4/nsubj are/4/cop here/0/root ./4/punct",
    ),
    "list without a conjunction": (
        "tea/NOUN/0/ROOT ,/PUNCT/1/punct milk/NOUN/1/conj ,/PUNCT/3/punct jam/NOUN/3/conj",
        "tea/0/root ,/3/punct milk/1/conj ,/5/punct jam/1/conj",
    ),
    "infinitive": ("Try/VERB/0/ROOT to/PART/3/aux go/VERB/1/xcomp", "Try/0/root to/3/mark go/1/xcomp"),
}


@pytest.mark.parametrize(("clearnlp_tree", "expected"), CONVERSIONS.values(), ids=CONVERSIONS)
def test_english_tree_is_converted_to_ud(clearnlp_tree, expected):
    assert format_arcs(create_doc(clearnlp_tree)) == expected


@pytest.mark.parametrize(("clearnlp_tree", "expected"), CONVERSIONS.values(), ids=CONVERSIONS)
def test_doc_restored_with_bare_vocab_is_converted(clearnlp_tree, expected):
    (restored,) = DocBin(docs=[create_doc(clearnlp_tree)]).get_docs(Vocab())
    assert format_arcs(restored) == expected


@pytest.mark.parametrize("ud_tree", [expected for _, expected in CONVERSIONS.values()], ids=CONVERSIONS)
def test_ud_tree_is_unchanged(ud_tree):
    tagged_tree = " ".join(token.replace("/", "/X/", 1) for token in ud_tree.split())
    assert format_arcs(create_doc(tagged_tree)) == ud_tree


def test_bare_vocab_with_other_tag_set_is_not_converted():
    doc = Doc(Vocab(), ["我", "吃", "饭"], tags=["PN", "VV", "NN"], heads=[1, 1, 1], deps=["nsubj", "ROOT", "dobj"])
    assert format_arcs(doc) == "我/2/nsubj 吃/0/root 饭/2/dobj"


def test_part_of_speech_is_inferred_from_penn_tags():
    doc = Doc(
        ENGLISH_VOCAB,
        ["Kim", "has", "sat", "on", "bags", "of", "that"],
        tags=["NNP", "VBZ", "VBN", "IN", "NNS", "IN", "DT"],
        heads=[2, 2, 2, 2, 3, 4, 5],
        deps=["nsubj", "aux", "ROOT", "prep", "pobj", "prep", "pobj"],
    )
    (sentence,) = sentences_of(doc)
    assert sentence.roles == ["nsubj", "aux", "root", "case", "obl", "case", "nmod"]
    assert sentence.tags == ["PROPN", "AUX", "VERB", "ADP", "NOUN", "ADP", "PRON"]


def test_ud_tree_keeps_nested_coordination():
    doc = create_doc("tea/NOUN/0/ROOT or/CCONJ/3/cc milk/NOUN/1/conj and/CCONJ/5/cc jam/NOUN/3/conj")
    assert format_arcs(doc) == "tea/0/root or/3/cc milk/1/conj and/5/cc jam/3/conj"


def test_other_language_is_not_converted():
    doc = create_doc("in/ADP/0/ROOT huis/NOUN/1/pobj", spacy.blank("nl").vocab)
    assert format_arcs(doc) == "in/0/root huis/1/pobj"


@pytest.mark.parametrize("vocab", [ENGLISH_VOCAB, Vocab()], ids=["english", "bare"])
def test_whitespace_tokens_are_removed_and_dependents_reattached(vocab):
    doc = create_doc("~/SPACE/0/ROOT big/ADJ/3/amod ~/SPACE/4/dep dogs/NOUN/0/ROOT Run/VERB/0/ROOT", vocab)
    assert format_arcs(doc) == "big/2/amod dogs/0/root | Run/0/root"


def test_span_with_external_heads_has_several_roots():
    doc = create_doc(CONVERSIONS["prepositions"][0] + " Go/VERB/0/ROOT home/ADV/7/advmod")
    assert format_arcs(doc[2:7]) == "on/2/case bags/0/root of/4/case rice/2/nmod | Go/0/root"
    assert format_arcs(create_doc(CONVERSIONS["copula"][0])[2:]) == "not/0/root my/3/nmod:poss boss/0/root ./0/root"
    assert format_arcs(doc[3:3]) == ""


def test_tags_and_lemmas_are_copied_if_present():
    tree = {"words": ["Dogs", "ran"], "heads": [1, 1], "deps": ["nsubj", "ROOT"]}
    (bare,) = sentences_of(Doc(ENGLISH_VOCAB, **tree))
    (full,) = sentences_of(Doc(ENGLISH_VOCAB, **tree, pos=["NOUN", "VERB"], lemmas=["dog", "run"]))
    assert (bare.tags, bare.lemmas) == (None, None)
    assert (full.tags, full.lemmas) == (["NOUN", "VERB"], ["dog", "run"])


def test_unparsed_doc_is_rejected():
    with pytest.raises(ValueError, match=r"no dependency parse at 'Dogs bark'.*parser"):
        list(sentences_of(Doc(ENGLISH_VOCAB, ["Dogs", "bark"])))


def test_deep_tree_is_converted_without_recursion():
    size = 3000
    roles = ["ROOT"] + ["prep", "pobj"] * size
    doc = Doc(ENGLISH_VOCAB, ["top"] + ["of", "x"] * size, heads=[0, *range(2 * size)], deps=roles)
    (sentence,) = sentences_of(doc)
    assert sentence.heads[-2:] == [2 * size + 1, 2 * size - 1]


@st.composite
def generate_tree(draw):
    order = draw(st.permutations(range(draw(st.integers(1, 9)))))
    roles = st.sampled_from(["prep", "pobj", "pcomp", "attr", "acomp", "conj", "cc", "punct", "expl", "agent"])
    words = st.sampled_from(["is/AUX", "of/ADP", "cat/NOUN", ",/PUNCT", "such/ADJ"])
    items = {order[0]: f"{draw(words)}/0/ROOT"}
    for i, word in enumerate(order[1:], 1):
        items[word] = f"{draw(words)}/{draw(st.sampled_from(order[:i])) + 1}/{draw(roles)}"
    return " ".join(items[i] for i in range(len(order)))


@settings(max_examples=300, deadline=None, derandomize=True)
@given(generate_tree())
def test_conversion_gives_valid_tree_with_ud_labels(tree):
    doc = create_doc(tree)
    sentences = list(sentences_of(doc))
    assert [word for sentence in sentences for word in sentence] == [token.text for token in doc]
    for sentence in sentences:
        assert CLEARNLP_TO_UD_ROLE.keys().isdisjoint(sentence.roles)
        assert sentence.heads.count(0) == 1
        assert len(sentence.subtree(sentence.heads.index(0))) == len(sentence)


def test_import_loads_neither_spacy_nor_dask():
    code = "import sys, worel.corpus.spacy_trees, worel.parsing; print({'spacy', 'dask'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
