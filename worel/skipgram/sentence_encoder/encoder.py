"""Feeds sentences, a batch at a time, to the kernel that composes their trees."""

import re
from array import array
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain, compress

import numpy as np

from worel.corpus._token_buffer import FIRST_FLAG, TokenBuffer
from worel.corpus.batches import read_item_batches
from worel.corpus.file_corpus import is_file_corpus
from worel.corpus.objects import Corpus, SentenceLike
from worel.corpus.unparsed import UNPARSED_ROLE, TextAnalyzer
from worel.models.snapshot import Snapshot
from worel.normalization import normalize_words
from worel.relations import check_label_scheme
from worel.skipgram.queries.service import create_lexicon
from worel.skipgram.sentence_encoder.weights import (
    BLANK_ROW,
    UNKNOWN_ROW,
    Composer,
    CorpusStatistics,
    EncoderConfig,
    compute_dependent_weights,
    compute_hash_embeddings,
    get_clause_function,
)
from worel.skipgram.structure import SkipGramStructure
from worel.utils.threads import map_ordered
from worel.vectors.geometry import compute_norms

MAX_NGRAM_WORD_FREQUENCY = 8  # an n-gram in more words says little about an unknown word, and is slow to use
MAX_WORKERS = 8  # one thread reads, and could not feed more
DIGIT = re.compile(r"\d")

EncodedBatch = tuple[np.ndarray, np.ndarray]  # the items' vectors, and each token's contribution


class SentenceEncoder:
    """Serves one call of `WoRel.encode`.

    Args:
        snapshot: The model's state.
        field: The model's `field`.
        analyzer: Reads strings and token lists.
        workers: The number of threads that compose.
        config: The constants of the composition.
    """

    def __init__(
        self,
        snapshot: Snapshot[SkipGramStructure],
        field: str | None,
        analyzer: TextAnalyzer,
        workers: int,
        config: EncoderConfig,
    ) -> None:
        if not len(snapshot.wv.vectors):
            raise RuntimeError("there are no word vectors yet: train the model before encoding with it")
        self._snapshot, self._field, self._config = snapshot, field, config
        self._analyzer = analyzer
        self._workers = min(workers, MAX_WORKERS)
        self._vectors = np.ascontiguousarray(snapshot.wv.vectors, np.float32)
        self._statistics = snapshot.get_cached(_compute_statistics, config.uses_lemmas, config.uses_classes)
        self._composer = Composer(self._vectors, config.rotation_angle, config.redundancy_exponent)
        self._buffer = TokenBuffer()
        # For each entry of the buffer: its word's row, and whether it gets a hash embedding.
        self._entry_rows, self._is_entry_hashed = array("i"), array("b")
        self._hashed_words: dict[int, str] = {}
        # For each role of the buffer.
        self._role_names: list[str] = []
        self._role_weights: list[float] = []
        self._clause_functions: list[int] = []

    def encode(self, sentences: Corpus) -> np.ndarray:
        """Return one row per item of `sentences`."""
        rows = chain.from_iterable(self.encode_batches(sentences))
        return np.fromiter(rows, np.dtype((np.float32, self._vectors.shape[1:])))

    def encode_batches(self, sentences: Corpus) -> Iterator[np.ndarray]:
        """Yield the rows of `encode` in batches."""
        return (vectors for vectors, _ in map_ordered(self._create_jobs(sentences), self._workers))

    def compute_word_shares(self, sentence: SentenceLike) -> np.ndarray:
        """Return each token's contribution to the sentence's vector, as a fraction."""
        (job,) = self._create_jobs([sentence])
        _, contributions = job()
        shares = contributions.astype(np.float64) if contributions.any() else np.ones(len(contributions))
        return shares / shares.sum()

    # On the calling thread

    def _create_jobs(self, sentences: Corpus) -> Iterator[Callable[[], EncodedBatch]]:
        lowercase = self._snapshot.lookup.lowercase or (is_file_corpus(sentences) and sentences.lowercase)
        field = self._field or (sentences.field if is_file_corpus(sentences) else None)
        for tokens, item_ends in read_item_batches(sentences, self._buffer, self._field, self._analyzer):
            if not len(item_ends):
                continue
            self._look_up_new_entries(lowercase, field == "lemma")
            if self._look_up_new_roles():
                self._check_roles(tokens)
            rows = np.asarray(self._entry_rows)[tokens["entry"]]
            hashed_indices = np.asarray(self._is_entry_hashed)[tokens["entry"]].nonzero()[0]
            if len(hashed_indices) and UNKNOWN_ROW in rows:
                _ = self._snapshot.subwords  # built once here, and not by each worker
            role_arrays = np.array(self._role_weights, np.float32), np.array(self._clause_functions, np.int8)
            yield partial(self._compose_batch, tokens, item_ends, rows, hashed_indices, role_arrays)

    def _look_up_new_entries(self, lowercase: bool, uses_lemmas: bool) -> None:
        first_entry, lookup = len(self._entry_rows), self._snapshot.lookup
        new_entries = np.arange(first_entry, len(self._buffer.entries))
        words = self._buffer.entries.get_strings(new_entries)
        if uses_lemmas:
            words = [self._buffer.entries.get_fields(entry)[1] or word for entry, word in enumerate(words, first_entry)]
        words = normalize_words(words, lowercase)
        find_row = lookup.corpus_index.get
        rows = [find_row(word, UNKNOWN_ROW) if word.strip() else BLANK_ROW for word in words]
        is_number = self._statistics.is_number[rows].tolist()
        is_hashed = [
            row < 0 or is_number_word or bool(DIGIT.search(word))
            for word, row, is_number_word in zip(words, rows, is_number, strict=True)
        ]
        self._entry_rows.extend(rows)
        self._is_entry_hashed.extend(is_hashed)
        self._hashed_words.update(compress(enumerate(words, first_entry), is_hashed))

    def _look_up_new_roles(self) -> bool:
        """Return whether any role that has been read so far is unknown to the model."""
        roles = self._snapshot.structure.roles
        labels = self._buffer.roles.get_strings(np.arange(len(self._role_names), len(self._buffer.roles)))
        self._role_names += labels
        self._role_weights += [
            weight**self._config.gate_exponent for weight in compute_dependent_weights(roles, labels)
        ]
        self._clause_functions += map(get_clause_function, labels)
        return any(label not in roles.index and label not in ("root", UNPARSED_ROLE) for label in self._role_names)

    def _check_roles(self, tokens: np.ndarray) -> None:
        role_ids = tokens["role"][tokens["head"] > 0] % FIRST_FLAG
        counts = np.bincount(role_ids, minlength=len(self._role_names)).tolist()
        check_label_scheme(dict(zip(self._role_names, counts, strict=True)), self._snapshot.structure.roles.names)

    # On the workers

    def _compose_batch(
        self,
        tokens: np.ndarray,
        item_ends: np.ndarray,
        rows: np.ndarray,
        hashed_indices: np.ndarray,
        role_arrays: tuple[np.ndarray, np.ndarray],
    ) -> EncodedBatch:
        extra_rows, extra_vectors = np.full(len(tokens), -1, np.int32), self._vectors[:0]
        if len(hashed_indices):
            entries, first_indices, extra_rows[hashed_indices] = np.unique(
                tokens["entry"][hashed_indices], return_index=True, return_inverse=True
            )
            words = [self._hashed_words[entry] for entry in entries.tolist()]
            extra_vectors = self._compute_hashed_vectors(words, rows[hashed_indices[first_indices]])
        lemmas, weights = self._statistics.lemmas[rows], self._statistics.weights[rows]
        return self._composer.compose(tokens, item_ends, lemmas, weights, extra_rows, extra_vectors, *role_arrays)

    def _compute_hashed_vectors(self, words: list[str], rows: np.ndarray) -> np.ndarray:
        """Each is computed once per batch and then discarded, so that memory stays constant."""
        vectors = self._vectors[self._statistics.lemmas[rows]]
        unknown_indices = np.flatnonzero(rows == UNKNOWN_ROW)
        if len(unknown_indices):
            unknown_words = [words[index] for index in unknown_indices.tolist()]
            subwords = self._snapshot.subwords
            vectors[unknown_indices] = subwords.infer_vectors(unknown_words, self._vectors, MAX_NGRAM_WORD_FREQUENCY)
        # Trained vectors cannot tell 1984 from 1985, or one unknown name from another.
        return vectors + self._hash_embedding_norm * compute_hash_embeddings(words, vectors.shape[1])

    @cached_property
    def _hash_embedding_norm(self) -> float:
        typical_norm = float(compute_norms(self._vectors[self._statistics.frequent_rows]).mean())
        return self._config.hash_embedding_norm * typical_norm


def _compute_statistics(
    snapshot: Snapshot[SkipGramStructure], uses_lemmas: bool, uses_classes: bool
) -> CorpusStatistics:
    return CorpusStatistics(snapshot.get_cached(create_lexicon), uses_lemmas, uses_classes)
