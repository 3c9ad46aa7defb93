import numpy as np
import pytest

from worel.phrases._paired_dots import compute_paired_dots


@pytest.mark.parametrize("vector_size", [0, 1, 16, 37])
def test_paired_dots_match_numpy(vector_size):
    rng = np.random.default_rng(vector_size)
    left, right = (rng.standard_normal((row_count, vector_size), np.float32) for row_count in (3, 5))
    dots = compute_paired_dots(left, np.array([2, 0, -1, 3, 0]), right, np.array([4, 1, 0, 0, 5]))
    np.testing.assert_allclose(dots, [left[2] @ right[4], left[0] @ right[1], 0, 0, 0], atol=1e-5)


@pytest.mark.parametrize(
    ("column_count", "pair_count", "message"), [(3, 1, "2 columns, but right has 3"), (2, 4, "right_rows has 4")]
)
def test_paired_dots_reject_mismatched_shapes(column_count, pair_count, message):
    left, right = np.ones((1, 2), np.float32), np.ones((1, column_count), np.float32)
    with pytest.raises(ValueError, match=message):
        compute_paired_dots(left, np.zeros(1, np.int64), right, np.zeros(pair_count, np.int64))
