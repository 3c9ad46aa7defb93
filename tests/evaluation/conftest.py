import itertools

import pytest

from tests.evaluation.fake_models import WORDS, create_random_vectors


@pytest.fixture
def write_file(tmp_path):
    """A function that writes lines to a new file, and returns its path."""
    counter = itertools.count()

    def write(*lines, name=None):
        path = tmp_path / (name or f"set{next(counter)}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write


@pytest.fixture
def wv():
    return create_random_vectors(WORDS)
