# Groups examples into minibatches, and collects the rows that each minibatch updates. It modifies no weights.

# With a larger weight, one negative sample can move a vector further than later steps correct.
cdef float MAX_NEGATIVE_WEIGHT = 8

cdef struct Minibatch:
    Py_ssize_t example_count  # MINIBATCH_SIZE, except at the end of a span
    Phrase phrases[MINIBATCH_SIZE]
    int32_t head_rows[MINIBATCH_SIZE]
    int32_t dependent_rows[MINIBATCH_SIZE]
    OutputRows outputs
    int32_t* context_rows  # (outputs.count,): the index of each output row in the context table


@cython.final
cdef class MinibatchBuilder:
    cdef ExampleSampler example_sampler
    cdef AliasSampler negative_sampler
    cdef ThreadLocalRows inputs, roles
    cdef ThreadLocalRows contexts[2]  # words, then dependency contexts. Each is sorted by descending frequency
    cdef const float[::1] input_rates, context_rates
    cdef Py_ssize_t vocab_size, negative, max_output_rows
    cdef bint scales_negatives
    cdef float dependency_weight
    cdef int negative_reuse_count, remaining_negative_uses
    cdef int32_t* negative_rows
    cdef Minibatch minibatches[2]  # double-buffered
    cdef vec** prefetch_rows
    cdef Py_ssize_t prefetch_count, next_example, previous_window_end
    cdef uint64_t random_state
    cdef list buffers
    cdef char padding[CACHE_LINE_BYTES]  # prevents false sharing with the next thread's object

    def __cinit__(
        self, ExampleSampler example_sampler not None, AliasSampler negative_sampler not None, Py_ssize_t width,
        Py_ssize_t role_width, *, inputs, contexts, roles, const float[::1] input_rates not None,
        const float[::1] context_rates not None, Py_ssize_t negative, bint scales_negatives,
        float dependency_weight, int negative_reuse_count, Py_ssize_t local_row_count = 0,
    ):
        cdef Py_ssize_t vocab_size = example_sampler.sentences.word_count
        cdef Py_ssize_t role_count = example_sampler.sentences.role_count
        cdef Py_ssize_t context_count = example_sampler.keep_probabilities.shape[0], i
        if input_rates.shape[0] != vocab_size:
            raise ValueError(f"input_rates has {input_rates.shape[0]} entries, expected {vocab_size}")
        if context_rates.shape[0] != context_count:
            raise ValueError(f"context_rates has {context_rates.shape[0]} entries, expected {context_count}")
        if negative_sampler.size != context_count:
            raise ValueError(f"negative_sampler has {negative_sampler.size} outcomes, expected {context_count}")
        if negative < 1:
            raise ValueError(f"negative must be at least 1, got {negative}")
        self.example_sampler, self.negative_sampler = example_sampler, negative_sampler
        self.input_rates, self.context_rates = input_rates, context_rates
        self.vocab_size, self.negative, self.dependency_weight = vocab_size, negative, dependency_weight
        self.scales_negatives, self.negative_reuse_count = scales_negatives, negative_reuse_count

        buffers = self.buffers = [inputs, contexts, roles]
        cdef vec* input_table = get_table_pointer(inputs, vocab_size, width)
        cdef vec* context_table = get_table_pointer(contexts, context_count, width)
        cdef vec* role_table = get_table_pointer(roles, role_count, role_width)
        self.inputs = create_local_rows(buffers, input_table, vocab_size, width, local_row_count)
        self.contexts[0] = create_local_rows(buffers, context_table, vocab_size, width, local_row_count)
        self.contexts[1] = create_local_rows(
            buffers, context_table + vocab_size * width // LANES, context_count - vocab_size, width, local_row_count
        )
        self.roles = create_local_rows(buffers, role_table, role_count, role_width, role_count)

        # An example has a window, its dependency contexts and two input rows. LANES is padding for SIMD loops.
        cdef Py_ssize_t rows_per_example = 2 * example_sampler.window + 1 + MAX_DEPENDENCY_CONTEXTS + 2
        self.max_output_rows = MINIBATCH_SIZE * rows_per_example + negative + LANES
        self.negative_rows = <int32_t*>allocate_aligned(buffers, negative, sizeof(int32_t))
        self.prefetch_rows = <vec**>allocate_aligned(buffers, self.max_output_rows, sizeof(vec*))
        for i in range(2):
            self.minibatches[i].context_rows = <int32_t*>allocate_aligned(
                buffers, self.max_output_rows, sizeof(int32_t)
            )
            self.minibatches[i].outputs = allocate_output_rows(buffers, self.max_output_rows)

    cdef void start_job(self, uint64_t seed) noexcept nogil:
        self.random_state = seed
        self.remaining_negative_uses = 0

    cdef Minibatch* start_span(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """Sample the examples of the sentences that start in [start, stop), and return the first minibatch."""
        self.example_sampler.sample_span(start, stop, &self.random_state)
        self.next_example = self.previous_window_end = 0
        return self.build_next()

    cdef Minibatch* build_next(self) noexcept nogil:
        """Return the next minibatch, with `example_count` <= 0 at the end of the span. The previous one stays valid.

        `prefetch_rows` receives the rows that the previous minibatch has not already loaded.
        """
        cdef const Example* examples = self.example_sampler.examples + self.next_example
        cdef Minibatch* minibatch = &self.minibatches[self.next_example // MINIBATCH_SIZE % 2]
        cdef Py_ssize_t b, remaining_count = self.example_sampler.example_count - self.next_example
        cdef Phrase* phrase
        minibatch.example_count = min(remaining_count, <Py_ssize_t>MINIBATCH_SIZE)
        self.next_example += MINIBATCH_SIZE
        minibatch.outputs.count = self.prefetch_count = 0
        if minibatch.example_count <= 0:
            return minibatch
        cdef quad weights = self.add_window_contexts(examples, minibatch)
        weights = weights + self.add_dependency_contexts(examples, minibatch)
        for b in range(MINIBATCH_SIZE):
            if self.scales_negatives:
                (<float*>&weights)[b] = min(get_lane(weights, b), MAX_NEGATIVE_WEIGHT)
            else:
                (<float*>&weights)[b] = 1 if b < minibatch.example_count else 0
        self.add_negative_samples(-weights, minibatch)
        for b in range(minibatch.example_count):
            phrase = &minibatch.phrases[b]
            phrase.role = NULL if examples[b].role < 0 else acquire_row(&self.roles, examples[b].role)
            minibatch.dependent_rows[b] = self.example_sampler.retained_rows[examples[b].dependent]
            minibatch.head_rows[b] = self.example_sampler.retained_rows[examples[b].head]
            phrase.dependent = self.acquire_input_row(minibatch.dependent_rows[b], True)
            phrase.head = self.acquire_input_row(minibatch.head_rows[b], examples[b].role >= 0)
        return minibatch

    cdef inline vec* acquire_input_row(self, Py_ssize_t row, bint needs_prefetch) noexcept nogil:
        cdef vec* vector = acquire_row(&self.inputs, row)
        prefetch_read(&self.input_rates[row])
        self.enqueue_prefetch(vector, needs_prefetch)
        return vector

    cdef inline void enqueue_prefetch(self, vec* vector, bint needs_prefetch) noexcept nogil:
        self.prefetch_rows[self.prefetch_count] = vector
        self.prefetch_count += needs_prefetch  # branchless append

    cdef inline void add_output_row(
        self, Minibatch* minibatch, Py_ssize_t row, quad weights, bint needs_prefetch
    ) noexcept nogil:
        cdef bint is_dependency = row >= self.vocab_size
        cdef vec* vector = acquire_row(&self.contexts[is_dependency], row - is_dependency * self.vocab_size)
        cdef Py_ssize_t index = minibatch.outputs.count
        minibatch.outputs.vectors[index] = vector
        minibatch.context_rows[index] = row
        (<quad*>minibatch.outputs.weights)[index] = weights
        minibatch.outputs.count += 1
        prefetch_read(&self.context_rates[row])
        self.enqueue_prefetch(vector, needs_prefetch)

    cdef inline quad add_window_contexts(self, const Example* examples, Minibatch* minibatch) noexcept nogil:
        """Add each word that is in any example's window. Return the number of context words per example."""
        cdef Py_ssize_t b, index, start = examples[0].window_start, end = 0
        cdef quad starts, ends, heads, dependents, indices, weights, totals
        cdef bint is_used
        starts = ends = heads = dependents = totals = make_quad(0, 0, 0, 0)
        for b in range(minibatch.example_count):
            start, end = min(start, examples[b].window_start), max(end, examples[b].window_end)
            (<float*>&starts)[b], (<float*>&ends)[b] = examples[b].window_start, examples[b].window_end
            (<float*>&heads)[b], (<float*>&dependents)[b] = examples[b].head, examples[b].dependent
        for index in range(start, end):
            indices = make_quad(index, index, index, index)
            weights = mask_to_ones(
                (starts <= indices) & (indices < ends) & (indices != heads) & (indices != dependents)
            )
            totals = totals + weights
            is_used = get_lane(weights, 0) + get_lane(weights, 1) + get_lane(weights, 2) + get_lane(weights, 3) != 0
            self.add_output_row(
                minibatch, self.example_sampler.retained_rows[index], weights,
                is_used & (index >= self.previous_window_end),
            )
            minibatch.outputs.count -= not is_used  # cheaper than an unpredictable branch
        self.previous_window_end = end
        return totals

    cdef inline quad add_dependency_contexts(self, const Example* examples, Minibatch* minibatch) noexcept nogil:
        """Add the examples' dependency contexts. Return their total weight per example."""
        cdef Py_ssize_t b, index
        cdef quad weights, totals = make_quad(0, 0, 0, 0)
        for b in range(minibatch.example_count):
            weights = make_quad(b == 0, b == 1, b == 2, b == 3) * self.dependency_weight
            for index in range(examples[b].context_start, examples[b].context_end):
                self.add_output_row(minibatch, self.example_sampler.context_rows[index], weights, True)
                totals = totals + weights
        return totals

    cdef inline void add_negative_samples(self, quad weights, Minibatch* minibatch) noexcept nogil:
        """Add `negative` shared rows, which are redrawn every `negative_reuse_count` minibatches."""
        cdef Py_ssize_t i
        cdef bint is_redrawn = self.remaining_negative_uses <= 0
        if is_redrawn:
            self.remaining_negative_uses = self.negative_reuse_count
            for i in range(self.negative):
                self.negative_rows[i] = draw_sample(self.negative_sampler, &self.random_state)
            prefetch_samples(self.negative_sampler, self.random_state, self.negative)
        self.remaining_negative_uses -= 1
        for i in range(self.negative):
            self.add_output_row(minibatch, self.negative_rows[i], weights, is_redrawn)
