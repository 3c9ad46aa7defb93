"""Extracts and counts a corpus's phrases, and samples the words around each."""

from collections.abc import Callable, Mapping

import numpy as np

from worel.corpus._corpus_view import CorpusView
from worel.corpus.encoded import TAG, EncodedCorpus
from worel.corpus.token_ranges import run_on_token_ranges
from worel.counting._hash_table import KeyTable
from worel.counting.key_counts import count_keys, select_most_frequent
from worel.relations import PARTICLE_LABELS, is_function_tag
from worel.skipgram._phrase_keys import ROW_BITS, extract_phrase_keys, sample_contexts

ROW_MASK = (1 << ROW_BITS) - 1
MIN_COUNT = 3  # rarer phrases are often parser errors, and do not improve composition
PHRASES_PER_WORD = 8
MIN_CAPACITY = 200_000
MAX_CONTEXTS = 48
CONTEXTS_PER_OCCURRENCE = 4  # about the number of words in a window that survive subsampling
SAMPLE = 1e-4
MIN_SUBSAMPLED_COUNT = 300  # in a small corpus, SAMPLE alone would leave no context at all

# From a range of tokens to the keys of its phrases, and whether each one's head comes last.
KeyExtractor = Callable[[int, int], tuple[np.ndarray, np.ndarray]]


def create_key_extractor(
    corpus: EncodedCorpus,
    word_rows: np.ndarray,
    role_index: Mapping[str, int],
    vocab_size: int,
    *,
    includes_function_words: bool = False,
) -> KeyExtractor:
    """Return an extractor for the phrases whose role is in `role_index`.

    Args:
        corpus: The corpus.
        word_rows: The row of each of its entries, or -1.
        role_index: The row of each role to extract.
        vocab_size: The number of word rows.
        includes_function_words: Whether to keep phrases with a function word or punctuation. A verb's particle is
            always kept.
    """
    role_rows = np.array([role_index.get(role, -1) for role in corpus.roles])
    is_particle = np.array([role in PARTICLE_LABELS for role in corpus.roles])
    content_rows = word_rows if includes_function_words else np.where(mark_function_words(corpus), -1, word_rows)
    views = [
        CorpusView(corpus.tokens, rows, np.where(is_selected, role_rows, -1), vocab_size, role_rows.max() + 1)
        for rows, is_selected in ((content_rows, ~is_particle), (word_rows, is_particle))
        if is_selected.any()
    ]

    def extract_keys(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        keys, is_head_last = zip(*(extract_phrase_keys(view, start, stop) for view in views), strict=True)
        return np.concatenate(keys), np.concatenate(is_head_last)

    return extract_keys


def mark_function_words(corpus: EncodedCorpus) -> np.ndarray:
    """Return, for each entry, whether it is tagged as a function word or has no letter or digit."""
    tags, tag_of_entry = corpus.get_column(TAG)
    words, word_of_entry = corpus.words
    has_function_tag = np.array([is_function_tag(tag) for tag in tags])
    is_symbol = np.array([not (word[:1].isalnum() or any(map(str.isalnum, word))) for word in words])
    return has_function_tag[tag_of_entry] | is_symbol[word_of_entry]


def collect_phrases(
    view: CorpusView, extract_keys: KeyExtractor, word_counts: np.ndarray, workers: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the `keys`, `counts`, `starts` and `contexts` of a `PhraseStatistics`."""
    keys, counts = count_keys(
        lambda start, stop: extract_keys(start, stop)[0],
        view.tokens,
        vocab_size=view.word_count,
        min_count=MIN_COUNT,
        workers=workers,
    )
    retained = select_most_frequent(keys, counts, max(PHRASES_PER_WORD * view.word_count, MIN_CAPACITY))
    keys, capacities = keys[retained], np.minimum(CONTEXTS_PER_OCCURRENCE * counts[retained], MAX_CONTEXTS)

    reservoirs = np.zeros((len(keys), 4), np.int64)  # the kernel's ReservoirState
    phrase_counts, seen_counts, starts, ends = reservoirs.T
    ends[:] = np.cumsum(capacities)
    starts[:] = ends - capacities
    contexts = np.full(capacities.sum(), -1, np.int32)
    threshold = max(SAMPLE * word_counts.sum(), MIN_SUBSAMPLED_COUNT)
    keep_probabilities = np.minimum(threshold / word_counts, 1).astype(np.float32)
    key_table = KeyTable(keys)
    run_on_token_ranges(
        lambda start, stop: sample_contexts(view, start, stop, key_table, keep_probabilities, reservoirs, contexts),
        view.tokens,
        workers,
    )
    compact_starts = np.append(0, np.cumsum(np.minimum(seen_counts, capacities)))
    return keys, phrase_counts.copy(), compact_starts, contexts[contexts >= 0]


def join_keys(role: np.ndarray | int, head: np.ndarray | int, dependent: np.ndarray | int) -> np.ndarray:
    """Return the keys of the phrases with these rows."""
    return (np.asarray(role, np.int64) << ROW_BITS | head) << ROW_BITS | dependent


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows of the role, the head and the dependent."""
    return keys >> 2 * ROW_BITS, keys >> ROW_BITS & ROW_MASK, keys & ROW_MASK
