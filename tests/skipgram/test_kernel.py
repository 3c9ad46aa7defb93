"""Checks each build of the skip-gram kernel against a NumPy reference, and the reference against finite differences."""

import numpy as np
import pytest

from tests.helpers import reference_sgns as reference
from worel import Sentence
from worel.corpus._corpus_view import CorpusView
from worel.corpus.encoded import EncodedCorpus
from worel.counting._alias_sampler import AliasSampler
from worel.counting._hash_table import KeyCounter, KeyTable
from worel.simd._cpu import get_supported_instruction_sets
from worel.simd.dispatch import import_kernel
from worel.simd.memory import allocate_aligned_zeros, make_padded_copy
from worel.skipgram._context_keys import extract_context_keys, join_keys
from worel.skipgram.kernel._example_sampler import ExampleSampler

KERNEL = "worel.skipgram.kernel._kernel"
VOCAB_SIZE, ROLE_COUNT, CASE_ROLE = 12, 4, 3
ALPHA, NEGATIVE, SEED = 0.02, 5, 7
ROLE_RATE = 0.002  # small, because the kernel updates a role after each example and the reference after each minibatch
PAPER = {"window": 4, "shrink_windows": True, "includes_single_words": False, "phrase_probability": 1}
JOINT = {"window": 2, "shrink_windows": False, "includes_single_words": True, "phrase_probability": 0.5}
NO_WINDOW = {"window": 0, "shrink_windows": True, "includes_single_words": True, "phrase_probability": 0}


def make_random_trees(rng):
    """Return lists of (row, head, role), with unknown words, multiple roots and one-word sentences."""
    trees = []
    for length in [1, 2, *[1] * 900, *rng.integers(3, 12, 10)]:  # one minibatch spans many words with no example
        order = rng.permutation(length).tolist()
        heads = {token: order[rng.integers(i)] if i and rng.random() < 0.9 else None for i, token in enumerate(order)}
        rows = [int(row) if row < VOCAB_SIZE else None for row in rng.integers(VOCAB_SIZE + 1, size=length)]
        trees.append([(rows[token], heads[token], int(rng.integers(ROLE_COUNT))) for token in range(length)])
    return trees


def make_corpus_view(trees):
    sentences = []
    for tree in trees:
        rows, heads, roles = zip(*tree, strict=True)
        head_ids = [0 if head is None else head + 1 for head in heads]
        sentences.append(Sentence([str(row) for row in rows], head_ids, [str(role) for role in roles]))
    corpus = EncodedCorpus(sentences)
    word_rows = corpus.map_entries_to_rows({str(row): row for row in range(VOCAB_SIZE)})
    role_rows = [int(role) for role in corpus.roles]
    return CorpusView(corpus.tokens, word_rows, role_rows, VOCAB_SIZE, ROLE_COUNT, CASE_ROLE)


def make_context_key(tree, dependent, context, context_is_head):
    markers = [row for row, head, role in tree if head == dependent and role == CASE_ROLE]
    marker = markers[-1] if markers and markers[-1] is not None else -1
    row = tree[context][0]
    return None if row is None else int(join_keys(tree[dependent][2], np.int64(marker), context_is_head, row))


def make_random_tables(rng, context_count, size, composition):
    roles = {
        "gate": rng.uniform(0, 1, (ROLE_COUNT, size)),
        "scalar": rng.uniform(0, 1, (ROLE_COUNT, 1)).repeat(size, axis=1),
        "matrix": rng.normal(0, size**-0.5, (ROLE_COUNT, size, size)),
    }[composition]
    return [rng.normal(0, size**-0.25, (VOCAB_SIZE, size)), rng.normal(0, size**-0.25, (context_count, size)), roles]


def transpose_matrices(roles):
    return roles.swapaxes(1, 2) if roles.ndim == 3 else roles


@pytest.mark.parametrize("instruction_set", get_supported_instruction_sets())
@pytest.mark.parametrize("size", [1, 19, 70])
@pytest.mark.parametrize(
    ("composition", "sampling", "dependency_weight", "scales_negatives", "negative_reuse_count"),
    [
        ("gate", PAPER, 0, False, 1),
        ("scalar", PAPER, 0, False, 1),
        ("matrix", PAPER, 0, False, 1),
        ("gate", JOINT, 2, False, 3),
        ("gate", NO_WINDOW, 1, True, 1),
    ],
)
def test_kernel_matches_reference(
    instruction_set, size, composition, sampling, dependency_weight, scales_negatives, negative_reuse_count
):
    rng = np.random.default_rng(size)
    trees = make_random_trees(rng)
    sentences, counter = make_corpus_view(trees), KeyCounter(1000)
    if dependency_weight:
        counter.add(extract_context_keys(sentences, 0, sentences.size))
    context_keys = counter.items(1)[0][::2].copy()  # half of the contexts are unknown
    context_count = VOCAB_SIZE + len(context_keys)
    keep_probabilities = rng.choice([0.5, 1, 1], context_count).astype(np.float32)
    input_rates, context_rates = (rng.uniform(0, 2, count).astype(np.float32) for count in (VOCAB_SIZE, context_count))
    input_rates[0] = 20  # large enough for its steps to be clipped
    negative_sampler = AliasSampler(rng.uniform(0, 1, context_count))
    tables = make_random_tables(rng, context_count, size, composition)
    initial_tables = [table.copy() for table in tables]

    kernel = import_kernel(KERNEL, instruction_set)
    inputs, contexts, roles = (
        make_padded_copy(kernel.get_padded_size(size), transpose_matrices(table).reshape(-1, size)) for table in tables
    )
    worker = kernel.Worker(
        ExampleSampler(sentences, KeyTable(context_keys), keep_probabilities, **sampling),
        negative_sampler,
        inputs=inputs,
        contexts=contexts,
        roles=roles.reshape(ROLE_COUNT, -1),
        input_rates=input_rates,
        context_rates=context_rates,
        role_rate=ROLE_RATE,
        vector_size=size,
        composition=composition,
        negative=NEGATIVE,
        scales_negatives=scales_negatives,
        dependency_weight=dependency_weight,
        negative_reuse_count=negative_reuse_count,
        local_row_count=VOCAB_SIZE // 2,
    )
    loss, example_count, _ = worker.train(np.array([0]), sentences.size, np.array([ALPHA]), SEED, np.zeros(1, np.uint8))

    reference_rng = reference.SplitMix64(SEED)
    key_to_row = {key: row for row, key in enumerate(context_keys.tolist(), VOCAB_SIZE)}

    def generate_negative_rows():
        while True:
            rows, reference_rng.state = negative_sampler.draw_many(reference_rng.state, NEGATIVE)
            yield from [rows] * negative_reuse_count

    examples = []
    for tree in trees:
        examples += reference.sample_examples(
            tree,
            reference_rng,
            keep_probabilities=keep_probabilities,
            get_context_row=lambda *arc: key_to_row.get(make_context_key(*arc)),
            dependency_weight=dependency_weight,
            **sampling,
        )
    rates = [ALPHA * input_rates[:, None], ALPHA * context_rates[:, None], ALPHA * ROLE_RATE]
    expected_loss = reference.train(
        examples, generate_negative_rows().__next__, scales_negatives, tables, rates, composition
    )

    assert example_count == len(examples)
    assert example_count > 2 * reference.MINIBATCH_SIZE
    assert loss == pytest.approx(expected_loss, rel=1e-3)
    actual_tables = [inputs[:, :size], contexts[:, :size], transpose_matrices(roles[:, :size].reshape(tables[2].shape))]
    for actual, expected, initial in zip(actual_tables, tables, initial_tables, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-6 + 2e-3 * np.abs(expected - initial).max())
    assert not inputs[:, size:].any()
    assert not contexts[:, size:].any()


@pytest.mark.parametrize("table_index", range(3), ids=["inputs", "contexts", "roles"])
@pytest.mark.parametrize("composition", ["gate", "matrix"])
@pytest.mark.parametrize("scales_negatives", [False, True])
def test_reference_gradients_match_finite_differences(table_index, composition, scales_negatives):
    tables = make_random_tables(np.random.default_rng(0), VOCAB_SIZE, 3, composition)
    minibatch = [
        reference.Example(0, 1, 2, [(3, 1), (4, 1), (3, 1)]),
        reference.Example(0, 0, None, [(5, 2)]),
        reference.Example(6, 6, 1, [(0, 1)]),
        reference.Example(1, 7, 2, [(8, 1)]),
    ]
    arguments = (minibatch, [3, 9, 9], scales_negatives, *tables)
    table, epsilon = tables[table_index], 1e-6
    expected = np.zeros_like(table)
    for index in np.ndindex(table.shape):
        value = table[index]
        table[index] = value - epsilon
        lower_loss = reference.compute_loss(*arguments)
        table[index] = value + epsilon
        expected[index] = (lower_loss - reference.compute_loss(*arguments)) / (2 * epsilon)
        table[index] = value
    assert expected.any()
    np.testing.assert_allclose(reference.compute_gradients(*arguments)[table_index], expected, atol=1e-6)


def test_reference_examples_follow_equation_2():
    """In "the police officer made arrests", each word and its head predict the words around the head."""
    tree = [(0, 2, 0), (1, 2, 1), (2, 3, 2), (3, None, 0), (4, 3, 3)]
    examples = reference.sample_examples(
        tree,
        reference.SplitMix64(0),
        keep_probabilities=np.ones(5),
        get_context_row=lambda *_: None,
        dependency_weight=0,
        **PAPER | {"window": 1},
    )
    assert [(example.head, example.dependent, [row for row, _ in example.contexts]) for example in examples] == [
        (2, 0, [1, 3]),
        (2, 1, [3]),
        (3, 3, [2, 4]),
        (3, 2, [4]),
        (3, 4, [2]),
    ]


def create_example_sampler(context_count=VOCAB_SIZE, **overrides):
    sentences = make_corpus_view([[(0, None, 0), (1, 0, 1)]])
    empty_table = KeyTable(np.zeros(0, np.int64))
    return ExampleSampler(sentences, empty_table, np.ones(context_count, np.float32), **JOINT | overrides)


def create_worker(**overrides):
    ones = np.ones(VOCAB_SIZE, np.float32)
    arguments = {
        "example_sampler": create_example_sampler(),
        "negative_sampler": AliasSampler(ones),
        "inputs": allocate_aligned_zeros((VOCAB_SIZE, 32)),
        "contexts": allocate_aligned_zeros((VOCAB_SIZE, 32)),
        "roles": allocate_aligned_zeros((ROLE_COUNT, 32)),
        "input_rates": ones,
        "context_rates": ones,
        "composition": "gate",
        "vector_size": 32,
        "role_rate": 1,
        "negative": 1,
        "scales_negatives": True,
        "dependency_weight": 1,
        "negative_reuse_count": 1,
    }
    return import_kernel(KERNEL).Worker(**arguments | overrides)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"inputs": allocate_aligned_zeros((11, 32))}, r"shape \(11, 32\), expected \(12, 32\)"),
        ({"contexts": allocate_aligned_zeros((12, 64))}, r"shape \(12, 64\), expected \(12, 32\)"),
        ({"roles": allocate_aligned_zeros((4 * 32 + 1,))[1:].reshape(4, 32)}, "aligned to 64 bytes.*offset by 4"),
        ({"inputs": np.zeros((12, 32))}, "dtype mismatch"),
        ({"input_rates": np.ones(3, np.float32)}, "input_rates has 3 entries, expected 12"),
        ({"context_rates": np.ones(3, np.float32)}, "context_rates has 3 entries, expected 12"),
        ({"negative_sampler": AliasSampler(np.ones(13))}, "13 outcomes, expected 12"),
        ({"composition": "matrix"}, r"shape \(4, 32\), expected \(4, 1024\)"),
        ({"composition": "sum"}, "composition must be one of gate, scalar, matrix, got 'sum'"),
        ({"negative": 0}, "negative must be at least 1, got 0"),
        ({"vector_size": 0}, "vector_size must be at least 1, got 0"),
    ],
)
def test_worker_rejects_invalid_arguments(overrides, message):
    with pytest.raises(ValueError, match=message):
        create_worker(**overrides)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [({"context_count": 3}, "has 3 entries, expected 12 words"), ({"window": -1}, "non-negative, got -1")],
)
def test_example_sampler_rejects_invalid_arguments(overrides, message):
    with pytest.raises(ValueError, match=message):
        create_example_sampler(**overrides)


@pytest.mark.parametrize(
    ("alpha_count", "stop_size", "message"), [(2, 1, "alphas has 2 entries"), (1, 0, "stop must have 1 entry, got 0")]
)
def test_train_rejects_invalid_arguments(alpha_count, stop_size, message):
    with pytest.raises(ValueError, match=message):
        create_worker().train(np.array([0]), 2, np.ones(alpha_count), SEED, np.zeros(stop_size, np.uint8))


@pytest.mark.parametrize(("stop", "expected_count"), [(0, 2), (1, 0)])
def test_train_honors_stop_flag(stop, expected_count):
    _, _, retained_count = create_worker().train(np.array([0]), 2, np.ones(1), SEED, np.array([stop], np.uint8))
    assert retained_count == expected_count
