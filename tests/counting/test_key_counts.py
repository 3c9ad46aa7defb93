"""Checks multithreaded key counting against `collections.Counter`."""

from collections import Counter
from functools import partial

import numpy as np
import pytest

from worel.counting.exact_counts import count_exactly
from worel.counting.key_counts import count_keys, select_most_frequent


@pytest.mark.parametrize("workers", [1, 5])
@pytest.mark.parametrize("count", [partial(count_keys, vocab_size=1), count_exactly], ids=["bounded", "exact"])
def test_counts_match_counter(count, workers, monkeypatch):
    monkeypatch.setattr("worel.corpus.token_ranges.RANGE_TOKENS", 3001)
    monkeypatch.setattr("worel.counting.exact_counts.KEYS_PER_BUCKET", 5000)
    keys = np.random.default_rng(0).zipf(1.2, 300_000) - 2  # -1 must be ignored
    expected = {key: frequency for key, frequency in Counter(keys[keys >= 0].tolist()).items() if frequency >= 2}
    result = count(lambda start, stop: keys[start:stop], keys, min_count=2, workers=workers)
    assert dict(zip(*result, strict=True)) == expected


@pytest.mark.parametrize("limit", [1, 17, 500])
def test_select_most_frequent_breaks_ties_by_key(limit):
    rng = np.random.default_rng(limit)
    keys, counts = rng.permutation(200), rng.integers(1, 5, 200)
    expected = sorted(keys[np.lexsort((keys, -counts))[:limit]])
    assert keys[select_most_frequent(keys, counts, limit)].tolist() == expected
