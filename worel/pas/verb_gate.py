"""Weights a verb against its arguments by how well they predict it.

In a sum, two verbs differ by the same vector in every context. With the gate, a verb that its arguments predict weighs
less, so *child draw picture* is nearer to *child depict picture* than to *child attract picture*.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from worel.models.snapshot import Snapshot
from worel.pas.categories import CATEGORY_IDS, SLOT_COUNT, TAGS
from worel.pas.objective import PasObjective
from worel.pas.structure import PasStructure
from worel.pas.vocabulary import get_tag_ids
from worel.validation import check_number
from worel.vectors.composition import SlotComposition, gather_slots, sum_slots

GATED_CATEGORY = "verb_arg12"
GATED_CATEGORY_ID = CATEGORY_IDS[GATED_CATEGORY]
GATED_COMPOSITION = "wadd_nl"  # the linear ones stay linear, so that an index ranks them exactly
SUBJECT_SLOT, VERB_SLOT, OBJECT_SLOT = range(SLOT_COUNT)


@dataclass(frozen=True, eq=False)
class VerbGate:
    """Reads one vector per word: a verb's output vector, and any other word's input vector.

    Attributes:
        strength: `PasObjective.verb_gate`.
        weights: float32 (2, dimensions): the weights with which the subject and the object predict the verb.
        is_verb: Whether each row is a verb.
        get_vectors: Returns a copy of the vectors of a one-dimensional array of rows.
    """

    strength: float
    weights: np.ndarray
    is_verb: np.ndarray
    get_vectors: Callable[[np.ndarray], np.ndarray]

    def compute_shifts(self, rows: np.ndarray) -> np.ndarray:
        """Return the weight in (-1, 1) that moves from the verb to the arguments, for int (phrases, 3) `rows`.

        The result has one item per phrase, or only one if all phrases are equal.
        """
        subjects, verbs, objects = (self._gather_slot(rows, slot) for slot in range(SLOT_COUNT))
        predictions = np.tanh(sum_slots(self.weights, [subjects, objects]))
        scores = np.einsum("pd,pd->p", predictions, verbs)
        return np.asarray(np.tanh(self.strength / 2 * scores), np.float32)

    def detach(self) -> Self:
        """Return a copy that no longer depends on the model."""
        return replace(self, get_vectors=self._get_all_vectors().__getitem__)

    def serialize(self) -> dict[str, np.ndarray]:
        """Return the arrays for an index file."""
        return {"gate/weights": self.weights, "gate/is_verb": self.is_verb, "gate/vectors": self._get_all_vectors()}

    @classmethod
    def deserialize(cls, strength: float, arrays: Mapping[str, np.ndarray]) -> Self:
        """Validate and convert the result of `serialize`. `arrays` has the index's "vectors" too."""
        check_number("verb_gate", strength, 0)
        vocab_size, vector_size = arrays["vectors"].shape
        for name, dtype, shape in (
            ("gate/weights", np.float32, (2, vector_size)),
            ("gate/is_verb", np.bool_, (vocab_size,)),
            ("gate/vectors", np.float32, (vocab_size, vector_size)),
        ):
            array = arrays[name]
            if (array.dtype, array.shape) != (dtype, shape) or not np.isfinite(array).all():
                raise ValueError(f"the array {name!r} must hold finite {np.dtype(dtype)} values of shape {shape}")
        return cls(strength, arrays["gate/weights"], arrays["gate/is_verb"], arrays["gate/vectors"].__getitem__)

    def _gather_slot(self, rows: np.ndarray, slot: int) -> np.ndarray:
        slot_rows = _collapse_if_constant(rows[:, slot])
        vectors = self.get_vectors(slot_rows)
        # A word with no row for its slot's part of speech is too rare in that slot to give evidence.
        vectors[(slot_rows < 0) | (self.is_verb[slot_rows] != (slot == VERB_SLOT))] = 0
        return vectors

    def _get_all_vectors(self) -> np.ndarray:
        return self.get_vectors(np.arange(len(self.is_verb)))


@dataclass(frozen=True, eq=False)
class GatedComposition(SlotComposition):
    """A `SlotComposition` whose `verb_arg12` phrases have a gate. `compose_linear` omits it, as it does the tanh."""

    gate: VerbGate

    def compose(self, relation_id: int, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the phrases' vectors."""
        if relation_id != GATED_CATEGORY_ID:
            return super().compose(relation_id, vectors, rows)
        phrase_rows = rows.reshape(-1, SLOT_COUNT)
        shifts = self.gate.compute_shifts(phrase_rows)[:, None]
        subjects, verbs, objects = (
            weights * gather_slots(vectors, _collapse_if_constant(slot_rows)[:, None])[0]
            for weights, slot_rows in zip(self.weights[relation_id], phrase_rows.T, strict=True)
        )
        total = np.empty((*rows.shape[:-1], vectors.shape[1]), np.float32)
        np.add((1 + shifts) * (subjects + objects), (1 - shifts) * verbs, out=total.reshape(-1, vectors.shape[1]))
        return np.tanh(total, out=total) if self.has_tanh else total


def create_composition(snapshot: Snapshot[PasStructure], objective: PasObjective) -> SlotComposition:
    """Return the composition of a model's queries."""
    weights = snapshot.structure.weights
    if not (objective.verb_gate and weights.composition == GATED_COMPOSITION):
        return weights.slot_composition
    # One weight per slot compares verb phrases better. The subject keeps its weight vector, and so word order counts.
    slot_weights = weights.for_composition.copy()
    verb_and_object = slot_weights[GATED_CATEGORY_ID, VERB_SLOT:]
    verb_and_object[:] = verb_and_object.mean(axis=1, keepdims=True)
    return GatedComposition(slot_weights, weights.composition_type.has_tanh, _create_gate(snapshot, objective))


def _create_gate(snapshot: Snapshot[PasStructure], objective: PasObjective) -> VerbGate:
    weights, tables = snapshot.structure.weights, snapshot.tables
    is_verb = snapshot.get_cached(_get_verb_mask)

    def get_vectors(rows: np.ndarray) -> np.ndarray:
        vectors, is_output = tables.get_input_vectors(snapshot.wv, rows), is_verb[rows]
        vectors[is_output] = tables.output_vectors[rows[is_output]]
        return vectors

    slot_weights = weights.for_prediction[GATED_CATEGORY_ID, VERB_SLOT if objective.weights_by_target else 0]
    return VerbGate(float(objective.verb_gate), slot_weights[[SUBJECT_SLOT, OBJECT_SLOT]], is_verb, get_vectors)


def _get_verb_mask(snapshot: Snapshot[PasStructure]) -> np.ndarray:
    return np.asarray(get_tag_ids(snapshot.tables) == TAGS.index("VERB") + 1)


def _collapse_if_constant(slot_rows: np.ndarray) -> np.ndarray:
    """Return one row, to be broadcast, if all are equal. `nearest_phrases` varies only one slot at a time."""
    return slot_rows[:1] if len(slot_rows) > 1 and (slot_rows == slot_rows[0]).all() else slot_rows
