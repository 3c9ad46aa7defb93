"""Sentence vectors: the compiled composer against a NumPy reference, and the guarantees of `encode`."""

import io
import sys
import threading
from copy import deepcopy
from itertools import islice

import conllu
import grammar
import numpy as np
import pytest
import sentence_search

from tests.helpers.support import TOPIC_BY_WORD, create_small_model, parse_tree
from worel import ConllCorpus, Sentence, WoRel
from worel.corpus._token_buffer import FIRST_FLAG, TOKEN, WORD_LIMIT
from worel.simd._cpu import get_supported_instruction_sets
from worel.simd.dispatch import import_kernel
from worel.skipgram.sentence_encoder.weights import KERNEL, ClauseFunction, EncoderConfig, compute_dependent_weights

ROTATION_ANGLE, OVERLAP_EXPONENT = 0.3, 0.6
EMPTY = Sentence([], [], [])
CYCLIC = parse_tree("a/2/dep b/1/dep")
EDGE_CASES = [
    parse_tree("the/2/det officer/0/root who/4/nsubj arrest/2/acl:relcl 12/6/nummod suspects/4/obj"),
    EMPTY,
    parse_tree("zzz/2/strange qqq/0/root"),
    parse_tree("chef/0/root sergeants/0/root bread/2/obj:odd"),
]


def create_one_word_sentence(word):
    return Sentence([word], [0], ["root"])


def encode_word(model, word):
    return model.encode([create_one_word_sentence(word)])[0]


def normalize(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


# The kernel


def compose_reference(token_vectors, weights, heads, functions):
    """Return one tree's unnormalized vector, and the norm of each token's contribution. `heads` are 0-based."""
    directions = normalize(token_vectors)
    weights = weights * np.maximum(directions @ directions.sum(axis=0), 1) ** -OVERLAP_EXPONENT
    weighted = weights[:, None] * token_vectors
    contributions, total = np.linalg.norm(weighted, axis=1), np.zeros(token_vectors.shape[1])
    half = len(total) // 2
    for index, vector in enumerate(weighted):
        governor = index
        while functions[governor] == ClauseFunction.MODIFIER:
            governor = heads[governor]
        angles = {ClauseFunction.AGENT: ROTATION_ANGLE, ClauseFunction.PATIENT: -ROTATION_ANGLE}
        angle = angles.get(functions[governor], 0)
        orthogonal = np.concatenate([vector[half : 2 * half], -vector[:half], np.zeros(len(vector) % 2)])
        total += np.cos(angle) * vector + np.sin(angle) * orthogonal
    return total, contributions


def generate_random_heads(rng, length):
    """Return the 0-based heads of a random forest, with -1 for a root."""
    order, heads = rng.permutation(length), np.full(length, -1)
    for rank in range(1, length):
        heads[order[rank]] = order[rng.integers(rank)] if rng.random() < 0.9 else -1
    return heads


@pytest.mark.parametrize("vector_size", [1, 7, 16, 50])
@pytest.mark.parametrize("instruction_set", get_supported_instruction_sets())
def test_composer_matches_reference(instruction_set, vector_size):
    rng = np.random.default_rng(vector_size)
    vectors, extra_vectors = (rng.normal(0.3, 1, (row_count, vector_size)).astype(np.float32) for row_count in (30, 5))
    forests = [generate_random_heads(rng, length) for length in rng.integers(1, 14, 150)]
    ends = np.cumsum([len(heads) for heads in forests])
    starts, token_count = np.append(0, ends[:-1]), ends[-1]
    functions = np.array(list(ClauseFunction), np.int8)
    role_weights = rng.uniform(0.5, 1.5, len(ClauseFunction)).astype(np.float32)
    heads, roles = np.concatenate(forests), rng.integers(len(ClauseFunction), size=token_count)
    tokens = np.zeros(token_count, TOKEN)
    tokens["head"], tokens["role"] = heads + 1, roles
    tokens["role"][starts] += FIRST_FLAG
    lemmas = rng.integers(-1, 30, token_count, np.int32)
    weights = rng.uniform(0.1, 1, token_count).astype(np.float32)
    is_extra = (lemmas < 0) | (rng.random(token_count) < 0.1)
    extra_rows = np.where(is_extra, rng.integers(5, size=token_count), -1).astype(np.int32)

    kernel = import_kernel(KERNEL, instruction_set)
    composer = kernel.Composer(vectors, ROTATION_ANGLE, OVERLAP_EXPONENT)
    other_arguments = weights, extra_rows, extra_vectors, role_weights, functions
    sentence_vectors, contributions = composer.compose(tokens, ends, lemmas, *other_arguments)

    columns = (
        np.where(is_extra[:, None], extra_vectors[extra_rows], vectors[lemmas]).astype(np.float64),
        weights * np.where(heads < 0, 1, role_weights[roles]),
        heads,
        np.where(heads < 0, ClauseFunction.OTHER, functions[roles]),
    )
    for vector, start, end in zip(sentence_vectors, starts, ends, strict=True):
        tree_columns = (column[start:end] for column in columns)
        expected, expected_contributions = compose_reference(*tree_columns)
        np.testing.assert_allclose(vector, normalize(expected), atol=1e-4)
        np.testing.assert_allclose(contributions[start:end], expected_contributions, rtol=1e-3, atol=1e-5)
    with pytest.raises(ValueError, match="vector"):
        composer.compose(tokens, ends, lemmas + 1, *other_arguments)


# Batches and threads


def test_encode_equals_concatenated_batches(trained_model, sentences):
    corpus = [*EDGE_CASES, *sentences, *sentences[:500], *EDGE_CASES]
    batches = list(trained_model.encode_batches(iter(corpus)))
    assert len(batches) > 1
    np.testing.assert_array_equal(trained_model.encode(corpus), np.concatenate(batches, dtype=np.float32), strict=True)


def test_vector_does_not_depend_on_batch(trained_model, sentences):
    corpus = [*EDGE_CASES, *sentences, *sentences[:500], *EDGE_CASES]
    indices = [0, 1, 2, 3, 700, -4, -3, -2, -1]
    expected = [trained_model.encode([corpus[index]])[0] for index in indices]
    np.testing.assert_array_equal(trained_model.encode(corpus)[indices], expected)


def test_workers_do_not_change_vectors_or_leave_threads(trained_model, sentences):
    model, corpus, threads = deepcopy(trained_model), [*EDGE_CASES, *sentences], set(threading.enumerate())
    model.workers = 3
    assert len(list(model.encode_batches(corpus * 6))) > 5
    np.testing.assert_array_equal(model.encode(corpus * 6), np.tile(trained_model.encode(corpus), (6, 1)))
    with pytest.raises(ValueError, match="cycle"):
        model.encode([*corpus * 6, CYCLIC])
    assert len(list(islice(model.encode_batches(corpus * 6), 3))) == 3
    for thread in set(threading.enumerate()) - threads:
        thread.join(5)
        assert not thread.is_alive()


# Input types


def test_each_sentence_gets_one_row(trained_model):
    np.testing.assert_allclose(np.linalg.norm(trained_model.encode(EDGE_CASES), axis=1), [1, 0, 1, 1], atol=1e-5)
    assert trained_model.encode([]).shape == (0, 24)
    assert trained_model.encode([EMPTY, create_one_word_sentence(" ")]).tolist() == [[0] * 24] * 2


def test_files_give_same_vectors_as_sentences(trained_model, sentences, corpus_path, tmp_path):
    paths = [tmp_path / f"{index}.conllu" for index in range(3)]
    for path in paths:
        path.write_bytes(corpus_path.read_bytes())
    expected = np.tile(trained_model.encode(sentences), (3, 1))
    np.testing.assert_array_equal(trained_model.encode(ConllCorpus(paths)), expected)


def test_conllu_token_lists_give_same_vectors_as_sentences(trained_model, sentences):
    token_lists = conllu.parse_incr(io.StringIO(grammar.as_conllu(sentences[:5])))
    np.testing.assert_array_equal(trained_model.encode(token_lists), trained_model.encode(sentences[:5]))


def test_doc_and_span_each_give_one_row(trained_model):
    spacy = pytest.importorskip("spacy")
    words, deps = ["chef", "bake", "singer", "play"], ["nsubj", "ROOT"] * 2
    doc = spacy.tokens.Doc(spacy.vocab.Vocab(), words, heads=[1, 1, 3, 3], deps=deps)
    doc_vector, first, second = trained_model.encode([doc, *doc.sents])
    np.testing.assert_array_equal(second, trained_model.encode([parse_tree("singer/2/nsubj play/0/root")])[0])
    coefficients, residual, *_ = np.linalg.lstsq(np.stack([first, second], axis=1), doc_vector)
    assert coefficients.min() > 0.2
    assert residual < 1e-8
    assert len(trained_model.word_shares(doc)) == 4


@pytest.mark.parametrize(
    ("argument", "error", "message"),
    [
        pytest.param(EDGE_CASES[0], TypeError, r"encode\(\[sentence\]\)", id="single-sentence"),
        pytest.param("a text", TypeError, r"encode\(\[sentence\]\)", id="string"),
        pytest.param([7], TypeError, "sentence 1", id="integer"),
        pytest.param([EMPTY, CYCLIC], ValueError, r"sentence 2: .*cycle", id="cycle"),
    ],
)
def test_invalid_input_names_cause(trained_model, argument, error, message):
    with pytest.raises(error, match=message):
        trained_model.encode(argument)


TIGER_LABELS = {"nsubj": "sb", "obj": "oa", "obl": "mo", "aux": "oc", "punct": "punct", "root": "root"}


def convert_to_tiger_labels(sentences):
    return [
        Sentence(sentence.words, sentence.heads, [TIGER_LABELS.get(role, "nk") for role in sentence.roles])
        for sentence in sentences
    ]


@pytest.mark.parametrize("sentence_count", [1, 50])
def test_encode_rejects_labels_of_other_scheme(trained_model, sentences, sentence_count):
    with pytest.raises(ValueError, match=r"(?s)(?=.*scheme)(?=.*nk)"):
        trained_model.encode(convert_to_tiger_labels(sentences[:sentence_count]))


def test_model_of_other_scheme_encodes_only_its_own_labels(sentences):
    corpus = convert_to_tiger_labels(sentences[:100])
    model = create_small_model(corpus)
    assert model.encode(corpus).shape == (100, 12)
    with pytest.raises(ValueError, match="scheme"):
        model.encode(sentences[:100])


def test_encode_accepts_unseen_labels_of_same_scheme(trained_model):
    sentence = parse_tree("she/2/expl seems/0/root very/4/advmod fresh/2/xcomp and/6/cc warm/4/conj")
    assert np.linalg.norm(trained_model.encode([sentence])) == pytest.approx(1)


def test_encode_requires_vocabulary(sentences):
    with pytest.raises(RuntimeError, match="train"):
        WoRel().encode(sentences)


@pytest.mark.parametrize("role", ["conj", "acl:relcl"])
def test_deepest_possible_tree_is_encoded(trained_model, role):
    chain = Sentence(["chef"] * WORD_LIMIT, [*range(2, WORD_LIMIT + 1), 0], [role] * WORD_LIMIT)
    assert trained_model.encode([chain])[0] @ normalize(trained_model.wv["chef"]) > 0.99


# Meaning


def test_one_word_sentence_has_direction_of_word(trained_model):
    np.testing.assert_allclose(encode_word(trained_model, "chef"), normalize(trained_model.wv["chef"]), atol=1e-6)


def test_nearest_word_has_topic_of_sentence(trained_model, sentences):
    nearest_words = [
        trained_model.wv.similar_by_vector(vector)[0][0] for vector in trained_model.encode(sentences[:50])
    ]
    expected = [TOPIC_BY_WORD[sentence[sentence.heads.index(0)]] for sentence in sentences[:50]]
    assert [TOPIC_BY_WORD[word] for word in nearest_words] == expected


@pytest.mark.parametrize(("agent", "patient"), [("officer", "chef"), ("chef", "officer")])
def test_encode_ranks_passive_paraphrase_above_swapped_arguments(trained_model, agent, patient):
    active_template = "{0}/2/nsubj arrest/0/root {1}/2/obj"
    passive_template = "{1}/3/nsubj:pass will/3/aux:pass arrest/0/root at/5/case {0}/3/obl:agent"
    active, swapped_active, passive, swapped_passive = trained_model.encode(
        parse_tree(template.format(*arguments))
        for template in (active_template, passive_template)
        for arguments in ((agent, patient), (patient, agent))
    )
    assert active @ passive > active @ swapped_passive + 0.01
    assert active @ swapped_active < 0.99


@pytest.mark.parametrize(("tag", "expected_ratio"), [("PRON", 0.4), ("NUM", 1.4)])
def test_class_scales_weight_of_word(tag, expected_ratio):
    model = WoRel([parse_tree(f"x/0/root/{tag} y/1/dep/NOUN")] * 9, vector_size=8, epochs=1, workers=1)
    sentence, ratios = parse_tree("x/0/root y/0/root"), []
    for uses_classes in (True, False):
        encoder = model.create_encoder(EncoderConfig(uses_classes=uses_classes, hash_embedding_norm=0))
        ratios.append(np.divide(*encoder.compute_word_shares(sentence)))
    assert ratios[0] / ratios[1] == pytest.approx(expected_ratio, rel=1e-4)


def test_unknown_word_is_encoded_from_subwords(trained_model):
    [(nearest_word, _)] = trained_model.wv.similar_by_vector(encode_word(trained_model, "detectives"), topn=1)
    assert TOPIC_BY_WORD[nearest_word] == "law"


def test_numbers_with_equal_vectors_are_distinguished(trained_model):
    model = deepcopy(trained_model)
    model.wv.add_vectors(["1984", "1985"], [model.wv["chef"]] * 2)
    assert encode_word(model, "1984") @ encode_word(model, "1985") < 0.8


@pytest.mark.parametrize("lowercase", [False, True])
def test_words_map_to_lemmas_in_case_of_model(sentences, tmp_path, lowercase):
    plurals = [
        Sentence([f"{word}s" for word in sentence], sentence.heads, sentence.roles, lemmas=sentence.words)
        for sentence in sentences[:300]
    ]
    (tmp_path / "corpus.conllu").write_text(grammar.as_conllu(sentences[:300] + plurals), "utf-8")
    model = WoRel(ConllCorpus(tmp_path / "corpus.conllu", lowercase=lowercase), vector_size=8, epochs=1, workers=1)
    np.testing.assert_array_equal(encode_word(model, "chefs"), encode_word(model, "chef"))
    assert np.array_equal(encode_word(model, "CHEF"), encode_word(model, "chef")) == lowercase


@pytest.mark.parametrize(
    ("create_model", "composition"),
    [(WoRel, "scalar"), (WoRel, "matrix"), (WoRel.paper, "gate")],
    ids=["scalar", "matrix", "paper"],
)
def test_other_configurations_separate_topics(sentences, create_model, composition):
    model = create_model(sentences, composition=composition, vector_size=16, epochs=5, workers=1)
    food, other_food, war = model.encode(
        parse_tree("the/2/det {}/3/nsubj {}/0/root {}/3/obj".format(*words.split()))
        for words in ("chef bake bread", "waiter serve soup", "soldier attack fort")
    )
    assert 1 - food @ war > 3 * (1 - food @ other_food)


# word_shares


@pytest.mark.parametrize(
    "sentence",
    [next(grammar.sentences(1)), EDGE_CASES[0], *EDGE_CASES[2:], create_one_word_sentence(" ")],
    ids=["ordinary", "relative-clause", "unknown-words", "forest", "whitespace"],
)
def test_word_shares_are_distribution_over_words(trained_model, sentence):
    shares = trained_model.word_shares(sentence)
    assert shares.shape == (len(sentence),)
    assert shares.min() >= 0
    assert shares.sum() == pytest.approx(1)


def test_word_shares_of_empty_sentence_are_empty(trained_model):
    assert trained_model.word_shares(EMPTY).shape == (0,)


def test_noun_outweighs_determiner(trained_model):
    assert trained_model.word_shares(parse_tree("the/2/det chef/0/root"))[1] > 0.8


def test_word_shares_follow_edited_counts(trained_model):
    model, phrase = deepcopy(trained_model), parse_tree("fresh/2/amod bread/0/root")
    initial_share = model.word_shares(phrase)[0]
    model.wv.set_vecattr("fresh", "count", 10**6)
    assert model.word_shares(phrase)[0] < initial_share / 2


def test_word_shares_use_trained_counts_if_wv_has_none(trained_model, sentences):
    model = deepcopy(trained_model)
    model.wv = model.wv.vectors_for_all(model.wv.index_to_key[::-1])
    np.testing.assert_allclose(model.word_shares(sentences[0]), trained_model.word_shares(sentences[0]), atol=1e-5)


def test_dependent_weight_follows_gate(trained_model):
    model, ratios = deepcopy(trained_model), []
    for gate in (0.5, 0.875):
        model.roles["amod"][:] = gate
        ratios.append(np.divide(*model.word_shares(parse_tree("fresh/2/amod bread/0/root"))))
    assert ratios[0] == pytest.approx(4**0.25 * ratios[1], rel=1e-4)
    assert compute_dependent_weights(model.roles, ["amod:new", "new"]) == [0.25, 1]


# Changes to the model


def test_encode_follows_vocabulary_update_and_sorting(trained_model, sentences):
    model, sample = deepcopy(trained_model), [*EDGE_CASES, *sentences[:20]]
    model.encode(sample)  # fills the caches
    new_corpus = [parse_tree("zzz/2/nsubj arrest/0/root qqq/2/strange")] * 500
    model.build_vocab(new_corpus, update=True)
    model.train(new_corpus, epochs=1)
    np.testing.assert_allclose(encode_word(model, "zzz"), normalize(model.wv["zzz"]), atol=1e-6)
    expected, unsorted_keys = model.encode(sample), list(model.wv.index_to_key)
    model.wv.sort_by_descending_frequency()
    assert model.wv.index_to_key != unsorted_keys
    np.testing.assert_allclose(model.encode(sample), expected, atol=1e-5)


# Subtrees, as input to encode


@pytest.mark.parametrize(
    ("index", "expected", "expected_lemmas"),
    [
        (1, "a/2/det b/0/root c/4/nsubj d/2/acl", "ABCD"),
        (3, "c/2/nsubj d/0/root", "CD"),
        (-1, "a/2/det b/5/nsubj c/4/nsubj d/2/acl e/0/root", "ABCDE"),
    ],
)
def test_subtree_renumbers_heads(index, expected, expected_lemmas):
    sentence = parse_tree("a/2/det b/5/nsubj c/4/nsubj d/2/acl e/0/root")
    sentence.lemmas = list("ABCDE")
    assert sentence.subtree(index) == parse_tree(expected)
    assert sentence.subtree(index).lemmas == list(expected_lemmas)


def test_subtree_rejects_index_out_of_range():
    with pytest.raises(IndexError, match="range"):
        parse_tree("a/0/root").subtree(1)


@pytest.mark.parametrize("uses_files", [False, True])
def test_sentence_search_example(uses_files, trained_model, sentences, corpus_path, tmp_path, monkeypatch, capsys):
    deepcopy(trained_model).save(tmp_path / "model")
    options = ["--model", str(tmp_path / "model"), "--corpus", str(corpus_path)] if uses_files else []
    monkeypatch.setattr(sys, "argv", ["sentence_search.py", *options])
    sentence_search.main()
    output = capsys.readouterr().out
    assert f"  1.00  {' '.join(sentences[0])}" in output
    assert output.count("\n  ") == 9
    assert ("synthetic" in output) != uses_files
