"""A `WoRel`'s phrases in a `PhraseIndex`: how they are counted, read and written."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np

from worel.corpus.encoded import EncodedCorpus
from worel.counting.exact_counts import count_exactly
from worel.models.serialization import deserialize_parser, serialize_parser
from worel.models.snapshot import Snapshot
from worel.parser.parser import Parser
from worel.phrases import builder
from worel.phrases.codec import ComposedQuery, Words, get_relation_ids
from worel.phrases.index import PhraseIndex
from worel.phrases.store import Roles
from worel.phrases.table import PhraseTable
from worel.relations import is_function_relation
from worel.skipgram.phrase_counts import create_key_extractor, split_keys
from worel.skipgram.phrase_statistics import PhraseStatistics
from worel.skipgram.queries.composer import PhraseComposer
from worel.skipgram.queries.lexicon import Lexicon
from worel.skipgram.queries.reader import Query, QueryReader
from worel.skipgram.queries.service import get_gate_strength
from worel.skipgram.roles import NO_ROLES, RoleVectors
from worel.skipgram.structure import SkipGramStructure
from worel.vectors.word_lookup import WordLookup


@dataclass(frozen=True)
class RolePhraseCodec:
    """The `PhraseCodec` whose relations are roles, and whose slots are the head and the dependent.

    Attributes:
        roles: The model's roles.
        statistics: The model's phrase statistics. An index from worel 0.1 has none.
        word_counts: The count of each word, or none in such an index.
        has_usage: The model's `Objective.usage`.
        parser: The model's parser.
        field: The model's `field`.
    """

    roles: RoleVectors
    statistics: PhraseStatistics
    word_counts: np.ndarray
    has_usage: bool
    parser: Parser | None
    field: str | None
    slot_count: ClassVar[int] = 2

    @property
    def relation_names(self) -> list[str]:
        return self.roles.names

    def get_relation_id(self, role: str) -> int:
        return self.roles.get_row(role)

    def encode_words(self, words: Words, role: str, head: int | None, lookup: WordLookup) -> list[str | None]:
        head = self.roles.resolve_head(words, role, head)
        return [lookup.normalize(words[index]) for index in (head, 1 - head)]  # type: ignore[arg-type]

    def decode_key(self, key: str, role: str, slot: int, lookup: WordLookup) -> str:
        return str(key)

    def get_content_slots(self, role: str) -> list[int]:
        return [0, 1]

    def order_naturally(self, slots: Sequence[str], is_head_last: bool) -> tuple[tuple[str, ...], int | None]:
        return (tuple(reversed(slots)), 1) if is_head_last else (tuple(slots), 0)

    def serialize(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        values, arrays = self.roles.serialize()
        parser_description, parser_arrays = serialize_parser(self.parser)
        values |= {"usage": self.has_usage, "parser": parser_description, "field": self.field}
        return values, arrays | parser_arrays | self.statistics.serialize() | {"word_counts": self.word_counts}

    @classmethod
    def deserialize(cls, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        roles, vocab_size = RoleVectors.deserialize(values, arrays), len(arrays["vectors"])
        statistics = PhraseStatistics.deserialize(arrays, vocab_size, len(roles))
        word_counts = np.asarray(arrays.get("word_counts", np.ones(vocab_size)), np.int64)
        if word_counts.shape != (vocab_size,):
            raise ValueError(f"the array 'word_counts' has the shape {word_counts.shape}, not {(vocab_size,)}")
        parser = deserialize_parser(values.get("parser"), dict(arrays))
        return cls(roles, statistics, word_counts, bool(values.get("usage", True)), parser, values.get("field"))

    def create_composer(self, table: PhraseTable, keys: list[str], lookup: WordLookup) -> "RoleComposer":
        lexicon = Lexicon(keys, self.word_counts, self.statistics, self.roles.names)
        reader = QueryReader(lookup, self.roles, lexicon, self.has_usage, self.parser, self.field)
        return RoleComposer(
            reader, PhraseComposer(table.vectors, lexicon, table.composition.weights.__getitem__, self.has_usage)
        )


@dataclass(frozen=True)
class RoleComposer:
    """The `ModelComposer` of a `WoRel`."""

    reader: QueryReader
    composer: PhraseComposer

    @property
    def is_linear(self) -> bool:
        return not len(self.composer.lexicon.statistics.keys)

    def compose_slots(self, relation_id: int, rows: np.ndarray) -> np.ndarray:
        head, dependent = rows.tolist()
        vectors = self.composer.vectors
        return self.composer.compose_pair(relation_id, head, dependent, vectors[head], vectors[dependent])

    def compare_contexts(self, query: ComposedQuery, relation_ids: np.ndarray, rows: np.ndarray) -> np.ndarray:
        lemmas, compute_direction = self.composer.lexicon.lemmas, self.composer.compute_context_direction
        cosines = np.zeros(len(rows), np.float32)
        if query.relation_id >= 0:
            direction, context_count = compute_direction(query.relation_id, *lemmas[query.rows].tolist())
            if context_count:
                for index, (role, pair) in enumerate(zip(relation_ids.tolist(), lemmas[rows].tolist(), strict=True)):
                    cosines[index] = compute_direction(role, *pair)[0] @ direction
        return cosines

    def compose_query(self, words: str | Words, role: str | None, head: int | None) -> ComposedQuery:
        tree = self.reader.read(cast(Query, words), role, head)
        rows = [self.reader.lookup.get_row(word) for word in tree.words]
        vector = self.composer.compose_tree(rows, [self.composer.vectors[row] for row in rows], tree.arcs)
        if len(rows) != 2 or not tree.arcs:
            return ComposedQuery(vector, -1, np.array(rows))
        (arc,) = tree.arcs
        return ComposedQuery(vector, arc.role, np.array([rows[arc.head], rows[arc.dependent]]))


def build_phrase_index(
    snapshot: Snapshot[SkipGramStructure],
    reader: QueryReader,
    read_corpus: Callable[[], EncodedCorpus],
    min_count: int,
    roles: Roles,
    workers: int,
) -> PhraseIndex:
    """Count the arcs of a corpus exactly, and index those that occur `min_count` times. See `WoRel.phrase_index`."""
    min_count = builder.check_request(snapshot.wv, min_count)
    if not snapshot.structure.roles:
        raise ValueError(f"the model has no roles to index, since {NO_ROLES}")
    lexicon = reader.lexicon
    statistics = lexicon.statistics if reader.has_usage else PhraseStatistics.create_empty()
    if len(statistics.keys):  # an index has no dependency contexts to infer the classes from
        statistics = replace(statistics, lemmas=lexicon.lemmas.astype(np.int64), class_counts=lexicon.class_counts)
    codec = RolePhraseCodec(
        deepcopy(reader.roles), statistics, lexicon.word_counts, reader.has_usage, reader.parser, reader.field
    )
    if roles is None:
        roles = [role for role in codec.roles if not is_function_relation(role)]
    role_index = {codec.relation_names[row]: row for row in get_relation_ids(codec, roles)}

    corpus = read_corpus()
    corpus.check_parsed("phrase_index")
    word_rows = corpus.map_entries_to_rows(snapshot.lookup.corpus_index)
    includes_function_words = any(map(is_function_relation, role_index))
    extract_keys = create_key_extractor(
        corpus, word_rows, role_index, len(snapshot.wv), includes_function_words=includes_function_words
    )

    def extract_head_last_keys(start: int, stop: int) -> np.ndarray:
        keys, is_head_last = extract_keys(start, stop)
        return keys[is_head_last]

    count_keys = partial(count_exactly, tokens=corpus.tokens, workers=workers)
    keys, counts = count_keys(lambda start, stop: extract_keys(start, stop)[0], min_count=min_count)
    head_last_keys, head_last_counts = count_keys(extract_head_last_keys, min_count=min_count // 2 + 1)
    indices = head_last_keys.searchsorted(keys)
    is_listed = np.append(head_last_keys, -1)[indices] == keys
    is_head_last = is_listed & (2 * np.append(head_last_counts, 0)[indices] > counts)

    texts = [str(key) for key in snapshot.wv.index_to_key]
    vocabulary = builder.create_vocabulary(snapshot.wv, snapshot.lookup, corpus, word_rows, texts)
    phrases = builder.CountedPhrases(np.column_stack(split_keys(keys)), counts, is_head_last)
    composition = codec.roles.create_composition(get_gate_strength(reader.has_usage))
    return builder.create_index(codec, vocabulary, snapshot.wv.vectors, composition, phrases, workers)
