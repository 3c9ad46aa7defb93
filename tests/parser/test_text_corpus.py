"""`TextCorpus`."""

import gzip
import json
import pickle
import signal
import threading

import numpy as np
import pytest

from tests.helpers.support import create_small_model
from tests.helpers.texts import SPANISH, read_english_paragraphs, write_paragraphs
from worel import Parser, TextCorpus
from worel.corpus import language_check, objects, parallel_text
from worel.corpus.encoded import LEMMA, EncodedCorpus

ENGLISH = read_english_paragraphs()


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(objects, "BATCH_CHARACTERS", 3000)


@pytest.fixture
def text_path(tmp_path):
    return write_paragraphs(tmp_path / "news.txt", ENGLISH)


def test_sentences_equal_those_of_parser(text_path, english):
    assert list(TextCorpus(text_path)) == [sentence for text in ENGLISH for sentence in english.parse(text)]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["Anna", "stacked", "pebbles", "."]),
        ({"lowercase": True}, ["anna", "stacked", "pebbles", "."]),
        ({"field": "lemma"}, ["Anna", "stack", "pebble", "."]),
        ({"parser": None}, ["Anna", "stacked", "pebbles", "."]),
    ],
)
def test_iteration_and_encoding_apply_options(options, expected, tmp_path):
    corpus = TextCorpus(write_paragraphs(tmp_path / "a.txt", ["Anna stacked pebbles."]), **options)
    assert [sentence.words for sentence in corpus] == [expected]
    assert list(EncodedCorpus(corpus).count_words()) == expected


@pytest.mark.parametrize(("lines", "sentence_count"), [("paragraphs", 2), ("wrapped", 1)])
def test_lines_decides_whether_line_break_ends_sentence(lines, sentence_count, tmp_path):
    path = write_paragraphs(tmp_path / "a.txt", ["Otters stack\nsmall pebbles."])
    assert len(list(TextCorpus(path, lines=lines))) == sentence_count


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"parser": None, "field": "lemma"}, ValueError, "needs a parser"),
        ({"parser": "es"}, FileNotFoundError, "Parser.train"),
        ({"parser": len}, TypeError, "nlp.pipe"),
        ({"lines": "words"}, ValueError, "lines must be"),
        ({"encoding": "utf-9"}, ValueError, "encoding must be"),
    ],
)
def test_invalid_option_is_rejected(options, error, message, text_path):
    with pytest.raises(error, match=message):
        TextCorpus(text_path, **options)


@pytest.mark.parametrize("parser", ["en", None])
@pytest.mark.parametrize("workers", [2, 5])
def test_encoding_does_not_depend_on_workers(parser, workers, text_path, monkeypatch):
    expected = EncodedCorpus(TextCorpus(text_path, parser), workers=1)
    monkeypatch.setattr(parallel_text, "MAX_LOCAL_ENTRIES", 500)
    encoded = EncodedCorpus(TextCorpus(text_path, parser), workers)
    np.testing.assert_array_equal(encoded.tokens, expected.tokens)
    np.testing.assert_array_equal(encoded.role_direction_counts, expected.role_direction_counts)
    assert list(encoded.count_words().items()) == list(expected.count_words().items())
    assert encoded.get_column(LEMMA)[0] == expected.get_column(LEMMA)[0]
    assert encoded.roles == expected.roles
    assert encoded.sentence_count == expected.sentence_count


def test_pickled_corpus_yields_same_sentences(text_path):
    corpus = TextCorpus(text_path, lowercase=True)
    assert list(pickle.loads(pickle.dumps(corpus))) == list(corpus)


def test_progress_counts_tokens(text_path, capsys):
    token_count = len(EncodedCorpus(TextCorpus(text_path), workers=2, progress=True).tokens)
    assert f"reading: {token_count / 1000:.1f}k tokens" in capsys.readouterr().err


@pytest.mark.usefixtures("default_sigint_handler")
@pytest.mark.parametrize("workers", [1, 3])
def test_sigint_during_parsing_leaves_model_unchanged(workers, text_path, monkeypatch):
    model = create_small_model(TextCorpus(text_path), workers=workers)
    vectors, parse_into, batch_indices = model.wv.vectors.copy(), Parser.parse_into, iter(range(1000))

    def interrupt_at_third_batch(*arguments):
        if next(batch_indices) == 2:
            signal.raise_signal(signal.SIGINT)
        return parse_into(*arguments)

    monkeypatch.setattr(Parser, "parse_into", interrupt_at_third_batch)
    with pytest.raises(KeyboardInterrupt):
        model.build_vocab(TextCorpus([text_path] * 20), update=True)
    assert next(batch_indices) < 20
    np.testing.assert_array_equal(model.wv.vectors, vectors)
    for thread in threading.enumerate():
        if thread.name.startswith("worel"):
            thread.join(timeout=10)
            assert not thread.is_alive()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"One.\n\nCaf\xe9.\n\nTwo.", "not utf-8 text"),
        (b'{"text": "One."}\n{"text": "Caf\n{"text": "Two."}', "line 2: not a complete JSON value"),
        (b'{"text": "One."}\n{"text": 7}\n{"text": "Two."}', "line 2: .* must be a string"),
        (b"id,text\n1,One.\n2,a,b\n3,Two.", "line 3: cannot read this row"),
        (b"1\tOne.\n2\ta\tb\n3\tTwo.", "line 2: the file is a numbered sentence list"),
    ],
)
def test_on_error_skips_only_invalid_record(content, message, tmp_path, caplog):
    (tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        list(TextCorpus(tmp_path))
    corpus = TextCorpus(tmp_path, on_error="skip")
    assert list(EncodedCorpus(corpus, workers=2).count_words()) == ["One", ".", "Two"]
    assert len(list(corpus)) == 2
    assert corpus.skipped == 1
    assert corpus.errors[0] in caplog.text


def test_on_error_skips_file_of_another_format(tmp_path):
    (tmp_path / "a.txt").write_text("%PDF-1.4")
    (tmp_path / "b.txt").write_text("Two.")
    corpus = TextCorpus(tmp_path, on_error="skip")
    assert [sentence.words for sentence in corpus] == [["Two", "."]]
    assert "a PDF document" in corpus.errors[0]


def test_truncated_compressed_file_is_never_skipped(tmp_path):
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress(json.dumps(ENGLISH[0]).encode())[:-20])
    with pytest.raises(ValueError, match=r"a\.txt\.gz"):
        list(TextCorpus(tmp_path, on_error="skip"))


@pytest.mark.parametrize("read", [list, create_small_model])
@pytest.mark.parametrize("first_file", [[], ENGLISH[:10]])
def test_other_language_is_rejected_whatever_first_file_is(read, first_file, tmp_path):
    write_paragraphs(tmp_path / "a.txt", first_file)
    write_paragraphs(tmp_path / "b.txt", [SPANISH] * 60)
    with pytest.raises(ValueError, match="not in the language of the parser 'en'"):
        read(TextCorpus(tmp_path, on_error="skip"))


def test_minority_language_in_first_file_is_logged(text_path, caplog):
    write_paragraphs(text_path.with_name("a.txt"), [SPANISH] * 30)
    assert "nutrias" in EncodedCorpus(TextCorpus(text_path.parent)).count_words()
    assert "% of the corpus, the text is not in the language" in caplog.text


def test_other_language_is_rejected_before_end_of_large_corpus(monkeypatch):
    monkeypatch.setattr(language_check, "MAX_REJECTED_CHARACTERS", 10_000)
    texts = iter([SPANISH] * 1000)
    with pytest.raises(ValueError, match="not in the language"):
        create_small_model(texts, parser="en")
    assert len(list(texts)) > 900


def test_remedies_for_other_language_work(tmp_path):
    path = write_paragraphs(tmp_path / "a.txt", [SPANISH] * 5)
    with pytest.raises(ValueError, match=r"(?s)Parser.train.*TextCorpus\(source, parser=None\)"):
        create_small_model(TextCorpus(path))
    assert "nutrias" in create_small_model(TextCorpus(path, parser=None)).wv
    treebank = [Parser.load().parse_tokens(text.split()) for text in SPANISH.split(".")[:-1]] * 5
    assert len(create_small_model(TextCorpus(path, Parser.train(treebank, epochs=1))).roles) > 0


def test_text_without_spaces_is_rejected_and_its_token_lists_train(tmp_path):
    text = "水獭住在河边每天都在石头之间寻找小鱼和螃蟹然后回到洞里休息"
    with pytest.raises(ValueError, match="pass token lists"):
        create_small_model(TextCorpus(write_paragraphs(tmp_path / "a.txt", [text]), parser=None))
    assert "水" in create_small_model([list(text)]).wv
