"""A corpus of raw text, which is parsed as it is read."""

import os
from collections.abc import Iterator
from typing import TypeAlias

from worel.corpus.text_reader import LineMode, check_text_options, read_paragraphs, resolve_text_sources
from worel.corpus.unparsed import TextAnalyzer
from worel.corpus.unparsed_file_corpus import UnparsedFileCorpus
from worel.exceptions import CorruptInputError
from worel.parser.parser import Parser
from worel.parser.tokenizer import Tokenizer
from worel.utils.sources import Source

ParserSource: TypeAlias = Parser | str | os.PathLike[str] | None


class TextCorpus(UnparsedFileCorpus):
    """Streams the `Sentence`s of text files. It can be iterated any number of times.

    A model that trains on it parses on all its workers, with the same result for any number of them.

    Args:
        source: A path, URL, glob or directory, or a list of them, compressed or not. The files may be plain text,
            WikiExtractor output, JSON Lines, numbered sentence lists, or tables with a `text` column.
        parser: `"en"`, a `Parser`, or the path of a saved one. With None, the text is only tokenized, and each word
            is a root with the role `"<unparsed>"`.
        field: Whether the words are the `"form"`s or the `"lemma"`s.
        lowercase: Whether to lower-case words and lemmas.
        encoding: The text encoding of the files.
        on_error: `"raise"` a `ValueError` for bad input, or `"skip"` it. A paragraph with invalid bytes or a
            malformed record is skipped alone. A file of an unsupported format is skipped whole. Corrupt compressed
            data is always an error.
        lines: `"paragraphs"` if a line break ends a paragraph, `"wrapped"` if only a blank line does, or `"auto"` to
            decide for each run of lines.

    Attributes:
        files: The absolute paths and URLs that `source` resolved to.
        parser: The `Parser`, or None.
        skipped: The number of paragraphs, records and files that the last pass skipped.
        errors: The first five error messages.

    Raises:
        OSError: `source` matches no text file.
        ValueError: An option is invalid.
    """

    SKIPPED_UNITS = "paragraphs, records or files"

    def __init__(
        self,
        source: Source,
        parser: ParserSource = "en",
        field: str = "form",
        lowercase: bool = False,
        encoding: str = "utf-8",
        on_error: str = "raise",
        lines: LineMode = "auto",
    ) -> None:
        super().__init__(field, lowercase, encoding, on_error)
        check_text_options(encoding, lines)
        self.parser = resolve_parser(parser)
        if self.parser is None and field == "lemma":
            raise ValueError("field='lemma' needs a parser, which finds the lemmas: pass parser='en', or field='form'")
        self.lines: LineMode = lines
        self.files = resolve_text_sources(source)

    @property
    def analyzer(self) -> TextAnalyzer:
        return get_analyzer(self.parser)

    def read_items(self) -> Iterator[str]:
        for name in self.files:
            if self.on_error == "raise":
                yield from read_paragraphs(name, self.encoding, self.lines)
                continue
            try:
                yield from read_paragraphs(name, self.encoding, self.lines, self._skip_input)
            except CorruptInputError:
                raise
            except ValueError as error:
                self._skip_input(str(error))

    def compute_fingerprint(self) -> tuple[object, ...] | None:
        fingerprint = super().compute_fingerprint()
        return None if fingerprint is None else (*fingerprint, self.lines)

    def _skip_input(self, message: str) -> None:
        self.record_skipped(1, [message])


def resolve_parser(source: ParserSource) -> Parser | None:
    """Return the parser that a `parser=` argument names."""
    if source is None or isinstance(source, Parser):
        return source
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"parser must be 'en', a worel.Parser, the path of a saved one, or None, not {type(source).__name__}. "
            "To use a spaCy pipeline, pass nlp.pipe(texts) as the corpus"
        )
    return Parser.load(source)


def get_analyzer(parser: Parser | None) -> TextAnalyzer:
    """Return what reads strings and token lists: `parser`, or else the tokenizer."""
    return _TOKENIZER if parser is None else parser


_TOKENIZER = Tokenizer()
