import pytest

from worel import Parser


@pytest.fixture(scope="session")
def english():
    return Parser.load("en")


@pytest.fixture(scope="session")
def small_parser(sentences):
    """A parser of the synthetic grammar."""
    return Parser.train(sentences[:600], epochs=2)
