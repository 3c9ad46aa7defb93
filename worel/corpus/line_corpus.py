"""gensim's `corpus_file` format: one sentence per line, with its tokens separated by whitespace."""

import os
import re
from collections.abc import Iterator
from itertools import chain

from worel.corpus.text_formats import check_tokenized_text
from worel.corpus.text_reader import decode_source
from worel.corpus.unparsed import TextAnalyzer
from worel.corpus.unparsed_file_corpus import UnparsedFileCorpus
from worel.utils.sources import get_display_name, resolve_sources

MAX_PIECE_LENGTH = 60_000  # in characters: about the 10,000 tokens at which gensim cuts a line

# The first two words of a sentence, with ID, FORM, four more columns, HEAD and a DEPREL that is not a number.
_CONLLU_LINES = re.compile(r"^1\t(?:[^\t\n]*\t){5}\d+\t[^\W\d].*\n2\t", re.MULTILINE)


class LineCorpus(UnparsedFileCorpus):
    """Streams the token lists of one file, which `analyzer` turns into sentences."""

    def __init__(self, path: str | os.PathLike[str], analyzer: TextAnalyzer, field: str = "form") -> None:
        super().__init__(field, lowercase=False, encoding="utf-8", on_error="raise")
        self.files = resolve_sources(path, ())
        self._analyzer = analyzer

    @property
    def analyzer(self) -> TextAnalyzer:
        return self._analyzer

    def read_items(self) -> Iterator[list[str]]:
        for name in self.files:
            yield from _read_token_lists(name)

    def __repr__(self) -> str:
        return f"<corpus_file {get_display_name(self.files[0])!r}>"


def _read_token_lists(name: str) -> Iterator[list[str]]:
    """Yield the tokens of each non-blank line. A long line is yielded in pieces, so that memory is bounded."""
    chunks = decode_source(name, "utf-8")
    head = next(chunks, "")
    check_tokenized_text(head, get_display_name(name))
    partial_line, line_number = "", 1
    for chunk in chain([head], chunks):
        text = partial_line + chunk.replace("\ufeff", "")
        if "\t" in text and (match := _CONLLU_LINES.search(text)):
            line_number += text.count("\n", 0, match.start())
            raise ValueError(
                f"{get_display_name(name)}, line {line_number}: this line is CoNLL-U, but the file starts as text; "
                "keep only one format in a file"
            )
        *lines, partial_line = text.split("\n")
        line_number += len(lines)
        yield from filter(None, map(str.split, lines))
        if len(partial_line) > MAX_PIECE_LENGTH:
            tokens = partial_line.split()
            partial_line = "" if partial_line[-1].isspace() else tokens.pop()
            if len(partial_line) > MAX_PIECE_LENGTH:
                raise ValueError(
                    f"{get_display_name(name)}, line {line_number}: a token is longer than the limit of "
                    f"{MAX_PIECE_LENGTH:,} characters; separate the tokens by spaces"
                )
            if tokens:
                yield tokens
    if tokens := partial_line.split():
        yield tokens
