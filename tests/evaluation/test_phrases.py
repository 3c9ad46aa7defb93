"""Phrase similarity and replacements, against SciPy and hand-computed values."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from tests.evaluation.fake_models import WORDS, FakeCategoryModel, FakeRoleModel, compute_cosine, create_keyed_vectors
from worel import evaluation

# The weight of each phrase type's first word, under the gates amod=0.9, compound=0.8 and obj=0.7.
FIRST_WORD_WEIGHTS = {"AN": 0.1, "NN": 0.2, "VO": 0.7}
PHRASE_PAIRS = [WORDS[i : i + 4] for i in range(25)]
RATINGS = np.array([[i % 7, i % 3] for i in range(25)])


@pytest.fixture
def phrase_pairs_file(write_file):
    rows = [
        f"p {phrase_type} {' '.join(words)} {rating}"
        for phrase_type in ("adjectivenouns", "compoundnouns", "verbobjects")
        for words, ratings in zip(PHRASE_PAIRS, RATINGS, strict=True)
        for rating in ratings
    ]
    return write_file(*rows, "p verbobjects w1 missing w2 w3 4")


@pytest.mark.parametrize("added", [False, True])
@pytest.mark.parametrize("part", FIRST_WORD_WEIGHTS)
@pytest.mark.parametrize("gates", [{"compound": 0.8, "obj": 0.7}, {"nn": 0.8, "dobj": 0.7}])
def test_phrase_similarity_matches_scipy(wv, phrase_pairs_file, gates, part, added):
    report = evaluation.evaluate(FakeRoleModel(wv, amod=0.9, **gates), phrase_pairs_file, added=added)
    first_weight = 0.5 if added else FIRST_WORD_WEIGHTS[part]
    weights = np.array([first_weight, 1 - first_weight])
    cosines = [compute_cosine(weights @ wv[words[:2]], weights @ wv[words[2:]]) for words in PHRASE_PAIRS]
    single_score = report.find(part=part, metric="Spearman, single ratings")
    mean_score = report.find(part=part, metric="Spearman, mean ratings")
    assert single_score.vectors == ("added" if added else "composed")
    assert single_score.value == pytest.approx(spearmanr(np.repeat(cosines, 2), RATINGS.ravel())[0])
    assert mean_score.value == pytest.approx(spearmanr(cosines, RATINGS.mean(axis=1))[0])


def test_average_combines_phrase_types(wv, phrase_pairs_file):
    *part_scores, average = evaluation.phrase_similarity(wv, phrase_pairs_file).scores[:4]
    assert average.value == pytest.approx(np.mean([score.value for score in part_scores]))
    assert (average.part, average.covered, average.total) == ("average", 75, 76)


def test_missing_role_raises_key_error(wv, write_file):
    with pytest.raises(KeyError, match="obj"):
        evaluation.evaluate(FakeRoleModel(wv, amod=0.5), write_file("p verbobjects w1 w2 w3 w4 4"))


@pytest.mark.parametrize("row_format", ["p {0} {1} {2} {3} {rating} LOW", "p {1} {0} {2} {1} {3} {2} {rating}"])
def test_triple_composes_object_before_subject(wv, write_file, row_format):
    path = write_file(*(row_format.format(*WORDS[i : i + 4], rating=i % 7) for i in range(30)))

    def compose(subject, verb, direct_object):
        return 0.6 * (0.8 * wv[verb] + 0.2 * wv[direct_object]) + 0.4 * wv[subject]

    cosines = [compute_cosine(compose(i + 1, i, i + 2), compose(i + 1, i + 3, i + 2)) for i in range(30)]
    report = evaluation.evaluate(FakeRoleModel(wv, obj=0.8, nsubj=0.6), path)
    assert report[1].value == pytest.approx(spearmanr(cosines, np.arange(30) % 7)[0])


def test_category_model_receives_its_categories(wv, write_file):
    model = FakeCategoryModel(wv)
    evaluation.evaluate(
        model,
        write_file("p adjectivenouns W1 w2 w1 w2 1", "p compoundnouns w3 w4 w3 w4 1", "p verbobjects w5 w6 w5 w6 1"),
        write_file("p w2 w1 w3 w4 5 HIGH"),
        write_file("OBJ w0_N: w9_N that w7_N w8_V"),
    )
    assert model.calls == {
        ("w1", "w2", "adj_arg1"),
        ("w3", "w4", "noun_arg1"),
        ("w5", "w6", "verb_arg12"),
        ("w1", "w2", "w3", "verb_arg12"),
        ("w1", "w4", "w3", "verb_arg12"),
        ("w7", "w8", "w9", "verb_arg12"),
    }


@pytest.fixture
def weather_wv():
    return create_keyed_vectors(
        {"heavy": [1, 0], "rain": [0, 1], "storm": [1, 1], "Storm": [1, 1], "downpour": [1, 3], "sun": [-1, -1]}
    )


def test_replacement_ranks_exclude_phrase_words_and_case_variants(weather_wv, write_file):
    path = write_file("heavy rain,amod,downpour sun missing", "heavy rain,amod,storm", "light rain,amod,drizzle")
    mrr, recall = evaluation.evaluate(weather_wv, path, k=2)
    assert (mrr.value, recall.value, recall.metric) == (0.75, 0.75, "recall at 2")
    assert (mrr.covered, mrr.total) == (2, 3)


@pytest.mark.parametrize(("head", "expected_mrr"), [("", 1), ("1", 1), ("0", 0.5)])
def test_replacement_uses_head_column(weather_wv, write_file, head, expected_mrr):
    path = write_file(f"heavy rain,amod,downpour,{head}")
    assert evaluation.phrase_replacements(FakeRoleModel(weather_wv, amod=0.9), path)[0].value == expected_mrr


def test_constant_vectors_get_worst_rank(write_file):
    wv = create_keyed_vectors({word: [0, 0] for word in "abcdef"})
    assert evaluation.evaluate(wv, write_file("a b,amod,c"))[0].value == 1 / 4
