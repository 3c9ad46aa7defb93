"""Converts what worel 0.1 saved: a model's pickled attributes, and its word tables."""

import logging
from dataclasses import asdict, replace

import numpy as np
from gensim.models import KeyedVectors

from worel.models import serialization
from worel.models.serialization import Arrays, JsonObject, ModelContents
from worel.training.state import TrainingState
from worel.vectors.keyed_vectors import create_keyed_vectors, get_counts
from worel.vectors.word_tables import WordTables

logger = logging.getLogger(__name__)

# The private attributes of a model in worel 0.1. Any other was the user's.
_INTERNAL_ATTRIBUTES = frozenset(
    [
        "_row_keys",
        "_row_tables",
        "_row_locks",
        "_counted_wv",
        "_schedule",
        "_encoded",
        "_arcs",
        "_usage",
        "_subwords",
        "_corpus_facts",
        "_tagged",
        "_weight_squares",
    ]
)
_FAMILY_ATTRIBUTES = frozenset({"roles", "weights", "categories", "phrase_tokens"})


def load_tables(contents: ModelContents, wv_includes_output: bool) -> WordTables:
    """Return the word tables, with the attributes that format version 1 lacks. No vector changes."""
    tables = WordTables.from_arrays(contents.wv, contents.tables, wv_includes_output, contents.input_transform)
    if "checksum" in tables.attributes:
        return tables
    attributes = dict(tables.attributes)
    if attributes.pop("unpolished", None) is not None:
        logger.warning("this checkpoint's vectors are not post-processed yet: call train(corpus, resume=True)")
    # An unfinished run records its corpus when it is resumed, so only earlier runs count here.
    unfinished_epoch_count = 0 if contents.training_state is None else contents.training_state.epoch
    if len(contents.attributes["epoch_losses"]) > unfinished_epoch_count:
        attributes["trained_counts"] = tables.counts
    return replace(tables, attributes=attributes).record_checksums(contents.wv)


def convert_model_state(state: JsonObject, model_type: str) -> JsonObject:
    """Return the pickle state of today's format, for the `__dict__` of an old model."""
    values, arrays = _convert_pas(state) if model_type == "PasModel" else _convert_skipgram(state)
    values["objective"] = asdict(state["objective"])
    schedule = state["_schedule"]
    if schedule is not None:
        schedule = TrainingState.from_json(vars(schedule) | {"tally": vars(schedule.tally)})
    own_names = _INTERNAL_ATTRIBUTES | serialization.DERIVED_ATTRIBUTES | (_FAMILY_ATTRIBUTES & {*values, *arrays})
    attributes = {name: value for name, value in state.items() if name not in own_names}
    unmanaged_names = [name for name in attributes if name[0] == "_" or name in serialization.PROCESS_ATTRIBUTES]
    unmanaged = {name: attributes.pop(name) for name in unmanaged_names}

    # The tables are in the order of `_row_keys`. If `wv` was edited afterwards, the restored model aligns them.
    wv = state["wv"]
    table_wv = wv if state["_row_keys"] == wv.index_to_key else _create_table_vocabulary(state)
    tables = state["_row_tables"] or {"syn1neg": np.zeros((0, state["vector_size"]), np.float32)}
    contents = ModelContents(model_type, attributes, table_wv, tables, values, arrays, schedule)
    if table_wv is not wv:
        unmanaged["wv"] = wv
    return serialization.create_pickle_state(*serialization.serialize_contents(contents), unmanaged, wv)


def _create_table_vocabulary(state: JsonObject) -> KeyedVectors:
    """The rows come from `wv`, since the loaded model would take any difference for an edit by the user."""
    keys, wv = state["_row_keys"], state["wv"]
    rows = np.array([wv.key_to_index.get(key, -1) for key in keys], np.int64)
    is_retained = rows >= 0
    table_wv = create_keyed_vectors(keys, np.zeros((len(keys), state["vector_size"]), np.float32))
    table_wv.expandos["count"] = np.zeros(len(keys), np.int64)
    if is_retained.any():
        table_wv.vectors[is_retained] = wv.vectors[rows[is_retained]]
        table_wv.expandos["count"][is_retained] = get_counts(wv)[rows[is_retained]]
    return table_wv


def _convert_skipgram(state: JsonObject) -> tuple[JsonObject, Arrays]:
    values, arrays = state["roles"].serialize()
    for prefix in ("arcs", "usage"):
        if f"_{prefix}" in state:
            arrays |= {f"{prefix}/{name}": array for name, array in vars(state[f"_{prefix}"]).items()}
    return values, arrays


def _convert_pas(state: JsonObject) -> tuple[JsonObject, Arrays]:
    values = {name: state[name] for name in ("categories", "phrase_tokens")}
    values["composition"] = state["weights"].composition
    return values, {"weights": state["weights"].table, "weight_squares": state["_weight_squares"]}
