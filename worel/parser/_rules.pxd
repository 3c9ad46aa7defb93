from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from worel.corpus._string_table cimport Text
from worel.counting._hash_table cimport KeyTable
from worel.parser._words cimport WordFeatures

cdef enum:
    MAX_FORM_BYTES = 64       # longer forms are never rewritten
    MAX_APPENDED_BYTES = 64
    MAX_REWRITTEN_BYTES = 192  # a change of case adds at most half of the form's bytes

cdef struct Edit:
    uint32_t removed_count  # characters, from the end
    Text appended

cdef class EditTable:
    cdef KeyTable keys
    cdef const int32_t* values
    cdef Edit* edits
    cdef const uint8_t* filter_bits  # one hashed bit for each key
    cdef uint64_t filter_mask
    cdef object references

    cdef const Edit* find_edit(self, const WordFeatures* features, int context) noexcept nogil

cdef size_t split_token(Text form, const WordFeatures* features, const Edit* edit, char* output) noexcept nogil
