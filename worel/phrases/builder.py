"""Assembles a `PhraseIndex` from counted phrases and a copy of a model's vectors."""

from typing import NamedTuple

import numpy as np
from gensim.models import KeyedVectors

from worel.corpus.encoded import EncodedCorpus
from worel.corpus.lemma_counts import LemmaCounts
from worel.phrases.codec import PhraseCodec
from worel.phrases.gating import apply_codec_gate
from worel.phrases.index import PhraseIndex
from worel.phrases.store import IndexVocabulary, PhraseStore
from worel.phrases.table import PhraseTable
from worel.validation import check_integer
from worel.vectors.composition import SlotComposition
from worel.vectors.keyed_vectors import check_keyed_vectors
from worel.vectors.word_lookup import WordLookup


class CountedPhrases(NamedTuple):
    """A corpus's phrases. Each row of `ids` is a relation id, and then a word row per slot."""

    ids: np.ndarray
    counts: np.ndarray
    is_head_last: np.ndarray


def check_request(wv: KeyedVectors, min_count: int) -> int:
    """Raise an error before the corpus is read if no index can be built, and return `min_count` as an int."""
    min_count = check_integer("min_count", min_count, 1, 2**62)
    if not len(wv):
        raise RuntimeError("there is no vocabulary yet: train the model before phrase_index")
    check_keyed_vectors(wv, wv.vector_size)
    if not np.isfinite(wv.vectors).all():
        raise ValueError("wv holds NaN or infinite values, and cannot be searched")
    return min_count


def create_vocabulary(
    wv: KeyedVectors, lookup: WordLookup, corpus: EncodedCorpus, word_rows: np.ndarray, texts: list[str]
) -> IndexVocabulary:
    """Return the keys of `wv` with their `texts`, and their lemmas in `corpus`, whose entries have `word_rows`."""
    lemmas = LemmaCounts.count(corpus, word_rows).select_lemma_rows(lookup.corpus_index, len(wv))
    lemmas = lemmas[
        [wv.key_to_index.get(text, row) for row, text in enumerate(texts)]
    ]  # "rain/VERB" has that of "rain"
    return IndexVocabulary(list(wv.index_to_key), texts, lemmas.astype(np.int32), lookup.min_count, lookup.lowercase)


def create_index(
    codec: PhraseCodec,
    vocabulary: IndexVocabulary,
    vectors: np.ndarray,
    composition: SlotComposition,
    phrases: CountedPhrases,
    workers: int,
) -> PhraseIndex:
    """Return an index that no longer depends on the model."""
    if not len(phrases.counts):
        raise ValueError(
            "no phrase of the model's words and roles occurs often enough in this corpus. Lower min_count, "
            "or read the corpus with the field= and lowercase= that the model was trained with"
        )
    table = PhraseTable(
        np.array(vectors, np.float32, order="C"),
        apply_codec_gate(codec, SlotComposition(np.array(composition.weights, np.float32), composition.has_tanh)),
        phrases.ids[:, 0].astype(np.int16),
        phrases.ids[:, 1:].astype(np.int32),
    )
    norms = table.compute_linear_norms(workers)
    return PhraseIndex(PhraseStore(codec, vocabulary, table, phrases.counts, phrases.is_head_last, norms))
