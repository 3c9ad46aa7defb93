"""Logistic regression with AdaGrad for token and sentence boundaries."""

cimport cython
from libc.math cimport expf, log1pf, sqrtf

from worel.corpus._string_table cimport Text
from worel.parser._boundaries cimport (
    FEATURE_COUNT,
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
)
from worel.parser._words cimport (
    SPACE,
    Word,
    compute_features,
    get_array_data,
    get_character_class,
    get_utf8,
    read_character,
)

import numpy as np


@cython.final
cdef class BoundaryTrainer:
    """Learns `weights` (float32, shape (WEIGHT_COUNT,)) one paragraph at a time. Each method returns its log loss."""

    cdef readonly object weights
    cdef object squared_gradients
    cdef float* weight_data
    cdef float* squared_gradient_data
    cdef float learning_rate

    def __cinit__(self, float learning_rate):
        self.learning_rate = learning_rate
        self.weights = np.zeros(1 << WEIGHT_BITS, np.float32)
        self.squared_gradients = np.ones(1 << WEIGHT_BITS, np.float32)
        self.weight_data = <float*>get_array_data(self.weights, np.float32, self.weights.shape)
        self.squared_gradient_data = <float*>get_array_data(self.squared_gradients, np.float32, self.weights.shape)

    cdef float update_weights(self, const Example* example, bint is_boundary) noexcept:
        cdef float sign = 1 if is_boundary else -1
        cdef float score = example.prior
        cdef int feature, index
        for feature in range(FEATURE_COUNT):
            score += self.weight_data[example.indexes[feature]]
        cdef float odds_against = expf(min(-sign * score, 30))
        cdef float gradient = -sign * odds_against / (1 + odds_against)
        for feature in range(FEATURE_COUNT):
            index = example.indexes[feature]
            self.weight_data[index] -= self.learning_rate * gradient / sqrtf(self.squared_gradient_data[index])
            self.squared_gradient_data[index] += gradient * gradient
        return log1pf(odds_against)

    def train_tokens(self, str paragraph not None, token_starts):
        """`token_starts` is a set of the UTF-8 offsets in `paragraph` at which a token starts."""
        cdef Text text = get_utf8(paragraph)
        cdef const char* cursor = text.start
        cdef const char* end = text.start + text.length
        cdef const char* start
        cdef Chunk chunk
        cdef Example example
        cdef int index
        cdef bint is_boundary
        cdef double loss = 0
        while cursor < end:
            start = cursor
            if get_character_class(read_character(&cursor)) == SPACE:
                continue
            cursor = read_chunk(start, end, &chunk)
            is_boundary = True
            for index in range(1, chunk.run_count):
                describe_token_boundary(&chunk, index, is_boundary, &example)
                is_boundary = chunk.runs[index].start - text.start in token_starts
                loss += self.update_weights(&example, is_boundary)
        return loss

    def train_sentences(self, list forms not None, sentence_starts, list spaces_after=None, bint is_unpunctuated=False):
        """`sentence_starts` is a set of indexes into `forms`. `spaces_after` is None for a token list."""
        cdef int count = len(forms), index, start = 0
        memory = np.zeros(count * sizeof(Word), np.uint8)
        cdef Word* words = <Word*>get_array_data(memory, np.uint8, memory.shape)
        cdef int spacing = SPACES_UNKNOWN if spaces_after is None else SPACES_KNOWN
        cdef Example example
        cdef double loss = 0
        cdef bint is_boundary
        if spaces_after is not None and len(spaces_after) != count:
            raise ValueError(f"spaces_after has {len(spaces_after)} items for {count} forms")
        for index in range(count):
            words[index].form = get_utf8(forms[index])
            words[index].token_words = 1
            words[index].has_space_after = spaces_after is None or spaces_after[index]
            compute_features(words[index].form, &words[index].features)
        for index in range(1, count):
            is_boundary = index in sentence_starts
            if is_unpunctuated:
                describe_unpunctuated_boundary(words, count, index, &example)
                loss += self.update_weights(&example, is_boundary)
            elif is_sentence_candidate(words, index):
                describe_sentence_boundary(words, count, start, index, spacing, &example)
                loss += self.update_weights(&example, is_boundary)
            if is_boundary:
                start = index
        return loss
