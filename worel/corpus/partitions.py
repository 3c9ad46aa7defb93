"""Splits a corpus into partitions that workers can scan in parallel."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from worel.corpus.chunks import Chunk, is_utf8, read_range, read_stream
from worel.utils.filesystem import is_compressed

PARTITION_BYTES = 1 << 22
BOUNDARY_SEARCH_BYTES = 1 << 16  # how far a partition may exceed its size to end at a sentence boundary
MAX_FILES_PER_PARTITION = 32  # files that are smaller on average are read on one thread
SENTENCE_BOUNDARY = re.compile(rb"\n(</s>)?[ \t\r]*\n")


class Partition(NamedTuple):
    """A contiguous part of the file `name`."""

    name: str
    read_chunks: Callable[[], Iterable[Chunk]]
    is_first: bool
    is_last: bool
    starts_sentence: bool


def should_read_in_parallel(names: list[str], encoding: str) -> bool:
    """Return False if scanning the files takes less time than dispatching them to workers."""
    if not all(_is_seekable(name, encoding) for name in names):
        return True
    min_total_bytes = max(PARTITION_BYTES, len(names) * PARTITION_BYTES // MAX_FILES_PER_PARTITION)
    return sum(map(os.path.getsize, names)) > min_total_bytes


def select_unsplit_files(names: list[str], encoding: str) -> set[str]:
    """Return the files that are one partition each: the local files that must be decoded sequentially, if several."""
    sequential_files = [name for name in names if os.path.isfile(name) and not _is_seekable(name, encoding)]
    return set(sequential_files) if len(sequential_files) > 1 else set()


def split_corpus(names: list[str], encoding: str) -> Iterator[Partition]:
    """Yield the partitions in order. Pipes and URLs are read on the calling thread, so SIGINT interrupts a stall."""
    unsplit_files = select_unsplit_files(names, encoding)
    for name in names:
        if name in unsplit_files:
            read_chunks = partial(read_stream, name, encoding)
            yield Partition(name, read_chunks, is_first=True, is_last=True, starts_sentence=True)
        elif _is_seekable(name, encoding):
            yield from _split_file(name)
        else:
            yield from _split_stream(name, encoding)


def _is_seekable(name: str, encoding: str) -> bool:
    if name.startswith(("/dev/stdin", "/dev/fd/")):  # on macOS, all descriptors of these share one file offset
        return False
    return os.path.isfile(name) and os.access(name, os.R_OK) and not is_compressed(name) and is_utf8(encoding)


def _split_file(path: str) -> Iterator[Partition]:
    start, starts_sentence = 0, True
    with open(path, "rb", buffering=0) as file:
        while True:
            stop = file.seek(start + PARTITION_BYTES)
            lookahead = file.read(BOUNDARY_SEARCH_BYTES)
            if not lookahead:
                break
            boundary = SENTENCE_BOUNDARY.search(lookahead)
            if boundary:
                stop += boundary.end()
            yield Partition(path, partial(read_range, path, start, stop), start == 0, False, starts_sentence)
            start, starts_sentence = stop, boundary is not None
    yield Partition(path, partial(read_range, path, start, None), start == 0, True, starts_sentence)


def _split_stream(name: str, encoding: str) -> Iterator[Partition]:
    pending: list[Chunk] = []
    is_first = starts_sentence = True
    read_error = None
    try:
        for chunk in read_stream(name, encoding):
            # The first partition is short, so that a file in the wrong format is rejected early.
            if not is_first and sum(map(len, pending)) < PARTITION_BYTES:
                pending.append(chunk)
                continue
            boundary = SENTENCE_BOUNDARY.search(chunk, 0, BOUNDARY_SEARCH_BYTES)
            stop = boundary.end() if boundary else 0
            view = memoryview(chunk)
            read_chunks = partial(_replay_chunks, [*pending, view[:stop]], None)
            yield Partition(name, read_chunks, is_first, False, starts_sentence)
            pending, is_first, starts_sentence = [view[stop:]], False, boundary is not None
    except Exception as error:  # deferred, since an error earlier in the corpus takes precedence
        read_error = error
    yield Partition(name, partial(_replay_chunks, pending, read_error), is_first, True, starts_sentence)


def _replay_chunks(chunks: list[Chunk], read_error: Exception | None) -> Iterator[Chunk]:
    yield from chunks
    if read_error:
        raise read_error
