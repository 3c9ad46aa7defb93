"""Resolves and opens the input of every reader: paths, URLs, globs and directories."""

import codecs
import glob
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, TYPE_CHECKING

import smart_open

from worel.exceptions import CorruptInputError
from worel.utils import decompression, file_search
from worel.utils.display import escape_unprintable
from worel.utils.filesystem import get_local_path, is_compressed, is_url, strip_compression_suffix

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

TIMEOUT_SECONDS = 60.0  # for connecting to an HTTP server, and for each read
MAX_LINE_LENGTH = 1 << 20  # in characters
# A codec error handler that decodes invalid bytes as a lone surrogate, so that a reader can report their line.
MARK_INVALID_BYTES = "worel.mark"
_INVALID_BYTE_MARK = "\udcff"
codecs.register_error(MARK_INVALID_BYTES, lambda error: (_INVALID_BYTE_MARK, error.end))

_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*)(:\d*)?")
_URL_SECRET = re.compile(r"(?<=://)\S*@|\?\S+")


def get_display_name(name: str | os.PathLike[str]) -> str:
    """Return `name` for use in messages, logs and saved files.

    A URL loses its user name, password, query string and fragment. Control characters are escaped.
    """
    name = os.fspath(name)
    if is_url(name):
        scheme, _, location = name.partition("://")
        authority = re.split("[/?#]", location)[0]
        if _HOST_AND_PORT.fullmatch(authority.rpartition("@")[2]):
            location = location[authority.rfind("@") + 1 :]
        else:  # the password contains an unescaped delimiter
            location = location.rpartition("@")[2]
        name = f"{scheme}://{re.split('[?#]', location)[0]}"
    return escape_unprintable(name)


def resolve_sources(
    source: Source, suffixes: Sequence[str], *, is_included: Callable[[str], bool] | None = None
) -> list[str]:
    """List the files that `source` names.

    A file counts once, even if several links, globs or directories lead to it, or if a compressed copy lies beside
    it. Only a file name that `source` lists several times is repeated.

    Args:
        source: A path, URL, glob or directory, or an iterable of them.
        suffixes: The lower-case extensions of the files to take from a directory, at any depth. The files may have
            a compression extension too.
        is_included: Is called with the path of every other file in a directory, and returns whether to take it.

    Returns:
        Absolute paths and URLs, in the order of `source`. The files of one glob or directory are sorted.

    Raises:
        TypeError: `source` has another type.
        OSError: A name matches no file, a link is dangling, or a directory is unreadable.
        ValueError: `source` is empty, or a file differs from the compressed copy beside it.
    """
    names = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(names, Iterable) or isinstance(names, bytes) or hasattr(names, "read"):
        raise TypeError(f"expected a path, URL, glob, directory or a list of them, not {type(source).__name__}")
    files: list[str] = []
    real_paths: set[str] = set()
    listed_files: set[str] = set()
    for name in (os.fspath(name) for name in names):
        path = get_local_path(name)
        if path is None:
            files.append(name)
            continue
        for file in _expand_path(path, tuple(suffixes), is_included):
            real_path = os.path.realpath(file)
            if real_path not in real_paths or path in listed_files:
                real_paths.add(real_path)
                files.append(os.path.abspath(file))
                if file == path:
                    listed_files.add(path)
    if not files:
        raise ValueError("the list of sources is empty")
    return _remove_compressed_copies(files)


@contextmanager
def open_source(name: str | os.PathLike[str]) -> Iterator[io.BufferedReader]:
    """Open a file, pipe or URL as a binary stream, decompressed according to its file extension.

    Only the stream of an uncompressed local file is seekable. Errors give `get_display_name(name)`.

    Raises:
        OSError: The source cannot be opened. It is a `TimeoutError` if a server is silent for `TIMEOUT_SECONDS`,
            also during a read.
        ValueError: The source is an archive, is compressed without the extension, or needs a missing package.
        CorruptInputError: A read finds corrupt or truncated data.
    """
    name = os.fspath(name)
    path, display_name = get_local_path(name), get_display_name(name)
    file_name = path or display_name
    if _has_archive_suffix(file_name):
        raise ValueError(_describe_archive(display_name))
    with ExitStack() as stack:
        stream = stack.enter_context(_open_url(name)) if path is None else stack.enter_context(open(path, "rb"))
        if is_compressed(file_name):
            if not stream.peek(1):
                raise CorruptInputError(f"{display_name}: the compressed file is truncated to 0 bytes")
            suffix = decompression.get_suffix(file_name)
            try:
                decompressed = stack.enter_context(decompression.open_decompressed(stream, suffix))
            except ImportError:
                raise ValueError(
                    f"{display_name}: reading {suffix} files needs a package: pip install 'smart_open[{suffix[1:]}]'"
                ) from None
            stream = stack.enter_context(_translate_read_errors(decompressed, display_name))
        _check_header(stream.peek(decompression.HEADER_BYTES), display_name)
        yield stream


def read_lines(
    name: str | os.PathLike[str],
    encoding: str = "utf-8",
    *,
    max_length: int = MAX_LINE_LENGTH,
    split_long_lines: bool = False,
) -> Iterator[tuple[int, str]]:
    """Read a text source line by line, in bounded memory.

    Args:
        name: A path or URL, as for `open_source`.
        encoding: The text encoding.
        max_length: The maximum number of characters in a line.
        split_long_lines: Whether to yield a longer line in consecutive pieces, which have the same line number and
            are cut at arbitrary characters. By default such a line is an error.

    Yields:
        The line number, from 1, and the text without its terminator (LF, CRLF or CR) or a byte-order mark.

    Raises:
        ValueError: A line is too long or is not in `encoding`. See `open_source` for the other errors.
    """
    display_name = get_display_name(name)
    with open_source(name) as stream, io.TextIOWrapper(stream, encoding, MARK_INVALID_BYTES) as text_stream:
        check_utf16(stream.peek(4), encoding, display_name)
        line_number, is_line_start = 1, True
        while piece := text_stream.readline(max_length + 1):
            text = piece.removesuffix("\n")
            is_line_end = len(text) < len(piece)
            if len(text) > max_length and not split_long_lines:
                raise ValueError(
                    f"{display_name}, line {line_number}: the line is longer than the limit of "
                    f"{max_length:,} characters"
                )
            if _INVALID_BYTE_MARK in text:
                raise ValueError(
                    f"{display_name}, line {line_number}: the bytes are not valid {encoding.upper()}; "
                    "specify the file's encoding, or convert the file to UTF-8"
                )
            if is_line_start:
                yield line_number, text.lstrip("\ufeff")
            elif text:
                yield line_number, text
            is_line_start = is_line_end
            if is_line_end:
                line_number += 1


def check_utf16(header: bytes, encoding: str, display_name: str) -> None:
    """Raise a `ValueError` if `header`, the start of a file, contradicts `encoding` on whether it is UTF-16."""
    codec = codecs.lookup(encoding).name
    has_mark = header.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if has_mark and not codec.startswith(("utf-16", "utf-32")):
        raise ValueError(
            f"{display_name}, line 1: not {encoding.upper()}: it starts with a UTF-16 byte-order mark; "
            "specify the encoding 'utf-16', or convert the file to UTF-8"
        )
    if codec == "utf-16" and header and not has_mark:
        raise ValueError(
            f"{display_name}, line 1: no UTF-16 byte-order mark; if the file is UTF-16, "
            "specify the encoding 'utf-16-le' or 'utf-16-be'"
        )


def _expand_path(path: str, suffixes: tuple[str, ...], is_included: Callable[[str], bool] | None) -> list[str]:
    matches = [path] if os.path.lexists(path) else list(file_search.expand_glob(path))
    if not matches:
        raise FileNotFoundError(f"no file matches {path!r}")
    files, ignored_files = [], []
    for match in matches:
        if not os.path.isdir(match):
            _check_link(match)
            files.append(match)
            continue
        for file in file_search.list_files(match):
            has_suffix = strip_compression_suffix(file).lower().endswith(suffixes)
            if has_suffix or not decompression.get_suffix(file)[1:].isalpha():  # the latter may link to a directory
                _check_link(file)
            if os.path.isfile(file) and (has_suffix or (is_included is not None and is_included(file))):
                files.append(file)
            else:
                ignored_files.append(file)
    if not files:
        raise FileNotFoundError(f"{path!r} contains no file that ends in {', '.join(suffixes)}{_advise(ignored_files)}")
    return sorted(files)


def _advise(ignored_files: list[str]) -> str:
    """Return the remedy for a directory that has only `ignored_files`."""
    if not ignored_files:
        return ""
    if archives := list(filter(_has_archive_suffix, ignored_files)):
        return f"; {_describe_archive(get_display_name(archives[0]))}"
    directory, file_name = os.path.split(ignored_files[0])
    pattern = os.path.join(glob.escape(directory), "*" + decompression.get_suffix(file_name))
    return f"; to read other files, pass their names or a glob such as {pattern!r}"


def _check_link(path: str) -> None:
    if os.path.islink(path) and not os.path.exists(path):
        raise FileNotFoundError(f"{path!r} is a dangling link to {os.readlink(path)!r}")


def _remove_compressed_copies(files: list[str]) -> list[str]:
    """Of the local files whose names differ only in the compression extension, keep the first in sorted order."""
    originals: dict[str, str] = {}
    copies = set()
    for file in sorted(set(filter(os.path.isfile, files))):
        original = originals.setdefault(strip_compression_suffix(file), file)
        if original != file:
            _check_same_content(original, file)
            copies.add(file)
    return [file for file in files if file not in copies]


def _check_same_content(first_path: str, second_path: str) -> None:
    with open_source(first_path) as first, open_source(second_path) as second:
        while (block := first.read(1 << 20)) == second.read(1 << 20):
            if not block:
                return
    raise ValueError(
        f"{get_display_name(first_path)} and {get_display_name(second_path)} differ in content, so one may be a "
        "partial copy; remove one, or pass only the file to read"
    )


def _has_archive_suffix(name: str) -> bool:
    return strip_compression_suffix(name).lower().endswith(decompression.ARCHIVE_SUFFIXES)


def _describe_archive(display_name: str) -> str:
    return f"{display_name} is an archive; extract it, and pass the extracted files"


def _check_header(header: bytes, display_name: str) -> None:
    if decompression.has_archive_signature(header):
        raise ValueError(_describe_archive(display_name))
    if suffix := decompression.find_compression_suffix(header):
        if is_compressed(display_name):
            raise ValueError(f"{display_name} is compressed twice; decompress it, and add {suffix} to the new name")
        raise ValueError(f"{display_name} is compressed; decompress it, or add {suffix} to its name")


def _open_url(url: str) -> io.BufferedReader:
    display_name = get_display_name(url)
    parameters = {"timeout": TIMEOUT_SECONDS} if url.lower().startswith(("http://", "https://")) else {}
    try:
        stream = smart_open.open(url, "rb", compression="disable", transport_params=parameters)
    except Exception as error:  # each transport has its own exception types
        translated = _translate_open_error(error, display_name, has_secrets=display_name != url)
    else:
        return _translate_read_errors(stream, display_name)
    raise translated  # outside the handler, so that the original, which may quote the URL, is not its context


def _translate_open_error(error: Exception, display_name: str, has_secrets: bool) -> Exception:
    prefix = f"cannot open {display_name}"
    response = getattr(error, "response", None)
    if status := getattr(response, "status_code", None):
        error_type = FileNotFoundError if status == 404 else OSError
        return error_type(f"{prefix}: HTTP status {status}")
    if isinstance(error, ImportError):  # smart_open names the extra to install
        return ValueError(f"{prefix}: {error}")
    cause = _find_root_cause(error)
    if isinstance(cause, TimeoutError):
        return _create_timeout_error(display_name)
    if isinstance(cause, OSError) and cause.strerror:
        return OSError(f"{prefix}: {_redact_urls(cause.strerror)}")
    # A URL parser may quote any part of the URL, in any escaping.
    return OSError(f"{prefix}: {type(error).__name__ if has_secrets else _redact_urls(str(error))}")


def _create_timeout_error(display_name: str) -> TimeoutError:
    return TimeoutError(f"cannot read {display_name}: timed out after {TIMEOUT_SECONDS:g} seconds without data")


def _find_root_cause(error: BaseException) -> BaseException:
    """Return the first timeout or system call error in the chain of `error`, or else `error`."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, TimeoutError) or (isinstance(cause, OSError) and cause.errno is not None):
            return cause
        cause = cause.__cause__ or cause.__context__
    return error


def _redact_urls(message: str) -> str:
    return escape_unprintable(_URL_SECRET.sub("", message))


def _translate_read_errors(stream: IO[bytes], display_name: str) -> io.BufferedReader:
    return io.BufferedReader(_ErrorTranslatingReader(stream, display_name), decompression.BUFFER_BYTES)


class _ErrorTranslatingReader(io.RawIOBase):
    """Replaces the exceptions of a transport or a decompressor by ones that name the source and have no secrets."""

    def __init__(self, stream: IO[bytes], display_name: str) -> None:
        self._stream = stream
        self._display_name = display_name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        translated: Exception
        try:
            block = self._stream.read(view.nbytes)
        except (CorruptInputError, MemoryError):
            raise
        except Exception as error:  # each transport and decompressor has its own exception types
            if isinstance(_find_root_cause(error), TimeoutError):
                translated = _create_timeout_error(self._display_name)
            else:
                cause = _redact_urls(str(error))
                translated = CorruptInputError(f"{self._display_name}: the data is corrupt or truncated ({cause})")
        else:
            view[: len(block)] = block
            return len(block)
        raise translated  # outside the handler, as in _open_url

    def close(self) -> None:
        super().close()
        self._stream.close()
