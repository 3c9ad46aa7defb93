"""Files, pickles and joblib dumps of format version 1 open completely, and remain usable.

tests/helpers/golden_models.py wrote them with worel 0.1.0.
"""

import json
import pickle
import unicodedata

import grammar
import joblib
import numpy as np
import pytest
import safetensors.numpy

import worel
from tests.helpers import golden_models
from tests.helpers.golden_models import UNNORMALIZED_WORDS
from tests.helpers.queries import run_queries
from tests.helpers.support import (
    MODEL_CLASSES,
    TESTS_DIRECTORY,
    assert_models_equal,
    get_word_counts,
    parse_tree,
    run_script,
)
from worel import ConllCorpus, PasModel, PhraseIndex, WoRel
from worel.models import migration
from worel.vectors.keyed_vectors import create_keyed_vectors

DIRECTORY = TESTS_DIRECTORY / "data" / "format-1"
EXPECTED = json.loads((DIRECTORY / "expected.json").read_text())
MODEL_NAMES = [cls.__name__ for cls in MODEL_CLASSES]
VERB_OBJECT_RELATIONS = {"WoRel": "obj", "PasModel": "verb_arg12"}
# The key in the files, and the spelling that a corpus or a query has after normalization.
OLD_KEYS = dict(zip(["caf\u00e9", "government", "istanbul"], map(str.lower, UNNORMALIZED_WORDS), strict=True))
LOADERS = {
    "file": lambda name: worel.load(DIRECTORY / f"{name}.worel"),
    "file-mmap": lambda name: worel.load(DIRECTORY / f"{name}.worel", mmap="r"),
    "pickle": lambda name: pickle.loads((DIRECTORY / f"{name}.pickle").read_bytes()),
    "joblib": lambda name: joblib.load(DIRECTORY / f"{name}.joblib"),
    "joblib-mmap": lambda name: joblib.load(DIRECTORY / f"{name}.joblib", mmap_mode="r"),
}


@pytest.fixture(params=LOADERS)
def load_model(request):
    return LOADERS[request.param]


@pytest.fixture(params=MODEL_NAMES)
def model_name(request):
    return request.param


@pytest.fixture
def corpus():
    return ConllCorpus(DIRECTORY / "corpus.conllu", lowercase=True)


def read_file(path):
    arrays = safetensors.numpy.load_file(path)
    return json.loads(arrays.pop("description").tobytes()), arrays


def assert_file_contains(path, golden_path):
    """Check that `path` has every array and every JSON value of `golden_path`."""
    (description, arrays), (golden_description, golden_arrays) = read_file(path), read_file(golden_path)
    golden_description.get("attributes", {}).pop("lifecycle_events", None)  # loading and saving add events
    # Post-processing now starts from the whole raw vectors, so it has no use for "rows/unpolished".
    for name in golden_arrays.keys() - {"checksum", "rows/unpolished"}:
        np.testing.assert_array_equal(arrays[name], golden_arrays[name], err_msg=name, strict=True)
    for name, expected in golden_description.items():
        value = description[name]
        assert ({key: value.get(key) for key in expected} if isinstance(expected, dict) else value) == expected, name


# Models


@pytest.mark.parametrize("stage", ["trained", "checkpoint"])
def test_model_has_recorded_state(load_model, model_name, stage):
    model, expected = load_model(f"{model_name}-{stage}"), EXPECTED[f"{model_name}-{stage}"]
    assert type(model) is getattr(worel, model_name)
    assert model.wv.index_to_key == expected["words"]
    assert model.wv.vectors.tolist() == expected["vectors"]
    assert model.input_vectors().tolist() == expected["input_vectors"]
    assert model.syn1neg.tolist() == expected["syn1neg"]
    assert model.epoch_losses == expected["epoch_losses"]
    assert model.unfinished == (stage == "checkpoint")
    assert (model.project, model.lowercase, model.field) == ("otters", True, "form")


@pytest.mark.parametrize("stage", ["trained", "checkpoint"])
def test_model_saves_everything_that_its_file_had(load_model, model_name, stage, tmp_path, caplog):
    load_model(f"{model_name}-{stage}").save(tmp_path / "model")
    assert_file_contains(tmp_path / "model", DIRECTORY / f"{model_name}-{stage}.worel")
    assert "not saved" not in caplog.text


def test_model_answers_queries(load_model, model_name, corpus):
    model, expected = load_model(f"{model_name}-trained"), LOADERS["file"](f"{model_name}-trained")
    np.testing.assert_equal(run_queries(model, list(corpus)), run_queries(expected, list(corpus)))


def test_checkpoint_resumes_to_trained_model(load_model, model_name, corpus):
    model, expected = load_model(f"{model_name}-checkpoint"), EXPECTED[f"{model_name}-trained"]
    model.train(corpus, resume=True)
    assert not model.unfinished
    assert model.epoch_losses == pytest.approx(expected["epoch_losses"], rel=1e-3)
    np.testing.assert_allclose(model.input_vectors(), expected["input_vectors"], atol=1e-3)
    np.testing.assert_allclose(model.syn1neg, expected["syn1neg"], atol=1e-3)


def test_stored_vectors_are_not_taken_for_edits(load_model, model_name, corpus):
    model = load_model(f"{model_name}-trained")
    model.train(corpus, epochs=1, start_alpha=0)
    np.testing.assert_allclose(model.syn1neg, EXPECTED[f"{model_name}-trained"]["syn1neg"], atol=1e-6)


def test_pickle_with_reordered_wv_keeps_trained_weights(model_name, corpus, monkeypatch):
    convert_model_state = migration.convert_model_state

    def reverse_and_convert(state, model_type):
        wv = state["wv"]
        state["wv"] = create_keyed_vectors(wv.index_to_key[::-1], wv.vectors[::-1].copy())
        state["wv"].expandos = {name: values[::-1] for name, values in wv.expandos.items()}
        return convert_model_state(state, model_type)

    monkeypatch.setattr(migration, "convert_model_state", reverse_and_convert)
    model = LOADERS["pickle"](f"{model_name}-trained")
    model.train(corpus, epochs=1, start_alpha=0)
    np.testing.assert_allclose(model.syn1neg[::-1], EXPECTED[f"{model_name}-trained"]["syn1neg"], atol=1e-6)


def test_model_trains_further_and_round_trips(load_model, model_name, corpus, tmp_path):
    model = load_model(f"{model_name}-trained")
    model.build_vocab([parse_tree("otters/2/nsubj/NOUN serve/0/root/VERB")], update=True)
    model.train(corpus, epochs=1)
    model.save(tmp_path / "model")
    assert model.train_count == 2
    assert_models_equal(worel.load(tmp_path / "model"), model)
    assert_models_equal(pickle.loads(pickle.dumps(model)), model)


@pytest.mark.parametrize("first_name", ["WoRel-trained", "PasModel-index"])
def test_pickles_load_in_process_that_has_not_imported_worel(first_name):
    script = """
        import pickle, sys

        assert "worel" not in sys.modules
        for name in sys.argv[2:]:
            with open(f"{sys.argv[1]}/{name}.pickle", "rb") as file:
                print(type(pickle.load(file)).__name__)
    """
    names = [first_name, *EXPECTED]
    expected = ["PhraseIndex" if name.endswith("index") else name.partition("-")[0] for name in names]
    assert run_script(script, DIRECTORY, *names).split() == expected


def test_generator_writes_loadable_files_of_current_version(tmp_path):
    golden_models.main(tmp_path / "files")
    expected = json.loads((tmp_path / "files" / "expected.json").read_text())
    expected_vectors = {name: values["vectors"] for name, values in expected.items() if "vectors" in values}
    vectors = {name: worel.load(tmp_path / "files" / f"{name}.worel").wv.vectors.tolist() for name in expected_vectors}
    assert len(vectors) == 9
    assert vectors == expected_vectors


# Keys that predate normalization


@pytest.mark.parametrize(("word", "key"), OLD_KEYS.items(), ids=["nfd", "soft-hyphen", "dotted-i"])
def test_unnormalized_key_resolves_in_queries(model_name, word, key):
    model = LOADERS["file"](f"{model_name}-trained")
    assert word not in model.wv
    spellings = [key, word, word.upper(), unicodedata.normalize("NFD", word)]
    assert [model.normalize_query(spelling) for spelling in spellings] == [key] * 4
    np.testing.assert_array_equal(model.word_vector(word), model.wv[key])


@pytest.mark.parametrize(("word", "key"), OLD_KEYS.items(), ids=["nfd", "soft-hyphen", "dotted-i"])
@pytest.mark.parametrize(("model_name", "relation"), VERB_OBJECT_RELATIONS.items())
def test_unnormalized_key_resolves_in_phrases(model_name, relation, word, key):
    model = LOADERS["file"](f"{model_name}-trained")
    old_index = PhraseIndex.load(DIRECTORY / f"{model_name}-index.worel")
    new_index = model.phrase_index([parse_tree(f"serves/0/root/VERB {word}/1/obj/NOUN")], min_count=1)
    np.testing.assert_array_equal(model.phrase(["serves", word], relation), model.phrase(["serves", key], relation))
    assert old_index.search(word) == old_index.search(key)
    assert new_index.count(["serves", word], relation) == 1


@pytest.mark.parametrize(("word", "key"), OLD_KEYS.items(), ids=["nfd", "soft-hyphen", "dotted-i"])
def test_unnormalized_key_resolves_in_encode(word, key):
    model = WoRel.load(DIRECTORY / "WoRel-trained.worel")
    vectors = model.encode([parse_tree(f"{word}/0/root"), parse_tree(f"{key}/0/root")])
    np.testing.assert_allclose(vectors, [model.wv.get_vector(key, norm=True)] * 2, atol=1e-6)


def test_update_counts_unnormalized_keys_without_new_rows(model_name, corpus):
    model = LOADERS["file"](f"{model_name}-trained")
    expected = {key: 2 * count for key, count in get_word_counts(model).items()}
    model.build_vocab(corpus, update=True)
    assert get_word_counts(model) == expected


@pytest.mark.parametrize(("word", "key"), OLD_KEYS.items(), ids=["nfd", "soft-hyphen", "dotted-i"])
def test_training_updates_row_of_unnormalized_key(model_name, word, key):
    model = LOADERS["file"](f"{model_name}-trained")
    keys, initial_vectors = list(model.wv.index_to_key), model.input_vectors()
    model.train([parse_tree(f"{word}/2/nsubj/NOUN serves/0/root/VERB soups/2/obj/NOUN")] * 20)
    distances = np.linalg.norm(model.input_vectors() - initial_vectors, axis=1)
    assert model.wv.index_to_key == keys
    assert {keys[row] for row in np.flatnonzero(distances > 1e-4)} & {*OLD_KEYS.values()} == {key}


# Phrase indexes


@pytest.mark.parametrize("source", ["file", "mmap", "pickle"])
@pytest.mark.parametrize(("model_name", "relation"), VERB_OBJECT_RELATIONS.items())
def test_phrase_index_opens_searches_and_saves(model_name, relation, source, tmp_path):
    golden_path, expected = DIRECTORY / f"{model_name}-index.worel", EXPECTED[f"{model_name}-index"]
    if source == "pickle":
        index = LOADERS["pickle"](f"{model_name}-index")
    else:
        index = PhraseIndex.load(golden_path, "r" if source == "mmap" else None)
    assert [[phrase.text, phrase.role, phrase.count] for phrase in index] == expected["phrases"]
    np.testing.assert_allclose(index.vector(["serve", "soup"], relation), expected["serve soup"], atol=1e-6)
    assert index.search(np.array(expected["serve soup"]), variants=True)[0].cosine == pytest.approx(1, abs=1e-5)
    index.save(tmp_path / "index")
    assert_file_contains(tmp_path / "index", golden_path)


# The earliest files


@pytest.mark.parametrize("model_name", ["WoRel", "DependencySkipGram"])
def test_earliest_skipgram_file_opens_and_trains(model_name):
    model = getattr(worel, model_name).load(DIRECTORY / f"{model_name}.worel")
    expected = json.loads((DIRECTORY / f"{model_name}.json").read_text())
    assert model.wv.index_to_key == expected["words"]
    assert model.wv["the"].tolist() == expected["the"]
    assert model.syn1neg[model.wv.get_index("the")].tolist() == expected["the as context"]
    assert model.roles["det"].tolist() == expected["det"]
    assert model.epoch_losses == expected["losses"]
    model.train(grammar.sentences(10), epochs=1)
    assert model.train_count == 2
    assert model.wv["the"].tolist() != expected["the"]


def test_earliest_pas_file_opens_and_trains(sentences):
    model = PasModel.load(DIRECTORY / "pas.worel")
    vector = model.phrase(["chef", "bake", "bread"], "verb_arg12")
    assert vector[:3] == pytest.approx([-0.85678, -0.68031, -0.33761], abs=1e-4)
    assert model.fillers(["chef", "?", "bread"], "verb_arg12")[0][0] in ("bake", "slice", "taste", "serve")
    assert "test_result" in model.phrase_tokens
    effective_count, _ = model.train(sentences[:100], epochs=1)
    assert effective_count > 0


@pytest.mark.parametrize("name", ["WoRel", "DependencySkipGram", "pas"])
def test_earliest_file_saves_everything_that_it_had(name, tmp_path):
    worel.load(DIRECTORY / f"{name}.worel").save(tmp_path / "model")
    assert_file_contains(tmp_path / "model", DIRECTORY / f"{name}.worel")
