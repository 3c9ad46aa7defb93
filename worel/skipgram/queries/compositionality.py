"""How far a phrase means what its words mean, judged by the words that occur around it."""

import math
from typing import NamedTuple

import numpy as np

from worel.skipgram.phrase_counts import split_keys
from worel.skipgram.queries.composer import PhraseComposer
from worel.skipgram.word_classes import WordClass
from worel.vectors.geometry import normalize_rows

DEPENDENT_FREQUENCY_WEIGHT = 0.05  # times the log frequency: a frequent modifier is more often literal
TYPICAL_FREQUENCY = 1e-4
MIN_IDIOM_PMI = 4.0  # a phrase that chance explains has unspecific contexts, and so a low score, without being fixed
OPEN_CLASSES = [WordClass.NOUN, WordClass.VERB, WordClass.ADJECTIVE, WordClass.ADVERB]


class ScoredPhrase(NamedTuple):
    """The rows of a role and of two lemmas, with the phrase's compositionality."""

    score: float
    role: int
    head: int
    dependent: int


def score_pair(composer: PhraseComposer, role: int, head: int, dependent: int) -> float | None:
    """Return the compositionality of a phrase of two lemmas, or None if it has no recorded contexts."""
    contexts, context_count = composer.compute_context_direction(role, head, dependent)
    if not context_count:
        return None
    lexicon, head_vector, dependent_vector = composer.lexicon, composer.vectors[head], composer.vectors[dependent]
    literal = normalize_rows(composer.apply_gate(role, head_vector, dependent_vector))
    composer.add_substitutes(literal, 1, role, head, dependent, head_vector, dependent_vector)
    relative_frequency = lexicon.lemma_counts[dependent] / lexicon.token_count / TYPICAL_FREQUENCY
    return float(contexts @ literal) + DEPENDENT_FREQUENCY_WEIGHT * math.log(relative_frequency)


def score_collocations(composer: PhraseComposer, role: int, min_count: int) -> list[ScoredPhrase]:
    """Score a role's phrases that occur `min_count` times and more often than by chance. Names are left out."""
    lexicon, statistics = composer.lexicon, composer.lexicon.statistics
    phrases = statistics.find_role(role)
    counts = statistics.counts[phrases]
    _, heads, dependents = split_keys(statistics.keys[phrases])
    expected_counts = lexicon.lemma_counts[heads] * lexicon.lemma_counts[dependents] / lexicon.token_count
    classes = lexicon.lemma_classes
    is_open_class = (classes[:, OPEN_CLASSES].sum(axis=1) > 0.5) | ~classes.any(axis=1)
    is_selected = (counts >= min_count) & is_open_class[heads] & is_open_class[dependents]
    ratios = counts / expected_counts
    if is_selected.any():  # a small vocabulary allows no high ratios
        is_selected &= ratios >= min(math.exp(MIN_IDIOM_PMI), np.median(ratios))
    results = []
    for head, dependent in zip(heads[is_selected].tolist(), dependents[is_selected].tolist(), strict=True):
        score = score_pair(composer, role, head, dependent)
        if score is not None:
            results.append(ScoredPhrase(score, role, head, dependent))
    return results
