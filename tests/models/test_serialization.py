"""Contract of every model: `save` and `load`, pickle, joblib and deepcopy preserve the whole model."""

import io
import json
import logging
import pickle
from copy import deepcopy

import joblib
import numpy as np
import pytest
import safetensors.numpy

import worel
from tests.helpers import loopback
from tests.helpers.queries import run_queries
from tests.helpers.support import (
    MODEL_CLASSES,
    NEW_SENTENCES,
    assert_models_equal,
    create_small_model,
    create_untrained_model,
)
from worel import ConllCorpus, storage


def copy_through_file(model, path, mmap=None):
    model.save(path)
    return type(model).load(path, mmap=mmap)


def copy_through_joblib(model, path, mmap_mode=None):
    joblib.dump(model, path)
    return joblib.load(path, mmap_mode=mmap_mode)


COPY_FUNCTIONS = {
    "file": copy_through_file,
    "file-mmap-r": lambda model, path: copy_through_file(model, path, "r"),
    "file-mmap-c": lambda model, path: copy_through_file(model, path, "c"),
    "deepcopy": lambda model, path: deepcopy(model),
    "pickle": lambda model, path: pickle.loads(pickle.dumps(model)),
    "joblib": copy_through_joblib,
    "joblib-mmap-r": lambda model, path: copy_through_joblib(model, path, "r"),
}


@pytest.fixture(params=COPY_FUNCTIONS)
def copy_model(request, tmp_path):
    return lambda model: COPY_FUNCTIONS[request.param](model, tmp_path / "model")


@pytest.fixture
def path(model, tmp_path):
    """The file in which `model` was saved."""
    model.save(tmp_path / "model")
    return tmp_path / "model"


def test_copy_answers_queries_identically(model, corpus, copy_model, caplog):
    np.testing.assert_equal(run_queries(copy_model(model), corpus), run_queries(model, corpus))
    assert "not saved" not in caplog.text


@pytest.mark.parametrize("update", [False, True])
def test_copy_trains_identically(model, corpus, copy_model, update):
    copied = copy_model(model)
    for instance in (model, copied):
        if update:
            instance.build_vocab(NEW_SENTENCES, update=True)
        instance.train(corpus + NEW_SENTENCES)
    assert_models_equal(copied, model)
    assert copied.train_count == 2
    assert copied.epoch_losses == model.epoch_losses


def test_copy_shares_no_state(model_class, model, corpus, copy_model):
    original = create_untrained_model(corpus, model_class)
    copied = copy_model(original)
    copied.train(corpus)
    assert_models_equal(copied, model)
    assert_models_equal(original, create_untrained_model(corpus, model_class))


def test_copy_without_vocabulary_keeps_settings(model_class, copy_model):
    model = copy_model(create_small_model(cls=model_class, negative=7))
    model.build_vocab(NEW_SENTENCES)
    model.train(NEW_SENTENCES)
    assert_models_equal(model, create_small_model(NEW_SENTENCES, model_class, negative=7))


def test_copy_keeps_settings_and_user_attributes(model, copy_model):
    model.note, model.user_array = {"authors": ["me"]}, np.arange(3.0)
    model.alpha = -0.002  # invalid for training, which must not prevent saving
    model.wv.set_vecattr("soup", "label", "food")
    copied = copy_model(model)
    names = ["note", "alpha", "negative", "objective", "epoch_losses", "train_count", "corpus_count"]
    assert {name: getattr(copied, name) for name in names} == {name: getattr(model, name) for name in names}
    np.testing.assert_array_equal(copied.user_array, model.user_array)
    assert copied.wv.get_vecattr("soup", "label") == "food"


@pytest.mark.parametrize(("name", "value"), [("handle", print), ("score", 0.5)], ids=["function", "method-name"])
def test_save_warns_about_skipped_attribute(model, tmp_path, caplog, name, value):
    setattr(model, name, value)
    loaded = copy_through_file(model, tmp_path / "model")
    assert f"model.{name} is not saved" in caplog.text
    assert name not in vars(loaded)


def test_save_accepts_open_file(model, tmp_path):
    with open(tmp_path / "model", "wb") as file:
        model.save(file)
    assert_models_equal(worel.load(tmp_path / "model"), model)


def test_save_rejects_keys_that_would_not_load(model):
    model.wv.add_vectors([("a", "pair")], np.ones((1, 12)))
    with pytest.raises(TypeError, match="strings or"):
        model.save(io.BytesIO())


@pytest.mark.parametrize(("saved_workers", "expected"), [(64, 4), (1, 1)])
def test_load_limits_workers_to_core_count(model_class, tmp_path, monkeypatch, saved_workers, expected):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    model = create_small_model(cls=model_class, workers=saved_workers)
    assert copy_through_file(model, tmp_path / "model").workers == expected


def test_memory_mapped_model_can_overwrite_its_file(model_class, model, path):
    mapped = model_class.load(path, mmap="r")
    assert isinstance(mapped.wv.vectors, np.memmap)
    assert isinstance(mapped.syn1neg, np.memmap)
    mapped.save(path)
    assert_models_equal(model_class.load(path), model)
    create_small_model(NEW_SENTENCES, model_class).save(path)
    assert_models_equal(mapped, model)


def test_load_function_returns_saved_class(model_class, path):
    assert type(worel.load(path)) is model_class


def test_load_method_returns_subclass(model_class, path):
    subclass = type("Subclass", (model_class,), {})
    assert type(subclass.load(path)) is subclass


@pytest.mark.parametrize("offset", [1, 2])
def test_load_method_rejects_other_model_type(model_class, path, offset):
    other_class = MODEL_CLASSES[MODEL_CLASSES.index(model_class) - offset]
    with pytest.raises(ValueError, match=rf"use {model_class.__name__}\.load"):
        other_class.load(path)


def test_file_is_readable_by_safetensors(model, path):
    arrays = safetensors.numpy.load_file(path)
    assert json.loads(arrays["description"].tobytes())["words"] == model.wv.index_to_key
    np.testing.assert_array_equal(arrays["vectors"], model.wv.vectors)


# Paths and credentials


def test_saved_file_does_not_contain_directory_names(model_class, corpus_path, tmp_path):
    directory = tmp_path / "confidential-project"
    directory.mkdir()
    settings = {"epochs": 1, "negative": 1, "checkpoint": directory / "checkpoint"}
    create_small_model(ConllCorpus(corpus_path), model_class, **settings)
    model = model_class.load(directory / "checkpoint")
    model.save(directory / "model")
    with open(directory / "from-handle", "wb") as file:
        model.save(file)
    data = b"".join(path.read_bytes() for path in directory.iterdir()) + pickle.dumps(model)
    assert [event["event"] for event in model.lifecycle_events][-3:] == ["loaded", "saving", "saving"]
    assert b"confidential-project" not in data
    assert str(corpus_path.parent).encode() not in data


def test_url_password_and_query_are_not_stored_or_logged(model_class, path, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with loopback.serve_directory(tmp_path) as url:
        model = model_class.load(url.replace("//", "//user:test-password@") + "/model?signature=test-signature")
    model.save(path)
    assert "loaded" in [event["event"] for event in model.lifecycle_events]
    for text in (path.read_text("latin-1"), repr(model.lifecycle_events), caplog.text):
        assert "test-password" not in text
        assert "test-signature" not in text


def test_paths_in_events_of_older_file_are_not_saved_again(path):
    description, arrays = storage.read(path)
    description["attributes"]["lifecycle_events"] += [
        {"event": "loaded", "fname": "https://user:test-password@example.invalid/model?signature=test-signature"},
        {"event": "saving", "fname_or_handle": "/home/test-user/model"},
    ]
    storage.write(path, description, arrays)
    worel.load(path).save(path)
    text = path.read_text("latin-1")
    assert [secret for secret in ("test-password", "test-signature", "test-user") if secret in text] == []
