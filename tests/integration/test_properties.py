"""Seeded property tests of the scanner, the file format and the export, and a short run of the fuzzers."""

import random
from unittest import mock

import fuzz_loader
import fuzz_scanner
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as st_numpy

import worel
from tests.helpers.support import MODEL_CLASSES, NEW_SENTENCES, create_small_model
from worel import ConllCorpus, Sentence, storage
from worel.corpus import chunks
from worel.normalization import normalize_word
from worel.vectors.export import make_exportable_keys

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
forms = st.text(st.characters(codec="utf-8", exclude_characters="\t\n"), min_size=1, max_size=70)


@st.composite
def forests(draw):
    order = draw(st.permutations(range(1, draw(st.integers(1, 6)) + 1)))
    heads = {word_id: draw(st.sampled_from([0, *order[:rank]])) for rank, word_id in enumerate(order)}
    words = [draw(forms.filter(lambda form: form != "_" and normalize_word(form) == form)) for _ in order]
    roles = [draw(st.sampled_from(["root", "obj", "nmod:poss", "主語"])) for _ in order]
    return Sentence(words, [heads[word_id] for word_id in sorted(order)], roles)


def format_lines(sentence):
    tokens = enumerate(zip(sentence.words, sentence.heads, sentence.roles, strict=True), 1)
    return [f"{word_id}\t{word}\t_\t_\t_\t_\t{head}\t{role}\t_\t_" for word_id, (word, head, role) in tokens]


def is_forest(heads):
    """Whether following `heads` leads from every word to 0."""
    ancestors = set(heads)
    for _ in heads:
        ancestors = {heads[word_id - 1] if 0 < word_id <= len(heads) else word_id for word_id in ancestors}
    return ancestors == {0}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "file"


@pytest.fixture(scope="module", params=MODEL_CLASSES, ids=lambda cls: cls.__name__)
def model_bytes(request, path):
    create_small_model(NEW_SENTENCES, request.param).save(path)
    return path.read_bytes()


@seeded
@given(
    st.lists(forests(), max_size=4),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([[], [""], ["", " \t", "# text = a\tb"], ["", "\ufeff1-2" + "\t_" * 9]]),
    st.integers(1, 200),
)
def test_forests_round_trip_through_conllu(path, sentences, newline, separator_lines, chunk_bytes):
    lines = [line for sentence in sentences for line in separator_lines + format_lines(sentence)]
    path.write_bytes(newline.join(lines).encode())
    with mock.patch.object(chunks, "CHUNK_BYTES", chunk_bytes):
        assert list(ConllCorpus(path)) == sentences


@seeded
@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=5), max_size=8))
def test_on_error_skip_drops_exactly_invalid_trees(path, head_lists):
    sentences = [Sentence(["w"] * len(heads), heads, ["dep"] * len(heads)) for heads in head_lists]
    path.write_text("\n".join(line for sentence in sentences for line in format_lines(sentence)))
    corpus = ConllCorpus(path, on_error="skip")
    expected = [sentence for sentence in sentences if is_forest(sentence.heads)]
    assert list(corpus) == expected
    assert corpus.skipped == len(sentences) - len(expected)


@settings(seeded, max_examples=50)
@given(st.data())
def test_modified_or_truncated_model_file_is_rejected(path, model_bytes, data):
    offset = data.draw(st.integers(0, 300) | st.integers(0, len(model_bytes) - 1))
    modified_byte = bytes([model_bytes[offset] ^ data.draw(st.integers(1, 255))])
    suffix = data.draw(st.sampled_from([b"", modified_byte + model_bytes[offset + 1 :]]))
    path.write_bytes(model_bytes[:offset] + suffix)
    with pytest.raises(ValueError, match=path.name):
        worel.load(path)


@seeded
@given(
    st.dictionaries(
        st.text('ab/é"', min_size=1),
        st_numpy.arrays(st.sampled_from(list(storage.DTYPES.values())), st_numpy.array_shapes(min_side=0)),
        max_size=4,
    ),
    st.sampled_from([None, "r"]),
)
def test_arrays_round_trip_through_storage(path, arrays, mmap):
    storage.write(path, {"note": "\ud800\0"}, arrays)
    description, loaded = storage.read(path, mmap)
    assert description == {"note": "\ud800\0"}
    assert loaded.keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)


@seeded
@given(st.lists(st.text("a_ \n\u2028", max_size=3), unique=True))
def test_exported_keys_are_distinct_and_have_no_whitespace(words):
    keys = make_exportable_keys(words)
    assert len(set(keys)) == len(words)
    assert all(key.split() == [key] for key in keys)
    assert all(key == word for word, key in zip(words, keys, strict=True) if word.split() == [word])


@pytest.mark.parametrize(("fuzzer", "case_count"), [(fuzz_scanner, 300), (fuzz_loader, 150)], ids=["scanner", "loader"])
def test_fuzzer_passes_and_reaches_training(tmp_path, fuzzer, case_count):
    outcomes = {fuzzer.run_case(random.Random(seed), tmp_path) for seed in range(case_count)}
    assert "trained" in outcomes
    assert len(outcomes) > 1  # some cases are rejected
