"""Word similarity and analogies, against gensim and hand-computed values."""

import numpy as np
import pytest

from tests.evaluation.fake_models import WORDS, create_keyed_vectors, create_random_vectors
from worel import evaluation
from worel.evaluation import ranking


@pytest.fixture
def cased_wv():
    return create_random_vectors([*(word.upper() for word in WORDS[:20]), *WORDS])


@pytest.fixture
def cased_pairs(write_file):
    return write_file(*(f"w{i}\tW{i + 7}\t{i % 6}" for i in range(30)), "w1\tmissing\t3")


def test_word_similarity_matches_gensim_on_cased_model(cased_wv, cased_pairs):
    (score,) = evaluation.evaluate(cased_wv, cased_pairs)
    assert score.value == pytest.approx(cased_wv.evaluate_word_pairs(cased_pairs)[1][0])
    assert (score.covered, score.total) == (30, 31)
    assert score.low < score.value < score.high


def test_case_sensitive_matches_exact_case_only(cased_wv, cased_pairs):
    assert evaluation.evaluate(cased_wv, cased_pairs, case_sensitive=True)[0].covered == 13


@pytest.mark.parametrize(
    ("key", "word"),
    [
        ("caf\u00e9", "CAFE\u0301"),
        ("the\u0301", "th\u00e9"),
        ("co\u00adoperate", "cooperate"),
        ("office", "o\ufb03ce"),
        ("istanbul", "İstanbul"),
        ("i\u0307stanbul", "Istanbul"),
    ],
)
def test_keys_and_dataset_words_are_normalized(write_file, key, word):
    wv = create_random_vectors([key, "other"])
    assert evaluation.word_similarity(wv, write_file(f"{word} other 5"))[0].covered == 1


@pytest.mark.parametrize("keys_have_suffixes", [False, True])
def test_men_lemma_form_scores_like_plain_form(wv, write_file, keys_have_suffixes):
    tagged_words = [f"{word}-{'nvj'[i % 3]}" for i, word in enumerate(WORDS)]
    plain_file = write_file(*(f"{WORDS[i]} {WORDS[i + 1]} {i % 7}" for i in range(30)))
    lemma_file = write_file(*(f"{tagged_words[i]} {tagged_words[i + 1]} {5 * (i % 7):f}" for i in range(30)))
    model = create_random_vectors(tagged_words) if keys_have_suffixes else wv
    assert evaluation.evaluate(model, lemma_file)[0].value == evaluation.evaluate(wv, plain_file)[0].value


def test_suffix_is_kept_unless_every_word_has_one(write_file):
    wv = create_random_vectors(["vitamin", "fruit", "apple"])
    assert evaluation.evaluate(wv, write_file("vitamin-a fruit 3", "apple fruit 8"))[0].covered == 1


@pytest.mark.filterwarnings("ignore:Call to deprecated")
@pytest.mark.parametrize("method", ["3cosadd", "3cosmul"])
@pytest.mark.parametrize("block_size", [7, 70])
def test_analogies_match_gensim_across_blocks(write_file, monkeypatch, method, block_size):
    monkeypatch.setattr(ranking, "WORD_BLOCK_SIZE", block_size)
    wv = create_random_vectors([f"w{i}" for i in range(200)])
    solve = wv.most_similar if method == "3cosadd" else wv.most_similar_cosmul
    rng = np.random.default_rng(1)
    correct_rows, incorrect_rows = [], []
    for _ in range(100):
        a, b, c = rng.choice(wv.index_to_key, 3, replace=False).tolist()
        (best, _), (second_best, _) = solve(positive=[b, c], negative=[a], topn=2)
        correct_rows.append(f"{a} {b} {c} {best}")
        incorrect_rows.append(f"{a} {b} {c} {second_best}")
    path = write_file(": family", *correct_rows, ": gram1-plural", *incorrect_rows)
    report = evaluation.evaluate(wv, path, method=method)
    assert {score.part: score.value for score in report} == {"all": 0.5, "semantic": 1, "syntactic": 0}


@pytest.mark.parametrize("block_size", [3, 70])
def test_bats_accepts_any_listed_answer(wv, write_file, monkeypatch, block_size):
    monkeypatch.setattr(ranking, "WORD_BLOCK_SIZE", block_size)
    answers = {WORDS[i]: [WORDS[i + 8], "missing", *WORDS[16 + i :: 3]] for i in range(8)}
    path = write_file(*(f"{word}\t{'/'.join(answers[word])}" for word in answers), name="L03 [hyponyms].txt")
    expected = [
        wv.most_similar(positive=[answers[a][0], c], negative=[a], topn=1)[0][0] in answers[c]
        for a in answers
        for c in answers
        if a != c
    ]
    (score,) = evaluation.evaluate(wv, path)
    assert 0 < score.value < 1
    assert (score.value, score.covered) == (pytest.approx(np.mean(expected)), 56)


@pytest.fixture
def score_royal_analogies(write_file, monkeypatch):
    """Scores one question that only the last variant of "queen" answers, and one with an unknown word."""
    monkeypatch.setattr(ranking, "WORD_BLOCK_SIZE", 1)
    wv = create_keyed_vectors(
        {"man": [1, 0, 0], "woman": [0, 1, 0], "king": [1, 0, 1], "queen": [0, -1, 0], "other": [0, 1, 3]}
        | {"King": [-0.3, 1, 0.7], "Queen": [0, 1, 1]}
    )
    path = write_file(": royal", "Man Woman King Queen", ": rare", "man woman king missing")
    return lambda **options: evaluation.analogies(wv, path, **options)


@pytest.mark.parametrize(("options", "accuracy"), [({}, 1), ({"unknown": "wrong"}, 0.5), ({"restrict_vocab": 5}, 0)])
def test_analogies_merge_case_variants_and_count_unknown_words(score_royal_analogies, options, accuracy):
    (score,) = score_royal_analogies(**options)
    assert (score.value, score.coverage) == (accuracy, 0.5)


def test_by_section_adds_one_score_per_section(score_royal_analogies):
    report = score_royal_analogies(by_section=True)
    assert [(score.part, score.covered) for score in report] == [("all", 1), ("royal", 1), ("rare", 0)]


def test_no_coverage_error_names_restricting_options(score_royal_analogies):
    with pytest.raises(ValueError, match="3 words, limited by restrict_vocab=3, matched with case_sensitive=True"):
        score_royal_analogies(restrict_vocab=3, case_sensitive=True)
