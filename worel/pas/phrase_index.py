"""A `PasModel`'s structures in a `PhraseIndex`: how they are counted, read and written."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from worel.corpus.encoded import EncodedCorpus
from worel.counting.exact_counts import count_exactly
from worel.models.snapshot import Snapshot
from worel.pas._extractor import split_phrase_keys
from worel.pas.categories import CATEGORIES, CATEGORY_IDS, SLOT_COUNT, fill_slots
from worel.pas.keys import decode_slot, encode_slot, split_key
from worel.pas.objective import PasObjective
from worel.pas.structure import PasStructure
from worel.pas.tagged_corpus import TaggedCorpus
from worel.pas.verb_gate import GatedComposition, VerbGate, create_composition
from worel.pas.vocabulary import get_tag_names, map_words_to_rows
from worel.phrases import builder
from worel.phrases.codec import Words, get_relation_ids
from worel.phrases.index import PhraseIndex
from worel.phrases.store import Roles
from worel.vectors.composition import SlotComposition
from worel.vectors.word_lookup import WordLookup


@dataclass(frozen=True)
class PasPhraseCodec:
    """The `PhraseCodec` whose relations are the categories.

    Attributes:
        categories: Those that the model was trained on.
        plain_tags: The part of speech of each plain key whose word has other keys too.
        gate: The model's gate, if it has one and the codec is for an index.
    """

    categories: list[str]
    plain_tags: dict[str, str]
    gate: VerbGate | None = None
    slot_count: ClassVar[int] = SLOT_COUNT

    @property
    def relation_names(self) -> list[str]:
        return list(CATEGORIES)

    def get_relation_id(self, role: str) -> int:
        if role not in self.categories:
            reason = "was not trained on" if role in CATEGORIES else "has no category"
            available = ", ".join(self.categories) or "none before build_vocab"
            raise KeyError(f"this model {reason} {role!r}; it has {available}")
        return CATEGORY_IDS[role]

    def encode_words(self, words: Words, role: str, head: int | None, lookup: WordLookup) -> list[str | None]:
        if head is not None:
            raise ValueError("head has no meaning here: a category fixes the order of its words")
        slots = enumerate(fill_slots(words, role))
        keys = [None if word is None else encode_slot(lookup, word, role, slot) for slot, word in slots]
        return keys + [None] * (SLOT_COUNT - len(keys))

    def decode_key(self, key: str, role: str, slot: int, lookup: WordLookup) -> str:
        return decode_slot(lookup, key, self.plain_tags.get(key, ""), role, slot)

    def get_content_slots(self, role: str) -> list[int]:
        return [slot for slot, tag in enumerate(CATEGORIES[role].tags) if tag != "ADP"]

    def order_naturally(self, slots: Sequence[str], is_head_last: bool) -> tuple[tuple[str, ...], int | None]:
        return tuple(slots), None

    def attach_gate(self, composition: SlotComposition) -> SlotComposition:
        if self.gate is None:
            return composition
        return GatedComposition(composition.weights, composition.has_tanh, self.gate)

    def serialize(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        values: dict[str, object] = {"categories": self.categories, "plain_tags": self.plain_tags}
        if self.gate is None:
            return values, {}
        return values | {"verb_gate": self.gate.strength}, self.gate.serialize()

    @classmethod
    def deserialize(cls, values: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        plain_tags = {word: str(tag) for word, tag in dict(values.get("plain_tags", {})).items()}
        gate = VerbGate.deserialize(values["verb_gate"], arrays) if "verb_gate" in values else None
        return cls([name for name in CATEGORIES if name in values["categories"]], plain_tags, gate)


def create_codec(snapshot: Snapshot[PasStructure]) -> PasPhraseCodec:
    """Return the codec for a model's keys and categories."""
    keys = snapshot.wv.index_to_key
    homographs = {word for word, tag in map(split_key, keys) if tag}
    plain_tags = {key: tag for key, tag in zip(keys, get_tag_names(snapshot.tables), strict=True) if key in homographs}
    return PasPhraseCodec(list(snapshot.structure.categories), plain_tags)


def build_phrase_index(
    snapshot: Snapshot[PasStructure],
    objective: PasObjective,
    read_corpus: Callable[[], EncodedCorpus],
    min_count: int,
    roles: Roles,
    workers: int,
) -> PhraseIndex:
    """Count the structures of a corpus exactly, and index those that occur `min_count` times."""
    min_count = builder.check_request(snapshot.wv, min_count)
    codec, index = snapshot.get_cached(create_codec), snapshot.lookup.corpus_index
    category_ids = get_relation_ids(codec, codec.categories if roles is None else roles)

    corpus = read_corpus()
    tagged = TaggedCorpus(corpus)
    tagged.check_tags()
    categories = [codec.relation_names[category_id] for category_id in category_ids]
    extract_keys = tagged.make_key_extractor(map_words_to_rows(tagged, index), categories)
    keys, counts = count_exactly(extract_keys, corpus.tokens, min_count=min_count, workers=workers)

    texts = [str(split_key(key)[0]) for key in snapshot.wv.index_to_key]
    vocabulary = builder.create_vocabulary(
        snapshot.wv, snapshot.lookup, corpus, corpus.map_entries_to_rows(index), texts
    )
    phrases = builder.CountedPhrases(split_phrase_keys(keys), counts, np.zeros(len(keys), bool))
    composition = create_composition(snapshot, objective)
    if isinstance(composition, GatedComposition):
        codec = replace(codec, gate=composition.gate.detach())
    return builder.create_index(codec, vocabulary, snapshot.wv.vectors, composition, phrases, workers)
