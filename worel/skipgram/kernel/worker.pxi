# The skip-gram negative-sampling kernel. The _kernel_*.pyx files compile it once per instruction set.

cimport cython
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from worel.counting._alias_sampler cimport AliasSampler, draw_sample, prefetch_samples
from worel.simd.prefetch cimport prefetch_read
from worel.skipgram.kernel._example_sampler cimport MAX_DEPENDENCY_CONTEXTS, Example, ExampleSampler

from worel.simd.memory import allocate_aligned_zeros

include "../../simd/vector.pxi"
include "../../training/sgns_step.pxi"
include "composition.pxi"
include "../../training/local_rows.pxi"
include "minibatch.pxi"

cdef extern from *:
    ctypedef uint8_t volatile_flag "volatile uint8_t"

# The L2 norm at which an input vector's step is clipped. Only a run of one repeated word reaches it, but an
# unclipped step there can make training diverge.
cdef float MAX_STEP_NORM = 2


@cython.final
cdef class Worker:
    """One thread's training state. Threads update the tables without locks, except for their thread-local rows.

    Tables are float32 and 64-byte aligned, with width = get_padded_size(vector_size). context_count is vocab_size plus
    the number of dependency contexts.

    Args:
        example_sampler: This thread's example sampler.
        negative_sampler: The sampler of negative rows, with context_count outcomes.
        vector_size: The vector size, without padding.
        composition: "gate", "scalar" or "matrix".
        role_rate: The learning rate multiplier of the role weights.
        thread_count: The number of threads that train the same tables.
        inputs: (vocab_size, width) input vectors.
        contexts: (context_count, width) output vectors.
        roles: (role_count, width) role weights, or (role_count, vector_size * width) transposed matrices.
        input_rates: float32 (vocab_size,) learning rate multipliers.
        context_rates: float32 (context_count,) learning rate multipliers.
        negative: The number of negative samples per minibatch.
        scales_negatives: Whether a negative sample has the total weight of the example's contexts, instead of 1.
        dependency_weight: The weight of a dependency context. A window context has weight 1.
        negative_reuse_count: The number of consecutive minibatches that share their negative samples.
        local_row_count: The number of most frequent rows of each table that are thread-local. All roles are.

    Raises:
        ValueError: If an array has the wrong shape, dtype or alignment, or a value is out of range.
    """

    cdef MinibatchBuilder builder
    cdef Composition composition
    cdef Py_ssize_t vector_size, vec_count
    cdef float role_rate
    cdef int other_thread_count
    cdef vec* hidden            # (MINIBATCH_SIZE, vec_count), as are the next two
    cdef vec* differences
    cdef vec* hidden_gradients
    cdef float* scores          # (max_output_rows, MINIBATCH_SIZE), as is the next
    cdef float* scratch

    def __cinit__(
        self, example_sampler, negative_sampler, *, Py_ssize_t vector_size, str composition, float role_rate,
        int thread_count = 1, **builder_options,
    ):
        if vector_size < 1:
            raise ValueError(f"vector_size must be at least 1, got {vector_size}")
        cdef Py_ssize_t width = get_padded_size(vector_size)
        self.composition = parse_composition(composition)
        self.vector_size, self.vec_count = vector_size, width // LANES
        self.role_rate = role_rate
        self.other_thread_count = max(thread_count - 1, 0)
        role_width = width * vector_size if self.composition == MATRIX else width
        self.builder = MinibatchBuilder(example_sampler, negative_sampler, width, role_width, **builder_options)
        buffers = self.builder.buffers
        self.hidden = <vec*>allocate_aligned(buffers, MINIBATCH_SIZE * width)
        self.differences = <vec*>allocate_aligned(buffers, MINIBATCH_SIZE * width)
        self.hidden_gradients = <vec*>allocate_aligned(buffers, MINIBATCH_SIZE * width)
        self.scores = allocate_aligned(buffers, MINIBATCH_SIZE * self.builder.max_output_rows)
        self.scratch = allocate_aligned(buffers, MINIBATCH_SIZE * self.builder.max_output_rows)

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
            The total loss, the number of examples, and the number of words retained by subsampling.
        """
        cdef Py_ssize_t span_index, example_count = 0, retained_count = 0
        cdef double loss = 0
        cdef Minibatch* minibatch
        cdef Minibatch* next_minibatch
        check_job_arguments(starts, alphas, stop)
        cdef volatile_flag* is_stopped = <volatile_flag*>&stop[0]
        with nogil:
            self.builder.start_job(seed)
            for span_index in range(starts.shape[0]):
                if is_stopped[0]:
                    break
                minibatch = self.builder.start_span(starts[span_index], starts[span_index] + span)
                while minibatch.example_count > 0 and not is_stopped[0]:
                    next_minibatch = self.builder.build_next()  # its rows are prefetched during this step
                    loss += self.train_minibatch(minibatch, alphas[span_index])
                    minibatch = next_minibatch
                example_count += self.builder.example_sampler.example_count
                retained_count += self.builder.example_sampler.retained_count
            merge_local_rows(&self.builder.inputs, self.other_thread_count, False)
            merge_local_rows(&self.builder.contexts[0], self.other_thread_count, False)
            merge_local_rows(&self.builder.contexts[1], self.other_thread_count, False)
            # Roles converge more slowly than words, so the deltas of two threads can be summed unscaled.
            merge_local_rows(&self.builder.roles, self.other_thread_count // 2, has_bounded_weights(self.composition))
        return loss, example_count, retained_count

    cdef float train_minibatch(self, Minibatch* minibatch, float alpha) noexcept nogil:
        """Take one SGD step, and return the loss before it."""
        cdef Py_ssize_t b, r, vec_count = self.vec_count, example_count = minibatch.example_count
        cdef OutputRows* outputs = &minibatch.outputs
        cdef Phrase phrase
        cdef vec* gradient
        cdef float loss, step_norm, role_rate = alpha * self.role_rate
        for b in range(example_count):
            compose_phrase(
                self.composition, minibatch.phrases[b], self.vector_size, vec_count,
                self.differences + b * vec_count, self.hidden + b * vec_count,
            )
        if example_count < MINIBATCH_SIZE:
            memset(
                self.hidden + example_count * vec_count, 0, (MINIBATCH_SIZE - example_count) * vec_count * sizeof(vec)
            )

        for r in range(outputs.count):
            outputs.rates[r] = alpha * self.builder.context_rates[minibatch.context_rows[r]]
        compute_scores(self.hidden, vec_count, outputs, self.scores)
        loss = compute_score_gradients(outputs, self.scores, self.scratch)
        apply_gradients(
            self.hidden, vec_count, outputs, self.scores, self.scratch, self.hidden_gradients,
            self.builder.prefetch_rows, self.builder.prefetch_count,
        )

        for b in range(example_count):
            phrase, gradient = minibatch.phrases[b], self.hidden_gradients + b * vec_count
            phrase.head_rate = alpha * self.builder.input_rates[minibatch.head_rows[b]]
            phrase.dependent_rate = alpha * self.builder.input_rates[minibatch.dependent_rows[b]]
            step_norm = max(phrase.head_rate, phrase.dependent_rate) * sqrtf(dot(gradient, gradient, vec_count))
            if step_norm > MAX_STEP_NORM:
                add_scaled(gradient, gradient, MAX_STEP_NORM / step_norm - 1, vec_count)
            update_composition(
                self.composition, phrase, self.vector_size, vec_count, self.differences + b * vec_count, gradient,
                role_rate,
            )
        return loss
