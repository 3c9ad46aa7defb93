"""A parallel read equals a sequential read, however the corpus is partitioned."""

import gzip
import os
import threading
from collections import Counter
from pathlib import Path

import grammar
import pytest

from worel import ConllCorpus, Sentence
from worel.corpus import chunks, parallel, partitions
from worel.corpus._token_buffer import ROLE_LIMIT
from worel.corpus.encoded import LEMMA, TAG, WORD, EncodedCorpus
from worel.normalization import normalize_word
from worel.utils.sources import open_source

CASES = sorted((Path(__file__).parents[1] / "data" / "conllu-cases").glob("*/*.conllu"))
FORMATS = Path(__file__).parents[1] / "data" / "corpus-formats"
CYCLE = grammar.as_conllu([Sentence(["a", "b"], [2, 1], ["dep", "dep"])])


@pytest.fixture(autouse=True)
def use_small_partitions(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 300)
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 200)
    monkeypatch.setattr(partitions, "BOUNDARY_SEARCH_BYTES", 400)
    monkeypatch.setattr(parallel, "MAX_BUFFERED_TOKENS", 50)
    monkeypatch.setattr(parallel, "MAX_LOCAL_ENTRIES", 30)


@pytest.fixture(params=["one file", "files", "one compressed file", "compressed files"])
def write_corpus(request, tmp_path):
    def write_corpus(*texts):
        texts = [text.encode() if isinstance(text, str) else text for text in texts]
        for number, text in enumerate([b"".join(texts)] if request.param.startswith("one") else texts):
            if "compressed" in request.param:
                (tmp_path / f"{number}.conllu.gz").write_bytes(gzip.compress(text))
            else:
                (tmp_path / f"{number}.conllu").write_bytes(text)
        return tmp_path

    return write_corpus


@pytest.fixture
def text(sentences):
    return grammar.as_conllu(sentences[:20])


def encode_corpus(source, workers, **options):
    corpus = ConllCorpus(source, **options)
    try:
        encoded = EncodedCorpus(corpus, workers)
    except ValueError as error:
        return str(error)
    return {
        "tokens": encoded.tokens.tolist(),
        "sentences": encoded.sentence_count,
        "columns": [(names, ids.tolist()) for names, ids in map(encoded.get_column, (WORD, LEMMA, TAG))],
        "counts": encoded.entry_counts.tolist(),
        "roles": (encoded.roles, encoded.role_direction_counts.tolist()),
        "skipped": (corpus.skipped, corpus.errors),
    }


def encode_and_compare(source, **options):
    sequential_result = encode_corpus(source, 1, **options)
    assert encode_corpus(source, 5, **options) == sequential_result
    return sequential_result


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case_between_valid_sentences(path, on_error, write_corpus, sentences):
    valid_text = grammar.as_conllu(sentences[:4])
    encode_and_compare(write_corpus(valid_text, path.read_bytes() + b"\n\n", valid_text), on_error=on_error)


def test_word_counts_match_python_reference(write_corpus, sentences):
    unusual_words = ["İ", "ΟΔΟΣ", "Straße", "A@[Z", "\u212a", "k", " ", *("W" * size for size in range(20, 70))]
    sentences = [*sentences[:30], Sentence(unusual_words, [0] * len(unusual_words), ["root"] * len(unusual_words))]
    corpus = EncodedCorpus(ConllCorpus(write_corpus(*[grammar.as_conllu(sentences)] * 2), lowercase=True), 3)
    words = [normalize_word(word, lowercase=True) for sentence in sentences * 2 for word in sentence]
    assert list(corpus.count_words().items()) == list(Counter(word for word in words if word.strip()).items())
    index = {"k": 3, 7: 0, "\ud800": 1, "absent": 2, "w" * 40: 4}
    assert corpus.map_entries_to_rows(index)[corpus.tokens["entry"]].tolist() == [index.get(word, -1) for word in words]


def test_first_error_is_reported(write_corpus, text):
    error = encode_and_compare(write_corpus(text * 9 + CYCLE, CYCLE, CYCLE))
    assert "0.conllu" in error
    assert f"line {9 * len(text.splitlines()) + 1}: " in error


def test_skips_are_reported_in_order(write_corpus, text):
    skipped, errors = encode_and_compare(write_corpus(*[(text + CYCLE) * 3] * 3), on_error="skip")["skipped"]
    assert (skipped, len(errors)) == (9, 5)


def test_layout_change_discards_speculative_words(write_corpus, text):
    header = "# global.columns = ID LEMMA FORM UPOS XPOS FEATS HEAD DEPREL DEPS MISC\n"
    swapped = "1\tlemma\tform\tX\t_\t_\t0\troot\t_\t_\n\n" * 100
    words, _ = encode_and_compare(write_corpus(text, header + swapped))["columns"][WORD]
    assert "form" in words
    assert "lemma" not in words


@pytest.mark.parametrize("name", ["depcc-zero-based/part-m-00000.gz", "vertical-s-tags/pukwac-with-columns.conllup"])
def test_dialect_is_read_in_parallel(write_corpus, name):
    with open_source(FORMATS / name) as stream:
        content = stream.read() + b"\n"
    assert encode_and_compare(write_corpus(content * 5, content * 5))["sentences"] == 30


def test_file_without_blank_lines(write_corpus, text):
    assert encode_and_compare(write_corpus(text.replace("\n\n", "\n"), text))["sentences"] == 40


def test_required_columns_are_checked_per_file(write_corpus, text):
    unlabelled = "1\tw\t_\t_\t_\t_\t0\t_\t_\t_\n\n" * 100
    assert encode_and_compare(write_corpus(unlabelled + text + unlabelled))["sentences"] == 220
    assert "line 301: every DEPREL" in encode_and_compare(write_corpus("\n" * 300 + unlabelled))


def test_role_limit_reports_exact_line(write_corpus, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 20_000)
    lines = [f"1\tw\t_\t_\t_\t_\t0\tr{number}\t_\t_\n\n" for number in range(ROLE_LIMIT + 50)]
    error = encode_and_compare(write_corpus("".join(lines[:6000]), "".join(lines[6000:])))
    assert "001: more than the limit" in error


def test_parse_error_precedes_later_corruption(tmp_path, text):
    (tmp_path / "b.conllu.gz").write_bytes(gzip.compress((text * 9).encode())[:-30])
    assert "truncated" in encode_and_compare(tmp_path)
    (tmp_path / "a.conllu").write_text(text * 9 + CYCLE)
    assert "a cycle" in encode_and_compare(tmp_path)


def test_pipe_and_transcoded_file(tmp_path, text):
    (tmp_path / "file").write_text(text, "utf-16")
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_text, args=(text,), daemon=True)
    writer.start()
    assert encode_corpus(tmp_path / "pipe", 3) == encode_and_compare(tmp_path / "file", encoding="utf-16")
    writer.join()


def test_each_partition_is_read_once_on_several_threads(tmp_path, text, monkeypatch):
    def read_range(*arguments):
        ranges.append((arguments, threading.get_ident()))
        if len(ranges) <= 2:
            barrier.wait(30)
        return chunks.read_range(*arguments)

    ranges, barrier = [], threading.Barrier(2)
    monkeypatch.setattr(partitions, "BOUNDARY_SEARCH_BYTES", len(text))
    monkeypatch.setattr(partitions, "read_range", read_range)
    (tmp_path / "a.conllu").write_text(text + CYCLE + text)
    encode_corpus(tmp_path, 2, on_error="skip")
    distinct_ranges, thread_ids = map(set, zip(*ranges, strict=True))
    assert (len(distinct_ranges), len(thread_ids)) == (len(ranges), 2)
