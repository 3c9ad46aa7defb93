"""The tasks of a local or Dask worker. They take text and return bytes, so workers need no shared disk."""

import gzip
import socket
import threading
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from worel.parser.parser import Parser
from worel.parsing.shards import Shard

if TYPE_CHECKING:
    from worel.parsing.spacy_pipeline import SpacyPipeline

# Higher levels would add a large fraction to the time of the built-in parser.
_COMPRESSION_LEVEL = 2

_thread_state = threading.local()  # a spaCy pipeline is not thread-safe, and a Dask worker may have several threads


@dataclass(frozen=True)
class SpacyRequest:
    """Tells a worker which spaCy pipeline to load.

    Attributes:
        name: The pipeline's package name or absolute path.
        job_id: Makes a worker that outlives a job reload the pipeline, which may have changed, for the next job.
    """

    name: str
    job_id: str


class ParsedShard(NamedTuple):
    """The output file of a `Shard`."""

    name: str
    compressed_data: bytes
    sentence_count: int
    token_count: int


def get_fingerprint(model: Parser | SpacyRequest) -> str:
    """Return the fingerprint of this worker's copy of `model`."""
    return _get_parser(model).fingerprint


def parse_shard(model: Parser | SpacyRequest, shard: Shard) -> ParsedShard:
    """Parse `shard` into gzipped CoNLL-U.

    Raises:
        ValueError: This worker's copy of `model` is not the one that the shard's name was computed from.
    """
    parser = _get_parser(model)
    if parser.fingerprint != shard.fingerprint:
        raise ValueError(
            f"the model {model.name!r} on the worker {socket.gethostname()} has the fingerprint "
            f"{parser.fingerprint}, but the job started with {shard.fingerprint}. Install the same versions of "
            "the model and of worel on every worker, do not modify the model during a job, and run the job again"
        )
    starts = sorted({0, *shard.document_names})
    documents = [shard.paragraphs[start:end] for start, end in pairwise([*starts, len(shard.paragraphs)])]
    batches = (
        map(parser.parse_to_conllu, documents) if isinstance(parser, Parser) else parser.parse_documents(documents)
    )
    parts = []
    sentence_count = token_count = 0
    for start, batch in zip(starts, batches, strict=True):
        if start in shard.document_names:
            parts.append(f"# newdoc id = {shard.document_names[start]}\n".encode())
        parts.append(batch.data)
        sentence_count += batch.sentence_count
        token_count += batch.word_count
    compressed_data = gzip.compress(b"".join(parts), _COMPRESSION_LEVEL, mtime=0)
    return ParsedShard(shard.name, compressed_data, sentence_count, token_count)


def _get_parser(model: Parser | SpacyRequest) -> "Parser | SpacyPipeline":
    if isinstance(model, Parser):
        return model
    from worel.parsing.spacy_pipeline import SpacyPipeline

    if getattr(_thread_state, "request", None) != model or _thread_state.pipeline.needs_reload:
        _thread_state.pipeline = SpacyPipeline(model.name)
        _thread_state.request = model
    return _thread_state.pipeline
