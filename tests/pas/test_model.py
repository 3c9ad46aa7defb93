"""What `PasModel` learns, and its queries. tests/models has the behavior that it shares with the other models."""

from copy import deepcopy
from dataclasses import replace

import grammar
import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy.sparse import csr_array

from tests.helpers.support import TOPIC_BY_WORD, FunctionCallback, compute_cosine, get_word_counts, parse_tree
from worel import ConllCorpus, PasModel, PasObjective, find_structures, sentence_from_structures
from worel.pas.postprocessing import postprocess_vectors

SETTINGS = {"vector_size": 24, "workers": 1, "sample": 0}
PEOPLE, VERBS, THINGS = (group.split() for group in grammar.TOPICS["food"][:3])
TRIPLE = ["chef", "bake", "bread"]


@pytest.fixture(scope="module")
def model(sentences):
    """Tests must not modify it."""
    return PasModel(sentences, **SETTINGS)


def compute_topic_precision(model):
    """Return the fraction of each word's three nearest neighbors that have its topic."""
    return np.mean(
        [
            TOPIC_BY_WORD.get(neighbor) == topic
            for word, topic in TOPIC_BY_WORD.items()
            for neighbor, _ in model.wv.most_similar(word, topn=3)
        ]
    )


def create_homograph_corpus(noun_count, verb_count):
    """Return sentences that have "rain" as a noun and as a verb."""
    as_noun = sentence_from_structures([("adj_arg1", ["heavy", "rain"])])
    as_verb = sentence_from_structures([("verb_arg12", ["sky", "rain", "frog"])])
    return [as_noun] * noun_count + [as_verb] * verb_count


# Learning


@pytest.mark.parametrize("bag_of_words", [False, True])
@pytest.mark.parametrize("composition", [None, "add_l", "add_nl", "wadd_l", "wadd_nl"])
def test_each_paper_variant_learns_topics(sentences, composition, bag_of_words):
    model = PasModel.paper(sentences, composition=composition, bag_of_words=bag_of_words, **SETTINGS)
    assert compute_topic_precision(model) > 0.9
    assert model.epoch_losses[-1] < 0.9 * model.epoch_losses[0]
    assert (model.weights.for_composition != 1).any() == (composition in ("wadd_l", "wadd_nl"))
    assert (model.weights.for_prediction[:, :, -1] != 1).any() == bag_of_words


def test_default_model_learns_from_file_on_several_threads(corpus_path):
    model = PasModel(ConllCorpus(corpus_path, field="lemma"), **SETTINGS | {"workers": 3})
    assert compute_topic_precision(model) > 0.95
    assert np.abs(model.weights.for_composition - 1).max() <= model.objective.weight_range + 1e-6


def test_model_learns_from_explicit_structures(sentences):
    structures = [find_structures(sentence) for sentence in sentences[:400]]
    model = PasModel(map(sentence_from_structures, structures * 5), **SETTINGS)
    assert sum(model.categories.values()) == 5 * sum(map(len, structures))
    assert compute_topic_precision(model) > 0.9


@pytest.mark.parametrize("create_model", [PasModel, PasModel.paper], ids=["default", "paper"])
def test_weights_favor_slot_that_predicts_context(create_model):
    corpus = [
        sentence_from_structures(
            [("adj_arg1", [f"a{adjective}", f"n{noun}"]), ("verb_arg12", [f"v{noun}", f"n{noun}"])]
        )
        for adjective, noun in np.random.default_rng(0).integers(12, size=(4000, 2))
    ]
    norms = create_model(corpus, **SETTINGS).weight_norms()["adj_arg1"]
    assert norms["arg1"] > 1.1 * norms["predicate"]


def test_postprocessing_does_not_change_input_vectors(model, sentences):
    raw = PasModel(sentences, objective=replace(model.objective, polish=False), **SETTINGS)
    np.testing.assert_allclose(model.input_vectors(), raw.wv.vectors, atol=1e-5)
    assert not np.allclose(model.wv.vectors, raw.wv.vectors, atol=0.1)


def test_postprocessing_ignores_untrained_output_row():
    inputs, outputs = np.random.default_rng(0).random((2, 6, 4), np.float32)
    outputs[0] = 0
    tags, counts = np.ones(6, np.uint8), np.ones(6)
    with_outputs, without_outputs = (
        postprocess_vectors(inputs, table, tags, counts, csr_array((6, 6)), 0, 1)[0] for table in (outputs, 0 * outputs)
    )
    assert compute_cosine(with_outputs, without_outputs) == pytest.approx(1)


def test_postprocessing_skips_rows_that_no_corpus_has(sentences):
    model = PasModel(**SETTINGS)
    model.build_vocab(sentences[:300])
    model.wv.add_vectors(["added"], np.full((1, 24), 2, np.float32))
    model.train(sentences[:300])
    assert (model.wv["added"] == 2).all()


@pytest.mark.parametrize("create_model", [PasModel, PasModel.paper], ids=["default", "paper"])
def test_fractional_vectors_lockf_scales_update_across_commits(sentences, create_model):
    distances = []
    for factor in (1, 0.01):
        model = create_model(**SETTINGS)
        model.build_vocab(sentences[:500])
        model.wv.vectors_lockf = np.where(np.array(model.wv.index_to_key) == "bread", factor, 1)
        initial_vector = model.wv["bread"].copy()
        model.train(sentences[:500], callbacks=[FunctionCallback()])  # a callback forces a commit after each epoch
        distances.append(np.linalg.norm(model.wv["bread"] - initial_vector))
    assert 0.005 < distances[1] / distances[0] < 0.02


# Vocabulary


def test_frequent_phrases_become_tokens(sentences, tmp_path):
    model = PasModel.paper(sentences, composition=None, phrase_min_count=10, **SETTINGS)
    assert model.phrase_tokens["fresh_bread"] == ("adj_arg1", ["fresh", "bread", None])
    assert model.phrase_tokens.keys() >= {"bake_bread", "pastry_chef"}
    phrases = [
        structure.words for sentence in sentences if "fresh" in sentence for structure in find_structures(sentence)
    ]
    assert model.wv.get_vecattr("fresh_bread", "count") == phrases.count(("fresh", "bread"))
    neighbors = [key for key, _ in model.wv.most_similar("fresh_bread", topn=20)]
    assert [TOPIC_BY_WORD[key.split("_")[-1]] for key in neighbors].count("food") >= 18
    assert {"_" in key for key in neighbors} == {True, False}
    model.save(tmp_path / "model")
    assert PasModel.load(tmp_path / "model").phrase_tokens == model.phrase_tokens


@pytest.mark.parametrize("keys", [["fresh", ["bread"], None], ["fresh", {}, None], ["fresh", "bread"]])
def test_file_with_invalid_phrase_token_is_rejected(sentences, tmp_path, keys):
    model = PasModel.paper(phrase_min_count=10, **SETTINGS)
    model.build_vocab(sentences)
    model.phrase_tokens["fresh_bread"] = ("adj_arg1", keys)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"the phrase token 'fresh_bread' has .*slot"):
        PasModel.load(tmp_path / "model")


def test_counts_do_not_depend_on_workers_or_token_ranges(sentences, monkeypatch):
    def collect_counts(workers):
        model = PasModel(phrase_min_count=10, **SETTINGS | {"workers": workers})
        model.build_vocab(sentences)
        rows = {category: rows.tolist() for category, rows in model.structure_rows(sentences).items()}
        return list(get_word_counts(model).items()), model.categories, model.phrase_tokens, rows

    expected = collect_counts(1)
    monkeypatch.setattr("worel.corpus.token_ranges.RANGE_TOKENS", 333)
    assert collect_counts(3) == expected


def test_phrase_token_key_does_not_collide_with_word():
    corpus = [sentence_from_structures([("adj_arg1", ["heavy", "rain"]), ("verb_arg12", ["see", "heavy_rain"])])] * 5
    model = PasModel(corpus, phrase_min_count=5, **SETTINGS)
    assert model.phrase_tokens.keys() == {"heavy_rain/adj_arg1", "see_heavy_rain"}
    model.build_vocab(corpus, update=True)
    assert len(model.phrase_tokens) == 2
    assert model.wv.get_vecattr("heavy_rain/adj_arg1", "count") == 10


def test_update_keeps_part_of_speech_of_each_key():
    model = PasModel(create_homograph_corpus(9, 0), **SETTINGS)
    model.build_vocab(create_homograph_corpus(5, 20), update=True)
    assert [model.wv.get_vecattr(key, "count") for key in ("rain", "rain/VERB")] == [14, 20]
    model.build_vocab(create_homograph_corpus(5, 20))
    assert [model.wv.get_vecattr(key, "count") for key in ("rain", "rain/NOUN")] == [20, 5]


def test_new_tagged_key_copies_rows_of_plain_key():
    corpus = create_homograph_corpus(9, 0) + [sentence_from_structures([("verb_arg12", ["sky", "drop", "frog"])])] * 5
    # The gate would differ, since it reads only a verb's own row.
    model, words = PasModel(corpus, objective=PasObjective(verb_gate=0), **SETTINGS), ["sky", "rain", "frog"]
    model.wv.vectors_lockf = np.float32([key != "rain" for key in model.wv.index_to_key])
    vector, score = model.phrase(words, "verb_arg12"), model.plausibility(words, "verb_arg12")
    model.build_vocab(create_homograph_corpus(0, 5), update=True)
    np.testing.assert_array_equal(model.phrase(words, "verb_arg12"), vector)
    assert model.plausibility(words, "verb_arg12") == score
    assert model.wv.vectors_lockf[model.wv.get_index("rain/VERB")] == 0


def test_warm_start_uses_plain_vector_for_each_part_of_speech():
    model, pretrained = PasModel(**SETTINGS), KeyedVectors(24)
    pretrained.add_vectors(["rain"], np.ones((1, 24), np.float32))
    model.build_vocab(create_homograph_corpus(9, 6))
    assert model.warm_start(pretrained) == 2
    assert (model.wv[["rain", "rain/VERB"]] == 1).all()


def test_warm_start_matches_tagged_keys_by_part_of_speech():
    model, pretrained = PasModel(**SETTINGS), PasModel(create_homograph_corpus(6, 9), **SETTINGS).wv
    model.build_vocab(create_homograph_corpus(9, 6))
    model.warm_start(pretrained)
    np.testing.assert_array_equal(model.wv[["rain", "rain/VERB"]], pretrained[["rain/NOUN", "rain"]])


@pytest.mark.parametrize("method", ["reset_from", "build_vocab_from_freq"])
def test_vocabulary_without_corpus_gets_tags_and_categories(model, sentences, method):
    other = PasModel(**SETTINGS)
    getattr(other, method)(model if method == "reset_from" else dict.fromkeys([*TOPIC_BY_WORD, "in"], 50))
    other.train(sentences)
    assert other.categories == model.categories
    assert other.fillers(["chef", "?", "bread"], "verb_arg12")[0][0] in VERBS


def test_untagged_corpus_is_rejected_and_model_is_unchanged(model):
    copied = deepcopy(model)
    with pytest.raises(ValueError, match="tags"):
        copied.build_vocab([parse_tree("heavy/2/amod rain/0/root")] * 5)
    assert copied.categories == model.categories
    np.testing.assert_array_equal(copied.phrase(TRIPLE, "verb_arg12"), model.phrase(TRIPLE, "verb_arg12"))


def test_estimate_memory_includes_weights(model):
    weight_bytes = model.weights.for_composition.nbytes + model.weights.for_prediction.nbytes
    assert model.estimate_memory()["weights"] >= 2 * weight_bytes  # AdaGrad keeps one sum per weight


# Queries


def test_category_selects_part_of_speech():
    model = PasModel(create_homograph_corpus(9, 6), composition="add_l", **SETTINGS)
    wv = model.wv
    np.testing.assert_allclose(model.phrase(["heavy", "rain"], "adj_arg1"), wv["heavy"] + wv["rain"], atol=1e-6)
    np.testing.assert_allclose(model.phrase(["rain", "frog"], "verb_arg12"), wv["rain/VERB"] + wv["frog"], atol=1e-6)
    assert model.fillers(["sky", "?", "frog"], "verb_arg12") == [("rain", 1)]


@pytest.mark.parametrize("words", [TRIPLE, TRIPLE[::-1]], ids=["svo", "ovs"])
def test_ungated_phrase_is_tanh_of_slot_weighted_sum(model, words):
    ungated, weights = deepcopy(model), model.weights.for_composition[2]
    ungated.objective = replace(model.objective, verb_gate=0)
    assert np.abs(weights[0] - weights[2]).mean() > 0.01  # otherwise word order would not be tested
    expected = np.tanh((weights * model.wv[words]).sum(axis=0))
    np.testing.assert_allclose(ungated.phrase(words, "verb_arg12"), expected, atol=1e-6)


def test_two_words_of_verb_structure_are_verb_and_object(model):
    expected = model.phrase([None, *TRIPLE[1:]], "verb_arg12")
    np.testing.assert_array_equal(model.phrase(TRIPLE[1:], "verb_arg12"), expected)


@pytest.mark.parametrize("category", ["adj_arg1", "noun_arg1", "verb_arg12", "prep_arg12"])
def test_structure_rows_compose_to_phrase_vectors(model, sentences, category):
    structures = [structure for sentence in sentences[:20] for structure in find_structures(sentence)]
    expected = [model.phrase(structure.words, category) for structure in structures if structure.category == category]
    unknown = sentence_from_structures([("adj_arg1", ["unknown", "bread"])])
    rows = model.structure_rows([*sentences[:20], unknown])[category]
    np.testing.assert_allclose(model.compose(rows, category), expected, atol=1e-6)


def test_structure_rows_lowercases_for_lowercase_model(corpus_path):
    model = PasModel(**SETTINGS)
    model.build_vocab(ConllCorpus(corpus_path, lowercase=True))
    rows = model.structure_rows([parse_tree("Fresh/2/amod/ADJ Bread/0/root/NOUN")])
    assert rows["adj_arg1"].tolist() == [model.rows_of(["fresh", "bread"], "adj_arg1").tolist()]


def test_most_similar_phrase_excludes_query_words(model):
    words = [word for word, _ in model.most_similar_phrase(TRIPLE, "verb_arg12", topn=5)]
    assert [TOPIC_BY_WORD[word] for word in words] == ["food"] * 5
    assert set(words).isdisjoint(TRIPLE)


def test_nearest_phrases_differ_in_one_word(model):
    phrases, cosines = zip(*model.nearest_phrases(TRIPLE, "verb_arg12", topn=5), strict=True)
    query = model.phrase(TRIPLE, "verb_arg12")
    assert [len(set(phrase) - set(TRIPLE)) for phrase in phrases] == [1] * 5
    assert {TOPIC_BY_WORD[word] for phrase in phrases for word in phrase} == {"food"}
    expected = [compute_cosine(model.phrase(phrase, "verb_arg12"), query) for phrase in phrases]
    assert cosines == pytest.approx(expected, abs=1e-5)
    assert list(cosines) == sorted(cosines, reverse=True)


def test_nearest_phrases_filters_candidates(model, sentences):
    candidates = model.structure_rows(sentences[:3])["verb_arg12"]
    assert len(model.nearest_phrases(TRIPLE, "verb_arg12", among=candidates)) == 3
    assert model.nearest_phrases(TRIPLE, "verb_arg12", min_count=10**6) == []


@pytest.mark.parametrize(
    ("words", "expected"),
    [(["chef", "?", "bread"], VERBS), (["?", "bake", "bread"], PEOPLE), (["chef", "bake", "?"], THINGS)],
    ids=["verb", "subject", "object"],
)
def test_fillers_follow_selectional_preference(model, words, expected):
    assert {word for word, _ in model.fillers(words, "verb_arg12", topn=4)} == set(expected)


def test_fillers_follow_edited_counts(model):
    copied = deepcopy(model)
    assert copied.fillers(["chef", "?", "bread"], "verb_arg12")[0][0] in VERBS
    copied.wv.set_vecattr("kick", "count", 10**15)
    assert copied.fillers(["chef", "?", "bread"], "verb_arg12")[0][0] == "kick"


def test_filler_probabilities_sum_to_one(model):
    assert sum(dict(model.fillers(["?", "bread"], "adj_arg1", topn=1000)).values()) == pytest.approx(1)


@pytest.mark.parametrize("implausible", [TRIPLE[::-1], ["chef", "arrest", "bread"]], ids=["swapped", "other-topic"])
def test_plausibility_prefers_attested_triple(model, implausible):
    assert model.plausibility(TRIPLE, "verb_arg12") > model.plausibility(implausible, "verb_arg12")


@pytest.mark.parametrize(
    ("method", "arguments", "error", "message"),
    [
        ("phrase", (["fresh", "braed"], "adj_arg1"), KeyError, "'braed'.*min_count.*'bread'"),
        ("phrase", (["fresh", "Bread"], "adj_arg1"), KeyError, "'Bread'.*'bread'.*case"),
        ("phrase", (["fresh", "bread"], "amod"), KeyError, "'amod'.*adj_arg1"),
        ("phrase", (TRIPLE, "adj_arg1"), ValueError, "2 words"),
        ("phrase", ("fresh bread", "adj_arg1"), TypeError, "list of strings"),
        ("phrase", ([None, None], "adj_arg1"), ValueError, "at least one word"),
        ("fillers", (TRIPLE, "verb_arg12"), ValueError, "one slot"),
        ("fillers", (["?", "bread"], "adj_arg1", -1), ValueError, "topn"),
        ("plausibility", ([None, "bread"], "adj_arg1"), ValueError, "two words"),
        ("compose", ([[0, 10**6]], "adj_arg1"), ValueError, "row of wv"),
        ("nearest_phrases", (TRIPLE, "verb_arg12", 3, [[0, 1, 10**6]]), ValueError, "row of wv"),
        ("predict_output_word", (["chef"],), NotImplementedError, "fillers"),
    ],
)
def test_invalid_query_names_cause(model, method, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(model, method)(*arguments)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("composition", "gate", ValueError),
        ("phrase_min_count", 0, ValueError),
        ("bag_of_words", "no", ValueError),
        ("objective", {}, TypeError),
    ],
)
def test_invalid_setting_is_named(name, value, error):
    with pytest.raises(error, match=name):
        PasModel(**{name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("categories", "adj_arg1"),
        ("loss", "l2"),
        ("contexts", 99),
        ("phrase_share", 2),
        ("weight_range", -1),
        ("verb_gate", -1),
        ("conjunct_share", -1),
    ],
)
def test_invalid_objective_names_parameter(name, value):
    with pytest.raises(ValueError, match=name):
        PasObjective(**{name: value})
