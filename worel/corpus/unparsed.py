"""Input that has no trees: strings and token lists."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeAlias

import numpy as np

from worel.corpus._token_buffer import TokenBuffer

TextItem: TypeAlias = str | Sequence[str]

# A word without a tree is stored as a root with this role. No parser's label has angle brackets.
UNPARSED_ROLE = "<unparsed>"
# gensim takes integer tokens, such as node IDs. One is stored as this noncharacter followed by its digits.
INTEGER_PREFIX = "\ufdd0"
BATCH_CHARACTERS = 1 << 18
CHARACTERS_PER_TOKEN = 5
PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n")  # no sentence spans one

_ENCODED_INTEGER = re.compile(INTEGER_PREFIX + r"(0|-?[1-9]\d*)")


class TextAnalyzer(Protocol):
    """Turns strings and token lists into sentences. `worel.Parser` gives them trees, and `Tokenizer` does not."""

    def parse_into(self, items: Iterable[TextItem], tokens: TokenBuffer) -> np.ndarray:
        """Add `items` to the buffer, and return its number of tokens after each."""

    def check_language(self, sample: Iterable[TextItem]) -> None:
        """Raise a `ValueError` if `sample` cannot be analyzed sensibly."""


def encode_integer(token: int | np.integer) -> str:
    """Return the string that stands for an integer token in a corpus."""
    return f"{INTEGER_PREFIX}{int(token)}"


def decode_integers(counts: dict[str, int]) -> dict[str, int]:
    """Return `counts` with each key from `encode_integer` replaced by its integer, as gensim would store it."""
    if not any(word.startswith(INTEGER_PREFIX) for word in counts):
        return counts
    keys = (int(word[1:]) if _ENCODED_INTEGER.fullmatch(word) else word for word in counts)
    return dict(zip(keys, counts.values(), strict=True))  # type: ignore[arg-type]
