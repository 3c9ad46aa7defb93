# Thread-local copies of the first rows of a table. These are the most frequent rows, and concurrent writes to them
# from several cores would be bound by cache-line contention.

cdef struct ThreadLocalRows:
    vec* shared              # the whole table
    vec* local               # (row_count, vec_count): the copies that this thread updates
    vec* snapshot            # (row_count, vec_count): their values when they were copied
    int64_t* update_counts   # (row_count + 1,): since the last merge. The last entry counts all the other rows
    Py_ssize_t row_count     # the number of rows that have a local copy
    Py_ssize_t vec_count     # vecs per row

# After this many updates between two merges, a row is taken to have converged to its local optimum.
cdef float SATURATION_UPDATE_COUNT = 200


cdef ThreadLocalRows create_local_rows(
    list buffers, vec* table, Py_ssize_t row_count, Py_ssize_t width, Py_ssize_t local_row_count
) except *:
    """Allocate copies for the first `local_row_count` rows of `table`, a float32 (row_count, width) array."""
    cdef ThreadLocalRows rows
    rows.shared = table
    rows.row_count = min(max(local_row_count, 0), row_count)
    rows.vec_count = width // LANES
    rows.local = <vec*>allocate_aligned(buffers, rows.row_count * width)
    rows.snapshot = <vec*>allocate_aligned(buffers, rows.row_count * width)
    rows.update_counts = <int64_t*>allocate_aligned(buffers, rows.row_count + 1, sizeof(int64_t))
    rows.update_counts[rows.row_count] = 1  # nonzero, so that `acquire_row` never copies a shared row
    return rows


cdef inline vec* acquire_row(ThreadLocalRows* table, Py_ssize_t row) noexcept nogil:
    """Count one update of `row`, and return its local copy, made on first use, or else the shared row."""
    # Branchless in `row < row_count`, which is unpredictable.
    cdef Py_ssize_t offset = row * table.vec_count
    cdef int64_t* update_count = table.update_counts + min(row, table.row_count)
    cdef vec* bases[2]
    if not update_count[0]:
        memcpy(table.snapshot + offset, table.shared + offset, table.vec_count * sizeof(vec))
        memcpy(table.local + offset, table.snapshot + offset, table.vec_count * sizeof(vec))
    update_count[0] += 1
    bases[0], bases[1] = table.shared, table.local
    return bases[row < table.row_count] + offset


cdef void merge_local_rows(ThreadLocalRows* table, int other_thread_count, bint clips_to_unit_interval) noexcept nogil:
    """Add each local row's delta to the shared row, and reset its update count.

    The delta is scaled by 1 / (1 + other_thread_count * min(update_count / SATURATION_UPDATE_COUNT, 1)), so the
    threads' deltas are summed for rarely updated rows and averaged for frequently updated rows.
    """
    cdef Py_ssize_t row, i
    cdef vec scale, merged
    for row in range(table.row_count):
        if not table.update_counts[row]:
            continue
        scale = splat(
            <float>(1 / (1 + other_thread_count * min(table.update_counts[row] / SATURATION_UPDATE_COUNT, <float>1)))
        )
        table.update_counts[row] = 0
        for i in range(row * table.vec_count, (row + 1) * table.vec_count):
            merged = table.shared[i] + scale * (table.local[i] - table.snapshot[i])
            table.shared[i] = clip(merged, 0, 1) if clips_to_unit_interval else merged
