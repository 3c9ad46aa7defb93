"""Counts of coordinated nouns. Conjuncts are mostly of one kind, so post-processing smooths a noun with its own."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import coo_array, csr_array

from worel.pas.tagged_corpus import TaggedCorpus

CONTEXT_EXPONENT = 0.75
ARRAY_NAME = "conjuncts"


def count_conjuncts(tagged: TaggedCorpus, word_rows: np.ndarray, is_noun: np.ndarray) -> np.ndarray:
    """Return int64 (pairs, 3): two rows of `wv` in ascending order, and how often the corpus coordinates them.

    `word_rows` is from `map_words_to_rows`, and `is_noun` has one item per row.
    """
    pairs = tagged.extract_structures(word_rows, ["coord_arg12"])[:, 1:3]
    pairs = np.sort(pairs[is_noun[pairs].all(axis=1) & (pairs[:, 0] != pairs[:, 1])], axis=1)
    return sum_duplicates(np.column_stack([pairs, np.ones(len(pairs), np.int64)]))


def sum_duplicates(conjuncts: np.ndarray) -> np.ndarray:
    """Return `conjuncts` with one item per pair of rows."""
    size = conjuncts[:, :2].max(initial=0) + 1
    cells = coo_array((conjuncts[:, 2], (conjuncts[:, 0], conjuncts[:, 1])), (size, size)).tocsr().tocoo()
    return np.column_stack([cells.row, cells.col, cells.data]).astype(np.int64)


def remap_conjuncts(conjuncts: np.ndarray, row_mapping: np.ndarray) -> np.ndarray:
    """Return `conjuncts` after row i has become `row_mapping[i]`, or -1 if it was removed."""
    pairs = np.sort(row_mapping[conjuncts[:, :2]], axis=1)
    return np.column_stack([pairs, conjuncts[:, 2]])[pairs[:, 0] >= 0]


def read_conjuncts(arrays: Mapping[str, np.ndarray], vocab_size: int) -> np.ndarray:
    """Return the validated counts of a saved file, which are empty if it has none."""
    conjuncts = np.array(arrays.get(ARRAY_NAME, np.zeros((0, 3))), np.int64)
    if conjuncts.shape[1:] != (3,):
        raise ValueError(f"the array {ARRAY_NAME!r} has the shape {conjuncts.shape}, not (pairs, 3)")
    if (conjuncts < (0, 0, 1)).any() or (conjuncts[:, :2] >= vocab_size).any():
        raise ValueError(f"the array {ARRAY_NAME!r} has a row outside [0, {vocab_size}) or a count below 1")
    return conjuncts


def compute_conjunct_weights(conjuncts: np.ndarray, vocab_size: int) -> csr_array:
    """Return the positive pointwise mutual information of each word and its conjuncts, as a square float32 matrix."""
    rows, columns, counts = np.vstack([conjuncts, conjuncts[:, [1, 0, 2]]]).T
    totals = np.bincount(rows, counts, vocab_size)
    context_weights = totals**CONTEXT_EXPONENT
    pmi = np.log(counts * context_weights.sum() / totals[rows] / context_weights[columns])
    return csr_array((pmi.clip(0).astype(np.float32), (rows, columns)), (vocab_size, vocab_size))
