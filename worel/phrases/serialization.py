"""Converts an index to JSON values and arrays, and back. See docs/format.md."""

import pkgutil
from types import SimpleNamespace
from typing import Any

import numpy as np

from worel.phrases.codec import PhraseCodec
from worel.phrases.gating import apply_codec_gate
from worel.phrases.store import IndexVocabulary, PhraseStore
from worel.phrases.table import PhraseTable
from worel.vectors.composition import SlotComposition

JsonObject = dict[str, Any]
Arrays = dict[str, np.ndarray]

CONTENT_TYPE = "PhraseIndex"
# Each model family's codec, by a key that only its description has. They are imported on demand, since the
# families import this package.
CODECS = {"roles": "worel.skipgram.phrase_index:RolePhraseCodec", "categories": "worel.pas.phrase_index:PasPhraseCodec"}


def serialize_store(store: PhraseStore) -> tuple[JsonObject, Arrays]:
    """Return the description and the arrays of an index file."""
    table, vocabulary = store.table, store.vocabulary
    codec_values, codec_arrays = store.codec.serialize()
    description = {
        "kind": CONTENT_TYPE,
        "words": vocabulary.keys,
        "texts": [[row, text] for row, text in enumerate(vocabulary.texts) if text != vocabulary.keys[row]],
        "min_count": vocabulary.min_count,
        "lowercase": vocabulary.lowercase,
        "tanh": table.composition.has_tanh,
        "grammar": codec_values,
    }
    arrays = {
        "vectors": table.vectors,
        "lemmas": vocabulary.lemmas,
        "weights": table.composition.weights,
        "kinds": table.relation_ids,
        "rows": table.rows,
        "counts": store.counts,
        "head_last": store.is_head_last,
        "lengths": store.norms,
    }
    return description, codec_arrays | arrays


def deserialize_store(description: JsonObject, arrays: Arrays) -> PhraseStore:
    """Validate and convert the result of `serialize_store`."""
    arrays = {name: np.asarray(array) for name, array in arrays.items()}  # a memmap is slow to index
    keys = list(description["words"])
    texts = [str(key) for key in keys]
    for row, text in description["texts"]:
        texts[row] = str(text)
    # A file from worel 0.1 does not say whether its model lower-cased.
    lowercase = description["lowercase"] if "lowercase" in description else all(text == text.lower() for text in texts)
    vocabulary = IndexVocabulary(keys, texts, arrays["lemmas"], description["min_count"], bool(lowercase))
    codec = _deserialize_codec(description["grammar"], arrays)
    composition = apply_codec_gate(codec, SlotComposition(arrays["weights"], bool(description["tanh"])))
    table = PhraseTable(arrays["vectors"], composition, arrays["kinds"], arrays["rows"])
    return PhraseStore(codec, vocabulary, table, arrays["counts"], arrays["head_last"], arrays["lengths"])


def convert_legacy_store(store: SimpleNamespace) -> tuple[JsonObject, Arrays]:
    """Return the description and the arrays for the object in a pickle from worel 0.1."""
    grammar, lexicon, table = store.grammar, store.lexicon, store.table
    codec_values, arrays = grammar.roles.serialize() if hasattr(grammar, "roles") else (vars(grammar), {})
    description = {
        "words": lexicon.keys,
        "texts": list(enumerate(lexicon.texts)),
        "min_count": lexicon.min_count,
        "tanh": table.tanh,
        "grammar": codec_values,
    }
    arrays |= {name: getattr(table, name) for name in ("vectors", "weights", "kinds", "rows")}
    arrays |= {name: getattr(store, name) for name in ("counts", "head_last", "lengths")}
    return description, arrays | {"lemmas": lexicon.lemmas}


def _deserialize_codec(values: JsonObject, arrays: Arrays) -> PhraseCodec:
    for key, class_name in CODECS.items():
        if key in values:
            codec_class: type[PhraseCodec] = pkgutil.resolve_name(class_name)
            return codec_class.deserialize(values, arrays)
    raise ValueError(f"its 'grammar' has none of the keys {', '.join(CODECS)}")
