"""Suffix edits, looked up by word or else by longest suffix. They give lemmas and the words of multiword tokens."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from worel.counting._hash_table cimport find_slot
from worel.parser._words cimport (
    MAX_SENTENCE_WORDS,
    SUFFIX_CHARACTERS,
    Py_UNICODE_TOUPPER,
    SentenceSink,
    Word,
    fold_character,
    get_array_data,
    get_suffix,
    get_utf8,
    mix_hash,
    read_character,
    write_character,
)

import numpy as np

from worel.parser._words import WORD_FEATURES

cpdef enum LemmaCasing:
    KEEP
    TO_LOWER
    CAPITALIZE

cdef enum:
    WORD_LEVEL = SUFFIX_CHARACTERS + 1  # the levels below it are suffix lengths
    CASING_CONTEXTS = 256               # added to the tag once for each Casing, and once more

FILTER_BITS_PER_KEY = 32
LEVEL_COUNT = WORD_LEVEL + 1
FORM_BYTE_LIMIT = MAX_FORM_BYTES
APPENDED_BYTE_LIMIT = MAX_APPENDED_BYTES


cdef inline int64_t compute_key(const WordFeatures* features, int context, int level) noexcept nogil:
    cdef uint64_t value = features.hash if level == WORD_LEVEL else get_suffix(features, level)
    return mix_hash(value, (context * 8 + level + 1) * 0xA0761D6478BD642FULL)


cdef inline int get_casing_context(const WordFeatures* features, int tag) noexcept nogil:
    return tag + CASING_CONTEXTS * (features.casing + 1)


def compute_rule_keys(word_features, contexts, bint is_casing=False):
    """Return the lookup keys of words, from the empty suffix to the whole word: int64, shape (n, LEVEL_COUNT).

    `word_features` is WORD_FEATURES, shape (n,), and `contexts` is int32, shape (n,).
    """
    cdef Py_ssize_t count = len(word_features), index
    cdef WordFeatures* features = <WordFeatures*>get_array_data(word_features, WORD_FEATURES, (count,))
    cdef int32_t* context_data = <int32_t*>get_array_data(contexts, np.int32, (count,))
    array = np.empty((count, LEVEL_COUNT), np.int64)
    cdef int64_t* keys = <int64_t*>get_array_data(array, np.int64, array.shape)
    cdef int level, context
    for index in range(count):
        context = get_casing_context(features + index, context_data[index]) if is_casing else context_data[index]
        for level in range(WORD_LEVEL + 1):
            keys[index * (WORD_LEVEL + 1) + level] = compute_key(features + index, context, level)
    return array


@cython.final
cdef class EditTable:
    """Maps `keys` (int64, shape (n,)) to `values` (int32, shape (n,)), which index `edits`.

    An edit is a pair of the number of characters to remove from the end and the text to append.
    """

    def __cinit__(self, keys, values, edits):
        edits = [(removed_count, appended) for removed_count, appended in edits]
        self.values = <int32_t*>get_array_data(values, np.int32, (len(keys),))
        if len(keys) and not 0 <= values.min() <= values.max() < len(edits):
            raise ValueError(f"a rule refers to an edit outside the {len(edits)} that exist")
        self.keys = KeyTable(keys)
        # Most lookups miss. A sparse filter rejects them with a predictable branch.
        self.filter_mask = (FILTER_BITS_PER_KEY << len(keys).bit_length()) - 1
        is_used = np.zeros(self.filter_mask + 1, bool)
        is_used[keys & self.filter_mask] = True
        filter_bits = np.packbits(is_used, bitorder="little")
        self.filter_bits = <uint8_t*>get_array_data(filter_bits, np.uint8, filter_bits.shape)
        self.references = values, edits, filter_bits
        self.edits = <Edit*>PyMem_Malloc(len(edits) * sizeof(Edit))
        if self.edits == NULL:
            raise MemoryError
        cdef Py_ssize_t index
        for index, (removed_count, appended) in enumerate(edits):
            self.edits[index] = Edit(removed_count, get_utf8(appended))
            if self.edits[index].appended.length > MAX_APPENDED_BYTES:
                raise ValueError(f"edit {index} appends more than {MAX_APPENDED_BYTES} bytes")

    def __dealloc__(self):
        PyMem_Free(self.edits)

    cdef const Edit* find_edit(self, const WordFeatures* features, int context) noexcept nogil:
        """Return the edit of the most specific rule, or NULL if the word stays as it is."""
        cdef int level, position
        cdef uint64_t key
        cdef const Edit* edit
        for level in range(WORD_LEVEL, -1, -1):
            key = compute_key(features, context, level)
            if not self.filter_bits[(key & self.filter_mask) >> 3] >> (key & 7) & 1:
                continue
            position = find_slot(self.keys, key).value
            if position:
                edit = self.edits + self.values[position - 1]
                if edit.removed_count > features.character_count or not (edit.removed_count or edit.appended.length):
                    return NULL
                return edit
        return NULL


cdef size_t split_token(Text form, const WordFeatures* features, const Edit* edit, char* output) noexcept nogil:
    """Write the words of a multiword token, separated by spaces, and return their length in bytes.

    Appended characters that repeat the removed ones keep their spelling, so "DON'T" gives "DO N'T".
    """
    cdef const char* cursor = form.start
    cdef const char* appended = edit.appended.start
    cdef const char* following
    cdef uint32_t character, original
    for _ in range(features.character_count - edit.removed_count):
        read_character(&cursor)
    memcpy(output, form.start, cursor - form.start)
    cdef char* end = output + (cursor - form.start)
    while appended < edit.appended.start + edit.appended.length:
        character = read_character(&appended)
        if cursor < form.start + form.length:
            following = cursor
            original = read_character(&following)
            if fold_character(original) == character:
                character, cursor = original, following
        end = write_character(end, character)
    return end - output


@cython.final
cdef class LemmaRules:
    """The edits, and a table from `casing_keys` (int64, shape (n,)) to `casings` (int32 LemmaCasing, shape (n,))."""

    cdef EditTable edits
    cdef KeyTable casing_keys
    cdef const int32_t* casings
    cdef object references

    def __cinit__(self, EditTable edits not None, casing_keys, casings):
        self.casings = <int32_t*>get_array_data(casings, np.int32, (len(casing_keys),))
        self.edits, self.casing_keys, self.references = edits, KeyTable(casing_keys), casings

    cdef int find_casing(self, const WordFeatures* features, int tag) noexcept nogil:
        cdef int context = get_casing_context(features, tag)
        cdef int position = find_slot(self.casing_keys, compute_key(features, context, WORD_LEVEL)).value
        if not position:
            position = find_slot(self.casing_keys, compute_key(features, context, 0)).value
        return self.casings[position - 1] if position else LemmaCasing.KEEP

    cdef Text write_lemma(self, const Word* word, char* output) noexcept nogil:
        """Return the lemma, which is either the form itself or written to `output`."""
        if word.form.length > MAX_FORM_BYTES:
            return word.form
        cdef const Edit* edit = self.edits.find_edit(&word.features, word.tag)
        cdef int casing = self.find_casing(&word.features, word.tag)
        if edit == NULL and casing == LemmaCasing.KEEP:
            return word.form
        cdef const char* cursor = word.form.start
        cdef char* end = output
        cdef uint32_t character, index
        for index in range(word.features.character_count - (edit.removed_count if edit else 0)):
            character = read_character(&cursor)
            if casing == LemmaCasing.CAPITALIZE and index == 0:
                character = Py_UNICODE_TOUPPER(character)
            elif casing != LemmaCasing.KEEP:
                character = fold_character(character)
            end = write_character(end, character)
        if edit != NULL:
            cursor = edit.appended.start
            if casing == LemmaCasing.CAPITALIZE and end == output and edit.appended.length:
                end = write_character(end, Py_UNICODE_TOUPPER(read_character(&cursor)))
            memcpy(end, cursor, edit.appended.start + edit.appended.length - cursor)
            end += edit.appended.start + edit.appended.length - cursor
        return Text(output, end - output) if end > output else word.form


@cython.final
cdef class Lemmatizer(SentenceSink):
    """Sets the lemmas of tagged words and passes the sentence to `sink`."""

    cdef LemmaRules rules
    cdef SentenceSink sink
    cdef char output[MAX_SENTENCE_WORDS * MAX_REWRITTEN_BYTES]

    def __cinit__(self, LemmaRules rules not None, SentenceSink sink not None):
        self.rules, self.sink = rules, sink

    cdef int add_sentence(self, Word* words, int count) except -1 nogil:
        cdef char* output = self.output
        cdef int index
        for index in range(count):
            words[index].lemma = self.rules.write_lemma(words + index, output)
            if words[index].lemma.start == output:
                output += words[index].lemma.length
        return self.sink.add_sentence(words, count)

    cdef int end_item(self) except -1 nogil:
        return self.sink.end_item()
