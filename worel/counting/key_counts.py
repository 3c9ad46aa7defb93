"""Counts keys over a whole corpus, in bounded memory."""

from collections.abc import Callable

import numpy as np

from worel.corpus.token_ranges import run_on_token_ranges
from worel.counting._hash_table import KeyCounter

CAPACITY_PER_WORD = 24  # memory is proportional to the vocabulary size, and not to the corpus size
MIN_CAPACITY = 1_000_000
MAX_KEYS_PER_TOKEN = 2


def count_keys(
    extract_keys: Callable[[int, int], np.ndarray], tokens: np.ndarray, *, vocab_size: int, min_count: int, workers: int
) -> tuple[np.ndarray, np.ndarray]:
    """Count keys in a hash table that evicts the least frequent ones when it is full.

    Args:
        extract_keys: Returns the int64 keys of the token range (start, stop). Negative keys are ignored.
            It is called from several threads.
        tokens: The encoded corpus.
        vocab_size: The vocabulary size, which sets the table's capacity.
        min_count: The minimum count of a returned key.
        workers: The number of threads.

    Returns:
        The keys, unordered, and their counts. Both are int64 (n,).
    """
    capacity = min(MAX_KEYS_PER_TOKEN * len(tokens), max(CAPACITY_PER_WORD * vocab_size, MIN_CAPACITY))
    counter = KeyCounter(capacity)
    run_on_token_ranges(lambda start, stop: counter.add(extract_keys(start, stop)), tokens, workers)
    return counter.items(min_count)


def select_most_frequent(keys: np.ndarray, counts: np.ndarray, limit: int) -> np.ndarray:
    """Return the indices of the `limit` most frequent keys, sorted by key. Ties go to the smaller key."""
    threshold = np.partition(counts, -limit)[-limit] if len(keys) > limit else 0
    above = np.flatnonzero(counts > threshold)
    tied = np.flatnonzero(counts == threshold)
    selected = np.append(above, tied[np.argsort(keys[tied])[: limit - len(above)]])
    return selected[np.argsort(keys[selected])]
