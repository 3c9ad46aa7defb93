"""Composition at query time, for every model family."""

from dataclasses import dataclass

import numpy as np


def sum_slots(weights: np.ndarray, slot_vectors: list[np.ndarray]) -> np.ndarray:
    """Return the sum of each slot's vectors, multiplied by that slot's weight vector or matrix.

    Args:
        weights: Shape (slots, dimensions) or (slots, dimensions, dimensions).
        slot_vectors: For each of the first slots, an array of shape (..., dimensions).
    """
    multiply = np.multiply if weights.ndim == 2 else np.matmul
    total: np.ndarray = multiply(slot_vectors[0], weights[0])
    for slot in range(1, len(slot_vectors)):
        total = total + multiply(slot_vectors[slot], weights[slot])
    return total


def gather_slots(vectors: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Return each slot's word vectors. The last axis of `rows` has a row of `vectors` per slot, or -1 for zeros."""
    slot_vectors = []
    for slot in range(rows.shape[-1]):
        words = vectors.take(rows[..., slot], axis=0).astype(np.float32, copy=False)
        words[rows[..., slot] < 0] = 0
        slot_vectors.append(words)
    return slot_vectors


@dataclass(frozen=True, eq=False)
class SlotComposition:
    """A phrase is the weighted sum of the words in its slots, or the tanh of that sum.

    Attributes:
        weights: float32, of shape (relations, slots, dimensions) or (relations, slots, dimensions, dimensions).
        has_tanh: Whether tanh is applied to the sum.
    """

    weights: np.ndarray
    has_tanh: bool

    def compose_linear(self, relation_id: int, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the phrases' vectors before any tanh. See `gather_slots` for `vectors` and `rows`."""
        return sum_slots(self.weights[relation_id], gather_slots(vectors, rows))

    def compose(self, relation_id: int, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the phrases' vectors."""
        total = self.compose_linear(relation_id, vectors, rows)
        return np.tanh(total, out=total) if self.has_tanh else total
