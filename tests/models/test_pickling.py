"""Contract of every model: a pickle holds the versioned file format, and does not depend on internal modules."""

import io
import pickle
from copy import deepcopy
from fractions import Fraction

import pytest

from tests.helpers.support import SMALL_SETTINGS, assert_models_equal, create_small_model
from worel import DependencySkipGram, PasModel, WoRel, storage


class RequiresName:
    """A user's mixin, whose constructor has another signature than the model's."""

    def __init__(self, name, sentences):
        self.name, self._cache = name, {"calls": 1}
        super().__init__(sentences, **SMALL_SETTINGS | {"window": 5})


class NamedWoRel(RequiresName, WoRel):
    pass


class NamedDependencySkipGram(RequiresName, DependencySkipGram):
    pass


class NamedPasModel(RequiresName, PasModel):
    pass


def list_worel_modules(value):
    """Return the modules of this package that the pickle of `value` refers to."""
    modules = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    RecordingUnpickler(io.BytesIO(pickle.dumps(value))).load()
    return {module for module in modules if module.partition(".")[0] == "worel"}


def test_model_pickle_names_no_internal_module(model):
    assert list_worel_modules(model) == {"worel.pickling"}


def test_objective_pickle_names_no_internal_module(model):
    assert list_worel_modules(model.objective) == {"worel.pickling"}
    assert pickle.loads(pickle.dumps(model.objective)) == model.objective


def test_roles_pickle_names_no_internal_module(trained_model):
    assert list_worel_modules(trained_model.roles) == {"worel.pickling"}


@pytest.mark.parametrize("model_class", [WoRel, PasModel])
def test_phrase_index_pickle_names_no_internal_module(model, corpus):
    assert list_worel_modules(model.phrase_index(corpus, min_count=1)) == {"worel.pickling"}


def test_pickle_of_newer_format_version_asks_for_upgrade(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", 9)
        data = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"version 9.*upgrade"):
        pickle.loads(data)


@pytest.mark.parametrize("protocol", [0, 2, pickle.HIGHEST_PROTOCOL])
def test_each_pickle_protocol_round_trips(model, protocol):
    assert_models_equal(pickle.loads(pickle.dumps(model, protocol)), model)


def test_pickle_keeps_attributes_that_files_cannot_hold(model_class, corpus):
    model = create_small_model(corpus, model_class, hashfxn=len, progress=False)
    model.ratio, model._private, model.wv.source = Fraction(1, 3), (1, 2), "synthetic"
    loaded = pickle.loads(pickle.dumps(model))
    assert (loaded.ratio, loaded._private, loaded.wv.source) == (Fraction(1, 3), (1, 2), "synthetic")
    assert (loaded.hashfxn, loaded.progress) == (len, False)


@pytest.mark.parametrize(
    "copy", [deepcopy, lambda model: pickle.loads(pickle.dumps(model))], ids=["deepcopy", "pickle"]
)
@pytest.mark.parametrize("subclass", [NamedWoRel, NamedDependencySkipGram, NamedPasModel])
def test_copy_keeps_subclass_and_its_attributes(subclass, corpus, copy):
    model = subclass("otters", corpus)
    copied = copy(model)
    assert type(copied) is subclass
    assert (copied.name, copied._cache) == ("otters", {"calls": 1})
    assert_models_equal(copied, model)
