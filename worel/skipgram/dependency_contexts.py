"""The vocabulary of dependency contexts, with their output vectors."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from worel.corpus._corpus_view import ADJACENCY_ROW, CorpusView
from worel.counting.key_counts import count_keys, select_most_frequent
from worel.skipgram._context_keys import extract_context_keys, join_keys, split_keys

CONTEXTS_PER_WORD = 1.5
MIN_CAPACITY = 50_000


@dataclass(frozen=True, eq=False)
class DependencyContexts:
    """A context is a word across an arc, typed by the arc's role and direction.

    In a sentence without a tree, the arcs join adjacent words.

    Attributes:
        keys: int64. See `split_keys`.
        counts: int64.
        vectors: float32, of shape (contexts, dimensions).
    """

    keys: np.ndarray
    counts: np.ndarray
    vectors: np.ndarray

    def __post_init__(self) -> None:
        if not self.keys.dtype == self.counts.dtype == np.int64:
            raise ValueError(f"context keys and counts are {self.keys.dtype} and {self.counts.dtype}, not int64")
        if self.vectors.ndim != 2 or not self.keys.shape == self.counts.shape == self.vectors.shape[:1]:
            shapes = self.keys.shape, self.counts.shape, self.vectors.shape
            raise ValueError(f"context keys, counts and vectors have the mismatched shapes {shapes}")

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def create_empty(cls, vector_size: int) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, vector_size), np.float32))

    def add_corpus(self, view: CorpusView, min_count: int, workers: int) -> Self:
        """Return a copy with a corpus counted in. Its most frequent new contexts are added, with zero vectors."""
        keys, counts = _count_context_keys(view, min_count, workers)
        known_indices, known_rows = self._match_keys(keys)
        updated_counts = self.counts.copy()
        updated_counts[known_rows] += counts[known_indices]

        capacity = max(int(CONTEXTS_PER_WORD * view.word_count), MIN_CAPACITY)
        ranked = select_most_frequent(keys, counts, capacity)
        ranked = ranked[np.argsort(-counts[ranked], kind="stable")]
        new_indices = ranked[~np.isin(ranked, known_indices)]
        vectors = np.zeros((len(self) + len(new_indices), self.vectors.shape[1]), np.float32)
        vectors[: len(self)] = self.vectors
        all_keys = np.append(self.keys, keys[new_indices])
        return type(self)(all_keys, np.append(updated_counts, counts[new_indices]), vectors)

    @property
    def word_rows(self) -> np.ndarray:
        """The row of each context's word."""
        return split_keys(self.keys)[3]

    def count_corpus(self, view: CorpusView, workers: int) -> np.ndarray:
        """Return each context's count in a corpus."""
        if not len(self):
            return self.counts
        keys, counts = _count_context_keys(view, 1, workers)
        known_indices, known_rows = self._match_keys(keys)
        return np.bincount(known_rows, counts[known_indices], len(self))

    def _match_keys(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the `keys` that are contexts, and their rows."""
        indices, order = np.flatnonzero(np.isin(keys, self.keys)), np.argsort(self.keys)
        return indices, order[np.searchsorted(self.keys, keys[indices], sorter=order)]

    def remap_rows(self, row_mapping: np.ndarray) -> Self:
        """Return a copy for a vocabulary in which row i has become `row_mapping[i]`, or -1 if it was removed."""
        if not len(self):
            return self
        role, marker, is_head, word = split_keys(self.keys)
        new_word, new_marker = row_mapping[word], np.where(marker < 0, -1, row_mapping[marker])
        is_retained = (new_word >= 0) & ((marker < 0) | (new_marker >= 0))
        keys = join_keys(role, new_marker, is_head, new_word)
        if is_retained.all():
            return type(self)(keys, self.counts, self.vectors)
        return type(self)(keys[is_retained], self.counts[is_retained], self.vectors[is_retained])

    def check_rows(self, vocab_size: int, role_count: int, vector_size: int) -> None:
        """Raise a `ValueError` unless the contexts fit a model of this size."""
        if not len(self):
            return
        if self.vectors.shape[1] != vector_size:
            raise ValueError(f"context vectors have {self.vectors.shape[1]} dimensions, not {vector_size}")
        if self.keys.min() < 0 or self.counts.min() < 1:
            raise ValueError("a dependency context has a negative key, or a count below 1")
        role, marker, _, word = split_keys(self.keys)
        if (max_role := role[role != ADJACENCY_ROW].max(initial=-1)) >= role_count:
            raise ValueError(f"a dependency context refers to role {max_role}, but there are {role_count} roles")
        if (max_row := max(marker.max(), word.max())) >= vocab_size:
            raise ValueError(f"a dependency context refers to row {max_row}, but vocab_size is {vocab_size}")

    def format_names(self, words: list[str], roles: list[str]) -> list[str]:
        """Return names such as "star/obj", "sees/obj^-1" (the word is the head) and "telescope/prep_with"."""
        names = []
        for role, marker, is_head, word in zip(*(column.tolist() for column in split_keys(self.keys)), strict=True):
            label = roles[role] if marker < 0 else f"prep_{words[marker]}"
            names.append(f"{words[word]}/{label}^-1" if is_head else f"{words[word]}/{label}")
        return names


def _count_context_keys(view: CorpusView, min_count: int, workers: int) -> tuple[np.ndarray, np.ndarray]:
    extract_keys = partial(extract_context_keys, view)
    return count_keys(extract_keys, view.tokens, vocab_size=view.word_count, min_count=min_count, workers=workers)
