"""Counts keys over a whole corpus exactly. `count_keys` uses less memory, but may evict rare keys."""

from collections.abc import Callable

import numpy as np

from worel.corpus.token_ranges import run_on_token_ranges
from worel.utils.threads import run_parallel

KEYS_PER_BUCKET = 1 << 20  # the approximate number of keys that a thread sorts at once
SAMPLE_STRIDE = 256  # one key in this many is sampled to choose the splitters


def count_exactly(
    extract_keys: Callable[[int, int], np.ndarray], tokens: np.ndarray, *, min_count: int, workers: int
) -> tuple[np.ndarray, np.ndarray]:
    """Count keys by a parallel sample sort, which takes 8 bytes per occurrence.

    Args:
        extract_keys: Returns the int64 keys of the token range (start, stop). Negative keys are ignored.
            It is called from several threads.
        tokens: The encoded corpus.
        min_count: The minimum count of a returned key.
        workers: The number of threads.

    Returns:
        The keys, sorted, and their counts. Both are int64 (n,).
    """
    sorted_runs: list[np.ndarray] = []
    run_on_token_ranges(lambda start, stop: sorted_runs.append(np.sort(extract_keys(start, stop))), tokens, workers)
    sample = np.sort(np.concatenate([run[::SAMPLE_STRIDE] for run in sorted_runs]))
    samples_per_bucket = max(KEYS_PER_BUCKET // SAMPLE_STRIDE, 1)
    # The first splitter is 0, which excludes the negative keys.
    splitters = np.unique(np.append(0, sample[::samples_per_bucket].clip(0)))
    run_offsets = [np.append(run.searchsorted(splitters), len(run)) for run in sorted_runs]
    buckets = range(len(splitters))
    results: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def count_bucket(bucket: int) -> None:
        slices = [
            run[offsets[bucket] : offsets[bucket + 1]] for run, offsets in zip(sorted_runs, run_offsets, strict=True)
        ]
        keys, counts = np.unique(np.concatenate(slices), return_counts=True)
        is_frequent = counts >= min_count
        results[bucket] = keys[is_frequent], counts[is_frequent]

    run_parallel(count_bucket, buckets, workers)
    keys, counts = zip(*(results[bucket] for bucket in buckets), strict=True)
    return np.concatenate(keys), np.concatenate(counts)
