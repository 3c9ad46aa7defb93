"""What the corpus says about each word, indexed for queries. Each table is built on first use."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from worel.relations import invert_table, is_function_relation, look_up_label
from worel.skipgram._context_keys import split_keys as split_context_keys
from worel.skipgram.dependency_contexts import DependencyContexts
from worel.skipgram.phrase_counts import split_keys
from worel.skipgram.phrase_statistics import PhraseStatistics
from worel.skipgram.word_classes import CLASS_COUNT, WordClass, compute_class_probabilities

MAX_UNTAGGED_FRACTION = 0.1  # of the vocabulary. Below it, inferring classes from roles is not worth its time
MIN_PRONOUN_FREQUENCY, MIN_PRONOUN_COUNT, MAX_PRONOUN_MODIFIER_RATE = 1e-4, 200, 0.1
STEM_LENGTH = 4
MAX_STEM_NEIGHBOURS = 12  # on each side of a word, in alphabetical order
MIN_DERIVATION_CLASS_PROBABILITY = 0.25

# The classes that roles imply, for a corpus without tags and for a model from worel 0.1.
_DEPENDENT_CLASSES = invert_table(
    {
        WordClass.NOUN: ("nsubj", "obj", "iobj", "obl", "nmod", "compound"),
        WordClass.VERB: ("xcomp", "ccomp", "advcl", "acl"),
        WordClass.ADJECTIVE: ("amod",),
        WordClass.ADVERB: ("advmod",),
        WordClass.NUMBER: ("nummod",),
        WordClass.ADPOSITION: ("case", "compound:prt"),
    }
)
_HEAD_CLASSES = invert_table({WordClass.NOUN: ("amod", "det", "nmod", "compound"), WordClass.VERB: ("obj", "obl")})
_HEAD_CLASSES["compound:prt"] = WordClass.VERB


class SlotFillers(NamedTuple):
    """For each lemma, the lemmas at the other end of its arcs of one role, by descending count.

    Attributes:
        offsets: The fillers of lemma i are at `offsets[i]:offsets[i + 1]` in the next three arrays.
        rows: int32.
        counts: float32.
        log_counts: float32 `log(1 + counts)`.
        totals: The sum of each lemma's counts.
    """

    offsets: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    log_counts: np.ndarray
    totals: np.ndarray

    @classmethod
    def create(cls, given_rows: np.ndarray, filler_rows: np.ndarray, counts: np.ndarray, vocab_size: int) -> Self:
        """Group the arcs by `given_rows`."""
        order = np.argsort(given_rows << 32 | (2**31 - counts.clip(0, 2**31)), kind="stable")
        offsets = np.append(0, np.cumsum(np.bincount(given_rows, minlength=vocab_size)))
        sorted_counts = counts[order].astype(np.float32)
        totals = np.bincount(given_rows, counts, vocab_size).astype(np.float32)
        return cls(offsets, filler_rows[order].astype(np.int32), sorted_counts, np.log1p(sorted_counts), totals)

    def get_range(self, lemma: int, limit: int = 2**31) -> slice:
        """Return the indices of the `limit` most frequent fillers. An unknown word, -1, has none."""
        if lemma < 0:
            return slice(0)
        start, stop = self.offsets[lemma : lemma + 2].tolist()
        return slice(start, min(stop, start + limit))


class RoleSlots(NamedTuple):
    """The phrases of one role.

    Attributes:
        dependents: The dependents of each head.
        heads: The heads of each dependent.
        head_class_rates: For each `WordClass`, the fraction of its tokens that head an arc of the role.
        head_class: The class that most heads have. A name counts as a noun.
    """

    dependents: SlotFillers
    heads: SlotFillers
    head_class_rates: np.ndarray
    head_class: int


class Lexicon:
    """Lemmas, counts, classes and slots for each row of a vocabulary. It holds no word vectors.

    Args:
        keys: The word of each row.
        word_counts: The count of each word.
        statistics: The phrase statistics, which may cover fewer words or none.
        role_names: The name of each role row.
        contexts: The dependency contexts. They give a class to function words that have no tags.
    """

    def __init__(
        self,
        keys: Sequence[str],
        word_counts: np.ndarray,
        statistics: PhraseStatistics,
        role_names: list[str],
        contexts: DependencyContexts | None = None,
    ) -> None:
        self.keys, self.statistics, self.role_names, self._contexts = keys, statistics, role_names, contexts
        self.word_counts = word_counts.clip(1)
        self.lemmas = np.arange(len(keys), dtype=np.int32)
        self.lemmas[: len(statistics.lemmas)] = statistics.lemmas
        self.lemma_counts = np.bincount(self.lemmas, self.word_counts, len(keys)).clip(1)
        self.token_count = float(self.word_counts.sum())
        self._slots: dict[int, RoleSlots] = {}
        self._spellings: dict[int, tuple[list[str], np.ndarray]] = {}

    @cached_property
    def class_counts(self) -> np.ndarray:
        """float32 (vocab_size, CLASS_COUNT). A word without tags has its lemma's counts by role, which may be 0."""
        counts = np.zeros((len(self.keys), CLASS_COUNT), np.float32)
        counts[: len(self.statistics.class_counts)] = self.statistics.class_counts
        is_untagged = ~counts.any(axis=1)
        if is_untagged.sum() > MAX_UNTAGGED_FRACTION * len(counts):
            probabilities = compute_class_probabilities(self._count_classes_by_role())[self.lemmas[is_untagged]]
            counts[is_untagged] = probabilities * self.word_counts[is_untagged, None]
        return counts

    @cached_property
    def word_classes(self) -> np.ndarray:
        """The probability of each class for each word, or zeros."""
        return compute_class_probabilities(self.class_counts)

    @cached_property
    def lemma_classes(self) -> np.ndarray:
        """The probability of each class for all forms of each lemma, or zeros."""
        return compute_class_probabilities(self.forms @ self.class_counts)

    @cached_property
    def forms(self) -> csr_array:
        """Shape (lemmas, words), with 1 for each form of a lemma."""
        size = len(self.keys)
        return csr_array((np.ones(size, np.float32), (self.lemmas, np.arange(size))), (size, size))

    @cached_property
    def is_lemma(self) -> np.ndarray:
        """Whether each word is its own lemma."""
        return np.asarray(self.lemmas == np.arange(len(self.keys)))

    @cached_property
    def conjuncts(self) -> csr_array:
        """How often two lemmas are coordinated."""
        return self.statistics.count_conjuncts(self.role_names, len(self.keys))

    @cached_property
    def is_pronoun_like(self) -> np.ndarray:
        """Whether each lemma has no tags, and is a frequent subject or object that almost never has a modifier."""
        is_tagged = np.zeros(len(self.keys), bool)
        is_tagged[: len(self.statistics.class_counts)] = self.statistics.class_counts.any(axis=1)
        head_counts = np.bincount(split_keys(self.statistics.keys)[1], self.statistics.counts, len(self.keys))
        min_count = max(MIN_PRONOUN_FREQUENCY * self.token_count, MIN_PRONOUN_COUNT)
        is_unmodified = head_counts < MAX_PRONOUN_MODIFIER_RATE * self.lemma_counts
        is_nominal = self.lemma_classes[:, WordClass.NOUN] > 0.5
        return np.asarray(~is_tagged & (self.lemma_counts >= min_count) & is_unmodified & is_nominal)

    def get_lemma(self, row: int) -> int:
        """Return the row of a word's lemma, or -1 for an unknown word."""
        return self.lemmas.item(row) if row >= 0 else -1

    def get_lemma_key(self, row: int) -> str:
        """Return the lemma of a known word."""
        return str(self.keys[self.lemmas.item(row)])

    def get_slots(self, role: int) -> RoleSlots:
        """Return the phrases of the role with this row."""
        if role not in self._slots:
            phrases, size = self.statistics.find_role(role), len(self.keys)
            _, heads, dependents = split_keys(self.statistics.keys[phrases])
            counts = self.statistics.counts[phrases]
            by_head = SlotFillers.create(heads, dependents, counts, size)
            class_counts = by_head.totals @ self.lemma_classes
            rates = class_counts / self.class_counts.sum(axis=0).clip(1)
            head_class = int(class_counts.argmax())
            head_class = WordClass.NOUN if head_class == WordClass.NAME else head_class
            self._slots[role] = RoleSlots(
                by_head, SlotFillers.create(dependents, heads, counts, size), rates, head_class
            )
        return self._slots[role]

    def find_stem_neighbours(self, lemma: int, word_class: int) -> np.ndarray:
        """Return the int32 rows of the lemmas of a class that start like `lemma`, as *decide* does like *decision*."""
        if word_class not in self._spellings:
            is_member = self.is_lemma & (self.lemma_classes[:, word_class] > MIN_DERIVATION_CLASS_PROBABILITY)
            members = sorted((str(self.keys[row]), row) for row in np.flatnonzero(is_member).tolist())
            self._spellings[word_class] = [key for key, _ in members], np.array([row for _, row in members], np.int32)
        spellings, rows = self._spellings[word_class]
        word = str(self.keys[lemma])
        if len(word) < STEM_LENGTH:
            return rows[:0]
        stem, index = word[:STEM_LENGTH], bisect_left(spellings, word)
        start = bisect_left(spellings, stem, max(index - MAX_STEM_NEIGHBOURS, 0), index)
        stop = bisect_left(spellings, stem + "\U0010ffff", index, min(index + MAX_STEM_NEIGHBOURS, len(rows)))
        return rows[start:stop]

    def _count_classes_by_role(self) -> np.ndarray:
        dependent_classes = np.array(
            [
                look_up_label(_DEPENDENT_CLASSES, name, WordClass.FUNCTION if is_function_relation(name) else -1)
                for name in self.role_names
            ]
            + [-1]  # for a context that a preposition labels
        )
        head_classes = np.array([look_up_label(_HEAD_CLASSES, name, -1) for name in self.role_names] + [-1])
        roles, heads, dependents = split_keys(self.statistics.keys)
        observations = [
            (heads, head_classes[roles], self.statistics.counts),
            (dependents, dependent_classes[roles], self.statistics.counts),
        ]
        if self._contexts is not None:
            roles, _, is_head, words = split_context_keys(self._contexts.keys)
            classes = np.where(is_head, head_classes[roles], dependent_classes[roles])
            observations.append((self.lemmas[words], classes, self._contexts.counts))
        counts = np.zeros((len(self.keys), CLASS_COUNT + 1), np.float32)  # the last column takes the class -1
        for rows, classes, arc_counts in observations:
            np.add.at(counts, (rows, classes), arc_counts)
        return counts[:, :CLASS_COUNT]
