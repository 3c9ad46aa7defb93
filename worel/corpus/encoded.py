"""A corpus that is read once into a temporary file of integers, which every epoch iterates."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Self

import numpy as np

from worel.corpus import error_messages
from worel.corpus._string_table import StringTable
from worel.corpus.conll import ConllCorpus
from worel.corpus.file_corpus import FIELDS, FileCorpus, is_file_corpus
from worel.corpus.objects import Corpus
from worel.corpus.parallel import ParallelReader
from worel.corpus.parallel_text import read_objects_in_parallel
from worel.corpus.partitions import should_read_in_parallel
from worel.corpus.store import TokenStore, create_token_file
from worel.corpus.unparsed import UNPARSED_ROLE, TextAnalyzer, decode_integers
from worel.corpus.unparsed_file_corpus import UnparsedFileCorpus
from worel.exceptions import EmptyCorpusError
from worel.utils.progress import create_progress_bar
from worel.validation import check_choice

WORD, LEMMA, TAG = range(3)


class EncodedCorpus:
    """A corpus as an array of tokens. A token refers to an entry: a distinct (word, lemma, tag) triple.

    Words and lemmas are normalized with `normalize_word`, once per entry.

    Args:
        sentences: The corpus, which is iterated once.
        workers: The number of threads that read files.
        progress: Whether to show a progress bar. None shows one on a terminal.
        log_every: The number of sentences between log messages.
        field: `"form"` or `"lemma"`, to override the corpus's own field.
        lowercase: Whether to lower-case words and lemmas even if the corpus does not.
        analyzer: Reads strings and token lists, in place of the corpus's own. Without one, they are rejected.

    Attributes:
        tokens: A read-only memory map with dtype `TOKEN`.
        roles: The role labels, by role ID.
        entry_counts: The token count of each entry, int64 with shape (entries,).
        role_direction_counts: The arc counts with the head first and last, int64 with shape (roles, 2).
        field: The field of the words, or None for objects that were read without one.

    Raises:
        EmptyCorpusError: The corpus has no sentence, or no role.
        TypeError: `sentences` is not an iterable of sentences.
        ValueError: A sentence is malformed.
    """

    def __init__(
        self,
        sentences: Corpus,
        workers: int = 1,
        progress: bool | None = None,
        log_every: int = 10_000,
        *,
        field: str | None = None,
        lowercase: bool = False,
        analyzer: TextAnalyzer | None = None,
    ) -> None:
        if field is not None:
            check_choice("field", field, FIELDS)
        elif isinstance(sentences, FileCorpus):
            field = sentences.field
        if analyzer is None and isinstance(sentences, UnparsedFileCorpus):
            analyzer = sentences.analyzer
        self.field, self.analyzer = field, analyzer
        self.lowercase = lowercase or (is_file_corpus(sentences) and sentences.lowercase)
        self._source_iterator = sentences if isinstance(sentences, Iterator) else None
        self._fingerprint = _compute_fingerprint(sentences)
        self._word_tables: dict[bool, tuple[StringTable, np.ndarray]] = {}  # by `lowercase`
        self._word_columns: dict[bool, tuple[list[str], np.ndarray]] = {}
        with create_token_file() as file, create_progress_bar("reading", None, progress) as bar:
            store = TokenStore(file, log_every)
            _read_corpus(sentences, store, field, analyzer, workers, lambda count: bar.update(count - bar.n))
            if not store.token_count:
                raise EmptyCorpusError(_describe_empty_corpus(sentences))
            self.tokens = store.map_tokens()
        self._entries = store.entries
        self.roles = store.roles.get_strings()
        self.sentence_count = store.sentence_count
        self.entry_counts, self.role_direction_counts = store.get_counts()
        if set(self.roles) <= {"_", ""}:
            raise EmptyCorpusError(f"no word has a role: no parser has run; {error_messages.HOW_TO_PARSE}")

    @property
    def is_parsed(self) -> bool:
        """Whether every sentence has a tree."""
        return UNPARSED_ROLE not in self.roles

    def check_parsed(self, user: str) -> None:
        """Raise a `ValueError` unless every sentence has a tree. `user` names what needs the trees."""
        if not self.is_parsed:
            cause = "the corpus has none" if len(self.roles) == 1 else "some sentences of the corpus have none"
            raise ValueError(f"{user} needs dependency trees, but {cause}: {error_messages.HOW_TO_GET_TREES}")

    def is_cache_for(self, sentences: Corpus) -> bool:
        """Return whether `sentences` is the exhausted iterator, or the unchanged files, that this was read from."""
        if self._source_iterator is not None:
            # Some iterators restart in `__iter__`.
            return sentences is self._source_iterator and next(iter(sentences), None) is None
        return self._fingerprint is not None and self._fingerprint == _compute_fingerprint(sentences)

    def to_lowercase(self) -> Self:
        """Return a view of the same tokens with lower-case words and lemmas."""
        if self.lowercase:
            return self
        lowercased = copy(self)
        lowercased.lowercase = True
        return lowercased

    def get_column(self, column: int) -> tuple[list[str], np.ndarray]:
        """Return the distinct `WORD`s, `LEMMA`s or `TAG`s in order of first occurrence, and each entry's index."""
        table, entry_to_id = self._get_word_table() if column == WORD else self._build_table(column)
        return table.get_strings(), entry_to_id

    @property
    def words(self) -> tuple[list[str], np.ndarray]:
        """The cached result of `get_column(WORD)`."""
        if self.lowercase not in self._word_columns:
            self._word_columns[self.lowercase] = self.get_column(WORD)
        return self._word_columns[self.lowercase]

    def count_words(self, min_count: float = 1) -> dict[str, int]:
        """Return the counts of at least `min_count`, in order of first occurrence, without whitespace tokens."""
        table, entry_to_word = self._get_word_table()
        counts = np.bincount(entry_to_word, self.entry_counts).astype(np.int64)
        retained_ids = np.flatnonzero(counts >= min_count)
        word_counts = zip(table.get_strings(retained_ids), counts[retained_ids].tolist(), strict=True)
        return decode_integers({word: count for word, count in word_counts if word.strip()})

    def map_entries_to_rows(self, key_to_index: dict[str, int]) -> np.ndarray:
        """Return the row in `key_to_index` of each entry's word, or -1: int32 with shape (entries,)."""
        table, entry_to_word = self._get_word_table()
        rows = np.full(len(table) + 1, -1, np.int32)  # the last element receives the keys that the corpus lacks
        rows[table.find(key_to_index)] = np.fromiter(key_to_index.values(), np.int32, len(key_to_index))
        return rows[entry_to_word]

    def _get_word_table(self) -> tuple[StringTable, np.ndarray]:
        if self.lowercase not in self._word_tables:
            self._word_tables[self.lowercase] = self._build_table(WORD)
        return self._word_tables[self.lowercase]

    def _build_table(self, column: int) -> tuple[StringTable, np.ndarray]:
        if column == WORD and self.field == "lemma":  # a parser's output has the forms as its words
            column = LEMMA
        return self._entries.project(
            column, normalize=column != TAG, lowercase=self.lowercase, default_to_first=column == LEMMA
        )


def _read_corpus(
    sentences: Corpus,
    store: TokenStore,
    field: str | None,
    analyzer: TextAnalyzer | None,
    workers: int,
    report_progress: Callable[[int], None],
) -> None:
    if not is_file_corpus(sentences):
        read_objects_in_parallel(sentences, store, field, analyzer, workers, report_progress)
        return
    with sentences.track_skipped():
        if isinstance(sentences, UnparsedFileCorpus):
            read_objects_in_parallel(sentences.read_items(), store, field, analyzer, workers, report_progress)
        elif (
            isinstance(sentences, ConllCorpus)
            and workers > 1
            and should_read_in_parallel(sentences.files, sentences.encoding)
        ):
            ParallelReader(sentences, store, field, workers).read_corpus(report_progress)
        else:
            counter = store.create_counter()
            for tokens in sentences.read_batches(counter.buffer, field):
                store.append_tokens(counter, tokens)
                report_progress(store.token_count)
            store.merge_counter(counter)
    report_progress(store.token_count)


def _compute_fingerprint(sentences: Corpus) -> tuple[object, ...] | None:
    return sentences.compute_fingerprint() if is_file_corpus(sentences) else None


def _describe_empty_corpus(sentences: Corpus) -> str:
    if isinstance(sentences, Iterator):
        return "the corpus is empty: the iterator gave no sentences. Is it already exhausted?"
    if isinstance(sentences, FileCorpus) and sentences.skipped:
        return f"the corpus is empty: every sentence was skipped, as in {sentences.errors[0]}"
    return f"the corpus is empty: there are no sentences in {sentences!r:.200}"
