"""Frequent phrases that are keys of `wv`, such as "heavy_rain"."""

from collections.abc import Container, Iterable, Mapping

import numpy as np

from worel.counting.key_counts import count_keys
from worel.pas._extractor import join_phrase_keys, split_phrase_keys
from worel.pas.categories import CATEGORIES, CATEGORY_IDS, SLOT_COUNT
from worel.pas.keys import split_key
from worel.pas.tagged_corpus import TaggedCorpus
from worel.pas.vocabulary import map_words_to_rows

PhraseTokens = dict[str, tuple[str, list[str | None]]]  # each token's category, and the key in each slot

TOKEN_CATEGORIES = ("adj_arg1", "noun_arg1", "verb_arg12")


def add_frequent_phrases(
    counts: dict[str, int],
    tagged: TaggedCorpus,
    categories: Iterable[str],
    min_count: int,
    existing_keys: Container[str],
    existing_tokens: PhraseTokens,
) -> PhraseTokens:
    """Add the phrases that occur `min_count` times to `counts`, and return them.

    `counts` has the words, the most frequent first. A phrase of `existing_tokens` keeps its name, and a new name
    differs from all `existing_keys`.
    """
    words = list(counts)
    frequent_word_count = sum(count >= min_count / 2 for count in counts.values())  # conjuncts can repeat a phrase
    rows = map_words_to_rows(tagged, {key: row for row, key in enumerate(words)})
    rows[rows >= frequent_word_count] = -1
    keys, phrase_counts = count_keys(
        tagged.make_key_extractor(rows, set(categories).intersection(TOKEN_CATEGORIES)),
        tagged.corpus.tokens,
        vocab_size=frequent_word_count,
        min_count=min_count,
        workers=tagged.workers,
    )
    order = np.lexsort((keys, -phrase_counts))
    existing_names = {(category, *slot_keys): name for name, (category, slot_keys) in existing_tokens.items()}
    tokens = {}
    for (category_id, *slot_rows), count in zip(
        split_phrase_keys(keys[order]).tolist(), phrase_counts[order], strict=True
    ):
        category = list(CATEGORIES)[category_id]
        slot_keys = [words[row] if row >= 0 else None for row in slot_rows]
        name = existing_names.get((category, *slot_keys))
        if name is None:
            name = "_".join(split_key(key)[0] for key in slot_keys if key is not None)
            while name in counts or name in existing_keys:
                name += f"/{category}"
        counts[name], tokens[name] = int(count), (category, slot_keys)
    return tokens


def map_tokens_to_rows(tokens: PhraseTokens, index: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernel's key for each token whose words are all still in `wv`, and the token's own row."""
    records = [
        [CATEGORY_IDS[category], *(-1 if key is None else index[key] for key in slot_keys), index[name]]
        for name, (category, slot_keys) in tokens.items()
        if name in index and all(key is None or key in index for key in slot_keys)
    ]
    table = np.array(records, np.int32).reshape(-1, SLOT_COUNT + 2)
    keys = join_phrase_keys(table[:, :-1].copy())
    if (keys < 0).any():
        raise ValueError("the words of phrase tokens must be among the first million rows: sort wv by count")
    return keys, table[:, -1].copy()
