"""What the corpora that read files of text have in common."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from worel.corpus._token_buffer import TokenBuffer
from worel.corpus.file_corpus import FileCorpus
from worel.corpus.objects import read_whole_items
from worel.corpus.unparsed import TextAnalyzer, TextItem


class UnparsedFileCorpus(FileCorpus):
    """Files of strings or token lists, which `analyzer` turns into sentences."""

    @property
    @abstractmethod
    def analyzer(self) -> TextAnalyzer:
        """The analyzer that is used unless a model supplies its own."""

    @abstractmethod
    def read_items(self) -> Iterator[TextItem]:
        """Yield the paragraphs or token lists of all files."""

    def read_batches(self, buffer: TokenBuffer, field: str | None = None) -> Iterator[np.ndarray]:
        return self.analyze_batches(buffer, self.analyzer)

    def analyze_batches(self, buffer: TokenBuffer, analyzer: TextAnalyzer) -> Iterator[np.ndarray]:
        """Yield the tokens that `analyzer` makes of all files, in batches of whole sentences."""
        for tokens, _ in read_whole_items(self.read_items(), buffer, None, analyzer):
            yield tokens
