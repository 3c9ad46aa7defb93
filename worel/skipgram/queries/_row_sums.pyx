"""Cosines and weighted sums over selected rows of a table. Norms are not cached, so the table may be edited."""

from libc.math cimport expf
from libc.stdint cimport int32_t

import numpy as np

from worel.simd.unaligned cimport PREFETCH_DISTANCE, add_scaled, compute_norm, dot, prefetch_row

# The softmax has one extra outcome, "no word", which has a zero vector, a weight of 1 and this cosine.
cdef float NULL_COSINE = 0.3
cdef float INVERSE_TEMPERATURE = 8


cdef int check_arguments(const float[:, ::1] vectors, const int32_t[::1] rows, Py_ssize_t size) except -1:
    cdef Py_ssize_t i
    if size != vectors.shape[1] or size == 0:
        raise ValueError(f"a vector has {size} dimensions, but the table has {vectors.shape[1]}")
    for i in range(rows.shape[0]):
        if rows[i] >= vectors.shape[0]:
            raise ValueError(f"row {rows[i]} is outside a table of {vectors.shape[0]} rows")
    return 0


cdef inline void prefetch_ahead(const float* table, Py_ssize_t size, const int32_t[::1] rows, Py_ssize_t i) noexcept nogil:
    if i + PREFETCH_DISTANCE < rows.shape[0] and rows[i + PREFETCH_DISTANCE] >= 0:
        prefetch_row(table + rows[i + PREFETCH_DISTANCE] * size, size)


def compute_row_cosines(const float[:, ::1] vectors, const int32_t[::1] rows, const float[::1] query):
    """Return the float32 (row_count,) cosines between `query` and `vectors[rows]`, with 0 for a negative row.

    Args:
        vectors: float32 (vocab_size, vector_size).
        rows: int32 (row_count,).
        query: float32 (vector_size,).

    Raises:
        ValueError: If the shapes disagree, or a row is too large.
    """
    cdef Py_ssize_t i, size = query.shape[0]
    check_arguments(vectors, rows, size)
    cosines = np.zeros(rows.shape[0], np.float32)
    cdef float[::1] cosines_view = cosines
    cdef float query_norm = compute_norm(&query[0], size)
    cdef const float* vector
    with nogil:
        for i in range(rows.shape[0]):
            if rows[i] >= 0:
                prefetch_ahead(&vectors[0, 0], size, rows, i)
                vector = &vectors[rows[i], 0]
                cosines_view[i] = dot(vector, &query[0], size) / compute_norm(vector, size) / query_norm
    return cosines


def add_softmax_mean(
    float[::1] total, float scale, const float[:, ::1] vectors, const int32_t[::1] rows, const float[::1] weights,
    const float[::1] reference, Py_ssize_t excluded_row, Py_ssize_t other_excluded_row,
):
    """Add `scale` times a weighted mean of the unit vectors of `rows` to `total`.

    Row i weighs `weights[i] * exp(INVERSE_TEMPERATURE * (cosine with reference - NULL_COSINE))`.

    Args:
        total: float32 (vector_size,). It is updated in place.
        scale: The factor on the mean.
        vectors: float32 (vocab_size, vector_size).
        rows: int32 (row_count,). Negative rows are skipped.
        weights: float32, with at least row_count entries.
        reference: float32 (vector_size,).
        excluded_row: A row to skip.
        other_excluded_row: Another row to skip.

    Raises:
        ValueError: If the shapes disagree, or a row is too large.
    """
    cdef Py_ssize_t i, size = total.shape[0]
    check_arguments(vectors, rows, size)
    if reference.shape[0] != size or weights.shape[0] < rows.shape[0]:
        raise ValueError(
            f"reference has {reference.shape[0]} of {size} dimensions, "
            f"and weights has {weights.shape[0]} of {rows.shape[0]} entries"
        )
    cdef float[::1] weighted_sum = np.zeros(size, np.float32)
    cdef float norm, weight, weight_sum = 1, reference_norm = compute_norm(&reference[0], size)
    cdef const float* vector
    for i in range(rows.shape[0]):
        if rows[i] >= 0 and rows[i] != excluded_row and rows[i] != other_excluded_row:
            prefetch_ahead(&vectors[0, 0], size, rows, i)
            vector = &vectors[rows[i], 0]
            norm = compute_norm(vector, size)
            weight = dot(vector, &reference[0], size) / norm / reference_norm
            weight = weights[i] * expf(INVERSE_TEMPERATURE * (weight - NULL_COSINE))
            add_scaled(&weighted_sum[0], weight / norm, vector, size)
            weight_sum += weight
    add_scaled(&total[0], scale / weight_sum, &weighted_sum[0], size)


def compute_mean_direction(
    const float[:, ::1] vectors, const int32_t[::1] rows, Py_ssize_t excluded_row, Py_ssize_t other_excluded_row
):
    """Sum the unit vectors of `rows`, and normalize the sum.

    Args:
        vectors: float32 (vocab_size, vector_size).
        rows: int32 (row_count,). Negative rows are skipped.
        excluded_row: A row to skip.
        other_excluded_row: Another row to skip.

    Returns:
        The float32 (vector_size,) direction, which is zero if no row is left, and the number of rows in the sum.

    Raises:
        ValueError: If a row is too large.
    """
    cdef Py_ssize_t i, row_count = 0, size = vectors.shape[1]
    check_arguments(vectors, rows, size)
    direction = np.zeros(size, np.float32)
    cdef float[::1] total = direction
    cdef const float* vector
    for i in range(rows.shape[0]):
        if rows[i] >= 0 and rows[i] != excluded_row and rows[i] != other_excluded_row:
            prefetch_ahead(&vectors[0, 0], size, rows, i)
            vector = &vectors[rows[i], 0]
            add_scaled(&total[0], 1 / compute_norm(vector, size), vector, size)
            row_count += 1
    cdef float norm = compute_norm(&total[0], size)
    for i in range(size):
        total[i] /= norm
    return direction, row_count
