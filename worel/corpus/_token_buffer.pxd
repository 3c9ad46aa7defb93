from libc.stdint cimport int32_t, int64_t

from worel.corpus._string_table cimport Keys, StringTable, Text, add_key, begin_key, end_key, write_field
from worel.corpus.token cimport MAX_WORDS, Token

cpdef enum ParseErrorCode:
    NONE = 0
    # Errors in a tree
    HEAD_OUTSIDE
    CYCLE
    TOO_MANY_WORDS
    TOO_MANY_ROLES
    # Errors in a line
    LONG_LINE
    ENCODING
    COLUMNS
    ID
    HEAD
    ROOT_WITH_HEAD
    # Not an error: a "global.columns" comment, which the reader must apply
    LAYOUT

# The sentence that is being read. It holds strings, not IDs, so it can be added to any `TokenBuffer`.
cdef class SentenceBuffer:
    cdef Keys entries, roles
    cdef int64_t* heads
    cdef int64_t* line_numbers
    cdef size_t capacity
    cdef readonly size_t error_index  # the index of the word that caused the last error
    cdef readonly int64_t error_head

    cdef int grow(self) except -1 nogil
    cdef void clear(self) noexcept nogil
    cdef int set_error(self, size_t word, int error_code) noexcept nogil
    cdef int check_tree(self, int32_t* ancestors) noexcept nogil

cdef class TokenBuffer:
    cdef readonly StringTable entries, roles
    cdef readonly size_t token_count  # the number of tokens that `take` would return
    cdef Token* tokens
    cdef Keys pending_entries  # the entries of the last tokens, which have no IDs yet
    cdef int32_t* scratch
    cdef size_t capacity, scratch_capacity

    cdef int add(self, SentenceBuffer sentence) except -1 nogil
    cdef int intern_entries(self) except -1 nogil


cdef inline bint is_root_label(Text role) noexcept nogil:
    """Return whether `role` is "root", in any case."""
    cdef const char* s = role.start
    return role.length == 4 and s[0] | 32 == c"r" and s[1] | 32 == c"o" and s[2] | 32 == c"o" and s[3] | 32 == c"t"


cdef inline bint is_missing_lemma(Text lemma) noexcept nogil:
    """Return whether `lemma` is empty, "_" or "-", without a branch. The form replaces it, so "-" stays "-"."""
    return lemma.length <= ((lemma.start[0] == c"_") | (lemma.start[0] == c"-"))


cdef inline int add_word(
    SentenceBuffer sentence, Text word, Text lemma, Text tag, int64_t head, Text role, int64_t line_number,
    bint can_overread,
) except -1 nogil:
    """Append a word to `sentence`, and return a ParseErrorCode. For `can_overread`, see `write_field`."""
    cdef size_t i = sentence.entries.size
    if i == MAX_WORDS:
        return ParseErrorCode.TOO_MANY_WORDS
    if i == sentence.capacity:
        sentence.grow()
    if head == <int64_t>i + 1 and is_root_label(role):  # spaCy makes a root its own head
        head = 0
    sentence.heads[i], sentence.line_numbers[i] = head, line_number
    cdef char* key = begin_key(&sentence.entries, word.length + lemma.length + tag.length)
    cdef char* end = write_field(key, word, can_overread)
    end = write_field(end, lemma, can_overread)
    end = write_field(end, tag, can_overread)
    end_key(&sentence.entries, key, end)
    add_key(&sentence.roles, role, can_overread)
    return ParseErrorCode.NONE
