"""The network's kernels against NumPy, on every instruction set that this processor runs."""

import numpy as np
import pytest

from tests.helpers import reference_parser
from worel import Sentence
from worel.parser import network_training, training
from worel.parser._segmenter import Segmenter
from worel.parser._words import compute_word_features
from worel.parser._writers import AnnotationNames, SentenceWriter
from worel.parser.treebank import read_treebank
from worel.simd._cpu import get_supported_instruction_sets
from worel.simd.dispatch import import_kernel

pytestmark = pytest.mark.parametrize("instruction_set_name", get_supported_instruction_sets())

SENTENCE = Sentence(
    ["The", "old", "otter", "stacks", "pebbles", "on", "a", "rock", "."],
    [3, 3, 4, 0, 4, 8, 8, 4, 4],
    ["det", "amod", "nsubj", "root", "obj", "case", "det", "obl", "punct"],
    ["DET", "ADJ", "NOUN", "VERB", "NOUN", "ADP", "DET", "NOUN", "PUNCT"],
)
STRIPPED_SENTENCE = Sentence([word.lower() for word in SENTENCE[:-1]], SENTENCE.heads[:-1], SENTENCE.roles[:-1])
VOCABULARY = ["the", "otter", "on", "a", "."]
SLOT_SIZES = network_training.get_slot_sizes(len(VOCABULARY))
SPARSITY_PENALTY = 0.05
TABLE_NAMES = list(network_training.RATE_FACTORS)


def create_training_set():
    treebank = read_treebank([SENTENCE])
    data = training.create_training_set([treebank], training.Inventory(treebank), VOCABULARY, {})
    data.forms["dropout"] = 0
    return data


def create_trainer(instruction_set_name, tables, data):
    kernel = import_kernel("worel.parser.kernel._trainer", instruction_set_name)
    arrays = data.forms, data.words, data.sentence_starts
    rate_factors = dict.fromkeys(tables, 1.0)
    return kernel.Trainer(
        tables, rate_factors, *SLOT_SIZES, data.tag_count, data.label_count, *arrays, 0, SPARSITY_PENALTY, 0, 1
    )


def create_tables():
    tables = network_training.create_tables(SLOT_SIZES, np.random.default_rng(0))
    tables["encoder_rows"] *= 4
    tables["parser_rows"] *= 4
    return tables


def compute_reference_loss(tables, data, words=SENTENCE.words):
    state = reference_parser.State(words, VOCABULARY, SLOT_SIZES)
    gold = data.words[: len(words)]
    return reference_parser.compute_loss(tables, state, gold, data.tag_count, data.label_count, SPARSITY_PENALTY)


def train_once(trainer, rate, variant=0):
    return trainer.train(np.zeros(1, np.int64), np.array([variant], np.uint8), rate)


@pytest.mark.parametrize(("variant", "words"), [(0, SENTENCE.words), (3, STRIPPED_SENTENCE.words)])
def test_loss_matches_reference(instruction_set_name, variant, words):
    tables, data = create_tables(), create_training_set()
    loss = train_once(create_trainer(instruction_set_name, tables, data), 0, variant)
    assert loss == pytest.approx(compute_reference_loss(tables, data, words), rel=1e-4)


@pytest.mark.parametrize("table_name", TABLE_NAMES)
def test_update_matches_numerical_gradient(instruction_set_name, table_name):
    tables, data, rate, step = create_tables(), create_training_set(), 1e-5, 1e-7
    before = {name: table.astype(np.float64) for name, table in tables.items()}
    train_once(create_trainer(instruction_set_name, tables, data), rate)
    gradient = (before[table_name] - tables[table_name]) / rate
    # The gradient's own direction checks its length, and the noise checks the weights that it left unchanged.
    noise = np.random.default_rng(1).normal(size=gradient.shape)
    direction = gradient + noise * np.abs(gradient).max() / 20
    losses = [
        compute_reference_loss(before | {table_name: before[table_name] + sign * step * direction}, data)
        for sign in (1, -1)
    ]
    assert (gradient * direction).sum() == pytest.approx((losses[0] - losses[1]) / (2 * step), rel=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "Otters",
        "otters stack pebbles on the river bank",
        "In 1999 , the Zürich office ( which nobody had visited ) was closed , sold and forgotten .",
    ],
)
def test_decoder_matches_reference(instruction_set_name, english, text):
    description, tables = english.get_state()
    tags, labels, vocabulary = description["tags"], description["labels"], description["vocabulary"]
    slot_sizes = description["encoder_slot_sizes"], description["parser_slot_sizes"]
    kernel = import_kernel("worel.parser.kernel._decoder", instruction_set_name)
    word_hashes = compute_word_features(vocabulary)["hash"].copy()
    classes = len(tags), len(labels), [labels.index("det")]
    network = kernel.Network(tables, *slot_sizes, word_hashes, *classes)
    writer = SentenceWriter(AnnotationNames(tags, tags, labels))
    Segmenter(None, kernel.Decoder(network, writer)).add_items([text.split()])

    state = reference_parser.State(text.split(), vocabulary, slot_sizes)
    tag_ids, heads, label_ids = reference_parser.decode_sentence(tables, state, *classes)
    expected = Sentence(text.split(), [head + 1 for head in heads], [labels[index] for index in label_ids])
    assert writer.sentences == [expected]
    assert writer.sentences[0].tags == [tags[index] for index in tag_ids]


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("head", 9, "head is outside"), ("form", 99, "each form"), ("tag", 60, "each tag"), ("label", 60, "each label")],
)
def test_trainer_rejects_indexes_out_of_range(instruction_set_name, field, value, message):
    data = create_training_set()
    data.words[field][0] = value
    with pytest.raises(ValueError, match=message):
        create_trainer(instruction_set_name, create_tables(), data)
