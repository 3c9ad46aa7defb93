"""Storage for a corpus that is being encoded: a temporary token file, and the entries and roles with their counts."""

import logging
import mmap
import tempfile
import threading
from collections.abc import Iterator
from typing import IO

import numpy as np

from worel.corpus._string_table import StringTable
from worel.corpus._token_buffer import TOKEN, TokenBuffer
from worel.corpus._token_counts import LocalCounts, WorkerTokenCounter

logger = logging.getLogger(__name__)


def create_token_file() -> IO[bytes]:
    """Return an anonymous temporary file, which is deleted even if the process is killed."""
    return tempfile.TemporaryFile(prefix="worel-", buffering=0)


class SpillBuffer:
    """The uncommitted tokens of a partition: those in `buffer`, and those spilled from it to disk."""

    def __init__(self, buffer: TokenBuffer) -> None:
        self._buffer = buffer
        self._file: IO[bytes] | None = None
        self._spilled_batch_sizes: list[int] = []

    def __len__(self) -> int:
        return sum(self._spilled_batch_sizes) + self._buffer.token_count

    def spill(self) -> None:
        """Move the buffered tokens to disk."""
        if self._file is None:
            self._file = create_token_file()
        self._spilled_batch_sizes.append(self._buffer.token_count)
        _write_array(self._file, self._buffer.take())

    def read_batches(self) -> Iterator[np.ndarray]:
        """Yield all tokens in order, once."""
        if self._file is not None:
            self._file.seek(0)
            for batch_size in self._spilled_batch_sizes:
                yield np.fromfile(self._file, TOKEN, batch_size)
        yield self._buffer.take()

    def close(self) -> None:
        if self._file is not None:
            self._file.close()


class TokenStore:
    """Collects the tokens of all workers, each of which reads into its own `WorkerTokenCounter`.

    Only one thread at a time may call `reserve_tokens` or `append_tokens`.
    """

    def __init__(self, file: IO[bytes], log_every: int) -> None:
        self.entries = StringTable()
        self.roles = StringTable()
        self.sentence_count = 0
        self.token_count = 0
        self._entry_counts = np.zeros((0, 1), np.int64)
        self._role_direction_counts = np.zeros((0, 2), np.int64)
        self._file = file
        self._log_every = max(log_every, 1)
        self._reserved_count = 0
        self._file_lock = threading.Lock()
        self._counts_lock = threading.Lock()

    def create_counter(self) -> WorkerTokenCounter:
        return WorkerTokenCounter(self.entries, self.roles)

    def merge_counter(self, counter: WorkerTokenCounter) -> None:
        """Add the counts of `counter`, which must not be used again, to the totals."""
        with self._counts_lock:
            self._entry_counts = _add_counts(self._entry_counts, counter.entries)
            self._role_direction_counts = _add_counts(self._role_direction_counts, counter.roles)

    def get_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the merged token count of each entry, and each role's arc counts with the head first and last."""
        return self._entry_counts[: len(self.entries), 0], self._role_direction_counts[: len(self.roles)]

    def reserve_tokens(self, counter: WorkerTokenCounter, token_count: int) -> int:
        """Assign IDs to the new strings of `counter`, and return the offset of the next `token_count` tokens."""
        counter.merge_new_keys()
        offset = self._reserved_count
        self._reserved_count += token_count
        return offset

    def write_tokens(self, counter: WorkerTokenCounter, offset: int, tokens: np.ndarray) -> None:
        """Count `tokens`, convert them in place to shared IDs, and write them at a reserved `offset`."""
        sentence_count = counter.count_tokens(tokens)
        with self._file_lock:
            self._file.seek(offset * TOKEN.itemsize)
            _write_array(self._file, tokens)
            self.token_count += len(tokens)
            self.sentence_count += sentence_count
            if self.sentence_count % self._log_every < sentence_count:
                logger.info("read %d sentences, %d tokens", self.sentence_count, self.token_count)

    def append_tokens(self, counter: WorkerTokenCounter, tokens: np.ndarray) -> None:
        self.write_tokens(counter, self.reserve_tokens(counter, len(tokens)), tokens)

    def map_tokens(self) -> np.ndarray:
        """Return all tokens as a read-only memory map, which stays valid after the file is closed."""
        return np.frombuffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), TOKEN)


def _write_array(file: IO[bytes], tokens: np.ndarray) -> None:
    remaining = tokens.view(np.uint8).data
    try:
        while remaining:
            remaining = remaining[file.write(remaining) :]
    except OSError as error:
        raise OSError(
            error.errno,
            f"cannot write the encoded corpus ({TOKEN.itemsize} bytes per token) to "
            f"{tempfile.gettempdir()}: {error.strerror}. Free some disk space, or set TMPDIR",
        ) from error


def _add_counts(totals: np.ndarray, local_counts: LocalCounts) -> np.ndarray:
    """Add `local_counts` to `totals`, or to a larger copy of it, and return the result."""
    if len(totals) < local_counts.shared_size:
        resized = np.zeros((2 * local_counts.shared_size, totals.shape[1]), np.int64)
        resized[: len(totals)] = totals
        totals = resized
    local_counts.add_to(totals)
    return totals
