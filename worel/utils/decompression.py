"""Decompression by file extension, and the detection of containers that no reader accepts."""

import bz2
import io
import lzma
import os
import re
from collections.abc import Callable
from typing import IO, TYPE_CHECKING

from smart_open.compression import compression_wrapper

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

BUFFER_BYTES = 1 << 16
HEADER_BYTES = 512
ARCHIVE_SUFFIXES = (".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst", ".zip", ".7z", ".rar")

_ARCHIVE_SIGNATURE = re.compile(rb"PK\x03\x04|7z\xbc\xaf\x27\x1c|Rar!\x1a\x07|.{257}ustar(\x0000|  \x00)", re.DOTALL)
_COMPRESSION_SIGNATURES = {
    ".gz": re.compile(rb"\x1f\x8b\x08"),
    ".bz2": re.compile(rb"BZh[1-9]1AY&SY"),
    ".xz": re.compile(rb"\xfd7zXZ\x00"),
    ".zst": re.compile(rb"\x28\xb5\x2f\xfd"),
    ".lz4": re.compile(rb"\x04\x22\x4d\x18"),
}

Decompressor = bz2.BZ2Decompressor | lzma.LZMADecompressor
_DECOMPRESSORS: dict[str, Callable[[], Decompressor]] = {".bz2": bz2.BZ2Decompressor, ".xz": lzma.LZMADecompressor}


def get_suffix(name: str) -> str:
    """Return the last file extension of `name`, in lower case."""
    return os.path.splitext(name)[1].lower()


def open_decompressed(stream: IO[bytes], suffix: str) -> IO[bytes]:
    """Wrap `stream` in the decompressor for the file extension `suffix`."""
    if suffix in _DECOMPRESSORS:
        return io.BufferedReader(_MultiStreamReader(stream, _DECOMPRESSORS[suffix]), BUFFER_BYTES)
    return compression_wrapper(stream, "rb", suffix)


def has_archive_signature(header: bytes) -> bool:
    """Return whether `header`, the first `HEADER_BYTES` of a file, starts a tar, ZIP, 7z or RAR archive."""
    return _ARCHIVE_SIGNATURE.match(header) is not None


def find_compression_suffix(header: bytes) -> str | None:
    """Return the file extension of the compression format that `header` starts, if there is one."""
    return next((suffix for suffix, signature in _COMPRESSION_SIGNATURES.items() if signature.match(header)), None)


class _MultiStreamReader(io.RawIOBase):
    """Decompresses concatenated streams, which may be separated by NUL padding.

    `bz2.open` and `lzma.open` treat a corrupt later stream, or padding, as trailing data and silently stop there.
    """

    def __init__(self, stream: IO[bytes], create_decompressor: Callable[[], Decompressor]) -> None:
        self._stream = stream
        self._create_decompressor = create_decompressor
        self._decompressor = create_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        output = b""
        while view.nbytes and not output:
            compressed = b""
            if self._decompressor.eof:
                compressed = self._read_past_padding()
                if not compressed:
                    break
                self._decompressor = self._create_decompressor()
            elif self._decompressor.needs_input:
                compressed = self._stream.read(BUFFER_BYTES)
                if not compressed:
                    raise EOFError("the compressed data ends before its end-of-stream marker")
            output = self._decompressor.decompress(compressed, view.nbytes)
        view[: len(output)] = output
        return len(output)

    def _read_past_padding(self) -> bytes:
        compressed = self._decompressor.unused_data.lstrip(b"\0")
        while not compressed and (block := self._stream.read(BUFFER_BYTES)):
            compressed = block.lstrip(b"\0")
        return compressed
