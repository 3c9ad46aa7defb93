"""How a model reads its corpora: with the parser, field and casing that its vocabulary was built with."""

import os
from dataclasses import dataclass

from worel.corpus.conll import ConllCorpus
from worel.corpus.encoded import EncodedCorpus
from worel.corpus.file_corpus import FileCorpus
from worel.corpus.format_detection import is_parsed_file
from worel.corpus.language_check import LanguageError
from worel.corpus.line_corpus import LineCorpus
from worel.corpus.objects import Corpus
from worel.parser.parser import Parser
from worel.parser.text_corpus import TextCorpus, get_analyzer
from worel.utils.sources import Source


@dataclass(frozen=True)
class CorpusReader:
    """Encodes corpora.

    Attributes:
        parser: Parses strings and token lists. With None, they are only tokenized.
        defers_to_corpus: Whether a `TextCorpus` is read with its own parser, and not with `parser`.
        field: Overrides a corpus's own field.
        lowercase: Whether to lower-case a corpus that does not say so itself.
        workers: The number of threads.
        progress: Whether to show a progress bar.
    """

    parser: Parser | None
    defers_to_corpus: bool
    field: str | None
    lowercase: bool
    workers: int
    progress: bool | None

    def select_parser(self, sentences: Corpus | EncodedCorpus) -> Parser | None:
        """Return the parser that `sentences` is read with."""
        if isinstance(sentences, EncodedCorpus) and isinstance(sentences.analyzer, Parser):
            return sentences.analyzer
        if isinstance(sentences, TextCorpus) and self.defers_to_corpus:
            return sentences.parser
        return self.parser

    def open_file(self, corpus_file: Source) -> FileCorpus:
        """Return the corpus for a `corpus_file` argument: CoNLL-U, or gensim's format."""
        if isinstance(corpus_file, str | os.PathLike) and not is_parsed_file(corpus_file):
            return LineCorpus(corpus_file, get_analyzer(self.parser), self.field or "form")
        return ConllCorpus(corpus_file, self.field or "form")

    def can_reuse(self, cached: EncodedCorpus, sentences: Corpus | EncodedCorpus) -> bool:
        """Return whether encoding `sentences` would certainly give `cached` again."""
        if isinstance(sentences, EncodedCorpus):
            return False
        field = self.field or (sentences.field if isinstance(sentences, FileCorpus) else None)
        has_same_options = cached.field == field and cached.analyzer is get_analyzer(self.select_parser(sentences))
        return has_same_options and cached.is_cache_for(sentences)

    def encode(self, sentences: Corpus | EncodedCorpus, log_every: int = 10_000) -> EncodedCorpus:
        """Return `sentences` as an encoded corpus, without `lowercase`."""
        if isinstance(sentences, EncodedCorpus):
            if sentences.field and self.field and sentences.field != self.field:
                raise ValueError(f"the model has field={self.field!r}, but the corpus has field={sentences.field!r}")
            return sentences
        analyzer = get_analyzer(self.select_parser(sentences))
        try:
            return EncodedCorpus(sentences, self.workers, self.progress, log_every, field=self.field, analyzer=analyzer)
        except LanguageError as error:
            if isinstance(sentences, TextCorpus) and self.defers_to_corpus and sentences.parser is not None:
                error.add_note("The parser is that of the corpus: write TextCorpus(source, parser=None)")
            raise

    def apply_casing(self, corpus: EncodedCorpus) -> EncodedCorpus:
        """Return `corpus`, lower-cased if the model is."""
        return corpus.to_lowercase() if self.lowercase else corpus
