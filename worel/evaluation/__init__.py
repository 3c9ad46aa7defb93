"""Evaluation of any `KeyedVectors` or worel model on public datasets; see docs/evaluation.md."""

from worel.evaluation.dispatch import evaluate
from worel.evaluation.grammar import compositionality, paraphrases, selectional_preferences
from worel.evaluation.phrases import phrase_replacements, phrase_similarity
from worel.evaluation.results import Report, Score
from worel.evaluation.sentences import relative_clauses, sentence_similarity
from worel.evaluation.words import analogies, word_similarity

__all__ = [
    "Report",
    "Score",
    "analogies",
    "compositionality",
    "evaluate",
    "paraphrases",
    "phrase_replacements",
    "phrase_similarity",
    "relative_clauses",
    "selectional_preferences",
    "sentence_similarity",
    "word_similarity",
]
