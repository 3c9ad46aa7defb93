"""L2 norms and cosines, of a vector or of each row of a table."""

from collections.abc import Sequence

import numpy as np

MIN_NORM = 1e-20


def compute_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the L2 norms, at least `MIN_NORM` so that they can divide. `np.linalg.norm` would copy the table."""
    return np.maximum(np.sqrt(np.vecdot(vectors, vectors)), MIN_NORM)


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    """Return a copy with unit L2 norms. Zero rows stay zero."""
    vectors = np.asarray(vectors, np.result_type(vectors, np.float32))
    return vectors / compute_norms(vectors)[..., None]


def compute_cosines(first: Sequence[np.ndarray] | np.ndarray, second: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Return the cosine between each row of `first` and the same row of `second`."""
    if not len(first):
        return np.empty(0)
    return np.vecdot(normalize_rows(np.array(first)), normalize_rows(np.array(second)))
