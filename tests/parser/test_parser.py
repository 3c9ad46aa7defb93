"""The built-in English parser, through the public API."""

import pickle
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import conllu
import numpy as np
import pytest
from fuzz_parser import check_tree

from worel import ConllCorpus, Parser, Sentence
from worel.corpus._token_buffer import TokenBuffer

PARAGRAPHS = [
    "Otters stack pebbles. They don't sink, and Dr. Smith's children watched them.",
    "",
    "The committee approved the plan in 1999.",
    "the quick brown fox jumps over the lazy dog " * 40,
]


def get_words(sentences):
    return [" ".join(sentence) for sentence in sentences]


def test_parse_gives_tree_tags_and_lemmas(english):
    (sentence,) = english.parse("The children were eating red apples.")
    assert sentence.heads == [2, 4, 4, 0, 6, 4, 4]
    assert sentence.roles == ["det", "nsubj", "aux", "root", "amod", "obj", "punct"]
    assert sentence.tags == ["DET", "NOUN", "AUX", "VERB", "ADJ", "NOUN", "PUNCT"]
    assert sentence.lemmas == ["the", "child", "be", "eat", "red", "apple", "."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Otters stack pebbles. They float.", ["Otters stack pebbles .", "They float ."]),
        ("He came ashore;--but not for long.", ["He came ashore ; -- but not for long ."]),
        ("I DON'T know, and she didn’t.", ["I DO N'T know , and she did n’t ."]),
        ("Bakunin's well-known ideas cannot win.", ["Bakunin 's well - known ideas can not win ."]),
        (
            "Mr. J. Smith paid $1,200.50 in the U.S. last year.",
            ["Mr. J. Smith paid $ 1,200.50 in the U.S. last year ."],
        ),
        ("See http://example.org/a-b?c=1, please.", ["See http://example.org/a-b?c=1 , please ."]),
        ('He said "Stop." Then he left.', ['He said " Stop . "', "Then he left ."]),
        ("A heading\r\n \r\nthe text\nwraps here", ["A heading", "the text wraps here"]),
        ("\ufeffthe\xa0red\x00fox\tsleeps", ["the red fox sleeps"]),
        (unicodedata.normalize("NFD", "the café opened"), ["the café opened"]),
        ("the ﬁrst co\xadoperation", ["the first cooperation"]),
        (" \n ", []),
    ],
)
def test_parse_splits_tokens_and_sentences(english, text, expected):
    assert get_words(english.parse(text)) == expected


@pytest.mark.parametrize(
    ("text", "index", "expected"),
    [("She was blorking it", 2, "blork"), ("We saw two florbities", 3, "florbity"), ("It costs 2,500", 2, "2,500")],
)
def test_unknown_words_get_lemmas_by_suffix(english, text, index, expected):
    assert english.parse(text)[0].lemmas[index] == expected


@pytest.mark.parametrize(
    "tokens", [["don't", "New York", "", "a\tb", "😀"], ["."], ["the", "dog", "sleeps"] * 53, ["the", "dog"] * 35000]
)
def test_parse_tokens_keeps_tokens_in_one_tree(english, tokens):
    sentence = english.parse_tokens(tokens)
    assert sentence.words == tokens
    check_tree(sentence)


def test_divided_words_of_the_treebank_leave_no_lemmas(english):
    assert english.parse("Daniel left.")[0].lemmas == ["Daniel", "leave", "."]


@pytest.mark.parametrize("word", ["C-17", "P-40", "non-hierarchical", "pre-industrial", "multi-party", "re-elected"])
def test_hyphen_is_split_on_both_sides_or_on_neither(english, word):
    assert english.parse(f"a {word} thing")[0].words[1:-1] in ([word], list(word.partition("-")))


def test_parse_tokens_handles_lower_case_without_punctuation(english):
    sentence = english.parse_tokens(["the", "president", "visited", "paris"])
    assert sentence.roles == ["det", "nsubj", "root", "obj"]


def test_parse_tokens_accepts_empty_list(english):
    assert english.parse_tokens([]) == Sentence([], [], [])


@pytest.mark.parametrize(
    "text",
    ["x" * 200_000, "!?,(" * 20_000, "a-" * 20_000, "can't " * 5000, "\u0301" * 999],
    ids=["letters", "punctuation", "hyphens", "multiword", "marks"],
)
def test_degenerate_text_gives_valid_trees_and_loses_nothing(english, text):
    sentences = english.parse(text)
    assert "".join(word for sentence in sentences for word in sentence) == text.replace(" ", "")
    for sentence in sentences:
        check_tree(sentence)


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("parse", ["a"], "use parse_tokens"),
        ("parse_tokens", "a b", "use parse"),
        ("parse_tokens", ["a", 1], "expected a str, not int"),
        ("parse_to_conllu", "a b", "not one str"),
        ("parse_to_conllu", [["a"]], "must be a str"),
    ],
)
def test_wrong_types_are_rejected(english, method, argument, message):
    with pytest.raises(TypeError, match=message):
        getattr(english, method)(argument)


def test_run_of_combining_marks_is_normalized_in_pieces(english):
    (sentence,) = english.parse("x" + "\u0301\u0316" * 20_000)
    assert len("".join(sentence)) == 40_001


def test_lone_surrogate_is_rejected(english):
    with pytest.raises(ValueError, match="surrogates not allowed"):
        english.parse("a \udcff b")


def test_parse_into_matches_parse(english):
    tokens = TokenBuffer()
    ends = english.parse_into([*PARAGRAPHS, ["They", "float"], []], tokens)
    items = [*map(english.parse, PARAGRAPHS), [english.parse_tokens(["They", "float"])], []]
    sentences = [sentence for item in items for sentence in item]
    rows = tokens.take()
    assert ends.tolist() == np.cumsum([sum(map(len, item)) for item in items]).tolist()
    assert rows["head"].tolist() == [head for sentence in sentences for head in sentence.heads]
    assert [tuple(tokens.entries.get_fields(entry)) for entry in rows["entry"]] == [
        entry for sentence in sentences for entry in zip(sentence.words, sentence.lemmas, sentence.tags, strict=True)
    ]


def test_parse_into_splits_long_token_lists(english):
    tokens = TokenBuffer()
    english.parse_into([["the", "dog", "chased", "a", "cat"] * 2000], tokens)
    heads = tokens.take()["head"]
    assert len(heads) == 10_000
    assert heads.max() <= 160


def test_conllu_reads_back_as_the_same_sentences(english, tmp_path):
    batch = english.parse_to_conllu(PARAGRAPHS)
    (tmp_path / "a.conllu").write_bytes(batch.data)
    expected = [sentence for paragraph in PARAGRAPHS for sentence in english.parse(paragraph)]
    assert list(ConllCorpus(tmp_path / "a.conllu")) == expected
    assert (batch.sentence_count, batch.word_count) == (len(expected), sum(map(len, expected)))


def test_conllu_has_ranges_and_spacing(english):
    (sentence,) = conllu.parse(english.parse_to_conllu(["Well, I don't."]).data.decode())
    no_space = {"SpaceAfter": "No"}
    assert [(token["id"], token["form"], token["misc"]) for token in sentence] == [
        (1, "Well", no_space),
        (2, ",", None),
        (3, "I", None),
        ((4, "-", 5), "don't", no_space),
        (4, "do", None),
        (5, "n't", None),
        (6, ".", None),
    ]


def test_result_is_independent_of_batches_and_threads(english):
    paragraphs = PARAGRAPHS * 20
    with ThreadPoolExecutor(4) as pool:
        batches = pool.map(english.parse_to_conllu, [[paragraph] for paragraph in paragraphs])
    assert b"".join(batch.data for batch in batches) == english.parse_to_conllu(paragraphs).data


def test_long_paragraph_is_split_like_its_parts(english):
    text = "The children didn't eat the red apples. "
    assert english.parse(text * 500) == english.parse(text) * 500


def test_built_in_parser_is_pickled_by_name(english):
    assert len(pickle.dumps(english)) < 200
    assert pickle.loads(pickle.dumps(english)).name == "en"


def test_saved_copy_of_built_in_parser_has_same_fingerprint_and_no_name(english, tmp_path):
    english.save(tmp_path / "en")
    copy = Parser.load(tmp_path / "en")
    assert (copy.name, copy.fingerprint) == (None, english.fingerprint)
    assert (tmp_path / "en").stat().st_size <= 10_000_000
