"""Counts the tokens of one worker, and maps its local IDs to the shared IDs of the corpus."""

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

import numpy as np

from worel.corpus._string_table cimport StringTable, reserve
from worel.corpus._token_buffer cimport TokenBuffer
from worel.corpus.token cimport FIRST, Token
from worel.simd.prefetch cimport prefetch_read

cdef enum:
    PREFETCH_DISTANCE = 32  # in tokens
    BATCH_SIZE = 1024


cdef struct CountRecord:
    int64_t shared_id
    int64_t count


cdef class LocalCounts:
    """For each key of a worker's local string table: `width` counts, and the key's ID in the shared table."""

    cdef StringTable local, shared
    cdef CountRecord* records
    cdef size_t size, width, capacity
    cdef readonly size_t shared_size  # an exclusive upper bound of the shared IDs

    def __cinit__(self, StringTable local not None, StringTable shared not None, size_t width):
        self.local, self.shared, self.width = local, shared, width

    def __dealloc__(self):
        free(self.records)

    cdef int merge_new_keys(self) except -1 nogil:
        cdef size_t size = self.local.keys.size, count, i, column
        cdef int32_t ids[BATCH_SIZE]
        self.records = <CountRecord*>reserve(self.records, &self.capacity, size * self.width, sizeof(CountRecord))
        while self.size < size:
            count = min(size - self.size, <size_t>BATCH_SIZE)
            self.shared.intern_keys(&self.local.keys, self.size, count, ids, True)
            for i in range(count):
                for column in range(self.width):
                    self.records[self.size * self.width + column] = CountRecord(ids[i], 0)
                self.size += 1
        self.shared_size = self.shared.keys.size
        return 0

    def add_to(self, int64_t[:, ::1] totals not None):
        """Add the counts to the rows of `totals` that their shared IDs give."""
        cdef size_t i, column
        cdef CountRecord record
        if <size_t>totals.shape[0] < self.shared_size or <size_t>totals.shape[1] != self.width:
            raise ValueError(
                f"totals has shape ({totals.shape[0]}, {totals.shape[1]}), but needs at least {self.shared_size} rows "
                f"and exactly {self.width} columns"
            )
        for i in range(self.size):
            for column in range(self.width):
                record = self.records[i * self.width + column]
                totals[record.shared_id, column] += record.count


cdef class WorkerTokenCounter:
    """`entries` counts tokens. `roles` counts the arcs with the head first, and those with the head last.

    `import_shared_roles` and `merge_new_keys` access the shared tables, so only one thread at a time may call them.
    """

    cdef readonly TokenBuffer buffer
    cdef readonly LocalCounts entries, roles

    def __cinit__(self, StringTable shared_entries not None, StringTable shared_roles not None):
        self.buffer = TokenBuffer()
        self.entries = LocalCounts(self.buffer.entries, shared_entries, 1)
        self.roles = LocalCounts(self.buffer.roles, shared_roles, 2)

    def import_shared_roles(self):
        """Copy the shared roles to `buffer`, so that it reports the exact word that exceeds the role limit."""
        cdef StringTable shared = self.roles.shared
        cdef int32_t[::1] ids = np.empty(shared.keys.size + 1, np.int32)
        self.buffer.roles.intern_keys(&shared.keys, 0, shared.keys.size, &ids[0], True)

    def merge_new_keys(self):
        """Add the new entries and roles of `buffer` to the shared tables."""
        with nogil:
            self.entries.merge_new_keys()
            self.roles.merge_new_keys()

    def count_tokens(self, Token[::1] tokens not None):
        """After `merge_new_keys`, count `tokens`, map them in place to shared IDs, and return the sentence count."""
        cdef Py_ssize_t i, size = tokens.shape[0], sentence_start = 0, sentence_count = 0
        cdef size_t entry_count = self.entries.size, role_count = self.roles.size
        cdef CountRecord* entries = self.entries.records
        cdef CountRecord* roles = self.roles.records
        cdef CountRecord* role
        cdef Token token
        with nogil:
            for i in range(size):
                prefetch_read(entries + tokens[min(i + PREFETCH_DISTANCE, size - 1)].entry)
                token = tokens[i]
                if token.entry >= entry_count or <size_t>(token.role & ~FIRST) >= role_count:
                    with gil:
                        raise ValueError(f"token {i} has an entry or a role that this counter has not merged")
                # Branch-free, since sentence boundaries and arc directions are unpredictable.
                sentence_start = max(sentence_start, i * (token.role >= FIRST))
                sentence_count += token.role >= FIRST
                role = roles + 2 * (token.role & ~FIRST) + (token.head > i - sentence_start)
                role.count += token.head != 0
                entries[token.entry].count += 1
                tokens[i].entry = entries[token.entry].shared_id
                tokens[i].role = token.role & FIRST | role.shared_id
        return sentence_count
