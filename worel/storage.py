"""The container format: arrays and a JSON description in one checksummed safetensors file. See docs/format.md."""

import json
import math
import operator
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, Literal, NamedTuple, TypeAlias, TypedDict

import numpy as np
import xxhash
from safetensors import SafetensorError
from safetensors.numpy import save_file

from worel.utils import filesystem
from worel.utils.display import escape_unprintable
from worel.utils.filesystem import OutputTarget, PathOrUrl
from worel.utils.sources import get_display_name, open_source
from worel.validation import check_choice

MmapMode: TypeAlias = Literal["r", "c"] | None
# The output of json.loads. Each caller validates the values that it uses, inside `translate_format_errors`.
Description: TypeAlias = dict[str, Any]

FORMAT_VERSION = 2
LENGTH_PREFIX_BYTES = 8
MAX_HEADER_BYTES = 1 << 20
MAX_DIMENSIONS = 8
CHUNK_BYTES = 1 << 18
# From safetensors' dtype names to NumPy's.
DTYPES = {
    "BOOL": "?",
    "F16": "<f2",
    "F32": "<f4",
    "F64": "<f8",
    "I8": "<i1",
    "I16": "<i2",
    "I32": "<i4",
    "I64": "<i8",
    "U8": "<u1",
    "U16": "<u2",
    "U32": "<u4",
    "U64": "<u8",
}
_CHECKSUM_PATTERN = re.compile(rb'(?<="checksum":")[0-9a-f]{16}')
_CHECKSUM_PLACEHOLDER = "0" * 16


class _HeaderEntry(TypedDict):
    dtype: str
    shape: list[int]
    data_offsets: list[int]


class _TensorLocation(NamedTuple):
    """The type of one array, and its byte range in the file."""

    name: str
    dtype: np.dtype
    shape: tuple[int, ...]
    start: int
    end: int


def write(target: OutputTarget, description: Mapping[str, object], arrays: Mapping[str, np.ndarray]) -> None:
    """Write a container atomically.

    Args:
        target: A path or URL, compressed according to its extension, or an open binary file.
        description: JSON values, which may include NumPy scalars.
        arrays: Arrays by name, each with a dtype in `DTYPES`.

    Raises:
        TypeError: A value in `description` is not JSON.
        OSError: `target` cannot be written.
    """
    tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    encoded_description = json.dumps(description, default=convert_numpy_scalar).encode()
    tensors["description"] = np.frombuffer(encoded_description, np.uint8)
    metadata = {"format": "worel", "version": str(FORMAT_VERSION), "checksum": _CHECKSUM_PLACEHOLDER}
    with filesystem.write_atomically(target) as temporary_path:
        try:
            save_file(tensors, temporary_path, metadata)
        except SafetensorError as error:
            if match := re.search(r"os error (\d+)", str(error)):  # safetensors reports errno only in its message
                error_number = int(match[1])
                raise OSError(error_number, os.strerror(error_number)) from error
            raise
        with open(temporary_path, "r+b") as file:
            checksum_field, checksum = _compute_checksum(file)
            file.seek(checksum_field.start())
            file.write(checksum)


def read(source: PathOrUrl, mmap: MmapMode = None) -> tuple[Description, dict[str, np.ndarray]]:
    """Read a container. No array is allocated until the size and the checksum have been verified.

    The file is opened once, since a checkpoint may be replaced at any time. safetensors' own reader would
    open it again, and could not map the arrays.

    Args:
        source: A path or URL, decompressed according to its extension.
        mmap: "r" (read-only) or "c" (copy-on-write) to map the arrays of an uncompressed local file.

    Returns:
        The description, and the arrays by name.

    Raises:
        ValueError: The file is corrupt or truncated, has another format, or has a newer format version.
        OSError: The file cannot be opened or mapped.
    """
    check_choice("mmap", mmap, (None, "r", "c"))
    with _open_container(source, mmap) as (file, locations), translate_format_errors(source):
        size, expected_size = file.seek(0, os.SEEK_END), locations[-1].end
        if size != expected_size:
            raise ValueError(f"it has {size:,} bytes, but its header specifies {expected_size:,}")
        checksum_field, checksum = _compute_checksum(file)
        if checksum_field[0] != checksum:
            raise ValueError("its checksum does not match")
        arrays = {location.name: _read_array(file, location, mmap) for location in locations}
        description = dict(json.loads(arrays.pop("description").tobytes()))
        return description, arrays


@contextmanager
def translate_format_errors(name: PathOrUrl) -> Iterator[None]:
    """Report any error in interpreting the content of the file `name` as a ValueError that names the file."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = escape_unprintable(str(error))
        raise ValueError(f"{get_display_name(name)} is corrupt or truncated: {cause}") from error


def convert_numpy_scalar(value: object) -> object:
    """Convert a NumPy scalar to a Python one, as the `default` of `json.dumps`. Raises TypeError for other values."""
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{value!r:.80} cannot be saved: a model file holds only arrays and JSON")


@contextmanager
def _open_container(source: PathOrUrl, mmap: MmapMode) -> Iterator[tuple[IO[bytes], list[_TensorLocation]]]:
    """Validate the header. Yields a seekable file with the uncompressed content, and the arrays' locations."""
    with open_source(source) as stream:
        length_prefix = stream.read(LENGTH_PREFIX_BYTES)
        header_length = int.from_bytes(length_prefix, "little")
        header = stream.read(header_length) if header_length <= MAX_HEADER_BYTES else b""
        _check_format(source, length_prefix, header)
        with translate_format_errors(source):
            locations = _locate_tensors(json.loads(header), LENGTH_PREFIX_BYTES + header_length)
        if filesystem.is_mappable(source):
            yield stream, locations
            return
        if mmap:
            raise OSError(f"{get_display_name(source)} cannot be memory-mapped: mmap needs an uncompressed local file")
        with tempfile.TemporaryFile(prefix="worel-") as local_copy:
            local_copy.write(length_prefix + header)
            while chunk := stream.read(CHUNK_BYTES):
                local_copy.write(chunk)
                if local_copy.tell() > locations[-1].end:
                    break  # enough to fail the size check, however much more data follows
            yield local_copy, locations


def _check_format(source: PathOrUrl, length_prefix: bytes, header: bytes) -> None:
    display_name = get_display_name(source)
    if len(length_prefix) < LENGTH_PREFIX_BYTES:
        raise ValueError(f"{display_name} is empty or truncated")
    if not header.startswith(b"{"):
        is_pickle = length_prefix.startswith(b"\x80")
        is_word2vec_format = re.match(rb"\d+ \d", length_prefix)
        message = f"{display_name} is not a worel model"
        if is_pickle or is_word2vec_format:
            message += ". If it is a gensim or word2vec file, load it with gensim and pass its vectors to warm_start"
        raise ValueError(message)
    with translate_format_errors(source):
        metadata = json.loads(header).get("__metadata__", {})
        version = int(metadata["version"]) if metadata.get("format") == "worel" else None
    if version is None:
        raise ValueError(f"{display_name} is a safetensors file, but not a worel model")
    check_format_version(version, display_name)


def check_format_version(version: int, display_name: str) -> None:
    """Raise a `ValueError` if `version` is newer than this release's format."""
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{display_name} has format version {version}, but this release reads only up to {FORMAT_VERSION}: "
            "upgrade worel"
        )


def _locate_tensors(header: dict[str, _HeaderEntry], data_start: int) -> list[_TensorLocation]:
    """Return the arrays' locations in file order, after checking that they have no gap and no overlap."""
    del header["__metadata__"]
    if not header:
        raise ValueError("it has no arrays")
    locations = []
    offset = 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        dtype = np.dtype(DTYPES[entry["dtype"]])
        shape = tuple(map(operator.index, entry["shape"]))
        if len(shape) > MAX_DIMENSIONS or min(shape, default=0) < 0:
            raise ValueError(f"the array {name!r:.80} has the invalid shape {shape!r:.80}")
        end_offset = offset + dtype.itemsize * math.prod(shape)
        if entry["data_offsets"] != [offset, end_offset]:
            raise ValueError(f"the data_offsets of the array {name!r:.80} do not match its shape and position")
        locations.append(_TensorLocation(name, dtype, shape, data_start + offset, data_start + end_offset))
        offset = end_offset
    return locations


def _read_array(file: IO[bytes], location: _TensorLocation, mmap: MmapMode) -> np.ndarray:
    if mmap and location.end > location.start:  # an empty range cannot be mapped
        return np.memmap(file, location.dtype, mmap, location.start, location.shape)
    file.seek(location.start)
    return np.fromfile(file, location.dtype, math.prod(location.shape)).reshape(location.shape)


def _compute_checksum(file: IO[bytes]) -> tuple[re.Match[bytes], bytes]:
    """Return the header's checksum field, and the checksum of the file with that field set to zeros."""
    file.seek(0)
    length_prefix = file.read(LENGTH_PREFIX_BYTES)
    header_length = min(int.from_bytes(length_prefix, "little"), MAX_HEADER_BYTES)
    header = length_prefix + file.read(header_length)
    checksum_field = _CHECKSUM_PATTERN.search(header)
    if checksum_field is None:
        raise ValueError("it has no checksum")
    digest = xxhash.xxh3_64(_CHECKSUM_PATTERN.sub(_CHECKSUM_PLACEHOLDER.encode(), header, count=1))
    while chunk := file.read(CHUNK_BYTES):
        digest.update(chunk)
    return checksum_field, digest.hexdigest().encode()
