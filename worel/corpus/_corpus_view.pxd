from libc.stdint cimport int32_t

from worel.corpus.token cimport Token

cdef struct Word:
    int32_t row     # in the model's tables, or -1 for a word that it does not know
    int32_t head    # index in the sentence, or -1
    int32_t role    # row of the gates, or -1
    int32_t marker  # row of its preposition, or -1

cdef class CorpusView:
    cdef readonly object tokens
    cdef const Token[::1] view
    cdef const int32_t[::1] word_rows, role_rows
    cdef bint has_adjacency
    cdef int32_t marker_role
    cdef readonly Py_ssize_t size, word_count, role_count

    cdef Py_ssize_t find_sentence_start(self, Py_ssize_t position) noexcept nogil
    cdef Py_ssize_t read(self, Py_ssize_t start, Word* words) noexcept nogil

cdef Word[::1] allocate_word_buffer()
