"""`WoRel` and `DependencySkipGram` recover the structure of synthetic corpora."""

import itertools
import random
from functools import partial

import grammar
import numpy as np
import pytest
from gensim.models import Word2Vec
from gensim.test.utils import lee_corpus_list

from tests.helpers.support import (
    NEW_SENTENCES,
    create_small_model,
    create_untrained_model,
    parse_tree,
)
from worel import DependencySkipGram, Objective, Sentence, WoRel
from worel.evaluation import phrase_similarity
from worel.skipgram.objective import PAPER_OBJECTIVE
from worel.training import trainer

SETTINGS = {"vector_size": 24, "workers": 1}
NO_POSTPROCESSING = {"lemma_share": 0, "subword_share": 0, "whitening": 0}


def generate_role_corpus(sentence_count=6000, topic_count=8):
    """Yield sentences with one arc each, whose role names the words that predict the sentence's topic."""
    rng = random.Random(0)
    for _ in range(sentence_count):
        topic = rng.randrange(topic_count)
        informative, uninformative = f"clue{topic}", f"clue{rng.randrange(topic_count)}"
        role = rng.choice(["by_head", "by_dependent", "by_both"])
        head = uninformative if role == "by_dependent" else informative
        dependent = uninformative if role == "by_head" else informative
        context = [f"topic{topic}-{rng.randrange(4)}" for _ in range(4)]
        yield Sentence([*context[:2], dependent, head, *context[2:]], [0, 0, 4, 0, 0, 0], [*"rr", role, *"rrr"])


def compute_topic_accuracy(wv):
    """Return the fraction of nouns whose nearest noun has the same topic."""
    topics = {word: topic for topic, groups in grammar.TOPICS.items() for word in f"{groups[0]} {groups[2]}".split()}
    nearest = {word: wv.most_similar_to_given(word, sorted(topics.keys() - {word})) for word in topics}
    return np.mean([topics[word] == topics[neighbor] for word, neighbor in nearest.items()])


# Roles


@pytest.mark.parametrize("composition", ["gate", "scalar", "matrix"])
@pytest.mark.parametrize("workers", [1, 3])
def test_gates_weight_informative_word(composition, workers):
    model = WoRel.paper(generate_role_corpus(), composition=composition, vector_size=8, workers=workers, epochs=10)
    assert model.roles.head_share("by_head") > 0.7
    assert model.roles.head_share("by_dependent") < 0.3
    assert 0.35 < model.roles.head_share("by_both") < 0.65


def test_default_objective_learns_gates():
    roles = WoRel(generate_role_corpus(), vector_size=8, workers=1, sample=0).roles
    assert roles.head_share("by_head") > 0.7
    assert roles.head_share("by_dependent") < 0.3


def test_determiner_gate_favors_head_more_than_object_gate(sentences):
    roles = WoRel.paper(sentences, **SETTINGS).roles
    assert roles.head_share("det") > roles.head_share("obj") + 0.05


def test_update_adds_and_trains_new_role(sentences):
    model = create_small_model(sentences[:100])
    model.build_vocab(NEW_SENTENCES, update=True)
    initial_gate = model.roles["advmod"].copy()
    model.train(NEW_SENTENCES * 20)
    assert (model.roles["advmod"] != initial_gate).all()


def test_estimate_memory_includes_roles(trained_model):
    assert trained_model.estimate_memory()["roles"] == trained_model.roles.weights.nbytes


# Word vectors


@pytest.mark.parametrize("create_model", [WoRel, WoRel.paper, DependencySkipGram], ids=["default", "paper", "deps"])
def test_words_cluster_by_topic_and_loss_decreases(create_model, sentences):
    model = create_model(sentences, **SETTINGS)
    assert compute_topic_accuracy(model.wv) > 0.9
    assert model.epoch_losses[-1] < 0.97 * model.epoch_losses[0]


def test_quick_preset_learns_topics_in_one_epoch(sentences):
    create_model = partial(WoRel.quick, sentences, sample=0, **SETTINGS)
    model = create_model()
    [loss], [initial_loss] = model.epoch_losses, create_model(alpha=1e-12).epoch_losses
    assert compute_topic_accuracy(model.wv) > 0.9
    assert loss < 0.9 * initial_loss


def test_training_in_several_calls_learns_topics(sentences):
    model = WoRel(**SETTINGS)
    model.build_vocab(sentences)
    for start_alpha, end_alpha in itertools.pairwise(np.linspace(0.03, 0, 6)):
        model.train(sentences, epochs=2, start_alpha=start_alpha, end_alpha=end_alpha)
    assert compute_topic_accuracy(model.wv) > 0.9


@pytest.mark.parametrize("workers", [1, 3])
def test_initial_vectors_are_scaled_gensim_vectors(sentences, workers, monkeypatch):
    monkeypatch.setattr("worel.utils.threads.BLOCK_ELEMENT_COUNT", 100)
    model, expected = WoRel(vector_size=19, seed=7, workers=workers), Word2Vec(vector_size=19, seed=7)
    model.build_vocab(sentences)
    expected.build_vocab(sentences)
    np.testing.assert_allclose(model.wv.vectors, expected.wv.vectors * 0.4 * (3 * 19) ** 0.5, rtol=1e-5)


def test_paper_vectors_are_input_plus_output_vectors(sentences):
    model = WoRel.paper(sentences, epochs=1, **SETTINGS)
    assert (model.window, model.negative, model.alpha, model.sample) == (10, 10, 0.025, 0)
    assert model.objective == PAPER_OBJECTIVE
    np.testing.assert_allclose(model.input_vectors() + model.syn1neg, model.wv.vectors, atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"negative": 5},
        {"negative": 5, "window": 10, "alpha": 0.05},
        {"negative": 10, "window": 10, "shrink_windows": False},
        {"window": 30},
        {"alpha": 0.1},
    ],
    ids=str,
)
def test_common_gensim_settings_are_stable(settings):
    chains = [Sentence(words, range(len(words)), ["dep"] * len(words)) for words in lee_corpus_list]
    model = WoRel(chains, sample=1e-3, epochs=2, **SETTINGS | settings)
    assert np.abs(model.input_vectors()).max() < 6


def test_warm_start_preserves_pretrained_vectors(trained_model, sentences):
    model = WoRel(min_count=1, **SETTINGS)
    model.build_vocab(sentences[:100])
    model.warm_start(trained_model.wv)
    model.train(sentences[:100], epochs=5)
    cosines = [
        model.wv.get_vector(word, norm=True) @ trained_model.wv.get_vector(word, norm=True)
        for word in model.wv.index_to_key
    ]
    assert 0.95 < np.mean(cosines) < 1
    assert model.objective == Objective()


# predict_output_word


@pytest.mark.parametrize("cbow_mean", [0, 1])
def test_predict_output_word_matches_softmax(sentences, cbow_mean):
    model = create_small_model(sentences[:100], cbow_mean=cbow_mean)
    inputs = model.input_vectors([model.wv.get_index("serve"), model.wv.get_index("soup")])
    scores = np.exp(model.syn1neg @ (inputs.mean(axis=0) if cbow_mean else inputs.sum(axis=0)))
    expected = dict(zip(model.wv.index_to_key, scores / scores.sum(), strict=True))
    predictions = model.predict_output_word(["serve", "unknown", "soup"], topn=10**6)
    probabilities = [probability for _, probability in predictions]
    assert dict(predictions) == pytest.approx(expected, rel=1e-4)
    assert probabilities == sorted(probabilities, reverse=True)


def test_predict_output_word_accepts_row_indices(trained_model):
    expected = trained_model.predict_output_word(["bread"])[:1]
    assert trained_model.predict_output_word([trained_model.wv.get_index("bread")], topn=1) == expected


def test_predict_output_word_returns_none_for_unknown_words(trained_model):
    assert trained_model.predict_output_word(["unknown"]) is None


# Objective and post-processing


def test_postprocessing_does_not_change_input_vectors(sentences):
    raw = WoRel(sentences, epochs=2, objective=Objective(**NO_POSTPROCESSING), **SETTINGS)
    postprocessed = WoRel(sentences, epochs=2, **SETTINGS)
    assert not np.allclose(raw.wv.vectors, postprocessed.wv.vectors, atol=0.01)
    np.testing.assert_allclose(raw.input_vectors(), postprocessed.input_vectors(), atol=1e-4)


@pytest.mark.parametrize(("setting", "form"), [("lemma_share", "xyzzy"), ("subword_share", "sergeants")])
def test_rare_form_moves_towards_lemma_and_subwords(sentences, setting, form):
    corpus = sentences + [Sentence([form, "."], [0, 1], ["root", "punct"], lemmas=["sergeant", "."])] * 5
    disabled, enabled = (
        WoRel(corpus, objective=Objective(**NO_POSTPROCESSING | {setting: weight}), **SETTINGS) for weight in (0, 1)
    )
    assert enabled.wv.similarity(form, "sergeant") > disabled.wv.similarity(form, "sergeant") + 0.2


@pytest.mark.parametrize(
    "settings", [{"phrase_share": 2}, {"arc_weight": -1}, {"usage": "no"}, {"windows": False, "arc_weight": 0}], ids=str
)
def test_invalid_objective_names_parameter(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Objective(**settings)


# Automatic epoch count

SMALL_CORPUS_EPOCHS, LARGE_CORPUS_EPOCHS = 40, 27


@pytest.mark.parametrize(
    ("first_corpus", "second_corpus", "update", "expected"),
    [
        ("small", "large", False, LARGE_CORPUS_EPOCHS),
        ("small", "large", True, LARGE_CORPUS_EPOCHS),
        ("large", "small", False, SMALL_CORPUS_EPOCHS),
        ("large", "small", True, LARGE_CORPUS_EPOCHS),
    ],
)
def test_automatic_epochs_follow_corpus_size(sentences, tmp_path, first_corpus, second_corpus, update, expected):
    corpora = {"small": NEW_SENTENCES, "large": sentences}
    model = create_untrained_model(corpora[first_corpus], epochs=None)
    model.train(NEW_SENTENCES, epochs=model.epochs)
    model.save(tmp_path / "model")
    model = WoRel.load(tmp_path / "model")
    model.build_vocab(corpora[second_corpus], update=update)
    assert model.epochs == expected


def test_automatic_epochs_are_chosen_by_train_after_build_vocab_from_freq(sentences):
    model = create_untrained_model(sentences, epochs=None)
    model.build_vocab_from_freq(dict.fromkeys(NEW_SENTENCES[0], 3))
    model.train(NEW_SENTENCES)
    assert model.epochs == SMALL_CORPUS_EPOCHS


@pytest.mark.parametrize(("initial_epochs", "expected"), [(None, 7), (SMALL_CORPUS_EPOCHS, SMALL_CORPUS_EPOCHS)])
def test_explicit_epochs_are_kept(sentences, initial_epochs, expected):
    model = create_untrained_model(NEW_SENTENCES, epochs=initial_epochs)
    model.epochs = expected
    model.build_vocab(sentences)
    assert model.epochs == expected


# DependencySkipGram


def test_dependency_contexts_are_typed_and_collapse_prepositions(sentences):
    model = DependencySkipGram(sentences, sample=0, epochs=5, **SETTINGS)
    contexts = model.contexts
    assert set(contexts.index_to_key) >= {"bread/obj", "bake/obj^-1", "kitchen/prep_in"}
    assert "kitchen/obl" not in contexts
    assert model.wv["bread"] @ contexts["bake/obj^-1"] > model.wv["chef"] @ contexts["bake/obj^-1"] + 1
    assert not model.syn1neg.any()


def test_rare_words_are_masked_without_shifting_heads():
    corpus = [parse_tree(f"rare{index}/3/det old/3/amod dog/0/root") for index in range(9)]
    contexts = create_small_model(corpus, DependencySkipGram, min_count=2).contexts
    assert set(contexts.index_to_key) == {"old/amod", "dog/amod^-1"}


def test_dependency_contexts_follow_sorted_vocabulary(sentences):
    model = create_small_model(sentences[:100], DependencySkipGram, sorted_vocab=0)
    expected = model.contexts
    model.wv.sort_by_descending_frequency()
    np.testing.assert_array_equal(model.contexts[expected.index_to_key], expected.vectors)


@pytest.mark.parametrize(("name", "value"), [("window", 2), ("shrink_windows", False)])
def test_dependency_skip_gram_rejects_window_settings(name, value):
    with pytest.raises(ValueError, match=name):
        DependencySkipGram(**{name: value})
    model = create_untrained_model(NEW_SENTENCES, DependencySkipGram)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=name):
        model.train(NEW_SENTENCES)


def test_dependency_skip_gram_rejects_predict_output_word():
    with pytest.raises(NotImplementedError, match="contexts"):
        DependencySkipGram().predict_output_word(["bread"])


def test_dependency_skip_gram_phrases_are_scored_by_addition(sentences, tmp_path):
    rows = ["bake bread serve cake 7", "bake bread kick ball 1", "win match score goal 6", "win match test theory 2"]
    lines = ["participant type p1_word1 p1_word2 p2_word1 p2_word2 rating"]
    lines += [f"participant1 verbobjects {row}" for row in rows]
    (tmp_path / "phrases.tsv").write_text("\n".join(lines).replace(" ", "\t") + "\n")
    score = phrase_similarity(DependencySkipGram(sentences, **SETTINGS), tmp_path / "phrases.tsv")[0]
    assert score.vectors == "added"
    assert score.value > 0.5


# Threads


def test_many_threads_reach_single_thread_loss(sentences):
    """The whole vocabulary is in thread-local rows, where summing the threads' updates would overshoot."""
    serial, parallel = (
        WoRel.paper(sentences * 4, vector_size=24, workers=workers, batch_words=2000) for workers in (1, 8)
    )
    assert parallel.epoch_losses[-1] == pytest.approx(serial.epoch_losses[-1], rel=0.03)
    assert compute_topic_accuracy(parallel.wv) > 0.9


@pytest.mark.parametrize("composition", ["scalar", "matrix"])
def test_identical_role_updates_of_many_threads_are_not_summed(sentences, composition, monkeypatch):
    """The update of one of 64 workers, times 64, is what they apply together when each has a core."""
    run_epoch = trainer.run_epoch

    def run_one_job(workers, stats, **settings):
        settings |= {"timeout": 0, "batch_words": 10_000, "alphas": (0.025, 0.025)}
        run_epoch(workers[:1], stats, **settings)
        return True

    monkeypatch.setattr(trainer, "run_epoch", run_one_job)
    total_updates = []
    for workers in (1, 64):
        model = WoRel.paper(vector_size=16, composition=composition, workers=workers, epochs=1)
        model.build_vocab(corpus := sentences * 11)
        initial_weights = model.roles.weights.copy()
        model.train(corpus)
        total_updates.append(workers * np.abs(model.roles.weights - initial_weights).max())
    assert 0 < total_updates[0] < total_updates[1] < 2.5 * total_updates[0]
