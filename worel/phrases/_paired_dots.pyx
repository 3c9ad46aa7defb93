"""Dot products of selected pairs of rows, without the copies that NumPy's advanced indexing makes."""

from libc.stdint cimport int64_t

import numpy as np

from worel.simd.unaligned cimport dot


def compute_paired_dots(
    const float[:, ::1] left, const int64_t[::1] left_rows, const float[:, ::1] right, const int64_t[::1] right_rows
):
    """Compute `left[left_rows[i]] @ right[right_rows[i]]` for each i.

    Args:
        left: float32 (left_count, vector_size).
        left_rows: int64 (pair_count,).
        right: float32 (right_count, vector_size).
        right_rows: int64 (pair_count,).

    Returns:
        float32 (pair_count,), with 0 where a row is out of range, such as -1.

    Raises:
        ValueError: If the shapes disagree.
    """
    cdef Py_ssize_t i, vector_size = left.shape[1], pair_count = left_rows.shape[0]
    if right.shape[1] != vector_size:
        raise ValueError(f"left has {vector_size} columns, but right has {right.shape[1]}")
    if right_rows.shape[0] != pair_count:
        raise ValueError(f"left_rows has {pair_count} entries, but right_rows has {right_rows.shape[0]}")
    dots = np.zeros(pair_count, np.float32)
    if vector_size == 0:
        return dots
    cdef float[::1] dots_view = dots
    with nogil:
        for i in range(pair_count):
            if 0 <= left_rows[i] < left.shape[0] and 0 <= right_rows[i] < right.shape[0]:
                dots_view[i] = dot(&left[left_rows[i], 0], &right[right_rows[i], 0], vector_size)
    return dots
