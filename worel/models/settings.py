"""Validation of gensim's settings."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import fields

from gensim.models import Word2Vec

from worel.training.state import TrainingConfig
from worel.utils.threads import count_usable_cores
from worel.validation import check_boolean, check_integer, check_number

MAX_WORKERS = 1024
# The minimum and maximum of each setting.
INTEGER_RANGES = {
    "vector_size": (1, 10_000),
    "window": (1, math.inf),
    "negative": (1, 10_000),
    "epochs": (1, math.inf),
    "workers": (1, MAX_WORKERS),
    "batch_words": (1, math.inf),
    "seed": (0, 2**32 - 1),
    "max_vocab_size": (1, math.inf),
    "max_final_vocab": (1, math.inf),
}
REAL_RANGES = {
    "alpha": (1e-30, math.inf),
    "min_alpha": (0, math.inf),
    "sample": (0, math.inf),
    "min_count": (0, math.inf),
    "ns_exponent": (-10, 10),
}
BOOLEANS = {"sg", "hs", "null_word", "cbow_mean", "sorted_vocab", "compute_loss", "shrink_windows", "progress"}
OPTIONAL = {"max_vocab_size", "max_final_vocab", "sample", "epochs", "progress"}
# The only supported truthiness of each setting, and the reason.
FIXED = {
    "hs": (False, "only negative sampling is implemented, not hierarchical softmax"),
    "negative": (True, "only negative sampling is implemented, so it needs at least one negative sample"),
    "sg": (True, "words and phrases predict their contexts, as in skip-gram; there is no CBOW"),
    "null_word": (False, "the null word is padding for Doc2Vec, and no model here would train it"),
}


def validate_settings(settings: Mapping[str, object]) -> dict[str, object]:
    """Return a copy of `settings` whose integer settings are ints. Names that are not settings pass unchecked.

    Raises:
        ValueError: A setting is out of range or unsupported.
    """
    validated = dict(settings)
    for name, value in validated.items():
        if value is None and name in OPTIONAL:
            continue
        if name in BOOLEANS:
            check_boolean(name, value)
        if name in FIXED and bool(value) != FIXED[name][0]:
            raise ValueError(f"{name}={value!r} is not supported: {FIXED[name][1]}")
        if name in INTEGER_RANGES:
            validated[name] = check_integer(name, value, *INTEGER_RANGES[name])
        if name in REAL_RANGES:
            check_number(name, value, *REAL_RANGES[name])
    return validated


def select_gensim_arguments(arguments: Mapping[str, object]) -> dict[str, object]:
    """Return those of a constructor's `arguments` that gensim's `Word2Vec` takes."""
    return {name: arguments[name] for name in inspect.signature(Word2Vec).parameters}


def drop_unset(arguments: Mapping[str, object]) -> dict[str, object]:
    """Return the `arguments` that are not None."""
    return {name: value for name, value in arguments.items() if value is not None}


def get_default_workers() -> int:
    """Return what `workers=None` stands for."""
    return min(count_usable_cores(), MAX_WORKERS)


def create_training_config(settings: Mapping[str, object]) -> TrainingConfig:
    """Validate a model's attributes, and return those that training reads."""
    validated = validate_settings(settings)
    validated["train_count"] = check_integer("train_count", settings["train_count"])  # it seeds each epoch
    return TrainingConfig(*(validated[field.name] for field in fields(TrainingConfig)))  # type: ignore[arg-type]
