"""Fixtures of the contract suite: a test that uses `model_class` or `model` runs once for each model."""

import pytest

from tests.helpers.support import MODEL_CLASSES, create_small_model


@pytest.fixture(params=MODEL_CLASSES, ids=lambda cls: cls.__name__)
def model_class(request):
    return request.param


@pytest.fixture(scope="session")
def corpus(sentences):
    """About 1,000 tokens, which train on one thread whatever `workers` is."""
    return sentences[:100]


@pytest.fixture
def model(model_class, corpus):
    """A model trained on `corpus`, which the test may modify."""
    return create_small_model(corpus, model_class)
