"""Maps an encoded corpus to a model's rows. Kernels get every index from here, so all are bounds-checked."""

import numpy as np

from worel.corpus.token cimport ADJACENCY, FIRST, MAX_WORDS
from worel.simd.prefetch cimport prefetch_read

cdef enum:
    PREFETCH_DISTANCE = 32  # in tokens

ADJACENCY_ROW = ADJACENCY
WORD = np.dtype([(name, np.int32) for name in ("row", "head", "role", "marker")])


cdef Word[::1] allocate_word_buffer():
    return np.empty(MAX_WORDS, WORD)


cdef class CorpusView:
    def __cinit__(self, tokens, word_rows, role_rows, Py_ssize_t word_count, Py_ssize_t role_count, int marker_role=-1):
        """Create a view of `tokens`, an array with dtype TOKEN.

        `word_rows` (entries,) and `role_rows` (roles,) are int32 rows below `word_count` and `role_count`, or -1.
        `marker_role` is the row of the `case` role, or -1 to leave `Word.marker` unset. A role may also map to
        ADJACENCY_ROW, which has no weights and links each word to the one before it.
        """
        word_rows, role_rows = np.array(word_rows, np.int32), np.array(role_rows, np.int32)
        self.has_adjacency = role_count <= ADJACENCY and ADJACENCY_ROW in role_rows
        max_role_row = role_rows[role_rows != ADJACENCY].max(initial=-1)
        if word_rows.max(initial=-1) >= word_count or max_role_row >= role_count:
            raise ValueError(
                "a word or a role is mapped to a row that does not exist: the maximum rows are "
                f"{word_rows.max(initial=-1)} and {max_role_row}, "
                f"for {word_count} words and {role_count} roles"
            )
        self.tokens, self.view, self.word_rows, self.role_rows = tokens, tokens, word_rows, role_rows
        self.size, self.word_count, self.role_count = len(tokens), word_count, role_count
        self.marker_role = marker_role

    cdef Py_ssize_t find_sentence_start(self, Py_ssize_t position) noexcept nogil:
        """Return the offset of the first sentence that starts at or after `position`."""
        position = max(position, 0)
        while position < self.size and not self.view[position].role & FIRST:
            position += 1
        return position

    cdef Py_ssize_t read(self, Py_ssize_t start, Word* words) noexcept nogil:
        """Decode the sentence at `start` into `words`, which has capacity MAX_WORDS, and return its length."""
        cdef Py_ssize_t i, role, length = min(self.find_sentence_start(start + 1) - start, <Py_ssize_t>MAX_WORDS)
        cdef Token token
        cdef const int32_t* rows = &self.word_rows[0] if self.word_rows.shape[0] else NULL
        for i in range(length):
            prefetch_read(rows + self.view[min(start + i + PREFETCH_DISTANCE, self.size - 1)].entry)
            token = self.view[start + i]
            role = token.role & ~FIRST
            words[i] = Word(
                self.word_rows[token.entry] if token.entry < self.word_rows.shape[0] else -1,
                token.head - 1 if token.head <= length else -1,
                self.role_rows[role] if role < self.role_rows.shape[0] else -1,
                -1,
            )
        if self.has_adjacency:
            for i in range(length):
                if words[i].role == ADJACENCY:
                    words[i].head = i - 1
        if self.marker_role >= 0:
            for i in range(length):
                if words[i].role == self.marker_role and words[i].head >= 0:
                    words[words[i].head].marker = words[i].row
        return length
