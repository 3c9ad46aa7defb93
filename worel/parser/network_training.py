"""The schedule that trains the tagging and parsing network, and the quantization of its weights."""

import logging
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from worel.parser.model import decoder_kernel
from worel.simd.dispatch import import_kernel
from worel.simd.memory import allocate_aligned_zeros
from worel.utils.progress import create_progress_bar

logger = logging.getLogger(__name__)
trainer_kernel = import_kernel("worel.parser.kernel._trainer")

CLASS_COUNT = 64
RESERVED_WORD_IDS = 2  # unknown and padding
# The rows of each feature, in the order of `get_encoder_rows` and `get_parser_rows`. Word slots come first.
ENCODER_WORD_SLOTS = (24000, 8000, 8000, 2000, 2000)
ENCODER_OTHER_SLOTS = (512, 512, 512, 2048, 256, 1024, 2048, 4096, 1024, 1024, 2048, 1024, 8, CLASS_COUNT, CLASS_COUNT)
PARSER_WORD_SLOTS = (4000, 4000, 4000, 1000, 400, 400, 400)
PARSER_OTHER_SLOTS = (*[CLASS_COUNT] * 16, 8)

LEARNING_RATE = 0.04
RATE_FACTORS = {
    "encoder_rows": 1.0,
    "tag_weights": 0.2,
    "projection_weights": 0.1,
    "parser_rows": 0.5,
    "action_weights": 0.1,
    "label_weights": 0.2,
}
INITIAL_RANGES = {
    "encoder_rows": 0.025,
    "tag_weights": 0.25,
    "projection_weights": 0.1,
    "parser_rows": 0.025,
    "action_weights": 0.25,
    "label_weights": 0.25,
}
DROPOUT = 0.1
PRETRAINED_DROPOUT = 0.05  # with many more words than weights, there is little to overfit
SPARSITY_PENALTY = 0.001  # on the sum of the encoder's activations; decoding time grows with their number
EXPLORATION = 0.7
UNPUNCTUATED_SHARE = 0.2  # of sentences that are lower-cased and lose their punctuation, like gensim's tokens
LOWERCASED_SHARE = 0.04  # of sentences that are only lower-cased
FINAL_PRETRAINING_RATIO = 1.0  # pretraining words for each treebank word in the last epochs
FINAL_EPOCH_SHARE = 0.3
MAX_ROW_WEIGHT = 2.5  # clipping a few outliers leaves more int8 levels for the other weights
BATCH_SENTENCES = 500  # between updates of the learning rate and checks for Ctrl-C


class TrainingSet(NamedTuple):
    """The arrays of `Trainer`. The first `treebank_sentence_count` sentences are the treebank's."""

    forms: np.ndarray
    words: np.ndarray
    sentence_starts: np.ndarray
    treebank_sentence_count: int
    tag_count: int
    label_count: int


def get_slot_sizes(vocabulary_size: int) -> tuple[list[int], list[int]]:
    """Return the number of embedding rows of each encoder feature and of each parser feature."""
    word_id_count = vocabulary_size + RESERVED_WORD_IDS
    encoder_sizes = [min(size, word_id_count) for size in ENCODER_WORD_SLOTS]
    parser_sizes = [min(size, word_id_count) for size in PARSER_WORD_SLOTS]
    return [*encoder_sizes, *ENCODER_OTHER_SLOTS], [*parser_sizes, *PARSER_OTHER_SLOTS]


def create_tables(slot_sizes: tuple[list[int], list[int]], random: np.random.Generator) -> dict[str, np.ndarray]:
    """Return the initial float32 weights."""
    tables = {}
    for name, shape in trainer_kernel.get_table_shapes(*slot_sizes).items():
        tables[name] = table = allocate_aligned_zeros(shape)
        random.random(dtype=np.float32, out=table)
        table -= 0.5
        table *= 2 * INITIAL_RANGES[name]
    return tables


def train_network(
    data: TrainingSet,
    slot_sizes: tuple[list[int], list[int]],
    epochs: int,
    random: np.random.Generator,
    progress: bool | None,
) -> dict[str, np.ndarray]:
    """Return the float32 weights after training with a learning rate that falls linearly to zero."""
    tables = create_tables(slot_sizes, random)
    lengths = np.diff(data.sentence_starts)
    dropout = DROPOUT if len(lengths) == data.treebank_sentence_count else PRETRAINED_DROPOUT
    trainer = trainer_kernel.Trainer(
        tables,
        RATE_FACTORS,
        *slot_sizes,
        data.tag_count,
        data.label_count,
        data.forms,
        data.words,
        data.sentence_starts,
        dropout,
        SPARSITY_PENALTY,
        EXPLORATION,
        random,
    )
    order = np.concatenate(list(_schedule_epochs(lengths, data.treebank_sentence_count, epochs, random)))
    variants = _draw_variants(len(order), random)
    variants[order >= data.treebank_sentence_count] |= trainer_kernel.PRETRAINING_FLAG
    total_words, trained_words = int(lengths[order].sum()), 0
    with create_progress_bar("training the parser", total_words, progress) as bar:
        for start in range(0, len(order), BATCH_SENTENCES):
            batch = slice(start, start + BATCH_SENTENCES)
            word_count = int(lengths[order[batch]].sum())
            loss = trainer.train(order[batch], variants[batch], LEARNING_RATE * (1 - trained_words / total_words))
            if not np.isfinite(loss):
                raise FloatingPointError(f"parser training diverged after {trained_words:,} words; try another seed")
            trained_words += word_count
            logger.debug("%d of %d words: loss %.3f per word", trained_words, total_words, loss / word_count)
            bar.update(word_count)
    return tables


def _schedule_epochs(
    lengths: np.ndarray, treebank_count: int, epochs: int, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield the sentence indexes of each epoch: the whole treebank, and a share of the pretraining sentences.

    The last epochs get few of those, so that the treebank's conventions prevail.
    """
    pretraining = treebank_count + random.permutation(len(lengths) - treebank_count)
    final_epochs = int(FINAL_EPOCH_SHARE * epochs)
    final_share = FINAL_PRETRAINING_RATIO * lengths[:treebank_count].sum() / max(lengths[treebank_count:].sum(), 1)
    final_count = int(min(final_share, 1 / epochs) * len(pretraining)) * final_epochs
    parts = np.array_split(pretraining[final_count:], epochs - final_epochs)
    if final_epochs:
        parts += np.array_split(pretraining[:final_count], final_epochs)
    for part in parts:
        yield random.permutation(np.concatenate([np.arange(treebank_count, dtype=np.int64), part]))


def _draw_variants(count: int, random: np.random.Generator) -> np.ndarray:
    lowercased = trainer_kernel.LOWERCASED_FLAG
    variants = np.array([lowercased | trainer_kernel.UNPUNCTUATED_FLAG, lowercased, 0], np.uint8)
    shares = [UNPUNCTUATED_SHARE, LOWERCASED_SHARE, 1 - UNPUNCTUATED_SHARE - LOWERCASED_SHARE]
    return random.choice(variants, count, p=shares)


def quantize_tables(tables: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Convert float32 weights to the integers of `Network`.

    A hidden layer has the unit of its embedding rows. Scores are only compared, so their unit is free.
    """
    encoder_unit, parser_unit = (
        min(_get_unit(tables[name], 127), MAX_ROW_WEIGHT / 127) for name in ("encoder_rows", "parser_rows")
    )
    projection_unit = parser_unit / (
        encoder_unit * decoder_kernel.ACTIVATION_RANGE * decoder_kernel.PROJECTION_PRECISION
    )
    quantized = {
        "encoder_rows": round_to_integers(np.int8, tables["encoder_rows"] / encoder_unit),
        "parser_rows": round_to_integers(np.int8, tables["parser_rows"] / parser_unit),
        "projection_weights": round_to_integers(np.int16, tables["projection_weights"] / projection_unit),
    }
    for name in ("tag_weights", "action_weights", "label_weights"):
        quantized[name] = round_to_integers(np.int16, tables[name] / _get_unit(tables[name], 4096))
    return quantized


def _get_unit(table: np.ndarray, largest_integer: int) -> float:
    # The lower bound keeps the activations of a briefly trained network, whose weights are small, within range.
    return max(float(np.abs(table).max()), 1.0) / largest_integer


def round_to_integers(dtype: type[np.signedinteger], values: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(values), -np.iinfo(dtype).max, np.iinfo(dtype).max).astype(dtype)
