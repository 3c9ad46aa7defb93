"""The coarse part of speech of each word of a vocabulary."""

from enum import IntEnum

import numpy as np

from worel.corpus.encoded import TAG, EncodedCorpus
from worel.relations import invert_table, is_function_tag, to_universal_tag


class WordClass(IntEnum):
    """The columns of a table of class counts, in a saved file too."""

    NOUN = 0
    NAME = 1
    VERB = 2
    ADJECTIVE = 3
    ADVERB = 4
    NUMBER = 5
    PRONOUN = 6
    ADPOSITION = 7
    FUNCTION = 8  # any other function word, and punctuation


CLASS_COUNT = len(WordClass)
PREDICATE_CLASSES = [WordClass.VERB, WordClass.ADJECTIVE, WordClass.ADVERB]
_CLASS_BY_TAG = invert_table(
    {
        WordClass.NOUN: ("NOUN",),
        WordClass.NAME: ("PROPN",),
        WordClass.VERB: ("VERB",),
        WordClass.ADJECTIVE: ("ADJ",),
        WordClass.ADVERB: ("ADV",),
        WordClass.NUMBER: ("NUM",),
        WordClass.PRONOUN: ("PRON",),
        WordClass.ADPOSITION: ("ADP",),
        WordClass.FUNCTION: ("SYM",),
    }
)


def count_word_classes(corpus: EncodedCorpus, word_rows: np.ndarray, vocab_size: int) -> np.ndarray:
    """Return how often each word has a tag of each class: float32 (vocab_size, CLASS_COUNT).

    Args:
        corpus: The corpus. Tags that are neither universal nor from the Penn Treebank are mostly not counted.
        word_rows: The row of each of its entries, or -1.
        vocab_size: The number of rows.
    """
    tags, tag_of_entry = corpus.get_column(TAG)
    entry_classes = np.array([_get_tag_class(tag) for tag in tags])[tag_of_entry]
    is_counted = (word_rows >= 0) & (entry_classes >= 0)
    cells = word_rows[is_counted].astype(np.int64) * CLASS_COUNT + entry_classes[is_counted]
    counts = np.bincount(cells, corpus.entry_counts[is_counted], vocab_size * CLASS_COUNT)
    return counts.reshape(vocab_size, CLASS_COUNT).astype(np.float32)


def compute_class_probabilities(class_counts: np.ndarray) -> np.ndarray:
    """Return `class_counts` with each row divided by its sum. A row of zeros stays zero."""
    return np.asarray(class_counts / class_counts.sum(axis=1, keepdims=True).clip(1e-9), np.float32)


def _get_tag_class(tag: str) -> int:
    return _CLASS_BY_TAG.get(to_universal_tag(tag) or "", WordClass.FUNCTION if is_function_tag(tag) else -1)
