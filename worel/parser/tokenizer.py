"""Tokens and sentences for any language that is written with spaces, without a trained model."""

import re
from collections.abc import Iterable

import numpy as np

from worel.corpus._token_buffer import TokenBuffer
from worel.corpus.unparsed import PARAGRAPH_BREAK, UNPARSED_ROLE
from worel.normalization import normalize_text
from worel.parser._segmenter import Segmenter
from worel.parser._writers import SentenceWriter, TokenBufferWriter
from worel.parser.language import Item, check_spacing, collect_sample, sample_text

CHECKED_CHARACTERS = 2000  # of one string

# NFC takes quadratic time in a run of combining marks, so text is normalized in bounded pieces that end at spaces.
_PIECE = re.compile(r".{1,1000}\S{0,100}", re.DOTALL)


class Tokenizer:
    """Splits text by language-independent rules. It has the batch methods of `Parser`, and gives no trees."""

    def tokenize(self, text: str) -> list[list[str]]:
        """Split a text into sentences of tokens. A blank line always ends a sentence.

        Raises:
            ValueError: If the text is in a script that is written without spaces.
        """
        paragraphs = split_paragraphs(text)
        check_spacing(sample_text(text, CHECKED_CHARACTERS))
        writer = SentenceWriter(None)
        Segmenter(None, writer).add_items(paragraphs)
        return writer.sentences

    def parse_into(self, items: Iterable[Item], tokens: TokenBuffer) -> np.ndarray:
        """Like `Parser.parse_into`, but each word is a root with the role `UNPARSED_ROLE`, and has no tag or lemma."""
        writer = TokenBufferWriter(None, tokens, UNPARSED_ROLE)
        Segmenter(None, writer).add_items(normalize_items(items))
        return writer.get_item_ends()

    def check_language(self, sample: str | Iterable[Item]) -> None:
        """Raise a `ValueError` if the strings of `sample` are in a script that is written without spaces."""
        check_spacing(collect_sample(sample)[0])


def normalize_paragraph(text: str) -> str:
    """Apply `normalize_text` in linear time."""
    return text if text.isascii() else "".join(map(normalize_text, _PIECE.findall(text)))


def split_paragraphs(text: str) -> list[str]:
    """Return the normalized parts of `text` between blank lines."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}; for a list of tokens, use parse_tokens")
    return PARAGRAPH_BREAK.split(normalize_paragraph(text))


def normalize_items(items: Iterable[Item]) -> list[Item]:
    """Return `items` with the paragraphs normalized. Token lists stay as they are."""
    if isinstance(items, str):
        raise TypeError("items must be a list of paragraphs or token lists, not one str")
    return [normalize_paragraph(item) if isinstance(item, str) else item for item in items]
