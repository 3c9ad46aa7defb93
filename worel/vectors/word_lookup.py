"""Maps a user's word to its row in a vocabulary, or explains why it has none."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from worel.corpus.unparsed import encode_integer
from worel.normalization import normalize_word, normalize_words


@dataclass(frozen=True, eq=False, repr=False)
class WordLookup:
    """Applies a vocabulary's normalization to queries and corpora.

    Attributes:
        key_to_index: The row of each key.
        lowercase: Whether the vocabulary was lower-cased.
        min_count: The count that a word needed, for error messages.
    """

    key_to_index: dict[str, int]
    lowercase: bool
    min_count: float

    def normalize(self, word: str) -> str:
        """Return the key of `word`, or its normalized spelling if the vocabulary lacks it."""
        if not isinstance(word, str):
            raise TypeError(f"a word must be a string, not {word!r}")
        if word in self.key_to_index:
            return word
        normalized = normalize_word(word, self.lowercase)
        if normalized in self.key_to_index:
            return normalized
        return self.unnormalized_keys.get(normalized, normalized)

    def find_row(self, word: str) -> int:
        """Return the row of `word`, or -1."""
        return self.key_to_index.get(self.normalize(word), -1)

    def get_row(self, word: str) -> int:
        """Return the row of `word`, or raise a `KeyError` that gives the cause and similar keys."""
        row = self.find_row(word)
        if row >= 0:
            return row
        for variant in (word.lower(), word.capitalize(), word.upper()):
            if variant in self.key_to_index:
                raise KeyError(
                    f"the word {word!r} is not in the vocabulary, but {variant!r} is: keys are case-sensitive"
                )
        # difflib is slow on a whole vocabulary, so it sees only the keys with the same initial.
        initial = word[:1].lower()
        candidates = (key for key in self.key_to_index if isinstance(key, str) and key[:1].lower() == initial)
        raise KeyError(
            f"the word {word!r} is not in the vocabulary: the corpus has it fewer than "
            f"min_count={self.min_count} times{format_suggestions(word[:100], candidates)}"
        )

    @cached_property
    def unnormalized_keys(self) -> dict[str, str]:
        """The keys that a corpus spells differently, by that spelling: integers, and unnormalized words."""
        keys = [key for key in self.key_to_index if isinstance(key, str) and not key.isascii()]
        pairs = zip(normalize_words(keys, self.lowercase), keys, strict=True)
        # In reverse, so that the first and most frequent key wins.
        keys_by_word = {word: key for word, key in reversed(list(pairs)) if word not in self.key_to_index}
        # gensim's keys may be integers, although the annotations say str.
        integers = {key: cast(int, key) for key in self.key_to_index if not isinstance(key, str)}
        return keys_by_word | {encode_integer(n): key for key, n in integers.items() if isinstance(n, int | np.integer)}

    @cached_property
    def corpus_index(self) -> dict[str, int]:
        """The row of each normalized word, as a corpus spells it."""
        if not self.unnormalized_keys:
            return self.key_to_index
        return {**self.key_to_index, **{word: self.key_to_index[key] for word, key in self.unnormalized_keys.items()}}


def format_suggestions(name: str, candidates: Iterable[str]) -> str:
    """Return a sentence to append to an error message, with the `candidates` that resemble `name`, or ""."""
    matches = difflib.get_close_matches(name, list(candidates), n=3, cutoff=0.7)
    if not matches:
        return ""
    return f". Did you mean {' or '.join(map(repr, matches))}?"
