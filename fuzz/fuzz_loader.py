"""Loads mutate_bytes model files that have a valid checksum, and trains each model that loads.

A file must load or raise a ValueError that names it. Training must end with finite vectors or a documented error.
"""

import json
import random
import re
import tempfile
from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import fuzzing
import grammar
import numpy as np
import xxhash
from gensim.models.callbacks import CallbackAny2Vec

from worel import DependencySkipGram, Parser, PasModel, WoRel, storage
from worel.models.base import TreeModel

SENTENCES = list(grammar.sentences(12))
OTHER_SENTENCES = list(grammar.sentences(12, seed=1))  # a new corpus extends the stored lemmas and phrases
SETTINGS: dict[str, Any] = {"vector_size": 6, "min_count": 1, "sample": 0, "epochs": 2, "workers": 1}
MODEL_FACTORIES: list[Callable[..., TreeModel]] = [
    DependencySkipGram,
    partial(PasModel, phrase_min_count=1),
    partial(WoRel, composition="gate"),
    partial(WoRel, composition="scalar"),
    partial(WoRel, composition="matrix"),
]
JSON_VALUES: list[object] = [
    *(None, True, False, "", "x", "matrix", [], [[]], [1], ["the", "the"], {}, {"x": 1}),
    *(-1, 0, 1, 2, 7, 0.5, 6.0, 1e30, 2**31, 2**63, 10**400, float("nan"), float("inf")),
]
BYTE_TOKENS = [
    *(b"0", b"9", b"-", b",", b"[", b"]", b"{", b'"', b"F64", b"I64", b"U8"),
    *(b"\xff", b"\0", b"\x7f", b"\x80"),
]
OTHER_ARRAY_NAMES = ["rows/offset", "rows/withheld", "warm_start_bias", "words/count", "attributes/window", "x"]
MMAP_MODES: list[Literal["r", "c"] | None] = [None, "r", "c"]
MAX_RESUMED_EPOCHS = 10  # a mutate_bytes schedule can validly ask for a run that takes years
CHECKSUM_PATTERN = re.compile(rb'(?<="checksum":")[0-9a-f]{16}')


class SeedFile(NamedTuple):
    """The content of a valid model file."""

    model_class: type[TreeModel]
    description: storage.Description
    arrays: dict[str, np.ndarray]


class SeedRecorder(CallbackAny2Vec):
    """Saves the model to `path` after each epoch, and collects the file's content."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.seed_files: list[SeedFile] = []

    def on_epoch_end(self, model: TreeModel) -> None:
        model.lifecycle_events = []
        model.save(self.path)
        self.seed_files.append(SeedFile(type(model), *storage.read(self.path)))


@cache
def create_seed_files() -> list[SeedFile]:
    """Return models of each class, finished and unfinished, warm-started or not, and one with its own parser."""
    with tempfile.TemporaryDirectory() as directory:
        recorder = SeedRecorder(Path(directory, "model"))
        for factory in MODEL_FACTORIES:
            donor = factory(SENTENCES, callbacks=[recorder], **SETTINGS)
            model = factory(**SETTINGS)
            model.build_vocab(SENTENCES)
            model.warm_start(donor.wv.vectors_for_all(donor.wv.index_to_key[::2]), freeze=True)
            model.train(SENTENCES, callbacks=[recorder])
        WoRel(SENTENCES, parser=Parser.train(SENTENCES, epochs=1), callbacks=[recorder], **SETTINGS)
    return recorder.seed_files


def mutate_json(container: dict | list, rng: random.Random) -> None:
    """Replace or delete one value, at a random depth."""
    key = rng.choice(list(container) if isinstance(container, dict) else range(len(container)))
    child = container[key]
    if isinstance(child, dict | list) and child and rng.random() < 0.9:
        mutate_json(child, rng)
    elif rng.random() < 0.15:
        del container[key]
    else:
        container[key] = deepcopy(rng.choice(JSON_VALUES))


def mutate_array(arrays: dict[str, np.ndarray], rng: random.Random) -> None:
    """Change the bytes, the shape, the dtype or the name of one array."""
    name = rng.choice(list(arrays))
    array = arrays.pop(name)
    mutated_bytes = np.array(array).view(np.uint8)
    if array.size:
        for _ in range(rng.choice([1, 4, 100])):
            mutated_bytes.flat[rng.randrange(mutated_bytes.size)] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
    with np.errstate(all="ignore"):
        candidates = [
            *[mutated_bytes.view(array.dtype)] * 6,
            *(array[:-1], array[:0], array[..., :1], array[::-1], array[None], array.ravel(), array.T),
            *(np.concatenate([array, array]), np.zeros_like(array), np.repeat(array[:1], len(array), 0)),
            array.astype(rng.choice(list(storage.DTYPES.values()))),
        ]
    new_name = rng.choice([name] * 30 + OTHER_ARRAY_NAMES)
    arrays[new_name] = np.ascontiguousarray(rng.choice(candidates))


def mutate_header(content: bytes, rng: random.Random) -> bytes:
    """Return `content` with one value of its safetensors header changed."""
    header_end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:header_end])
    mutate_json(header, rng)
    encoded_header = json.dumps(header, separators=(",", ":")).encode()
    return len(encoded_header).to_bytes(8, "little") + encoded_header + content[header_end:]


def update_checksum(content: bytes) -> bytes:
    """Return `content` with a valid checksum, computed from docs/format.md independently of `worel.storage`."""
    zeroed = CHECKSUM_PATTERN.sub(b"0" * 16, content, count=1)
    return CHECKSUM_PATTERN.sub(xxhash.xxh3_64_hexdigest(zeroed).encode(), zeroed, count=1)


def write_mutated_file(seed_file: SeedFile, rng: random.Random, path: Path) -> None:
    """Mutate `seed_file` in place at one random level of the format, and write it to `path`."""
    level = rng.choice(["bytes", "header", "description", "description", "arrays", "arrays"])
    for _ in range(rng.choice([1, 1, 3])):
        if level == "description":
            mutate_json(seed_file.description, rng)
        elif level == "arrays":
            mutate_array(seed_file.arrays, rng)
    storage.write(path, seed_file.description, seed_file.arrays)
    content = path.read_bytes()
    if level == "header":
        content = mutate_header(content, rng)
    elif level == "bytes":
        content = fuzzing.mutate_bytes(content, rng, BYTE_TOKENS)
    path.write_bytes(update_checksum(content))


def run_case(rng: random.Random, directory: Path) -> str:
    """Load and train one mutate_bytes file, and return the outcome."""
    path = directory / "input.worel"
    seed_file = deepcopy(rng.choice(create_seed_files()))
    write_mutated_file(seed_file, rng, path)
    try:
        model = seed_file.model_class.load(path, mmap=rng.choice(MMAP_MODES))
    except ValueError as error:
        assert str(path) in str(error), error
        return "rejected"
    try:
        if rng.random() < 0.2:
            model.build_vocab(rng.choice([SENTENCES, OTHER_SENTENCES]), update=True)
        if model.unfinished and storage.read(path)[0]["schedule"]["epochs"] < MAX_RESUMED_EPOCHS:
            model.train(SENTENCES, resume=True)
        else:
            model.train(rng.choice([SENTENCES, OTHER_SENTENCES]), epochs=1)
    except (ValueError, RuntimeError, FloatingPointError):
        return "rejected in training"
    assert np.isfinite(model.wv.vectors).all()
    return "trained"


if __name__ == "__main__":
    fuzzing.main(run_case)
