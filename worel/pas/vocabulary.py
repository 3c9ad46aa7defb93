"""The keys of `wv` for a corpus's tagged words, and each key's part of speech."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from worel.pas.categories import TAGS
from worel.pas.keys import split_key
from worel.pas.tagged_corpus import TaggedCorpus
from worel.vectors.word_tables import WordTables


def count_keys(
    tagged: TaggedCorpus, existing_tags: Mapping[str, str], min_tag_count: float, min_count: float
) -> dict[str, int]:
    """Return the keys that occur `min_count` times with their counts, the most frequent first.

    Args:
        tagged: The corpus.
        existing_tags: The model's keys so far, each with the part of speech that it keeps, or "".
        min_tag_count: The count that a word's rarer part of speech needs for a key of its own.
        min_count: Rarer keys are omitted.
    """
    counts = tagged.counts
    plain_tags, has_own_key = counts.argmax(axis=1), np.zeros(counts.shape, bool)
    for key, existing_tag in existing_tags.items():
        word, explicit_tag = split_key(key)
        if word in tagged.text_to_index and explicit_tag:
            has_own_key[tagged.text_to_index[word], TAGS.index(explicit_tag)] = True
        elif word in tagged.text_to_index and existing_tag:
            plain_tags[tagged.text_to_index[word]] = TAGS.index(existing_tag)
    has_own_key |= (counts >= min_tag_count) & (np.arange(len(TAGS)) != plain_tags[:, None])

    key_counts = np.column_stack([np.where(has_own_key, counts, 0), counts.sum(axis=1, where=~has_own_key)])
    suffixes = [*(f"/{tag}" for tag in TAGS), ""]
    word_ids, columns = np.nonzero(key_counts >= max(min_count, 1))
    totals: Counter[str] = Counter()  # summed, since a corpus may have the word "rain/VERB"
    for word_id, column, count in zip(
        word_ids.tolist(), columns.tolist(), key_counts[word_ids, columns].tolist(), strict=True
    ):
        totals[tagged.texts[word_id] + suffixes[column]] += count
    alphabetical = sorted(totals)  # breaks the ties
    return {key: totals[key] for key in sorted(alphabetical, key=totals.__getitem__, reverse=True)}


def map_words_to_rows(tagged: TaggedCorpus, index: Mapping[str, int]) -> np.ndarray:
    """Return the `rows` that `TaggedCorpus` takes: the row of the word's key for each tag, or else of its plain key."""
    plain_rows = np.array([index.get(text, -1) for text in tagged.texts], np.int64)
    rows = np.repeat(plain_rows[:, None], len(TAGS), axis=1)
    for key in [key for key in index if "/" in str(key)]:
        word, tag = split_key(key)
        if tag and word in tagged.text_to_index:
            rows[tagged.text_to_index[word], TAGS.index(tag)] = index[key]
    return rows


def count_tags(tagged: TaggedCorpus, rows: np.ndarray, vocab_size: int) -> np.ndarray:
    """Return how often the corpus has each row with each of TAGS, as an array of shape (words, tags)."""
    columns = zip(rows.T, tagged.counts.T, strict=True)
    return np.column_stack([np.bincount(tag_rows + 1, counts, vocab_size + 1)[1:] for tag_rows, counts in columns])


def get_tag_ids(tables: WordTables) -> np.ndarray:
    """Return each row's index in TAGS plus 1, or 0 if no corpus has had the word."""
    return np.asarray(tables.attributes.get("tag", np.zeros(len(tables.keys))), np.uint8)


def get_tag_names(tables: WordTables) -> list[str]:
    """Return each row's part of speech, which is empty if no corpus has had the word."""
    return list(np.array(["", *TAGS], object)[get_tag_ids(tables)])


def assign_missing_tags(tables: WordTables, tag_counts: np.ndarray) -> WordTables:
    """Return `tables` with the most frequent tag in `tag_counts` for each row that has none."""
    tag_ids = get_tag_ids(tables)
    most_frequent = np.where(tag_counts.any(axis=1), tag_counts.argmax(axis=1) + 1, 0)
    return tables.with_attributes(tag=np.where(tag_ids > 0, tag_ids, most_frequent).astype(np.uint8))
