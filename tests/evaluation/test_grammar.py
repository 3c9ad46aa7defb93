"""Paraphrases, selectional preferences and compositionality, against the models' own queries."""

import pytest
from scipy.stats import spearmanr

from tests.evaluation.fake_models import compute_cosine
from worel import PasModel, evaluation

OBJECTS = {"bread": 9, "cake": 8, "thief": 1, "song": 2, "fort": 3}
ADJECTIVES = {"fresh": 4.5, "sweet": 1.0, "warm": 3.0, "salty": 2.5}


@pytest.fixture
def preferences_file(write_file):
    rows = [f"dobj Bake {word} {rating}" for word, rating in OBJECTS.items()]
    rows += [f"amod bread {word} {rating}" for word, rating in ADJECTIVES.items()]
    return write_file(*rows, "obj bake missing 5")


def test_paraphrases_score_answers_of_model(trained_model, write_file):
    third_answer, _ = trained_model.most_similar_phrase("bake bread")[2]
    path = write_file(f"bake bread,obj,{third_answer} missing", "bake bread,obj,chef", "bake missing,obj,slice")
    (score,) = evaluation.paraphrases(trained_model, path)
    assert (score.value, score.vectors, score.covered, score.total) == (pytest.approx(1 / 6), "composed", 2, 3)


def test_paraphrases_of_plain_vectors_are_nearest_to_sum(wv, write_file):
    nearest = wv.similar_by_vector(wv["w0"] + wv["w1"])
    second_answer = [word for word, _ in nearest if word not in ("w0", "w1")][1]
    (score,) = evaluation.paraphrases(wv, write_file(f"w0 w1,amod,{second_answer}"))
    assert (score.value, score.vectors) == (0.5, "added")


def test_preferences_correlate_plausibility_by_role(trained_model, preferences_file):
    amod, obj, average = evaluation.evaluate(trained_model, preferences_file)
    values = [trained_model.plausibility([word, "bread"], "amod") for word in ADJECTIVES]
    assert amod.value == pytest.approx(spearmanr(values, list(ADJECTIVES.values()))[0])
    assert (obj.part, obj.covered, obj.total) == ("obj", 5, 6)
    assert average.value == pytest.approx((amod.value + obj.value) / 2)


def test_preferences_of_plain_vectors_use_cosine(trained_model, preferences_file):
    wv = trained_model.wv
    score = evaluation.selectional_preferences(wv, preferences_file).find(part="obj", vectors="words")
    cosines = [compute_cosine(wv["bake"], wv[word]) for word in OBJECTS]
    assert score.value == pytest.approx(spearmanr(cosines, list(OBJECTS.values()))[0])


def test_preferences_of_pas_model_use_its_categories(sentences, preferences_file):
    model = PasModel(sentences[:500], vector_size=8, workers=1, epochs=1)
    values = [model.plausibility([word, "bread"], "adj_arg1") for word in ADJECTIVES]
    score = evaluation.selectional_preferences(model, preferences_file).find(part="amod")
    assert score.value == pytest.approx(spearmanr(values, list(ADJECTIVES.values()))[0])


@pytest.mark.parametrize(
    ("task", "header", "row_format"),
    [
        (evaluation.evaluate, [], "{} bread 1.5 2.0 {}"),
        (evaluation.compositionality, [], "{}\tbread\t{}"),
        (evaluation.compositionality, ["compound,compositionality"], "{}_bread,{}"),
    ],
)
def test_compositionality_covers_attested_phrases(trained_model, write_file, task, header, row_format):
    rows = [row_format.format(*item) for item in (ADJECTIVES | {"loud": 2.5, "missing": 1.5}).items()]
    (score,) = task(trained_model, write_file(*header, *rows))
    values = [trained_model.score_compositionality(f"{word} bread") for word in ADJECTIVES]
    assert score.value == pytest.approx(spearmanr(values, list(ADJECTIVES.values()))[0])
    assert (score.covered, score.total) == (4, 6)


def test_compositionality_rejects_plain_vectors(wv, write_file):
    with pytest.raises(ValueError, match="such as a WoRel"):
        evaluation.compositionality(wv, write_file("w1 w2 3.5"))
