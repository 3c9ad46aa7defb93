"""The last step of training: each word is smoothed with its lemma and its character n-grams, and whitened."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from worel.skipgram.objective import Objective
from worel.skipgram.predicate_contrast import PredicateContrast
from worel.utils.threads import limit_blas_threads, run_interruptibly, run_on_row_blocks, run_parallel
from worel.vectors.search import select_top_k
from worel.vectors.subword_index import SubwordIndex
from worel.vectors.word_tables import Rows

FREQUENT_WORD_COUNT = 30_000  # the mean and the covariance come from these, since rare words' vectors are noisy
COLUMNS_PER_BLOCK = 16  # bounds the memory for n-gram vectors, and the latency of Ctrl-C
MAX_THREADS = 8  # each thread holds the n-gram vectors of its block
SUBWORD_SCALE = 1.75  # n-grams smooth only the input vectors, which are about half of the word vectors
MIN_RELATIVE_VARIANCE = 0.1  # keeps whitening from amplifying directions that hold only noise


class Smoothing(NamedTuple):
    """A sparse linear map in two factors: from words to the means of their groups, and back."""

    to_words: csr_array
    to_groups: csr_array

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return np.asarray(self.to_words @ (self.to_groups @ vectors))


def postprocess_vectors(
    get_raw_vectors: Callable[[Rows, slice], np.ndarray],
    output_vectors: np.ndarray,
    words: list[str],
    counts: np.ndarray,
    lemma_counts: csr_array,
    contrast: PredicateContrast,
    objective: Objective,
    workers: int,
) -> np.ndarray:
    """Return the post-processed vectors. They depend only on the raw ones, so the step can be repeated.

    Args:
        get_raw_vectors: Returns a copy of these rows and columns of the vectors, as the kernel left them.
        output_vectors: Their part of the raw vectors.
        words: The word of each row.
        counts: How often each word has occurred in training.
        lemma_counts: How often each word has each lemma.
        contrast: The steps for verbs, adjectives and adverbs.
        objective: Gives the strength of each step.
        workers: The number of threads.
    """
    is_trained, counts = counts > 0, counts.clip(1)
    frequent_rows = select_top_k(
        np.where(is_trained, counts, 0), min(FREQUENT_WORD_COUNT, max(int(is_trained.sum()), 1))
    )
    whitening_matrix = None
    if objective.whitening:
        sample = get_raw_vectors(frequent_rows, slice(None))
        whitening_matrix = run_interruptibly(lambda: _compute_whitening_matrix(sample, objective.whitening))
    lemma_smoothing = subword_smoothing = None
    if objective.lemma_share:
        lemma_smoothing = _create_lemma_smoothing(lemma_counts, counts, objective.lemma_share)
    if objective.subword_share:
        subword_smoothing = _create_subword_smoothing(words, SUBWORD_SCALE * objective.subword_share)
    # A word from a vocabulary update starts as a mixture of trained words, with their output vectors and common part.
    has_common_part = is_trained.copy()
    has_common_part[~is_trained] = output_vectors[~is_trained].any(axis=1)
    result = np.empty(output_vectors.shape, np.float32)

    def centre(vectors: np.ndarray) -> np.ndarray:
        """A random initial vector lacks the common part, and so stays as it is."""
        return np.subtract(vectors, vectors[frequent_rows].mean(axis=0), out=vectors, where=has_common_part[:, None])

    def smooth_columns(start: int) -> None:
        columns = slice(start, start + COLUMNS_PER_BLOCK)
        outputs = centre(np.array(output_vectors[:, columns]))
        inputs = centre(get_raw_vectors(slice(None), columns)) - outputs
        smoothed = inputs + contrast.output_weights * outputs
        if lemma_smoothing is not None:
            smoothed += lemma_smoothing.apply(smoothed)
        if subword_smoothing is not None:
            smoothed += subword_smoothing.apply(inputs)
        result[:, columns] = smoothed - contrast.conjuncts @ smoothed

    run_parallel(smooth_columns, range(0, np.size(result, 1), COLUMNS_PER_BLOCK), min(workers, MAX_THREADS))
    if whitening_matrix is not None:
        with limit_blas_threads():
            run_on_row_blocks(lambda rows: np.copyto(result[rows], result[rows] @ whitening_matrix), result, workers)
    return result


def _create_lemma_smoothing(lemma_counts: csr_array, counts: np.ndarray, weight: float) -> Smoothing:
    lemma_probabilities = csr_array(lemma_counts / np.maximum(lemma_counts.sum(axis=1), 1)[:, None])
    form_weights = csr_array(lemma_probabilities.T * np.sqrt(counts, dtype=np.float32))
    return Smoothing(lemma_probabilities * weight, csr_array(form_weights / form_weights.sum(axis=1)[:, None]))


def _create_subword_smoothing(words: list[str], weight: float) -> Smoothing:
    subwords = SubwordIndex(words, min_word_frequency=2)
    return Smoothing(subwords.compute_word_weights() * weight, subwords.averaging_matrix)


def _compute_whitening_matrix(vectors: np.ndarray, strength: float) -> np.ndarray:
    """The matrix is symmetric, so that each dimension stays the one that the gates were learned for."""
    vectors -= vectors.mean(axis=0)
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-12)[:, None]
    variances, directions = np.linalg.eigh((vectors.T @ vectors).astype(np.float64))
    variances = np.maximum(variances / max(variances.mean(), 1e-30), MIN_RELATIVE_VARIANCE)
    return np.asarray((directions * variances ** (-strength / 2)) @ directions.T, np.float32)
