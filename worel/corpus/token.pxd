from libc.stdint cimport uint16_t, uint32_t

cdef enum:
    FIRST = 0x8000  # set in `role` on the first token of each sentence
    MAX_WORDS = 65535
    MAX_ROLES = 10000
    ADJACENCY = MAX_ROLES - 1  # the role row of a word without a tree, whose head is the word before it

cdef packed struct Token:
    uint32_t entry  # id of (word, lemma, tag)
    uint16_t head   # counts from 1; 0 is a root
    uint16_t role
