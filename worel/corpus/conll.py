"""A corpus of CoNLL-U files."""

import codecs
import os
import re
from collections.abc import Iterator

import numpy as np

from worel.corpus._token_buffer import TokenBuffer
from worel.corpus.chunks import read_stream
from worel.corpus.file_corpus import FileCorpus
from worel.corpus.reader import UNKNOWN_LAYOUT, FileReader, Layout
from worel.utils.filesystem import strip_compression_suffix
from worel.utils.sources import Source, resolve_sources

SUFFIXES = (".conllu", ".conll", ".conllx", ".conllup")

_HADOOP_PART_NAME = re.compile(r"part-([mr]-)?\d+")


class ConllCorpus(FileCorpus):
    """Streams the `Sentence`s of CoNLL-U files. It can be iterated any number of times.

    Words and lemmas are normalized, so that different Unicode spellings of a word are equal.

    Args:
        source: A path, URL, glob or directory, or a list of them. Files may be compressed.
        field: The column that supplies the words: `"form"` or `"lemma"`.
        lowercase: Whether to lower-case words and lemmas.
        encoding: The text encoding of the files.
        on_error: `"raise"` a `ValueError` for a malformed sentence, or `"skip"` the sentence.

    Attributes:
        files: The absolute paths and URLs that `source` resolved to.
        skipped: The number of sentences that the last pass skipped.
        errors: The error messages of the first five skipped sentences.

    Raises:
        OSError: `source` matches no file, or contains a dangling link or an unreadable directory.
        ValueError: `field` or `on_error` is invalid, or a file differs from the compressed copy beside it.
        LookupError: `encoding` is unknown.
    """

    def __init__(
        self,
        source: Source,
        field: str = "form",
        lowercase: bool = False,
        encoding: str = "utf-8",
        on_error: str = "raise",
    ) -> None:
        super().__init__(field, lowercase, encoding, on_error)
        codecs.lookup(encoding)
        self.files = resolve_sources(source, SUFFIXES, is_included=is_hadoop_part)

    def read_batches(self, buffer: TokenBuffer, field: str | None = None) -> Iterator[np.ndarray]:
        for name in self.files:
            yield from self.read_tokens(name, buffer, field)

    def read_tokens(self, name: str, buffer: TokenBuffer, field: str | None = None) -> Iterator[np.ndarray]:
        """Yield the tokens of `name`, one of `files`, in batches. `field` overrides the corpus's field."""
        reader = self.create_reader(name, field)
        for _ in reader.scan(read_stream(name, self.encoding), buffer):
            self.collect_skipped(reader)
            if reader.has_required_columns:  # until then, the whole file may be rejected
                yield buffer.take()
        reader.check_required_columns(is_end_of_file=True)

    def create_reader(self, name: str, field: str | None = None, layout: Layout = UNKNOWN_LAYOUT) -> FileReader:
        """Return a reader for `name` with the options of this corpus."""
        use_lemma = (field or self.field) == "lemma"
        return FileReader(
            name, layout, use_lemma=use_lemma, encoding=self.encoding, skip_errors=self.on_error == "skip"
        )

    def collect_skipped(self, reader: FileReader) -> None:
        """Move the count and the messages of the sentences that `reader` skipped to `skipped` and `errors`."""
        self.record_skipped(*reader.take_skipped())


def is_hadoop_part(path: str) -> bool:
    """Corpora such as DepCC are distributed as `part-m-00000.gz`, with no other extension."""
    return _HADOOP_PART_NAME.fullmatch(strip_compression_suffix(os.path.basename(path))) is not None
