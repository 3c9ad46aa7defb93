"""What a skip-gram model learns besides its word tables."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from worel.corpus import error_messages
from worel.corpus._corpus_view import ADJACENCY_ROW, CorpusView
from worel.corpus._token_buffer import ROLE_LIMIT
from worel.corpus.encoded import EncodedCorpus
from worel.corpus.lemma_counts import LemmaCounts
from worel.corpus.unparsed import UNPARSED_ROLE
from worel.skipgram.dependency_contexts import DependencyContexts
from worel.skipgram.phrase_statistics import PhraseStatistics
from worel.skipgram.roles import RoleVectors
from worel.vectors.word_tables import WordTables

logger = logging.getLogger(__name__)

MAX_MIN_COUNT = 1 << 30  # the counter's values are 32 bits wide


@dataclass(frozen=True, eq=False)
class SkipGramStructure:
    """The roles, the dependency contexts, the phrase statistics and the lemmas. Each method returns a copy."""

    roles: RoleVectors
    contexts: DependencyContexts
    phrases: PhraseStatistics
    lemmas: LemmaCounts

    @classmethod
    def create_empty(cls, vector_size: int, composition: str) -> Self:
        roles = RoleVectors.create_empty(vector_size, composition)
        return cls(
            roles,
            DependencyContexts.create_empty(vector_size),
            PhraseStatistics.create_empty(),
            LemmaCounts.create_empty(),
        )

    @property
    def has_relations(self) -> bool:
        return bool(self.roles)

    def remap_rows(self, row_mapping: np.ndarray, vocab_size: int) -> Self:
        """Return a copy for a vocabulary in which row i has become `row_mapping[i]`, or -1 if it was removed."""
        contexts = self.contexts.remap_rows(row_mapping)
        phrases, lemmas = self.phrases.remap_rows(row_mapping, vocab_size), self.lemmas.remap_rows(row_mapping)
        return replace(self, contexts=contexts, phrases=phrases, lemmas=lemmas)

    def reset_weights(self) -> Self:
        """Return the untrained structure with the same roles and contexts."""
        vector_size = self.contexts.vectors.shape[1]
        untrained = self.create_empty(vector_size, self.roles.composition)
        roles = self.roles.with_weights(self.roles.create_initial_weights(len(self.roles)))
        return replace(
            untrained, roles=roles, contexts=replace(self.contexts, vectors=np.zeros_like(self.contexts.vectors))
        )

    def add_statistics(
        self, corpus: EncodedCorpus, index: dict[str, int], tables: WordTables, workers: int, includes_phrases: bool
    ) -> Self:
        """Add the lemmas of `corpus`, and optionally its phrases. `index` gives each word's row."""
        word_rows, lemmas = corpus.map_entries_to_rows(index), self.lemmas
        if not len(lemmas.rows):  # a file from worel 0.1 has only each word's most frequent lemma
            lemmas = LemmaCounts.from_lemma_rows(self.phrases.lemmas, tables.keys, tables.counts)
        lemmas = lemmas.add(LemmaCounts.count(corpus, word_rows))
        if not (includes_phrases and self.roles):
            return replace(self, lemmas=lemmas)
        lemma_rows = lemmas.select_lemma_rows(index, len(tables.keys))
        phrases = self.phrases.add_corpus(corpus, word_rows, lemma_rows, self.roles.index, tables.counts, workers)
        return replace(self, lemmas=lemmas, phrases=phrases)

    def add_roles(self, corpus: EncodedCorpus, counts_known_roles: bool) -> Self:
        """Add the roles of `corpus`, and with `counts_known_roles` also the arcs of the roles that exist already."""
        direction_counts = {
            role: counts
            for role, counts in zip(corpus.roles, corpus.role_direction_counts, strict=True)
            if role and counts.any() and (counts_known_roles or role not in self.roles)
        }
        if len(direction_counts.keys() | self.roles.keys()) > ROLE_LIMIT:
            raise ValueError(f"with this corpus the model would have more than the limit of {ROLE_LIMIT:,} roles")
        if "pobj" in direction_counts:
            logger.warning(
                "this corpus has spaCy's prep and pobj arcs, where prepositions are heads. The model learns more "
                "from Universal Dependencies trees, where content words are: %s",
                error_messages.HOW_TO_PARSE,
            )
        if not direction_counts:
            return self
        return replace(self, roles=self.roles.add_roles(direction_counts))

    def add_contexts(self, view: CorpusView, min_count: float, workers: int) -> Self:
        """Add the dependency contexts that occur `min_count` times in `view`."""
        return replace(self, contexts=self.contexts.add_corpus(view, min(int(min_count), MAX_MIN_COUNT), workers))

    def create_view(self, corpus: EncodedCorpus, word_rows: np.ndarray, vocab_size: int) -> CorpusView:
        """Return `corpus` in the model's numbering, given the row of each entry."""
        role_index = self.roles.index
        role_rows = np.array(
            [ADJACENCY_ROW if role == UNPARSED_ROLE else role_index.get(role, -1) for role in corpus.roles]
        )
        return CorpusView(corpus.tokens, word_rows, role_rows, vocab_size, len(role_index), role_index.get("case", -1))

    def check(self, vocab_size: int, vector_size: int) -> None:
        """Raise a `ValueError` unless the structure fits a model of this size."""
        roles = self.roles.with_weights(self.roles.weights)  # validates arrays that the user has assigned
        if len(roles) > ROLE_LIMIT:
            raise ValueError(f"the model has {len(roles):,} roles, but the limit is {ROLE_LIMIT:,}")
        if len(roles) and roles.weights.shape[-1] != vector_size:
            raise ValueError(f"the roles have {roles.weights.shape[-1]} dimensions, not {vector_size}")
        self.contexts.check_rows(vocab_size, len(roles), vector_size)

    def serialize(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        """Return the JSON values and the arrays for a saved file."""
        values, arrays = self.roles.serialize()
        for prefix, part in (("arcs", self.contexts), ("lemmas", self.lemmas)):
            arrays |= {f"{prefix}/{field.name}": getattr(part, field.name) for field in fields(part)}
        return values, arrays | self.phrases.serialize()

    @classmethod
    def deserialize(
        cls, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray], vocab_size: int, vector_size: int
    ) -> Self:
        """Validate and convert the result of `serialize`."""
        contexts = DependencyContexts(*(arrays[f"arcs/{field.name}"] for field in fields(DependencyContexts)))
        roles = RoleVectors.deserialize(values, arrays)
        phrases = PhraseStatistics.deserialize(arrays, vocab_size, len(roles))
        lemmas = LemmaCounts.create_empty()
        if "lemmas/rows" in arrays:
            lemmas = LemmaCounts(*(arrays[f"lemmas/{field.name}"] for field in fields(LemmaCounts)))
        lemmas.check_rows(vocab_size)
        structure = cls(roles, contexts, phrases, lemmas)
        structure.check(vocab_size, vector_size)
        return structure
