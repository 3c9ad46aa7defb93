"""Splits paragraphs and token lists into sentences of words, in linear time and constant memory."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, uint8_t
from libc.string cimport memmove

from worel.corpus._string_table cimport Text
from worel.parser._boundaries cimport (
    SPACES_KNOWN,
    SPACES_UNKNOWN,
    WEIGHT_BITS,
    Chunk,
    Example,
    describe_sentence_boundary,
    describe_token_boundary,
    describe_unpunctuated_boundary,
    is_sentence_candidate,
    read_chunk,
    score_example,
)
from worel.parser._rules cimport MAX_FORM_BYTES, MAX_REWRITTEN_BYTES, Edit, EditTable, split_token
from worel.parser._words cimport (
    MAX_SENTENCE_WORDS,
    SPACE,
    SentenceSink,
    Word,
    compute_features,
    get_array_data,
    get_character_class,
    get_utf8,
    read_character,
)

import numpy as np

cdef enum:
    WINDOW_WORDS = 512
    MULTIWORD_SLOTS = WINDOW_WORDS
    MAX_TOKEN_WORDS = 8
    LOOKAHEAD_WORDS = 4
    # The length of a sentence that is cut from a sequence with no boundary in MAX_SENTENCE_WORDS words.
    MIN_FORCED_WORDS = 6
    MAX_FORCED_WORDS = 36
    SIGNAL_INTERVAL_WORDS = 1 << 18


@cython.final
cdef class SegmentationModel:
    """The boundary weights (int8, shape (WEIGHT_COUNT,)) and the edits that split multiword tokens."""

    cdef const int8_t* weights
    cdef EditTable multiword_edits
    cdef object references

    def __cinit__(self, weights, EditTable multiword_edits not None):
        self.weights = <int8_t*>get_array_data(weights, np.int8, (1 << WEIGHT_BITS,))
        self.multiword_edits, self.references = multiword_edits, weights


cdef struct Workspace:
    Word words[WINDOW_WORDS]
    Chunk chunk
    # A ring buffer. A slot is reused only after more multiword tokens than the window can hold.
    char multiword_texts[MULTIWORD_SLOTS][MAX_REWRITTEN_BYTES]


@cython.final
cdef class Segmenter:
    """Passes sentences to `sink`. With `model=None` it uses only the language-independent rules."""

    cdef const int8_t* weights
    cdef EditTable multiword_edits
    cdef SegmentationModel model
    cdef SentenceSink sink
    cdef Workspace* workspace
    cdef int word_count, spacing, multiword_slot, words_since_signal_check

    def __cinit__(self, SegmentationModel model, SentenceSink sink not None):
        self.model, self.sink = model, sink
        if model is not None:
            self.weights, self.multiword_edits = model.weights, model.multiword_edits
        self.workspace = <Workspace*>PyMem_Malloc(sizeof(Workspace))
        if self.workspace == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.workspace)

    def add_items(self, items):
        """Process each item, a paragraph (str) or a sequence of tokens, without the GIL."""
        # Tuples keep the strings alive even if another thread changes the caller's lists.
        cdef list frozen_items = [item if isinstance(item, str) else tuple(item) for item in items]
        cdef Py_ssize_t item_count = len(frozen_items), text_count = 0, index, position = 0
        for item in frozen_items:
            text_count += 1 if isinstance(item, str) else len(item)
        cdef Text* texts = <Text*>PyMem_Malloc(text_count * sizeof(Text))
        cdef Py_ssize_t* token_counts = <Py_ssize_t*>PyMem_Malloc(item_count * sizeof(Py_ssize_t))  # -1: a paragraph
        try:
            if texts == NULL or token_counts == NULL:
                raise MemoryError
            for index, item in enumerate(frozen_items):
                token_counts[index] = -1 if isinstance(item, str) else len(item)
                for string in (item,) if isinstance(item, str) else item:
                    texts[position] = get_utf8(string)
                    position += 1
            position = 0
            with nogil:
                for index in range(item_count):
                    self.word_count = 0
                    if token_counts[index] < 0:
                        self.add_paragraph(texts[position])
                        position += 1
                    else:
                        self.add_token_list(texts + position, token_counts[index])
                        position += token_counts[index]
                    self.sink.end_item()
        finally:
            PyMem_Free(texts)
            PyMem_Free(token_counts)

    cdef int add_token_list(self, const Text* tokens, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t index
        self.spacing = SPACES_UNKNOWN
        for index in range(count):
            self.reserve_words()
            self.append_word(tokens[index])
        if 0 < count <= MAX_SENTENCE_WORDS:
            return self.emit_sentence(0, count)
        return self.emit_sentences(True)

    cdef int add_paragraph(self, Text text) except -1 nogil:
        cdef const char* cursor = text.start
        cdef const char* end = text.start + text.length
        cdef const char* start
        self.spacing = SPACES_KNOWN
        while cursor < end:
            start = cursor
            while cursor < end and <uint8_t>((cursor[0] | 32) - c"a") < 26:
                cursor += 1
            if cursor > start and (cursor == end or cursor[0] == c" "):  # most chunks are one run of ASCII letters
                self.add_token(Text(start, cursor - start), True)
                if cursor < end:
                    cursor += 1
                continue
            cursor = start
            if get_character_class(read_character(&cursor)) != SPACE:
                cursor = self.add_chunk(start, end)
        return self.emit_sentences(True)

    cdef const char* add_chunk(self, const char* start, const char* end) except NULL nogil:
        cdef Chunk* chunk = &self.workspace.chunk
        cdef const char* chunk_end = read_chunk(start, end, chunk)
        cdef const char* following = chunk_end
        cdef Example example
        cdef int index
        for index in range(1, chunk.run_count):
            describe_token_boundary(chunk, index, start == chunk.runs[index - 1].start, &example)
            if score_example(self.weights, &example) > 0:
                self.add_token(Text(start, chunk.runs[index].start - start), False)
                start = chunk.runs[index].start
        cdef bint has_space_after = chunk_end == end or get_character_class(read_character(&following)) == SPACE
        self.add_token(Text(start, chunk_end - start), has_space_after)
        return chunk_end

    cdef int add_token(self, Text token, bint has_space_after) except -1 nogil:
        self.reserve_words()
        cdef Word* word = self.append_word(token)
        cdef const Edit* edit
        if self.weights != NULL and token.length <= MAX_FORM_BYTES:
            edit = self.multiword_edits.find_edit(&word.features, 0)
            if edit != NULL:
                self.expand_last_token(edit)
        self.workspace.words[self.word_count - 1].has_space_after = has_space_after
        return 0

    cdef void expand_last_token(self, const Edit* edit) noexcept nogil:
        cdef Word* first = self.workspace.words + self.word_count - 1
        cdef Text token = first.form
        cdef char* text = self.workspace.multiword_texts[self.multiword_slot]
        cdef size_t length = split_token(token, &first.features, edit, text), start = 0, index
        cdef Text forms[MAX_TOKEN_WORDS]
        cdef size_t count = 0
        for index in range(length + 1):
            if index == length or text[index] == c" ":
                if index == start or count == MAX_TOKEN_WORDS:  # the rule does not fit this token
                    return
                forms[count] = Text(text + start, index - start)
                count, start = count + 1, index + 1
        if count < 2:
            return
        self.multiword_slot = (self.multiword_slot + 1) % MULTIWORD_SLOTS
        self.word_count -= 1
        for index in range(count):
            self.append_word(forms[index])
            first[index].token_words = 0
            first[index].has_space_after = False
        first.token, first.token_words = token, count

    cdef inline Word* append_word(self, Text form) noexcept nogil:
        cdef Word* word = self.workspace.words + self.word_count
        self.word_count += 1
        compute_features(form, &word.features)
        word.form = word.lemma = word.token = form
        word.token_words = 1
        word.has_space_after = True
        return word

    cdef inline int reserve_words(self) except -1 nogil:
        if self.word_count + MAX_TOKEN_WORDS > WINDOW_WORDS:
            self.emit_sentences(False)
        return 0

    cdef int emit_sentences(self, bint is_item_end) except -1 nogil:
        """Pass on every sentence whose end cannot depend on the words that are still to come."""
        cdef int retained_count = 0 if is_item_end else MAX_SENTENCE_WORDS + LOOKAHEAD_WORDS
        cdef int start = 0, end
        while self.word_count - start > retained_count:
            end = self.find_sentence_end(start)
            self.emit_sentence(start, end)
            start = end
        self.word_count -= start
        memmove(self.workspace.words, self.workspace.words + start, self.word_count * sizeof(Word))
        return 0

    cdef int emit_sentence(self, int start, int end) except -1 nogil:
        self.words_since_signal_check += end - start
        if self.words_since_signal_check > SIGNAL_INTERVAL_WORDS:
            self.words_since_signal_check = 0
            with gil:
                PyErr_CheckSignals()
        return self.sink.add_sentence(self.workspace.words + start, end - start)

    cdef int find_sentence_end(self, int start) noexcept nogil:
        cdef const Word* words = self.workspace.words
        cdef Example example
        cdef int index, best_index = start + MAX_FORCED_WORDS
        cdef float score, best_score = -INFINITY
        for index in range(start + 1, min(start + MAX_SENTENCE_WORDS + 1, self.word_count)):
            if is_sentence_candidate(words, index):
                describe_sentence_boundary(words, self.word_count, start, index, self.spacing, &example)
                if score_example(self.weights, &example) > 0:
                    return index
        if self.word_count - start <= MAX_SENTENCE_WORDS:
            return self.word_count
        for index in range(start + MIN_FORCED_WORDS, start + MAX_FORCED_WORDS + 1):
            if words[index].token_words:
                describe_unpunctuated_boundary(words, self.word_count, index, &example)
                score = score_example(self.weights, &example)
                if score >= best_score:
                    best_index, best_score = index, score
        return best_index
