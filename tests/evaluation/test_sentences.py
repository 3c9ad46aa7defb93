"""Relative clauses and sentence similarity, against SciPy and hand-computed values."""

import pytest
from scipy.stats import spearmanr

from tests.evaluation.fake_models import FakeSentenceModel, compute_cosine, create_keyed_vectors, format_scored_sentence
from worel import ConllCorpus, WoRel, evaluation

RATINGS = [i % 5 for i in range(20)]


@pytest.fixture
def clause_wv():
    return create_keyed_vectors({"x": [1, 0], "y": [0, 1], "thing": [0, 0], "a": [1, 0.1], "b": [1, 1], "c": [0.1, 1]})


@pytest.fixture
def clauses_file(write_file):
    return write_file(
        "SBJ x_N: thing_N that a_V thing_N",
        "SBJ y_N: thing_N that b_V thing_N",
        "OBJ x_N: thing_N that x_N c_V",
        "OBJ z_N: thing_N that x_N c_V",
    )


def test_relative_clauses_with_summed_vectors(clause_wv, clauses_file):
    # The clauses of x have ranks 1 and 2, and that of y has rank 1.
    (score,) = evaluation.evaluate(clause_wv, clauses_file)
    assert (score.value, score.covered, score.total) == (1, 3, 4)


def test_relative_clauses_with_encoded_trees(clause_wv, clauses_file):
    # By the verb alone, the clauses of x have ranks 1 and 3, and that of y has rank 2.
    model = FakeSentenceModel(clause_wv)
    assert evaluation.relative_clauses(model, clauses_file)[0].value == pytest.approx(((1 + 2 / 3) / 2 + 1 / 2) / 2)
    assert [(tree.words, tree.heads, tree.roles) for tree in model.encoded_sentences[1:]] == [
        (["thing", "that", "b", "thing"], [0, 3, 1, 3], ["root", "nsubj", "relcl", "dobj"]),
        (["thing", "that", "x", "c"], [0, 4, 4, 1], ["root", "dobj", "nsubj", "relcl"]),
    ]


@pytest.fixture
def sentence_pairs_file(write_file):
    sentences = [
        format_scored_sentence(rating, f"W{i + offset}", f"w{i + offset + 1}")
        for i, rating in enumerate(RATINGS)
        for offset in (0, 2)
    ]
    return write_file(*sentences)


def test_sentence_similarity_uses_encode(wv, sentence_pairs_file):
    cosines = [compute_cosine(wv[i], wv[i + 2]) for i in range(20)]
    (score,) = evaluation.evaluate(FakeSentenceModel(wv), sentence_pairs_file)
    assert (score.value, score.vectors) == (pytest.approx(spearmanr(cosines, RATINGS)[0]), "composed")


@pytest.mark.parametrize("has_encoder", [False, True])
def test_sentence_similarity_sums_vectors(wv, sentence_pairs_file, has_encoder):
    cosines = [compute_cosine(wv[i] + wv[i + 1], wv[i + 2] + wv[i + 3]) for i in range(20)]
    model = FakeSentenceModel(wv) if has_encoder else wv
    (score,) = evaluation.sentence_similarity(model, sentence_pairs_file, added=has_encoder)
    assert (score.value, score.vectors) == (pytest.approx(spearmanr(cosines, RATINGS)[0]), "added")


@pytest.mark.parametrize("added", [False, True])
def test_lemma_model_reads_lemma_column(corpus_path, write_file, added):
    model = WoRel(ConllCorpus(corpus_path, field="lemma"), vector_size=8, epochs=1, workers=1)
    verbs = ["bake", "slice", "bake", "arrest", "kick", "win", "play", "serve"]
    lemma_file = write_file(*(format_scored_sentence(i // 2, verb, "bread") for i, verb in enumerate(verbs)))
    form_file = write_file(*(format_scored_sentence(i // 2, "cake", "bread", verb) for i, verb in enumerate(verbs)))
    form_score, lemma_score = evaluation.evaluate(model, form_file, lemma_file, added=added)
    assert form_score.value == lemma_score.value


@pytest.mark.parametrize(
    ("scores", "message"), [((1, 1, 2), "3 sentences"), ((1, 2), "line 5.*differs"), (("x", "x"), "line 1")]
)
def test_unpaired_sentences_are_rejected(wv, write_file, scores, message):
    with pytest.raises(ValueError, match=message):
        evaluation.evaluate(wv, write_file(*(format_scored_sentence(score, "w1", "w2") for score in scores)))
