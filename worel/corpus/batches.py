"""Streams any corpus as token batches, without storing it."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from worel.corpus._token_buffer import FIRST_FLAG, TokenBuffer
from worel.corpus.file_corpus import is_file_corpus
from worel.corpus.objects import Corpus, is_sentence_like, read_whole_items
from worel.corpus.unparsed import TextAnalyzer
from worel.corpus.unparsed_file_corpus import UnparsedFileCorpus

CHUNKS_PER_BATCH = 4  # about 60,000 tokens of a CoNLL-U file


def read_item_batches(
    sentences: Corpus, buffer: TokenBuffer, field: str | None, analyzer: TextAnalyzer
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Read `sentences` in batches of whole items. An item is a sentence of a file, or an element of the iterable.

    Args:
        sentences: The corpus.
        buffer: Receives the entries and roles that the tokens refer to. Its strings are not normalized.
        field: `"form"` or `"lemma"`, to override the corpus's own field. The entries of unparsed input keep their
            forms, so the caller must choose between each entry's word and lemma.
        analyzer: Reads the strings and token lists.

    Yields:
        The tokens (dtype `TOKEN`), and the exclusive end offset of each item in them (int64). Both may be empty.

    Raises:
        TypeError: `sentences` is not an iterable of sentences.
        ValueError: A sentence is malformed.
    """
    if is_file_corpus(sentences):
        with sentences.track_skipped():
            if isinstance(sentences, UnparsedFileCorpus):
                chunks = sentences.analyze_batches(buffer, analyzer)
            else:
                chunks = sentences.read_batches(buffer, field)
            while group := list(islice(chunks, CHUNKS_PER_BATCH)):
                tokens = np.concatenate(group)
                sentence_starts = np.flatnonzero(tokens["role"] >= FIRST_FLAG)
                yield tokens, np.append(sentence_starts, len(tokens))[1:]
        return
    if is_sentence_like(sentences) or isinstance(sentences, str):
        raise TypeError("expected an iterable of sentences, but got one: write encode([sentence])[0]")
    yield from read_whole_items(sentences, buffer, field, analyzer)
