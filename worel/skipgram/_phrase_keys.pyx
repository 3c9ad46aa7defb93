"""Extracts the keys of a corpus's phrases (role, head, dependent), and samples their context words."""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t

import numpy as np

from worel.corpus._corpus_view cimport CorpusView, Word, allocate_word_buffer
from worel.corpus.token cimport MAX_WORDS
from worel.counting._alias_sampler cimport draw_bernoulli, draw_integer
from worel.counting._hash_table cimport KeyTable, find_slot, prefetch_slot
from worel.simd.allocation cimport allocate
from worel.simd.prefetch cimport prefetch_read

cdef extern from *:
    """
    #define fetch_and_add(counter, increment) __atomic_fetch_add(counter, increment, __ATOMIC_RELAXED)
    """
    int64_t fetch_and_add(int64_t* counter, int64_t increment) noexcept nogil  # atomic; returns the previous value

cpdef enum:
    ROW_BITS = 24  # a key is (role, head, dependent), with this many bits per word row

cdef enum:
    WINDOW_SIZE = 6  # tokens on each side of the head

cdef struct ReservoirState:
    int64_t occurrence_count
    int64_t seen_context_count
    int64_t start  # the phrase's reservoir is contexts[start:end]
    int64_t end


cdef inline int64_t make_phrase_key(const Word* words, Py_ssize_t dependent_index) noexcept nogil:
    """Return the key of the phrase with this dependent, or -1 if it has no head, or a row is unknown or too large."""
    cdef const Word* word = &words[dependent_index]
    if word.head < 0 or word.role < 0:
        return -1
    cdef int64_t head_row = words[word.head].row, dependent_row = word.row
    if head_row < 0 or dependent_row < 0 or (head_row | dependent_row) >> ROW_BITS:
        return -1
    return (<int64_t>word.role << ROW_BITS | head_row) << ROW_BITS | dependent_row


def extract_phrase_keys(CorpusView sentences not None, Py_ssize_t start, Py_ssize_t stop):
    """Extract the phrases of the sentences that start in the token range [start, stop).

    Returns:
        Their int64 (n,) keys, and a bool (n,) array that is True where the head follows the dependent.
    """
    cdef Py_ssize_t length, i, key_count = 0
    cdef Word[::1] words = allocate_word_buffer()
    start, stop = sentences.find_sentence_start(start), min(stop, sentences.size)
    cdef int64_t[::1] keys = np.empty(max(stop - start, 0) + MAX_WORDS, np.int64)
    cdef uint8_t[::1] is_head_final = np.empty(keys.shape[0], np.uint8)
    with nogil:
        while start < stop:
            length = sentences.read(start, &words[0])
            start += length
            for i in range(length):
                keys[key_count], is_head_final[key_count] = make_phrase_key(&words[0], i), words[i].head > i
                key_count += keys[key_count] >= 0  # branchless append
    return np.asarray(keys)[:key_count], np.asarray(is_head_final)[:key_count].view(bool)


def sample_contexts(
    CorpusView sentences not None, Py_ssize_t start, Py_ssize_t stop, KeyTable phrase_table not None,
    const float[::1] keep_probabilities, int64_t[:, ::1] reservoirs, int32_t[::1] contexts,
):
    """Reservoir-sample each phrase's context words from the sentences that start in [start, stop).

    Threads may share `reservoirs` and `contexts`.

    Args:
        sentences: The corpus.
        start: The first token offset. It also seeds the random state.
        stop: The end token offset.
        phrase_table: The keys of the phrases to sample for.
        keep_probabilities: float32 (vocab_size,) probabilities that subsampling retains a context word.
        reservoirs: int64 (phrase_table.size, 4), one `ReservoirState` per phrase. It is updated in place.
        contexts: int32 (n,) word rows: all the reservoirs. It is updated in place.

    Raises:
        ValueError: If an array has the wrong shape.
    """
    cdef Py_ssize_t length, i, row, field_count = sizeof(ReservoirState) // sizeof(int64_t)
    cdef int64_t key
    cdef uint64_t random_state = start
    if keep_probabilities.shape[0] != sentences.word_count:
        raise ValueError(
            f"keep_probabilities has {keep_probabilities.shape[0]} entries, expected {sentences.word_count}"
        )
    if reservoirs.shape[0] != phrase_table.size or reservoirs.shape[1] != field_count:
        raise ValueError(
            f"reservoirs has shape ({reservoirs.shape[0]}, {reservoirs.shape[1]}), "
            f"expected ({phrase_table.size}, {field_count})"
        )
    cdef list buffers = []
    cdef Word* words = <Word*>allocate(buffers, MAX_WORDS, sizeof(Word))
    cdef bint* is_retained = <bint*>allocate(buffers, MAX_WORDS, sizeof(bint))
    cdef int32_t* phrase_indices = <int32_t*>allocate(buffers, MAX_WORDS, sizeof(int32_t))  # by dependent, or -1
    cdef ReservoirState* reservoir
    with nogil:
        start = sentences.find_sentence_start(start)
        while start < min(stop, sentences.size):
            length = sentences.read(start, words)
            start += length
            # Each of the three loops prefetches for the next.
            for i in range(length):
                row = words[i].row
                is_retained[i] = row >= 0 and draw_bernoulli(&random_state, keep_probabilities[row])
                prefetch_slot(phrase_table, make_phrase_key(words, i))
            for i in range(length):
                key = make_phrase_key(words, i)
                phrase_indices[i] = find_slot(phrase_table, key).value - 1 if key >= 0 else -1
                if phrase_indices[i] >= 0:
                    prefetch_read(&reservoirs[phrase_indices[i], 0])
            for i in range(length):
                if phrase_indices[i] >= 0:
                    reservoir = <ReservoirState*>&reservoirs[phrase_indices[i], 0]
                    update_reservoir(words, is_retained, length, i, reservoir, contexts, &random_state)


cdef inline void update_reservoir(
    const Word* words, const bint* is_retained, Py_ssize_t length, Py_ssize_t dependent, ReservoirState* reservoir,
    int32_t[::1] contexts, uint64_t* random_state,
) noexcept nogil:
    """Add the retained words in the window of one phrase occurrence to its reservoir sample."""
    cdef int32_t rows[2 * WINDOW_SIZE + 1]
    cdef Py_ssize_t i, row_count = 0, head = words[dependent].head
    cdef int64_t seen_count, index
    for i in range(max(head - WINDOW_SIZE, 0), min(head + WINDOW_SIZE + 1, length)):
        rows[row_count] = words[i].row
        row_count += is_retained[i] & (i != head) & (i != dependent)  # branchless append
    fetch_and_add(&reservoir.occurrence_count, 1)
    seen_count = fetch_and_add(&reservoir.seen_context_count, row_count)
    for i in range(row_count):
        index = reservoir.start + seen_count + i
        if index >= reservoir.end:
            index = reservoir.start + draw_integer(random_state, min(seen_count + i + 1, INT32_MAX))
        if 0 <= index < min(reservoir.end, contexts.shape[0]):
            contexts[index] = rows[i]
