"""Queries as users write them: tokens, roles, and the one vector of a phrase."""

from copy import deepcopy

import numpy as np
import pytest

from tests.helpers.support import compute_cosine, parse_tree
from worel import PhraseIndex, TextCorpus, WoRel


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("bread", "bread/0/root"),
        ("police officer", "police/2/compound officer/0/root"),
        ("  bake the bread. ", "bake/0/root bread/1/obj"),
        ("bake thief", "bake/0/root thief/1/obj"),
        (["fresh", "cakes"], "fresh/2/amod cakes/0/root"),
        ("cost of bread", "cost/0/root bread/1/nmod"),
        ("give up soup", "give/0/root up/1/compound:prt soup/1/obj"),
        ("well-known chef's", "well/2/advmod known/3/amod chef/0/root"),
        ("pastry chef will bake a fresh cake", "pastry/2/compound chef/3/nsubj bake/0/root fresh/5/amod cake/3/obj"),
        ("of the", "of/0/root the/0/root"),
    ],
)
@pytest.mark.parametrize("model_name", ["model", "untagged_model"])
def test_parse_phrase_finds_content_words_and_roles(request, model_name, query, expected):
    assert request.getfixturevalue(model_name).parse_phrase(query) == parse_tree(expected)


@pytest.mark.parametrize(
    "arguments",
    [
        ("bake the bread",),
        ("bake bread", "obj"),
        (["bake", "bread"],),
        (parse_tree("bake/0/root a/3/det bread/1/dobj"),),
    ],
)
def test_every_form_of_query_gives_one_vector(model, arguments):
    np.testing.assert_array_equal(model.phrase(*arguments), model.phrase(["bake", "bread"], "obj"))


def test_one_word_is_writable_copy_of_its_vector(model):
    vector = model.phrase("bread")
    np.testing.assert_array_equal(vector, model.wv["bread"])
    assert not np.shares_memory(vector, model.wv.vectors)


def test_longer_phrase_is_sum_of_its_pairs(model):
    expected = model.phrase("bake bread", "obj") + model.phrase("fresh bread", "amod")
    np.testing.assert_allclose(model.phrase("bake fresh bread"), expected, atol=1e-5)


def test_phrase_moves_towards_derivation_of_dependent(model):
    renamed = deepcopy(model)
    row = renamed.wv.key_to_index["decide"]
    renamed.wv.vectors[row] = renamed.wv["decision"] + renamed.wv["make"] / 2 + 0.3
    before = renamed.phrase("make decision")
    renamed.wv.vectors[row] *= -1  # which gives it no weight
    assert compute_cosine(before - renamed.phrase("make decision"), -renamed.wv["decide"]) > 0.99


def test_phrase_reads_float64_vectors(model):
    edited = deepcopy(model)
    edited.wv.vectors = edited.wv.vectors.astype(np.float64)
    np.testing.assert_allclose(edited.phrase("bake bread"), model.phrase("bake bread"), atol=1e-6)


def test_paper_model_gates_tree_recursively(paper_model):
    wv, roles = paper_model.wv, paper_model.roles
    expected = roles.compose(roles.compose(wv["bake"], wv["cake"], "obj"), wv["chef"], "nsubj")
    np.testing.assert_allclose(
        paper_model.phrase(parse_tree("chef/2/nsubj bake/0/root cake/2/obj")), expected, atol=1e-6
    )


def test_paper_model_suggests_parser_that_works(paper_model):
    model = deepcopy(paper_model)
    with pytest.raises(ValueError, match=r'role=.*model\.parser = "en"'):
        model.phrase("fresh bread")
    model.parser = "en"
    np.testing.assert_allclose(model.phrase("fresh bread"), model.phrase(["fresh", "bread"], "amod"), atol=1e-6)


def test_model_without_roles_averages_words(token_model):
    expected = (token_model.wv["bake"] + token_model.wv["bread"]) / 2
    np.testing.assert_allclose(token_model.phrase("bake bread!"), expected, atol=1e-6)


def test_lemma_model_and_its_saved_index_lemmatize_strings(tmp_path):
    (tmp_path / "text.txt").write_text("The cooks baked fresh cakes. The dogs chased small cats.\n" * 10)
    corpus = TextCorpus(tmp_path / "text.txt", field="lemma", lowercase=True)
    model = WoRel(corpus, vector_size=8, workers=1, epochs=1)
    model.phrase_index(corpus).save(tmp_path / "index")
    expected = model.phrase(["small", "cat"], "amod")
    np.testing.assert_array_equal(model.phrase("Small cats"), expected)
    np.testing.assert_allclose(PhraseIndex.load(tmp_path / "index").vector("Small cats"), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("query", "options", "error", "message"),
    [
        (" ", {}, ValueError, "1 to 1,000 words, not 0"),
        ("bread " * 1001, {}, ValueError, "use encode"),
        ("b" * 100_001, {}, ValueError, "use encode"),
        ("bake bred", {}, KeyError, "Did you mean 'bread'"),
        ("bake bread", {"head": 0}, ValueError, "needs a role"),
        (7, {}, TypeError, "string or a list"),
        (parse_tree("bake/2/dep bread/1/obj"), {}, ValueError, "no root"),
        (parse_tree("bake/0/root bread/5/obj"), {}, ValueError, "head 5"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_query_names_cause(model, query, options, error, message):
    with pytest.raises(error, match=message):
        model.phrase(query, **options)
