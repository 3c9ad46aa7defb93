"""Validates sentences from files or Python objects as trees, and collects them as a flat token array."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcpy

import numpy as np

from worel.corpus._string_table cimport GROUP_SIZE, extend_keys, free_keys, reserve
from worel.corpus.token cimport FIRST, MAX_ROLES

TOKEN = np.dtype([("entry", np.uint32), ("head", np.uint16), ("role", np.uint16)])
FIRST_FLAG = FIRST
WORD_LIMIT = MAX_WORDS
ROLE_LIMIT = MAX_ROLES


@cython.final
cdef class SentenceBuffer:
    def __dealloc__(self):
        free_keys(&self.entries)
        free_keys(&self.roles)
        free(self.heads)
        free(self.line_numbers)

    cdef int grow(self) except -1 nogil:
        cdef size_t capacity = self.capacity
        self.heads = <int64_t*>reserve(self.heads, &capacity, capacity + 1, sizeof(int64_t))
        self.line_numbers = <int64_t*>reserve(self.line_numbers, &self.capacity, self.capacity + 1, sizeof(int64_t))
        return 0

    cdef void clear(self) noexcept nogil:
        self.entries.size = self.roles.size = 0

    cdef int set_error(self, size_t word, int error_code) noexcept nogil:
        self.error_index, self.error_head = word, self.heads[word]
        return error_code

    cdef int check_tree(self, int32_t* ancestors) noexcept nogil:
        """Return NONE for a tree or a forest, or else a ParseErrorCode. `ancestors` is scratch for length + 1 items."""
        cdef int64_t length = self.entries.size, i, word, min_word
        cdef int32_t unrooted
        ancestors[0] = 0
        for i in range(length):
            if not 0 <= self.heads[i] <= length:
                return self.set_error(i, ParseErrorCode.HEAD_OUTSIDE)
            ancestors[i + 1] = self.heads[i]
        # Pointer jumping: each round at least doubles the distance, with no branch that depends on the tree.
        for _ in range(16):
            unrooted = 0
            for i in range(1, length + 1):
                ancestors[i] = ancestors[ancestors[i]]
                unrooted |= ancestors[i]
            if not unrooted:
                return ParseErrorCode.NONE
        i = 1
        while not ancestors[i]:
            i += 1
        word = min_word = ancestors[i]  # an ancestor this distant is on the cycle
        for _ in range(length):
            word = self.heads[word - 1]
            min_word = min(min_word, word)
        return self.set_error(min_word - 1, ParseErrorCode.CYCLE)


@cython.final
cdef class TokenBuffer:
    def __cinit__(self):
        self.entries, self.roles = StringTable(), StringTable()

    def __dealloc__(self):
        free_keys(&self.pending_entries)
        free(self.tokens)
        free(self.scratch)

    cdef int add(self, SentenceBuffer sentence) except -1 nogil:
        """Append `sentence` if it is valid, and return a ParseErrorCode."""
        cdef size_t length = sentence.entries.size, i
        if not length:
            return ParseErrorCode.NONE
        self.scratch = <int32_t*>reserve(self.scratch, &self.scratch_capacity, GROUP_SIZE + length, sizeof(int32_t))
        self.tokens = <Token*>reserve(self.tokens, &self.capacity, self.token_count + length, sizeof(Token))
        cdef int error_code = sentence.check_tree(self.scratch)
        if error_code:
            return error_code
        cdef int32_t* roles = self.scratch
        self.roles.intern_keys(&sentence.roles, 0, length, roles, True)
        if self.roles.keys.size > MAX_ROLES:
            for i in range(length):
                if roles[i] >= MAX_ROLES:
                    return sentence.set_error(i, ParseErrorCode.TOO_MANY_ROLES)
        extend_keys(&self.pending_entries, &sentence.entries)
        cdef Token* tokens = self.tokens + self.token_count
        for i in range(length):
            tokens[i] = Token(0, sentence.heads[i], roles[i])
        tokens[0].role |= FIRST
        self.token_count += length
        if self.pending_entries.size >= GROUP_SIZE:
            self.intern_entries()
        return ParseErrorCode.NONE

    cdef int intern_entries(self) except -1 nogil:
        """Intern the pending entries. Batching several sentences overlaps their cache misses."""
        cdef size_t count = self.pending_entries.size, i
        self.entries.intern_keys(&self.pending_entries, 0, count, self.scratch, True)
        for i in range(count):
            self.tokens[self.token_count - count + i].entry = self.scratch[i]
        self.pending_entries.size = 0
        return 0

    def take(self):
        """Remove and return the buffered tokens: dtype TOKEN with shape (token_count,)."""
        self.intern_entries()
        tokens = np.empty(self.token_count, TOKEN)
        cdef unsigned char[::1] view = tokens.view(np.uint8)  # Cython is slow to validate a structured dtype
        if self.token_count:
            with nogil:
                memcpy(&view[0], self.tokens, self.token_count * sizeof(Token))
            self.token_count = 0
        return tokens
