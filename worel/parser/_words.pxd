from libc.stdint cimport uint8_t, uint32_t, uint64_t

from worel.corpus._string_table cimport Text

cdef extern from "Python.h":
    # Both only read CPython's constant Unicode tables.
    uint32_t Py_UNICODE_TOLOWER(uint32_t character) noexcept nogil
    uint32_t Py_UNICODE_TOUPPER(uint32_t character) noexcept nogil

cdef enum:
    MAX_SENTENCE_WORDS = 160  # longer word sequences are split
    SUFFIX_CHARACTERS = 5
    CHARACTER_BITS = 12       # of each character in `Word.suffix`
    TABLE_CHARACTERS = 0x20000

# In this order, so that `>= DIGIT` tests for alphanumerics and `>= LOWER` for letters.
cdef enum CharacterClass:
    SPACE
    SYMBOL
    DIGIT
    LOWER
    UPPER
    CASELESS
    MARK

cdef enum Casing:
    LOWER_CASE
    CAPITALIZED
    MIXED_CASE  # an upper-case letter after the first character

# What the models know about a spelling. Hashes ignore case, the values of digits and the style of quotes.
cdef struct WordFeatures:
    uint64_t hash
    uint64_t suffix  # the last SUFFIX_CHARACTERS characters, with the last in the lowest bits
    uint32_t prefix  # hash of the first three characters
    uint32_t shape   # hash of the character classes
    uint32_t character_count
    uint8_t casing
    uint8_t first_class
    uint8_t is_punctuation  # it has no letter and no digit

cdef struct Word:
    WordFeatures features
    Text form
    Text lemma
    Text token              # the multiword token, on its first word
    int head                # index in the sentence, or -1 for the root
    uint8_t token_words     # words in the token that starts here; 0 inside a multiword token
    uint8_t has_space_after
    uint8_t tag
    uint8_t label

# One stage of the pipeline. An instance belongs to one thread.
cdef class SentenceSink:
    cdef int add_sentence(self, Word* words, int count) except -1 nogil
    cdef int end_item(self) except -1 nogil

cdef uint8_t character_classes[TABLE_CHARACTERS]

cdef void compute_features(Text form, WordFeatures* features) noexcept nogil
cdef Text get_utf8(object string) except *
cdef void* get_array_data(object array, object dtype, tuple shape) except NULL


cdef inline uint64_t mix_hash(uint64_t state, uint64_t value) noexcept nogil:
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 32


cdef inline uint64_t get_suffix(const WordFeatures* features, int length) noexcept nogil:
    return features.suffix & ((1ULL << CHARACTER_BITS * length) - 1)


cdef inline int get_character_class(uint32_t character) noexcept nogil:
    return character_classes[character] if character < TABLE_CHARACTERS else CASELESS


cdef inline uint32_t read_character(const char** cursor) noexcept nogil:
    """Decode one character of valid UTF-8 and advance `cursor`."""
    cdef const uint8_t* data = <const uint8_t*>cursor[0]
    if data[0] < 0x80:
        cursor[0] += 1
        return data[0]
    if data[0] < 0xE0:
        cursor[0] += 2
        return (data[0] & 0x1F) << 6 | data[1] & 0x3F
    if data[0] < 0xF0:
        cursor[0] += 3
        return (data[0] & 0x0F) << 12 | (data[1] & 0x3F) << 6 | data[2] & 0x3F
    cursor[0] += 4
    return (data[0] & 0x07) << 18 | (data[1] & 0x3F) << 12 | (data[2] & 0x3F) << 6 | data[3] & 0x3F


cdef inline char* write_character(char* output, uint32_t character) noexcept nogil:
    """Encode one character as UTF-8 and return the end of the output."""
    cdef int length, index
    if character < 0x80:
        output[0] = character
        return output + 1
    length = 2 if character < 0x800 else 3 if character < 0x10000 else 4
    for index in range(length - 1, 0, -1):
        output[index] = 0x80 | character & 0x3F
        character >>= 6
    output[0] = (0xF00 >> length) & 0xFF | character
    return output + length


cdef inline uint32_t fold_character(uint32_t character) noexcept nogil:
    """Return the lower-case character, with typographic quotes as ASCII ones."""
    if character < 0x80:
        return character + 32 if c"A" <= character <= c"Z" else character
    if character == 0x2018 or character == 0x2019:
        return c"'"
    if 0x201C <= character <= 0x201E:
        return c'"'
    return Py_UNICODE_TOLOWER(character)
