"""Training in several steps: where new words start, how fast known words still learn, and warm starts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from gensim.models import KeyedVectors
from scipy.sparse import csr_array

from worel.corpus.lemma_counts import hash_words
from worel.utils.threads import limit_blas_threads
from worel.vectors.keyed_vectors import invalidate_norms, make_vectors_writable
from worel.vectors.search import select_top_k
from worel.vectors.subword_index import SubwordIndex
from worel.vectors.warm_start import InputTransform
from worel.vectors.word_tables import WordTables

MIN_WARM_START_FRACTION = 0.1  # of the vocabulary, weighted by the square root of the counts
SUPPLIED_TOKEN_COUNT = 1e8  # supplied vectors are taken to come from a corpus of this size
MAX_FITTED_ROWS = 30_000
MEAN_SAMPLE_SIZE = 200  # the mean of this many established words is the start of a word with no known n-gram
COHORT_PRIOR_SIZE = 20  # shrinks the mean of a few new words, which is mostly their own meaning
MAX_REMEMBERED_CORPORA = 10_000


@dataclass(frozen=True, eq=False)
class CorpusExposure:
    """How much of each word's training data the current corpus is.

    Attributes:
        counts: Each word's count in the corpus.
        tables: The model's tables before the corpus is recorded.
        digests: Those of the corpora that the model has been trained on.
    """

    counts: np.ndarray
    tables: WordTables
    digests: tuple[str, ...]

    @cached_property
    def digest(self) -> str:
        """Identifies the corpus, whatever the order of its sentences and whichever other words the vocabulary has."""
        rows, keys = np.flatnonzero(self.counts), self.tables.keys
        hashes = hash_words(keys[row] for row in rows.tolist()).view(np.uint64)
        return f"{int(hashes @ self.counts[rows].astype(np.uint64)):016x}"

    @property
    def is_new(self) -> bool:
        return self.digest not in self.digests

    @cached_property
    def total_counts(self) -> np.ndarray:
        """Each word's count in all training data, where a corpus that is trained on again counts once."""
        trained_counts = self.tables.trained_counts
        return trained_counts + self.counts if self.is_new else np.maximum(trained_counts, self.counts)

    def compute_rate_factors(self) -> np.ndarray:
        """Return each word's factor on the learning rate. It is 1 for a word that only this corpus has trained."""
        fractions = self.counts.clip(1) / self.total_counts.clip(1)
        return np.sqrt(fractions, dtype=np.float32)

    def compute_supplied_factors(self) -> np.ndarray:
        """Return a further factor for each input vector, so that a small corpus cannot undo a warm start."""
        if self.tables.input_transform is None:
            return np.ones(len(self.counts), np.float32)
        token_count = self.total_counts.sum()
        factor = (token_count / (token_count + SUPPLIED_TOKEN_COUNT)) ** 0.5
        return np.where(self.tables.is_supplied, factor, 1).astype(np.float32)

    @property
    def corpus_fraction(self) -> float:
        """The fraction of all training data that this corpus is."""
        return float(self.counts.sum() / max(self.total_counts.sum(), 1))

    def assign_cohorts(self) -> np.ndarray:
        """Return each word's cohort: the number of the smaller, later corpus that first trained it, or else 0."""
        cohorts = self.tables.cohorts
        if self.corpus_fraction >= 0.5:
            return cohorts
        is_first_trained = (self.tables.trained_counts == 0) & (self.counts > 0)
        return np.where(is_first_trained, np.int32(len(self.digests) + 1), cohorts)

    def list_digests(self) -> tuple[str, ...]:
        """Return `digests` with that of this corpus."""
        return (*self.digests, self.digest)[-MAX_REMEMBERED_CORPORA:] if self.is_new else self.digests


def centre_cohorts(vectors: np.ndarray, cohorts: np.ndarray) -> None:
    """Subtract each later cohort's mean from its `vectors`, in place.

    The words that only one corpus has share that corpus's style, which would make them each other's neighbours.
    """
    rows = np.flatnonzero(cohorts)
    _, indices, sizes = np.unique(cohorts[rows], return_inverse=True, return_counts=True)
    weights = (1 / (sizes[indices] + COHORT_PRIOR_SIZE)).astype(np.float32)
    means = csr_array((weights, (indices, rows)), (len(sizes), len(vectors))) @ vectors
    vectors[rows] -= means[indices]


def initialize_new_rows(wv: KeyedVectors, tables: WordTables, is_new: np.ndarray) -> WordTables:
    """Start the rows `is_new` of `wv` and `tables` among the established words, in place.

    A random start would lack the direction that all trained vectors share, and so set the new words apart.
    """
    established_rows = np.flatnonzero(((tables.trained_counts > 0) | tables.is_supplied) & ~is_new)
    new_rows = np.flatnonzero(is_new)
    if not (len(established_rows) and len(new_rows)):
        return tables.record_checksums(wv, new_rows)
    keys = [str(key) for key in wv.index_to_key]
    subwords = SubwordIndex([keys[row] for row in established_rows])
    new_keys = [keys[row] for row in new_rows]
    # A few short n-grams may match by accident, so spelling counts only as far as the word is covered.
    by_spelling = csr_array(
        subwords.compute_mixing_matrix(new_keys) * subwords.compute_coverage(new_keys)[:, None] ** 2
    )
    # The rest of each word's weight goes to the mean of an even sample of the established words.
    sample = np.unique(np.linspace(0, len(established_rows) - 1, MEAN_SAMPLE_SIZE).astype(int))
    mean = csr_array((np.full(len(sample), 1 / len(sample)), sample, [0, len(sample)]), (1, len(established_rows)))
    weights = csr_array(by_spelling + csr_array(1 - by_spelling.sum(axis=1)[:, None]) @ mean)
    columns = established_rows[weights.indices]
    weights = csr_array((weights.data.astype(np.float32), columns, weights.indptr), (len(new_rows), len(wv)))
    noise = wv.vectors[new_rows]  # keeps words with the same n-grams distinct
    tables = tables.fill_new_rows(wv, new_rows, weights)
    wv.vectors[new_rows] += noise if tables.input_transform is None else noise / tables.input_transform.scale
    return tables.record_checksums(wv, new_rows)


def is_warm_start(tables: WordTables, is_supplied: np.ndarray) -> bool:
    """Return whether so many vectors are supplied that the others must be trained in their space."""
    # A word that the user has added to `wv` has no count, so no number of them can reset a trained model.
    weights = np.sqrt(tables.counts.clip(0)) if (tables.counts > 0).any() else None
    return bool(np.average(is_supplied, weights=weights) > MIN_WARM_START_FRACTION)


def start_from_supplied(wv: KeyedVectors, tables: WordTables, random_vectors: np.ndarray) -> WordTables:
    """Return untrained tables around the supplied rows of `wv`. Its other rows are reset, in place."""
    is_supplied, vectors = tables.is_supplied, make_vectors_writable(wv)
    if not np.isfinite(vectors[is_supplied]).all():
        raise ValueError("the supplied vectors hold NaN or infinite values")
    rows = select_top_k(np.where(is_supplied, tables.counts, -1), min(MAX_FITTED_ROWS, int(is_supplied.sum())))
    weights = np.sqrt(tables.counts[rows].clip(1))
    with limit_blas_threads():
        transform = InputTransform.fit(vectors[rows].astype(np.float64), weights)
    attributes = {name: values for name, values in tables.attributes.items() if name == "tag"}
    tables = replace(tables, offset=None, withheld=None, attributes=attributes, input_transform=transform)
    tables = tables.with_attributes(is_supplied=is_supplied).with_output_vectors(np.zeros_like(vectors))
    vectors[~is_supplied] = random_vectors[~is_supplied]
    tables = initialize_new_rows(wv, tables, ~is_supplied)
    invalidate_norms(wv)
    # Opposed to the common component, the output vectors start by giving every pair a low score.
    common_component = transform.apply(np.average(vectors[rows], axis=0, weights=weights).astype(np.float32))
    return tables.with_output_vectors(np.tile(-common_component, (len(wv), 1))).record_checksums(wv)
