"""The container format: round trips, URLs, and corrupt, truncated or foreign files."""

import gzip
import json
import os
import pickle
import traceback
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from fuzz_loader import update_checksum
from gensim.models import KeyedVectors, Word2Vec

from tests.helpers import loopback
from worel import WoRel, storage

DESCRIPTION = {"words": ["a", "č"], "count": 2}
ARRAYS = {"vectors": np.arange(600, dtype=np.float32).reshape(2, 300), "empty": np.zeros((0, 3), np.int64)}


def assert_has_sample_content(source, mmap=None):
    description, arrays = storage.read(source, mmap)
    assert description == DESCRIPTION
    assert arrays.keys() == ARRAYS.keys()
    for name, expected in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], expected, strict=True)


def build_container(entries):
    """Return a file that has a valid checksum, the header `entries`, and no data."""
    metadata = {"format": "worel", "version": "1", "checksum": "0" * 16}
    header = json.dumps({"__metadata__": metadata} | entries, separators=(",", ":")).encode()
    return update_checksum(len(header).to_bytes(8, "little") + header)


def build_byte_array_entry(shape, offsets):
    return {"x": {"dtype": "U8", "shape": shape, "data_offsets": offsets}}


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    storage.write("model", DESCRIPTION, ARRAYS)
    return tmp_path / "model"


@pytest.fixture
def server_url(tmp_path):
    with loopback.serve_directory(tmp_path) as url:
        yield url


@pytest.mark.parametrize("name", ["new.worel", "new.gz", "new.bz2", "new.xz"])
@pytest.mark.parametrize("convert", [str, Path, Path.as_uri])
def test_round_trip(tmp_path, name, convert):
    storage.write(convert(tmp_path / name), DESCRIPTION, ARRAYS)
    assert_has_sample_content(convert(tmp_path / name))
    assert sorted(os.listdir()) == ["model", name]
    is_uncompressed = b'"format":"worel"' in Path(name).read_bytes()
    assert is_uncompressed == name.endswith(".worel")


def test_write_to_open_file():
    with open("new", "wb") as file:
        storage.write(file, DESCRIPTION, ARRAYS)
    assert_has_sample_content("new")


def test_numpy_scalar_is_written_as_json():
    storage.write("new", {"count": np.int64(2)}, {})
    assert storage.read("new") == ({"count": 2}, {})


def test_value_that_is_not_json_leaves_previous_file(path):
    with pytest.raises(TypeError, match="only arrays and JSON"):
        storage.write(path, {"function": print}, {})
    assert_has_sample_content(path)


def test_file_matches_documented_format(path):
    arrays = safetensors.numpy.load_file(path)
    assert json.loads(arrays["description"].tobytes()) == DESCRIPTION
    np.testing.assert_array_equal(arrays["vectors"], ARRAYS["vectors"])
    assert update_checksum(path.read_bytes()) == path.read_bytes()


@pytest.mark.parametrize("name", ["new", "new.gz"])
@pytest.mark.parametrize("query", ["", "?signature=abc"])
def test_read_from_url(server_url, name, query):
    storage.write(name, DESCRIPTION, ARRAYS)
    assert_has_sample_content(f"{server_url}/{name}{query}")


@pytest.mark.parametrize(
    ("name", "mmap", "message"),
    [
        ("missing", None, "404"),
        ("truncated", None, "corrupt or truncated"),
        ("foreign", None, "not a worel model"),
        ("model", "r", "cannot be memory-mapped"),
    ],
)
def test_error_omits_url_credentials(server_url, path, name, mmap, message):
    Path("truncated").write_bytes(path.read_bytes()[:-1])
    Path("foreign").write_text("some other format")
    url = server_url.replace("://", "://user:SECRET@") + f"/{name}?signature=SECRET"
    with pytest.raises((OSError, ValueError), match=f"{server_url}/{name}.*{message}") as caught:
        storage.read(url, mmap)
    assert "SECRET" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(("mmap", "is_writable"), [("r", False), ("c", True)])
def test_mapped_arrays_survive_replacement_of_file(path, mmap, is_writable):
    assert_has_sample_content(path, mmap)
    vectors = storage.read(path, mmap)[1]["vectors"]
    storage.write(path, {}, {})
    assert isinstance(vectors, np.memmap)
    assert vectors.flags.writeable == is_writable
    np.testing.assert_array_equal(vectors, ARRAYS["vectors"])


def test_compressed_file_cannot_be_mapped():
    storage.write("new.gz", DESCRIPTION, ARRAYS)
    with pytest.raises(OSError, match="cannot be memory-mapped"):
        storage.read("new.gz", "r")


def test_invalid_mmap_mode_is_rejected(path):
    with pytest.raises(ValueError, match="mmap must be"):
        storage.read(path, "r+")


@pytest.mark.parametrize("mmap", [None, "r"])
def test_file_replaced_during_read_is_read_from_first_version(path, monkeypatch, mmap):
    storage.write("next", {}, {})
    check_format = storage._check_format

    def check_format_and_replace(*arguments):
        check_format(*arguments)
        os.replace("next", path)

    monkeypatch.setattr(storage, "_check_format", check_format_and_replace)
    assert_has_sample_content(path, mmap)
    assert not os.path.exists("next")


def test_missing_file_raises_file_not_found():
    with pytest.raises(FileNotFoundError, match="missing"):
        storage.read("missing")


@pytest.mark.parametrize("length", [0, 7, 9, 100, -100, -1])
def test_truncated_file_is_rejected(path, length):
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(ValueError, match=r"model is (empty|corrupt) or truncated"):
        storage.read(path)


@pytest.mark.parametrize("offset", [-1, -1000])
def test_flipped_bit_fails_checksum(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match="checksum does not match"):
        storage.read(path)


def test_newer_format_version_is_rejected(path):
    path.write_bytes(path.read_bytes().replace(b'"version":"%d"' % storage.FORMAT_VERSION, b'"version":"9"'))
    with pytest.raises(ValueError, match=r"version 9.*upgrade worel"):
        storage.read(path)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({}, "no arrays"),
        (build_byte_array_entry([-1], [0, -1]), "invalid shape"),
        (build_byte_array_entry([1] * 9, [0, 1]), "invalid shape"),
        (build_byte_array_entry([1], [1, 2]), "data_offsets"),
        (build_byte_array_entry([0], [0, 0]), "description"),
    ],
)
def test_invalid_header_is_rejected(path, entries, message):
    path.write_bytes(build_container(entries))
    with pytest.raises(ValueError, match=f"corrupt or truncated: .*{message}"):
        storage.read(path)


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        ("huge-array", lambda content: build_container(build_byte_array_entry([1 << 30], [0, 1 << 30]))),
        ("huge-header", lambda content: (1 << 30).to_bytes(8, "little") + content[8:]),
        ("padded.gz", lambda content: gzip.compress(content + bytes(20 << 20), 1)),
        ("truncated.gz", lambda content: gzip.compress(content)[:-100]),
        ("uncompressed.gz", lambda content: content),
    ],
)
def test_wrong_size_is_rejected_before_large_allocation(path, name, corrupt):
    Path(name).write_bytes(corrupt(path.read_bytes()))
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=name):
            storage.read(name)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 4 << 20


def test_other_safetensors_file_is_rejected():
    safetensors.numpy.save_file({"x": np.zeros(3)}, "tensors")
    with pytest.raises(ValueError, match="tensors is a safetensors file, but not a worel model"):
        storage.read("tensors")


def test_pickle_is_rejected_and_not_executed():
    class CreateDirectory:
        def __reduce__(self):
            return os.mkdir, ("created",)

    Path("pickle").write_bytes(pickle.dumps(CreateDirectory()))
    with pytest.raises(ValueError, match="pickle is not a worel model"):
        storage.read("pickle")
    assert not os.path.exists("created")


@pytest.mark.parametrize(
    ("save", "load"),
    [(KeyedVectors.save, KeyedVectors.load), (KeyedVectors.save_word2vec_format, KeyedVectors.load_word2vec_format)],
)
def test_gensim_file_is_rejected_with_working_remedy(sentences, save, load):
    wv = Word2Vec([list(sentence) for sentence in sentences[:20]], vector_size=4, min_count=1, workers=1).wv
    save(wv, "gensim")
    with pytest.raises(ValueError, match="load it with gensim and pass its vectors to warm_start"):
        storage.read("gensim")
    model = WoRel(vector_size=4, min_count=1)
    model.build_vocab(sentences[:20])
    model.warm_start(load("gensim"))
    np.testing.assert_allclose(model.wv["the"], wv["the"], atol=1e-6)
