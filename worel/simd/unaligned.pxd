"""Arithmetic on float32 rows of any size and alignment. `vector.pxi` is faster, but needs padded, aligned rows."""

from libc.math cimport sqrtf
from libc.string cimport memset

from worel.simd.prefetch cimport prefetch_read

cdef enum:
    PARTIAL_SUM_COUNT = 16
    FLOATS_PER_CACHE_LINE = 16
    PREFETCH_DISTANCE = 3  # in rows


cdef inline float dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    # Independent partial sums let the compiler vectorize the loop without reordering any addition.
    cdef float sums[PARTIAL_SUM_COUNT]
    cdef Py_ssize_t block, i, remainder_start = size - size % PARTIAL_SUM_COUNT
    memset(sums, 0, sizeof(sums))
    for block in range(size // PARTIAL_SUM_COUNT):
        for i in range(PARTIAL_SUM_COUNT):
            sums[i] += a[block * PARTIAL_SUM_COUNT + i] * b[block * PARTIAL_SUM_COUNT + i]
    for i in range(size - remainder_start):
        sums[i] += a[remainder_start + i] * b[remainder_start + i]
    for i in range(4):
        sums[i] = (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12])
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline float compute_norm(const float* vector, Py_ssize_t size) noexcept nogil:
    """Return the L2 norm, with a lower bound of 1e-20 so that it is a safe divisor."""
    return max(sqrtf(dot(vector, vector, size)), <float>1e-20)


cdef inline void add_scaled(float* target, float scale, const float* source, Py_ssize_t size) noexcept nogil:
    """target += scale * source"""
    cdef Py_ssize_t i
    for i in range(size):
        target[i] += scale * source[i]


cdef inline void prefetch_row(const float* row, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(size // FLOATS_PER_CACHE_LINE + 1):
        prefetch_read(row + line * FLOATS_PER_CACHE_LINE)
