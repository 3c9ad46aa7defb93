"""The int64 keys of dependency contexts (Levy and Goldberg 2014), such as "object of *eat*"."""

import numpy as np

from worel.corpus._corpus_view cimport CorpusView, allocate_word_buffer
from worel.corpus.token cimport MAX_WORDS


def split_keys(keys):
    """Unpack int64 (n,) keys into four int64 (n,) arrays.

    Returns:
        The role row, the preposition row, whether the context word is the head (0 or 1), and its row.
        Exactly one of the role row and the preposition row is -1.
    """
    label = keys >> (WORD_ROW_BITS + 1)
    role = np.where(label < MAX_ROLES, label, -1)
    marker = np.maximum(label - MAX_ROLES, -1)
    is_head = (keys >> WORD_ROW_BITS) & 1
    word = keys & ((<int64_t>1 << WORD_ROW_BITS) - 1)
    return role, marker, is_head, word


def join_keys(role, marker, is_head, word):
    """Pack four (n,) arrays into int64 (n,) keys. It is the inverse of `split_keys`."""
    label = np.where(marker < 0, role, MAX_ROLES + marker).astype(np.int64)
    return (2 * label + is_head) << WORD_ROW_BITS | word


def extract_context_keys(CorpusView sentences not None, Py_ssize_t start, Py_ssize_t stop):
    """Return int64 (n,) keys, two per in-vocabulary arc, for the sentences that start in [start, stop)."""
    cdef Py_ssize_t length, i, key_count = 0
    cdef Word[::1] words = allocate_word_buffer()
    cdef const Word* word
    start, stop = sentences.find_sentence_start(start), min(stop, sentences.size)
    cdef int64_t[::1] keys = np.empty(2 * (max(stop - start, 0) + MAX_WORDS), np.int64)
    with nogil:
        while start < stop:
            length = sentences.read(start, &words[0])
            start += length
            for i in range(length):
                word = &words[i]
                if (word.head | word.role | word.row) >= 0 and words[word.head].row >= 0:  # none is -1
                    keys[key_count] = make_context_key(word, word.row, False)
                    keys[key_count + 1] = make_context_key(word, words[word.head].row, True)
                    key_count += 2
    return np.asarray(keys)[:key_count]
