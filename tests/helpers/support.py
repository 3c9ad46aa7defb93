"""Small models with explicit settings, model comparison, callbacks, and scripts that run in a subprocess."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import grammar
import numpy as np
from gensim.models.callbacks import CallbackAny2Vec

from worel import DependencySkipGram, PasModel, Sentence, WoRel

TESTS_DIRECTORY = Path(__file__).parents[1]
TIMEOUT_SECONDS = 120
MODEL_CLASSES = (WoRel, DependencySkipGram, PasModel)
SMALL_SETTINGS = {
    "vector_size": 12,
    "window": 3,
    "negative": 20,
    "alpha": 0.02,
    "min_alpha": 0.002,
    "sample": 0,
    "min_count": 1,
    "epochs": 2,
    "workers": 1,
}
# The synthetic corpus lacks the words "otters" and "slowly", and the role "advmod".
NEW_SENTENCES = 3 * [
    Sentence(
        ["otters", "taste", "soup", "slowly"],
        [2, 0, 2, 2],
        ["nsubj", "root", "obj", "advmod"],
        ["NOUN", "VERB", "NOUN", "ADV"],
    )
]
TOPIC_BY_WORD = {word: topic for topic, groups in grammar.TOPICS.items() for word in " ".join(groups).split()}


def create_small_model(sentences=None, cls=WoRel, **settings):
    """Return a model with `SMALL_SETTINGS`, trained if a corpus is passed."""
    overrides = {"window": 5} if issubclass(cls, DependencySkipGram) else {}  # it accepts only the default
    return cls(sentences, **SMALL_SETTINGS | overrides | settings)


def create_untrained_model(sentences, cls=WoRel, **settings):
    """Return a model with `SMALL_SETTINGS` on which only `build_vocab` has run."""
    model = create_small_model(cls=cls, **settings)
    model.build_vocab(sentences)
    return model


def parse_tree(text):
    """Return the Sentence for tokens in the notation "word/head/role" or "word/head/role/tag"."""
    words, heads, roles, *tags = zip(*(token.split("/") for token in text.split()), strict=True)
    return Sentence(words, map(int, heads), roles, *tags)


def compute_cosine(left, right):
    return left @ right / np.linalg.norm(left) / np.linalg.norm(right)


def get_word_counts(model):
    return {word: int(model.wv.get_vecattr(word, "count")) for word in model.wv.index_to_key}


def get_relations(model):
    """Return the model's roles, or the categories of a `PasModel`."""
    return list(model.categories if isinstance(model, PasModel) else model.roles)


def copy_relation_weights(model):
    """Return a copy of the weights that the model learns besides `wv` and `syn1neg`."""
    if isinstance(model, PasModel):
        return np.append(model.weights.for_composition, model.weights.for_prediction)
    if isinstance(model, DependencySkipGram):
        return np.array(model.contexts.vectors)
    return np.array(model.roles.weights)


def copy_weights(model):
    """Return copies of all learned weights, by name."""
    return {
        "vectors": np.array(model.wv.vectors),
        "input_vectors": np.array(model.input_vectors()),
        "syn1neg": np.array(model.syn1neg),
        "relation_weights": copy_relation_weights(model),
    }


def assert_models_equal(model, expected, tolerance=0):
    assert model.wv.index_to_key == expected.wv.index_to_key
    assert get_relations(model) == get_relations(expected)
    expected_weights = copy_weights(expected)
    for name, weights in copy_weights(model).items():
        np.testing.assert_allclose(weights, expected_weights[name], rtol=0, atol=tolerance, err_msg=name)


class FunctionCallback(CallbackAny2Vec):
    """A callback that calls one function per event: `FunctionCallback(epoch_end=print)`."""

    def __init__(self, **functions):
        for event, function in functions.items():
            setattr(self, f"on_{event}", function)


class StopTrainingError(Exception):
    """The exception that tests inject."""


def stop_after_epochs(epoch_count):
    """Return a callback that raises StopTrainingError once the model has trained for `epoch_count` epochs."""

    def check_epoch_count(model):
        if len(model.epoch_losses) == epoch_count:
            raise StopTrainingError

    return FunctionCallback(epoch_end=check_epoch_count)


def start_script(script, *arguments, **environment):
    """Start a Python subprocess that runs `script`, which can import this module and `grammar`."""
    directories = [TESTS_DIRECTORY.parent, TESTS_DIRECTORY.parent / "examples", *sys.path]
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, directories)), "PYTHONUNBUFFERED": "1"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for_output(process, status=0):
    """Return the rest of the process's stdout. A timeout, or an exit status other than `status`, fails the test."""
    try:
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    finally:
        process.kill()
    assert process.returncode == status, stderr
    return stdout


def run_script(script, *arguments, **environment):
    """Run `script` in a subprocess, and return its stdout."""
    return wait_for_output(start_script(script, *arguments, **environment))
