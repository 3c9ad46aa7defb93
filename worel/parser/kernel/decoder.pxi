# Greedy tagging and parsing with quantized weights: int8 embedding rows and int16 dense layers.

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memcpy

from worel.counting._hash_table cimport KeyTable, find_slot, prefetch_slot
from worel.parser._words cimport SentenceSink, Word
from worel.simd.prefetch cimport prefetch_read

include "features.pxi"
include "fixed_point.pxi"

cdef enum:
    MAX_ACTIVATION = 1023
    ACTIVATION_SHIFT = 5   # makes a Q15 fraction of an activation
    PROJECTION_SHIFT = 3   # extra bits of precision while a projection is summed
    MAX_WIDTH = PARSER_WIDTH
    MAX_VECTORS = 16       # in the widest row, with the narrowest vectors
    PREFETCH_WORDS = 2
    CLASS_PENALTY = 1 << 24  # more than the range of an int16 score times CLASS_COUNT

ACTIVATION_RANGE = MAX_ACTIVATION + 1
PROJECTION_PRECISION = 1 << PROJECTION_SHIFT
TABLE_DTYPES = {
    "encoder_rows": np.int8,
    "tag_weights": np.int16,
    "projection_weights": np.int16,
    "parser_rows": np.int8,
    "action_weights": np.int16,
    "label_weights": np.int16,
}


@cython.final
cdef class Network:
    """Read-only weights, shared by all threads.

    `tables` has the shapes of `get_table_shapes` and the dtypes of TABLE_DTYPES.
    `word_hashes` (int64, shape (n,)) is the vocabulary in order of rank.
    `head_initial_labels` are never given to a left arc, unless there is no other label.
    """

    cdef const int8_t* encoder_rows
    cdef const int8_t* parser_rows
    cdef const int16_t* tag_weights
    cdef const int16_t* projection_weights
    cdef const int16_t* action_weights
    cdef const int16_t* label_weights
    cdef Slots encoder_slots, parser_slots
    # For each class, its index minus a penalty if it must not be predicted.
    cdef int32_t tag_keys[CLASS_COUNT]
    cdef int32_t left_label_keys[CLASS_COUNT]
    cdef int32_t right_label_keys[CLASS_COUNT]
    cdef KeyTable vocabulary
    cdef object memory
    cdef Py_ssize_t used_bytes

    def __cinit__(
        self, tables, encoder_slot_sizes, parser_slot_sizes, word_hashes, int tag_count, int label_count,
        head_initial_labels,
    ):
        init_slots(&self.encoder_slots, encoder_slot_sizes, ENCODER_SLOTS)
        init_slots(&self.parser_slots, parser_slot_sizes, PARSER_SLOTS)
        check_class_count("tag_count", tag_count)
        check_class_count("label_count", label_count)
        for index in range(CLASS_COUNT):
            self.tag_keys[index] = index if 0 < index < tag_count else index - 2 * CLASS_PENALTY
            self.right_label_keys[index] = index if 0 < index < label_count else index - 2 * CLASS_PENALTY
            self.left_label_keys[index] = self.right_label_keys[index]
            if index in head_initial_labels:
                self.left_label_keys[index] -= CLASS_PENALTY
        self.vocabulary = KeyTable(word_hashes)
        if min(encoder_slot_sizes[ENCODER_SLOTS - TAG_HISTORY_SLOTS:]) < tag_count:
            raise ValueError(f"the slots of previous tags must have at least {tag_count} rows")
        tables = {name: tables[name] for name in TABLE_DTYPES}
        for name, shape in get_table_shapes(encoder_slot_sizes, parser_slot_sizes).items():
            get_array_data(tables[name], TABLE_DTYPES[name], shape)
        matrices = tables["projection_weights"].reshape(ENCODER_WIDTH, PROJECTION_COUNT, PARSER_WIDTH)
        tables["projection_weights"] = matrices.transpose(1, 0, 2)
        # One allocation is large enough for NumPy to request huge pages.
        self.memory = np.empty(sum([table.nbytes + 64 for table in tables.values()]), np.uint8)
        self.encoder_rows = <int8_t*>self.copy_table(tables["encoder_rows"])
        self.parser_rows = <int8_t*>self.copy_table(tables["parser_rows"])
        self.tag_weights = <int16_t*>self.copy_table(tables["tag_weights"])
        self.projection_weights = <int16_t*>self.copy_table(tables["projection_weights"])
        self.action_weights = <int16_t*>self.copy_table(tables["action_weights"])
        self.label_weights = <int16_t*>self.copy_table(tables["label_weights"])

    cdef void* copy_table(self, table) except NULL:
        """Copy `table` to the next free cache line of `memory`."""
        start = self.used_bytes + -(self.memory.ctypes.data + self.used_bytes) % 64
        self.used_bytes = start + table.nbytes
        self.memory[start:self.used_bytes].view(table.dtype).reshape(table.shape)[...] = table
        return <void*><size_t>(self.memory.ctypes.data + start)


# A hidden layer, with the indexes of its positive units. Few are, so the dense layers skip the other rows.
cdef struct Activations:
    int16_t fractions[MAX_WIDTH]  # Q15, of ACTIVATION_RANGE
    uint8_t indexes[MAX_WIDTH + 8]
    int count

# For each byte, the positions of its set bits and their number.
cdef uint8_t set_bit_positions[256][8]
cdef uint8_t set_bit_counts[256]


cdef void fill_bit_tables() noexcept:
    cdef int byte, bit
    for byte in range(256):
        set_bit_counts[byte] = 0
        for bit in range(8):
            if byte >> bit & 1:
                set_bit_positions[byte][set_bit_counts[byte]] = bit
                set_bit_counts[byte] += 1


fill_bit_tables()


cdef inline void add_rows(
    shorts* sums, const int8_t* table, const uint32_t* rows, int row_count, int width, int16_t* hidden
) noexcept nogil:
    """Add embedding rows to `sums`, and store the result in `hidden` after a clipped ReLU."""
    cdef const int8_t* row
    cdef int index, vector
    for index in range(row_count):
        row = table + <size_t>rows[index] * width
        for vector in range(width // SHORT_LANES):
            sums[vector] = add_shorts(sums[vector], widen_bytes(row + vector * SHORT_LANES))
    for vector in range(width // SHORT_LANES):
        (<shorts*>hidden)[vector] = min_shorts(max_shorts(sums[vector], splat_short(0)), splat_short(MAX_ACTIVATION))


cdef inline void find_activations(const int16_t* hidden, int width, Activations* activations) noexcept nogil:
    """Compact eight units at a time without a branch."""
    cdef uint64_t positions
    cdef unsigned mask, byte
    cdef int block, part, index, count = 0
    for index in range(width):
        activations.fractions[index] = hidden[index] << ACTIVATION_SHIFT
    for block in range(width // 32):
        mask = get_positive_mask(hidden + 32 * block)
        for part in range(4):
            byte = mask >> 8 * part & 0xFF
            memcpy(&positions, set_bit_positions[byte], 8)
            positions += (32 * block + 8 * part) * 0x0101010101010101ULL
            memcpy(activations.indexes + count, &positions, 8)
            count += set_bit_counts[byte]
    activations.count = count


cdef inline void multiply_activations(
    const Activations* activations, const int16_t* weights, int width, int shift, int16_t* output
) noexcept nogil:
    """Multiply by a matrix of `width` columns, and shift the result right."""
    cdef shorts sums[MAX_VECTORS]
    cdef shorts fraction
    cdef const shorts* row
    cdef int index, vector
    for vector in range(width // SHORT_LANES):
        sums[vector] = splat_short((1 << shift) >> 1)
    for index in range(activations.count):
        row = <const shorts*>(weights + activations.indexes[index] * width)
        fraction = splat_short(activations.fractions[activations.indexes[index]])
        for vector in range(width // SHORT_LANES):
            sums[vector] = add_shorts(sums[vector], multiply_q15(fraction, row[vector]))
    for vector in range(width // SHORT_LANES):
        (<shorts*>output)[vector] = shift_shorts_right(sums[vector], shift)


cdef inline int predict_class(
    const Activations* activations, const int16_t* weights, const int32_t* keys
) noexcept nogil:
    """Return the permitted class with the highest score, and the last of equal ones."""
    cdef int16_t scores[CLASS_COUNT]
    cdef int32_t index, best = -0x40000000
    multiply_activations(activations, weights, CLASS_COUNT, 0, scores)
    for index in range(CLASS_COUNT):  # a maximum of (score, index) pairs vectorizes
        best = max(best, scores[index] * <int32_t>CLASS_COUNT + keys[index])
    return best & (CLASS_COUNT - 1)


cdef inline int predict_action(const State* state, const int16_t* hidden, const int16_t* weights) noexcept nogil:
    cdef int32_t shift_score = 0, left_score = 0, right_score = 0
    cdef int index
    if state.buffer == state.word_count:
        return LEFT_ARC if state.depth == 1 else RIGHT_ARC
    for index in range(PARSER_WIDTH):
        shift_score += hidden[index] * weights[SHIFT * PARSER_WIDTH + index]
        left_score += hidden[index] * weights[LEFT_ARC * PARSER_WIDTH + index]
        right_score += hidden[index] * weights[RIGHT_ARC * PARSER_WIDTH + index]
    if is_valid_action(state, RIGHT_ARC) and right_score > max(shift_score, left_score):
        return RIGHT_ARC
    return LEFT_ARC if left_score > shift_score else SHIFT


cdef struct Workspace:
    State state
    uint32_t encoder_rows[MAX_SENTENCE_WORDS][ENCODER_SLOTS]
    Activations activations[MAX_SENTENCE_WORDS]
    int16_t padded_projections[(MAX_SENTENCE_WORDS + 2) * PROJECTION_WIDTH + 32]


@cython.final
cdef class Decoder(SentenceSink):
    """Sets the tags, heads and labels of each sentence and passes it to `sink`."""

    cdef Network network
    cdef SentenceSink sink
    cdef Workspace* workspace
    cdef int16_t* projections  # of word 0, aligned to a cache line

    def __cinit__(self, Network network not None, SentenceSink sink not None):
        self.network, self.sink = network, sink
        self.workspace = <Workspace*>PyMem_Malloc(sizeof(Workspace))
        if self.workspace == NULL:
            raise MemoryError
        self.projections = <int16_t*>((<size_t>self.workspace.padded_projections + 63) // 64 * 64) + PROJECTION_WIDTH
        memset(self.projections + NO_WORD * PROJECTION_WIDTH, 0, PROJECTION_WIDTH * sizeof(int16_t))

    def __dealloc__(self):
        PyMem_Free(self.workspace)

    cdef int add_sentence(self, Word* words, int count) except -1 nogil:
        self.set_inputs(words, count)
        self.tag_words(words, count)
        self.project_words(count)
        self.parse_words(words, count)
        return self.sink.add_sentence(words, count)

    cdef int end_item(self) except -1 nogil:
        return self.sink.end_item()

    cdef void set_inputs(self, const Word* words, int count) noexcept nogil:
        cdef State* state = &self.workspace.state
        cdef int index, position
        reset_state(state, count)
        for index in range(count):
            prefetch_slot(self.network.vocabulary, words[index].features.hash)
        for index in range(count):
            position = find_slot(self.network.vocabulary, words[index].features.hash).value
            set_input(state, index, &words[index].features, position - 1 + FIRST_WORD_ID if position else UNKNOWN_ID)

    cdef void tag_words(self, Word* words, int count) noexcept nogil:
        cdef State* state = &self.workspace.state
        cdef shorts sums[MAX_VECTORS]
        cdef int16_t hidden[ENCODER_WIDTH]
        cdef Activations* activations
        cdef uint32_t* rows
        cdef int index, vector, distance, slot
        for index in range(min(count, <int>PREFETCH_WORDS)):
            self.prefetch_encoder_rows(index)
        for index in range(count):
            if index + PREFETCH_WORDS < count:
                self.prefetch_encoder_rows(index + PREFETCH_WORDS)
            rows, activations = self.workspace.encoder_rows[index], self.workspace.activations + index
            for distance in range(1, TAG_HISTORY_SLOTS + 1):  # these tags were unknown when the rows were prefetched
                slot = ENCODER_SLOTS - TAG_HISTORY_SLOTS + distance - 1
                rows[slot] = self.network.encoder_slots.offsets[slot] + state.inputs[index - distance].tag
            for vector in range(ENCODER_WIDTH // SHORT_LANES):
                sums[vector] = splat_short(0)
            add_rows(sums, self.network.encoder_rows, rows, ENCODER_SLOTS, ENCODER_WIDTH, hidden)
            find_activations(hidden, ENCODER_WIDTH, activations)
            words[index].tag = predict_class(activations, self.network.tag_weights, self.network.tag_keys)
            state.inputs[index].tag = words[index].tag

    cdef inline void prefetch_encoder_rows(self, int index) noexcept nogil:
        cdef uint32_t* rows = self.workspace.encoder_rows[index]
        cdef const int8_t* row
        cdef int slot
        get_encoder_rows(&self.workspace.state, &self.network.encoder_slots, index, rows)
        for slot in range(ENCODER_SLOTS - TAG_HISTORY_SLOTS):
            row = self.network.encoder_rows + <size_t>rows[slot] * ENCODER_WIDTH
            prefetch_read(row)
            prefetch_read(row + ENCODER_WIDTH - 1)

    cdef void project_words(self, int count) noexcept nogil:
        """Apply one matrix at a time to all words, so that it stays in the L1 cache."""
        cdef const Slots* slots = &self.network.parser_slots
        cdef const int8_t* row
        cdef uint32_t word
        cdef int index, projection
        for projection in range(PROJECTION_COUNT):
            for index in range(count):
                word = self.workspace.state.inputs[index].word
                if word < slots.sizes[projection]:  # the parser's first slots hold the same words
                    row = self.network.parser_rows + <size_t>(slots.offsets[projection] + word) * PARSER_WIDTH
                    prefetch_read(row)
                    prefetch_read(row + PARSER_WIDTH - 1)
                multiply_activations(
                    self.workspace.activations + index,
                    self.network.projection_weights + projection * ENCODER_WIDTH * PARSER_WIDTH,
                    PARSER_WIDTH,
                    PROJECTION_SHIFT,
                    self.projections + index * PROJECTION_WIDTH + projection * PARSER_WIDTH,
                )
        memset(self.projections + count * PROJECTION_WIDTH, 0, PROJECTION_WIDTH * sizeof(int16_t))

    @cython.wraparound(True)
    cdef void parse_words(self, Word* words, int count) noexcept nogil:
        cdef State* state = &self.workspace.state
        cdef uint32_t rows[PARSER_SLOTS]
        cdef shorts sums[MAX_VECTORS]
        cdef int16_t hidden[PARSER_WIDTH]
        cdef Activations activations
        cdef const shorts* top
        cdef const shorts* second
        cdef const shorts* first_buffered
        cdef const int32_t* label_keys
        cdef Word* dependent
        cdef int vector, action
        while state.buffer < count or state.depth > 1:
            if state.depth == 0:
                shift_word(state)
                continue
            get_parser_rows(state, &self.network.parser_slots, rows)
            top = <const shorts*>(self.projections + state.top[0] * PROJECTION_WIDTH)
            second = <const shorts*>(self.projections + state.top[-1] * PROJECTION_WIDTH + PARSER_WIDTH)
            first_buffered = <const shorts*>(self.projections + state.buffer * PROJECTION_WIDTH + 2 * PARSER_WIDTH)
            for vector in range(PARSER_WIDTH // SHORT_LANES):
                sums[vector] = add_shorts(add_shorts(top[vector], second[vector]), first_buffered[vector])
            add_rows(sums, self.network.parser_rows, rows, PARSER_SLOTS, PARSER_WIDTH, hidden)
            action = predict_action(state, hidden, self.network.action_weights)
            if action == SHIFT:
                shift_word(state)
                continue
            find_activations(hidden, PARSER_WIDTH, &activations)
            dependent = words + state.top[0]
            dependent.head = get_arc_head(state, action)
            label_keys = self.network.right_label_keys
            if action == LEFT_ARC:
                label_keys = self.network.left_label_keys
            dependent.label = predict_class(&activations, self.network.label_weights, label_keys)
            add_arc(state, action, dependent.label)
        words[state.top[0]].head, words[state.top[0]].label = NO_WORD, 0
