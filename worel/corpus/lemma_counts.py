"""Which lemmas the corpora have given to each word of a vocabulary."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import xxhash
from scipy.sparse import csr_array

from worel.corpus.encoded import LEMMA, EncodedCorpus


@dataclass(frozen=True, eq=False)
class LemmaCounts:
    """How often each word has each lemma, as three int64 arrays with an item for each distinct pair.

    Attributes:
        rows: The word's row.
        hashes: The hash of the lemma, which need not be in the vocabulary.
        counts: The pair's count.
    """

    rows: np.ndarray
    hashes: np.ndarray
    counts: np.ndarray

    @classmethod
    def create_empty(cls) -> Self:
        return cls(*np.zeros((3, 0), np.int64))

    @classmethod
    def count(cls, corpus: EncodedCorpus, word_rows: np.ndarray) -> Self:
        """Count a corpus, given the row of each of its entries, or -1."""
        lemmas, lemma_of_entry = corpus.get_column(LEMMA)
        in_vocabulary = word_rows >= 0
        lemma_ids, indices = np.unique(lemma_of_entry[in_vocabulary], return_inverse=True)
        hashes = hash_words(lemmas[lemma_id] for lemma_id in lemma_ids.tolist())
        counts = cls(word_rows[in_vocabulary].astype(np.int64), hashes[indices], corpus.entry_counts[in_vocabulary])
        return cls.create_empty().add(counts)

    @classmethod
    def from_lemma_rows(cls, lemma_rows: np.ndarray, words: list[str], counts: np.ndarray) -> Self:
        """Return the counts if each of the first words always had the lemma at its row in `lemma_rows`."""
        return cls(np.arange(len(lemma_rows)), hash_words(words)[lemma_rows], counts[: len(lemma_rows)].clip(1))

    def add(self, other: Self) -> Self:
        """Return the sum of both counts."""
        rows, hashes = np.append(self.rows, other.rows), np.append(self.hashes, other.hashes)
        order = np.lexsort((hashes, rows))
        rows, hashes, counts = rows[order], hashes[order], np.append(self.counts, other.counts)[order]
        starts = np.flatnonzero((np.diff(rows, prepend=-1) != 0) | (np.diff(hashes, prepend=0) != 0))
        return type(self)(rows[starts], hashes[starts], np.add.reduceat(counts, starts) if len(starts) else counts)

    def remap_rows(self, row_mapping: np.ndarray) -> Self:
        """Return a copy for a vocabulary in which row i has become `row_mapping[i]`, or -1 if it was removed."""
        rows = row_mapping[self.rows]
        return type(self)(rows[rows >= 0], self.hashes[rows >= 0], self.counts[rows >= 0])

    def check_rows(self, vocab_size: int) -> None:
        """Raise a `ValueError` unless the arrays agree with each other and with the vocabulary."""
        for array in (self.rows, self.hashes, self.counts):
            if array.dtype != np.int64 or array.shape != (self.rows.size,):
                raise ValueError(f"a lemma array is {array.dtype} of shape {array.shape}, not {self.rows.size} int64")
        if len(self.rows) and not (0 <= self.rows.min() <= self.rows.max() < vocab_size and self.counts.min() > 0):
            raise ValueError(f"a lemma has a count below 1, or a row outside the vocabulary of {vocab_size} words")

    def to_matrix(self, vocab_size: int) -> csr_array:
        """Return the counts as float32, with the shape (words, lemmas)."""
        distinct_hashes, columns = np.unique(self.hashes, return_inverse=True)
        return csr_array((self.counts.astype(np.float32), (self.rows, columns)), (vocab_size, len(distinct_hashes)))

    def select_lemma_rows(self, index: Mapping[str, int], vocab_size: int) -> np.ndarray:
        """Return, for each word, the row in `index` of its most frequent lemma that has one, or else its own row."""
        row_by_hash = dict(zip(hash_words(index).tolist(), index.values(), strict=True))
        lemma_rows = np.array([row_by_hash.get(lemma_hash, -1) for lemma_hash in self.hashes.tolist()], np.int64)
        order = np.argsort(self.counts, kind="stable")
        order = order[lemma_rows[order] >= 0]
        selected = np.arange(vocab_size)
        selected[self.rows[order]] = lemma_rows[order]  # the last assignment to a row wins
        return selected


def hash_words(words: Iterable[object]) -> np.ndarray:
    """Return the XXH3-64 hash of each word, as int64."""
    digests = [xxhash.xxh3_64_intdigest(str(word).encode("utf-8", "surrogatepass")) for word in words]
    return np.array(digests, np.uint64).view(np.int64)
