"""Vectors from character n-grams. An n-gram's vector is the mean of the words that contain it, so none is stored."""

import numpy as np
from scipy.sparse import csr_array

from worel.vectors._ngrams import compute_ngram_hashes


class SubwordIndex:
    """Which words of a vocabulary contain which character n-grams, of 3 to 6 characters.

    Attributes:
        hashes: The n-grams' hashes, sorted.
        word_frequencies: For each n-gram, the number of words that contain it.
        averaging_matrix: Shape (n-grams, words). Multiplied by the word vectors, it gives the n-gram vectors.
    """

    def __init__(self, words: list[str], min_word_frequency: int = 1) -> None:
        hashes, offsets = compute_ngram_hashes(words)
        # The word's row replaces each hash's low bits, so that one sort groups by n-gram and by word.
        self._row_bits = np.uint64(len(words).bit_length())
        pairs = hashes >> self._row_bits << self._row_bits
        pairs |= np.repeat(np.arange(len(words), dtype=np.uint64), np.diff(offsets))
        pairs.sort()
        pairs = pairs[_mark_run_starts(pairs)]
        hashes = pairs >> self._row_bits
        run_starts = np.flatnonzero(_mark_run_starts(hashes))
        frequencies = np.diff(run_starts, append=len(pairs))
        is_retained = frequencies >= min_word_frequency
        rows = (pairs ^ hashes << self._row_bits)[np.repeat(is_retained, frequencies)].astype(np.int32)
        self.hashes, self.word_frequencies = hashes[run_starts[is_retained]], frequencies[is_retained]
        row_offsets = np.append(0, np.cumsum(self.word_frequencies)).astype(np.int32)
        weights = np.repeat(1 / self.word_frequencies.astype(np.float32), self.word_frequencies)
        self.averaging_matrix = csr_array((weights, rows, row_offsets), (len(self.hashes), len(words)))

    def compute_word_weights(self) -> csr_array:
        """Return the weights, of shape (words, n-grams), that average each word's n-grams. Rare ones weigh more."""
        weights = csr_array(self.averaging_matrix.T)
        np.sqrt(weights.data, out=weights.data)
        weights.data /= np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
        return weights

    def infer_vectors(self, words: list[str], vectors: np.ndarray, max_word_frequency: float = np.inf) -> np.ndarray:
        """Return a vector for each of `words`, which is zero if the word shares no n-gram with the vocabulary.

        Args:
            words: Any words.
            vectors: The vocabulary's vectors.
            max_word_frequency: N-grams that more words contain are ignored.
        """
        return np.asarray(self.compute_mixing_matrix(words, max_word_frequency) @ vectors, np.float32)

    def compute_coverage(self, words: list[str]) -> np.ndarray:
        """Return, for each of `words`, the fraction of its n-grams that the vocabulary has."""
        hashes, offsets = compute_ngram_hashes(words)
        ngram_counts = np.diff(offsets)
        is_known = np.isin(hashes >> self._row_bits, self.hashes)
        return np.bincount(np.repeat(np.arange(len(words)), ngram_counts), is_known, len(words)) / ngram_counts.clip(1)

    def compute_mixing_matrix(self, words: list[str], max_word_frequency: float = np.inf) -> csr_array:
        """Return the weights of `infer_vectors`, of shape (len(words), vocabulary size). A row sums to 1 or 0."""
        hashes, offsets = compute_ngram_hashes(words)
        order = np.argsort(hashes)  # the binary search is faster on sorted input
        rows = np.repeat(np.arange(len(words)), np.diff(offsets))[order]
        hashes = hashes[order] >> self._row_bits
        columns = np.searchsorted(self.hashes, hashes)
        matches = np.flatnonzero(columns < len(self.hashes))
        is_known = self.hashes[columns[matches]] == hashes[matches]
        matches = matches[is_known & (self.word_frequencies[columns[matches]] <= max_word_frequency)]
        rows, columns = np.divmod(np.unique(rows[matches] * len(self.hashes) + columns[matches]), len(self.hashes))
        weights = self.word_frequencies[columns] ** -0.5
        weights = (weights / np.bincount(rows, weights)[rows]).astype(np.float32)
        mixing_matrix = csr_array((weights, (rows, np.arange(len(rows)))), (len(words), len(rows)))
        return csr_array((mixing_matrix @ self.averaging_matrix[columns]).astype(np.float32))


def _mark_run_starts(sorted_values: np.ndarray) -> np.ndarray:
    return np.append(True, sorted_values[1:] != sorted_values[:-1])[: len(sorted_values)]
