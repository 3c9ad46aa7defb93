import numpy as np
import pytest

from worel.counting._alias_sampler import AliasSampler

SAMPLE_COUNT = 200_000


@pytest.mark.parametrize("seed", range(5))
def test_sample_frequencies_match_weights(seed):
    rng = np.random.default_rng(seed)
    weights = np.where(rng.random(30) < 0.8, rng.pareto(1, 30), 0)
    samples, _ = AliasSampler(weights).draw_many(seed, SAMPLE_COUNT)
    frequencies = np.bincount(samples, minlength=len(weights)) / SAMPLE_COUNT
    np.testing.assert_allclose(frequencies, weights / weights.sum(), atol=0.005)
    assert not frequencies[weights == 0].any()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([[1.0]], r"one-dimensional, got shape \(1, 1\)"),
        ([], "finite sum, got 0.0"),
        ([1, np.inf], "finite sum, got inf"),
        ([1, np.nan], "finite sum, got nan"),
        ([2, -1], "non-negative, got -1.0"),
    ],
)
def test_sampler_rejects_invalid_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        AliasSampler(weights)
