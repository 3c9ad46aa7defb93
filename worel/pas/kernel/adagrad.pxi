# AdaGrad, with one accumulator (a sum of squared gradients) per word row, and one per element of the weights.

cdef struct AdagradTable:
    ThreadLocalRows rows
    float* accumulators[2]  # the shared (vocab_size,) array, and the thread-local (rows.row_count,) copy
    float* accumulator_snapshot

# `merge_local_rows` averages the threads' deltas for frequently updated rows. AdaGrad's steps shrink, so each update is
# counted as its learning rate times one of these. Much smaller values overshoot with 64 threads, and much larger
# values slow convergence.
cdef float WORD_UPDATE_SCALE = 100
cdef float WEIGHT_UPDATE_SCALE = 1


cdef inline float compute_adagrad_rate(float alpha, float accumulator) noexcept nogil:
    return alpha / sqrtf(accumulator + <float>1e-6)


cdef inline void apply_adagrad_step(
    float* values, float* accumulators, float* gradients, float alpha, Py_ssize_t size
) noexcept nogil:
    """Take one elementwise ascent step, and zero `gradients`. The arrays are (size,)."""
    cdef Py_ssize_t i
    for i in range(size):
        accumulators[i] += gradients[i] * gradients[i]
        values[i] += gradients[i] * compute_adagrad_rate(alpha, accumulators[i])
        gradients[i] = 0


cdef AdagradTable create_adagrad_table(
    list buffers, vectors, float[::1] accumulators, Py_ssize_t width, Py_ssize_t local_row_count
) except *:
    """Wrap float32 (vocab_size, width) `vectors` and their (vocab_size,) `accumulators`."""
    cdef AdagradTable table
    cdef Py_ssize_t row_count = accumulators.shape[0]
    buffers += [vectors, accumulators]
    table.rows = create_local_rows(
        buffers, get_table_pointer(vectors, row_count, width), row_count, width, local_row_count
    )
    table.accumulators[0] = &accumulators[0]
    table.accumulators[1] = allocate_aligned(buffers, table.rows.row_count)
    table.accumulator_snapshot = allocate_aligned(buffers, table.rows.row_count)
    return table


cdef inline float* get_accumulator(AdagradTable* table, Py_ssize_t row) noexcept nogil:
    return table.accumulators[row < table.rows.row_count] + row  # branchless


cdef void copy_accumulators(AdagradTable* table) noexcept nogil:
    memcpy(table.accumulator_snapshot, table.accumulators[0], table.rows.row_count * sizeof(float))
    memcpy(table.accumulators[1], table.accumulator_snapshot, table.rows.row_count * sizeof(float))


cdef void merge_adagrad_table(AdagradTable* table, int other_thread_count, float alpha) noexcept nogil:
    """Merge the thread-local rows and accumulators into the shared ones. Accumulator deltas are always summed."""
    cdef Py_ssize_t row
    cdef float rate
    for row in range(table.rows.row_count):
        table.accumulators[0][row] += table.accumulators[1][row] - table.accumulator_snapshot[row]
        rate = compute_adagrad_rate(alpha, table.accumulators[1][row])
        scale_update_count(&table.rows, row, WORD_UPDATE_SCALE * rate)
    merge_local_rows(&table.rows, other_thread_count, False)


cdef inline void scale_update_count(ThreadLocalRows* table, Py_ssize_t row, float factor) noexcept nogil:
    if table.update_counts[row]:
        table.update_counts[row] = 1 + <int64_t>min(SATURATION_UPDATE_COUNT, table.update_counts[row] * factor)
