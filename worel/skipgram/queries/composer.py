"""The one vector of a phrase, for a model and for its index."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from worel.skipgram.queries._row_sums import add_softmax_mean, compute_mean_direction
from worel.skipgram.queries.lexicon import MAX_STEM_NEIGHBOURS, Lexicon
from worel.skipgram.queries.role_finder import Arc
from worel.vectors.composition import sum_slots

# Relative to 1 for the gated words.
SUBSTITUTE_WEIGHT = 0.55
CONTEXT_WEIGHT = 0.6
DERIVATION_WEIGHT = 1.5
HALF_WEIGHT_CONTEXT_COUNT = 15  # a sample of this many context words gets half of CONTEXT_WEIGHT
MAX_SUBSTITUTES = 32  # the most frequent; more cost time and gain nothing

_EQUAL_WEIGHTS = np.ones(2 * MAX_STEM_NEIGHBOURS, np.float32)


@dataclass(frozen=True, eq=False)
class PhraseComposer:
    """Composes words by their roles' gates, and corrects the result by how the corpus uses them.

    Attributes:
        vectors: The word vectors: float32 and C-contiguous.
        lexicon: The corpus statistics.
        get_slot_weights: From a role's row to its weights for `sum_slots`.
        has_usage: `Objective.usage`. Without it, a phrase is the plain gate of Konkol (2017).
    """

    vectors: np.ndarray
    lexicon: Lexicon
    get_slot_weights: Callable[[int], np.ndarray]
    has_usage: bool

    def compose_tree(self, rows: Sequence[int], word_vectors: Sequence[np.ndarray], arcs: Sequence[Arc]) -> np.ndarray:
        """Return a new float32 vector for words with these `rows` (-1 if unknown) and `word_vectors`."""
        if len(rows) == 1:
            return np.array(word_vectors[0])
        if not self.has_usage:
            return self._gate_recursively(word_vectors, arcs)
        terms = [
            self.compose_pair(role, rows[head], rows[dependent], word_vectors[head], word_vectors[dependent])
            for role, head, dependent in arcs
        ]
        if len(rows) > 2 or not arcs:  # a word without an arc gets the weight that it would have in a pair
            joined = {index for arc in arcs for index in (arc.head, arc.dependent)}
            terms += [vector / 2 for index, vector in enumerate(word_vectors) if index not in joined]
        return sum(terms[1:], terms[0])

    def compose_pair(
        self, role: int, head_row: int, dependent_row: int, head_vector: np.ndarray, dependent_vector: np.ndarray
    ) -> np.ndarray:
        """Return the vector of a head and a dependent."""
        lexicon = self.lexicon
        gated = self.apply_gate(role, head_vector, dependent_vector)
        if not (self.has_usage and len(lexicon.statistics.keys)):
            return gated
        head, dependent = lexicon.get_lemma(head_row), lexicon.get_lemma(dependent_row)
        norm = math.sqrt(gated @ gated)
        total, context_count = self.compute_context_direction(role, head, dependent)
        total *= norm * CONTEXT_WEIGHT * context_count / (context_count + HALF_WEIGHT_CONTEXT_COUNT)
        self.add_substitutes(total, norm, role, head, dependent, head_vector, dependent_vector)
        slots = lexicon.get_slots(role)
        if head >= 0 and dependent >= 0 and len(slots.heads.rows):
            # Under a frequent head the dependent carries the meaning: "make a decision" is "decide".
            head_count, dependent_count = lexicon.lemma_counts.item(head), lexicon.lemma_counts.item(dependent)
            scale = norm * DERIVATION_WEIGHT * head_count / (head_count + dependent_count)
            # A word of the phrase's class needs no derivation: "movie star" is not "moviegoer".
            scale *= 1 - lexicon.word_classes.item(dependent_row, slots.head_class)
            derivations = lexicon.find_stem_neighbours(dependent, slots.head_class)
            add_softmax_mean(total, scale, self.vectors, derivations, _EQUAL_WEIGHTS, gated, head, dependent)
        total += gated
        return total

    def apply_gate(self, role: int, head_vector: np.ndarray, dependent_vector: np.ndarray) -> np.ndarray:
        """Return the two vectors, mixed by the role's gate."""
        return sum_slots(self.get_slot_weights(role), [head_vector, dependent_vector])

    def compute_context_direction(self, role: int, head: int, dependent: int) -> tuple[np.ndarray, int]:
        """Return the mean direction of the other words that occur around a phrase of two lemmas, and their number."""
        statistics = self.lexicon.statistics
        contexts = statistics.get_contexts(statistics.find_phrase(role, head, dependent))
        return compute_mean_direction(self.vectors, contexts, head, dependent)

    def add_substitutes(
        self,
        total: np.ndarray,
        scale: float,
        role: int,
        head: int,
        dependent: int,
        head_vector: np.ndarray,
        dependent_vector: np.ndarray,
    ) -> None:
        """Add the similar words that the corpus has in each lemma's slot to `total`.

        That selects a sense: in "heavy rain", *heavy* moves towards *torrential*.
        """
        slots = self.lexicon.get_slots(role)
        for fillers, given, replaced, vector in (
            (slots.heads, dependent, head, head_vector),
            (slots.dependents, head, dependent, dependent_vector),
        ):
            indices = fillers.get_range(given, MAX_SUBSTITUTES)
            rows, weights = fillers.rows[indices], fillers.log_counts[indices]
            add_softmax_mean(total, scale * SUBSTITUTE_WEIGHT, self.vectors, rows, weights, vector, replaced, -1)

    def _gate_recursively(self, word_vectors: Sequence[np.ndarray], arcs: Sequence[Arc]) -> np.ndarray:
        """A head takes its right dependents and then its left ones, the nearest first. The roots are averaged."""
        arcs_by_head: list[list[Arc]] = [[] for _ in word_vectors]
        for arc in sorted(arcs, key=lambda arc: (arc.dependent < arc.head, abs(arc.dependent - arc.head))):
            arcs_by_head[arc.head].append(arc)
        roots = sorted(set(range(len(word_vectors))) - {arc.dependent for arc in arcs})
        top_down = list(roots)
        for index in top_down:
            top_down += [arc.dependent for arc in arcs_by_head[index]]
        subtree_vectors = list(word_vectors)
        for index in reversed(top_down):
            for role, _, dependent in arcs_by_head[index]:
                subtree_vectors[index] = self.apply_gate(role, subtree_vectors[index], subtree_vectors[dependent])
        return sum((subtree_vectors[root] for root in roots[1:]), subtree_vectors[roots[0]]) / len(roots)
