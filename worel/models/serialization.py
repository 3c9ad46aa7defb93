"""Converts a model's contents to JSON values and arrays, and back. See docs/format.md."""

import json
import logging
import os
import re
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gensim.models import KeyedVectors, Word2Vec

from worel import storage
from worel.models.settings import validate_settings
from worel.parser.parser import BUILT_IN_NAMES, Parser
from worel.training.state import TrainingState
from worel.utils.display import escape_unprintable
from worel.utils.sources import get_display_name
from worel.validation import check_choice, check_integer, check_number
from worel.vectors.warm_start import InputTransform

logger = logging.getLogger(__name__)

JsonObject = dict[str, Any]  # parsed from a file, so validated where it is used
Arrays = dict[str, np.ndarray]

# Public attributes that are stored in their own way, or rebuilt.
DERIVED_ATTRIBUTES = frozenset({"wv", "objective", "load", "cum_table"})
# Public attributes that belong to one process. A pickle keeps them, and a file does not.
PROCESS_ATTRIBUTES = frozenset({"random", "hashfxn", "progress"})
# The attributes of `wv` that are stored in their own way, or rebuilt.
WV_ATTRIBUTES = frozenset(
    {"vector_size", "index_to_key", "key_to_index", "vectors", "vectors_lockf", "expandos", "norms"}
)
_PATH_KEYS = ("fname", "fname_or_handle")  # of lifecycle events


@dataclass(frozen=True)
class ModelContents:
    """Everything that a saved model holds.

    Attributes:
        model_type: The name of the public class.
        attributes: Settings, counters and the user's own attributes.
        wv: The word vectors.
        tables: From `WordTables.to_arrays`.
        family_values: The model family's own JSON values.
        family_arrays: The model family's own arrays.
        training_state: The progress of an unfinished run.
        parser: The model's parser.
        input_transform: The state of a warm start.
        corpus_digests: Identify the corpora that the model has been trained on.
    """

    model_type: str
    attributes: JsonObject
    wv: KeyedVectors
    tables: Arrays
    family_values: JsonObject
    family_arrays: Arrays
    training_state: TrainingState | None
    parser: Parser | None = None
    input_transform: InputTransform | None = None
    corpus_digests: tuple[str, ...] = ()


def serialize_contents(contents: ModelContents) -> tuple[JsonObject, Arrays]:
    """Return the description and the arrays of a model file."""
    wv = contents.wv
    arrays = contents.family_arrays | _add_prefix("rows/", contents.tables)
    arrays["vectors"] = np.asarray(wv.vectors, np.float32)
    arrays["vectors_lockf"] = np.asarray(getattr(wv, "vectors_lockf", [1]), np.float32)
    word_attributes = {}
    for name, values in wv.expandos.items():
        # `wv.add_vectors` does not extend these arrays.
        padding = np.zeros_like(values, shape=(max(len(wv) - len(values), 0), *values.shape[1:]))
        padded = np.concatenate([values[: len(wv)], padding])
        if _is_numeric_array(padded):
            arrays[f"words/{name}"] = padded
        else:
            word_attributes[name] = padded.tolist()
    array_attributes = {name: value for name, value in contents.attributes.items() if _is_numeric_array(value)}
    parser_description, parser_arrays = serialize_parser(contents.parser)
    arrays |= parser_arrays
    description: JsonObject = {
        "kind": contents.model_type,
        "attributes": {name: value for name, value in contents.attributes.items() if name not in array_attributes},
        "words": wv.index_to_key,
        "word_attributes": word_attributes,
        "schedule": None if contents.training_state is None else contents.training_state.to_json(),
        "own": contents.family_values,
        "parser": parser_description,
        "corpora": list(contents.corpus_digests),
    }
    if contents.input_transform is not None:
        description["warm_start_scale"] = contents.input_transform.scale
        arrays["warm_start_bias"] = contents.input_transform.bias
    return description, arrays | _add_prefix("attributes/", array_attributes)


def deserialize_contents(description: JsonObject, arrays: Arrays) -> ModelContents:
    """Validate and convert the result of `serialize_contents`."""
    attributes = description["attributes"] | select_prefix("attributes/", arrays)
    check_essential_attributes(attributes)
    attributes |= {name: int(attributes[name]) for name in ("vector_size", "train_count")}
    attributes["epoch_losses"] = [float(loss) for loss in attributes["epoch_losses"]]
    if attributes.get("lifecycle_events") is not None:
        attributes["lifecycle_events"] = [_remove_paths(event) for event in attributes["lifecycle_events"]]

    wv = KeyedVectors(attributes["vector_size"])
    wv.index_to_key = list(description["words"])
    wv.key_to_index = {key: row for row, key in enumerate(wv.index_to_key)}
    wv.vectors, wv.vectors_lockf = arrays["vectors"], np.array(arrays["vectors_lockf"])
    if wv.vectors.dtype != np.float32:
        raise ValueError(f"the array 'vectors' is {wv.vectors.dtype}, not float32")
    wv.expandos = {name: np.array(values) for name, values in select_prefix("words/", arrays).items()}
    wv.expandos |= {name: np.fromiter(values, object) for name, values in description["word_attributes"].items()}
    for name, values in wv.expandos.items():
        if len(values) != len(wv):
            raise ValueError(f"the word attribute {name!r} has {len(values)} values for {len(wv)} words")

    state = TrainingState.from_json(description["schedule"]) if description["schedule"] else None
    tables, parser = select_prefix("rows/", arrays), deserialize_parser(description.get("parser"), arrays)
    transform = None
    if "warm_start_bias" in arrays:
        transform = InputTransform(description["warm_start_scale"], np.array(arrays["warm_start_bias"]))
        if len(transform.bias) != wv.vector_size:
            raise ValueError(f"the warm start's bias has {len(transform.bias)} dimensions, not {wv.vector_size}")
    digests = tuple(map(str, description.get("corpora", ())))
    return ModelContents(
        str(description["kind"]), attributes, wv, tables, description["own"], arrays, state, parser, transform, digests
    )


def create_pickle_state(
    description: JsonObject, arrays: Arrays, attributes: JsonObject, wv: KeyedVectors
) -> JsonObject:
    """Return a model's pickled state: the contents of its file, and the other attributes of the model and of `wv`."""
    return {
        "format_version": storage.FORMAT_VERSION,
        "description": description,
        "arrays": arrays,
        "attributes": attributes,
        "wv_attributes": {name: value for name, value in vars(wv).items() if name not in WV_ATTRIBUTES},
    }


def check_essential_attributes(attributes: Mapping[str, object]) -> None:
    """Saving and loading make the same checks, so that a saved file loads. `train` checks the other settings."""
    validate_settings({name: attributes[name] for name in ("vector_size", "ns_exponent")})
    check_integer("train_count", attributes["train_count"])
    for name in ("total_train_time", "running_training_loss"):
        check_number(name, attributes[name], 0)


def check_model_type(description: JsonObject, expected: str, display_name: str) -> None:
    """Raise a `ValueError` unless the file `display_name` holds a model of the `expected` class."""
    model_type = description.get("kind")
    if model_type != expected:
        type_name = escape_unprintable(f"{model_type!s:.80}")
        raise ValueError(f"{display_name} holds a {type_name}, not a {expected}: use {type_name}.load")


def check_keys(wv: KeyedVectors) -> None:
    """Raise a `TypeError` if a key of `wv` cannot be stored in a file."""
    for key in wv.index_to_key:
        if not isinstance(key, str | int | np.integer):
            raise TypeError(f"a model file holds words that are strings or integers, not {key!r:.80}")


def select_storable_attributes(attributes: Mapping[str, object], is_reserved: Callable[[str], bool]) -> JsonObject:
    """Return the public `attributes` that a file can hold, and log a warning for each of the others."""
    storable = {}
    for name, value in _select_public_attributes(attributes).items():
        if name in PROCESS_ATTRIBUTES:
            continue
        if is_reserved(name):
            logger.warning("model.%s is not saved: it shadows an attribute of the class", name)
        elif _is_numeric_array(value) or _is_json(value):
            storable[name] = value
        else:
            logger.warning("model.%s is not saved: a model file holds only arrays and JSON", name)
    return storable


def split_pickled_attributes(
    attributes: Mapping[str, object], internal_names: Container[str], is_reserved: Callable[[str], bool]
) -> tuple[JsonObject, JsonObject]:
    """Return a model's `attributes` that belong in its description, and those that only a pickle can hold."""
    described = _select_public_attributes(attributes)
    unmanaged_names = [name for name in described if name in PROCESS_ATTRIBUTES or is_reserved(name)]
    unmanaged = {name: described.pop(name) for name in unmanaged_names}
    unmanaged |= {name: attributes[name] for name in list(attributes) if name[0] == "_" and name not in internal_names}
    return described, unmanaged


def rename_reserved_attributes(attributes: Mapping[str, object], is_reserved: Callable[[str], bool]) -> JsonObject:
    """Return loaded `attributes`, with "_" appended to a user's name that the class has since started to use."""
    renamed = {}
    for name, value in attributes.items():
        if name.startswith("_") or name in DERIVED_ATTRIBUTES | PROCESS_ATTRIBUTES or hasattr(Word2Vec, name):
            raise ValueError(f"it sets the reserved attribute {name!r}")
        if is_reserved(name):
            logger.warning("the saved attribute %r is now model.%s_, since the class uses that name", name, name)
            renamed[f"{name}_"] = value
        else:
            renamed[name] = value
    return renamed


def get_file_name(target: object) -> str:
    """Return how a lifecycle event names a file: without its directory, or a URL's credentials and query."""
    if not isinstance(target, str | os.PathLike):
        return type(target).__name__
    return re.split(r"[/\\]", get_display_name(target))[-1]


def select_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Return the `arrays` whose names start with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _select_public_attributes(attributes: Mapping[str, object]) -> JsonObject:
    public_names = (name for name in list(attributes) if not name.startswith("_"))
    return {name: attributes[name] for name in public_names if name not in DERIVED_ATTRIBUTES}


def serialize_parser(parser: Parser | None) -> tuple[JsonObject | str | None, Arrays]:
    """Return a built-in parser's name, or any other's description and arrays."""
    if parser is None or parser.name is not None:
        return None if parser is None else parser.name, {}
    description, arrays = parser.get_state()
    return description, _add_prefix("parser/", arrays)


def deserialize_parser(description: JsonObject | str | None, arrays: Arrays) -> Parser | None:
    """Validate and convert the result of `serialize_parser`."""
    if description is None:
        return None
    if isinstance(description, str):
        check_choice("the parser's name", description, BUILT_IN_NAMES)  # a file must not name a path to open
        return Parser.load(description)
    return Parser.from_state(description, select_prefix("parser/", arrays))


def _add_prefix(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + name: array for name, array in arrays.items()}


def _remove_paths(event: object) -> object:
    """Files from worel 0.1 name whole paths and URLs, which saving again must not pass on."""
    if not isinstance(event, dict):
        return event
    return event | {key: get_file_name(event[key]) for key in _PATH_KEYS if key in event}


def _is_numeric_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.itemsize <= 8


def _is_json(value: object) -> bool:
    try:
        json.dumps(value, default=storage.convert_numpy_scalar)
    except (TypeError, ValueError):
        return False
    return True
