"""Ranks the phrases of an index for a query."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from worel.phrases.codec import ComposedQuery
from worel.phrases.results import Phrase, Phrases
from worel.phrases.store import PhraseStore
from worel.relations import is_function_relation, strip_subtype
from worel.vectors.geometry import compute_norms, normalize_rows
from worel.vectors.search import select_top_k

# The terms of a phrase's score, relative to 1 for its cosine with the query.
COUNT_WEIGHT = 0.07  # times the log count, up to MAX_COUNT
ASSOCIATION_WEIGHT = 0.035  # times the words' pointwise mutual information in their slots, up to MAX_PMI
CONTEXT_WEIGHT = 0.5  # times the cosine between the words around the two phrases
FRAGMENT_WEIGHT = -0.4  # two words of these relations do not read as a phrase: "king (and) queen", "rate (of) growth"
SHARED_WORD_WEIGHT = -0.12  # a word of the query raises the cosine, whatever the other word means
WORDS_ONLY_SHARED_WORD_WEIGHT = -0.3  # it raises it more where a phrase's vector has only its words
WORD_QUERY_FACTOR = 0.5  # on the terms that do not depend on the query, unless that is one phrase
MAX_COUNT = 100
MAX_PMI = 4
FRAGMENT_RELATIONS = frozenset({"acl", "advcl", "appos", "ccomp", "conj", "dep", "nmod", "obl", "parataxis", "xcomp"})

CANDIDATES_PER_RESULT = 8  # allows for the variants that are dropped
# The sum over the slots only estimates the cosine of a tanh or of a model's composer, so more are ranked exactly.
EXTRA_TANH_CANDIDATES = 4000
EXTRA_COMPOSER_CANDIDATES = 40


class SearchOptions(NamedTuple):
    """The arguments of `PhraseIndex.search` of the same names."""

    shared_words: bool | None
    variants: bool
    by_cosine: bool


class PhraseSearcher:
    """Scores every phrase by the sum over its slots, and then the best by their exact vectors."""

    def __init__(self, store: PhraseStore) -> None:
        self._store = store

    def search(self, query: ComposedQuery, selected: np.ndarray, topn: int, options: SearchOptions) -> Phrases:
        """Return the `topn` best of the phrases at the indices `selected`."""
        store, table = self._store, self._store.table
        word_groups = np.arange(len(store.vocabulary.keys)) if options.variants else store.vocabulary.lemmas
        word_terms = self._compute_word_terms(query, word_groups, options)
        direction = normalize_rows(query.vector)
        estimates = table.compute_linear_dots(direction, selected, word_terms * self._typical_norm)
        estimates /= store.norms.take(selected)
        if not options.by_cosine:
            estimates += self._get_priors(query, selected)

        # A query without a relation has no identity. No result may consist of its words alone.
        query_groups = set(word_groups[query.rows].tolist()) if query.relation_id < 0 else set()

        def get_identity(relation_id: int, rows: np.ndarray) -> tuple[int, ...]:
            return int(relation_id) if options.variants else 0, *np.where(rows < 0, -1, word_groups[rows]).tolist()

        def iterate_distinct(candidates: np.ndarray) -> Iterator[Phrase]:
            seen = {get_identity(query.relation_id, query.rows)}
            vectors = store.compose_selected(candidates)
            cosines = vectors @ direction / compute_norms(vectors)
            scores = cosines if options.by_cosine else cosines + self._compute_terms(query, candidates, word_terms)
            for position in select_top_k(scores, len(candidates)):
                index = candidates[position]
                identity = get_identity(table.relation_ids[index], table.rows[index])
                if identity not in seen and not query_groups.issuperset(identity[1:]):
                    seen.add(identity)
                    yield replace(store.get_phrase(index), cosine=float(cosines[position]))

        candidate_count = CANDIDATES_PER_RESULT * topn
        if not store.is_linear:
            candidate_count += EXTRA_TANH_CANDIDATES if table.composition.has_tanh else EXTRA_COMPOSER_CANDIDATES
        while True:
            best = np.sort(select_top_k(estimates, candidate_count))
            best = best[estimates[best] > -np.inf]
            results = Phrases(islice(iterate_distinct(selected[best]), topn))
            if len(results) == topn or len(best) < candidate_count:
                return results
            candidate_count *= 4

    def _get_priors(self, query: ComposedQuery, indices: np.ndarray) -> np.ndarray:
        return self._priors.take(indices) * (1 if query.relation_id >= 0 else WORD_QUERY_FACTOR)

    def _compute_terms(self, query: ComposedQuery, candidates: np.ndarray, word_terms: np.ndarray) -> np.ndarray:
        """Return the terms of the candidates' scores other than their cosines."""
        composer, rows = self._store.composer, self._store.table.rows[candidates]
        terms = self._get_priors(query, candidates) + word_terms[rows].sum(axis=1)
        if composer is not None:
            terms += CONTEXT_WEIGHT * composer.compare_contexts(query, self._store.table.relation_ids[candidates], rows)
        return np.asarray(terms)

    def _compute_word_terms(self, query: ComposedQuery, word_groups: np.ndarray, options: SearchOptions) -> np.ndarray:
        """Return what each word adds to the score of a phrase that contains it. The last is for an empty slot."""
        codec, rows = self._store.codec, query.rows
        if query.relation_id >= 0:
            rows = rows[codec.get_content_slots(codec.relation_names[query.relation_id])]
        rows = rows[rows >= 0]
        terms = np.zeros(len(word_groups) + 1, np.float32)
        if not options.shared_words:
            is_allowed = options.shared_words is None and len(rows) > 1 and not options.by_cosine
            is_shared = np.isin(word_groups, word_groups[rows])
            composer = self._store.composer
            weight = WORDS_ONLY_SHARED_WORD_WEIGHT if composer is None or composer.is_linear else SHARED_WORD_WEIGHT
            terms[:-1][is_shared] = weight if is_allowed else -np.inf
        return terms

    @cached_property
    def _typical_norm(self) -> float:
        return float(self._store.norms.mean())

    @cached_property
    def _priors(self) -> np.ndarray:
        """The terms of each phrase's score that do not depend on the query: float32, and -inf for punctuation."""
        store, table = self._store, self._store.table
        relation_totals = np.bincount(table.relation_ids, store.counts)[table.relation_ids]
        expected_counts = relation_totals.copy()
        for slot_rows, term_indices in zip(table.rows.T, table.slot_terms.term_indices, strict=True):
            slot_fractions = np.bincount(term_indices, store.counts)[term_indices] / relation_totals
            expected_counts *= np.where(slot_rows < 0, 1, slot_fractions)
        priors = COUNT_WEIGHT * np.log(store.counts.clip(max=MAX_COUNT))
        priors += ASSOCIATION_WEIGHT * np.log(store.counts / expected_counts).clip(max=MAX_PMI)
        is_fragment = np.array([strip_subtype(name) in FRAGMENT_RELATIONS for name in store.codec.relation_names])
        priors[is_fragment[table.relation_ids]] += FRAGMENT_WEIGHT

        is_symbol = np.array([not any(map(str.isalnum, text)) for text in store.vocabulary.texts] + [False])
        is_content_relation = np.array([not is_function_relation(name) for name in store.codec.relation_names])
        priors[is_symbol[table.rows].any(axis=1) & is_content_relation[table.relation_ids]] = -np.inf
        return np.asarray(priors, np.float32)
