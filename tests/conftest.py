import signal

import grammar
import pytest

from worel import WoRel


@pytest.fixture(scope="session")
def sentences():
    """About 30,000 synthetic tokens on six topics. Tests must not modify them."""
    return list(grammar.sentences(3000))


@pytest.fixture(scope="session")
def corpus_path(tmp_path_factory, sentences):
    """A CoNLL-U file that holds `sentences`."""
    path = tmp_path_factory.mktemp("corpus") / "synthetic.conllu"
    path.write_text(grammar.as_conllu(sentences), "utf-8")
    return path


@pytest.fixture(scope="session")
def trained_model(sentences):
    """A small `WoRel` with the default objective. Tests must not modify it."""
    return WoRel(sentences, vector_size=24, workers=1, epochs=5)


@pytest.fixture
def default_sigint_handler():
    """Make SIGINT raise KeyboardInterrupt. A shell's background jobs and their children start with SIGINT ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)
