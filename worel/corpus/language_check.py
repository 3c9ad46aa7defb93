"""Judges a corpus by the language of most of its text, since its first file may be unrepresentative."""

import logging
from collections.abc import Sequence

from worel.corpus.unparsed import CHARACTERS_PER_TOKEN, TextAnalyzer, TextItem

logger = logging.getLogger(__name__)

SAMPLE_CHARACTERS = 4000  # of one batch
MIN_SAMPLED_ITEMS = 8
MAX_REJECTED_CHARACTERS = 1 << 24  # a few seconds of parsing, after which the rest of the corpus is not awaited
WARNING_FRACTION = 0.1


class LanguageError(ValueError):
    """Most of a corpus is in a language that its analyzer cannot read."""


class LanguageCheck:
    """Passes a sample of each batch to `analyzer.check_language`, and weights the results by the batches' sizes."""

    def __init__(self, analyzer: TextAnalyzer) -> None:
        self._analyzer = analyzer
        self._character_count = 0
        self._rejected_count = 0
        self._first_error: ValueError | None = None

    def add_batch(self, items: Sequence[TextItem], character_count: int) -> None:
        """Check a batch. Raise a `LanguageError` if most of the text so far is rejected, and that is a large amount."""
        self._character_count += character_count
        try:
            self._analyzer.check_language(_sample_items(items, character_count))
        except ValueError as error:
            self._rejected_count += character_count
            self._first_error = self._first_error or error
        if self._rejected_count >= MAX_REJECTED_CHARACTERS:
            self._check_majority()

    def check_corpus(self) -> None:
        """After the last batch, raise a `LanguageError` if most of the text was rejected, or log a smaller part."""
        self._check_majority()
        if self._rejected_count > WARNING_FRACTION * self._character_count:
            percentage = 100 * self._rejected_count / self._character_count
            logger.warning("in about %.0f%% of the corpus, %s", percentage, self._first_error)

    def _check_majority(self) -> None:
        if self._first_error is not None and 2 * self._rejected_count > self._character_count:
            raise LanguageError(str(self._first_error))


def _sample_items(items: Sequence[TextItem], character_count: int) -> list[TextItem]:
    """Return the middle parts of evenly spaced items, with about `SAMPLE_CHARACTERS` in total."""
    step = max(min(character_count // SAMPLE_CHARACTERS, len(items) // MIN_SAMPLED_ITEMS), 1)
    selected = items[::step]
    max_characters = SAMPLE_CHARACTERS // max(min(len(selected), MIN_SAMPLED_ITEMS), 1)
    sample = []
    for item in selected:
        length = max_characters if isinstance(item, str) else max_characters // CHARACTERS_PER_TOKEN
        start = max(len(item) - length, 0) // 2
        sample.append(item[start : start + length])
    return sample
