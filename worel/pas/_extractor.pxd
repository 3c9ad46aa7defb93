from libc.stdint cimport int32_t, int64_t, uint8_t

from worel.corpus._corpus_view cimport CorpusView, Word

cdef enum CategoryId:  # in the order of `categories.CATEGORIES`
    ADJ_ARG1, NOUN_ARG1, VERB_ARG12, PREP_ARG12, VERB_ARG1, COORD_ARG12, CATEGORY_COUNT

cpdef enum Tag:  # the first four are in the order of `categories.TAGS`
    NOUN, VERB, ADJ, ADP, PRON, BY, RELATIVE, OTHER

cpdef enum Label:
    AMOD, COMPOUND, SUBJECT, PASSIVE_SUBJECT, PASSIVE_AUX, OBJECT, AGENT, OBLIQUE, CASE, CONJ
    XCOMP, CCOMP, ADVCL, ACL, RELCL, MARK
    EXPLICIT  # EXPLICIT + SLOT_COUNT * category_id + slot: a token whose head fills that slot of an explicit structure

cpdef enum:
    TAG_BITS = 3

cdef enum:
    SLOT_COUNT = 3
    KEY_ROW_BITS = 20  # per slot in a phrase key

cdef struct ExtractedStructure:
    int32_t category_id
    int32_t tokens[SLOT_COUNT]  # token indices in the sentence, in slot order; -1 for an empty slot

cdef struct Node:
    int32_t row  # in the model's tables, or -1
    int32_t subject, object, agent, marker, next_conjunct  # token indices of dependents, or -1
    uint8_t tag
    uint8_t is_passive, has_relative, has_clause, has_mark

cdef class StructureExtractor:
    cdef readonly CorpusView sentences
    cdef readonly Py_ssize_t row_count
    cdef int category_mask
    cdef Word* words
    cdef Node* nodes
    cdef ExtractedStructure* structures
    cdef Py_ssize_t token_count, structure_count  # of the current sentence
    cdef list buffers

    cdef Py_ssize_t read_sentence(self, Py_ssize_t start) noexcept nogil
    cdef void link_dependents(self) noexcept nogil
    cdef void add_structure(self, int category_id, int first, int second, int third) noexcept nogil
    cdef void add_with_conjuncts(self, int category_id, int first, int second, int third) noexcept nogil
    cdef int resolve_noun(self, int token, int clause) noexcept nogil
    cdef int resolve_subject(self, int token) noexcept nogil
    cdef void extract_verb(self, int token) noexcept nogil
    cdef void extract_adjective(self, int token) noexcept nogil
    cdef void extract_preposition(self, int token) noexcept nogil
    cdef void extract_explicit(self) noexcept nogil


cdef inline int64_t make_phrase_key(int64_t category_id, int64_t first, int64_t second, int64_t third) noexcept nogil:
    """Pack a category and three rows (-1 for an empty slot). Return -1 if a row does not fit in KEY_ROW_BITS."""
    if (first + 1 | second + 1 | third + 1) >> KEY_ROW_BITS:
        return -1
    return ((category_id << KEY_ROW_BITS | first + 1) << KEY_ROW_BITS | second + 1) << KEY_ROW_BITS | third + 1
