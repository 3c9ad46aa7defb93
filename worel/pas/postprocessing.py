"""Turns a `PasModel`'s two trained tables into vectors that compare well."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from worel.utils.threads import limit_blas_threads, run_on_row_blocks
from worel.vectors.geometry import compute_norms

OUTPUT_WEIGHT = 0.5
NULL_CONJUNCT_NORM = 10  # added to the norm of the conjuncts' sum, so that one or two conjuncts count less
TYPICAL_MAGNITUDE = 0.3  # of a result's elements: a sum of two or three then just starts to saturate tanh


def postprocess_vectors(
    input_vectors: np.ndarray,
    output_vectors: np.ndarray,
    tags: np.ndarray,
    counts: np.ndarray,
    conjunct_weights: csr_array,
    conjunct_share: float,
    workers: int,
) -> np.ndarray:
    """Return the sum of the two tables, each centred by part of speech, with the norms made more uniform.

    Args:
        input_vectors: float32 (words, dimensions).
        output_vectors: The same shape.
        tags: Each word's tag id.
        counts: Each word's count.
        conjunct_weights: Shape (words, words): the weight of each conjunct of a word.
        conjunct_share: The maximum norm of the conjuncts' weighted sum, which is added to the word.
        workers: The number of threads.
    """
    weights = np.sqrt(counts.clip(1), dtype=np.float32)

    def rescale_rows(get_block: Callable[[slice], np.ndarray], mean_norm: float, out: np.ndarray) -> np.ndarray:
        """Replace each norm by its square root, and then scale so that their weighted mean is `mean_norm`."""
        root_norms = np.empty(len(out), np.float32)

        def fill_block(rows: slice) -> None:
            out[rows] = get_block(rows)
            root_norms[rows] = np.sqrt(compute_norms(out[rows]))

        run_on_row_blocks(fill_block, out, workers)
        scales = (mean_norm / np.average(root_norms, weights=weights) / root_norms)[:, None]
        run_on_row_blocks(lambda rows: np.multiply(out[rows], scales[rows], out=out[rows]), out, workers)
        return out

    def centre_by_tag(table: np.ndarray, mean_norm: float) -> np.ndarray:
        is_trained = np.asarray(table.any(axis=1))
        tag_weights = np.where(is_trained & (tags == np.arange(tags.max() + 1)[:, None]), weights, np.float32(0))
        # The extra weight keeps the only word of a tag from becoming zero.
        total_weights = tag_weights.sum(axis=1) + tag_weights.max(axis=1, initial=1)
        with limit_blas_threads():
            means = tag_weights @ table / total_weights[:, None]

        def centre_block(rows: slice) -> np.ndarray:
            return np.where(is_trained[rows, None], table[rows] - means[tags[rows]], table[rows])

        return rescale_rows(centre_block, mean_norm, np.empty(table.shape, np.float32))

    sums, result = centre_by_tag(input_vectors, 1), centre_by_tag(output_vectors, OUTPUT_WEIGHT)
    sums += result

    def smooth_block(rows: slice) -> np.ndarray:
        conjunct_sums = conjunct_weights[rows] @ sums
        scales = conjunct_share / (compute_norms(conjunct_sums) + NULL_CONJUNCT_NORM)
        return np.asarray(sums[rows] + scales[:, None] * conjunct_sums)

    mean_norm = TYPICAL_MAGNITUDE * input_vectors.shape[1] ** 0.5
    return rescale_rows(smooth_block, mean_norm, result)
