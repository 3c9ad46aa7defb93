"""Paraphrases, fillers, plausibility and compositionality."""

from copy import deepcopy

import grammar
import numpy as np
import pytest

import worel
from tests.helpers.support import TESTS_DIRECTORY, TOPIC_BY_WORD, compute_cosine, parse_tree
from worel import WoRel
from worel.skipgram.queries import paraphrases

SUBJECTS, VERBS, OBJECTS, ADJECTIVES, *_ = (set(group.split()) for group in grammar.TOPICS["food"])


def get_words(results):
    return [word for word, _ in results]


# most_similar_phrase


@pytest.mark.parametrize("model_name", ["model", "untagged_model"])
@pytest.mark.parametrize(("query", "expected"), [("bake bread", VERBS - {"bake"}), ("fresh", ADJECTIVES - {"fresh"})])
def test_answers_have_class_of_phrase(request, model_name, query, expected):
    assert set(get_words(request.getfixturevalue(model_name).most_similar_phrase(query, topn=3))) == expected


@pytest.mark.parametrize("model_name", ["model", "token_model"])
def test_answers_have_one_form_per_lemma_and_none_of_query(request, model_name):
    words = set(get_words(request.getfixturevalue(model_name).most_similar_phrase("sweet cakes", topn=999)))
    assert words.isdisjoint({"cake", "cakes", "sweet", "755th", "."})
    assert len(words & {"pie", "pies"}) == 1


def test_answers_of_paper_model_are_nearest_words(paper_model):
    nearest = paper_model.wv.similar_by_vector(paper_model.phrase("bake bread", "obj"), topn=7)
    expected = [word for word in get_words(nearest) if word not in ("bake", "bread")][:5]
    assert get_words(paper_model.most_similar_phrase("bake bread", "obj", topn=5)) == expected


def test_shortlist_grows_until_there_are_enough_answers(model, monkeypatch):
    monkeypatch.setattr(paraphrases, "MIN_SHORTLIST_SIZE", 1)
    assert len(model.most_similar_phrase("fresh bread soup pie", topn=1)) == 1


def create_ranking_model(extra_trees):
    """Return a model in which the nouns "a" and "b" have the same vector, and "a" wins a tie."""
    trees = [parse_tree("female/2/amod/ADJ partner/0/root/NOUN")] * 200
    trees += [parse_tree(f"{word}/0/root/NOUN") for word in "ab"] * 10 + extra_trees
    model = WoRel(trees, vector_size=4, workers=1, epochs=1, min_count=1, sorted_vocab=0)
    model.wv.vectors[:] = 1
    return model


@pytest.mark.parametrize(
    ("extra_trees", "loser"),
    [
        pytest.param([parse_tree("b/0/root/NOUN")] * 30, "a", id="rare"),
        pytest.param([parse_tree("a/0/root/VERB b/0/root/NOUN")] * 30, "a", id="other-class"),
        pytest.param([parse_tree("female/0/root/ADJ a/1/conj/NOUN")] * 5, "a", id="conjunct"),
        pytest.param([parse_tree("partnership/0/root/NOUN")] * 50, "partnership", id="derived-from-head"),
    ],
)
def test_ranking_demotes_word_with_equal_cosine(extra_trees, loser):
    assert get_words(create_ranking_model(extra_trees).most_similar_phrase("female partner", "amod"))[-1] == loser


def test_ranking_demotes_hub(monkeypatch):
    model = create_ranking_model([parse_tree(f"verb{number}/0/root/VERB") for number in range(9)])
    model.wv.vectors[:] = [0, 1, 0, 0]
    model.wv[["female", "partner", "a", "b"]] = np.array([[1, 0, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0]])
    monkeypatch.setattr(paraphrases, "REFERENCE_WORD_COUNT", 13)
    assert get_words(model.most_similar_phrase("female partner", "amod")) == ["b", "a"]


# fillers and plausibility


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((["bake", "?"], "obj"), OBJECTS),
        (("bake ?",), OBJECTS),
        (("tasted?", "obj"), OBJECTS),
        ((["?", "bread"], "obj"), VERBS),
        ((["?", "bake"], "nsubj"), SUBJECTS),
    ],
)
def test_fillers_are_lemmas_of_slot(model, arguments, expected):
    assert set(get_words(model.fillers(*arguments, topn=4))) == expected


@pytest.mark.parametrize("model_name", ["model", "untagged_model"])
def test_filler_probabilities_sum_to_one_without_pronouns(request, model_name):
    probabilities = dict(request.getfixturevalue(model_name).fillers("taste ?", topn=999))
    assert "it" not in probabilities
    assert sum(probabilities.values()) == pytest.approx(1)


def test_word_without_fillers_takes_those_of_similar_words(model):
    assert set(get_words(model.fillers(["baked", "?"], "obj", topn=4, subwords=True))) == OBJECTS


@pytest.mark.parametrize("worse", ["bake thief", "bake chef", "fresh bread"])
def test_attested_pair_is_more_plausible(model, worse):
    assert model.plausibility("bake bread") > model.plausibility(worse, "obj") + 1


def test_plausibility_matches_reference(trained_model, sentences):
    model = trained_model
    contexts = model._get_snapshot().structure.contexts
    context_vectors = dict(
        zip(contexts.format_names(model.wv.index_to_key, model.roles.names), contexts.vectors, strict=True)
    )
    bake, bread = model.input_vectors([model.wv.get_index("bake"), model.wv.get_index("bread")])
    role_count = sum(pair == ("bread", "obj") for tree in sentences for pair in zip(tree, tree.roles, strict=True))
    expected = context_vectors["bake/obj^-1"] @ bread + context_vectors["bread/obj"] @ bake
    expected += 7 * compute_cosine(model.wv["bake"], model.wv["bread"]) + 0.7 * np.log(1 + role_count)
    assert model.plausibility(["bake", "bread"], "obj") == pytest.approx(expected, abs=1e-4)


# Compositionality


def test_idiom_has_lowest_compositionality(model):
    assert model.most_idiomatic(1, min_count=20) == [
        ("warm ball", pytest.approx(model.score_compositionality("warm ball")))
    ]
    assert model.score_compositionality("warm ball") < model.score_compositionality("warm soup") - 0.3


def test_most_idiomatic_applies_filters(model):
    assert "warm ball" not in get_words(model.most_idiomatic(999, min_count=26))
    assert "warm ball" not in get_words(model.most_idiomatic(999, roles="obj"))


# Errors, and other models


@pytest.mark.parametrize(
    ("model_name", "method", "arguments", "error", "message"),
    [
        ("model", "fillers", (["bake", "bread"], "obj"), ValueError, r'a word and a "\?"'),
        ("model", "fillers", (["bakke", "?"], "obj"), KeyError, "Did you mean 'bake'"),
        ("model", "fillers", (["bake", "?"], "dobj"), KeyError, "'obj'"),
        ("model", "plausibility", ("bread",), ValueError, "two content words"),
        ("model", "score_compositionality", ("fresh thief",), KeyError, "'fresh thief'.*too rarely"),
        ("model", "score_compositionality", ("the thief",), KeyError, "two content words"),
        ("paper_model", "fillers", ("bake ?",), ValueError, "usage=False"),
        ("token_model", "fillers", ("bake ?",), ValueError, 'parser="en"'),
        ("token_model", "plausibility", ("bake bread",), ValueError, 'parser="en"'),
        ("token_model", "score_compositionality", ("bake bread",), ValueError, 'parser="en"'),
        ("token_model", "most_idiomatic", (), ValueError, 'parser="en"'),
    ],
)
def test_invalid_query_names_cause(request, model_name, method, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(request.getfixturevalue(model_name), method)(*arguments)


def test_model_of_format_1_infers_classes_from_roles():
    model = worel.load(TESTS_DIRECTORY / "data" / "format-1" / "WoRel-trained.worel")
    verbs = {word for groups in grammar.TOPICS.values() for word in groups[1].split()}
    assert model.parse_phrase("serve the soup") == parse_tree("serve/0/root soup/1/obj")
    assert set(get_words(model.most_similar_phrase("serve the soup", topn=2))) <= verbs


def test_index_of_format_1_adds_words_of_string():
    index = worel.PhraseIndex.load(TESTS_DIRECTORY / "data" / "format-1" / "WoRel-index.worel")
    np.testing.assert_allclose(index.vector("serve soup"), (index.vector("serve") + index.vector("soup")) / 2)
    assert "serve soup" not in [phrase.text for phrase in index.search("serve soup", topn=999)]


def test_answers_follow_sorted_vocabulary(model):
    reordered = deepcopy(model)
    reordered.wv = reordered.wv.vectors_for_all(model.wv.index_to_key[::-1])
    assert get_words(reordered.most_similar_phrase("bake bread")) == get_words(model.most_similar_phrase("bake bread"))
    assert reordered.plausibility("bake bread") == pytest.approx(model.plausibility("bake bread"), abs=1e-4)


def test_classes_accumulate_over_shards(model):
    updated, shard = deepcopy(model), [parse_tree("knead/0/root/VERB dough/1/obj/NOUN")] * 20
    updated.build_vocab(shard, update=True)
    updated.train(shard, epochs=1)
    words = get_words(updated.most_similar_phrase("bake bread", topn=999))
    assert {"knead", "slice"} <= set(words)
    assert "dough" not in words
    assert TOPIC_BY_WORD[words[0]] == "food"
