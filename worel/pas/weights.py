"""The composition functions of Hashimoto et al. (2014), and the weights with which a slot is predicted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from worel.pas.categories import CATEGORIES, CATEGORY_IDS, SLOT_COUNT
from worel.validation import check_choice
from worel.vectors.composition import SlotComposition, gather_slots, sum_slots


class CompositionType(NamedTuple):
    """Whether phrases are composed in training, whether their weights are learned, and whether tanh is applied."""

    composes: bool
    is_weighted: bool
    has_tanh: bool


COMPOSITIONS = {
    "add_l": CompositionType(composes=True, is_weighted=False, has_tanh=False),
    "add_nl": CompositionType(composes=True, is_weighted=False, has_tanh=True),
    "wadd_l": CompositionType(composes=True, is_weighted=True, has_tanh=False),
    "wadd_nl": CompositionType(composes=True, is_weighted=True, has_tanh=True),
    None: CompositionType(composes=False, is_weighted=False, has_tanh=False),
}
COMPOSITION_ROW_COUNT = len(CATEGORIES) * SLOT_COUNT
# The composition weights, then the prediction weights, and then one row for the window contexts.
WEIGHT_ROW_COUNT = COMPOSITION_ROW_COUNT * (SLOT_COUNT + 2) + 1


@dataclass(frozen=True, eq=False)
class PasWeights:
    """Every weight vector of a model in one table, in the kernel's order. The array properties are views of it."""

    table: np.ndarray
    composition: str | None

    def __post_init__(self) -> None:
        check_choice("composition", self.composition, COMPOSITIONS)

    @property
    def composition_type(self) -> CompositionType:
        return COMPOSITIONS[self.composition]

    @property
    def for_composition(self) -> np.ndarray:
        """The paper's m, by category and slot. They stay at 1 unless the composition is weighted."""
        return self.table[:COMPOSITION_ROW_COUNT].reshape(len(CATEGORIES), SLOT_COUNT, -1)

    @property
    def for_prediction(self) -> np.ndarray:
        """The paper's h, by category, predicted slot and given slot. The last given slot is the bag of words."""
        return self.table[COMPOSITION_ROW_COUNT:-1].reshape(len(CATEGORIES), SLOT_COUNT, SLOT_COUNT + 1, -1)

    @property
    def slot_composition(self) -> SlotComposition:
        return SlotComposition(self.for_composition, self.composition_type.has_tanh)

    def predict(self, vectors: np.ndarray, rows: np.ndarray, category: str, target_slot: int) -> np.ndarray:
        """Return the paper's p for `target_slot`, where `rows` has a row of `vectors` per slot, or -1."""
        return np.tanh(sum_slots(self.for_prediction[CATEGORY_IDS[category], target_slot], gather_slots(vectors, rows)))
