"""Many phrases, stored as the rows of their words and composed only on demand."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from worel.phrases._paired_dots import compute_paired_dots
from worel.utils.threads import run_parallel
from worel.vectors.composition import SlotComposition
from worel.vectors.geometry import compute_norms, normalize_rows

PHRASES_PER_BATCH = 512  # their vectors fit in the processor's cache
PHRASES_PER_JOB = 1 << 14


class SlotTerms(NamedTuple):
    """The distinct pairs of a word and a relation's slot, sorted by word so that a query reads the vectors once.

    Attributes:
        word_rows: Each term's word.
        slot_ids: Each term's `relation_id * slot_count + slot`.
        term_indices: Shape (slots, phrases): the terms of each phrase.
    """

    word_rows: np.ndarray
    slot_ids: np.ndarray
    term_indices: np.ndarray


@dataclass(frozen=True, eq=False)
class PhraseTable:
    """Phrase i is `composition.compose(relation_ids[i], vectors, rows[i])`."""

    vectors: np.ndarray
    composition: SlotComposition
    relation_ids: np.ndarray
    rows: np.ndarray

    def compose(self, relation_id: int, rows: np.ndarray) -> np.ndarray:
        """Return the vector of any phrase, or of a stack of phrases."""
        return self.composition.compose(relation_id, self.vectors, rows)

    def compose_selected(self, selected: np.ndarray) -> np.ndarray:
        """Return the vectors of the phrases at the indices `selected`."""
        vectors = np.empty((len(selected), self.vectors.shape[1]), np.float32)
        for indices, relation_id, rows in self._iterate_batches(selected):
            vectors[indices] = self.compose(relation_id, rows)
        return vectors

    def compute_cosines(self, query: np.ndarray, selected: np.ndarray) -> np.ndarray:
        """Return the exact cosine between `query` and each selected phrase."""
        cosines, direction = np.empty(len(selected), np.float32), normalize_rows(query)
        for indices, relation_id, rows in self._iterate_batches(selected):
            vectors = self.compose(relation_id, rows)
            cosines[indices] = vectors @ direction / compute_norms(vectors)
        return cosines

    def compute_linear_norms(self, workers: int) -> np.ndarray:
        """Return the L2 norm of every phrase before any tanh. None is 0."""
        norms = np.empty(len(self.relation_ids), np.float32)

        def run_job(start: int) -> None:
            selected = np.arange(start, min(start + PHRASES_PER_JOB, len(norms)))
            for indices, relation_id, rows in self._iterate_batches(selected):
                norms[start + indices] = compute_norms(self.composition.compose_linear(relation_id, self.vectors, rows))

        run_parallel(run_job, range(0, len(norms), PHRASES_PER_JOB), workers)
        return norms

    def compute_linear_dots(self, query: np.ndarray, selected: np.ndarray, word_terms: np.ndarray) -> np.ndarray:
        """Return the dot product with each selected phrase before any tanh, plus the `word_terms` of its rows.

        q · (w ⊙ v) is (w ⊙ q) · v, so a word needs one product per slot, however many phrases contain it.
        """
        word_rows, slot_ids, term_indices = self.slot_terms
        weights = self.composition.weights
        slot_queries = weights * query if weights.ndim == 3 else weights @ query
        if len(selected) < len(self.relation_ids):  # the slots of other relations need no product
            relation_counts = np.bincount(self.relation_ids.take(selected), minlength=len(weights))
            is_slot_needed = relation_counts.repeat(len(term_indices)) > 0
            slot_ids = np.where(is_slot_needed.take(slot_ids), slot_ids, -1)
            term_indices = term_indices.take(selected, axis=1)
        dots = compute_paired_dots(self.vectors, word_rows, slot_queries.reshape(-1, len(query)), slot_ids)
        dots += word_terms.take(word_rows)
        totals: np.ndarray = dots.take(term_indices[0])
        for indices in term_indices[1:]:
            totals += dots.take(indices)
        return totals

    @cached_property
    def slot_terms(self) -> SlotTerms:
        relation_count, slot_count = self.composition.weights.shape[:2]
        slot_ids = self.relation_ids.astype(np.int64) * slot_count + np.arange(slot_count)[:, None]
        keys = self.rows.T.astype(np.int64) * relation_count * slot_count + slot_ids
        distinct_keys, term_indices = np.unique(keys, return_inverse=True)
        word_rows, term_slot_ids = np.divmod(distinct_keys, relation_count * slot_count)
        return SlotTerms(word_rows, term_slot_ids, term_indices.reshape(slot_ids.shape).astype(np.int32))

    def _iterate_batches(self, selected: np.ndarray) -> Iterator[tuple[np.ndarray, int, np.ndarray]]:
        """Yield batches of phrases of one relation: their indices in `selected`, the relation id and their rows."""
        relation_ids = self.relation_ids[selected]
        order = np.argsort(relation_ids, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(relation_ids[order])) + 1):
            for start in range(0, len(group), PHRASES_PER_BATCH):
                indices = group[start : start + PHRASES_PER_BATCH]
                yield indices, int(relation_ids[indices[0]]), self.rows[selected[indices]]
