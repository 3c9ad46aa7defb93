"""Searches of the whole vocabulary, in blocks, so that memory use is bounded."""

from collections.abc import Sequence

import numpy as np

from worel.evaluation._analogy_search import update_predictions
from worel.vectors.geometry import compute_norms, normalize_rows

DEFAULT_RESTRICT_VOCAB = 300_000  # gensim's default
WORD_BLOCK_SIZE = 1024  # the cosines for one section of analogies then fit in the CPU cache
QUERY_BATCH_SIZE = 128
COSMUL_EPSILON = 1e-6  # gensim's guard against division by zero in 3CosMul


def grade_analogies(
    vectors: np.ndarray,
    canonical_rows: np.ndarray,
    query_rows: np.ndarray,
    answer_questions: np.ndarray,
    answer_rows: np.ndarray,
    *,
    use_cosmul: bool,
) -> np.ndarray:
    """Return, for each question (a, b, c), whether the best word other than a, b and c is an accepted answer.

    3CosAdd maximizes cos(d, b) + cos(d, c) − cos(d, a). 3CosMul is the same sum over the logarithms of cosines
    shifted to [0, 1]. The questions have few distinct words, so each cosine is computed once and not per question.
    The search for a question stops once an incorrect word has outscored all its answers.

    Args:
        vectors: (at least vocab_size, vector_size).
        canonical_rows: int64 (vocab_size,). The row of each word's most frequent variant.
        query_rows: int64 (question_count, 3). The canonical rows of a, b and c.
        answer_questions: int64 (answer_count,). The question that each accepted answer belongs to.
        answer_rows: int64 (answer_count,). The canonical row of each accepted answer.
        use_cosmul: Whether to use 3CosMul instead of 3CosAdd.
    """
    question_count = len(query_rows)
    distinct_rows, query_indices = np.unique(query_rows, return_inverse=True)
    query_indices = query_indices.reshape(-1, 3)
    query_vectors = normalize_rows(np.asarray(vectors[distinct_rows], np.float32))

    last_variant_rows = np.zeros_like(canonical_rows)
    np.maximum.at(last_variant_rows, canonical_rows, np.arange(len(canonical_rows)))
    last_answer_rows = np.zeros(question_count, np.int64)
    np.maximum.at(last_answer_rows, answer_questions, last_variant_rows[answer_rows])

    best_scores = np.full(question_count, -np.inf, np.float32)
    predictions = np.full(question_count, -1, np.int64)
    is_correct = np.zeros(question_count, bool)
    for start in range(0, len(canonical_rows), WORD_BLOCK_SIZE):
        candidate_rows = canonical_rows[start : start + WORD_BLOCK_SIZE]
        candidate_vectors = normalize_rows(np.asarray(vectors[start : start + len(candidate_rows)], np.float32))
        positive_terms, negative_terms = _compute_score_terms(query_vectors @ candidate_vectors.T, use_cosmul)
        active_questions = np.flatnonzero(is_correct | (last_answer_rows >= start))
        update_predictions(
            positive_terms,
            negative_terms,
            candidate_rows,
            query_indices,
            distinct_rows,
            active_questions,
            best_scores,
            predictions,
        )
        is_correct[:] = False
        is_correct[answer_questions[predictions[answer_questions] == answer_rows]] = True
    return is_correct


def rank_words(
    vectors: np.ndarray,
    canonical_rows: np.ndarray,
    queries: np.ndarray,
    target_rows: Sequence[list[int]],
    excluded_rows: Sequence[list[int]],
) -> list[np.ndarray]:
    """Return, for each query vector, the ranks by cosine of its `target_rows`.

    The query's `excluded_rows` are not ranked, and neither is any but the most frequent variant of a word.
    """
    vectors = vectors[: len(canonical_rows)]
    norms = compute_norms(vectors)
    variant_rows = np.flatnonzero(canonical_rows != np.arange(len(canonical_rows)))
    ranks = []
    for start in range(0, len(queries), QUERY_BATCH_SIZE):
        batch_scores = queries[start : start + QUERY_BATCH_SIZE].astype(vectors.dtype) @ vectors.T
        for query_index, scores in enumerate(batch_scores, start):
            scores /= norms
            scores[variant_rows] = -np.inf
            scores[excluded_rows[query_index]] = -np.inf
            ranks.append(compute_ranks(scores, scores[target_rows[query_index]]))
    return ranks


def compute_ranks(scores: np.ndarray, target_scores: np.ndarray) -> np.ndarray:
    """Return the 1-based rank of each target. Ties and NaNs get the worst rank, so constant vectors score lowest."""
    return np.array([len(scores) - np.count_nonzero(scores < target) for target in target_scores])


def _compute_score_terms(cosines: np.ndarray, use_cosmul: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the term that a query word adds to each candidate's score as b or c, and the one it subtracts as a."""
    if not use_cosmul:
        return cosines, cosines
    shifted = np.maximum((1 + cosines) / 2, np.finfo(cosines.dtype).tiny)
    return np.log(shifted), np.log(shifted + COSMUL_EPSILON)
