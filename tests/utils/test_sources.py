"""Resolving and opening input: links, compression, archives, URLs and line limits."""

import bz2
import gzip
import logging
import lzma
import os
import re
import shutil
import socket
import sys
import traceback
import tracemalloc
from pathlib import Path

import pytest

from tests.helpers import loopback
from worel.exceptions import CorruptInputError
from worel.utils import sources
from worel.utils.sources import get_display_name, open_source, read_lines, resolve_sources

FORMATS = Path(__file__).parents[1] / "data" / "corpus-formats"
ARCHIVES = sorted((FORMATS / "archives-conllu").iterdir())
COMPRESSORS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
CONTENT = b"first line\n\nsecond line\n" * 50
SECRET = "s3cr3t"


def write_file(path, content=CONTENT):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(COMPRESSORS.get(path.suffix, bytes)(content))
    return path


def resolve_names(source, **options):
    return [os.path.basename(file) for file in resolve_sources(source, [".txt"], **options)]


def read_bytes(name):
    with open_source(name) as stream:
        return stream.read()


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*.txt"])
@pytest.mark.parametrize(("link", "target"), [("latest", "v2"), ("v2/parent", ".."), ("b.txt", "v2/a.txt")])
def test_linked_file_is_listed_once(tmp_path, link, target, pattern):
    write_file(tmp_path / "v2/a.txt")
    (tmp_path / link).symlink_to(target)
    assert len(resolve_names(tmp_path / pattern)) == 1


def test_link_to_ancestor_does_not_add_siblings(tmp_path):
    write_file(tmp_path / "corpus/a.txt")
    write_file(tmp_path / "other/b.txt")
    (tmp_path / "corpus/parent").symlink_to("..")
    assert resolve_names(tmp_path / "corpus") == ["a.txt"]


def test_only_an_explicitly_repeated_name_is_repeated(tmp_path):
    path = write_file(tmp_path / "a.txt")
    assert resolve_names([tmp_path, path, tmp_path / "*.txt"]) == ["a.txt"]
    assert resolve_names([path, path]) == ["a.txt", "a.txt"]


@pytest.mark.parametrize(
    ("pattern", "expected"), [("", ["a.txt"]), ("**/*.txt", ["a.txt"]), ("not-to-release", ["b.txt"])]
)
def test_not_to_release_is_read_only_by_name(tmp_path, pattern, expected):
    write_file(tmp_path / "a.txt")
    write_file(tmp_path / "not-to-release/b.txt")
    assert resolve_names(tmp_path / pattern) == expected


def test_is_included_adds_files_without_suffix(tmp_path):
    for name in ("AA/wiki_00", "README", "a.txt", ".hidden.txt"):
        write_file(tmp_path / name)
    assert resolve_names(tmp_path, is_included=lambda path: path.endswith("wiki_00")) == ["wiki_00", "a.txt"]


@pytest.mark.parametrize("pattern", ["", "*"])
@pytest.mark.parametrize("name", ["b.txt", "latest"])
def test_dangling_link_raises(tmp_path, name, pattern):
    write_file(tmp_path / "a.txt")
    (tmp_path / name).symlink_to("missing")
    with pytest.raises(FileNotFoundError, match=f"{name}' is a dangling link"):
        resolve_names(tmp_path / pattern)


@pytest.mark.parametrize("pattern", ["", "*/*.txt", "**/*.txt"])
def test_unreadable_directory_raises(tmp_path, monkeypatch, pattern):
    def deny_private(path):  # root ignores permission bits
        if os.path.basename(path) == "private":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    write_file(tmp_path / "public/a.txt")
    write_file(tmp_path / "private/b.txt")
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", deny_private)
    with pytest.raises(PermissionError, match="private"):
        resolve_names(tmp_path / pattern)


def test_suggested_glob_matches_the_ignored_files(tmp_path):
    write_file(tmp_path / "[v2]/a.vert")
    with pytest.raises(FileNotFoundError, match="contains no file") as raised:
        resolve_names(tmp_path)
    assert resolve_names(re.search("such as '(.*)'", str(raised.value))[1]) == ["a.vert"]


def test_identical_compressed_copy_counts_once(tmp_path):
    paths = [write_file(tmp_path / name) for name in ("a.txt.gz", "a.txt", "a.txt.xz")]
    assert resolve_names(tmp_path) == ["a.txt"]
    assert resolve_names(paths) == ["a.txt"]


def test_partial_copy_beside_compressed_file_raises(tmp_path):
    write_file(tmp_path / "a.txt", CONTENT[:100])
    complete = write_file(tmp_path / "a.txt.gz")
    with pytest.raises(ValueError, match=r"a\.txt and .*a\.txt\.gz differ"):
        resolve_names(tmp_path)
    assert resolve_names(complete) == ["a.txt.gz"]


@pytest.mark.parametrize("padding_length", [0, 4, 200_000])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_all_streams_are_read(tmp_path, suffix, padding_length):
    path = tmp_path / f"a{suffix}"
    path.write_bytes((COMPRESSORS[suffix](CONTENT) + bytes(padding_length)) * 2)
    assert read_bytes(path) == CONTENT * 2


@pytest.mark.parametrize("offset", [0, 2, 12, 30])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_corrupt_later_stream_raises(tmp_path, suffix, offset):
    stream = COMPRESSORS[suffix](CONTENT)
    corrupt = bytearray(stream)
    corrupt[offset] ^= 0x55
    path = tmp_path / f"a{suffix}"
    path.write_bytes(stream + corrupt + stream)
    with pytest.raises(CorruptInputError, match=f"a{suffix}: the data is corrupt"):
        read_bytes(path)


@pytest.mark.parametrize("length", [0, 5, -3])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_truncated_compressed_file_raises(tmp_path, suffix, length):
    path = tmp_path / f"a{suffix}"
    path.write_bytes(COMPRESSORS[suffix](CONTENT)[:length])
    with pytest.raises(CorruptInputError, match=f"a{suffix}: .*truncated"):
        read_bytes(path)


@pytest.mark.parametrize("name", [None, "renamed.txt"])
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_archive_is_named_as_archive(tmp_path, archive, name):
    if name and archive.suffix in (".gz", ".tgz"):
        name += ".gz"
    path = shutil.copy(archive, tmp_path / (name or archive.name))
    with pytest.raises(ValueError, match="is an archive; extract it"):
        read_bytes(path)


def test_directory_of_archives_says_to_extract():
    with pytest.raises(FileNotFoundError, match="is an archive; extract it"):
        resolve_names(FORMATS / "archives-conllu")


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_file_without_suffix_names_the_suffix(tmp_path, suffix):
    path = tmp_path / "a.txt"
    path.write_bytes(COMPRESSORS[suffix](CONTENT))
    with pytest.raises(ValueError, match=f"is compressed; .* add {suffix} to its name"):
        read_bytes(path)
    assert read_bytes(path.rename(f"{path}{suffix}")) == CONTENT


def test_missing_decompressor_names_the_package(monkeypatch):
    for module in ("backports", "compression"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ValueError, match=r"toy\.conllu\.zst: .*pip install 'smart_open\[zst\]'"):
        read_bytes(FORMATS / "zst-missing-module/toy.conllu.zst")


def test_zstandard_frames_are_read_and_checked(tmp_path):
    zstd = pytest.importorskip("backports.zstd")
    frame, path = zstd.compress(CONTENT), tmp_path / "a.zst"
    path.write_bytes(frame * 2)
    assert read_bytes(path) == CONTENT * 2
    path.write_bytes(frame + b"X" + frame[1:])
    with pytest.raises(CorruptInputError, match="corrupt"):
        read_bytes(path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("https://user:password@host:8080/a.gz?signature=x#y", "https://host:8080/a.gz"),
        ("https://token@host/a", "https://host/a"),
        ("https://user:p@ss@host/a", "https://host/a"),
        ("https://user:pa/s?s#@host/a?key=x", "https://host/a"),
        ("s3://key:se/cret@bucket/a", "s3://bucket/a"),
        ("https://host/package@1.0/a?mail=a@b", "https://host/package@1.0/a"),
        ("http://[::1]:80/a", "http://[::1]:80/a"),
        ("/data/a?b#c@d", "/data/a?b#c@d"),
        ("a\x1b[2J", "a\\x1b[2J"),
    ],
)
def test_get_display_name(name, expected):
    assert get_display_name(name) == expected


def assert_no_secret(error):
    assert SECRET not in "".join(traceback.format_exception(error))
    assert error.__context__ is None


@pytest.mark.parametrize(
    ("path", "error_type", "cause"),
    [
        ("missing.txt", FileNotFoundError, "missing.txt: HTTP status 404"),
        ("a.txt?truncate", CorruptInputError, "a.txt: the data is corrupt or truncated"),
        ("a.txt?stall-headers", TimeoutError, "a.txt: timed out"),
        ("a.txt?stall-body", TimeoutError, "a.txt: timed out"),
    ],
)
def test_http_failure_raises_without_secrets(tmp_path, monkeypatch, caplog, path, error_type, cause):
    write_file(tmp_path / "a.txt")
    caplog.set_level(logging.DEBUG, "smart_open")
    if error_type is TimeoutError:
        monkeypatch.setattr(sources, "TIMEOUT_SECONDS", 0.3)
    file_name, _, failure = path.partition("?")
    with loopback.serve_directory(tmp_path) as url, pytest.raises(error_type, match=cause) as raised:
        read_bytes(f"{url.replace('//', f'//user:{SECRET}@')}/{file_name}?signature={SECRET}&?{failure}")
    assert_no_secret(raised.value)
    assert SECRET not in caplog.text


def test_refused_connection_raises_without_secrets():
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))  # it does not listen
        url = f"http://user:{SECRET}@127.0.0.1:{bound_socket.getsockname()[1]}/a?signature={SECRET}"
        with pytest.raises(OSError, match=r"cannot open http://127.*refused") as raised:
            read_bytes(url)
    assert_no_secret(raised.value)


def test_url_with_query_is_decompressed(tmp_path):
    write_file(tmp_path / "a.txt.xz")
    with loopback.serve_directory(tmp_path) as url:
        assert read_bytes(f"{url}/a.txt.xz?download=1") == CONTENT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_read_lines_removes_terminators_and_byte_order_marks(tmp_path, encoding):
    path = write_file(tmp_path / "a.txt.gz", "\ufeffa\r\n\nb\u2028é\r\ufeffc".encode(encoding))
    assert list(read_lines(path, encoding)) == [(1, "a"), (2, ""), (3, "b\u2028é"), (4, "c")]


@pytest.mark.parametrize(
    ("actual_encoding", "encoding", "cause"),
    [
        ("latin-1", "utf-8", "line 2: the bytes are not valid UTF-8"),
        ("utf-16", "utf-8", "line 1: .*specify the encoding 'utf-16'"),
        ("utf-16-le", "utf-16", "line 1: .*specify the encoding 'utf-16-le'"),
    ],
)
def test_read_lines_reports_wrong_encoding(tmp_path, actual_encoding, encoding, cause):
    path = write_file(tmp_path / "a.txt", "a\né\n".encode(actual_encoding))
    with pytest.raises(ValueError, match=cause):
        list(read_lines(path, encoding))
    assert list(read_lines(path, actual_encoding)) == [(1, "a"), (2, "é")]


def test_read_lines_splits_or_rejects_long_line(tmp_path):
    path = write_file(tmp_path / "a.txt", b"abc\nabcdefgh\nx")
    assert list(read_lines(path, max_length=3, split_long_lines=True)) == [
        (1, "abc"),
        (2, "abcd"),
        (2, "efgh"),
        (3, "x"),
    ]
    with pytest.raises(ValueError, match="line 2: the line is longer than the limit of 3"):
        list(read_lines(path, max_length=3))


def test_read_lines_does_not_load_a_huge_line(tmp_path):
    path = tmp_path / "a.txt.gz"
    path.write_bytes(gzip.compress(b"x" * (1 << 20)) * 2000)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="line 1: the line is longer"):
            list(read_lines(path))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 10 * sources.MAX_LINE_LENGTH
