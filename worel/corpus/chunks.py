"""Reads a source as chunks of UTF-8 bytes."""

import codecs
import io
from collections.abc import Iterator

from worel.exceptions import CorruptInputError
from worel.utils.sources import MARK_INVALID_BYTES, check_utf16, get_display_name, open_source

CHUNK_BYTES = 1 << 19  # fits in the CPU cache between reading and scanning
END_OF_FILE = b"\n\n"  # terminates the last line and the last sentence

Chunk = bytes | memoryview


def is_utf8(encoding: str) -> bool:
    """Return whether text in `encoding` can be scanned without transcoding."""
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def read_stream(name: str, encoding: str) -> Iterator[bytes]:
    """Yield the whole decompressed content of a file, URL or pipe, and then `END_OF_FILE`."""
    if is_utf8(encoding):
        yield from read_range(name, 0, None)
        return
    with open_source(name) as stream, io.TextIOWrapper(stream, encoding, MARK_INVALID_BYTES, newline="") as text_stream:
        check_utf16(stream.peek(4), encoding, get_display_name(name))
        while text := text_stream.read(CHUNK_BYTES):
            # A marked byte becomes invalid UTF-8, so the scanner reports its line.
            yield text.encode("utf-8", "surrogatepass")
    yield END_OF_FILE


def read_range(name: str, start: int, stop: int | None) -> Iterator[bytes]:
    """Yield the bytes from offset `start` to `stop`. If `stop` is None, yield the rest and then `END_OF_FILE`.

    `start` must be 0 unless `name` is an uncompressed local file.
    """
    with open_source(name) as stream:
        try:
            if start:
                stream.seek(start)
            while chunk := stream.read(CHUNK_BYTES if stop is None else min(CHUNK_BYTES, stop - start)):
                start += len(chunk)
                yield chunk
        except TimeoutError:
            raise
        except OSError as error:
            raise CorruptInputError(f"{get_display_name(name)}: the read failed ({error})") from error
    if stop is None:
        yield END_OF_FILE
