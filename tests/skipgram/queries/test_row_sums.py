"""The kernels of the phrase queries, against NumPy."""

import numpy as np
import pytest

from worel.skipgram.queries._row_sums import add_softmax_mean, compute_mean_direction, compute_row_cosines
from worel.vectors.geometry import normalize_rows

ROWS = np.array([3, -1, 0, 7, 3, 5, 1], np.int32)


@pytest.fixture(params=[1, 16, 37])
def vectors(request):
    return np.random.default_rng(0).normal(0.3, 1, (8, request.param)).astype(np.float32)


def test_row_cosines_match_numpy(vectors):
    expected = np.where(ROWS < 0, 0, normalize_rows(vectors[ROWS]) @ normalize_rows(vectors[2]))
    np.testing.assert_allclose(compute_row_cosines(vectors, ROWS, vectors[2]), expected, atol=1e-5)


def test_softmax_mean_matches_numpy(vectors):
    total, counts = vectors[4].copy(), np.arange(1, 8, dtype=np.float32)
    add_softmax_mean(total, 0.7, vectors, ROWS, counts, vectors[2], 0, 5)
    directions = normalize_rows(vectors[ROWS])
    weights = counts * np.exp(8 * (directions @ normalize_rows(vectors[2]) - 0.3)) * ~np.isin(ROWS, [-1, 0, 5])
    np.testing.assert_allclose(total, vectors[4] + 0.7 * weights @ directions / (weights.sum() + 1), atol=1e-5)


def test_mean_direction_matches_numpy(vectors):
    direction, row_count = compute_mean_direction(vectors, ROWS, 0, 5)
    assert row_count == 4
    np.testing.assert_allclose(direction, normalize_rows(normalize_rows(vectors[[3, 7, 3, 1]]).sum(axis=0)), atol=1e-5)


def test_row_outside_table_is_rejected(vectors):
    with pytest.raises(ValueError, match="row 7 is outside"):
        compute_row_cosines(vectors[:7], ROWS, vectors[0])
