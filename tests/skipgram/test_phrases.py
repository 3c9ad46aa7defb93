"""Role vectors, phrase composition against a NumPy reference, and vectors for unknown words."""

import io
from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
import safetensors.numpy

from tests.helpers.support import TOPIC_BY_WORD, compute_cosine, create_small_model, parse_tree
from worel import RoleVectors, Sentence, WoRel
from worel.skipgram.phrase_counts import split_keys

CONTENT_ROLES = {"nsubj", "obj", "obl", "amod", "compound"}


@pytest.fixture(scope="module")
def paper_model(sentences):
    return WoRel.paper(sentences, vector_size=24, workers=1, epochs=1)


@pytest.fixture
def roles():
    weights = np.array([[1, 0.75], [0.9, 0.7], [0, 0.5]], np.float32)
    return RoleVectors(["amod", "det", "dobj"], weights, np.array([[2, 98], [5, 5], [8, 2]]))


def read_phrase_statistics(model):
    """Return {(role, head, dependent): (count, context words)}, as the model's file stores them."""
    file = io.BytesIO()
    deepcopy(model).save(file)
    arrays, words = safetensors.numpy.load(file.getvalue()), model.wv.index_to_key
    contexts = np.split(arrays["usage/contexts"], arrays["usage/starts"][1:-1])
    return {
        (model.roles.names[role], words[head], words[dependent]): (int(count), [words[row] for row in rows])
        for role, head, dependent, count, rows in zip(
            *split_keys(arrays["usage/keys"]), arrays["usage/counts"], contexts, strict=True
        )
    }


def get_phrase_counts(model):
    return {phrase: count for phrase, (count, _) in read_phrase_statistics(model).items()}


@pytest.fixture(scope="module")
def statistics(trained_model):
    return read_phrase_statistics(trained_model)


# RoleVectors


def test_role_statistics(roles):
    assert list(roles) == ["amod", "det", "dobj"]
    assert roles.count("amod") == 100
    assert roles.head_share("amod") == 0.875
    assert roles.head_last_share("amod") == 0.98
    assert [roles.usual_head(role) for role in roles] == [1, None, 0]


def test_most_similar_roles(roles):
    assert [role for role, _ in roles.most_similar("amod")] == ["det", "dobj"]
    assert roles.most_similar("amod", topn=1) == [("det", pytest.approx(1))]


def test_compose_applies_gate_to_vectors_and_batches(roles):
    np.testing.assert_allclose(roles.compose([2, 4], [10, 8], "amod"), [2, 5])
    np.testing.assert_allclose(roles.compose([[2, 4]] * 3, [[10, 8]] * 3, "dobj"), [[10, 6]] * 3)


def test_compose_applies_matrix():
    roles = RoleVectors(["r"], np.array([[[0, 1], [0, 0]]], np.float32), np.array([[1, 0]]), "matrix")
    np.testing.assert_allclose(roles.compose([2, 4], [10, 8], "r"), [6, 8])


def test_compose_rejects_wrong_vector_size(roles):
    with pytest.raises(ValueError, match=r"\b2\b"):
        roles.compose([1], [2], "amod")


def test_roles_are_counted_from_corpus(paper_model, sentences):
    assert paper_model.roles.count("amod") == sum(sentence.roles.count("amod") for sentence in sentences)
    assert "root" not in paper_model.roles
    assert paper_model.roles.usual_head("amod") == 1
    assert paper_model.roles.usual_head("obj") == 0


def test_role_without_usual_direction_requires_head():
    model = create_small_model([parse_tree("a/2/dep b/0/root"), parse_tree("a/0/root b/1/dep")])
    with pytest.raises(ValueError, match=r"50%.*head=0"):
        model.phrase(["a", "b"], "dep")
    np.testing.assert_array_equal(model.phrase(["a", "b"], "dep", head=0), model.phrase(["b", "a"], "dep", head=1))


# Composition


def normalize(vector):
    return vector / np.linalg.norm(vector)


def compute_gated_vector(model, role, head, dependent):
    return model.roles[role] * model.wv[head] + (1 - model.roles[role]) * model.wv[dependent]


def compute_weakly_gated_vector(model, role, head, dependent):
    """The gate is moved three quarters of the way towards 0.5."""
    gate = (model.roles[role] + 1.5) / 4
    return gate * model.wv[head] + (1 - gate) * model.wv[dependent]


def compute_substitute_term(wv, word, substitute_counts):
    """A softmax-weighted mean of the other words in the slot of `word`, in which a zero vector has weight 1."""
    total, weight_sum = np.zeros(wv.vector_size), 1
    for substitute, count in substitute_counts.items():
        if substitute != word:
            weight = np.log(1 + count) * np.exp(8 * (compute_cosine(wv[word], wv[substitute]) - 0.3))
            total += weight * normalize(wv[substitute])
            weight_sum += weight
    return total / weight_sum


def compute_literal_vector(model, statistics, role, head, dependent):
    """The gated words with unit norm, and their substitutes."""
    counts = {phrase[1:]: count for phrase, (count, _) in statistics.items() if phrase[0] == role}
    head_counts = {pair[0]: count for pair, count in counts.items() if pair[1] == dependent}
    dependent_counts = {pair[1]: count for pair, count in counts.items() if pair[0] == head}
    substitutes = compute_substitute_term(model.wv, head, head_counts)
    substitutes += compute_substitute_term(model.wv, dependent, dependent_counts)
    return normalize(compute_weakly_gated_vector(model, role, head, dependent)) + 0.55 * substitutes


def compute_context_direction(model, statistics, role, head, dependent):
    """The mean direction of the context words, and their number."""
    words = [word for word in statistics.get((role, head, dependent), (0, []))[1] if word not in (head, dependent)]
    return normalize(sum(normalize(model.wv[word]) for word in words)) if words else 0, len(words)


def compute_reference_phrase(model, statistics, *phrase):
    """For a dependent that shares its first letters with no other word."""
    direction, context_count = compute_context_direction(model, statistics, *phrase)
    vector = compute_literal_vector(model, statistics, *phrase) + 0.6 * context_count / (context_count + 15) * direction
    return np.linalg.norm(compute_weakly_gated_vector(model, *phrase)) * vector


@pytest.mark.parametrize(
    ("words", "role", "head", "expected_head"),
    [
        (["police", "officer"], "compound", None, 1),
        (["police", "officer"], "compound", 0, 0),
        (["bake", "bread"], "obj", None, 0),
    ],
)
def test_paper_phrase_applies_full_gate(paper_model, words, role, head, expected_head):
    expected = compute_gated_vector(paper_model, role, words[expected_head], words[1 - expected_head])
    np.testing.assert_allclose(paper_model.phrase(words, role, head), expected, atol=1e-6)


def test_default_phrase_without_statistics_applies_quarter_strength_gate(trained_model):
    model = deepcopy(trained_model)
    model.roles["amod"][:] = np.linspace(0, 1, model.vector_size)
    gate = np.linspace(0.375, 0.625, model.vector_size)
    expected = gate * model.wv["bake"] + (1 - gate) * model.wv["chef"]  # neither word occurs in an amod arc
    np.testing.assert_allclose(model.phrase(["chef", "bake"], "amod"), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("role", "head", "dependent", "is_attested"),
    [
        pytest.param("amod", "bread", "fresh", True, id="attested-amod"),
        pytest.param("obj", "arrest", "thief", True, id="attested-obj"),
        pytest.param("obj", "bake", "thief", False, id="substitutes-only"),
        pytest.param("obj", "bake", "fresh", False, id="dependent-substitutes-only"),
        pytest.param("obj", "chef", "bread", False, id="head-substitutes-only"),
    ],
)
def test_default_phrase_matches_reference(trained_model, statistics, role, head, dependent, is_attested):
    assert bool(statistics.get((role, head, dependent), (0, []))[1]) == is_attested
    expected = compute_reference_phrase(trained_model, statistics, role, head, dependent)
    np.testing.assert_allclose(trained_model.phrase([head, dependent], role, head=0), expected, atol=1e-5)


def test_substitute_term_matches_reference_for_cross_topic_phrase(sentences):
    """Each word has substitutes with high and low cosines, and with unequal counts."""
    pairs = {("bake", "thief"): 30, ("arrest", "bread"): 4, ("kick", "bread"): 9}
    extra = [parse_tree(f"{verb}/0/root {noun}/1/obj") for (verb, noun), count in pairs.items() for _ in range(count)]
    model = WoRel(sentences + extra, vector_size=24, workers=1, epochs=3)
    expected = compute_reference_phrase(model, read_phrase_statistics(model), "obj", "bake", "bread")
    np.testing.assert_allclose(model.phrase(["bake", "bread"], "obj"), expected, atol=1e-5)


def test_compositionality_matches_reference(trained_model, statistics):
    phrase, wv = ("amod", "bread", "fresh"), trained_model.wv
    direction, _ = compute_context_direction(trained_model, statistics, *phrase)
    frequency = wv.get_vecattr("fresh", "count") / wv.expandos["count"].sum()
    expected = direction @ compute_literal_vector(trained_model, statistics, *phrase) + 0.05 * np.log(frequency / 1e-4)
    assert trained_model.score_compositionality("fresh bread") == pytest.approx(expected, abs=1e-5)


def test_phrase_moves_towards_its_context_words(sentences):
    """Here "warm ball" is an idiom of the music topic, to which neither word belongs."""
    idiom = parse_tree("warm/2/amod ball/0/root symphony/0/root melody/0/root pianist/0/root opera/0/root")
    model = WoRel(sentences * 3 + [idiom] * 40, vector_size=24, workers=1, epochs=5)
    additive_cosine = compute_cosine(model.wv["warm"] + model.wv["ball"], model.wv["song"])
    assert compute_cosine(model.phrase(["warm", "ball"], "amod"), model.wv["song"]) > additive_cosine + 0.1


def test_most_similar_phrase_excludes_query_words(trained_model):
    words = ["police", "officer"]
    neighbors = dict(trained_model.most_similar_phrase(words, "compound", topn=4))
    vector = trained_model.phrase(words, "compound")
    assert [TOPIC_BY_WORD[word] for word in neighbors] == ["law"] * 4
    assert neighbors.keys().isdisjoint(words)
    expected = {word: compute_cosine(vector, trained_model.wv[word]) for word in neighbors}
    assert neighbors == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("words", "role", "error", "message"),
    [
        (["Police", "officer"], "compound", KeyError, "'Police'.*'police'.*case"),
        (["police", "officr"], "compound", KeyError, r"'officr'.*min_count=5.*'officer'"),
        (["bake", "bread"], "dobj", KeyError, "'dobj'.*'obj'"),
        (["bake", "bread"], "compund", KeyError, "'compound'"),
        ("a police officer", "compound", ValueError, "two words"),
        (["a", "police", "officer"], "compound", ValueError, "two words"),
        ([3, "officer"], "compound", TypeError, "string"),
    ],
)
def test_invalid_phrase_query_names_cause(trained_model, words, role, error, message):
    with pytest.raises(error, match=message):
        trained_model.phrase(words, role)


# Unknown words


def test_unknown_word_vector_comes_from_subwords(trained_model):
    vector = trained_model.word_vector("symphonies", subwords=True)
    assert trained_model.wv.similar_by_vector(vector)[0][0] == "symphony"
    assert "symphonies" not in trained_model.wv


def test_phrase_accepts_unknown_word_with_subwords(trained_model):
    inferred = trained_model.phrase(["police", "officers"], "compound", subwords=True)
    assert compute_cosine(inferred, trained_model.phrase(["police", "officer"], "compound")) > 0.9


def test_word_without_known_subwords_raises_key_error(trained_model):
    with pytest.raises(KeyError, match="shares no subword"):
        trained_model.word_vector("ꙮꙮ", subwords=True)


# Phrase statistics


def test_statistics_hold_exact_counts_of_frequent_content_arcs(statistics, sentences):
    counts = Counter(
        (role, sentence[head - 1], word)
        for sentence in sentences
        for word, head, role in zip(sentence, sentence.heads, sentence.roles, strict=True)
        if role in CONTENT_ROLES
    )
    expected = {phrase: count for phrase, count in counts.items() if count >= 3}
    assert {phrase: count for phrase, (count, _) in statistics.items()} == expected


def test_context_words_come_from_sentences_of_phrase(statistics):
    _, context_words = statistics["amod", "bread", "fresh"]
    assert {TOPIC_BY_WORD[word] for word in context_words if word in TOPIC_BY_WORD} == {"food"}


def test_statistics_count_lemmas_and_skip_function_words():
    forms = [["dogs", "bit", "the", "men"], ["dog", "bite", "the", "man"], ["dog", "bite", "the", "man"]]
    lemmas, roles = ["dog", "bite", "the", "man"], ["nsubj", "root", "det", "obj"]
    model = create_small_model([Sentence(words, [2, 0, 4, 2], roles, lemmas=lemmas) for words in forms])
    assert get_phrase_counts(model) == {("nsubj", "bite", "dog"): 3, ("obj", "bite", "man"): 3}


def test_statistics_follow_sorted_vocabulary(trained_model, statistics):
    model, query = deepcopy(trained_model), (["fresh", "bread"], "amod")
    model.wv.expandos["count"] = model.wv.expandos["count"][::-1].copy()
    model.wv.sort_by_descending_frequency()
    np.testing.assert_allclose(model.phrase(*query), trained_model.phrase(*query), atol=1e-5)
    assert read_phrase_statistics(model) == statistics


def test_further_training_extends_statistics(trained_model, statistics, sentences):
    model = deepcopy(trained_model)
    corpus = [parse_tree("rye/2/compound bread/0/root")] * 6 + [parse_tree("fresh/2/amod bread/0/root")] * 4
    model.build_vocab(corpus, update=True)
    model.train(corpus, epochs=1)
    added = read_phrase_statistics(WoRel(corpus, vector_size=4, min_count=1, epochs=1, workers=1))
    expected = added | {  # the counts add up, and the contexts come from the corpus that has more of the phrase
        phrase: (count + added.get(phrase, (0, []))[0], contexts) for phrase, (count, contexts) in statistics.items()
    }
    assert added["compound", "bread", "rye"] == (6, [])
    assert read_phrase_statistics(model) == expected


# Function words under each label scheme

LABEL_SCHEMES = {
    "ud": (
        "the/3/det/DET cheap/3/amod/ADJ flights/5/nsubj/NOUN -/3/dep/PUNCT take/0/root/VERB off/5/compound:prt/ADP",
        {("amod", "flights", "cheap"), ("nsubj", "take", "flights"), ("compound:prt", "take", "off")},
    ),
    "penn-tags": (
        "the/3/dep/DT cheap/3/amod/JJ flights/5/nsubj/NNS -/3/dep/HYPH take/0/root/VBP off/5/prt/RP",
        {("amod", "flights", "cheap"), ("nsubj", "take", "flights"), ("prt", "take", "off")},
    ),
    "tiger": (
        "die/3/nk/DET alten/3/nk/ADJ Flüge/4/sb/NOUN heben/0/root/VERB ab/4/svp/ADP und/4/cd/CCONJ ./4/punct/PUNCT",
        {("nk", "Flüge", "alten"), ("sb", "heben", "Flüge"), ("svp", "heben", "ab")},
    ),
    "untagged": (
        "the/3/det cheap/3/amod flights/4/nsubj take/0/root off/4/compound:prt ./4/punct",
        {("amod", "flights", "cheap"), ("nsubj", "take", "flights"), ("compound:prt", "take", "off")},
    ),
}


@pytest.mark.parametrize("scheme", LABEL_SCHEMES)
def test_statistics_skip_function_words_but_keep_particles(scheme):
    tree, expected = LABEL_SCHEMES[scheme]
    assert get_phrase_counts(create_small_model([parse_tree(tree)] * 3)).keys() == expected


@pytest.mark.parametrize("scheme", LABEL_SCHEMES)
def test_index_skips_function_words_but_keeps_particles(scheme):
    tree, expected = LABEL_SCHEMES[scheme]
    corpus = [parse_tree(tree)] * 3
    index = create_small_model(corpus).phrase_index(corpus)
    assert {(phrase.role, phrase.words[phrase.head], phrase.words[1 - phrase.head]) for phrase in index} == expected
