"""The gate between a verb and its arguments, in a model and in its phrase index."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
from scipy.special import expit

from tests.helpers.support import TESTS_DIRECTORY, compute_cosine
from worel import PasModel, PhraseIndex, storage

SETTINGS = {"vector_size": 24, "workers": 1, "sample": 0}
TRIPLE = ["chef", "bake", "bread"]
OLD_FILES = TESTS_DIRECTORY / "data" / "format-1"


@pytest.fixture(scope="module")
def model(sentences):
    """Tests must not modify it."""
    return PasModel(sentences, **SETTINGS)


@pytest.fixture(scope="module")
def index(model, sentences):
    return model.phrase_index(sentences, min_count=1)


def compose_reference(model, words, score):
    weights = model.weights.for_composition[2]
    subject, verb, direct_object = (0 if word is None else model.wv[word] for word in words)
    argument_weight = 2 * expit(model.objective.verb_gate * score)
    arguments = weights[0] * subject + weights[2].mean() * direct_object
    return np.tanh(argument_weight * arguments + (2 - argument_weight) * weights[1].mean() * verb)


@pytest.mark.parametrize("words", [TRIPLE, TRIPLE[::-1], ["chef", "arrest", "bread"], [None, "bake", "bread"]])
def test_phrase_matches_reference(model, words):
    rows = model.rows_of(words, "verb_arg12")
    inputs = model.input_vectors(rows) * (rows >= 0)[:, None]
    weights = model.weights.for_prediction[2, 1]
    score = np.tanh(weights[0] * inputs[0] + weights[2] * inputs[2]) @ model.syn1neg[rows[1]]
    np.testing.assert_allclose(model.phrase(words, "verb_arg12"), compose_reference(model, words, score), atol=1e-5)


def test_noun_in_verb_slot_has_score_zero(model):
    words = ["chef", "cake", "bread"]
    np.testing.assert_allclose(model.phrase(words, "verb_arg12"), compose_reference(model, words, 0), atol=1e-5)


@pytest.mark.parametrize("second", [TRIPLE, ["chef", "arrest", "bread"], [None, "bake", "cake"]])
def test_compose_matches_phrase_for_stacked_rows(model, second):
    rows = np.array([[model.rows_of(words, "verb_arg12") for words in (TRIPLE, second)]])
    expected = np.array([[model.phrase(words, "verb_arg12") for words in (TRIPLE, second)]])
    np.testing.assert_allclose(model.compose(rows, "verb_arg12"), expected, atol=1e-6, strict=True)


def test_compose_accepts_no_phrases(model):
    assert model.compose(np.zeros((0, 3), int), "verb_arg12").shape == (0, 24)


@pytest.mark.parametrize("storage_type", ["memory", "file", "mmap", "pickle"])
def test_index_has_vectors_of_model(model, index, tmp_path, storage_type):
    index.save(tmp_path / "index")
    restored = {
        "memory": lambda: index,
        "file": lambda: PhraseIndex.load(tmp_path / "index"),
        "mmap": lambda: PhraseIndex.load(tmp_path / "index", mmap="r"),
        "pickle": lambda: pickle.loads(pickle.dumps(index)),
    }[storage_type]()
    query, results = model.phrase(TRIPLE, "verb_arg12"), restored.search(TRIPLE, "verb_arg12")
    np.testing.assert_allclose(restored.vector(TRIPLE, "verb_arg12"), query, atol=1e-6)
    expected = [compute_cosine(model.phrase(result.words, result.role), query) for result in results]
    assert [result.cosine for result in results] == pytest.approx(expected, abs=1e-5)


def test_index_ignores_later_training(model, sentences):
    copied = deepcopy(model)
    index = copied.phrase_index(sentences[:100], min_count=1)
    expected = index.vector(TRIPLE, "verb_arg12")
    copied.train(sentences[:100])
    np.testing.assert_array_equal(index.vector(TRIPLE, "verb_arg12"), expected)


@pytest.mark.parametrize("name", ["gate/weights", "gate/is_verb", "gate/vectors"])
def test_truncated_gate_array_is_rejected(index, tmp_path, name):
    index.save(tmp_path / "index")
    description, arrays = storage.read(tmp_path / "index", None)
    storage.write(tmp_path / "corrupt", description, arrays | {name: arrays[name][:1]})
    with pytest.raises(ValueError, match=name):
        PhraseIndex.load(tmp_path / "corrupt")


@pytest.mark.parametrize("suffix", ["worel", "pickle"])
def test_old_model_composes_without_gate(suffix):
    path = OLD_FILES / f"PasModel-trained.{suffix}"
    model = PasModel.load(path) if suffix == "worel" else pickle.loads(path.read_bytes())
    expected = PhraseIndex.load(OLD_FILES / "PasModel-index.worel").vector(["serve", "soup"], "verb_arg12")
    np.testing.assert_allclose(model.phrase(["serve", "soup"], "verb_arg12"), expected, atol=1e-6)
