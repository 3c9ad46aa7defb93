"""Post-processing smooths each noun with its conjuncts."""

from dataclasses import replace

import numpy as np
import pytest

from tests.helpers.support import compute_cosine, parse_tree
from worel import PasModel, PasObjective, storage
from worel.pas.conjuncts import compute_conjunct_weights, remap_conjuncts

SETTINGS = {"vector_size": 16, "workers": 1, "sample": 0, "min_count": 1}


def create_corpus(pairs, tag="NOUN"):
    return [parse_tree(f"{first}/0/root/{tag} {second}/1/conj/{tag}") for first, second in map(str.split, pairs)]


CORPUS = create_corpus(["cat dog", "dog cat", "cat cat", "tea milk"] * 5) + create_corpus(["rise fall"] * 5, "VERB")


def read_saved_counts(model, path):
    model.save(path)
    keys, conjuncts = model.wv.index_to_key, storage.read(path, None)[1]["conjuncts"]
    return {" ".join(sorted([keys[first], keys[second]])): count for first, second, count in conjuncts.tolist()}


def test_each_corpus_counts_once_for_distinct_nouns(tmp_path):
    PasModel(CORPUS, **SETTINGS).save(tmp_path / "model")
    model, other_corpus = PasModel.load(tmp_path / "model"), create_corpus(["dog cat", "dog wolf"])
    model.train(CORPUS)
    model.build_vocab(other_corpus, update=True)
    model.wv.sort_by_descending_frequency()
    model.train(other_corpus)
    assert read_saved_counts(model, tmp_path / "updated") == {"cat dog": 11, "milk tea": 5, "dog wolf": 1}


def test_smoothing_moves_noun_toward_its_conjunct():
    smoothed, plain = (
        PasModel(CORPUS, objective=PasObjective(conjunct_share=share), **SETTINGS).wv for share in (2, 0)
    )
    assert smoothed.similarity("tea", "milk") > plain.similarity("tea", "milk") + 0.01
    assert compute_cosine(smoothed["rise"], plain["rise"]) == pytest.approx(1)


def test_unpolished_model_stores_no_counts(tmp_path):
    model = PasModel(CORPUS, objective=replace(PasObjective(), polish=False), **SETTINGS)
    assert read_saved_counts(model, tmp_path / "model") == {}


def test_weights_are_positive_pmi():
    counts = np.array([[0, 9, 1, 0], [9, 0, 0, 0], [1, 0, 0, 9], [0, 0, 9, 0]])
    totals = counts.sum(axis=1)
    expected = np.log((counts / totals[:, None] / (totals**0.75 / (totals**0.75).sum())).clip(1))
    weights = compute_conjunct_weights(np.array([[0, 1, 9], [0, 2, 1], [2, 3, 9]]), 4)
    np.testing.assert_allclose(weights.toarray(), expected, atol=1e-6)


def test_remap_drops_removed_rows():
    assert remap_conjuncts(np.array([[0, 1, 4], [1, 2, 7]]), np.array([1, 0, -1])).tolist() == [[0, 1, 4]]


@pytest.mark.parametrize("conjuncts", [[[0, 99, 1]], [[0, -1, 1]], [[0, 1, 0]], [[0, 1]]])
def test_corrupt_counts_are_rejected(tmp_path, conjuncts):
    PasModel(CORPUS, **SETTINGS).save(tmp_path / "model")
    description, arrays = storage.read(tmp_path / "model", None)
    storage.write(tmp_path / "corrupt", description, arrays | {"conjuncts": np.array(conjuncts)})
    with pytest.raises(ValueError, match="conjuncts"):
        PasModel.load(tmp_path / "corrupt")
