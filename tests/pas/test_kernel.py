"""Checks each build of the PAS kernel against a NumPy reference, and the reference against finite differences."""

from dataclasses import dataclass

import numpy as np
import pytest

from tests.helpers.reference_pas import Batch, ReferenceWorker
from worel import PasModel, PasObjective
from worel.corpus.encoded import EncodedCorpus
from worel.counting._alias_sampler import AliasSampler
from worel.pas import weights as weights_module
from worel.pas.categories import CATEGORIES, TAGS
from worel.pas.kernel._batch_builder import (
    CONTEXT_WEIGHT,
    FIRST_PREDICTION_WEIGHT,
    GROUP_COUNT,
    WEIGHT_ROW_COUNT,
    PasBatchBuilder,
)
from worel.pas.tagged_corpus import TaggedCorpus
from worel.simd._cpu import get_supported_instruction_sets
from worel.simd.dispatch import import_kernel, instruction_set
from worel.simd.memory import allocate_aligned_zeros, make_padded_copy

KERNEL = "worel.pas.kernel._kernel"
SPAN, ALPHA, SEED = 200, 0.05, 7
LOCAL_ROW_COUNT = 32


@dataclass(frozen=True)
class Config:
    loss: str = "logistic"
    weight_range: float = 0.6
    composes: bool = True
    has_tanh: bool = True
    bag_of_words: bool = True
    has_phrase_vectors: bool = False


CONFIGS = {
    "add_l": Config(weight_range=0, has_tanh=False),
    "add_nl": Config(weight_range=0, loss="hinge", bag_of_words=False),
    "wadd_l": Config(weight_range=np.inf, loss="hinge", has_tanh=False),
    "wadd_nl": Config(),
    "phrase_vectors": Config(weight_range=0, composes=False, has_tanh=False, has_phrase_vectors=True),
}


class KernelFixture:
    """The arguments of a worker, with random tables, so that every gradient is nonzero."""

    def __init__(self, sentences, size, config=CONFIGS["wadd_nl"], instruction_set_name=None):
        rng = np.random.default_rng(0)
        self.kernel = import_kernel(KERNEL, instruction_set_name or instruction_set())
        tagged = TaggedCorpus(EncodedCorpus(sentences))
        is_in_vocabulary = tagged.counts >= 2
        word_count = int(is_in_vocabulary.sum())
        word_rows = np.full_like(tagged.counts, -1)
        word_rows[is_in_vocabulary] = np.arange(word_count)
        phrase_keys = np.zeros(0, np.int64)
        if config.has_phrase_vectors:
            phrase_keys = np.unique(tagged.make_key_extractor(word_rows, CATEGORIES)(0, SPAN))[::2].copy()
        self.vocab_size = vocab_size = word_count + len(phrase_keys)
        self.create_extractor = tagged.make_extractor_factory(word_rows, vocab_size, CATEGORIES)
        self.builder_arguments = {
            "keep_probabilities": rng.choice([0.5, 1, 1], vocab_size).astype(np.float32),
            "phrase_keys": phrase_keys,
            "phrase_rows": np.arange(word_count, vocab_size, dtype=np.int32),
            "composes": config.composes,
            "has_tanh": config.has_tanh,
            "bag_of_words": config.bag_of_words,
            "weights_by_target": True,
            "phrase_probability": 0.7,
            "context_count": 3,
            "window": 5,
            "shrink_windows": True,
        }

        width = self.kernel.get_padded_size(size)
        weights = rng.normal(0, 0.6, (WEIGHT_ROW_COUNT, size))
        weights[:FIRST_PREDICTION_WEIGHT] = 1
        if config.weight_range:
            weights[:FIRST_PREDICTION_WEIGHT] += rng.uniform(-0.5, 0.1, (FIRST_PREDICTION_WEIGHT, size))
        group_rows = [rng.permutation(word_count)[: word_count // 2] for _ in range(GROUP_COUNT)]
        self.arguments = {
            "negative_samplers": [(AliasSampler(rng.random(len(rows))), rows) for rows in group_rows],
            "inputs": make_padded_copy(width, rng.normal(0, 0.6, (vocab_size, size))),
            "outputs": make_padded_copy(width, rng.normal(0, 0.6, (vocab_size, size))),
            "weights": make_padded_copy(width, weights, np.full((WEIGHT_ROW_COUNT, width), 0.1)),
            "input_accumulators": np.full(vocab_size, 0.1, np.float32),
            "output_accumulators": np.full(vocab_size, 0.1, np.float32),
            "input_rates": rng.uniform(0.5, 1.5, vocab_size).astype(np.float32),
            "vector_size": size,
            "negative": 3,
            "negative_weight": 5,
            "loss": config.loss,
            "weight_range": config.weight_range,
            "local_row_count": 0,
            "thread_count": 1,
        }

    def create_builder(self, **overrides):
        return PasBatchBuilder(self.create_extractor(), **self.builder_arguments | overrides)

    def build_batches(self, span=SPAN):
        return [Batch(*batch) for batch in self.create_builder().build_batches(0, span, SEED)]

    def train(self, stop=False, **overrides):
        worker = self.kernel.Worker(self.create_builder(), **self.arguments | overrides)
        return worker.train(np.array([0]), SPAN, np.array([ALPHA]), SEED, np.array([stop], np.uint8))

    def get_parameters(self):
        return [self.arguments["inputs"], self.arguments["outputs"], self.arguments["weights"][:WEIGHT_ROW_COUNT]]

    def get_accumulators(self):
        weight_accumulators = self.arguments["weights"][WEIGHT_ROW_COUNT:]
        return [self.arguments["input_accumulators"], self.arguments["output_accumulators"], weight_accumulators]


@pytest.mark.parametrize("instruction_set_name", get_supported_instruction_sets())
@pytest.mark.parametrize(("size", "local_row_count"), [(5, 0), (50, LOCAL_ROW_COUNT)])
@pytest.mark.parametrize("name", CONFIGS)
def test_kernel_matches_reference(sentences, name, size, local_row_count, instruction_set_name):
    fixture = KernelFixture(sentences[:200], size, CONFIGS[name], instruction_set_name)
    reference = ReferenceWorker(**fixture.arguments)
    initial_inputs = reference.inputs.copy()
    batches = fixture.build_batches()
    expected_loss = reference.train(batches, ALPHA, ~SEED % 2**64)
    loss, prediction_count, _ = fixture.train(local_row_count=local_row_count)

    assert len(batches) > 1
    assert prediction_count == sum(len(group) for batch in batches for group in batch.groups)
    assert loss == pytest.approx(expected_loss, rel=1e-3)
    assert np.abs(reference.inputs - initial_inputs).max() > 0.05
    expected_tables = [reference.inputs, reference.outputs, reference.weights]
    for actual, expected in zip(fixture.get_parameters(), expected_tables, strict=True):
        np.testing.assert_allclose(actual[:, :size], expected, atol=1e-3)
        assert not actual[:, size:].any()


def measure_deltas(sentences, thread_count, accumulator_value):
    """Return the L1 norms of one worker's changes to the three parameter tables and to their accumulators."""
    fixture = KernelFixture(sentences[:200], 5)
    for accumulators in fixture.get_accumulators():
        accumulators[:] = accumulator_value
    fixture.arguments["weights"][:FIRST_PREDICTION_WEIGHT, :5] = 1  # within the constraint, so only training moves them
    tables = fixture.get_parameters() + fixture.get_accumulators()
    initial_tables = [table.copy() for table in tables]
    fixture.train(thread_count=thread_count, local_row_count=fixture.vocab_size)
    return np.array([np.abs(table - initial).sum() for table, initial in zip(tables, initial_tables, strict=True)])


@pytest.mark.parametrize(
    ("thread_count", "accumulator_value", "min_ratio", "max_ratio"), [(2, 1e4, 0.95, 1.01), (1000, 0.1, 0, 0.2)]
)
def test_merge_sums_small_steps_and_averages_large_steps(
    sentences, thread_count, accumulator_value, min_ratio, max_ratio
):
    single_thread_deltas = measure_deltas(sentences, 1, accumulator_value)
    ratios = measure_deltas(sentences, thread_count, accumulator_value) / single_thread_deltas
    assert ratios[:3].min() > min_ratio
    assert ratios[:3].max() < max_ratio
    assert ratios[3:] == pytest.approx(1, abs=0.02)  # accumulator deltas are always summed


@pytest.mark.parametrize("table_name", ["inputs", "weights", "outputs"])
@pytest.mark.parametrize("name", CONFIGS)
def test_reference_gradients_match_finite_differences(sentences, name, table_name):
    fixture = KernelFixture(sentences[:200], 4, CONFIGS[name])
    reference, batch = ReferenceWorker(**fixture.arguments), fixture.build_batches()[0]
    minibatches, _ = reference.make_minibatches(batch, 1)
    _, leaf_gradients, weight_gradients, output_gradients = reference.compute_gradients(batch, minibatches, 0)
    input_gradients = np.zeros_like(reference.inputs)
    np.add.at(input_gradients, batch.leaf_rows, leaf_gradients)
    gradients = {"inputs": input_gradients, "weights": weight_gradients, "outputs": output_gradients}[table_name]

    table = getattr(reference, table_name)
    perturbation = 1e-6 * np.random.default_rng(1).normal(size=table.shape)
    table -= perturbation
    lower_loss = reference.compute_gradients(batch, minibatches, 0)[0]
    table += 2 * perturbation
    upper_loss = reference.compute_gradients(batch, minibatches, 0)[0]
    assert (lower_loss - upper_loss) / 2 == pytest.approx((gradients * perturbation).sum(), rel=1e-4)


def compute_row_coefficients(batch, node, vocab_size):
    """Return the coefficient of each word row in a node, if all weights are 1 and there is no tanh."""
    if node < batch.first_sum_node:
        return np.eye(1, vocab_size, batch.leaf_rows[node])[0]
    terms, _ = batch.sums[node - batch.first_sum_node]
    return sum(scale * compute_row_coefficients(batch, source, vocab_size) for source, _, scale in terms)


@pytest.mark.parametrize("name", ["wadd_nl", "add_nl"])
def test_prediction_inputs_exclude_their_targets(sentences, name):
    without_repeats = [sentence for sentence in sentences[:300] if len(set(sentence.words)) == len(sentence)]
    fixture = KernelFixture(without_repeats, 4, CONFIGS[name])
    batches = fixture.build_batches(600)
    assert batches
    for batch in batches:
        for sum_index, targets in (prediction for group in batch.groups for prediction in group):
            coefficients = compute_row_coefficients(batch, batch.first_sum_node + sum_index, fixture.vocab_size)
            assert np.abs(coefficients[targets]).max() < 1e-6
            assert coefficients.sum() > 1e-6


def test_plausibility_matches_training_scores(sentences):
    corpus = EncodedCorpus(sentences[:1] * 3)
    model = PasModel(workers=1, vector_size=6, min_count=2, objective=PasObjective(categories=("verb_arg12",)))
    model.build_vocab(corpus)
    rng = np.random.default_rng(0)
    for table in (model.wv.vectors, model.syn1neg, model.weights.table):
        table[:] = rng.normal(0, 0.6, table.shape)

    tagged, fixture = TaggedCorpus(corpus), KernelFixture(sentences[:1] * 3, 6)
    word_rows = np.array([[model.wv.key_to_index.get(text, -1)] * len(TAGS) for text in tagged.texts])
    fixture.create_extractor = tagged.make_extractor_factory(word_rows, len(model.wv), ["verb_arg12"])
    fixture.builder_arguments |= {
        "keep_probabilities": np.ones(len(model.wv), np.float32),
        "weights_by_target": model.objective.weights_by_target,
        "bag_of_words": False,
        "phrase_probability": 0,
        "context_count": 0,
    }
    reference = ReferenceWorker(**fixture.arguments)
    reference.inputs, reference.weights = model.input_vectors(), model.weights.table
    [batch] = fixture.build_batches(1)
    values = reference.run_forward(batch)
    predictions = [prediction for group in batch.groups for prediction in group]
    scores = [model.syn1neg[row] @ values[batch.first_sum_node + sum_index] for sum_index, [row] in predictions]
    words = [sentences[0].words[sentences[0].roles.index(role)] for role in ("nsubj", "root", "obj")]
    assert model.plausibility(words, "verb_arg12") == pytest.approx(np.mean(scores), abs=1e-5)


def test_weight_layout_matches_kernel():
    weights = weights_module.PasWeights(np.arange(WEIGHT_ROW_COUNT)[:, None], None)
    assert weights_module.WEIGHT_ROW_COUNT == WEIGHT_ROW_COUNT
    assert weights.for_composition.ravel().tolist() == list(range(FIRST_PREDICTION_WEIGHT))
    assert weights.for_prediction.ravel().tolist() == list(range(FIRST_PREDICTION_WEIGHT, CONTEXT_WEIGHT))


def test_train_honors_stop_flag(sentences):
    assert KernelFixture(sentences[:200], 4).train(stop=True) == (0, 0, 0)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"inputs": allocate_aligned_zeros((3, 32))}, r"table has shape \(3, 32\)"),
        ({"outputs": allocate_aligned_zeros((4, 32))}, r"table has shape \(4, 32\)"),
        ({"weights": allocate_aligned_zeros((91, 32))}, r"table has shape \(91, 32\), expected \(182, 32\)"),
        ({"input_rates": np.ones(3, np.float32)}, r"input_rates must have \d+ entries, got \(\d+, \d+, 3\)"),
        ({"negative": 0}, "negative must be at least 1, got 0"),
        ({"vector_size": 0}, "vector_size must be at least 1, got 0"),
        ({"negative_samplers": [(AliasSampler([1]), [0, 1])]}, "group 0 has 2 rows"),
        ({"negative_samplers": [(AliasSampler([1]), [9999])]}, "group 0 has rows from 9999"),
    ],
)
def test_worker_rejects_invalid_arguments(sentences, overrides, message):
    with pytest.raises(ValueError, match=message):
        KernelFixture(sentences[:200], 32).train(**overrides)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"keep_probabilities": np.ones(3, np.float32)}, "keep_probabilities has 3 entries"),
        ({"phrase_keys": np.array([1])}, "phrase_keys has 1 entries, but phrase_rows has 0"),
        ({"phrase_keys": np.array([-1]), "phrase_rows": np.array([0], np.int32)}, "non-negative, got -1"),
        ({"phrase_keys": np.array([1]), "phrase_rows": np.array([9999], np.int32)}, "phrase_rows.*got 9999"),
        ({"context_count": 17}, r"context_count must be in \[0, 16\], got 17"),
        ({"window": 0}, "window must be in .*got 0"),
    ],
)
def test_batch_builder_rejects_invalid_arguments(sentences, overrides, message):
    with pytest.raises(ValueError, match=message):
        KernelFixture(sentences[:200], 4).create_builder(**overrides)
