"""The tasks on phrases of two or three words: similarity and replacement."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from worel.evaluation import statistics
from worel.evaluation.datasets import (
    PHRASE_SCHEMAS,
    REPLACEMENTS,
    TRIPLE_TYPE,
    RatedPair,
    Replacement,
    Words,
    detect_schema,
)
from worel.evaluation.embedder import UNKNOWN_ROW, Embedder, Model
from worel.evaluation.ranking import DEFAULT_RESTRICT_VOCAB, rank_words
from worel.evaluation.results import Report, Score
from worel.evaluation.schema import Dataset
from worel.evaluation.table_reader import File, Table
from worel.validation import check_integer
from worel.vectors.geometry import compute_cosines

# For each phrase type, the role that joins its two words, and the index of the head.
PHRASE_STRUCTURES = {"AN": ("amod", 1), "NN": ("compound", 1), "VO": ("obj", 0)}


class PartResult(NamedTuple):
    part: str
    estimate: statistics.Estimate
    covered_count: int
    total_count: int


def phrase_similarity(
    model: Model, file: File, *, added: bool = False, case_sensitive: bool = False, encoding: str = "utf-8"
) -> Report:
    """Compute Spearman's correlation for pairs of two-word phrases or of subject-verb-object triples.

    Args:
        model: A worel model, a gensim model or `KeyedVectors`.
        file: The path or URL of rated phrase pairs.
        added: Whether to sum word vectors instead of using the model's composition.
        case_sensitive: Whether words that differ in case are different words.
        encoding: The text encoding of the file.

    Returns:
        For each phrase type and their average, the correlation with the single ratings and with the mean ratings.

    Raises:
        ValueError: The file is invalid, or the vocabulary covers none of its pairs.
        KeyError: The model lacks the role of a phrase type.
    """
    embedder = Embedder(model, added=added, case_sensitive=case_sensitive)
    table = Table(file, encoding)
    dataset = detect_schema(table, PHRASE_SCHEMAS).read_dataset(table)
    return embedder.check_coverage(score_phrase_pairs(embedder, dataset), dataset)


def phrase_replacements(
    model: Model,
    file: File,
    *,
    k: int = 10,
    restrict_vocab: int | None = DEFAULT_RESTRICT_VOCAB,
    added: bool = False,
    case_sensitive: bool = False,
    encoding: str = "utf-8",
) -> Report:
    """Rank the vocabulary by cosine to each phrase, and score the ranks of the words that can replace the phrase.

    Args:
        model: A worel model, a gensim model or `KeyedVectors`.
        file: The path or URL of phrases with their roles and accepted words.
        k: The cut-off for recall.
        restrict_vocab: How many of the most frequent words to rank, or None for all.
        added: Whether to sum word vectors instead of using the model's composition.
        case_sensitive: Whether words that differ in case are different words.
        encoding: The text encoding of the file.

    Returns:
        The mean reciprocal rank of the best accepted word, and the mean fraction of accepted words in the top `k`.

    Raises:
        ValueError: An option or the file is invalid, or the vocabulary covers none of the phrases.
        KeyError: The model lacks a role in the file.
    """
    k = check_integer("k", k, minimum=1)
    embedder = Embedder(model, added=added, case_sensitive=case_sensitive, restrict_vocab=restrict_vocab)
    dataset = REPLACEMENTS.read_dataset(Table(file, encoding))
    return embedder.check_coverage(score_replacements(embedder, dataset, k=k), dataset)


def score_phrase_pairs(embedder: Embedder, dataset: Dataset[RatedPair]) -> Report:
    """Implement `phrase_similarity`, without the coverage check."""
    single_results, mean_results = [], []
    for part, pair_ratings in sorted(_group_ratings(embedder, dataset.items).items()):
        covered = [(first, second) for first, second in sorted(pair_ratings) if embedder.has_words(first + second)]
        similarities = compute_cosines(
            [_embed_phrase(embedder, part, first) for first, _ in covered],
            [_embed_phrase(embedder, part, second) for _, second in covered],
        )
        rating_lists = [pair_ratings[pair] for pair in covered]
        single_estimate = statistics.estimate_grouped_spearman(similarities, rating_lists)
        mean_estimate = statistics.estimate_spearman(similarities, [np.mean(ratings) for ratings in rating_lists])
        single_results.append(PartResult(part, single_estimate, len(covered), len(pair_ratings)))
        mean_results.append(PartResult(part, mean_estimate, len(covered), len(pair_ratings)))

    scores = []
    for metric, results in (("Spearman, single ratings", single_results), ("Spearman, mean ratings", mean_results)):
        if len(results) > 1:
            results.append(average_results(results))
        for part, estimate, *counts in results:
            scores.append(Score(dataset.name, part, metric, embedder.phrase_label, *estimate, *counts))
    return Report(tuple(scores))


def score_replacements(embedder: Embedder, dataset: Dataset[Replacement], *, k: int) -> Report:
    """Implement `phrase_replacements`, without the coverage check."""
    queries, target_rows, excluded_rows = [], [], []
    for item in dataset.items:
        phrase_rows = [embedder.find_row(word) for word in item.words]
        accepted_rows = {embedder.find_row(word) for word in item.accepted} - {UNKNOWN_ROW, *phrase_rows}
        if accepted_rows and UNKNOWN_ROW not in phrase_rows:
            queries.append(embedder.embed_phrase(item.words, item.role, item.head))
            target_rows.append(sorted(accepted_rows))
            excluded_rows.append(phrase_rows)
    query_ranks = rank_words(
        embedder.wv.vectors, embedder.canonical_rows, np.array(queries), target_rows, excluded_rows
    )
    estimates = {
        "MRR": statistics.estimate_mean_fraction([1 / ranks.min() for ranks in query_ranks]),
        f"recall at {k}": statistics.estimate_mean_fraction([float(np.mean(ranks <= k)) for ranks in query_ranks]),
    }
    scores = (
        Score(dataset.name, "all", metric, embedder.phrase_label, *estimate, len(queries), len(dataset.items))
        for metric, estimate in estimates.items()
    )
    return Report(tuple(scores))


def _group_ratings(embedder: Embedder, pairs: Sequence[RatedPair]) -> dict[str, dict[tuple[Words, Words], list[float]]]:
    """Return the ratings of each distinct normalized pair, by phrase type."""
    distinct_phrases = {phrase for pair in pairs for phrase in (pair.first, pair.second)}
    normalized = {phrase: tuple(map(embedder.normalize_word, phrase)) for phrase in distinct_phrases}
    ratings: dict[str, dict[tuple[Words, Words], list[float]]] = defaultdict(lambda: defaultdict(list))
    for part, first, second, rating in pairs:
        ratings[part][normalized[first], normalized[second]].append(rating)
    return ratings


def _embed_phrase(embedder: Embedder, part: str, words: Words) -> np.ndarray:
    if part == TRIPLE_TYPE:
        return embedder.embed_triple(words)
    return embedder.embed_phrase(words, *PHRASE_STRUCTURES[part])


def average_results(results: Sequence[PartResult]) -> PartResult:
    """Return the part "average" for these parts."""
    _, estimates, covered_counts, total_counts = zip(*results, strict=True)
    return PartResult("average", statistics.average_estimates(estimates), sum(covered_counts), sum(total_counts))
