"""Aligned, padded float32 arrays for the kernels."""

import math

import numpy as np

from worel.utils.threads import run_on_row_blocks

CACHE_LINE_BYTES = 64
FLOAT_BYTES = np.dtype(np.float32).itemsize
MAX_MAGNITUDE = 1e6  # far below the value at which a float32 norm or dot product overflows


def allocate_aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Return a float32 array of zeros whose data starts on a cache line."""
    size = math.prod(shape)
    buffer = np.zeros(size + CACHE_LINE_BYTES // FLOAT_BYTES, np.float32)
    start = (-buffer.ctypes.data % CACHE_LINE_BYTES) // FLOAT_BYTES
    return buffer[start : start + size].reshape(shape)


def make_padded_copy(width: int, *tables: np.ndarray, workers: int = 1) -> np.ndarray:
    """Stack two-dimensional `tables` vertically in one aligned float32 array, with rows zero-padded to `width`."""
    stacked = allocate_aligned_zeros((sum(map(len, tables)), width))
    start = 0
    for table in tables:
        _copy_rows(table, stacked[start : start + len(table), : table.shape[1]], workers)
        start += len(table)
    return stacked


def _copy_rows(source: np.ndarray, target: np.ndarray, workers: int) -> None:
    run_on_row_blocks(lambda rows: np.copyto(target[rows], source[rows]), source, workers)


def is_finite_and_bounded(table: np.ndarray, workers: int = 1) -> bool:
    """Return whether every element has an absolute value below `MAX_MAGNITUDE`. It is False for NaN."""
    block_results = []

    def check_block(rows: slice) -> None:
        block = table[rows]
        block_results.append(block.min(initial=0) > -MAX_MAGNITUDE and block.max(initial=0) < MAX_MAGNITUDE)

    run_on_row_blocks(check_block, table, workers)
    return all(block_results)
