"""Writes the files in tests/data/format-N that every later release must open.

Run it once per format version, when that is released, and never over existing files:

    PYTHONPATH=examples python -m tests.helpers.golden_models [OUTPUT_DIRECTORY]
"""

import json
import pickle
import sys
from pathlib import Path

import grammar
import joblib

from tests.helpers.support import TESTS_DIRECTORY, StopTrainingError, stop_after_epochs
from worel import ConllCorpus, DependencySkipGram, PasModel, Sentence, WoRel, storage

DEFAULT_DIRECTORY = TESTS_DIRECTORY / "data" / f"format-{storage.FORMAT_VERSION}"
SETTINGS = {"vector_size": 4, "min_count": 1, "sample": 0, "epochs": 3, "workers": 1}
# Keys that are not in normalized form: a decomposed accent, a soft hyphen, and a lower-cased dotted I.
UNNORMALIZED_WORDS = ["cafe\u0301", "govern\u00adment", "\u0130stanbul"]


def write_corpus(directory):
    sentences = list(grammar.sentences(12))
    for word in UNNORMALIZED_WORDS:
        columns = [2, 0, 2], ["nsubj", "root", "obj"], ["NOUN", "VERB", "NOUN"], [word, "serve", "soup"]
        sentences += [Sentence([word, "serves", "soups"], *columns)] * 3
    sentences += [Sentence(["serve", "soup"], [0, 1], ["root", "obj"], ["VERB", "NOUN"])] * 3
    (directory / "corpus.conllu").write_text(grammar.as_conllu(sentences), "utf-8")


def describe_model(model):
    return {
        "words": model.wv.index_to_key,
        "vectors": model.wv.vectors.tolist(),
        "input_vectors": model.input_vectors().tolist(),
        "syn1neg": model.syn1neg.tolist(),
        "epoch_losses": model.epoch_losses,
    }


def write_model(model, directory, name):
    model.save(directory / f"{name}.worel")
    (directory / f"{name}.pickle").write_bytes(pickle.dumps(model))
    joblib.dump(model, directory / f"{name}.joblib")
    return describe_model(model)


def create_model(model_class, corpus):
    model = model_class(**SETTINGS, **({"phrase_min_count": 3} if model_class is PasModel else {}))
    model.lifecycle_events = None  # they name the machine
    model.project = "otters"
    model.build_vocab(corpus)
    return model


def main(directory):
    directory.mkdir()  # fails if this version already has its files
    write_corpus(directory)
    corpus = ConllCorpus(directory / "corpus.conllu", lowercase=True)
    expected = {}
    for model_class, role in ((WoRel, "obj"), (DependencySkipGram, None), (PasModel, "verb_arg12")):
        name = model_class.__name__
        model = create_model(model_class, corpus)
        model.train(corpus)
        if model_class is WoRel:  # fills the caches, which a pickle holds too
            model.encode(corpus)
            model.word_vector("soupy", subwords=True)
        expected[f"{name}-trained"] = write_model(model, directory, f"{name}-trained")
        warm_started = create_model(model_class, corpus)
        warm_started.warm_start(model.wv.vectors_for_all(model.wv.index_to_key[::2]), freeze=True)
        warm_started.train(corpus)
        expected[f"{name}-warm-started"] = write_model(warm_started, directory, f"{name}-warm-started")
        if role is not None:
            index = model.phrase_index(corpus, min_count=1)
            index.save(directory / f"{name}-index.worel")
            (directory / f"{name}-index.pickle").write_bytes(pickle.dumps(index))
            expected[f"{name}-index"] = {
                "phrases": [[phrase.text, phrase.role, phrase.count] for phrase in index],
                "serve soup": index.vector(["serve", "soup"], role).tolist(),
            }
        model = create_model(model_class, corpus)
        try:
            model.train(corpus, callbacks=[stop_after_epochs(1)])
        except StopTrainingError:
            expected[f"{name}-checkpoint"] = write_model(model, directory, f"{name}-checkpoint")
    (directory / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_DIRECTORY)
