# Stochastic gradient descent on the joint loss of tags, actions and labels, with a dynamic oracle and exploration.

from libc.math cimport expf, logf
from libc.stdint cimport int64_t

from worel.simd.prefetch cimport prefetch_read

from worel.parser._words import WORD_FEATURES
from worel.simd.memory import allocate_aligned_zeros

include "../../simd/vector.pxi"
include "features.pxi"

cdef enum:
    MASK_COUNT = 4096  # dropout masks are overlapping ranges of one random array
    BLOCK_VECTORS = 8

# How a sentence is presented. The two flags can be combined with IS_PRETRAINING.
cdef enum:
    LOWERCASED = 1
    UNPUNCTUATED = 2

LOWERCASED_FLAG, UNPUNCTUATED_FLAG, PRETRAINING_FLAG = LOWERCASED, UNPUNCTUATED, IS_PRETRAINING
GOLD_WORD = np.dtype([("form", np.int32), ("head", np.int16), ("tag", np.uint8), ("label", np.uint8)])
FORM = np.dtype([("features", WORD_FEATURES, 2), ("word_id", np.uint32), ("dropout", np.float32)], align=True)

cdef struct GoldWord:
    int32_t form
    short head  # index in the sentence, or -1 for a root
    uint8_t tag, label

cdef struct Form:
    WordFeatures features[2]  # as written, and lower-cased
    uint32_t word_id
    float dropout             # the probability that the word is presented as unknown

cdef struct Table:
    float* weights
    float rate_factor

cdef struct Layer:
    int active_count
    int active[PARSER_WIDTH + ENCODER_WIDTH]
    float values[PARSER_WIDTH + ENCODER_WIDTH]  # of the active units, after dropout


cdef inline void add_rows(float* sums, const float* table, const uint32_t* rows, int count, int width) noexcept nogil:
    cdef vec block_sums[BLOCK_VECTORS]
    cdef int block_width = 32, block, index, vector
    for block in range(width // block_width):
        for vector in range(block_width // LANES):
            block_sums[vector] = (<vec*>(sums + block * block_width))[vector]
        for index in range(count):
            for vector in range(block_width // LANES):
                block_sums[vector] += (<vec*>(table + <size_t>rows[index] * width + block * block_width))[vector]
        for vector in range(block_width // LANES):
            (<vec*>(sums + block * block_width))[vector] = block_sums[vector]


cdef inline void update_rows(
    Table* table, const uint32_t* rows, int count, int width, const float* gradient, float rate
) noexcept nogil:
    cdef float* weights = table.weights
    cdef float step = -rate * table.rate_factor
    cdef int index
    for index in range(count):
        add_scaled(<vec*>(weights + <size_t>rows[index] * width), <vec*>gradient, step, width // LANES)


cdef inline void activate_layer(float* hidden, const float* mask, int width, Layer* layer) noexcept nogil:
    """Apply ReLU and dropout to `hidden`, and list its positive values."""
    cdef int index, count = 0
    for index in range(width):
        hidden[index] = max(hidden[index], <float>0) * mask[index]
    for index in range(width):  # without a branch
        layer.active[count], layer.values[count] = index, hidden[index]
        count += hidden[index] > 0
    layer.active_count = count


cdef inline void multiply_layer(const Layer* layer, const float* weights, int width, float* output) noexcept nogil:
    cdef vec sums[BLOCK_VECTORS]
    cdef const vec* row
    cdef int block_width = min(64, BLOCK_VECTORS * LANES), block, index, vector
    for block in range(width // block_width):
        for vector in range(block_width // LANES):
            sums[vector] = splat(0)
        for index in range(layer.active_count):
            row = <const vec*>(weights + layer.active[index] * width + block * block_width)
            for vector in range(block_width // LANES):
                sums[vector] += row[vector] * splat(layer.values[index])
        for vector in range(block_width // LANES):
            (<vec*>(output + block * block_width))[vector] = sums[vector]


cdef inline void backpropagate_layer(
    const Layer* layer, Table* table, int width, const float* output_gradient, float rate, float* gradient
) noexcept nogil:
    """Add the gradient of the active units to `gradient`, and update their rows of `table`."""
    cdef vec sums[4]
    cdef vec step, weights, slope
    cdef vec* row
    cdef int index, block, vector
    for index in range(layer.active_count):
        row = <vec*>(table.weights + layer.active[index] * width)
        step = splat(-rate * table.rate_factor * layer.values[index])
        for vector in range(4):
            sums[vector] = splat(0)
        for block in range(width // (4 * LANES)):
            for vector in range(4):
                weights, slope = row[4 * block + vector], (<const vec*>output_gradient)[4 * block + vector]
                sums[vector] += weights * slope
                row[4 * block + vector] = weights + step * slope
        gradient[layer.active[index]] += sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]))


cdef inline int find_best_class(const float* scores, int class_count) noexcept nogil:
    cdef int index, best = 1
    cdef float best_score = scores[1]
    for index in range(2, class_count):
        if scores[index] > best_score:
            best, best_score = index, scores[index]
    return best


cdef inline float convert_to_gradient(float* scores, int class_count, int best, int gold) noexcept nogil:
    """Replace scores with the gradient of the cross-entropy over classes 1 to `class_count - 1`, and return it."""
    cdef float best_score = scores[best], gold_score = scores[gold], total = 0
    cdef int index
    for index in range(CLASS_COUNT):
        if 0 < index < class_count and scores[index] - best_score > -12:  # the others add less than 1e-5 each
            scores[index] = expf(scores[index] - best_score)
            total += scores[index]
        else:
            scores[index] = 0
    for index in range(CLASS_COUNT):
        scores[index] /= total
    scores[gold] -= 1
    return logf(total) + best_score - gold_score


@cython.final
cdef class Trainer:
    """Updates `tables` in place: float32 arrays with the shapes of `get_table_shapes`, aligned to 64 bytes.

    Args:
        rate_factors: The multiplier of the learning rate for each table.
        forms: FORM, shape (form count,).
        words: GOLD_WORD, shape (word count,). A tag or label of 0 is not learned.
        sentence_starts: int64, shape (sentence count + 1,), offsets into `words`.
        dropout: The probability that a hidden unit is zeroed.
        sparsity_penalty: The weight of the sum of the encoder's activations in the loss.
        exploration: The probability of following the predicted action instead of the oracle's.
    """

    cdef Table encoder_rows, tag_weights, projection_weights, parser_rows, action_weights, label_weights
    cdef Slots encoder_slots, parser_slots
    cdef int tag_count, label_count
    cdef const Form* forms
    cdef const GoldWord* words
    cdef const int64_t* sentence_starts
    cdef Py_ssize_t sentence_count
    cdef float sparsity_penalty, exploration, dropout_scale, rate
    cdef uint64_t random_state
    cdef double loss
    cdef list references

    cdef State state
    cdef GoldWord gold[MAX_SENTENCE_WORDS]  # here a root's head is the word count
    cdef Layer encoder_layers[MAX_SENTENCE_WORDS]
    cdef uint32_t word_rows[MAX_SENTENCE_WORDS][ENCODER_SLOTS]
    cdef float* masks
    cdef float* tag_gradients
    cdef float* projections           # of word 0; those of NO_WORD and of the end stay zero
    cdef float* projection_gradients
    cdef float* hidden
    cdef float* gradient
    cdef float* scores

    def __cinit__(
        self, dict tables not None, dict rate_factors not None, encoder_slot_sizes, parser_slot_sizes,
        int tag_count, int label_count, forms, words, sentence_starts, float dropout,
        float sparsity_penalty, float exploration, seed,
    ):
        init_slots(&self.encoder_slots, encoder_slot_sizes, ENCODER_SLOTS)
        init_slots(&self.parser_slots, parser_slot_sizes, PARSER_SLOTS)
        self.tag_count = check_class_count("tag_count", tag_count)
        self.label_count = check_class_count("label_count", label_count)
        self.references = [dict(tables), forms, words, sentence_starts]
        shapes = get_table_shapes(encoder_slot_sizes, parser_slot_sizes)
        self.encoder_rows = get_table("encoder_rows", tables, shapes, rate_factors)
        self.tag_weights = get_table("tag_weights", tables, shapes, rate_factors)
        self.projection_weights = get_table("projection_weights", tables, shapes, rate_factors)
        self.parser_rows = get_table("parser_rows", tables, shapes, rate_factors)
        self.action_weights = get_table("action_weights", tables, shapes, rate_factors)
        self.label_weights = get_table("label_weights", tables, shapes, rate_factors)
        self.forms = <Form*>get_array_data(forms, FORM, (len(forms),))
        self.words = <GoldWord*>get_array_data(words, GOLD_WORD, (len(words),))
        self.sentence_starts = <int64_t*>get_array_data(sentence_starts, np.int64, (len(sentence_starts),))
        self.sentence_count = len(sentence_starts) - 1
        check_treebank(words, sentence_starts, len(forms), tag_count, label_count)

        random = np.random.default_rng(seed)
        self.random_state = int(random.integers(1, 1 << 63))
        self.sparsity_penalty, self.exploration, self.dropout_scale = sparsity_penalty, exploration, 1 / (1 - dropout)
        self.masks = self.allocate_floats(MASK_COUNT + PARSER_WIDTH + ENCODER_WIDTH)
        cdef int index
        for index in range(MASK_COUNT + PARSER_WIDTH + ENCODER_WIDTH):
            self.masks[index] = 0 if self.draw_uniform() < dropout else self.dropout_scale
        self.tag_gradients = self.allocate_floats(MAX_SENTENCE_WORDS * CLASS_COUNT)
        self.projections = self.allocate_floats(PADDED_WORDS * PROJECTION_WIDTH) + PROJECTION_WIDTH
        self.projection_gradients = self.allocate_floats(PADDED_WORDS * PROJECTION_WIDTH) + PROJECTION_WIDTH
        self.hidden = self.allocate_floats(PARSER_WIDTH + ENCODER_WIDTH)
        self.gradient = self.allocate_floats(PARSER_WIDTH + ENCODER_WIDTH)
        self.scores = self.allocate_floats(CLASS_COUNT)

    cdef float* allocate_floats(self, int count) except NULL:
        array = allocate_aligned_zeros((count,))
        self.references.append(array)
        return <float*>get_array_data(array, np.float32, (count,))

    def train(self, sentence_indexes, variants, float rate):
        """Take one step for each sentence, and return the total loss.

        `sentence_indexes` is int64, shape (n,), and `variants` is uint8, shape (n,), with a sum of flags in each.
        """
        cdef Py_ssize_t count = len(sentence_indexes), step
        cdef const int64_t* indexes = <int64_t*>get_array_data(sentence_indexes, np.int64, (count,))
        cdef const uint8_t* variant_data = <uint8_t*>get_array_data(variants, np.uint8, (count,))
        if count and not 0 <= sentence_indexes.min() <= sentence_indexes.max() < self.sentence_count:
            raise ValueError(f"sentence_indexes must be from 0 to {self.sentence_count - 1}")
        self.rate, self.loss = rate, 0
        with nogil:
            for step in range(count):
                self.load_sentence(indexes[step], variant_data[step])
                self.encode_words()
                self.parse_words()
                self.update_encoder()
        return self.loss

    cdef inline float draw_uniform(self) noexcept nogil:
        self.random_state = self.random_state * 6364136223846793005ULL + 1442695040888963407ULL
        return (self.random_state >> 40) / <float>(1 << 24)

    cdef inline const float* draw_mask(self) noexcept nogil:
        return self.masks + <int>(self.draw_uniform() * MASK_COUNT)

    cdef void load_sentence(self, int64_t sentence, int variant) noexcept nogil:
        cdef const GoldWord* words = self.words + self.sentence_starts[sentence]
        cdef int length = self.sentence_starts[sentence + 1] - self.sentence_starts[sentence]
        cdef int new_indexes[MAX_SENTENCE_WORDS]
        cdef int index, head, count = 0
        cdef const Form* form
        for index in range(length):
            if variant & UNPUNCTUATED and self.forms[words[index].form].features[0].is_punctuation:
                new_indexes[index] = NO_WORD
            else:
                new_indexes[index] = count
                count += 1
        reset_state(&self.state, count)
        self.state.flags = variant & IS_PRETRAINING
        for index in range(length):
            if new_indexes[index] == NO_WORD:
                continue
            head = words[index].head
            for _ in range(length):  # bounded, in case of a cycle
                if head == NO_WORD or new_indexes[head] != NO_WORD:
                    break
                head = words[head].head
            self.gold[new_indexes[index]] = words[index]
            self.gold[new_indexes[index]].head = count if head == NO_WORD else new_indexes[head]
            form = self.forms + words[index].form
            set_input(
                &self.state,
                new_indexes[index],
                &form.features[variant & LOWERCASED],
                UNKNOWN_ID if self.draw_uniform() < form.dropout else form.word_id,
            )

    cdef void encode_words(self) noexcept nogil:
        cdef Layer* layer
        cdef float* scores
        cdef int index, tag, count = self.state.word_count
        for index in range(count):
            layer, scores = self.encoder_layers + index, self.tag_gradients + index * CLASS_COUNT
            get_encoder_rows(&self.state, &self.encoder_slots, index, self.word_rows[index])
            memset(self.hidden, 0, ENCODER_WIDTH * sizeof(float))
            add_rows(self.hidden, self.encoder_rows.weights, self.word_rows[index], ENCODER_SLOTS, ENCODER_WIDTH)
            activate_layer(self.hidden, self.draw_mask(), ENCODER_WIDTH, layer)
            multiply_layer(layer, self.tag_weights.weights, CLASS_COUNT, scores)
            tag = find_best_class(scores, self.tag_count)
            self.state.inputs[index].tag = tag
            self.prefetch_rows(index + 1)
            if self.gold[index].tag:
                self.loss += convert_to_gradient(scores, self.tag_count, tag, self.gold[index].tag)
            else:
                memset(scores, 0, CLASS_COUNT * sizeof(float))
            multiply_layer(
                layer, self.projection_weights.weights, PROJECTION_WIDTH, self.projections + index * PROJECTION_WIDTH
            )
        memset(self.projections + count * PROJECTION_WIDTH, 0, PROJECTION_WIDTH * sizeof(float))
        memset(self.projection_gradients - PROJECTION_WIDTH, 0, (count + 2) * PROJECTION_WIDTH * sizeof(float))

    cdef inline void prefetch_rows(self, int index) noexcept nogil:
        cdef uint32_t rows[ENCODER_SLOTS]
        cdef int slot, line
        get_encoder_rows(&self.state, &self.encoder_slots, index, rows)
        for slot in range(ENCODER_SLOTS):
            for line in range(ENCODER_WIDTH // 16):
                prefetch_read(self.encoder_rows.weights + <size_t>rows[slot] * ENCODER_WIDTH + 16 * line)

    cdef void update_encoder(self) noexcept nogil:
        cdef const Layer* layer
        cdef const float* tag_gradient
        cdef int index, unit
        for index in range(self.state.word_count):
            layer = self.encoder_layers + index
            memset(self.gradient, 0, ENCODER_WIDTH * sizeof(float))
            for unit in range(layer.active_count):
                self.gradient[layer.active[unit]] = self.sparsity_penalty
                self.loss += self.sparsity_penalty * layer.values[unit]
            tag_gradient = self.tag_gradients + index * CLASS_COUNT
            backpropagate_layer(layer, &self.tag_weights, CLASS_COUNT, tag_gradient, self.rate, self.gradient)
            backpropagate_layer(
                layer,
                &self.projection_weights,
                PROJECTION_WIDTH,
                self.projection_gradients + index * PROJECTION_WIDTH,
                self.rate,
                self.gradient,
            )
            for unit in range(ENCODER_WIDTH):
                self.gradient[unit] *= self.dropout_scale
            update_rows(
                &self.encoder_rows, self.word_rows[index], ENCODER_SLOTS, ENCODER_WIDTH, self.gradient, self.rate
            )

    @cython.wraparound(True)
    cdef void parse_words(self) noexcept nogil:
        cdef State* state = &self.state
        cdef uint32_t rows[PARSER_SLOTS]
        cdef int offsets[PROJECTION_COUNT]
        cdef Layer layer
        cdef int index, action, label, gold_label
        while state.buffer < state.word_count or state.depth > 1:
            if state.depth == 0:
                shift_word(state)
                continue
            get_parser_rows(state, &self.parser_slots, rows)
            offsets[0] = state.top[0] * PROJECTION_WIDTH
            offsets[1] = state.top[-1] * PROJECTION_WIDTH + PARSER_WIDTH
            offsets[2] = state.buffer * PROJECTION_WIDTH + 2 * PARSER_WIDTH
            memset(self.hidden, 0, PARSER_WIDTH * sizeof(float))
            memset(self.gradient, 0, PARSER_WIDTH * sizeof(float))
            for index in range(PROJECTION_COUNT):
                add_scaled(<vec*>self.hidden, <vec*>(self.projections + offsets[index]), 1, PARSER_WIDTH // LANES)
            add_rows(self.hidden, self.parser_rows.weights, rows, PARSER_SLOTS, PARSER_WIDTH)
            activate_layer(self.hidden, self.draw_mask(), PARSER_WIDTH, &layer)
            action = self.train_action()
            if action == SHIFT:
                shift_word(state)
            else:
                multiply_layer(&layer, self.label_weights.weights, CLASS_COUNT, self.scores)
                label, gold_label = find_best_class(self.scores, self.label_count), self.gold[state.top[0]].label
                if gold_label and self.gold[state.top[0]].head == get_arc_head(state, action):
                    self.loss += convert_to_gradient(self.scores, self.label_count, label, gold_label)
                    backpropagate_layer(&layer, &self.label_weights, CLASS_COUNT, self.scores, self.rate, self.gradient)
                add_arc(state, action, label)
            for index in range(PARSER_WIDTH):
                self.gradient[index] *= self.dropout_scale if self.hidden[index] > 0 else 0
            update_rows(&self.parser_rows, rows, PARSER_SLOTS, PARSER_WIDTH, self.gradient, self.rate)
            for index in range(PROJECTION_COUNT):
                add_scaled(
                    <vec*>(self.projection_gradients + offsets[index]), <vec*>self.gradient, 1, PARSER_WIDTH // LANES
                )

    @cython.wraparound(True)
    cdef void compute_costs(self, int* costs) noexcept nogil:
        """Count the gold arcs that each action makes unreachable (Goldberg and Nivre 2013)."""
        cdef const State* state = &self.state
        cdef int top = state.top[0], top_head = self.gold[top].head, index, lost_dependents = 0
        for index in range(state.buffer, state.word_count):
            lost_dependents += self.gold[index].head == top
        costs[LEFT_ARC] = lost_dependents + (top_head == state.top[-1] or top_head > state.buffer)
        costs[RIGHT_ARC] = lost_dependents + (top_head >= state.buffer)
        costs[SHIFT] = 0
        if state.buffer < state.word_count:
            for index in range(state.depth):
                costs[SHIFT] += self.gold[state.top[-index]].head == state.buffer
                costs[SHIFT] += index > 0 and self.gold[state.buffer].head == state.top[-index]

    cdef int train_action(self) noexcept nogil:
        """Raise the total probability of the cheapest actions, and return the action to take."""
        cdef float scores[3]
        cdef float odds[3]
        cdef int costs[3]
        cdef int action, best = -1, oracle = -1
        cdef float total = 0, oracle_total = 0, slope
        cdef vec* weights
        self.compute_costs(costs)
        for action in range(ACTION_COUNT):
            if is_valid_action(&self.state, action):
                weights = <vec*>(self.action_weights.weights + action * PARSER_WIDTH)
                scores[action] = dot(weights, <vec*>self.hidden, PARSER_WIDTH // LANES)
                if best < 0 or scores[action] > scores[best]:
                    best = action
                if oracle < 0 or costs[action] < costs[oracle]:
                    oracle = action
                elif costs[action] == costs[oracle] and scores[action] > scores[oracle]:
                    oracle = action
        for action in range(ACTION_COUNT):
            odds[action] = 0
            if is_valid_action(&self.state, action):
                odds[action] = expf(max(scores[action] - scores[best], <float>-30))
            total += odds[action]
            oracle_total += odds[action] if costs[action] == costs[oracle] else 0
        self.loss += logf(total / oracle_total)
        for action in range(ACTION_COUNT):
            slope = odds[action] / total - (odds[action] / oracle_total if costs[action] == costs[oracle] else 0)
            weights = <vec*>(self.action_weights.weights + action * PARSER_WIDTH)
            add_scaled(<vec*>self.gradient, weights, slope, PARSER_WIDTH // LANES)
            slope *= -self.rate * self.action_weights.rate_factor
            add_scaled(weights, <vec*>self.hidden, slope, PARSER_WIDTH // LANES)
        return best if self.draw_uniform() < self.exploration else oracle


cdef Table get_table(str name, dict tables, dict shapes, dict rate_factors) except *:
    cdef float* weights = <float*>get_array_data(tables[name], np.float32, shapes[name])
    if <size_t>weights % 64:
        raise ValueError(f"the table {name!r} is not aligned to 64 bytes")
    return Table(weights, rate_factors[name])


cdef int check_treebank(words, sentence_starts, form_count, tag_count, label_count) except -1:
    lengths = np.diff(sentence_starts)
    if sentence_starts[0] != 0 or sentence_starts[len(lengths)] != len(words):
        raise ValueError(f"sentence_starts must run from 0 to {len(words)}")
    if not 0 < lengths.min() <= lengths.max() <= MAX_SENTENCE_WORDS:
        raise ValueError(f"each sentence must have from 1 to {MAX_SENTENCE_WORDS} words")
    last_heads = np.maximum.reduceat(words["head"], sentence_starts[:len(lengths)])
    if words["head"].min() < NO_WORD or (last_heads >= lengths).any():
        raise ValueError("a head is outside its sentence")
    for name, count in (("form", form_count), ("tag", tag_count), ("label", label_count)):
        if not 0 <= words[name].min() <= words[name].max() < count:
            raise ValueError(f"each {name} must be from 0 to {count - 1}")
    return 0
