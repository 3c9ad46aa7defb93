"""The tasks on a model's grammatical queries: paraphrases, selectional preferences and compositionality."""

from collections import defaultdict

import numpy as np

from worel.evaluation import statistics
from worel.evaluation.datasets import COMPOUNDS, PREFERENCES, REPLACEMENTS, RatedArc, RatedCompound, Replacement
from worel.evaluation.embedder import UNKNOWN_ROW, Embedder, Model
from worel.evaluation.phrases import PartResult, average_results
from worel.evaluation.results import Report, Score
from worel.evaluation.schema import Dataset
from worel.evaluation.table_reader import File, Table

PARAPHRASE_CUTOFF = 100


def paraphrases(
    model: Model, file: File, *, added: bool = False, case_sensitive: bool = False, encoding: str = "utf-8"
) -> Report:
    """Score the answers of `most_similar_phrase`, with its filters and ranking, against one-word paraphrases.

    Args:
        model: A worel model, a gensim model or `KeyedVectors`. Without `most_similar_phrase`, the answers are the
            words nearest to the sum of the two word vectors.
        file: The path or URL of phrases with their roles and accepted words, as for `phrase_replacements`.
        added: Whether to take the words nearest to the sum, whatever the model.
        case_sensitive: Whether words that differ in case are different words.
        encoding: The text encoding of the file.

    Returns:
        The mean reciprocal rank of the first accepted word among 100 answers.

    Raises:
        ValueError: The file is invalid, or the vocabulary covers none of the phrases.
        KeyError: The model lacks a role in the file.
    """
    embedder = Embedder(model, added=added, case_sensitive=case_sensitive)
    dataset = REPLACEMENTS.read_dataset(Table(file, encoding))
    return embedder.check_coverage(score_paraphrases(embedder, dataset), dataset)


def selectional_preferences(
    model: Model, file: File, *, added: bool = False, case_sensitive: bool = False, encoding: str = "utf-8"
) -> Report:
    """Compute Spearman's correlation between `plausibility` and the ratings of a head with a dependent.

    Args:
        model: A worel model, a gensim model or `KeyedVectors`. Without `plausibility`, the two words' cosine is used.
        file: The path or URL of rows with a role, a head, a dependent and a rating.
        added: Whether to use the cosine, whatever the model.
        case_sensitive: Whether words that differ in case are different words.
        encoding: The text encoding of the file.

    Returns:
        One score per role, and their average.

    Raises:
        ValueError: The file is invalid, or the vocabulary covers none of its pairs.
        KeyError: The model lacks a role in the file.
    """
    embedder = Embedder(model, added=added, case_sensitive=case_sensitive)
    dataset = PREFERENCES.read_dataset(Table(file, encoding))
    return embedder.check_coverage(score_preferences(embedder, dataset), dataset)


def compositionality(model: Model, file: File, *, case_sensitive: bool = False, encoding: str = "utf-8") -> Report:
    """Compute Spearman's correlation between `score_compositionality` and the ratings of two-word phrases.

    Args:
        model: A `WoRel`. A phrase that its corpus lacks counts as not covered.
        file: The path or URL of rated phrases.
        case_sensitive: Whether words that differ in case are different words.
        encoding: The text encoding of the file.

    Returns:
        One score.

    Raises:
        ValueError: The file is invalid, the model has no `score_compositionality`, or it covers no phrase.
    """
    embedder = Embedder(model, case_sensitive=case_sensitive)
    dataset = COMPOUNDS.read_dataset(Table(file, encoding, min_column_count=2))
    return embedder.check_coverage(score_compounds(embedder, dataset), dataset)


def score_paraphrases(embedder: Embedder, dataset: Dataset[Replacement]) -> Report:
    """Implement `paraphrases`, without the coverage check."""
    reciprocal_ranks = []
    for item in dataset.items:
        accepted_rows = {embedder.find_row(word) for word in item.accepted} - {UNKNOWN_ROW}
        if accepted_rows and embedder.has_words(item.words):
            answers = embedder.find_paraphrases(item.words, item.role, item.head, PARAPHRASE_CUTOFF)
            ranks = (rank for rank, word in enumerate(answers, 1) if embedder.find_row(word) in accepted_rows)
            reciprocal_ranks.append(1 / next(ranks, np.inf))
    estimate = statistics.estimate_mean_fraction(reciprocal_ranks)
    metric, counts = f"MRR of {PARAPHRASE_CUTOFF} answers", (len(reciprocal_ranks), len(dataset.items))
    return Report((Score(dataset.name, "all", metric, embedder.paraphrase_label, *estimate, *counts),))


def score_preferences(embedder: Embedder, dataset: Dataset[RatedArc]) -> Report:
    """Implement `selectional_preferences`, without the coverage check."""
    arcs_by_role = defaultdict(list)
    for arc in dataset.items:
        arcs_by_role[arc.role].append(arc)
    results = []
    for role, arcs in sorted(arcs_by_role.items()):
        covered = [arc for arc in arcs if embedder.has_words((arc.head, arc.dependent))]
        values = [embedder.compute_plausibility(role, arc.head, arc.dependent) for arc in covered]
        estimate = statistics.estimate_spearman(np.array(values), [arc.rating for arc in covered])
        results.append(PartResult(role, estimate, len(covered), len(arcs)))
    if len(results) > 1:
        results.append(average_results(results))
    label = embedder.plausibility_label
    return Report(
        tuple(Score(dataset.name, part, "Spearman", label, *estimate, *counts) for part, estimate, *counts in results)
    )


def score_compounds(embedder: Embedder, dataset: Dataset[RatedCompound]) -> Report:
    """Implement `compositionality`, without the coverage check."""
    values, ratings = [], []
    for words, rating in dataset.items:
        value = embedder.compute_compositionality(words)
        if value is not None:
            values.append(value)
            ratings.append(rating)
    estimate = statistics.estimate_spearman(np.array(values), ratings)
    return Report((Score(dataset.name, "all", "Spearman", "composed", *estimate, len(values), len(dataset.items)),))
