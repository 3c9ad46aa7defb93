"""Reads corpora of Python objects: parsed sentences, token lists and strings."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, Union, cast

import numpy as np
from conllu import TokenList

from worel.corpus._objects import add_sentence, convert_text, convert_token_list, copy_tokens
from worel.corpus._token_buffer import SentenceBuffer, TokenBuffer
from worel.corpus.language_check import LanguageCheck
from worel.corpus.sentence import Sentence
from worel.corpus.spacy_trees import sentences_of
from worel.corpus.unparsed import (
    BATCH_CHARACTERS,
    CHARACTERS_PER_TOKEN,
    PARAGRAPH_BREAK,
    UNPARSED_ROLE,
    TextAnalyzer,
    TextItem,
    encode_integer,
)

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

ParsedItem: TypeAlias = Union[Sentence, TokenList, "Doc", "Span"]
"""An item that has trees. A `Doc` or a `Span` may contain several sentences."""
SentenceLike: TypeAlias = ParsedItem | TextItem
"""One item of a corpus: a parsed object, a list of tokens or a string."""
Corpus: TypeAlias = Iterable[SentenceLike]
"""What training accepts, such as a `TextCorpus`, a `ConllCorpus`, a list of token lists or `nlp.pipe(texts)`."""

BATCH_TOKENS = 1 << 15

_SURROGATE = re.compile("[\ud800-\udfff]")


class TextBatch(NamedTuple):
    """Consecutive unparsed items, which any thread may analyze."""

    items: list[TextItem]

    def analyze(self, analyzer: TextAnalyzer, buffer: TokenBuffer) -> tuple[np.ndarray, np.ndarray]:
        """Return the tokens that `analyzer` makes of the items, and the end offset of each item."""
        parts: list[TextItem] = []
        last_part_indices = []
        for item in self.items:
            if isinstance(item, str) and "\n" in item:
                parts += PARAGRAPH_BREAK.split(item)
            else:
                parts.append(item)
            last_part_indices.append(len(parts) - 1)
        part_ends = analyzer.parse_into(parts, buffer)
        return buffer.take(), part_ends[last_part_indices]


def read_whole_items(
    items: Corpus, buffer: TokenBuffer, field: str | None, analyzer: TextAnalyzer
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Like `read_objects`, but also analyze the unparsed items, on the calling thread."""
    for batch in read_objects(items, buffer, field, analyzer):
        if isinstance(batch, TextBatch):
            yield batch.analyze(analyzer, buffer)
        else:
            yield batch[0], np.array(batch[1], np.int64)


def read_objects(
    items: Corpus, buffer: TokenBuffer, field: str | None, analyzer: TextAnalyzer | None
) -> Iterator[tuple[np.ndarray, list[int]] | TextBatch]:
    """Yield `items` in order, in batches. At least one batch is yielded.

    Parsed items are added to `buffer`, and yielded as tokens with the end offset of each item. With `field="lemma"`,
    each of their words that has a lemma is replaced by it. Unparsed items are left to the caller, after `analyzer` has
    checked their language.
    """
    _check_corpus_type(items)
    sentence_buffer, use_lemma = SentenceBuffer(), field == "lemma"
    language_check = None if analyzer is None else LanguageCheck(analyzer)
    item_ends: list[int] = []
    texts: list[TextItem] = []
    character_count = 0

    def take_text_batch() -> TextBatch:
        nonlocal texts, character_count
        assert language_check is not None  # the loop has checked this
        language_check.add_batch(texts, character_count)
        batch, texts, character_count = TextBatch(texts), [], 0
        return batch

    # The workers wait for this loop, so a list of str takes one call per iteration.
    for item_number, item in enumerate(items, 1):
        is_list = type(item) is list
        is_parsed = not is_list and has_trees(item)
        if texts and (is_parsed or character_count >= BATCH_CHARACTERS):
            yield take_text_batch()
        if item_ends and (not is_parsed or buffer.token_count >= BATCH_TOKENS):
            yield buffer.take(), item_ends
            item_ends = []
        try:
            if is_parsed:
                for sentence in convert_to_sentences(cast(ParsedItem, item)):
                    add_sentence(buffer, sentence_buffer, sentence, use_lemma)
                item_ends.append(buffer.token_count)
            elif language_check is None:
                raise TypeError(f"a {type(item).__name__} has no dependency tree; pass ConllCorpus(path) or Sentences")
            elif not is_list and isinstance(item, str):
                texts.append(convert_text(item, _convert_token))
                character_count += 1 + len(item)
            else:
                tokens = copy_tokens(item if is_list else _convert_to_list(item), _convert_token)
                texts.append(tokens)
                character_count += 1 + CHARACTERS_PER_TOKEN * len(tokens)
        except (TypeError, ValueError, OverflowError) as error:
            error_type = TypeError if isinstance(error, TypeError) else ValueError
            raise error_type(f"sentence {item_number}: {error}") from error
    last_batch = take_text_batch() if texts else (buffer.take(), item_ends)
    if language_check is not None:
        language_check.check_corpus()
    yield last_batch


def is_sentence_like(item: object) -> bool:
    """Return whether `item` is a `ParsedItem`, without importing spaCy."""
    return isinstance(item, Sentence | TokenList) or (hasattr(item, "vocab") and hasattr(item, "to_array"))


def has_trees(item: object) -> bool:
    """Return whether `item` is a `ParsedItem`, other than a sentence that was only tokenized."""
    if type(item) in (list, str):
        return False
    if isinstance(item, Sentence):
        return item.roles[:1] != [UNPARSED_ROLE]
    return is_sentence_like(item)


def convert_to_sentences(item: ParsedItem) -> Iterable[Sentence]:
    """Return the dependency trees of `item`."""
    if isinstance(item, TokenList):
        return (convert_token_list(item),)
    if isinstance(item, Sentence):
        return (item,)
    return sentences_of(item)


def _check_corpus_type(items: object) -> None:
    if isinstance(items, str | bytes | os.PathLike):
        raise TypeError(
            "expected an iterable of sentences, but got a path or a text. For a file, pass TextCorpus(path) or "
            "ConllCorpus(path); for one text, pass [text]"
        )
    if not isinstance(items, Iterable):
        raise TypeError(f"expected an iterable of sentences, not {type(items).__name__}")
    if hasattr(type(items), "columns") and hasattr(type(items), "dtypes"):  # pandas would yield the column names
        raise TypeError('expected an iterable of sentences, but got a table: pass one column, such as table["text"]')
    if isinstance(items, Mapping):
        raise TypeError("expected an iterable of sentences, but got a mapping: pass its values() or its keys()")


def _convert_to_list(item: object) -> list[object]:
    if isinstance(item, np.ndarray) and item.ndim == 1:
        return item.tolist()
    if not isinstance(item, Iterable) or isinstance(item, bytes | bytearray | Mapping):
        raise TypeError(
            f"expected a string, a list of tokens, a worel.Sentence, a conllu.TokenList or a spaCy Doc, "
            f"not {type(item).__name__}"
        )
    if isinstance(item, set | frozenset):
        raise TypeError("the tokens of a set have no order: pass a list, such as sorted(tokens)")
    return list(item)


def _convert_token(token: object) -> str:
    if isinstance(token, str):
        return _SURROGATE.sub("\ufffd", str.__str__(token))
    if isinstance(token, int | np.integer):
        return encode_integer(token)
    raise TypeError(f"a token must be a string or an integer, not {type(token).__name__}: {token!r:.80}")
