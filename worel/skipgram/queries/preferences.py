"""Selectional preferences: which words fill a slot, and how plausible two words are in a role."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from worel.skipgram._context_keys import split_keys
from worel.skipgram.dependency_contexts import DependencyContexts
from worel.skipgram.queries._row_sums import compute_row_cosines
from worel.skipgram.queries.lexicon import Lexicon
from worel.skipgram.queries.role_finder import IGNORED_CLASSES
from worel.vectors.geometry import compute_cosines
from worel.vectors.search import select_top_k

# The terms of a plausibility, relative to 1 for the log odds of each word given the other.
COSINE_WEIGHT = 7.0
ROLE_COUNT_WEIGHT = 0.7  # times the log count of the dependent in the role

SIMILAR_WORD_COUNT = 20
INVERSE_TEMPERATURE = 12
SMOOTHING_COUNT = 20  # the fillers of similar words count as this many occurrences


class _SlotContexts(NamedTuple):
    """The dependency contexts of one role and direction.

    Attributes:
        counts: Shape (lemmas, contexts): the count of each context whose word is a form of the lemma.
        mean_vector: Stands in for a lemma that has no such context.
    """

    counts: csr_array
    mean_vector: np.ndarray


class PreferenceScorer:
    """Scores two words in a role by the dependency contexts that training has learned. It holds no word vectors."""

    def __init__(self, lexicon: Lexicon, contexts: DependencyContexts) -> None:
        self._lexicon, self._contexts = lexicon, contexts
        self._slot_contexts: dict[tuple[int, bool], _SlotContexts] = {}

    def score_arc(
        self,
        role: int,
        rows: tuple[int, int],
        word_vectors: tuple[np.ndarray, np.ndarray],
        get_input_vectors: Callable[[np.ndarray], np.ndarray],
    ) -> float:
        """Return the plausibility of a head and a dependent, whose `rows` are known."""
        lexicon = self._lexicon
        head, dependent = map(lexicon.get_lemma, rows)
        score = COSINE_WEIGHT * float(compute_cosines([word_vectors[0]], [word_vectors[1]])[0])
        score += ROLE_COUNT_WEIGHT * math.log1p(lexicon.get_slots(role).heads.totals[dependent])
        for given, is_head, predicted in ((head, True, dependent), (dependent, False, head)):
            forms = lexicon.forms.indices[lexicon.forms.indptr[predicted] : lexicon.forms.indptr[predicted + 1]]
            weights = np.sqrt(lexicon.word_counts[forms])
            input_vector = weights @ get_input_vectors(forms) / weights.sum()
            score += float(self._compute_context_vector(role, is_head, given) @ input_vector)
        return score

    def _compute_context_vector(self, role: int, is_head: bool, lemma: int) -> np.ndarray:
        contexts = self._contexts
        if (role, is_head) not in self._slot_contexts:
            roles, _, head_flags, words = split_keys(contexts.keys)
            indices = np.flatnonzero((roles == role) & (head_flags == is_head))
            cells = contexts.counts[indices], (self._lexicon.lemmas[words[indices]], indices)
            counts = csr_array(cells, (len(self._lexicon.keys), max(len(contexts), 1)))
            mean_vector = contexts.vectors[indices].sum(axis=0) / max(len(indices), 1)
            self._slot_contexts[role, is_head] = _SlotContexts(counts, mean_vector)
        counts, mean_vector = self._slot_contexts[role, is_head]
        cells_of_lemma = slice(counts.indptr[lemma], counts.indptr[lemma + 1])
        weights = counts.data[cells_of_lemma]
        if not len(weights):
            return mean_vector
        return np.asarray(weights @ contexts.vectors[counts.indices[cells_of_lemma]] / weights.sum())


def find_fillers(
    lexicon: Lexicon, vectors: np.ndarray, role: int, is_head: bool, row: int, word_vector: np.ndarray, topn: int
) -> list[tuple[str, float]]:
    """Return the `topn` likeliest content lemmas at the other end of a word's arc, with their probabilities.

    The word's own counts are smoothed with those of the most similar words that have such arcs.

    Args:
        lexicon: The corpus statistics.
        vectors: The word vectors: float32 and C-contiguous.
        role: The arc's role.
        is_head: Whether the word is the head.
        row: The word's row, or -1.
        word_vector: The word's vector.
        topn: The number of results.
    """
    slots, lemma = lexicon.get_slots(role), lexicon.get_lemma(row)
    fillers = slots.dependents if is_head else slots.heads
    counts = np.zeros(len(lexicon.keys))
    counts[fillers.rows[fillers.get_range(lemma)]] = fillers.counts[fillers.get_range(lemma)]

    others = np.flatnonzero(fillers.totals).astype(np.int32)
    others = others[others != lemma]
    cosines = compute_row_cosines(vectors, others, word_vector)
    nearest = select_top_k(cosines, SIMILAR_WORD_COUNT)
    totals = fillers.totals[others[nearest]]
    weights = np.exp(INVERSE_TEMPERATURE * cosines[nearest]) * totals / (totals + SMOOTHING_COUNT)
    for other, weight, total in zip(others[nearest].tolist(), weights, totals, strict=True):
        indices = fillers.get_range(other)
        counts[fillers.rows[indices]] += SMOOTHING_COUNT * weight / weights.sum() * fillers.counts[indices] / total

    rows = np.flatnonzero(counts)
    is_content_word = lexicon.lemma_classes[rows][:, IGNORED_CLASSES].sum(axis=1) <= 0.5
    is_content_word &= ~lexicon.is_pronoun_like[rows]
    if is_content_word.any():  # a role such as compound:prt has only function words
        rows = rows[is_content_word]
    probabilities = counts[rows] / counts[rows].sum()
    return [
        (lexicon.keys[rows.item(index)], float(probabilities[index])) for index in select_top_k(probabilities, topn)
    ]
