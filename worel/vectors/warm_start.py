"""Maps supplied word vectors, of any scale, to input vectors that negative sampling can train."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from worel.validation import check_number
from worel.vectors.geometry import compute_norms

INPUT_NORM = 5  # about that of a trained input vector
# Scores must be negative on average, so all input vectors need a common component that the output vectors can oppose.
COMMON_NORM = 2


@dataclass(frozen=True, eq=False)
class InputTransform:
    """An input vector is `scale * word vector + bias`."""

    scale: float
    bias: np.ndarray

    def __post_init__(self) -> None:
        check_number("the warm start's scale", self.scale, 1e-30)
        if self.bias.ndim != 1 or self.bias.dtype != np.float32:
            raise ValueError(f"the warm start's bias is {self.bias.dtype} of shape {self.bias.shape}, not a vector")

    @classmethod
    def fit(cls, vectors: np.ndarray, weights: np.ndarray) -> Self:
        """Return the transform for the supplied `vectors`, whose words have these frequency `weights`."""
        mean = np.average(vectors, axis=0, weights=weights)
        centred = vectors - mean
        mean_norm = np.average(compute_norms(centred), weights=weights)
        # Between equal vectors there is only rounding error, which must not be scaled up.
        is_varied = mean_norm > max(1e-6 * float(np.linalg.norm(mean)), 1e-30)
        scale = INPUT_NORM / mean_norm if is_varied else 1
        # The common component takes the direction that the vectors use least.
        _, directions = np.linalg.eigh(centred.T @ (centred * weights[:, None]))
        return cls(float(scale), (COMMON_NORM * directions[:, 0] - scale * mean).astype(np.float32))

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """Turn word vectors into input vectors, in place."""
        vectors *= self.scale
        vectors += self.bias
        return vectors
