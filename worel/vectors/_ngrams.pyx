"""Hashes the character n-grams of words."""

from libc.stdint cimport int64_t, uint64_t

import numpy as np

cdef enum:
    MIN_N = 3
    MAX_N = 6
    MAX_WORD_LENGTH = 64  # longer words are truncated
    BOUNDARY = 0x110000   # marks the start and end of a word; it is outside the Unicode range


def compute_ngram_hashes(list words not None):
    """Hash every n-gram of MIN_N to MAX_N characters in each word, including its boundary marks.

    Returns:
        uint64 (ngram_count,) hashes and int64 (len(words) + 1,) offsets. Word i has hashes[offsets[i]:offsets[i + 1]].
    """
    cdef uint64_t code_points[MAX_WORD_LENGTH + 2]
    cdef uint64_t state
    cdef Py_ssize_t row, length, i, start, ngram_count = 0
    cdef str word
    cdef list truncated_words = [str(key)[:MAX_WORD_LENGTH] for key in words]
    cdef uint64_t[::1] hashes = np.empty((MAX_N - MIN_N + 1) * sum(map(len, truncated_words)), np.uint64)
    cdef int64_t[::1] offsets = np.zeros(len(truncated_words) + 1, np.int64)
    for row, word in enumerate(truncated_words):
        length = len(word) + 2
        code_points[0] = code_points[length - 1] = BOUNDARY
        for i in range(length - 2):
            code_points[i + 1] = ord(word[i])
        for start in range(length):
            state = 0
            for i in range(start, min(start + MAX_N, length)):
                state = (state + code_points[i] + 1) * 0x9E3779B97F4A7C15ULL
                state ^= state >> 29
                if i - start + 1 >= MIN_N:
                    hashes[ngram_count] = state
                    ngram_count += 1
        offsets[row + 1] = ngram_count
    return np.asarray(hashes)[:ngram_count], np.asarray(offsets)
