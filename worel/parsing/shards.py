"""Splits text into shards. A shard's name contains a hash of its text and of the parser's fingerprint."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import xxhash

from worel.corpus.text_reader import LineMode, read_paragraphs
from worel.utils.sources import get_display_name

SHARD_NAME_PATTERN = re.compile(r"part-\d{7,}-[0-9a-f]{16}\.conllu\.gz")


@dataclass(frozen=True)
class Shard:
    """The unit of work of a parsing job.

    Attributes:
        name: The name of its output file.
        fingerprint: The fingerprint of the parser that must parse it.
        paragraphs: Its text.
        document_names: Maps the index of each paragraph that starts a file to the name of that file.
    """

    name: str
    fingerprint: str
    paragraphs: list[str]
    document_names: dict[int, str]


def split_into_shards(
    sources: Iterable[str], fingerprint: str, shard_size: int, encoding: str, lines: LineMode
) -> Iterator[Shard]:
    """Pack the paragraphs of `sources`, in order, into shards of about `shard_size` characters."""
    paragraphs: list[str] = []
    document_names: dict[int, str] = {}
    shard_index = character_count = 0
    for source in sources:
        for paragraph_index, paragraph in enumerate(read_paragraphs(source, encoding, lines)):
            if paragraph_index == 0:
                # Without the directory, so that the input can move between runs.
                document_names[len(paragraphs)] = os.path.basename(get_display_name(source))
            paragraphs.append(paragraph)
            character_count += len(paragraph)
            if character_count >= shard_size:
                yield _create_shard(shard_index, fingerprint, paragraphs, document_names)
                paragraphs, document_names = [], {}
                shard_index += 1
                character_count = 0
    if paragraphs:
        yield _create_shard(shard_index, fingerprint, paragraphs, document_names)


def _create_shard(index: int, fingerprint: str, paragraphs: list[str], document_names: dict[int, str]) -> Shard:
    content = "\n".join([fingerprint, ascii(document_names), *paragraphs])
    digest = xxhash.xxh3_64_hexdigest(content.encode())
    return Shard(f"part-{index:07}-{digest}.conllu.gz", fingerprint, paragraphs, document_names)
