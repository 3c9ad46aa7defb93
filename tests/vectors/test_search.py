"""Top-k selection, nearest-neighbor search, and the lookup of query words."""

import numpy as np
import pytest
from gensim.models import KeyedVectors

from worel.vectors.search import find_nearest_words, select_top_k
from worel.vectors.word_lookup import WordLookup, format_suggestions


@pytest.fixture
def wv():
    wv = KeyedVectors(8)
    wv.add_vectors([f"word{row}" for row in range(50)], np.random.default_rng(0).normal(size=(50, 8)))
    return wv


@pytest.mark.parametrize("k", [0, 1, 7, 99, 100, 10**12])
@pytest.mark.parametrize("distinct_count", [1, 5, 10**6])
def test_select_top_k_matches_stable_sort(k, distinct_count):
    scores = np.random.default_rng(0).integers(distinct_count, size=100).astype(np.float32)
    expected = sorted(range(100), key=lambda index: -scores[index])[:k]
    assert select_top_k(scores, k).tolist() == expected


@pytest.mark.parametrize("k", [1, 3, 4, 5])
def test_select_top_k_ranks_nan_last(k):
    scores = np.array([np.nan, -np.inf, 1, np.nan, np.inf])
    assert select_top_k(scores, k).tolist() == [4, 2, 1, 0, 3][:k]


def test_select_top_k_accepts_empty_scores():
    assert select_top_k(np.zeros(0), 3).tolist() == []


@pytest.mark.parametrize("topn", [0, 5, 5.0, 1000])
def test_find_nearest_words_matches_gensim(wv, topn):
    results = find_nearest_words(wv, 3 * wv["word7"], topn, ["word7", "unknown"])
    expected = wv.most_similar("word7", topn=int(topn))
    assert [word for word, _ in results] == [word for word, _ in expected]
    assert dict(results) == pytest.approx(dict(expected), abs=1e-6)


def test_zero_vector_has_cosine_zero(wv):
    wv.vectors[3] = 0
    wv.fill_norms()
    assert dict(find_nearest_words(wv, np.ones(8), 50, []))["word3"] == 0


def test_find_nearest_words_ignores_norms_of_smaller_vocabulary(wv):
    wv.fill_norms()
    wv.add_vectors(["added"], np.ones((1, 8)))
    assert find_nearest_words(wv, np.ones(8), 1, []) == [("added", pytest.approx(1))]


@pytest.mark.parametrize("topn", [-1, 2.5, None])
def test_find_nearest_words_rejects_invalid_topn(wv, topn):
    with pytest.raises(ValueError, match="topn"):
        find_nearest_words(wv, np.ones(8), topn, [])


@pytest.mark.parametrize(
    ("word", "lowercase", "expected"),
    [
        ("soup", False, 0),
        ("Soup", False, -1),
        ("Soup", True, 0),
        ("Paris", True, 1),
        ("caf\u00e9", False, 2),
        ("CAF\u00c9", True, 2),
        ("nai\u0308ve", False, 3),
        ("na\u00efve", False, 4),
    ],
    ids=ascii,
)
def test_lookup_prefers_exact_key_to_normalized_key(word, lowercase, expected):
    keys = ["soup", "Paris", "cafe\u0301", "nai\u0308ve", "na\u00efve"]
    lookup = WordLookup({key: row for row, key in enumerate(keys)}, lowercase, min_count=5)
    assert lookup.find_row(word) == expected


def test_unknown_word_error_names_min_count_and_similar_keys():
    with pytest.raises(KeyError, match=r"'sopu'.*min_count=7.*Did you mean 'soup'\?"):
        WordLookup({"soup": 0, "salad": 1, 3: 2}, False, min_count=7).get_row("sopu")


def test_format_suggestions_is_empty_without_similar_names():
    assert format_suggestions("xyz", ["soup"]) == ""
