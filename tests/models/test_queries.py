"""Contract of every model: one normalization rule, the model's `field`, `describe`, and escaped messages."""

import json
import unicodedata
from dataclasses import asdict

import grammar
import numpy as np
import pytest

from tests.helpers.queries import run_queries
from tests.helpers.support import (
    StopTrainingError,
    assert_models_equal,
    create_small_model,
    get_relations,
    get_word_counts,
    parse_tree,
    stop_after_epochs,
)
from worel import ConllCorpus, DependencySkipGram, PasModel, PhraseIndex, Sentence, WoRel

COMPOSED = "caf\u00e9"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)
VERB_OBJECT_RELATIONS = {WoRel: "obj", PasModel: "verb_arg12"}
phrase_models = pytest.mark.parametrize("model_class", VERB_OBJECT_RELATIONS, ids=lambda cls: cls.__name__)
spellings = pytest.mark.parametrize(
    "spelling",
    ["Caf\u00e9", DECOMPOSED, DECOMPOSED.upper(), "ca\u00adf\u00e9\u200b"],
    ids=["capitalized", "nfd", "uppercase-nfd", "invisible-characters"],
)


def create_verb_phrase(verb, noun):
    return parse_tree(f"{verb}/0/root/VERB {noun}/1/obj/NOUN")


def write_corpus(path, sentences):
    path.write_text(grammar.as_conllu(sentences), "utf-8")
    return path


# Normalization


@pytest.fixture
def accented_corpus(corpus):
    return corpus + [create_verb_phrase("serve", COMPOSED)] * 3


@pytest.fixture
def lowercase_model(model_class, accented_corpus, tmp_path):
    path = write_corpus(tmp_path / "corpus.conllu", accented_corpus)
    return create_small_model(ConllCorpus(path, lowercase=True), model_class)


@spellings
def test_lowercase_model_normalizes_word_queries(lowercase_model, spelling):
    assert lowercase_model.normalize_query(spelling) == COMPOSED
    np.testing.assert_array_equal(lowercase_model.word_vector(spelling), lowercase_model.wv[COMPOSED])


def test_unknown_word_is_returned_normalized(lowercase_model):
    assert lowercase_model.normalize_query("NAI\u0308VE") == "na\u00efve"


def test_key_added_to_wv_takes_precedence_over_normalization(lowercase_model):
    lowercase_model.normalize_query("Soup")  # fills the caches
    lowercase_model.wv.add_vectors(["Soup"], np.ones((1, 12)))
    assert [lowercase_model.normalize_query(word) for word in ("Soup", "SOUP")] == ["Soup", "soup"]


def test_cased_model_normalizes_unicode_but_not_case(model_class, accented_corpus):
    model = create_small_model(accented_corpus, model_class)
    assert model.normalize_query(DECOMPOSED) == COMPOSED
    assert model.normalize_query("Soup") == "Soup"
    with pytest.raises(KeyError, match=r"'Soup'.*'soup'.*case"):
        model.word_vector("Soup")


def test_normalize_query_rejects_non_string(model):
    with pytest.raises(TypeError, match="string, not 3"):
        model.normalize_query(3)


def test_corpus_spellings_share_one_row(model_class, corpus):
    model = create_small_model(
        corpus + [create_verb_phrase("serve", word) for word in (COMPOSED, DECOMPOSED)], model_class
    )
    assert model.wv.get_vecattr(COMPOSED, "count") == 2
    assert DECOMPOSED not in model.wv


@spellings
@phrase_models
def test_every_query_applies_same_normalization(lowercase_model, corpus, spelling):
    def query(verb, noun):
        return run_queries(lowercase_model, [create_verb_phrase(verb, noun), *corpus[:20]], [verb, noun])

    np.testing.assert_equal(query("Serve", spelling), query("serve", COMPOSED))


@spellings
@phrase_models
def test_saved_index_applies_same_normalization(model_class, lowercase_model, accented_corpus, tmp_path, spelling):
    lowercase_model.phrase_index(accented_corpus, min_count=1).save(tmp_path / "index")
    index, relation = PhraseIndex.load(tmp_path / "index"), VERB_OBJECT_RELATIONS[model_class]
    assert index.search(spelling) == index.search(COMPOSED)
    assert index.count(["Serve", spelling], relation) == 3
    expected = index.vector(["serve", COMPOSED], relation)
    np.testing.assert_array_equal(index.vector(["Serve", spelling], relation), expected)


# The model's field


@pytest.fixture
def inflected(corpus):
    """The sentences of `corpus` with a suffix on each form. Their lemmas are the original words."""
    return [
        Sentence([f"{word}s" for word in sentence], sentence.heads, sentence.roles, sentence.tags, sentence.words)
        for sentence in corpus
    ]


@pytest.fixture
def inflected_path(inflected, tmp_path):
    return write_corpus(tmp_path / "inflected.conllu", inflected)


@pytest.fixture
def lemma_model(model_class, inflected_path, tmp_path):
    """A model with field="lemma" that has been saved and loaded."""
    create_small_model(ConllCorpus(inflected_path, field="lemma"), model_class).save(tmp_path / "model")
    return model_class.load(tmp_path / "model")


@pytest.fixture(params=["sentences", "corpus", "corpus_file", "docs"])
def corpus_arguments(request, inflected, inflected_path):
    """Keyword arguments that pass `inflected` to `train` or `build_vocab` without naming a field."""
    if request.param == "corpus_file":
        return {"corpus_file": inflected_path}
    if request.param == "docs":
        return {"corpus_iterable": convert_to_docs(inflected)}
    return {"corpus_iterable": inflected if request.param == "sentences" else ConllCorpus(inflected_path)}


def convert_to_docs(sentences):
    spacy = pytest.importorskip("spacy")
    vocab, docs = spacy.vocab.Vocab(), []
    for sentence in sentences:
        heads = [head - 1 if head else index for index, head in enumerate(sentence.heads)]
        deps = ["ROOT" if role == "root" else role for role in sentence.roles]
        annotations = {"heads": heads, "deps": deps, "pos": sentence.tags, "lemmas": sentence.lemmas}
        docs.append(spacy.tokens.Doc(vocab, sentence.words, **annotations))
    return docs


def test_train_reads_field_of_model(lemma_model, model, corpus, corpus_arguments):
    assert lemma_model.train(**corpus_arguments) == model.train(corpus)
    assert_models_equal(lemma_model, model)


def test_update_reads_field_of_model(lemma_model, corpus_arguments):
    expected = {word: 2 * count for word, count in get_word_counts(lemma_model).items()}
    lemma_model.build_vocab(update=True, **corpus_arguments)
    assert get_word_counts(lemma_model) == expected
    assert lemma_model.field == "lemma"


@phrase_models
@pytest.mark.parametrize("convert", [list, convert_to_docs], ids=["sentences", "docs"])
def test_queries_read_field_of_model(lemma_model, model, corpus, inflected, convert):
    np.testing.assert_equal(run_queries(lemma_model, convert(inflected)), run_queries(model, corpus))


@pytest.mark.parametrize("model_class", [WoRel])
def test_encode_of_file_reads_field_of_model(lemma_model, model, corpus, inflected_path):
    np.testing.assert_array_equal(lemma_model.encode(ConllCorpus(inflected_path)), model.encode(corpus))


def test_new_vocabulary_takes_field_of_its_corpus(lemma_model, inflected_path):
    lemma_model.build_vocab(ConllCorpus(inflected_path))
    assert lemma_model.field == "form"
    assert "soups" in lemma_model.wv


# describe


def test_describe_reports_sizes_and_settings(model_class, model, corpus):
    description = json.loads(json.dumps(asdict(model.describe())))
    summary = {
        "kind": model_class.__name__,
        "words": len(model.wv),
        "tokens": sum(map(len, corpus)),
        "sentences": len(corpus),
        "unfinished": False,
        "epoch_losses": pytest.approx(model.epoch_losses, abs=1e-4),
    }
    settings = {"vector_size": 12, "epochs": 2, "negative": 20, "min_count": 1, "lowercase": False}
    assert {name: description["summary"][name] for name in summary} == summary
    assert {name: description["settings"][name] for name in settings} == settings


def test_describe_lists_relations_with_counts(model_class, model, corpus):
    counts = {entry["role"]: entry["count"] for entry in model.describe().roles}
    if model_class is DependencySkipGram:  # it learns nothing per role
        assert counts == {}
    else:
        assert counts.keys() == set(get_relations(model))
        assert counts[VERB_OBJECT_RELATIONS[model_class]] == len(corpus)


def test_describe_works_before_build_vocab(model_class):
    description = model_class().describe()
    assert (description.summary["words"], description.summary["epoch_losses"], description.roles) == (0, [], [])


def test_unfinished_model_is_described_as_such(model_class, corpus):
    with pytest.raises(StopTrainingError) as raised:
        create_small_model(corpus, model_class, callbacks=[stop_after_epochs(1)])
    assert raised.value.model.describe().summary["unfinished"]
    assert "1 (stopped early)" in raised.value.model._repr_html_()


# Control characters

ESCAPE_SEQUENCE = "\x1b[31m"


@pytest.fixture
def control_corpus(corpus):
    trees = [f"serve/0/root/VERB soup{ESCAPE_SEQUENCE}/1/{role}/NOUN" for role in ("obj", f"obj{ESCAPE_SEQUENCE}")]
    return corpus + [parse_tree(tree) for tree in trees]


def assert_escaped(text):
    assert "\\x1b[31m" in text
    assert "\x1b" not in text


def test_unknown_word_error_escapes_word_and_suggestions(model_class, control_corpus):
    with pytest.raises(KeyError, match="Did you mean") as raised:
        create_small_model(control_corpus, model_class).word_vector(f"soups{ESCAPE_SEQUENCE}")
    assert_escaped(raised.value.args[0])


@phrase_models
@pytest.mark.parametrize("relation", [f"ob{ESCAPE_SEQUENCE}", "unknown"], ids=["control", "plain"])
def test_unknown_relation_errors_have_no_control_characters(model_class, control_corpus, relation):
    model = create_small_model(control_corpus, model_class)
    index = model.phrase_index(control_corpus, min_count=1)
    with pytest.raises(KeyError) as model_error:
        model.phrase(["serve", "soup"], relation)
    with pytest.raises(KeyError) as index_error:
        index.search("soup", roles=relation)
    for message in (model_error.value.args[0], index_error.value.args[0]):
        assert repr(relation) in message
        assert "\x1b" not in message


@phrase_models
def test_search_results_escape_control_characters(model_class, control_corpus):
    index = create_small_model(control_corpus, model_class).phrase_index(control_corpus, min_count=1)
    results = index.search("bread", topn=len(index), variants=True)
    assert_escaped(repr(results))
    assert_escaped(results._repr_html_())
    assert "\x1b" not in repr(index) + index._repr_html_()
