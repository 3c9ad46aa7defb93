"""Contract of every model: training in several steps gives a sound model."""

import itertools
import pickle
import random
from copy import deepcopy
from functools import cache

import grammar
import numpy as np
import pytest

import worel
from tests.helpers.support import (
    NEW_SENTENCES,
    TOPIC_BY_WORD,
    FunctionCallback,
    StopTrainingError,
    assert_models_equal,
    compute_cosine,
    create_small_model,
    create_untrained_model,
    stop_after_epochs,
)
from worel import PasModel, Sentence, WoRel
from worel.training import trainer
from worel.vectors.keyed_vectors import create_keyed_vectors

SETTINGS = {"vector_size": 24, "min_count": 1, "sample": 0, "epochs": 5, "workers": 1}
BASE_CORPUS = list(grammar.sentences(2000))
# One object of each topic, and a spelling that shares no n-gram with the vocabulary.
OPAQUE_BY_WORD = {"thief": "qzx", "fort": "xjq", "cake": "zvq", "song": "jxz", "paper": "qvj", "goal": "vzj"}


def replace_words(sentences, replacements):
    """Return the sentences with other forms for some words. The lemmas are the new forms."""
    return [Sentence([replacements.get(word, word) for word in s], s.heads, s.roles, s.tags) for s in sentences]


def inflect_nouns(sentences):
    """Return the sentences with each noun in the plural. The lemmas stay singular."""
    inflected = []
    for sentence in sentences:
        forms = [word + "s" if tag == "NOUN" else word for word, tag in zip(sentence, sentence.tags, strict=True)]
        inflected.append(Sentence(forms, sentence.heads, sentence.roles, sentence.tags, sentence.words))
    return inflected


DOMAIN_CORPUS = replace_words(grammar.sentences(200, seed=1), OPAQUE_BY_WORD)


@cache
def train_base_model(model_class):
    """Tests must not modify the result."""
    return model_class(BASE_CORPUS, **SETTINGS)


@cache
def train_adapted_model(model_class):
    """Tests must not modify the result."""
    model = deepcopy(train_base_model(model_class))
    model.build_vocab(DOMAIN_CORPUS, update=True)
    model.train(DOMAIN_CORPUS)
    return model


def compute_similarities(wv, words):
    vectors = np.array([wv.get_vector(word, norm=True) for word in words])
    return vectors @ vectors.T


def compute_similarity_change(wv, reference):
    """Return the mean absolute difference between the two spaces' cosines of topic words."""
    words = [word for word in TOPIC_BY_WORD if word in wv and word in reference]
    return np.abs(compute_similarities(wv, words) - compute_similarities(reference, words)).mean()


def select_vectors(wv, words, scale=1):
    return create_keyed_vectors(list(words), np.float32(scale) * wv[words])


def read_arrays(model, directory):
    model.save(directory / "model")
    return worel.storage.read(directory / "model")[1]


def train_warm_started(model_class, corpus, vectors, freeze=False):
    model = model_class(**SETTINGS | {"vector_size": vectors.vector_size})
    model.build_vocab(corpus)
    model.warm_start(vectors, freeze=freeze)
    model.train(corpus)
    return model


def train_until_stopped(model, corpus, epoch_count):
    with pytest.raises(StopTrainingError):
        model.train(corpus, callbacks=[stop_after_epochs(epoch_count)])


@pytest.fixture(params=["file", "mmap", "pickle"])
def round_trip(request, tmp_path):
    def copy_through_storage(model):
        if request.param == "pickle":
            return pickle.loads(pickle.dumps(model))
        model.save(tmp_path / "model")
        return worel.load(tmp_path / "model", mmap="r" if request.param == "mmap" else None)

    return copy_through_storage


# A new domain


def test_new_words_are_not_each_others_neighbors(model_class):
    wv, new_words = train_adapted_model(model_class).wv, OPAQUE_BY_WORD.values()
    neighbors = [neighbor for word in new_words for neighbor, _ in wv.most_similar(word, topn=5)]
    assert np.mean([neighbor in new_words for neighbor in neighbors]) < 0.2


# A DependencySkipGram does not centre its vectors, so all of its rare words are similar.
@pytest.mark.parametrize("model_class", [WoRel, PasModel])
def test_rare_new_words_share_no_direction(model_class):
    model = deepcopy(train_base_model(model_class))
    model.build_vocab(DOMAIN_CORPUS[:60], update=True)
    model.train(DOMAIN_CORPUS[:60])
    similarities = compute_similarities(model.wv, OPAQUE_BY_WORD.values())
    assert similarities[np.triu_indices_from(similarities, 1)].mean() < 0.1


def test_renamed_words_are_near_their_originals(model_class):
    wv = train_adapted_model(model_class).wv
    assert np.mean([wv.rank(new_word, word) <= 10 for word, new_word in OPAQUE_BY_WORD.items()]) >= 0.8


def test_adaptation_preserves_known_similarities(model_class):
    assert compute_similarity_change(train_adapted_model(model_class).wv, train_base_model(model_class).wv) < 0.02


def test_adaptation_preserves_gates():
    drift = train_adapted_model(WoRel).roles.weights - train_base_model(WoRel).roles.weights
    assert np.abs(drift).mean() < 0.025


def test_words_outside_corpus_are_not_negative_samples(model_class):
    base, adapted = train_base_model(model_class), train_adapted_model(model_class)
    rows = [base.wv.get_index(word) for word in OPAQUE_BY_WORD]
    np.testing.assert_array_equal(adapted.syn1neg[rows], base.syn1neg[rows])


def test_new_word_starts_near_its_spelling(model_class):
    model = deepcopy(train_base_model(model_class))
    model.build_vocab(replace_words(BASE_CORPUS[:50], {"symphony": "symphonys", "bakery": "bakerys"}), update=True)
    new_word = model.wv.index_to_key[-1]
    assert model.wv.similarity(new_word, new_word.removesuffix("s")) > 0.7


def test_new_words_outside_training_corpus_stay_near_their_spelling():
    model = deepcopy(train_base_model(WoRel))
    plurals = inflect_nouns(BASE_CORPUS[:50])
    model.build_vocab(plurals, update=True)
    model.train(BASE_CORPUS[:50], epochs=1)
    new_words = model.wv.index_to_key[len(train_base_model(WoRel).wv) :]
    assert compute_similarities(model.wv, new_words).mean() < 0.3


@pytest.mark.parametrize("corpus_name", ["known-words", "new-words"])
def test_stored_model_continues_like_original(model, corpus, round_trip, corpus_name):
    more = corpus[:20] if corpus_name == "known-words" else corpus[:20] + NEW_SENTENCES
    restored = round_trip(model)
    for continued in (model, restored):
        continued.build_vocab(more, update=True)
        continued.train(more)
    assert_models_equal(restored, model)


# Stopped runs


def test_stopped_run_is_postprocessed(model_class):
    model = model_class(**SETTINGS)
    model.build_vocab(BASE_CORPUS)
    train_until_stopped(model, BASE_CORPUS, 4)
    assert compute_similarity_change(model.wv, train_base_model(model_class).wv) < 0.03


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_interrupted_run_is_postprocessed(model_class, has_checkpoint, tmp_path, monkeypatch):
    expected, run_epoch, epoch_numbers = train_base_model(model_class), trainer.run_epoch, itertools.count(1)

    def interrupt_last_epoch(*arguments, **options):
        if next(epoch_numbers) == SETTINGS["epochs"]:
            raise KeyboardInterrupt
        return run_epoch(*arguments, **options)

    monkeypatch.setattr(trainer, "run_epoch", interrupt_last_epoch)
    with pytest.raises(KeyboardInterrupt) as raised:
        model_class(BASE_CORPUS, checkpoint=tmp_path / "checkpoint" if has_checkpoint else None, **SETTINGS)
    model = worel.load(tmp_path / "checkpoint") if has_checkpoint else raised.value.model
    assert model.unfinished
    assert compute_similarity_change(model.wv, expected.wv) < 0.03


def test_stored_stopped_run_resumes_to_same_model(model_class, corpus, model, round_trip):
    stopped = create_untrained_model(corpus, model_class)
    train_until_stopped(stopped, corpus, 1)
    resumed = round_trip(stopped)
    resumed.train(corpus, resume=True)
    assert_models_equal(resumed, model, 1e-3)


def test_stopped_adaptation_resumes_to_same_model(model, round_trip):
    model.build_vocab(DOMAIN_CORPUS, update=True)
    stopped = deepcopy(model)
    model.train(DOMAIN_CORPUS)
    train_until_stopped(stopped, DOMAIN_CORPUS, len(stopped.epoch_losses) + 1)
    resumed = round_trip(stopped)
    resumed.train(DOMAIN_CORPUS, resume=True)
    assert_models_equal(resumed, model, 1e-3)


# Several corpora


@pytest.mark.parametrize("schedule", ["trial", "shards"])
def test_lemmas_accumulate_over_corpora(corpus, schedule, tmp_path):
    whole = corpus + inflect_nouns(corpus)
    model = create_untrained_model(whole)
    for part in (whole[:5], whole) if schedule == "trial" else (whole[:150], whole[150:]):
        model.train(part)
    lemma_rows = read_arrays(model, tmp_path)["usage/lemmas"]
    assert lemma_rows[model.wv.get_index("soups")] == model.wv.get_index("soup")
    np.testing.assert_array_equal(lemma_rows, read_arrays(create_small_model(whole), tmp_path)["usage/lemmas"])


@pytest.mark.parametrize("change", ["none", "shuffle-corpus", "sort-wv", "extend-wv"])
def test_repeated_corpus_counts_once(model, corpus, change, tmp_path):
    expected = read_arrays(model, tmp_path)["rows/trained_counts"].sum()
    if change == "shuffle-corpus":
        corpus = random.Random(0).sample(corpus, len(corpus))
    elif change == "sort-wv":
        model.wv.sort_by_descending_frequency()
    elif change == "extend-wv":
        model.wv.add_vectors(["otters"], np.ones((1, model.vector_size), np.float32))
    model.train(corpus)
    assert read_arrays(model, tmp_path)["rows/trained_counts"].sum() == expected


def test_corpus_with_other_words_and_equal_counts_is_new(model, corpus, tmp_path):
    expected = 2 * read_arrays(model, tmp_path)["rows/trained_counts"].sum()
    model.train(replace_words(corpus, {"chef": "thief", "thief": "chef"}))
    assert read_arrays(model, tmp_path)["rows/trained_counts"].sum() == expected


def test_added_vectors_do_not_reset_training(model, corpus):
    expected = deepcopy(model)
    added_vectors = np.random.default_rng(0).normal(size=(2000, model.vector_size)).astype(np.float32)
    model.wv.add_vectors([f"added{index}" for index in range(2000)], added_vectors)
    model.train(corpus, start_alpha=0)
    np.testing.assert_allclose(model.syn1neg[: len(expected.wv)], expected.syn1neg, atol=1e-6)
    np.testing.assert_array_equal(model.wv.vectors[len(expected.wv) :], added_vectors)


def test_edit_in_callback_survives_postprocessing(model_class, corpus):
    def edit_vector(model):
        if len(model.epoch_losses) == 1:
            model.wv["soup"] = np.ones(model.vector_size, np.float32)
            model.alpha = model.min_alpha = 1e-9

    model = create_small_model(corpus, model_class, callbacks=[FunctionCallback(epoch_end=edit_vector)])
    np.testing.assert_allclose(model.wv["soup"], 1, atol=1e-4)


# Warm starts


@pytest.fixture(scope="module")
def donor_vectors():
    """Vectors of 12 dimensions, for half of the words."""
    wv = WoRel(BASE_CORPUS[:500], **SETTINGS | {"vector_size": 12}).wv
    return select_vectors(wv, wv.index_to_key[::2])


@pytest.mark.parametrize("earlier_step", ["training", "warm-start", "warm-start-and-training"])
def test_warm_start_discards_earlier_steps(model_class, corpus, donor_vectors, earlier_step):
    model, expected = (create_untrained_model(corpus, model_class) for _ in range(2))
    if earlier_step == "warm-start":
        model.warm_start(select_vectors(donor_vectors, donor_vectors.index_to_key, 50))
    if earlier_step == "warm-start-and-training":
        model.warm_start(train_warm_started(WoRel, corpus, donor_vectors).wv)
    if earlier_step.endswith("training"):
        model.train(corpus)
        model.train_count = 0  # it seeds the run
    for warm_started in (model, expected):
        warm_started.warm_start(donor_vectors)
        warm_started.train(corpus)
    assert_models_equal(model, expected)


@pytest.mark.parametrize("method", ["build_vocab", "build_vocab_from_freq", "reset_from"])
def test_new_vocabulary_ends_warm_start(model_class, corpus, donor_vectors, method):
    model, expected = (create_untrained_model(corpus, model_class) for _ in range(2))
    counts = {word: expected.wv.get_vecattr(word, "count") for word in expected.wv.index_to_key}
    argument = {"build_vocab": corpus, "build_vocab_from_freq": counts, "reset_from": deepcopy(expected)}[method]
    model.warm_start(donor_vectors, freeze=True)
    for rebuilt in (model, expected):
        getattr(rebuilt, method)(argument)
        rebuilt.train(corpus)
    assert_models_equal(model, expected)


def test_warm_start_keeps_objective(model_class, corpus, donor_vectors):
    assert train_warm_started(model_class, corpus, donor_vectors).objective == model_class().objective


def test_warm_start_keeps_locked_trained_row(model, donor_vectors):
    word = next(word for word in model.wv.index_to_key if word not in donor_vectors)
    expected = model.wv[word].copy()
    model.wv.vectors_lockf = np.float32([key != word for key in model.wv.index_to_key])
    model.warm_start(donor_vectors)
    np.testing.assert_array_equal(model.wv[word], expected)


def test_small_sets_add_up_to_warm_start(model_class, corpus, donor_vectors, tmp_path):
    model = create_untrained_model(corpus, model_class)
    for word in [word for word in model.wv.index_to_key if word in donor_vectors][-30:]:
        model.warm_start(select_vectors(donor_vectors, [word]))
    assert "warm_start_bias" in read_arrays(model, tmp_path)


@pytest.mark.parametrize("scale", [1e-20, 1e-3, 1e3, 1e20])
def test_warm_start_is_independent_of_scale(model_class, corpus, donor_vectors, scale):
    expected = train_warm_started(model_class, corpus, donor_vectors)
    model = train_warm_started(model_class, corpus, select_vectors(donor_vectors, donor_vectors.index_to_key, scale))
    np.testing.assert_allclose(model.wv.vectors / scale, expected.wv.vectors, atol=1e-2)


def test_warm_start_from_unit_vectors_preserves_similarities(model_class):
    wv = train_base_model(WoRel).wv
    unit_vectors = create_keyed_vectors(list(wv.index_to_key), wv.get_normed_vectors())
    model = train_warm_started(model_class, BASE_CORPUS[:1000], unit_vectors)
    assert compute_similarity_change(model.wv, wv) < 0.02


@pytest.mark.parametrize("word_count", [2, 100], ids=["few-words", "many-words"])
@pytest.mark.parametrize("kind", ["large", "zero", "equal"])
def test_frozen_degenerate_vectors_leave_training_sound(model_class, corpus, model, kind, word_count):
    words = model.wv.index_to_key[-word_count:]
    rows = {"large": 1e4 * model.wv[words], "zero": 0 * model.wv[words], "equal": 1e4 * model.wv[["soup"] * len(words)]}
    warm_started = train_warm_started(model_class, corpus, create_keyed_vectors(words, rows[kind]), freeze=True)
    np.testing.assert_array_equal(warm_started.wv[words], rows[kind])
    assert np.abs(warm_started.input_vectors()).max() < 20
    assert warm_started.epoch_losses[-1] < warm_started.epoch_losses[0]


def test_edit_at_another_scale_after_warm_start_is_trainable(model_class, corpus, donor_vectors):
    model = train_warm_started(model_class, corpus, select_vectors(donor_vectors, donor_vectors.index_to_key, 1e-3))
    model.wv["soup"] = np.ones(model.vector_size, np.float32)
    model.train(corpus)
    assert np.abs(model.input_vectors()).max() < 20
    np.testing.assert_allclose(model.wv["soup"], 1, atol=0.01)


def test_stored_warm_start_resumes_to_same_model(model_class, corpus, donor_vectors, round_trip):
    expected = create_untrained_model(corpus, model_class)
    expected.warm_start(donor_vectors, freeze=True)
    model = round_trip(expected)
    expected.train(corpus)
    train_until_stopped(model, corpus, 1)
    model = round_trip(model)
    model.train(corpus, resume=True)
    assert_models_equal(model, expected, 1e-3)


def test_gates_for_frozen_vectors_follow_donor():
    donor = train_base_model(WoRel)
    model = train_warm_started(WoRel, BASE_CORPUS, donor.wv, freeze=True)
    gates, expected = (source.roles.weights.mean(axis=1) for source in (model, donor))
    assert compute_cosine(gates - gates.mean(), expected - expected.mean()) > 0.5
