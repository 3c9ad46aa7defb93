"""A corpus indexed by (text, tag), and the passes that extract its structures."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from worel.corpus._corpus_view import CorpusView
from worel.corpus.encoded import TAG, EncodedCorpus
from worel.corpus.token_ranges import run_on_token_ranges
from worel.exceptions import EmptyCorpusError
from worel.pas import codes
from worel.pas._extractor import TAG_BITS, StructureExtractor, Tag, add_subjectless_phrases, join_phrase_keys
from worel.pas.categories import CATEGORIES, CATEGORY_IDS, TAGS

MAX_NAMES_IN_MESSAGE = 60
# The column in TAGS of each `Tag`, or -1 for a word that fills no slot.
_TAG_COLUMNS = np.array([Tag.NOUN, Tag.VERB, Tag.ADJ, Tag.ADP, Tag.NOUN, Tag.ADP, -1, -1])


class TaggedCorpus:
    """An encoded corpus whose words are (text, tag) pairs.

    A `rows` argument is an integer (len(texts), len(TAGS)) array: each word's row in a model, or -1.

    Attributes:
        texts: The distinct word texts.
        tag_names: The distinct tags, as the corpus spells them.
        counts: int64 (len(texts), len(TAGS)) word counts.
    """

    def __init__(self, corpus: EncodedCorpus, workers: int = 1) -> None:
        corpus.check_parsed("a predicate-argument structure")
        self.corpus, self.workers = corpus, workers
        self.texts, text_ids = corpus.words
        tag_names, tag_ids = corpus.get_column(TAG)
        self.tag_names = [name for name in tag_names if name not in ("", "_")]
        self._entry_tags = codes.encode_tags(self.texts, text_ids, tag_names, tag_ids)
        columns = _TAG_COLUMNS[self._entry_tags]
        cell_count = len(self.texts) * len(TAGS)
        # Each entry's index in the flattened `counts`. Words that fill no slot get the index one past the end.
        self._entry_cells = np.where(columns < 0, cell_count, text_ids.astype(np.int64) * len(TAGS) + columns)
        counts = np.bincount(self._entry_cells, corpus.entry_counts, cell_count + 1)
        self.counts = counts[:-1].astype(np.int64).reshape(-1, len(TAGS))

    @cached_property
    def text_to_index(self) -> dict[str, int]:
        """The index of each text in `texts`."""
        return dict(zip(self.texts, range(len(self.texts)), strict=True))

    def count_pronouns(self) -> np.ndarray:
        """Return each text's count as a pronoun. `counts` includes it in the NOUN column."""
        is_pronoun = self._entry_tags == Tag.PRON
        text_ids = self._entry_cells[is_pronoun] // len(TAGS)
        return np.bincount(text_ids, self.corpus.entry_counts[is_pronoun], len(self.texts))

    def make_extractor_factory(
        self, rows: np.ndarray, row_count: int, categories: Iterable[str]
    ) -> Callable[[], StructureExtractor]:
        """Return a function that creates an extractor of `categories`. Each thread needs its own extractor."""
        entry_rows = np.append(rows, -1)[self._entry_cells]
        sentences = CorpusView(
            self.corpus.tokens,
            (entry_rows + 1) << TAG_BITS | self._entry_tags,
            codes.encode_labels(self.corpus.roles),
            (row_count + 1) << TAG_BITS,
            codes.LABEL_COUNT,
        )
        category_ids = [CATEGORY_IDS[name] for name in categories]
        return lambda: StructureExtractor(sentences, category_ids)

    @cached_property
    def structure_counts(self) -> dict[str, int]:
        """The number of structures of each category, including those with out-of-vocabulary words."""
        create_extractor = self.make_extractor_factory(np.full_like(self.counts, -1), 0, CATEGORIES)
        range_counts = []

        def count_range(start: int, stop: int) -> None:
            range_counts.append(create_extractor().count_structures(start, stop))

        run_on_token_ranges(count_range, self.corpus.tokens, self.workers)
        return dict(zip(CATEGORIES, np.sum(range_counts, axis=0).tolist(), strict=True))

    def extract_structures(self, rows: np.ndarray, categories: Iterable[str]) -> np.ndarray:
        """Return the in-vocabulary structures in corpus order, as int32 (n, 4): category id and three rows or -1."""
        create_extractor = self.make_extractor_factory(rows, rows.max() + 1, categories)
        structures_by_start = {}

        def extract_range(start: int, stop: int) -> None:
            structures_by_start[start] = create_extractor().extract_structures(start, stop)

        run_on_token_ranges(extract_range, self.corpus.tokens, self.workers)
        return np.vstack([structures_by_start[start] for start in sorted(structures_by_start)])

    def make_key_extractor(self, rows: np.ndarray, categories: Iterable[str]) -> Callable[[int, int], np.ndarray]:
        """Return the `extract_keys` function for `count_keys`. A transitive verb also counts without its subject."""
        create_extractor = self.make_extractor_factory(rows, rows.max() + 1, categories)

        def extract_keys(start: int, stop: int) -> np.ndarray:
            return join_phrase_keys(add_subjectless_phrases(create_extractor().extract_structures(start, stop)))

        return extract_keys

    def check_tags(self) -> None:
        """Raise `EmptyCorpusError` if no word has a tag that can fill a slot."""
        if not self.counts.any():
            actual_tags = f"only {_format_names(self.tag_names)}" if self.tag_names else "none"
            raise EmptyCorpusError(
                "predicate-argument structures need part-of-speech tags (NOUN, VERB, ADJ and ADP, or the "
                f"Penn Treebank's), but the corpus has {actual_tags}. "
                "Fill the UPOS column, or pass tags= to each Sentence"
            )

    def describe_requirements(self, categories: Iterable[str]) -> str:
        """Return a message that states what `categories` require, and the corpus's labels and tags."""
        requirements = "; ".join(f"{name} needs {CATEGORIES[name].requirement}" for name in categories)
        return (
            f"{requirements}. The corpus's labels are {_format_names(self.corpus.roles)}, and its tags are "
            f"{_format_names(self.tag_names)}. The trees must follow Universal Dependencies, v1 or v2"
        )


def _format_names(names: list[str]) -> str:
    text = ", ".join(sorted(names)[:MAX_NAMES_IN_MESSAGE])
    return f"{text} and more" if len(names) > MAX_NAMES_IN_MESSAGE else text
