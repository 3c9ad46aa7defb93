from libc.stdint cimport int32_t, int64_t

from worel.corpus._corpus_view cimport Word
from worel.corpus.token cimport MAX_ROLES

cdef enum:
    WORD_ROW_BITS = 32  # a key is (label, 1 bit for the direction, word row)


cdef inline int64_t make_context_key(const Word* dependent, int32_t context_row, bint context_is_head) noexcept nogil:
    """Return the key of the context word `context_row` across the arc of `dependent`.

    The label is the dependent's role or, if it has a preposition, MAX_ROLES + the preposition's row.
    """
    cdef int64_t label = dependent.role if dependent.marker < 0 else <int64_t>MAX_ROLES + dependent.marker
    return (2 * label + context_is_head) << WORD_ROW_BITS | context_row
