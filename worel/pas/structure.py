"""What a `PasModel` learns besides its word tables."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from worel.exceptions import EmptyCorpusError
from worel.pas.categories import CATEGORIES, SLOT_COUNT
from worel.pas.conjuncts import ARRAY_NAME, read_conjuncts, remap_conjuncts, sum_duplicates
from worel.pas.objective import PAPER_OBJECTIVE
from worel.pas.phrase_tokens import PhraseTokens
from worel.pas.tagged_corpus import TaggedCorpus
from worel.pas.weights import WEIGHT_ROW_COUNT, PasWeights

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class PasStructure:
    """Each method returns a copy.

    Attributes:
        weights: The weights of composition and prediction.
        squared_gradient_sums: AdaGrad's state for `weights`, so that a resumed run continues with the same steps.
        categories: The number of structures of each category in the corpus.
        phrase_tokens: The phrases that are keys of `wv`.
        conjuncts: The counts of coordinated nouns in the corpora trained on, as from `count_conjuncts`.
    """

    weights: PasWeights
    squared_gradient_sums: np.ndarray
    categories: dict[str, int]
    phrase_tokens: PhraseTokens
    conjuncts: np.ndarray

    @classmethod
    def create_untrained(cls, vector_size: int, composition: str | None) -> Self:
        table = np.ones((WEIGHT_ROW_COUNT, vector_size), np.float32)
        return cls(PasWeights(table, composition), np.zeros_like(table), {}, {}, np.zeros((0, 3), np.int64))

    @property
    def has_relations(self) -> bool:
        return bool(self.categories)

    def remap_rows(self, row_mapping: np.ndarray, vocab_size: int) -> Self:
        """Return the structure for a vocabulary in which row i has become `row_mapping[i]`, or -1 if it was removed."""
        return replace(self, conjuncts=remap_conjuncts(self.conjuncts, row_mapping))

    def add_conjuncts(self, conjuncts: np.ndarray) -> Self:
        """Add the result of `count_conjuncts` for another corpus."""
        return replace(self, conjuncts=sum_duplicates(np.vstack([self.conjuncts, conjuncts])))

    def reset_weights(self) -> Self:
        """Return the untrained structure with the same categories and phrase tokens."""
        untrained = self.create_untrained(self.weights.table.shape[1], self.weights.composition)
        return replace(untrained, categories=self.categories, phrase_tokens=self.phrase_tokens)

    def add_categories(self, tagged: TaggedCorpus, names: Iterable[str], counts_known_categories: bool) -> Self:
        """Add the categories among `names` that the corpus has, and optionally recount those that exist already."""
        counts, categories = count_categories(tagged, names), dict(self.categories)
        for name, count in counts.items():
            if count and (counts_known_categories or name not in categories):
                categories[name] = categories.get(name, 0) + count
        missing = [name for name in counts if name not in categories and name in PAPER_OBJECTIVE.categories]
        if counts_known_categories and missing:
            logger.warning("the corpus has no %s: %s", " or ".join(missing), tagged.describe_requirements(missing))
        return replace(self, categories=categories)

    def check(self, vector_size: int) -> None:
        """Raise a `ValueError` unless the weights have `vector_size` dimensions."""
        expected = (WEIGHT_ROW_COUNT, vector_size)
        for name, table in (("weights", self.weights.table), ("weight_squares", self.squared_gradient_sums)):
            if table.shape != expected:
                raise ValueError(f"the {name} have the shape {table.shape}, not {expected}")

    def serialize(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        """Return the JSON values and the arrays for a saved file."""
        values: dict[str, object] = {
            "composition": self.weights.composition,
            "categories": self.categories,
            "phrase_tokens": self.phrase_tokens,
        }
        return values, {
            "weights": np.asarray(self.weights.table, np.float32),
            "weight_squares": self.squared_gradient_sums,
            ARRAY_NAME: self.conjuncts,
        }

    @classmethod
    def deserialize(cls, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray], vocab_size: int) -> Self:
        """Validate and convert the result of `serialize`."""
        categories = {name: int(count) for name, count in values["categories"].items()}
        tokens = {name: (category, list(keys)) for name, (category, keys) in values["phrase_tokens"].items()}
        for category in (*categories, *(category for category, _ in tokens.values())):
            if category not in CATEGORIES:
                raise ValueError(f"the category {category!r:.80} does not exist")
        for name, (_, keys) in tokens.items():
            if len(keys) != SLOT_COUNT:
                raise ValueError(f"the phrase token {name!r:.80} has {len(keys)} slots, not {SLOT_COUNT}")
            if not all(key is None or isinstance(key, str) for key in keys):
                raise ValueError(f"the phrase token {name!r:.80} has a slot that is not a word: {keys!r:.200}")
        weights = PasWeights(np.array(arrays["weights"], np.float32), values["composition"])
        gradient_sums = np.array(arrays["weight_squares"], np.float32)
        return cls(weights, gradient_sums, categories, tokens, read_conjuncts(arrays, vocab_size))


def count_categories(tagged: TaggedCorpus, names: Iterable[str]) -> dict[str, int]:
    """Return the number of structures of each of these categories, or raise an error if there is none at all."""
    tagged.check_tags()
    counts = {name: tagged.structure_counts[name] for name in names}
    if not any(counts.values()):
        raise EmptyCorpusError(
            f"the corpus has no predicate-argument structures: {tagged.describe_requirements(counts)}"
        )
    return counts
