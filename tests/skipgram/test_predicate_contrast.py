"""Class counts, and the post-processing that uses them."""

import numpy as np
import pytest

from tests.helpers.support import create_small_model, parse_tree
from worel import Objective
from worel.skipgram.predicate_contrast import PredicateContrast
from worel.skipgram.word_classes import WordClass

CORPUS = 30 * [
    parse_tree("rise/0/root/VB fall/1/conj/VERB"),
    parse_tree("salt/0/root/NOUN pepper/1/conj/NN"),
    parse_tree("fall/0/root/NOUN odd/1/dep/OTHER"),
]


@pytest.fixture(scope="module")
def model():
    return create_small_model(CORPUS, objective=Objective(lemma_share=1, subword_share=0, whitening=0))


@pytest.fixture(scope="module")
def statistics(model):
    return model._get_snapshot().structure.phrases


@pytest.fixture(scope="module")
def contrast(model, statistics):
    return PredicateContrast.create(statistics, model.roles.names, len(model.wv))


@pytest.mark.parametrize(
    ("word", "expected"),
    [("fall", {WordClass.NOUN: 30, WordClass.VERB: 30}), ("pepper", {WordClass.NOUN: 30}), ("odd", {})],
)
def test_classes_count_universal_and_penn_tags(model, statistics, word, expected):
    counts = statistics.class_counts[model.wv.get_index(word)]
    assert {word_class: count for word_class, count in enumerate(counts) if count} == expected


@pytest.mark.parametrize(("word", "expected"), [("rise", 0.25), ("fall", 0.675), ("salt", 1.1)])
def test_output_weight_follows_class(model, contrast, word, expected):
    assert contrast.output_weights[model.wv.get_index(word), 0] == pytest.approx(expected)


def test_only_predicates_move_away_from_conjuncts(model, contrast):
    keys = np.array(model.wv.index_to_key)
    rows, columns = contrast.conjuncts.nonzero()
    assert set(zip(keys[rows], keys[columns], strict=True)) == {("rise", "fall"), ("fall", "rise")}


def test_trained_vectors_match_reference(model, contrast):
    inputs, outputs = (vectors - vectors.mean(axis=0) for vectors in (model.input_vectors(), model.syn1neg))
    smoothed = 2 * (inputs + contrast.output_weights * outputs)  # each word is its own lemma
    np.testing.assert_allclose(model.wv.vectors, smoothed - contrast.conjuncts @ smoothed, atol=1e-4)
