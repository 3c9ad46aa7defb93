"""Checks the character n-gram index against Python sets of n-grams."""

import numpy as np
import pytest

from worel.vectors.subword_index import SubwordIndex

WORDS = ["banana", "bandana", "cabana", "a", "", "naïve", "naïveté"]


def extract_ngrams(word):
    text = f"<{word}>"
    return {text[start : start + n] for n in range(3, 7) for start in range(len(text) - n + 1)}


@pytest.mark.parametrize("min_word_frequency", [1, 2])
def test_index_groups_words_by_ngram(min_word_frequency):
    word_ngrams = [extract_ngrams(word) for word in WORDS]
    groups = [[row for row, ngrams in enumerate(word_ngrams) if ngram in ngrams] for ngram in set().union(*word_ngrams)]
    expected = sorted(group for group in groups if len(group) >= min_word_frequency)
    means = SubwordIndex(WORDS, min_word_frequency).averaging_matrix.toarray()
    assert sorted(np.flatnonzero(row).tolist() for row in means) == expected
    np.testing.assert_allclose(means.sum(axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize("min_word_frequency", [1, 2])
def test_ngram_weights_are_inverse_square_roots_of_word_frequency(min_word_frequency):
    index = SubwordIndex(WORDS, min_word_frequency)
    is_member = index.averaging_matrix.toarray() > 0
    weights = is_member.T / np.sqrt(is_member.sum(axis=1))
    expected = weights / weights.sum(axis=1, keepdims=True).clip(1e-9)
    np.testing.assert_allclose(index.compute_word_weights().toarray(), expected, rtol=1e-5)
