"""Parsing of well-formed and malformed CoNLL-U content and sentence objects."""

import itertools
import json
import re
import unicodedata
from pathlib import Path
from unittest import mock

import conllu
import grammar
import pytest
from gensim.models import Word2Vec

from tests.helpers.support import assert_models_equal, create_small_model, create_untrained_model
from worel import ConllCorpus, Sentence
from worel.corpus import chunks

CASES = Path(__file__).parents[1] / "data" / "conllu-cases"
VALID_CASES, INVALID_CASES = (sorted(CASES.glob(f"{kind}/*.conllu")) for kind in ("ok", "bad"))
CAUSES = {
    "conll-2009": "14 columns.*CoNLL-2009",
    "cycle": "a cycle",
    "delexicalised": "every FORM is '_'",
    "global-columns-no-head": "has no HEAD or DEPREL",
    "head-out-of-range": "HEAD 5 .* outside the sentence",
    "id-gap": "ID '4' where 3 was expected",
    "latin-1": "not UTF-8",
    "plain-text": "plain text.*parse it first",
    "spaces-not-tabs": "separated by spaces",
    "spacy-newline-token": "2 columns instead of 10",
    "truncated": "3 columns instead of 10",
    "unparsed": "not been dependency-parsed",
    "unparsed-dummy-heads": "every DEPREL is '_'",
    "utf-16": "encoding='utf-16'",
}
FILE_LEVEL_ERRORS = ("delexicalised", "global-columns-no-head", "unparsed-dummy-heads")
DOGS = Sentence(["Dogs", "Bark"], [2, 0], ["nsubj", "root"], ["NOUN", "VERB"], ["Dog", "_"])


def load_expected(path):
    return json.loads(path.with_suffix(".json").read_bytes())


@pytest.fixture
def write_corpus(tmp_path):
    def write_corpus(content):
        path = tmp_path / "corpus.conllu"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_corpus


@pytest.mark.parametrize("chunk_bytes", [1, chunks.CHUNK_BYTES])
@pytest.mark.parametrize("path", VALID_CASES, ids=lambda path: path.stem)
def test_valid_case_gives_expected_sentences(path, chunk_bytes, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_bytes)
    assert list(ConllCorpus(path)) == [Sentence(**sentence) for sentence in load_expected(path)]


@pytest.mark.parametrize("path", [path for path in VALID_CASES if load_expected(path)], ids=lambda path: path.stem)
def test_training_on_file_equals_training_on_its_sentences(path):
    model = create_small_model(corpus_file=path)
    assert_models_equal(model, create_small_model(list(ConllCorpus(path))))
    assert set(model.wv.index_to_key) == {word for s in load_expected(path) for word in s["words"] if word.strip()}


@pytest.mark.parametrize("consume", [list, create_small_model])
@pytest.mark.parametrize("path", INVALID_CASES, ids=lambda path: path.stem)
def test_invalid_case_reports_file_line_and_cause(path, consume):
    location = re.escape(f"{path}, line {load_expected(path)['line']}: ")
    with pytest.raises(ValueError, match=f"{location}.*{CAUSES[path.stem]}"):
        consume(ConllCorpus(path))


@pytest.mark.parametrize("name", FILE_LEVEL_ERRORS)
def test_file_level_error_is_not_skipped(name):
    with pytest.raises(ValueError, match=CAUSES[name]):
        list(ConllCorpus(CASES / "bad" / f"{name}.conllu", on_error="skip"))


@pytest.mark.parametrize(
    "path", [path for path in INVALID_CASES if path.stem not in FILE_LEVEL_ERRORS], ids=lambda path: path.stem
)
def test_skip_preserves_adjacent_sentences(path, write_corpus, caplog):
    valid_text = grammar.as_conllu([DOGS]).encode()
    corpus = ConllCorpus(write_corpus(valid_text + path.read_bytes() + b"\n\n" + valid_text), on_error="skip")
    sentences = list(corpus)
    assert sentences[0] == sentences[-1] == DOGS
    assert f", line {load_expected(path)['line'] + 3}: " in corpus.errors[0]
    assert f"skipped {corpus.skipped} bad" in caplog.text


def test_skips_are_counted_for_each_pass_and_only_the_first_are_reported(write_corpus):
    cycle = Sentence(["a", "b"], [2, 1], ["dep", "dep"])
    corpus = ConllCorpus([write_corpus(grammar.as_conllu([DOGS, cycle] * 20))] * 2, on_error="skip")
    assert list(corpus) == [DOGS] * 40
    assert (corpus.skipped, len(corpus.errors)) == (40, 5)
    assert create_untrained_model(corpus, workers=2).corpus_count == corpus.skipped == 40
    with pytest.raises(ValueError, match=r"every sentence was skipped.*cycle"):
        create_small_model(ConllCorpus(write_corpus(grammar.as_conllu([cycle])), on_error="skip"))


def test_sentence_has_lemmas_and_tags(write_corpus):
    [sentence] = ConllCorpus(write_corpus(grammar.as_conllu([DOGS])))
    assert (sentence.words, sentence.lemmas, sentence.tags) == (["Dogs", "Bark"], ["Dog", "Bark"], ["NOUN", "VERB"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"lowercase": True}, ["dogs", "bark"]),
        ({"field": "lemma"}, ["Dog", "Bark"]),
        ({"field": "lemma", "lowercase": True}, ["dog", "bark"]),
    ],
)
def test_field_and_lowercase_select_the_words(write_corpus, options, words):
    corpus = ConllCorpus(write_corpus(grammar.as_conllu([DOGS])), **options)
    assert [sentence.words for sentence in corpus] == [words]
    assert set(create_untrained_model(corpus).wv.index_to_key) == set(words)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "latin-1", "utf-8-sig"])
def test_explicit_encoding_is_decoded(write_corpus, encoding):
    sentence = Sentence(["Léa", "rit"], [2, 0], ["nsubj", "root"])
    assert list(ConllCorpus(write_corpus(grammar.as_conllu([sentence]).encode(encoding)), encoding=encoding)) == [
        sentence
    ]


def test_utf8_validation_matches_python_decoder(write_corpus):
    boundary_bytes = b"a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"
    pairs = itertools.product(
        boundary_bytes, boundary_bytes, [b"", b"a", b"\x80", b"\x80a", b"\x80\x80", b"\x80\x80\x80"]
    )
    words = [b"w" * (index % 67) + bytes([first, second]) + rest for index, (first, second, rest) in enumerate(pairs)]
    path = write_corpus(
        b"".join((b"1\t%s\t_\t_\t_\t_\t0\troot\t_\t" % word).ljust(191, b"_") + b"\n" for word in words)
    )
    with mock.patch.object(chunks, "CHUNK_BYTES", 192):  # one line per chunk, so that each is validated separately
        actual = [sentence[0] for sentence in ConllCorpus(path, on_error="skip")]
    assert actual == [text for word in words if "\ufffd" not in (text := word.decode(errors="replace"))]


def test_wrong_encoding_reports_line(write_corpus):
    path = write_corpus(grammar.as_conllu([DOGS]) + "1\tLéa\t_\t_\t_\t_\t0\troot\t_\t_\n")
    with pytest.raises(ValueError, match="line 4: bytes that are not ASCII"):
        list(ConllCorpus(path, encoding="ascii"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1\tDogs", "1.0\tDogs", "ID '1.0'"),
        ("\n", "\r", "CR alone"),
        ("\t", ",", "commas"),
        ("\t2\t", "\t-1\t", "HEAD is '-1'"),
        ("Dogs", "a\tb", "contain a tab"),
    ],
)
def test_malformed_line_reports_cause(write_corpus, old, new, cause):
    text = grammar.as_conllu([DOGS])
    with pytest.raises(ValueError, match=f"line 4: .*{cause}"):
        list(ConllCorpus(write_corpus(text + text.replace(old, new))))


@pytest.mark.parametrize("options", [{"field": "upos"}, {"on_error": "ignore"}, {"encoding": "utf-9"}])
def test_invalid_option_raises(corpus_path, options):
    with pytest.raises((ValueError, LookupError), match=next(iter(options.values()))):
        ConllCorpus(corpus_path, **options)


@pytest.mark.parametrize("name", ["clean", "comments", "empty-nodes", "multiword-ranges", "scripts", "spaces-in-form"])
def test_agrees_with_conllu(name):
    path = CASES / "ok" / f"{name}.conllu"
    token_lists = conllu.parse(path.read_text("utf-8"))
    words = [tokens.filter(id=lambda id: isinstance(id, int)) for tokens in token_lists]
    assert list(ConllCorpus(path)) == [
        Sentence(
            [unicodedata.normalize("NFC", word["form"]) for word in sentence],
            [word["head"] for word in sentence],
            [word["deprel"] for word in sentence],
        )
        for sentence in words
    ]
    assert_models_equal(create_small_model(token_lists), create_small_model(corpus_file=path))


@pytest.mark.parametrize(
    "convert",
    [iter, lambda items: (item for item in items), lambda items: conllu.parse(grammar.as_conllu(items))],
    ids=["iterator", "generator", "TokenList"],
)
def test_iterable_type_does_not_change_the_model(sentences, convert):
    assert_models_equal(create_small_model(sentences[:100]), create_small_model(convert(sentences[:100])))


def test_subclass_iteration_is_respected(corpus_path, sentences):
    class ShortSentenceCorpus(ConllCorpus):
        def __iter__(self):
            return (sentence for sentence in super().__iter__() if len(sentence) < 9)

    assert create_untrained_model(ShortSentenceCorpus(corpus_path)).corpus_count == sum(len(s) < 9 for s in sentences)


def test_gensim_word2vec_accepts_corpus(corpus_path):
    gensim_model = Word2Vec(ConllCorpus(corpus_path), vector_size=4, min_count=1, epochs=1, workers=1)
    assert gensim_model.wv.index_to_key == create_untrained_model(ConllCorpus(corpus_path)).wv.index_to_key


@pytest.mark.parametrize(
    ("item", "error", "cause"),
    [
        (Sentence(["a", "b"], [2, 1], ["x", "y"]), ValueError, "a cycle"),
        (Sentence(["a"], [-1], ["x"]), ValueError, "HEAD -1 .* outside"),
        (Sentence(["a"], [2**16], ["x"]), ValueError, "outside"),
        (Sentence(["a"], [2**70], ["x"]), ValueError, "too large"),
        (Sentence(["a"], ["0"], ["x"]), TypeError, "integer"),
        (Sentence([None], [0], ["x"]), TypeError, "None is not a string"),
        (Sentence(["\ud800"], [0], ["x"]), ValueError, "surrogates"),
        (conllu.TokenList([{"id": 1, "form": "a"}]), ValueError, "no HEAD"),
        (conllu.TokenList([{"id": 2, "form": "a", "head": 0}]), ValueError, "ID 2"),
        (["plain", None], TypeError, "must be a string or an integer, not NoneType"),
    ],
)
def test_invalid_object_reports_its_position(item, error, cause):
    with pytest.raises(error, match=f"sentence 2: .*{cause}"):
        create_small_model([DOGS, item])


def test_sentence_is_sequence_of_words():
    assert list(DOGS) == ["Dogs", "Bark"]
    assert len(DOGS) == 2
    assert DOGS[-1] == "Bark"
    assert DOGS[:1] == ["Dogs"]


def test_sentence_validates_its_arguments():
    with pytest.raises(ValueError, match="2 words has 1 heads"):
        Sentence(["a", "b"], [0], ["x", "y"])
    with pytest.raises(TypeError, match="not one string"):
        Sentence("ab", [0, 1], ["x", "y"])
