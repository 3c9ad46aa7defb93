"""The tasks on dependency trees: relative clauses and sentence similarity."""

import numpy as np

from worel.evaluation import statistics
from worel.evaluation.datasets import DEFINITIONS, Definition
from worel.evaluation.embedder import Embedder, Model
from worel.evaluation.ranking import compute_ranks
from worel.evaluation.results import Report, Score
from worel.evaluation.schema import Dataset
from worel.evaluation.sentence_datasets import SentencePair, read_sentence_pairs
from worel.evaluation.table_reader import File, Table
from worel.vectors.geometry import compute_cosines, normalize_rows


def relative_clauses(
    model: Model, file: File, *, added: bool = False, case_sensitive: bool = False, encoding: str = "utf-8"
) -> Report:
    """Rank all relative clauses by cosine to each term, and score the ranks of the clauses that define it.

    Args:
        model: A worel model, a gensim model or `KeyedVectors`.
        file: The path or URL of a file in RELPRON's format.
        added: Whether to sum word vectors instead of using the model's composition.
        case_sensitive: Whether words that differ in case are different words.
        encoding: The text encoding of the file.

    Returns:
        The mean average precision over the terms.

    Raises:
        ValueError: The file is invalid, or the vocabulary covers none of its clauses.
    """
    embedder = Embedder(model, added=added, case_sensitive=case_sensitive)
    dataset = DEFINITIONS.read_dataset(Table(file, encoding))
    return embedder.check_coverage(score_definitions(embedder, dataset), dataset)


def sentence_similarity(
    model: Model, file: File, *, added: bool = False, case_sensitive: bool = False, encoding: str = "utf-8"
) -> Report:
    """Compute Spearman's correlation between the cosines of sentence pairs and their ratings.

    No pair is skipped. A pair with a zero vector has a cosine of 0, and counts as not covered.

    Args:
        model: A worel model, a gensim model or `KeyedVectors`. A model trained on lemmas gets the LEMMA column.
        file: The path or URL of CoNLL-U with two sentences per pair, each under a `# score =` comment.
        added: Whether to sum word vectors instead of using the model's composition.
        case_sensitive: Whether words that differ in case are different words.
        encoding: The text encoding of the file.

    Returns:
        One score.

    Raises:
        ValueError: The file is invalid, or the vocabulary covers none of its pairs.
    """
    embedder = Embedder(model, added=added, case_sensitive=case_sensitive)
    dataset = read_sentence_pairs(file, encoding, embedder.field)
    return embedder.check_coverage(score_sentence_pairs(embedder, dataset), dataset)


def score_definitions(embedder: Embedder, dataset: Dataset[Definition]) -> Report:
    """Implement `relative_clauses`, without the coverage check."""
    covered = [item for item in dataset.items if embedder.has_words((item.term, item.noun, item.verb, item.argument))]
    average_precisions = []
    if covered:
        clause_vectors = normalize_rows(embedder.embed_clauses(covered))
        term_rows = np.array([embedder.find_row(item.term) for item in covered])
        for term_row in np.unique(term_rows):
            similarities = clause_vectors @ embedder.wv.vectors[term_row]
            relevant = similarities[term_rows == term_row]
            precisions = compute_ranks(relevant, relevant) / compute_ranks(similarities, relevant)
            average_precisions.append(float(np.mean(precisions)))
    estimate = statistics.estimate_mean_fraction(average_precisions)
    score = Score(dataset.name, "all", "MAP", embedder.clause_label, *estimate, len(covered), len(dataset.items))
    return Report((score,))


def score_sentence_pairs(embedder: Embedder, dataset: Dataset[SentencePair]) -> Report:
    """Implement `sentence_similarity`, without the coverage check."""
    pairs = dataset.items
    vectors = embedder.embed_sentences([sentence for pair in pairs for sentence in (pair.first, pair.second)])
    first_vectors, second_vectors = vectors[::2], vectors[1::2]
    similarities = compute_cosines(first_vectors, second_vectors)
    estimate = statistics.estimate_spearman(similarities, [pair.rating for pair in pairs])
    covered_count = int(np.count_nonzero(first_vectors.any(axis=1) & second_vectors.any(axis=1)))
    score = Score(dataset.name, "all", "Spearman", embedder.sentence_label, *estimate, covered_count, len(pairs))
    return Report((score,))
