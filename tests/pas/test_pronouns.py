"""`fillers` omits pronouns."""

import pytest

from tests.helpers.support import parse_tree
from worel import PasModel, storage

SETTINGS = {"vector_size": 8, "workers": 1, "sample": 0}


def create_corpus(subjects, count=10):
    """Return sentences in which each "word/TAG" of `subjects` drinks tea."""
    pairs = (subject.split("/") for subject in subjects.split())
    return [parse_tree(f"{word}/2/nsubj/{tag} drink/0/root/VERB tea/2/obj/NOUN") for word, tag in pairs] * count


def get_subjects(model):
    return set(dict(model.fillers(["?", "drink", "tea"], "verb_arg12", topn=100))) - {"tea"}


@pytest.mark.parametrize(
    ("subjects", "expected"),
    [
        ("he/PRON he/PRON monk/NOUN", {"monk"}),
        ("ella/PRON monja/NOUN", {"monja"}),
        ("they/PRP monk/NN", {"monk"}),
        ("mine/PRON mine/NOUN mine/NOUN", {"mine"}),
        ("it/PRON it/PRON it/PROPN", set()),
        ("he/NOUN", {"he"}),
    ],
)
def test_fillers_omit_words_that_are_mostly_pronouns(subjects, expected):
    assert get_subjects(PasModel(create_corpus(subjects), **SETTINGS)) == expected


def test_pronoun_is_valid_query_word():
    model = PasModel(create_corpus("he/PRON monk/NOUN"), **SETTINGS)
    assert model.fillers(["he", "?", "tea"], "verb_arg12") == [("drink", 1)]


def test_update_marks_only_new_words():
    model = PasModel(create_corpus("he/PRON mine/NOUN"), **SETTINGS)
    model.build_vocab(create_corpus("she/PRON mine/PRON monk/NOUN"), update=True)
    assert get_subjects(model) == {"mine", "monk"}


def test_reset_from_copies_pronouns():
    model, corpus = PasModel(**SETTINGS), create_corpus("ella/PRON monja/NOUN")
    model.reset_from(PasModel(corpus, **SETTINGS))
    model.train(corpus)
    assert get_subjects(model) == {"monja"}


def test_file_without_pronoun_table_omits_english_pronouns(tmp_path):
    corpus = create_corpus("he/PRON They/PRON I/PRON itself/PRON US/PROPN mine/NOUN")
    PasModel(corpus, **SETTINGS).save(tmp_path / "model")
    description, arrays = storage.read(tmp_path / "model", None)
    del arrays["rows/is_pronoun"]
    storage.write(tmp_path / "old", description, arrays)
    assert get_subjects(PasModel.load(tmp_path / "old")) == {"US", "mine"}
