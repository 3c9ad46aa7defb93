from libc.stdint cimport int32_t, uint8_t, uint64_t

from worel.counting._hash_table cimport KeyTable
from worel.pas._extractor cimport CATEGORY_COUNT, SLOT_COUNT, ExtractedStructure, StructureExtractor

cpdef enum:
    BATCH_SIZE = 32  # in structures
    MAX_BAG_SIZE = 48
    MAX_TARGETS = 16
    # Predictions are grouped by their negative sampler: one group per target tag (NOUN, VERB, ADJ, ADP), and one for
    # context words, whose negative samples are nouns, verbs or adjectives.
    CONTEXT_GROUP = 4
    GROUP_COUNT = CONTEXT_GROUP + 1
    # Rows of the weight table: composition by [category, slot], prediction by [category, target slot, source slot or
    # bag of words], and one row for context prediction.
    FIRST_PREDICTION_WEIGHT = CATEGORY_COUNT * SLOT_COUNT
    CONTEXT_WEIGHT = FIRST_PREDICTION_WEIGHT + CATEGORY_COUNT * SLOT_COUNT * (SLOT_COUNT + 1)
    WEIGHT_ROW_COUNT = CONTEXT_WEIGHT + 1

cdef enum:
    # Upper bounds per batch. Each structure may come from a new sentence, with a new bag of words.
    MAX_LEAVES = BATCH_SIZE * (MAX_BAG_SIZE + 16)
    MAX_SUMS = BATCH_SIZE * 12
    MAX_TERMS = BATCH_SIZE * (MAX_BAG_SIZE + 32)
    MAX_PREDICTIONS = BATCH_SIZE * SLOT_COUNT  # per group

cdef struct Term:
    int32_t source  # a node id: a leaf index, or MAX_LEAVES + the index of an earlier sum
    int32_t weight  # the weight row that multiplies the source elementwise, or -1 to multiply it by `scale`
    float scale

cdef struct Sum:
    int32_t term_start, term_end
    bint has_tanh

cdef struct Prediction:
    int32_t sum_index
    int32_t target_count
    int32_t targets[MAX_TARGETS]  # rows of the output vectors

cdef struct Batch:
    int32_t structure_count, leaf_count, sum_count, term_count
    int32_t prediction_counts[GROUP_COUNT]
    int32_t leaves[MAX_LEAVES]  # rows of the input vectors
    Sum sums[MAX_SUMS]
    Term terms[MAX_TERMS]
    Prediction predictions[GROUP_COUNT][MAX_PREDICTIONS]

cdef struct TokenState:
    int32_t leaf           # in the current batch, or -1
    int32_t phrase         # the index of a sampled structure that this token heads, or -1
    int32_t phrase_count   # how many structures it heads
    int32_t content_index  # how many of `content_tokens` precede it
    uint8_t is_retained, is_in_bag

cdef class PasBatchBuilder:
    cdef Batch batch
    cdef StructureExtractor extractor
    cdef KeyTable phrase_table
    cdef const float[::1] keep_probabilities
    cdef const int32_t[::1] phrase_rows
    cdef bint composes, has_tanh, has_bag, weights_by_target, shrink_windows
    cdef int context_count, window
    cdef float phrase_probability
    cdef TokenState* token_states
    cdef int32_t* content_tokens  # token indices of the sentence's retained nouns, verbs and adjectives
    cdef Py_ssize_t content_count, next_token, stop, next_structure, retained_count
    cdef int bag_node, bag_size
    cdef uint64_t random_state
    cdef list buffers

    cdef void start_span(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil
    cdef bint build_next(self) noexcept nogil
    cdef void read_sentence(self) noexcept nogil
    cdef void add_sentence_to_batch(self) noexcept nogil
    cdef int get_row(self, int token) noexcept nogil
    cdef int add_leaf(self, int row) noexcept nogil
    cdef int get_or_add_leaf(self, int token) noexcept nogil
    cdef int add_sum(self, const Term* terms, int term_count, bint has_tanh) noexcept nogil
    cdef Prediction* add_prediction(self, int group, const Term* terms, int term_count) noexcept nogil
    cdef int add_phrase(self, const ExtractedStructure* structure, bint is_weighted) noexcept nogil
    cdef int add_argument(self, const ExtractedStructure* structure, int slot) noexcept nogil
    cdef int add_bag_mean(self, const ExtractedStructure* structure) noexcept nogil
    cdef void add_slot_predictions(self, const ExtractedStructure* structure) noexcept nogil
    cdef void add_context_prediction(self, const ExtractedStructure* structure) noexcept nogil
