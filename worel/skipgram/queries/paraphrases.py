"""Ranks single words as paraphrases of a phrase."""

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np

from worel.skipgram.queries._row_sums import compute_row_cosines
from worel.skipgram.queries.lexicon import Lexicon
from worel.skipgram.queries.reader import PhraseTree
from worel.skipgram.word_classes import WordClass
from worel.vectors.geometry import normalize_rows
from worel.vectors.search import select_top_k

# The terms of a word's score, relative to 1 for its cosine with the phrase.
CLASS_WEIGHT = 0.045  # times the log probability of the phrase's class
FREQUENCY_WEIGHT = 0.016  # times the log count
WEAKEST_PART_WEIGHT = 0.25  # times the lowest cosine with a word of the phrase
HUBNESS_WEIGHT = -0.9  # times the mean cosine with the nearest reference words
CONJUNCT_WEIGHT = -0.06  # times the log count of coordinations with a modifier: "female monarch" is not "male"
HEAD_DERIVATION_WEIGHT = -0.3  # if it starts with a frequent head: n-grams put "partnership" near "partner"

MIN_CLASS_PROBABILITY = 0.05
UNKNOWN_CLASS_PROBABILITY = 0.5
NAME_FACTOR = 0.25  # "king" is tagged as a name more often than not, but a query means the noun
MAX_FREQUENCY, MIN_MAX_COUNT = 1e-4, 100  # above this, a higher count gains nothing
MIN_SHORTLIST_SIZE = 250
REFERENCE_WORD_COUNT, REFERENCE_VOCAB_SIZE, NEAREST_REFERENCE_COUNT = 1000, 20_000, 6
MIN_STEM_LENGTH, MAX_SUFFIX_LENGTH = 3, 3


class ParaphraseRanker:
    """Finds the words that can stand for a phrase. It holds no word vectors.

    Args:
        lexicon: The corpus statistics.
        is_lemmatized: Whether the words are lemmas already.
    """

    def __init__(self, lexicon: Lexicon, is_lemmatized: bool) -> None:
        self._lexicon = lexicon
        self._has_lemmas = is_lemmatized or not lexicon.is_lemma.all()
        self._max_count = max(MAX_FREQUENCY * lexicon.token_count, MIN_MAX_COUNT)
        self._candidates: dict[int | None, tuple[np.ndarray, np.ndarray]] = {}

    def rank_words(
        self, vectors: np.ndarray, tree: PhraseTree, word_vectors: list[np.ndarray], query: np.ndarray, topn: int
    ) -> list[tuple[str, float]]:
        """Return the `topn` best words for a phrase with the vector `query`, each with its cosine.

        Args:
            vectors: The word vectors: float32 and C-contiguous.
            tree: The phrase.
            word_vectors: The vector of each of its words.
            query: The phrase's vector.
            topn: The number of words.
        """
        rows, priors = self._get_candidates(self._select_class(tree))
        cosines = compute_row_cosines(vectors, rows, query)
        shortlist_size = max(MIN_SHORTLIST_SIZE, 2 * topn)
        while True:
            shortlist = select_top_k(cosines + priors, shortlist_size)
            scores = cosines[shortlist] + priors[shortlist]
            scores += self._compute_adjustments(vectors, rows[shortlist], tree, word_vectors)
            ranked = shortlist[select_top_k(scores, len(scores))]
            selected = ranked[list(islice(self._iterate_distinct(rows[ranked].tolist(), tree), min(topn, len(rows))))]
            if len(selected) == topn or shortlist_size >= len(rows):
                return [(self._lexicon.keys[rows[index]], float(cosines[index])) for index in selected]
            shortlist_size *= 4

    def _select_class(self, tree: PhraseTree) -> int | None:
        """Return the class of the phrase's head, given its roles, or None if that is unknown."""
        lexicon, root = self._lexicon, tree.root
        if len(tree.words) > 1 and not tree.arcs:
            return None
        weights = np.zeros(len(WordClass))
        if tree.rows[root] >= 0:
            weights += lexicon.word_classes[tree.rows[root]]
        role_rates = [lexicon.get_slots(arc.role).head_class_rates for arc in tree.arcs if arc.head == root]
        for rates in filter(np.any, role_rates):
            weights = (weights / max(weights.sum(), 1e-30) + 0.01) * rates
        weights[WordClass.NAME] *= NAME_FACTOR
        return int(weights.argmax()) if weights.any() else None

    def _get_candidates(self, word_class: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the int32 rows of the lemmas that may have a class, and the terms of their scores for no query."""
        if word_class not in self._candidates:
            lexicon = self._lexicon
            probabilities = np.ones(len(lexicon.keys), np.float32)
            if word_class is not None:
                classes = lexicon.lemma_classes
                probabilities = np.where(classes.any(axis=1), classes[:, word_class], UNKNOWN_CLASS_PROBABILITY)
            rows = np.flatnonzero(lexicon.is_lemma & (probabilities >= MIN_CLASS_PROBABILITY)).astype(np.int32)
            counts = lexicon.lemma_counts[rows].clip(max=self._max_count)
            priors = CLASS_WEIGHT * np.log(probabilities[rows]) + FREQUENCY_WEIGHT * np.log(counts)
            self._candidates[word_class] = rows, priors.astype(np.float32)
        return self._candidates[word_class]

    def _compute_adjustments(
        self, vectors: np.ndarray, rows: np.ndarray, tree: PhraseTree, word_vectors: list[np.ndarray]
    ) -> np.ndarray:
        """Return the terms of the score that are too slow to compute for every candidate."""
        lexicon, directions = self._lexicon, normalize_rows(vectors[rows])
        adjustments = WEAKEST_PART_WEIGHT * (directions @ normalize_rows(np.array(word_vectors)).T).min(axis=1)
        if len(self._reference_rows) == REFERENCE_WORD_COUNT:
            # A word in a dense region is near every query. The nearest reference may be the word itself.
            reference_cosines = directions @ normalize_rows(vectors[self._reference_rows]).T
            reference_cosines.sort(axis=1)
            adjustments += HUBNESS_WEIGHT * reference_cosines[:, -1 - NEAREST_REFERENCE_COUNT : -1].mean(axis=1)
        modifiers = [lexicon.get_lemma(tree.rows[arc.dependent]) for arc in tree.arcs if tree.rows[arc.dependent] >= 0]
        if modifiers:
            adjustments += CONJUNCT_WEIGHT * np.log1p(lexicon.conjuncts[modifiers].sum(axis=0)[rows])
        head = lexicon.get_lemma(tree.rows[tree.root])
        if tree.arcs and head >= 0:
            spelling = str(lexicon.keys[head])
            is_derived = [str(lexicon.keys[row]).startswith(spelling) for row in rows.tolist()]
            adjustments[is_derived] += HEAD_DERIVATION_WEIGHT * min(lexicon.lemma_counts[head] / self._max_count, 1)
        return np.asarray(adjustments)

    @cached_property
    def _reference_rows(self) -> np.ndarray:
        """An even sample of the frequent lemmas, without the first, which are mostly function words."""
        lexicon = self._lexicon
        lemmas = np.flatnonzero(lexicon.is_lemma)
        frequent = lemmas[select_top_k(lexicon.lemma_counts[lemmas], REFERENCE_VOCAB_SIZE)]
        frequent = frequent[len(frequent) // 100 :]
        return frequent[np.linspace(0, len(frequent) - 1, min(REFERENCE_WORD_COUNT, len(frequent))).astype(int)]

    def _iterate_distinct(self, rows: list[int], tree: PhraseTree) -> Iterator[int]:
        """Yield the indices of the `rows` that are no form of a query word or of an earlier row.

        Symbols and words with digits are skipped too, unless the query has one.
        """
        lexicon = self._lexicon
        lemmas = [lexicon.get_lemma(row) for row in tree.rows if row >= 0]
        # "founded" has the lemma "found", which has "find".
        forms = [*tree.words, *(str(lexicon.keys[lemma]) for lemma in lemmas), *map(lexicon.get_lemma_key, lemmas)]
        seen = set(map(str.casefold, forms))
        seen_by_stem: dict[str, list[str]] = {}
        for word in seen:
            seen_by_stem.setdefault(word[:MIN_STEM_LENGTH], []).append(word)
        allows_symbols = not all(map(_is_ordinary_word, tree.words))
        for index, row in enumerate(rows):
            word = str(lexicon.keys[row]).casefold()
            if word in seen or not (allows_symbols or _is_ordinary_word(word)):
                continue
            if not self._has_lemmas:
                similar_words = seen_by_stem.setdefault(word[:MIN_STEM_LENGTH], [])
                if any(_differ_in_suffix(word, other) for other in similar_words):
                    continue
                similar_words.append(word)
            seen.add(word)
            yield index


def _is_ordinary_word(word: str) -> bool:
    """Whether `word` has a letter, and does not start with a digit, as "755th" does."""
    return not word[:1].isdigit() and any(map(str.isalpha, word))


def _differ_in_suffix(word: str, other: str) -> bool:
    """Whether two words look like forms of one lemma, as "penalty" and "penalties" do."""
    stem_length = len(os.path.commonprefix([word, other]))  # noqa: RUF071 (they are not paths)
    shorter_length, longer_length = sorted((len(word), len(other)))
    has_stem = stem_length >= max(MIN_STEM_LENGTH, shorter_length - 1) and word.isalpha()
    return has_stem and longer_length - stem_length <= MAX_SUFFIX_LENGTH
