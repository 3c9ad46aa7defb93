# The training kernel of PasModel. The _kernel_*.pyx files compile it once per instruction set.
# For each batch: a forward pass, scoring against targets and negative samples, a backward pass, and an AdaGrad step.

cimport cython
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from worel.counting._alias_sampler cimport AliasSampler, draw_sample
from worel.pas.kernel._batch_builder cimport (
    BATCH_SIZE, FIRST_PREDICTION_WEIGHT, GROUP_COUNT, MAX_LEAVES, MAX_PREDICTIONS, MAX_SUMS, MAX_TARGETS,
    WEIGHT_ROW_COUNT, Batch, PasBatchBuilder, Prediction, Term,
)

import numpy as np

from worel.simd.memory import allocate_aligned_zeros

include "../../simd/vector.pxi"
include "../../training/sgns_step.pxi"
include "../../training/local_rows.pxi"
include "adagrad.pxi"
include "arithmetic.pxi"
include "hinge.pxi"

cdef enum:
    # A structure has one prediction per slot and one for contexts. Each group may end in a partial minibatch.
    MAX_MINIBATCHES = (MAX_PREDICTIONS + BATCH_SIZE) // MINIBATCH_SIZE + GROUP_COUNT
    MAX_NODES = MAX_LEAVES + MAX_SUMS
    MAX_PREFETCHED_LINES = 4  # per row; the hardware prefetcher loads the rest

cdef struct Minibatch:  # up to MINIBATCH_SIZE predictions of one group, which share their negative samples
    int group
    int prediction_count
    const Prediction* predictions
    int32_t* negative_rows


@cython.final
cdef class Worker:
    """One thread's training state. The weights and the first rows are thread-local; the rest is shared without locks.

    Tables are float32 and 64-byte aligned, with width = get_padded_size(vector_size).

    Args:
        builder: This thread's batch builder.
        negative_samplers: For each prediction group, a sampler and the row of each of its outcomes.
        inputs: (vocab_size, width) input vectors.
        outputs: (vocab_size, width) output vectors.
        weights: (2 * WEIGHT_ROW_COUNT, width): the weights, followed by their AdaGrad accumulators.
        input_accumulators: float32 (vocab_size,) AdaGrad accumulators of `inputs`.
        output_accumulators: float32 (vocab_size,) AdaGrad accumulators of `outputs`.
        input_rates: float32 (vocab_size,) learning rate multipliers.
        vector_size: The vector size, without padding.
        negative: The number of negative samples per minibatch.
        negative_weight: The total weight of the negative samples per target, under the logistic loss.
        loss: "hinge" or "logistic".
        weight_range: The maximum distance of a composition weight from 1.
        local_row_count: The number of most frequent rows of `inputs` and `outputs` that are thread-local.
        thread_count: The number of threads that train the same tables.

    Raises:
        ValueError: If an array has the wrong shape, dtype or alignment, or a value is out of range.
    """

    cdef PasBatchBuilder builder
    cdef void* negative_samplers[GROUP_COUNT]  # AliasSampler objects, owned by `buffers`
    cdef const int32_t* outcome_rows[GROUP_COUNT]
    cdef Py_ssize_t vector_size, vec_count, negative
    cdef float negative_weight, weight_range
    cdef bint is_hinge
    cdef const float[::1] input_rates
    cdef int other_thread_count
    cdef AdagradTable inputs, outputs
    cdef ThreadLocalRows weights, weight_accumulators
    cdef vec* zeros
    cdef vec* weight_gradients  # (WEIGHT_ROW_COUNT, vec_count); zero between batches
    cdef vec* node_gradients    # (MAX_NODES, vec_count); zero between batches
    cdef vec* sums              # (MAX_SUMS, vec_count)
    cdef vec* hidden            # (MINIBATCH_SIZE, vec_count), as is the next
    cdef vec* hidden_gradients
    cdef vec* node_values[MAX_NODES]
    cdef uint8_t weight_has_gradient[WEIGHT_ROW_COUNT]
    cdef uint8_t node_has_gradient[MAX_NODES]  # under the hinge loss, most predictions soon have zero gradient
    cdef float* scores          # (max_output_rows, MINIBATCH_SIZE), as is the next
    cdef float* scratch
    cdef int32_t* negative_rows     # (MAX_MINIBATCHES, negative)
    cdef OutputRows output_rows[2]  # double-buffered, as is the next
    cdef float** output_row_accumulators[2]
    cdef list buffers
    cdef uint64_t random_state
    cdef double loss

    def __cinit__(
        self, PasBatchBuilder builder not None, negative_samplers, *, inputs, outputs, weights,
        float[::1] input_accumulators not None, float[::1] output_accumulators not None,
        const float[::1] input_rates not None, Py_ssize_t vector_size, Py_ssize_t negative, float negative_weight,
        str loss, float weight_range, Py_ssize_t local_row_count, int thread_count,
    ):
        cdef Py_ssize_t width = get_padded_size(vector_size), vocab_size = builder.extractor.row_count, i
        cdef Py_ssize_t max_output_rows = MINIBATCH_SIZE * MAX_TARGETS + negative + LANES
        lengths = input_accumulators.shape[0], output_accumulators.shape[0], input_rates.shape[0]
        if set(lengths) != {vocab_size}:
            raise ValueError(
                f"input_accumulators, output_accumulators and input_rates must have {vocab_size} entries, got {lengths}"
            )
        if vector_size < 1:
            raise ValueError(f"vector_size must be at least 1, got {vector_size}")
        if negative < 1:
            raise ValueError(f"negative must be at least 1, got {negative}")
        self.builder, self.input_rates = builder, input_rates
        self.is_hinge = loss == "hinge"
        self.negative, self.negative_weight, self.weight_range = negative, negative_weight, weight_range
        self.other_thread_count = max(thread_count - 1, 0)
        self.vector_size, self.vec_count = vector_size, width // LANES

        buffers = self.buffers = [weights]
        for i in range(GROUP_COUNT):
            sampler, rows = negative_samplers[i]
            self.set_negative_sampler(i, sampler, np.array(rows, np.int32))
        self.inputs = create_adagrad_table(buffers, inputs, input_accumulators, width, local_row_count)
        self.outputs = create_adagrad_table(buffers, outputs, output_accumulators, width, local_row_count)
        cdef vec* weight_table = get_table_pointer(weights, 2 * WEIGHT_ROW_COUNT, width)
        cdef vec* accumulator_table = weight_table + WEIGHT_ROW_COUNT * self.vec_count
        self.weights = create_local_rows(buffers, weight_table, WEIGHT_ROW_COUNT, width, WEIGHT_ROW_COUNT)
        self.weight_accumulators = create_local_rows(
            buffers, accumulator_table, WEIGHT_ROW_COUNT, width, WEIGHT_ROW_COUNT
        )
        self.zeros = <vec*>allocate_aligned(buffers, width)
        self.weight_gradients = <vec*>allocate_aligned(buffers, WEIGHT_ROW_COUNT * width)
        self.node_gradients = <vec*>allocate_aligned(buffers, MAX_NODES * width)
        self.sums = <vec*>allocate_aligned(buffers, MAX_SUMS * width)
        for i in range(MAX_SUMS):
            self.node_values[MAX_LEAVES + i] = self.sums + i * self.vec_count
        self.hidden = <vec*>allocate_aligned(buffers, MINIBATCH_SIZE * width)
        self.hidden_gradients = <vec*>allocate_aligned(buffers, MINIBATCH_SIZE * width)
        self.scores = allocate_aligned(buffers, MINIBATCH_SIZE * max_output_rows)
        self.scratch = allocate_aligned(buffers, MINIBATCH_SIZE * max_output_rows)
        self.negative_rows = <int32_t*>allocate_aligned(buffers, MAX_MINIBATCHES * negative, sizeof(int32_t))
        for i in range(2):
            self.output_rows[i] = allocate_output_rows(buffers, max_output_rows)
            self.output_row_accumulators[i] = <float**>allocate_aligned(buffers, max_output_rows, sizeof(float*))

    cdef set_negative_sampler(self, Py_ssize_t group, AliasSampler sampler, const int32_t[::1] rows):
        if sampler is None or sampler.size != rows.shape[0]:
            raise ValueError(f"group {group} has {rows.shape[0]} rows, and needs a sampler with as many outcomes")
        min_row, max_row, vocab_size = np.min(rows), np.max(rows), len(self.input_rates)
        if min_row < 0 or max_row >= vocab_size:
            raise ValueError(f"group {group} has rows from {min_row} to {max_row}, but vocab_size is {vocab_size}")
        self.buffers += [sampler, rows]
        self.negative_samplers[group] = <void*>sampler
        self.outcome_rows[group] = &rows[0]

    def train(
        self, const int64_t[::1] starts, Py_ssize_t span, const double[::1] alphas, uint64_t seed, uint8_t[::1] stop
    ):
        """Run one job, and merge the thread-local rows into the shared tables.

        Args:
            starts: int64 (span_count,) token offsets of the spans to train on.
            span: The number of tokens per span.
            alphas: float64 (span_count,) learning rates.
            seed: The initial random state.
            stop: uint8 (1,). Another thread sets it to end the job early.

        Returns:
            The total loss, the number of predictions, and the number of words retained by subsampling.
        """
        cdef Py_ssize_t span_index, prediction_count = 0, retained_count = 0
        cdef const Batch* batch = &self.builder.batch
        cdef float alpha
        check_job_arguments(starts, alphas, stop)
        self.builder.random_state = seed
        self.random_state = ~seed
        self.loss = 0
        with nogil:
            for span_index in range(starts.shape[0]):
                alpha = alphas[span_index]
                self.builder.start_span(starts[span_index], starts[span_index] + span)
                copy_accumulators(&self.inputs)
                copy_accumulators(&self.outputs)
                while not stop[0] and self.builder.build_next():
                    self.run_forward(batch)
                    prediction_count += self.train_predictions(batch, alpha)
                    self.run_backward(batch)
                    self.update_parameters(batch, alpha)
                retained_count += self.builder.retained_count
                # Merged per span: with one merge per job, the frequent rows are stale enough to lower the scores.
                merge_adagrad_table(&self.inputs, self.other_thread_count, alpha)
                merge_adagrad_table(&self.outputs, self.other_thread_count, alpha)
            if starts.shape[0]:
                self.merge_weights(alphas[0])
        return self.loss, prediction_count, retained_count

    cdef void merge_weights(self, float alpha) noexcept nogil:
        cdef Py_ssize_t row
        cdef float* accumulators
        for row in range(WEIGHT_ROW_COUNT):
            # The first element's learning rate approximates that of the whole row.
            accumulators = <float*>(self.weight_accumulators.local + row * self.vec_count)
            scale_update_count(&self.weights, row, WEIGHT_UPDATE_SCALE * compute_adagrad_rate(alpha, accumulators[0]))
        merge_local_rows(&self.weights, self.other_thread_count, False)
        merge_local_rows(&self.weight_accumulators, 0, False)
        if self.other_thread_count:  # the sum of several threads' deltas may violate the constraint
            for row in range(FIRST_PREDICTION_WEIGHT):
                constrain_weights(
                    <float*>(self.weights.shared + row * self.vec_count), self.weight_range, self.vector_size
                )

    cdef void run_forward(self, const Batch* batch) noexcept nogil:
        """Set `node_values` for every leaf and sum."""
        cdef Py_ssize_t leaf, sum_index, i, vec_count = self.vec_count
        cdef Py_ssize_t line_count = min(vec_count * LANES // FLOATS_PER_CACHE_LINE, <Py_ssize_t>MAX_PREFETCHED_LINES)
        cdef const Term* term
        cdef const vec* partial_sum
        cdef const vec* weight
        cdef vec* total
        for leaf in range(batch.leaf_count):
            self.node_values[leaf] = acquire_row(&self.inputs.rows, batch.leaves[leaf])
            prefetch_write(get_accumulator(&self.inputs, batch.leaves[leaf]))
            for i in range(line_count):
                prefetch_write(<float*>self.node_values[leaf] + FLOATS_PER_CACHE_LINE * i)
        for sum_index in range(batch.sum_count):
            partial_sum, total = self.zeros, self.sums + sum_index * vec_count
            for i in range(batch.sums[sum_index].term_start, batch.sums[sum_index].term_end):
                term = &batch.terms[i]
                if term.weight < 0:
                    scale_and_add(total, partial_sum, self.node_values[term.source], term.scale, vec_count)
                else:
                    weight = acquire_row(&self.weights, term.weight)
                    multiply_and_add(total, partial_sum, self.node_values[term.source], weight, vec_count)
                partial_sum = total
            if batch.sums[sum_index].has_tanh:
                apply_tanh(total, vec_count)

    cdef Py_ssize_t train_predictions(self, const Batch* batch, float alpha) noexcept nogil:
        """Score the predictions in minibatches, and update the output vectors. Return the number of predictions."""
        cdef Minibatch minibatches[MAX_MINIBATCHES + 1]
        cdef int group, start, i, minibatch_count = 0, prediction_count = 0
        for group in range(GROUP_COUNT):
            prediction_count += batch.prediction_counts[group]
            start = 0
            while start < batch.prediction_counts[group]:
                minibatches[minibatch_count] = Minibatch(
                    group,
                    min(batch.prediction_counts[group] - start, <int>MINIBATCH_SIZE),
                    &batch.predictions[group][start],
                    self.negative_rows + minibatch_count * self.negative,
                )
                start += MINIBATCH_SIZE
                minibatch_count += 1
        minibatches[minibatch_count].prediction_count = 0  # sentinel
        self.draw_negative_samples(minibatches, minibatch_count)
        self.collect_output_rows(&minibatches[0], 0)
        for i in range(minibatch_count):
            self.collect_output_rows(&minibatches[i + 1], 1 - i % 2)  # they are prefetched during this step
            self.train_minibatch(&minibatches[i], i % 2, alpha)
        return prediction_count

    cdef void draw_negative_samples(self, Minibatch* minibatches, Py_ssize_t minibatch_count) noexcept nogil:
        # Two passes, so that the cache misses within each pass overlap.
        cdef Py_ssize_t m, i
        cdef int32_t* rows
        for m in range(minibatch_count):
            for i in range(self.negative):
                minibatches[m].negative_rows[i] = draw_sample(
                    <AliasSampler>self.negative_samplers[minibatches[m].group], &self.random_state
                )
        for m in range(minibatch_count):
            rows = minibatches[m].negative_rows
            for i in range(self.negative):
                rows[i] = self.outcome_rows[minibatches[m].group][rows[i]]

    cdef void collect_output_rows(self, const Minibatch* minibatch, int buffer_index) noexcept nogil:
        """Fill output_rows[buffer_index] with the targets, followed by the negative samples."""
        cdef Py_ssize_t b, i
        cdef const Prediction* prediction
        cdef float weights[MINIBATCH_SIZE]
        self.output_rows[buffer_index].count = 0
        if minibatch.prediction_count == 0:
            return
        for b in range(MINIBATCH_SIZE):
            weights[b] = 0
        for b in range(minibatch.prediction_count):
            prediction = &minibatch.predictions[b]
            weights[b] = -self.negative_weight * prediction.target_count / self.negative
            for i in range(prediction.target_count):
                self.add_output_row(buffer_index, prediction.targets[i], make_quad(b == 0, b == 1, b == 2, b == 3))
        for i in range(self.negative):
            self.add_output_row(
                buffer_index, minibatch.negative_rows[i], make_quad(weights[0], weights[1], weights[2], weights[3])
            )

    cdef inline void add_output_row(self, int buffer_index, Py_ssize_t row, quad weights) noexcept nogil:
        cdef OutputRows* rows = &self.output_rows[buffer_index]
        rows.vectors[rows.count] = acquire_row(&self.outputs.rows, row)
        self.output_row_accumulators[buffer_index][rows.count] = get_accumulator(&self.outputs, row)
        prefetch_write(self.output_row_accumulators[buffer_index][rows.count])
        (<quad*>rows.weights)[rows.count] = weights
        rows.count += 1

    cdef void train_minibatch(self, const Minibatch* minibatch, int buffer_index, float alpha) noexcept nogil:
        """Update the output rows, and set the gradient of each prediction's node."""
        cdef OutputRows* rows = &self.output_rows[buffer_index]
        cdef OutputRows* next_rows = &self.output_rows[1 - buffer_index]
        cdef float** accumulators = self.output_row_accumulators[buffer_index]
        cdef Py_ssize_t b, r, node, sum_index, vec_count = self.vec_count
        cdef float mean_squares[MINIBATCH_SIZE]
        cdef float* g
        cdef vec* hidden
        for b in range(MINIBATCH_SIZE):
            # A partial minibatch is padded with copies of its first prediction, which have weight 0.
            sum_index = minibatch.predictions[b if b < minibatch.prediction_count else 0].sum_index
            hidden = self.hidden + b * vec_count
            copy_row(hidden, self.sums + sum_index * vec_count, vec_count)
            mean_squares[b] = dot(hidden, hidden, vec_count) / self.vector_size
        compute_scores(self.hidden, vec_count, rows, self.scores)
        if self.is_hinge:
            self.loss += compute_hinge_gradients(rows, self.negative, self.scores, self.scratch)
        else:
            self.loss += compute_score_gradients(rows, self.scores, self.scratch)
        for r in range(rows.count):
            g = self.scores + MINIBATCH_SIZE * r
            accumulators[r][0] += (
                g[0] * g[0] * mean_squares[0] + g[1] * g[1] * mean_squares[1]
                + g[2] * g[2] * mean_squares[2] + g[3] * g[3] * mean_squares[3]
            )
            rows.rates[r] = accumulators[r][0]  # gathered here, so that the next loop is vectorized
        for r in range(rows.count):
            rows.rates[r] = compute_adagrad_rate(alpha, rows.rates[r])
        apply_gradients(
            self.hidden, vec_count, rows, self.scores, self.scratch, self.hidden_gradients,
            next_rows.vectors, next_rows.count,
        )
        for b in range(minibatch.prediction_count):
            if not self.is_hinge or has_nonzero_gradient(self.scores + b, rows.count):
                node = MAX_LEAVES + minibatch.predictions[b].sum_index
                copy_row(self.node_gradients + node * vec_count, self.hidden_gradients + b * vec_count, vec_count)
                self.node_has_gradient[node] = True

    cdef void run_backward(self, const Batch* batch) noexcept nogil:
        """Backpropagate the gradients of the sums to the leaves and the weights."""
        cdef Py_ssize_t sum_index, i, vec_count = self.vec_count
        cdef const Term* term
        cdef const vec* source
        cdef const vec* weight
        cdef vec* gradient
        cdef vec* source_gradient
        cdef vec* weight_gradient
        for sum_index in range(batch.sum_count - 1, -1, -1):
            if not self.node_has_gradient[MAX_LEAVES + sum_index]:
                continue
            gradient = self.node_gradients + (MAX_LEAVES + sum_index) * vec_count
            if batch.sums[sum_index].has_tanh:
                backpropagate_tanh(gradient, self.sums + sum_index * vec_count, vec_count)
            for i in range(batch.sums[sum_index].term_start, batch.sums[sum_index].term_end):
                term = &batch.terms[i]
                source_gradient = self.node_gradients + term.source * vec_count
                self.node_has_gradient[term.source] = True
                if term.weight < 0:
                    scale_and_add(source_gradient, source_gradient, gradient, term.scale, vec_count)
                else:
                    source, weight = self.node_values[term.source], self.weights.local + term.weight * vec_count
                    weight_gradient = self.weight_gradients + term.weight * vec_count
                    multiply_and_add(source_gradient, source_gradient, gradient, weight, vec_count)
                    multiply_and_add(weight_gradient, weight_gradient, gradient, source, vec_count)
                    self.weight_has_gradient[term.weight] = True
            self.clear_gradient(MAX_LEAVES + sum_index)

    cdef inline void clear_gradient(self, Py_ssize_t node) noexcept nogil:
        self.node_has_gradient[node] = False
        memset(self.node_gradients + node * self.vec_count, 0, self.vec_count * sizeof(vec))

    cdef void update_parameters(self, const Batch* batch, float alpha) noexcept nogil:
        """Apply AdaGrad to the input vectors and the weights, and zero their gradients."""
        cdef Py_ssize_t leaf, row, vec_count = self.vec_count
        cdef vec* gradient
        cdef float* accumulators
        cdef float* weights
        cdef float rate
        for leaf in range(batch.leaf_count):
            if not self.node_has_gradient[leaf]:
                continue
            row, gradient = batch.leaves[leaf], self.node_gradients + leaf * vec_count
            accumulators = get_accumulator(&self.inputs, row)
            accumulators[0] += dot(gradient, gradient, vec_count) / self.vector_size
            rate = compute_adagrad_rate(alpha * self.input_rates[row], accumulators[0])
            add_scaled(self.node_values[leaf], gradient, rate, vec_count)
            self.clear_gradient(leaf)
        for row in range(WEIGHT_ROW_COUNT):
            if not self.weight_has_gradient[row]:
                continue
            self.weight_has_gradient[row] = False
            weights = <float*>(self.weights.local + row * vec_count)
            accumulators = <float*>acquire_row(&self.weight_accumulators, row)
            gradient = self.weight_gradients + row * vec_count
            apply_adagrad_step(weights, accumulators, <float*>gradient, alpha, vec_count * LANES)
            if row < FIRST_PREDICTION_WEIGHT:
                constrain_weights(weights, self.weight_range, self.vector_size)
