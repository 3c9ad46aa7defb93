"""The source types and the size limits of `ConllCorpus`."""

import os
import threading
import traceback
from pathlib import Path

import grammar
import numpy as np
import pytest
import smart_open

from tests.helpers import loopback
from tests.helpers.support import assert_models_equal, create_small_model, create_untrained_model, run_script
from worel import ConllCorpus, Sentence
from worel.corpus._scanner import LINE_LIMIT
from worel.corpus._token_buffer import ROLE_LIMIT, WORD_LIMIT

NAMES = ["a.conllu", "b.conllu.gz", "c.CONLL.bz2", "deep/d.conllu.xz"]


def write_corpus(path, sentences):
    path.parent.mkdir(exist_ok=True)
    with smart_open.open(path, "wb") as file:
        file.write(grammar.as_conllu(sentences).encode())
    return path


@pytest.fixture
def corpus_directory(tmp_path, sentences):
    """The first 40 sentences, ten per file."""
    for index, name in enumerate(NAMES):
        write_corpus(tmp_path / name, sentences[10 * index : 10 * index + 10])
    return tmp_path


@pytest.mark.parametrize("source", [".", Path(), "~", "**/*.*", NAMES], ids=repr)
def test_source_types_give_the_same_sentences(corpus_directory, sentences, monkeypatch, source):
    monkeypatch.setenv("HOME", str(corpus_directory))
    monkeypatch.chdir(corpus_directory)
    assert list(ConllCorpus(source)) == sentences[:40]


def test_list_order_and_file_url(corpus_directory, sentences):
    assert list(ConllCorpus([corpus_directory / "deep", corpus_directory / "a.*"])) == sentences[30:40] + sentences[:10]
    assert list(ConllCorpus((corpus_directory / NAMES[1]).as_uri())) == sentences[10:20]


def test_directory_gives_each_corpus_file_once(corpus_directory, sentences):
    write_corpus(corpus_directory / "b.conllu", sentences[10:20])
    (corpus_directory / "README.md").write_text("About this treebank")
    (corpus_directory / "._a.conllu").write_bytes(b"\0\5\26\7")
    assert list(ConllCorpus(corpus_directory)) == sentences[:40]


def test_literal_name_is_resolved_at_construction(tmp_path, sentences, monkeypatch):
    write_corpus(tmp_path / "[v2] #1?.conllu", sentences[:3])
    monkeypatch.chdir(tmp_path)
    corpus = ConllCorpus("[v2] #1?.conllu")
    monkeypatch.chdir("/")
    assert list(corpus) == list(corpus) == sentences[:3]


def test_http_source(corpus_directory, sentences):
    with loopback.serve_directory(corpus_directory) as url:
        corpus = ConllCorpus([f"{url}/{name}" for name in NAMES])
        assert list(corpus) == sentences[:40]
        assert_models_equal(create_small_model(corpus), create_small_model(ConllCorpus(corpus_directory)))
        assert list(ConllCorpus(f"{url}/b.conllu.gz?download=1")) == sentences[10:20]
        with pytest.raises(OSError, match=r"missing\.conllu.*404"):
            list(ConllCorpus(f"{url}/missing.conllu"))
        with pytest.raises(ValueError, match=r"a\.conllu, line .*truncated"):
            list(ConllCorpus(f"{url}/a.conllu?truncate"))


@pytest.mark.parametrize("workers", [1, 2])
def test_url_secrets_are_not_shown(tmp_path, caplog, workers):
    (tmp_path / "a.conllu").write_text("plain text\n")
    secret = "s3cr3t"
    with loopback.serve_directory(tmp_path) as url:
        corpus = ConllCorpus(f"{url.replace('//', f'//user:{secret}@')}/a.conllu?key={secret}", on_error="skip")
        with pytest.raises(ValueError, match=f"{url}/a.conllu, line 1") as raised:
            create_small_model(corpus, workers=workers)
    assert secret not in "".join([repr(corpus), caplog.text, *corpus.errors, *traceback.format_exception(raised.value)])


def test_pipe_source(tmp_path, sentences):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=write_corpus, args=(tmp_path / "pipe", sentences[:50]), daemon=True)
    writer.start()
    assert_models_equal(create_small_model(corpus_file=tmp_path / "pipe"), create_small_model(sentences[:50]))
    writer.join()


def test_parallel_read_gives_same_vocabulary(corpus_directory):
    sequential, parallel = (
        create_untrained_model(ConllCorpus(corpus_directory), workers=workers) for workers in (1, 4)
    )
    assert_models_equal(sequential, parallel)


@pytest.mark.parametrize("name", NAMES[1:])
def test_truncated_compressed_file_is_not_skipped(corpus_directory, name):
    (corpus_directory / name).write_bytes((corpus_directory / name).read_bytes()[:-30])
    with pytest.raises(ValueError, match=f"{name}, line .*truncated"):
        create_small_model(ConllCorpus(corpus_directory, on_error="skip"), workers=2)


@pytest.mark.parametrize(
    ("source", "error_type", "cause"),
    [
        ("missing.conllu", FileNotFoundError, "no file matches"),
        ("*.conllu", FileNotFoundError, "no file matches"),
        ("", FileNotFoundError, "no file matches"),
        (".", FileNotFoundError, "contains no file"),
        ([], ValueError, "empty"),
        (None, TypeError, "expected a path"),
    ],
)
def test_source_without_files_raises(tmp_path, monkeypatch, source, error_type, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error_type, match=cause):
        ConllCorpus(source)


def create_tree(length, shape, role_count=1):
    heads = {
        "chain": range(length),
        "reversed chain": [*range(2, length + 1), 0],
        "star": [0] + [1] * (length - 1),
    }
    return Sentence([f"w{i}" for i in range(length)], heads[shape], [f"r{i % role_count}" for i in range(length)])


@pytest.mark.parametrize("shape", ["chain", "reversed chain", "star"])
def test_long_sentence_is_not_truncated(tmp_path, shape):
    path = write_corpus(tmp_path / "long.conllu", [create_tree(30_000, shape)])
    model = create_small_model(vector_size=4, batch_words=50_000)
    model.build_vocab(corpus_file=path)
    assert model.train(corpus_file=path, epochs=1) == (30_000, 30_000)
    assert model.syn1neg[[model.wv.get_index(f"w{i}") for i in (1, 15_000, 29_999)]].all()
    assert np.isfinite(model.wv.vectors).all()


@pytest.mark.parametrize(
    ("create_sentence", "limit", "cause"),
    [
        (lambda size: create_tree(size, "chain"), WORD_LIMIT, "limit of 65,535 words"),
        (lambda size: create_tree(size, "star", role_count=size), ROLE_LIMIT, "limit of 10,000 different roles"),
    ],
)
def test_tree_limits(tmp_path, create_sentence, limit, cause):
    largest, too_large = create_sentence(limit), create_sentence(limit + 1)
    assert list(ConllCorpus(write_corpus(tmp_path / "a.conllu", [largest]))) == [largest]
    with pytest.raises(ValueError, match=f"line {limit + 1}: .*{cause}"):
        list(ConllCorpus(write_corpus(tmp_path / "b.conllu", [too_large])))
    with pytest.raises(ValueError, match=f"sentence 1: .*{cause}"):
        create_small_model([too_large])


def test_role_limit_applies_across_files(tmp_path):
    for name in "ab":
        write_corpus(tmp_path / f"{name}.conllu", [Sentence(["w"], [0], [f"{name}{i}"]) for i in range(6000)])
    with pytest.raises(ValueError, match="limit of 10,000 different roles"):
        create_small_model(ConllCorpus(tmp_path), workers=2)


def test_line_limit(tmp_path):
    path, line = tmp_path / "a.conllu", "1\tw\t_\t_\t_\t_\t0\troot\t_\t"
    path.write_text(line.ljust(LINE_LIMIT, "x") + "\n")
    assert list(ConllCorpus(path)) == [Sentence(["w"], [0], ["root"])]
    path.write_text("\n" + line.ljust(LINE_LIMIT + 1, "x") + "\n")
    with pytest.raises(ValueError, match="line 2: the line is longer than the limit"):
        list(ConllCorpus(path, on_error="skip"))


def test_huge_line_is_rejected_in_bounded_memory(tmp_path):
    with open(tmp_path / "huge.conllu", "wb") as file:
        file.truncate(2 << 30)  # sparse
    script = """
        import sys, tracemalloc
        from worel import ConllCorpus
        tracemalloc.start()
        try:
            list(ConllCorpus(sys.argv[1]))
        except ValueError as error:
            print(error, tracemalloc.get_traced_memory()[1])
    """
    message, peak = run_script(script, tmp_path / "huge.conllu").rsplit(maxsplit=1)
    assert "line 1: the line is longer" in message
    assert int(peak) < 10 * LINE_LIMIT
