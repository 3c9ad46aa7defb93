# The network's shape, its input features and the arc-hybrid transition system. Training and decoding share them.
#
# The encoder sums one embedding row for each feature of a word and its neighbours, and applies ReLU. Its output gives
# the tag scores and PROJECTION_COUNT vectors. The parser sums the vectors of three words and the rows of its own
# features, and applies ReLU. Its output gives the action scores and the label scores.

# `wraparound(True)` does not affect pointers. It only silences the warning about their negative indexes.
cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from worel.parser._words cimport (
    LOWER_CASE,
    MAX_SENTENCE_WORDS,
    WordFeatures,
    get_array_data,
    get_suffix,
    mix_hash,
)

import numpy as np

cdef enum:
    ENCODER_WIDTH = 96
    PARSER_WIDTH = 128
    CLASS_COUNT = 64      # of tags and of labels; class 0 is the padding tag and the root's label
    PROJECTION_COUNT = 3  # the top two words of the stack and the first word of the buffer
    PROJECTION_WIDTH = PROJECTION_COUNT * PARSER_WIDTH
    ENCODER_SLOTS = 20
    TAG_HISTORY_SLOTS = 2  # the last slots of the encoder
    PARSER_SLOTS = 24
    PADDING = 4           # positions before and after a sentence
    PADDED_WORDS = MAX_SENTENCE_WORDS + 2 * PADDING
    NO_WORD = -1          # a position in the padding
    UNKNOWN_ID = 0
    PADDING_ID = 1
    FIRST_WORD_ID = 2

cdef enum:  # actions
    SHIFT
    LEFT_ARC   # the top of the stack depends on the first word of the buffer, or is the root if the buffer is empty
    RIGHT_ARC  # the top of the stack depends on the word below it
    ACTION_COUNT

cdef enum:  # flags of a sentence
    HAS_UPPER_CASE = 1
    HAS_PUNCTUATION = 2
    IS_PRETRAINING = 4  # the annotation may follow other conventions than the treebank's

# Feature values of one word. Each hash is reduced to the size of its slot.
cdef struct Input:
    uint32_t word, shape, prefix, suffix1, suffix2, suffix3, suffix4, tag

cdef struct Children:
    uint32_t left_label, second_left_label, right_label, second_right_label
    uint32_t left_word

# A slot is the range of embedding rows of one feature.
cdef struct Slots:
    uint32_t sizes[PARSER_SLOTS]
    uint32_t offsets[PARSER_SLOTS]

cdef struct State:
    Input padded_inputs[PADDED_WORDS]
    Children padded_children[PADDED_WORDS]
    int padded_stack[PADDED_WORDS]
    Input* inputs
    Children* children
    int* top         # of the stack
    int depth
    int buffer       # the first word that has not been shifted
    int word_count
    uint32_t flags


cdef int init_slots(Slots* slots, sizes, int count) except -1:
    """Return the number of rows of all slots."""
    cdef int index, row_count = 0
    if len(sizes) != count or not all([isinstance(size, int) and 0 < size <= 1 << 24 for size in sizes]):
        raise ValueError(f"expected {count} slot sizes from 1 to {1 << 24}, not {sizes!r:.200}")
    for index in range(count):
        slots.sizes[index], slots.offsets[index] = sizes[index], row_count
        row_count += slots.sizes[index]
    return row_count


cdef inline void convert_to_rows(const Slots* slots, const uint32_t* values, int count, uint32_t* rows) noexcept nogil:
    """Word ids are ranks, so a small slot treats all rarer words as unknown."""
    cdef int index
    for index in range(count):  # a mask instead of a branch, so that the loop vectorizes
        rows[index] = slots.offsets[index] + (values[index] & -<uint32_t>(values[index] < slots.sizes[index]))


cdef inline void reset_state(State* state, int word_count) noexcept nogil:
    cdef int index
    state.inputs = state.padded_inputs + PADDING
    state.children = state.padded_children + PADDING
    state.top = state.padded_stack + PADDING - 1
    state.depth, state.buffer, state.word_count, state.flags = 0, 0, word_count, 0
    memset(state.padded_children, 0, (word_count + 2 * PADDING) * sizeof(Children))
    for index in range(PADDING):
        state.padded_stack[index] = NO_WORD
        state.padded_inputs[index] = state.inputs[word_count + index] = Input(PADDING_ID, 0, 0, 0, 0, 0, 0, 0)


cdef inline void set_input(State* state, int index, const WordFeatures* features, uint32_t word_id) noexcept nogil:
    state.inputs[index] = Input(
        word_id,
        features.shape % 512,
        features.prefix % 2048,
        get_suffix(features, 1) % 256,
        mix_hash(get_suffix(features, 2), 0) % 1024,
        mix_hash(get_suffix(features, 3), 0) % 2048,
        mix_hash(get_suffix(features, 4), 0) % 4096,
        0,
    )
    state.flags |= HAS_UPPER_CASE if features.casing != LOWER_CASE else 0
    state.flags |= HAS_PUNCTUATION if features.is_punctuation else 0


@cython.wraparound(True)
cdef inline void get_encoder_rows(const State* state, const Slots* slots, int index, uint32_t* rows) noexcept nogil:
    cdef const Input* word = state.inputs + index
    cdef uint32_t[ENCODER_SLOTS] values = [
        word[0].word, word[-1].word, word[1].word, word[-2].word, word[2].word,
        word[0].shape, word[-1].shape, word[1].shape,
        word[0].prefix, word[0].suffix1, word[0].suffix2, word[0].suffix3, word[0].suffix4,
        word[-1].suffix2, word[1].suffix2, word[1].suffix3, word[2].suffix2,
        state.flags, word[-1].tag, word[-2].tag,
    ]
    convert_to_rows(slots, values, ENCODER_SLOTS, rows)


cdef inline uint32_t get_distance_bucket(int distance) noexcept nogil:
    return distance if distance < 5 else min(4 + distance // 5, 7)


@cython.wraparound(True)
cdef inline void get_parser_rows(const State* state, const Slots* slots, uint32_t* rows) noexcept nogil:
    cdef int s0 = state.top[0], s1 = state.top[-1], s2 = state.top[-2], b0 = state.buffer
    cdef const Input* words = state.inputs
    cdef const Children* children = state.children
    cdef uint32_t distances = 8 * get_distance_bucket(b0 - s0) + get_distance_bucket(0 if s1 == NO_WORD else s0 - s1)
    cdef uint32_t[PARSER_SLOTS] values = [
        words[s0].word, words[s1].word, words[b0].word, words[b0 + 1].word,
        children[s0].left_word, children[s1].left_word, children[b0].left_word,
        words[s0].tag, words[s1].tag, words[s2].tag, words[b0].tag, words[b0 + 1].tag, words[b0 + 2].tag,
        children[s0].left_label, children[s0].second_left_label,
        children[s0].right_label, children[s0].second_right_label,
        children[s1].left_label, children[s1].second_left_label, children[s1].right_label,
        children[b0].left_label, children[b0].second_left_label,
        distances, state.flags,
    ]
    convert_to_rows(slots, values, PARSER_SLOTS, rows)


cdef inline bint is_valid_action(const State* state, int action) noexcept nogil:
    """For a stack that is not empty. Only the last word on the stack can become the root."""
    if action == SHIFT:
        return state.buffer < state.word_count
    if action == LEFT_ARC:
        return state.buffer < state.word_count or state.depth == 1
    return state.depth > 1


cdef inline void shift_word(State* state) noexcept nogil:
    state.top += 1
    state.top[0] = state.buffer
    state.depth += 1
    state.buffer += 1


@cython.wraparound(True)
cdef inline int get_arc_head(const State* state, int action) noexcept nogil:
    """Return the head that an arc action gives to the top of the stack; `word_count` stands for the root."""
    return state.buffer if action == LEFT_ARC else state.top[-1]


cdef inline void add_arc(State* state, int action, int label) noexcept nogil:
    cdef Children* children = state.children + get_arc_head(state, action)
    if action == LEFT_ARC:
        children.second_left_label, children.left_label = children.left_label, label
        children.left_word = state.inputs[state.top[0]].word
    else:
        children.second_right_label, children.right_label = children.right_label, label
    state.top -= 1
    state.depth -= 1


cdef int check_class_count(str name, int count) except -1:
    if not 2 <= count <= CLASS_COUNT:
        raise ValueError(f"{name} must be from 2 to {CLASS_COUNT}, not {count}")
    return count


def get_table_shapes(encoder_slot_sizes, parser_slot_sizes):
    """Return the shape of each weight table."""
    return {
        "encoder_rows": (sum(encoder_slot_sizes), ENCODER_WIDTH),
        "tag_weights": (ENCODER_WIDTH, CLASS_COUNT),
        "projection_weights": (ENCODER_WIDTH, PROJECTION_WIDTH),
        "parser_rows": (sum(parser_slot_sizes), PARSER_WIDTH),
        "action_weights": (<int>ACTION_COUNT, PARSER_WIDTH),
        "label_weights": (PARSER_WIDTH, CLASS_COUNT),
    }
