"""Export in the word2vec formats and for the TensorBoard projector."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors

from worel import Sentence, WoRel
from worel.vectors.export import PROJECTOR_FILES, make_exportable_keys, save_projector_format, save_word2vec_format

SPECIAL_WORDS = [
    "học sinh",
    "học_sinh",
    "học\u00a0sinh",
    "học_sinh_",
    "a\nb",
    "c\r",
    " d",
    "e\u2028f",
    '"',
    "NaN",
    "12",
]


def create_vectors(words, counts=None):
    wv = KeyedVectors(3)
    wv.add_vectors(words, np.random.default_rng(0).random((len(words), 3), np.float32))
    wv.expandos["count"] = np.array(counts or [2] * len(words))
    return wv


def read_projector_metadata(directory):
    lines = Path(directory, "metadata.tsv").read_text("utf-8-sig").removesuffix("\n").split("\n")
    return [line.split("\t") for line in lines]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_exportable_keys_are_unique_and_keep_valid_keys():
    keys = ["a b", "a_b", "", "_", 1, "1", "a\tb"]
    assert make_exportable_keys(keys) == ["a_b_", "a_b", "__", "_", "1_", "1", "a_b__"]


@pytest.mark.parametrize(("name", "binary"), [("vectors.txt", False), ("vectors.txt.gz", False), ("vectors.bin", True)])
def test_gensim_reads_export_with_renamed_words(name, binary, caplog):
    wv = create_vectors(SPECIAL_WORDS)
    save_word2vec_format(wv, name, "counts", binary)
    loaded = KeyedVectors.load_word2vec_format(name, "counts", binary)
    np.testing.assert_array_equal(loaded.vectors, wv.vectors)
    np.testing.assert_array_equal(loaded.expandos["count"], wv.expandos["count"])
    assert loaded.index_to_key[:5] == ["học_sinh__", "học_sinh", "học_sinh___", "học_sinh_", "a_b"]
    assert wv.index_to_key == SPECIAL_WORDS
    assert "6 words are renamed" in caplog.text


def test_spacy_reads_export():
    import spacy
    from spacy.training.initialize import convert_vectors

    wv = create_vectors(SPECIAL_WORDS)
    save_word2vec_format(wv, "vectors.txt")
    nlp = spacy.blank("xx")
    convert_vectors(nlp, Path("vectors.txt"), truncate=0, prune=0)  # what `spacy init vectors` calls
    assert nlp.vocab.vectors.n_keys == len(SPECIAL_WORDS)
    np.testing.assert_array_equal(nlp.vocab["học_sinh"].vector, wv["học_sinh"])


def test_binary_export_equals_gensim_export_for_unsorted_counts():
    wv = create_vectors(list("abcde"), [3, 1, 7, 3, 9])
    save_word2vec_format(wv, "actual", "actual.counts", binary=True)
    wv.save_word2vec_format("expected", "expected.counts", binary=True)
    assert Path("actual").read_bytes() == Path("expected").read_bytes()
    assert Path("actual.counts").read_bytes() == Path("expected.counts").read_bytes()


def test_export_after_vocabulary_update_starts_with_most_frequent_word(sentences):
    model = WoRel(vector_size=3, min_count=1)
    model.build_vocab(sentences[:10])
    model.build_vocab([Sentence(["otter"], [0], ["root"])] * 100, update=True)
    model.save_word2vec_format("vectors.txt")
    loaded = KeyedVectors.load_word2vec_format("vectors.txt", limit=1)
    np.testing.assert_array_equal(loaded["otter"], model.wv["otter"])


def test_export_without_header_includes_added_words():
    wv = create_vectors(["a", "b"])
    wv.add_vectors(["added"], np.ones((1, 3)))
    save_word2vec_format(wv, "vectors", "counts", write_header=False)
    assert KeyedVectors.load_word2vec_format("vectors", no_header=True).index_to_key == ["a", "b", "added"]
    assert Path("counts").read_text() == "a 2\nb 2\nadded 0\n"


@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, 7.0385307e-26, -7.0385307e-26, 1e-45, 1 / 3])
def test_text_export_round_trips_special_value(value):
    wv = create_vectors(["a"])
    wv.vectors[0, 1] = value
    save_word2vec_format(wv, "vectors")
    np.testing.assert_array_equal(KeyedVectors.load_word2vec_format("vectors").vectors, wv.vectors)


def test_text_export_round_trips_random_bit_patterns():
    wv = create_vectors([f"w{index}" for index in range(500)])
    bits = np.random.default_rng(0).integers(1 << 32, size=(3, 500), dtype=np.uint32)
    wv.vectors = bits.view(np.float32).T  # not contiguous
    save_word2vec_format(wv, "vectors")
    np.testing.assert_array_equal(KeyedVectors.load_word2vec_format("vectors").vectors, wv.vectors)


@pytest.mark.parametrize("fvocab", ["vectors", "./vectors", Path("vectors"), "link"])
def test_fvocab_equal_to_target_is_rejected(fvocab):
    os.symlink("vectors", "link")
    with pytest.raises(ValueError, match="fvocab is the same file"):
        save_word2vec_format(create_vectors(["a"]), "vectors", fvocab)
    assert os.listdir() == ["link"]


@pytest.mark.parametrize(("target", "fvocab"), [("existing", "missing/counts"), ("missing/vectors", "existing")])
def test_unwritable_output_leaves_other_output_unchanged(target, fvocab):
    Path("existing").write_text("old")
    with pytest.raises(FileNotFoundError, match=r"\] cannot write missing/"):
        save_word2vec_format(create_vectors(["a"]), target, fvocab)
    assert Path("existing").read_text() == "old"


def test_limit_selects_most_frequent_words():
    stream = io.BytesIO()
    save_word2vec_format(create_vectors(list("abc"), [1, 3, 2]), stream, limit=2)
    assert [line.split()[0] for line in stream.getvalue().splitlines()] == [b"2", b"b", b"c"]


def test_projector_rows_are_aligned_and_sorted_by_count():
    wv = create_vectors(["a", "b c", "d"], [1, 3, 2])
    save_projector_format(wv, "new/board")
    assert sorted(os.listdir("new/board")) == sorted(PROJECTOR_FILES)
    assert read_projector_metadata("new/board") == [["word", "count"], ["b_c", "3"], ["d", "2"], ["a", "1"]]
    np.testing.assert_array_equal(np.loadtxt("new/board/vectors.tsv", np.float32), wv.vectors[[1, 2, 0]])


@pytest.mark.parametrize("word", ["1984", "covid19", "'s", "true", "#tag", '5"', "-", "--", "+", "=", "-3.5", "a=b"])
def test_projector_label_is_unchanged(word):
    save_projector_format(create_vectors([word]), ".")
    assert read_projector_metadata(".")[1][0] == word


@pytest.mark.parametrize("word", ["=1+1", "+x", "-2+3", "-LRB-", "@SUM(A1)", '"=1+1"', "\ufeff=1"])
def test_projector_label_of_formula_is_quoted(word):
    save_projector_format(create_vectors([word]), ".")
    assert read_projector_metadata(".")[1][0] == f"'{word}"


def test_quoted_projector_label_stays_unique():
    save_projector_format(create_vectors(["=x", "'=x"]), ".")
    assert [label for label, _ in read_projector_metadata(".")[1:]] == ["'=x_", "'=x"]


def test_spreadsheet_reads_same_rows_as_projector():
    save_projector_format(create_vectors(['"', "a", '"b', 'c"', "d"]), ".")
    with open("metadata.tsv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file, "excel-tab")) == read_projector_metadata(".")


def test_projector_url_is_rejected():
    with pytest.raises(ValueError, match="must be a local path"):
        save_projector_format(create_vectors(["a"]), "http://127.0.0.1/board")
    assert os.listdir() == []
