import shutil

import pytest

from worel import ConllCorpus, DependencySkipGram, PasModel, Sentence, WoRel

SPECIAL_WORDS = ["=1+1", '"', "007", "a b", "a_b", "\x1b[2J", "čaj"]


@pytest.fixture(scope="session")
def saved_models(sentences, corpus_path, tmp_path_factory):
    """A directory of models. "worel" is lower-cased; "special" has unusual words, and a role with no usual side."""
    directory = tmp_path_factory.mktemp("models")
    settings = {"vector_size": 12, "workers": 1, "epochs": 2}
    head_last = [Sentence([word, "cook"], [2, 0], ["either", "root"]) for word in SPECIAL_WORDS]
    head_first = [Sentence(["cook", word], [0, 1], ["root", "either"]) for word in SPECIAL_WORDS]
    WoRel(ConllCorpus(corpus_path, lowercase=True), **settings).save(directory / "worel")
    WoRel(sentences[:300] + (head_last + head_first) * 5, **settings).save(directory / "special")
    DependencySkipGram(sentences, **settings).save(directory / "dependency")
    PasModel(sentences, **settings).save(directory / "pas")
    return directory


@pytest.fixture
def model_directory(saved_models, tmp_path, monkeypatch):
    """A working directory with a copy of each of `saved_models`."""
    shutil.copytree(saved_models, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path
