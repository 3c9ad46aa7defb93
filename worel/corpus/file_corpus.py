"""What the corpora that read files have in common."""

import logging
import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, TypeGuard

import numpy as np

from worel.corpus._objects import decode_sentences
from worel.corpus._token_buffer import TokenBuffer
from worel.corpus.reader import MAX_REPORTED_ERRORS
from worel.corpus.sentence import Sentence
from worel.normalization import normalize_word
from worel.utils.filesystem import is_url
from worel.utils.sources import get_display_name
from worel.validation import check_choice

logger = logging.getLogger(__name__)

FIELDS = ("form", "lemma")
CLOCK_TICK_SECONDS = 2  # the coarsest file timestamp resolution in use, that of FAT


class FileCorpus(ABC):
    """Streams the `Sentence`s of files, any number of times. `ConllCorpus` documents the attributes."""

    SKIPPED_UNITS: ClassVar[str] = "sentences"

    files: list[str]

    def __init__(self, field: str, lowercase: bool, encoding: str, on_error: str) -> None:
        check_choice("field", field, FIELDS)
        check_choice("on_error", on_error, ("raise", "skip"))
        self.field = field
        self.lowercase = lowercase
        self.encoding = encoding
        self.on_error = on_error
        self.skipped = 0
        self.errors: list[str] = []

    @abstractmethod
    def read_batches(self, buffer: TokenBuffer, field: str | None = None) -> Iterator[np.ndarray]:
        """Yield the tokens of all files, in batches of whole sentences. `field` overrides the corpus's field."""

    def __iter__(self) -> Iterator[Sentence]:
        buffer = TokenBuffer()
        entries: list[tuple[str, str, str]] = []
        with self.track_skipped():
            for tokens in self.read_batches(buffer):
                for entry_id in range(len(entries), len(buffer.entries)):
                    word, lemma, tag = buffer.entries.get_fields(entry_id)
                    if self.field == "lemma":
                        word = lemma or word
                    normalized = normalize_word(word, self.lowercase)
                    lemma = normalized if lemma in ("", word) else normalize_word(lemma, self.lowercase)
                    entries.append((normalized, lemma, sys.intern(tag or "_")))
                yield from decode_sentences(tokens, entries, buffer.roles.get_strings())

    @contextmanager
    def track_skipped(self) -> Iterator[None]:
        """Reset `skipped` and `errors` for one pass, and log them at the end of the block."""
        self.skipped, self.errors = 0, []
        yield
        if self.skipped:
            logger.warning(
                "skipped %d bad %s. The first:\n%s", self.skipped, self.SKIPPED_UNITS, "\n".join(self.errors)
            )

    def record_skipped(self, skipped_count: int, messages: list[str]) -> None:
        """Add to `skipped` and `errors`."""
        self.skipped += skipped_count
        self.errors += messages[: MAX_REPORTED_ERRORS - len(self.errors)]

    def compute_fingerprint(self) -> tuple[object, ...] | None:
        """Return a value that changes whenever the corpus does, or None if a change cannot be detected."""
        if any(map(is_url, self.files)):
            return None
        stats = [os.stat(name) for name in self.files]
        if any(stat.st_ctime > time.time() - CLOCK_TICK_SECONDS for stat in stats):
            return None  # the file could change again with the same timestamp
        versions = [(stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
        return type(self), self.field, self.lowercase, self.encoding, self.on_error, self.files.copy(), versions

    def __repr__(self) -> str:
        source = repr(get_display_name(self.files[0])) if len(self.files) == 1 else f"<{len(self.files)} files>"
        return f"{type(self).__name__}({source}, field={self.field!r}, lowercase={self.lowercase})"


def is_file_corpus(sentences: object) -> TypeGuard[FileCorpus]:
    """Return whether reading the files equals iterating `sentences`. A subclass may override `__iter__`."""
    return isinstance(sentences, FileCorpus) and type(sentences).__iter__ is FileCorpus.__iter__
