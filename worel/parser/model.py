"""A trained parser's saved form, and the compiled objects that are built from it. See docs/parser.md."""

import re
from collections.abc import Iterable, Mapping
from typing import Final, TypedDict

import numpy as np

from worel.parser._rules import EditTable, LemmaRules, Lemmatizer
from worel.parser._segmenter import SegmentationModel, Segmenter
from worel.parser._words import SentenceSink, compute_word_features
from worel.parser._writers import AnnotationNames
from worel.parser.language import LanguageProfile
from worel.simd.dispatch import import_kernel
from worel.validation import check_number

MODEL_TYPE: Final = "Parser"
MODEL_VERSION: Final = 1
ROOT_LABEL = "root"
HEAD_INITIAL_RELATIONS = ("appos", "conj", "fixed", "flat", "goeswith")  # UD requires the head to come first

decoder_kernel = import_kernel("worel.parser.kernel._decoder")

_FIELD_SEPARATOR = re.compile("[\t\n\r]")


class Description(TypedDict):
    """The JSON part of a parser. Tag 0 is padding, and label 0 is the root's."""

    kind: str
    version: int
    tags: list[str]
    fine_tags: list[str]
    labels: list[str]
    vocabulary: list[str]
    common_share: float
    known_share: float
    encoder_slot_sizes: list[int]
    parser_slot_sizes: list[int]
    lemma_edits: list[tuple[int, str]]
    multiword_edits: list[tuple[int, str]]


class CompiledModel:
    """Read-only, so any number of threads can build pipelines on it. The constructor validates all that they read."""

    def __init__(self, description: Description, arrays: Mapping[str, np.ndarray]) -> None:
        tags, labels = description["tags"], description["labels"]
        _check_names(tags, description["fine_tags"], labels)
        for edits in (description["lemma_edits"], description["multiword_edits"]):
            _check_fields(appended for _, appended in edits)
        self.names = AnnotationNames(tags, description["fine_tags"], labels)
        self.language = LanguageProfile(
            description["vocabulary"],
            check_number("common_share", description["common_share"], 0, 1),
            check_number("known_share", description["known_share"], 0, 1),
        )
        word_hashes = compute_word_features(description["vocabulary"])["hash"].copy()
        self._network = decoder_kernel.Network(
            arrays,
            description["encoder_slot_sizes"],
            description["parser_slot_sizes"],
            word_hashes,
            len(tags),
            len(labels),
            get_head_initial_labels(labels),
        )
        multiword_edits = EditTable(
            arrays["multiword_keys"], arrays["multiword_values"], description["multiword_edits"]
        )
        self._segmentation = SegmentationModel(arrays["boundary_weights"], multiword_edits)
        lemma_edits = EditTable(arrays["lemma_keys"], arrays["lemma_values"], description["lemma_edits"])
        self._lemma_rules = LemmaRules(lemma_edits, arrays["casing_keys"], arrays["casing_values"])

    def create_pipeline(self, writer: SentenceSink) -> Segmenter:
        """Return the first stage of a pipeline that ends in `writer`, for one thread."""
        decoder = decoder_kernel.Decoder(self._network, Lemmatizer(self._lemma_rules, writer))
        return Segmenter(self._segmentation, decoder)


def get_head_initial_labels(labels: list[str]) -> list[int]:
    """Return the indexes of the labels that a word must not have if it precedes its head."""
    return [index for index, label in enumerate(labels) if label.partition(":")[0] in HEAD_INITIAL_RELATIONS]


def _check_names(tags: list[str], fine_tags: list[str], labels: list[str]) -> None:
    if len(fine_tags) != len(tags):
        raise ValueError(f"it has {len(tags)} tags but {len(fine_tags)} fine_tags")
    if labels[0] != ROOT_LABEL or any(label.lower() == ROOT_LABEL for label in labels[1:]):
        raise ValueError(f"label 0, and no other, must be {ROOT_LABEL!r}")
    _check_fields([*tags, *fine_tags, *labels])


def _check_fields(fields: Iterable[str]) -> None:
    if _FIELD_SEPARATOR.search("".join(fields)):
        raise ValueError("a tag, label or lemma contains a tab or a line break")
