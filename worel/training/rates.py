"""Subsampling probabilities, the negative-sampling distribution and per-row learning rates."""

import numpy as np

REFERENCE_COUNT = 2000  # a row with this many updates per epoch learns at `alpha` itself
MAX_RATE_FACTOR = 6
MIN_SAMPLE_THRESHOLD = 2  # a count. In a tiny corpus, `sample` alone would drop nearly every word


def compute_keep_probabilities(counts: np.ndarray, total_count: float, sample: float | None) -> np.ndarray:
    """Return word2vec's subsampling probabilities. As in gensim, a `sample` of 1 or more is an absolute count."""
    if not sample:
        return np.ones(len(counts), np.float32)
    threshold = max(sample * total_count, MIN_SAMPLE_THRESHOLD) if sample < 1 else int(sample * (3 + 5**0.5) / 2)
    return np.minimum(np.sqrt(threshold / counts) + threshold / counts, 1).astype(np.float32)


def compute_noise_weights(counts: np.ndarray, exponent: float, total_weight: float) -> np.ndarray:
    """Return `counts ** exponent`, scaled to sum to `total_weight`. A count of 0 has the weight 0."""
    weights = np.power(counts, float(exponent), where=counts > 0, out=np.zeros(len(counts)))
    if not weights.any():
        return weights
    return weights * (total_weight / weights.sum())


def compute_row_rates(counts: np.ndarray, rare_boost: float) -> np.ndarray:
    """Return factors on `alpha` that are larger for rarer rows. Unlike AdaGrad, this needs no state."""
    return np.minimum((counts / REFERENCE_COUNT) ** -rare_boost, MAX_RATE_FACTOR).astype(np.float32)
