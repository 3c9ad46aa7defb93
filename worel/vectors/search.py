"""Top-k selection and nearest-neighbour search."""

from collections.abc import Iterable

import numpy as np
from gensim.models import KeyedVectors

from worel.validation import check_integer
from worel.vectors.geometry import MIN_NORM, compute_norms, normalize_rows
from worel.vectors.keyed_vectors import has_norms


def select_top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Return the indices of the `k` largest `scores`, in descending order. Ties go to the lower index."""
    if k <= 0:
        return np.zeros(0, np.intp)
    negated = -scores
    if k >= len(scores):
        return np.argsort(negated, kind="stable")
    threshold = np.partition(negated, k - 1)[k - 1]
    candidates = np.flatnonzero(~(negated > threshold))  # NaN sorts last, and passes this test
    return candidates[np.argsort(negated[candidates], kind="stable")[:k]]


def find_nearest_words(
    wv: KeyedVectors, vector: np.ndarray, topn: int, excluded: Iterable[str]
) -> list[tuple[str, float]]:
    """Return the `topn` keys of `wv` nearest to `vector` with their cosines, without the `excluded` keys."""
    topn, excluded_keys = check_integer("topn", topn), set(excluded)
    norms = wv.norms if has_norms(wv) else compute_norms(wv.vectors)
    cosines = wv.vectors @ normalize_rows(vector).astype(wv.vectors.dtype) / np.maximum(norms, MIN_NORM)
    rows = select_top_k(cosines, topn + len(excluded_keys)).tolist()
    neighbours = [(wv.index_to_key[row], float(cosines[row])) for row in rows]
    return [(key, cosine) for key, cosine in neighbours if key not in excluded_keys][:topn]
