"""Contract of every model: each public name of `Word2Vec` works as in gensim, or raises an error that says why not."""

import ast
import inspect
import io
import pickle
import re
from copy import deepcopy

import joblib
import numpy as np
import pytest
from gensim.models import KeyedVectors, Word2Vec
from gensim.utils import RULE_DEFAULT, RULE_DISCARD, RULE_KEEP

from tests.helpers.support import (
    NEW_SENTENCES,
    SMALL_SETTINGS,
    assert_models_equal,
    copy_relation_weights,
    create_small_model,
    create_untrained_model,
    get_relations,
    get_word_counts,
)
from worel import ConllCorpus, DependencySkipGram, PasModel, WoRel

PAS_TAGS = {"NOUN", "VERB", "ADJ", "ADP"}

# Signatures and types


def get_positional_names(function):
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.kind is parameter.POSITIONAL_OR_KEYWORD]


@pytest.mark.parametrize("name", ["__init__", "train", "build_vocab", "build_vocab_from_freq", "prepare_vocab"])
def test_positional_parameters_match_gensim(model_class, name):
    assert get_positional_names(getattr(model_class, name)) == get_positional_names(getattr(Word2Vec, name))


def test_constructor_signature_is_written_in_source(model_class):
    """Editors, type checkers and the API page read the source, and not `inspect.signature`."""
    [class_node] = ast.parse(inspect.getsource(model_class)).body
    [constructor] = [node for node in class_node.body if getattr(node, "name", None) == "__init__"]
    parameters = [*constructor.args.args, *constructor.args.kwonlyargs]
    assert [parameter.arg for parameter in parameters] == list(inspect.signature(model_class.__init__).parameters)
    assert [parameter.arg for parameter in parameters if parameter.annotation is None] == ["self"]


def test_each_constructor_parameter_is_documented(model_class):
    arguments_section = inspect.getdoc(model_class).partition("\nArgs:\n")[2].partition("\n\n")[0]
    documented = re.findall(r"^ {4}(\w+): \S", arguments_section, re.MULTILINE)
    assert documented == list(inspect.signature(model_class).parameters)


def test_model_is_word2vec_with_plain_keyed_vectors(model):
    assert isinstance(model, Word2Vec)
    assert type(model.wv) is KeyedVectors
    assert b"worel" not in pickle.dumps(model.wv)
    assert model.wv.vectors.flags.c_contiguous


def test_syn1neg_is_contiguous_and_writable(model):
    assert model.syn1neg.shape == model.wv.vectors.shape
    assert model.syn1neg.flags.c_contiguous
    model.syn1neg[0] = 7
    assert (model.syn1neg[0] == 7).all()


def test_syn1neg_is_assignable(model):
    model.syn1neg = np.full(model.wv.vectors.shape, 0.5)
    np.testing.assert_array_equal(model.syn1neg, np.full_like(model.wv.vectors, 0.5), strict=True)
    with pytest.raises(ValueError, match="shape"):
        model.syn1neg = model.syn1neg[1:]


def test_syn1neg_is_absent_before_build_vocab(model_class):
    assert not hasattr(create_small_model(cls=model_class), "syn1neg")


# Corpus arguments


def test_corpus_file_is_read_as_conllu(model_class, corpus_path, sentences):
    model = create_small_model(cls=model_class)
    model.build_vocab(corpus_file=corpus_path)
    assert_models_equal(model, create_untrained_model(sentences, model_class))


@pytest.mark.parametrize("as_string", [False, True])
def test_path_is_rejected_as_sentences(model_class, corpus_path, as_string):
    with pytest.raises(TypeError, match=r"ConllCorpus\(path\)"):
        create_small_model(str(corpus_path) if as_string else corpus_path, model_class)


def test_non_iterable_is_rejected_as_sentences(model_class):
    with pytest.raises(TypeError, match="not int"):
        create_small_model(7, model_class)


def test_sentences_and_corpus_file_are_mutually_exclusive(model_class, corpus, corpus_path):
    with pytest.raises(TypeError, match="not both"):
        create_small_model(corpus, model_class, corpus_file=corpus_path)


# Vocabulary


def apply_trim_rule(word, count, min_count):
    return {"chef": RULE_DISCARD, "otters": RULE_KEEP}.get(word, RULE_DEFAULT)


def get_vocabulary_reports(model):
    return [event["msg"] for event in model.lifecycle_events if event["event"] == "prepare_vocab"]


VOCABULARY_SETTINGS = {
    "min_count": {"min_count": 6},
    "max_final_vocab": {"max_final_vocab": 30},
    "trim_rule": {"min_count": 6, "trim_rule": apply_trim_rule},
    "unsorted": {"sorted_vocab": 0},
    "sampling": {"sample": 1e-2, "ns_exponent": -0.5},
}


@pytest.mark.parametrize("case", VOCABULARY_SETTINGS)
@pytest.mark.parametrize("model_class", [WoRel, DependencySkipGram])
def test_skipgram_vocabulary_matches_gensim(model_class, corpus, case):
    model = create_small_model(corpus + NEW_SENTENCES, model_class, **VOCABULARY_SETTINGS[case])
    expected = Word2Vec(corpus + NEW_SENTENCES, **SMALL_SETTINGS | VOCABULARY_SETTINGS[case])
    assert model.wv.index_to_key == expected.wv.index_to_key
    np.testing.assert_array_equal(model.wv.expandos["count"], expected.wv.expandos["count"])
    np.testing.assert_array_equal(model.wv.expandos["sample_int"], expected.wv.expandos["sample_int"])
    np.testing.assert_allclose(model.cum_table, expected.cum_table, atol=1)
    assert model.corpus_count == expected.corpus_count
    assert model.corpus_total_words == expected.corpus_total_words
    assert model.effective_min_count == expected.effective_min_count
    assert get_vocabulary_reports(model) == get_vocabulary_reports(expected)


@pytest.mark.parametrize("case", VOCABULARY_SETTINGS)
def test_pas_vocabulary_matches_gensim_on_content_words(corpus, case):
    content_words = [
        [word for word, tag in zip(sentence, sentence.tags, strict=True) if tag in PAS_TAGS]
        for sentence in corpus + NEW_SENTENCES
    ]
    model = create_small_model(corpus + NEW_SENTENCES, PasModel, **VOCABULARY_SETTINGS[case])
    expected = Word2Vec(content_words, **SMALL_SETTINGS | VOCABULARY_SETTINGS[case])
    assert get_word_counts(model) == get_word_counts(expected)


def test_max_vocab_size_retains_most_frequent_words(model_class, corpus, model):
    retained = create_untrained_model(corpus, model_class, max_vocab_size=40).wv.index_to_key
    assert 20 < len(retained) <= 40
    assert set(retained) == set(model.wv.index_to_key[: len(retained)])


def test_build_vocab_from_freq_takes_relations_from_training(model_class, corpus, model):
    other = create_small_model(cls=model_class)
    other.build_vocab_from_freq(get_word_counts(model))
    other.train(corpus)
    assert get_word_counts(other) == get_word_counts(model)
    assert get_relations(other) == get_relations(model)
    assert other.epoch_losses == pytest.approx(model.epoch_losses, rel=0.05)


def test_update_requires_vocabulary(model_class):
    with pytest.raises(RuntimeError, match="build_vocab"):
        create_small_model(cls=model_class).build_vocab(NEW_SENTENCES, update=True)


def test_dry_run_changes_nothing(model_class, model):
    expected = deepcopy(model)
    model.build_vocab(NEW_SENTENCES, dry_run=True)
    model.scan_vocab(NEW_SENTENCES)
    report = model.prepare_vocab(dry_run=True)
    assert report["num_retained_words"] == len(create_untrained_model(NEW_SENTENCES, model_class).wv)
    assert_models_equal(model, expected)


def test_reset_from_copies_vocabulary_without_sharing_it(model_class, corpus_path, corpus):
    source = create_small_model(ConllCorpus(corpus_path, lowercase=True), model_class, epochs=1, negative=2)
    expected_source, model = deepcopy(source), create_small_model(cls=model_class)
    model.reset_from(source)
    assert model.wv.index_to_key == source.wv.index_to_key
    assert get_relations(model) == get_relations(source)
    assert model.lowercase
    assert not model.syn1neg.any()
    model.build_vocab(NEW_SENTENCES, update=True)
    model.train(corpus + NEW_SENTENCES)
    assert_models_equal(source, expected_source)
    assert get_word_counts(source) == get_word_counts(expected_source)


def test_reset_from_accepts_gensim_model(model, corpus):
    source = Word2Vec(corpus, min_count=1, vector_size=4, epochs=1, workers=1)
    model.reset_from(source)
    _, token_count = model.train(corpus, epochs=1)
    assert token_count == sum(map(len, corpus))
    assert model.wv.index_to_key == source.wv.index_to_key


# Settings

WINDOW_SETTINGS = {"window": 1, "shrink_windows": False}
TRAINING_SETTINGS = {
    "negative": 15,
    "ns_exponent": 0,
    "alpha": 0.01,
    "min_alpha": 0.02,
    "epochs": 1,
    "sample": 1e-3,
    "batch_words": 100,
}


def assert_assigned_setting_is_applied(model_class, corpus, name, value):
    model = create_untrained_model(corpus, model_class)
    setattr(model, name, value)
    model.train(corpus)
    assert (model.wv.vectors != create_small_model(corpus, model_class).wv.vectors).any()
    assert_models_equal(model, create_small_model(corpus, model_class, **{name: value}))


@pytest.mark.parametrize(("name", "value"), TRAINING_SETTINGS.items())
def test_assigned_setting_is_applied(model_class, corpus, name, value):
    assert_assigned_setting_is_applied(model_class, corpus, name, value)


@pytest.mark.parametrize(("name", "value"), WINDOW_SETTINGS.items())
@pytest.mark.parametrize("model_class", [WoRel, PasModel])
def test_assigned_window_setting_is_applied(model_class, corpus, name, value):
    assert_assigned_setting_is_applied(model_class, corpus, name, value)


def test_assigned_seed_is_applied(model_class, corpus, model):
    other = create_untrained_model(corpus, model_class)
    other.seed = 2
    other.train(corpus)
    assert (other.wv.vectors != model.wv.vectors).any()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hs", 1),
        ("sg", 0),
        ("negative", 0),
        ("null_word", 1),
        ("window", 0),
        ("window", 2.5),
        ("epochs", 0),
        ("workers", 0),
        ("workers", -1),
        ("alpha", 0),
        ("alpha", np.nan),
        ("alpha", "0.1"),
        ("min_alpha", -1),
        ("batch_words", 0),
        ("seed", -1),
        ("sample", -1),
        ("vector_size", 0),
        ("ns_exponent", np.inf),
        *[(name, "no") for name in ("sg", "shrink_windows", "sorted_vocab", "compute_loss", "progress")],
    ],
)
def test_invalid_setting_is_rejected_in_constructor_and_train(model_class, name, value):
    with pytest.raises(ValueError, match=name):
        create_small_model(cls=model_class, **{name: value})
    model = create_untrained_model(NEW_SENTENCES, model_class)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=name):
        model.train(NEW_SENTENCES)


def test_integer_settings_accept_integral_floats(model_class, corpus):
    model = create_small_model(corpus, model_class, max_final_vocab=5e1, seed=1.0, epochs=2.0)
    assert_models_equal(model, create_small_model(corpus, model_class, max_final_vocab=50))


def test_workers_default_to_usable_core_count(model_class, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert model_class().workers == 1
    monkeypatch.setattr(joblib, "cpu_count", lambda: 48)
    assert model_class().workers == 48


# Unsupported features


@pytest.mark.parametrize(
    ("method", "message"),
    [("score", "hierarchical softmax"), ("create_binary_tree", "hierarchical softmax"), ("add_null_word", "Doc2Vec")],
)
def test_unsupported_method_gives_reason(model_class, method, message):
    with pytest.raises(NotImplementedError, match=message):
        getattr(model_class(), method)()


@pytest.mark.parametrize("name", ["word_count", "queue_factor"])
def test_unsupported_train_argument_is_rejected(model, name):
    with pytest.raises(ValueError, match=name):
        model.train(NEW_SENTENCES, **{name: 9})


def test_pickle_protocol_is_rejected_by_save(model):
    with pytest.raises(TypeError, match="pickle_protocol"):
        model.save(io.BytesIO(), pickle_protocol=2)


# Training


def test_train_updates_counters(model_class, corpus, caplog):
    model = create_untrained_model(corpus, model_class, sample=1e-2, compute_loss=True)
    effective_count, token_count = model.train(corpus, total_examples=5, epochs=3)
    assert token_count == 3 * sum(map(len, corpus))
    assert 0 < effective_count < token_count
    assert "total_examples is 5" in caplog.text
    assert model.train_count == 1
    assert model.total_train_time > 0
    assert len(model.epoch_losses) == 3
    assert model.compute_loss
    assert model.get_latest_training_loss() > 0
    assert {event["event"] for event in model.lifecycle_events} >= {"created", "build_vocab", "train"}


def test_train_requires_vocabulary(model_class, corpus):
    with pytest.raises(RuntimeError, match="build_vocab"):
        create_small_model(cls=model_class).train(corpus)


def test_start_and_end_alpha_apply_to_one_call(model_class, corpus):
    model = create_untrained_model(corpus, model_class)
    model.train(corpus, start_alpha=0.03, end_alpha=0)
    assert (model.alpha, model.min_alpha, model.min_alpha_yet_reached) == (0.02, 0.002, 0)
    assert_models_equal(model, create_small_model(corpus, model_class, alpha=0.03, min_alpha=0))


def test_estimate_memory_includes_training_tables(model):
    report = model.estimate_memory()
    assert report["vectors"] == model.wv.vectors.nbytes
    assert report["training"] >= 2 * model.wv.vectors.nbytes
    assert report.pop("total") == sum(report.values())


# Changes to wv


def test_edits_to_wv_survive_training(model, corpus):
    vectors = model.wv.vectors
    vectors[:2] = 3
    model.wv.vectors_lockf = np.arange(len(model.wv)).clip(max=1).astype(np.float64)
    input_vector = model.input_vectors()[1]
    model.train(corpus, start_alpha=1e-4 if isinstance(model, PasModel) else 1e-6)  # AdaGrad's steps are smaller
    assert model.wv.vectors is vectors
    assert (vectors[0] == 3).all()
    assert (vectors[1] != 3).any()
    np.testing.assert_allclose(model.input_vectors()[1], input_vector, atol=0.01)


def test_fractional_vectors_lockf_scales_update(model_class, corpus):
    distances = []
    for factor in (1, 0.01):
        model = create_untrained_model(corpus, model_class)
        model.wv.vectors_lockf = np.where(np.array(model.wv.index_to_key) == "soup", factor, 1)
        initial_vector = model.wv["soup"].copy()
        model.train(corpus)
        distances.append(np.linalg.norm(model.wv["soup"] - initial_vector))
    assert 0.003 < distances[1] / distances[0] < 0.03


@pytest.mark.parametrize("reload", [False, True])
def test_wv_can_be_replaced_extended_and_float64(model, corpus, tmp_path, reload):
    words = [*model.wv.index_to_key[40:0:-1]]
    output_vectors = model.syn1neg[40:0:-1].copy()
    model.wv = KeyedVectors(12)
    model.wv.add_vectors(words, np.full((40, 12), 0.1))
    model.wv.add_vectors(["otters", 7], np.full((2, 12), 0.1))
    model.wv.vectors = model.wv.vectors.astype(np.float64)
    if reload:
        model.save(tmp_path / "model")
        model = type(model).load(tmp_path / "model")
    np.testing.assert_array_equal(model.syn1neg, np.vstack([output_vectors, np.zeros((2, 12))]))
    model.train(corpus + NEW_SENTENCES)
    assert model.wv.vectors.dtype == np.float32
    assert (model.wv["otters"] != np.float32(0.1)).any()


@pytest.mark.parametrize("source", ["vectors_for_all", "word2vec_format"])
def test_counts_are_restored_in_wv_that_lacks_them(model, corpus, tmp_path, source):
    expected = get_word_counts(model)
    if source == "vectors_for_all":
        model.wv = model.wv.vectors_for_all(model.wv.index_to_key[::-1])
    else:
        model.save_word2vec_format(tmp_path / "vectors.txt")
        model.wv = KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt")
    model.train(corpus)
    assert get_word_counts(model) == expected


def test_counts_of_replacement_wv_take_precedence(model_class, model, corpus):
    expected = {word: 2 * count for word, count in get_word_counts(model).items()}
    model.wv = create_untrained_model(corpus * 2, model_class).wv
    model.train(corpus)
    assert get_word_counts(model) == expected


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        pytest.param("vectors", lambda vectors: vectors[:-1], id="missing-row"),
        pytest.param("vectors", lambda vectors: vectors[:, :5], id="missing-columns"),
        pytest.param("vectors_lockf", lambda factors: np.ones(3, np.float32), id="lock-count"),
        pytest.param("vectors_lockf", lambda factors: factors * np.nan, id="nan-locks"),
        pytest.param("key_to_index", lambda key_to_index: key_to_index | {"soup": 10**6}, id="row-out-of-range"),
    ],
)
def test_inconsistent_wv_is_rejected_by_train_and_save(model, corpus, name, corrupt):
    setattr(model.wv, name, corrupt(getattr(model.wv, name)))
    with pytest.raises(ValueError, match=f"wv.{name}"):
        model.train(corpus)
    with pytest.raises(ValueError, match=f"wv.{name}"):
        model.save(io.BytesIO())


def test_sorting_wv_permutes_every_table(model_class, corpus):
    model = create_small_model(corpus, model_class, sorted_vocab=0)
    unsorted = deepcopy(model)
    model.wv.sort_by_descending_frequency()
    rows = [unsorted.wv.get_index(word) for word in model.wv.index_to_key]
    assert rows != sorted(rows)
    np.testing.assert_array_equal(model.syn1neg, unsorted.syn1neg[rows])
    np.testing.assert_array_equal(model.input_vectors(), unsorted.input_vectors()[rows])
    np.testing.assert_array_equal(
        np.sort(copy_relation_weights(model), axis=None), np.sort(copy_relation_weights(unsorted), axis=None)
    )
