"""Post-processing for verbs, adjectives and adverbs, whose topical neighbours are often their opposites."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from worel.skipgram.phrase_statistics import PhraseStatistics
from worel.skipgram.word_classes import PREDICATE_CLASSES, compute_class_probabilities

# The weight of a word's output vector, which holds its topic, relative to 1 for its input vector.
OUTPUT_WEIGHT = 1.1
PREDICATE_OUTPUT_WEIGHT = 0.25
CONJUNCT_WEIGHT = 0.3
NULL_CONJUNCT_PMI = 5  # added to the denominator, so that the mean of a few conjuncts counts less
CONTEXT_EXPONENT = 0.75


class PredicateContrast(NamedTuple):
    """Two linear steps. Neither changes a word that no corpus has tagged as a predicate.

    Attributes:
        output_weights: float32 (vocab_size, 1): the weight of each word's output vector.
        conjuncts: Shape (vocab_size, vocab_size). Its product with the vectors is subtracted from them, so that
            *rise* moves away from *fall*, with which the corpus coordinates it.
    """

    output_weights: np.ndarray
    conjuncts: csr_array

    @classmethod
    def create(cls, phrases: PhraseStatistics, role_names: list[str], vocab_size: int) -> Self:
        """Return the steps for these statistics, which may be empty."""
        if len(phrases.class_counts) != vocab_size:
            return cls(np.ones((vocab_size, 1), np.float32), csr_array((vocab_size, vocab_size), dtype=np.float32))
        predicate_probabilities = compute_class_probabilities(phrases.class_counts)[:, PREDICATE_CLASSES].sum(axis=1)
        output_weights = OUTPUT_WEIGHT + (PREDICATE_OUTPUT_WEIGHT - OUTPUT_WEIGHT) * predicate_probabilities
        pmi = _compute_positive_pmi(phrases.count_conjuncts(role_names, vocab_size))[phrases.lemmas]
        scales = CONJUNCT_WEIGHT * predicate_probabilities / (pmi.sum(axis=1) + NULL_CONJUNCT_PMI)
        return cls(output_weights[:, None], csr_array(diags_array(scales) @ pmi, dtype=np.float32))


def _compute_positive_pmi(counts: csr_array) -> csr_array:
    cells = counts.tocoo()
    row_totals, column_weights = counts.sum(axis=1), counts.sum(axis=0) ** CONTEXT_EXPONENT
    pmi = np.log(cells.data * column_weights.sum() / row_totals[cells.row] / column_weights[cells.col])
    return csr_array((pmi.clip(0), (cells.row, cells.col)), counts.shape)
