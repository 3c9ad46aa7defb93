"""Character classes, the features of a word, and the interface between the stages of the pipeline."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize

import unicodedata

import numpy as np

cdef extern from "Python.h":
    bint Py_UNICODE_ISALPHA(uint32_t character)
    bint Py_UNICODE_ISDECIMAL(uint32_t character)
    bint Py_UNICODE_ISPRINTABLE(uint32_t character)
    bint Py_UNICODE_ISSPACE(uint32_t character)

cdef enum:
    MAX_SHAPE_RUNS = 5

SENTENCE_WORD_LIMIT = MAX_SENTENCE_WORDS
WORD_FEATURES = np.dtype(
    [
        ("hash", np.int64),
        ("suffix", np.uint64),
        ("prefix", np.uint32),
        ("shape", np.uint32),
        ("character_count", np.uint32),
        ("casing", np.uint8),
        ("first_class", np.uint8),
        ("is_punctuation", np.uint8),
    ],
    align=True,
)


cdef int classify_character(uint32_t character) except -1:
    # Control characters, the zero-width space and the byte order mark separate words too.
    if Py_UNICODE_ISSPACE(character) or character < 0x20 or 0x7F <= character < 0xA0 or character in (0x200B, 0xFEFF):
        return SPACE
    if Py_UNICODE_ISALPHA(character):
        if Py_UNICODE_TOLOWER(character) != character:
            return UPPER
        return LOWER if Py_UNICODE_TOUPPER(character) != character else CASELESS
    if Py_UNICODE_ISDECIMAL(character):
        return DIGIT
    if character in (0xAD, 0x200C, 0x200D, 0x2060):  # the soft hyphen and the joiners
        return MARK
    if Py_UNICODE_ISPRINTABLE(character) and unicodedata.category(chr(character)).startswith("M"):
        return MARK
    return SYMBOL


cdef int fill_character_classes() except -1:
    cdef uint32_t character
    for character in range(TABLE_CHARACTERS):
        character_classes[character] = classify_character(character)
    return 0


fill_character_classes()


cdef class SentenceSink:
    """Receives the sentences of each input item (a paragraph or a token list) in order."""

    cdef int add_sentence(self, Word* words, int count) except -1 nogil:
        """Process from 1 to MAX_SENTENCE_WORDS words. They are valid only during the call."""
        return 0

    cdef int end_item(self) except -1 nogil:
        return 0


cdef void compute_features(Text form, WordFeatures* features) noexcept nogil:
    cdef const char* cursor = form.start
    cdef const char* end = form.start + form.length
    cdef uint64_t hash = 1, suffix = 0, prefix = 0, shape = 0
    cdef uint32_t character, count = 0, symbol, previous_symbol = 0, run_count = 0, classes = 0, later_classes = 0
    cdef int character_class, first_class = SYMBOL
    while cursor < end:
        character = read_character(&cursor)
        character_class = get_character_class(character)
        character = c"0" if character_class == DIGIT else fold_character(character)
        hash = (hash + character) * 0x100000001B3ULL
        suffix = suffix << CHARACTER_BITS | character & ((1 << CHARACTER_BITS) - 1)
        prefix = hash if count < 3 else prefix
        first_class = first_class if count else character_class
        later_classes |= 1 << character_class if count else 0
        symbol = character if character_class == SYMBOL else character_class
        if symbol != previous_symbol and run_count < MAX_SHAPE_RUNS:
            shape = shape * 1021 + symbol
            run_count += 1
        previous_symbol = symbol
        count += 1
    classes = later_classes | 1 << first_class
    features.hash = mix_hash(hash, count)
    features.suffix = suffix
    features.prefix = <uint32_t>mix_hash(prefix, 0)
    features.shape = <uint32_t>mix_hash(shape * 8, min(count, 4U))
    features.character_count = count
    features.first_class = first_class
    features.is_punctuation = not classes & (1 << DIGIT | 1 << LOWER | 1 << UPPER | 1 << CASELESS)
    if later_classes & 1 << UPPER:
        features.casing = MIXED_CASE
    else:
        features.casing = CAPITALIZED if first_class == UPPER else LOWER_CASE


cdef Text get_utf8(object string) except *:
    """Return the bytes of a str. They stay valid for as long as the str exists."""
    cdef Py_ssize_t length
    if not isinstance(string, str):
        raise TypeError(f"expected a str, not {type(string).__name__}: {string!r:.80}")
    cdef const char* start = PyUnicode_AsUTF8AndSize(string, &length)
    return Text(start, length)


cdef void* get_array_data(object array, object dtype, tuple shape) except NULL:
    """Return the memory of a C-contiguous array after checking its dtype and shape."""
    if array.dtype != dtype or array.shape != shape or not (array.flags.c_contiguous and array.flags.aligned):
        raise ValueError(
            f"expected a contiguous {np.dtype(dtype)} array of shape {shape}, not {array.dtype} of shape {array.shape}"
        )
    return <void*><size_t>array.ctypes.data


def compute_word_features(list forms not None):
    """Return the features of each form: WORD_FEATURES, shape (len(forms),)."""
    array = np.zeros(len(forms), WORD_FEATURES)
    cdef WordFeatures* features = <WordFeatures*>get_array_data(array, WORD_FEATURES, (len(forms),))
    cdef Py_ssize_t index
    for index in range(len(forms)):
        compute_features(get_utf8(forms[index]), features + index)
    return array


def fold_text(str text not None):
    """Return `text` as the hashes see it, apart from digits: one lower-case character for each character."""
    if text.isascii():
        return text.lower()
    return "".join([chr(fold_character(ord(character))) for character in text])
