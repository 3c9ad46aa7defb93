"""The parsing job: plans the shards, submits the missing ones to the workers, and writes the results."""

import importlib.util
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from worel.corpus.text_reader import LineMode, check_text_options, resolve_text_sources
from worel.parser.language import MAX_SAMPLE_CHARACTERS
from worel.parser.parser import BUILT_IN_NAMES, Parser
from worel.parsing.output_directory import find_finished_shards, lock_output_directory, write_shard
from worel.parsing.pools import WorkerPool, open_dask_pool, open_process_pool, open_thread_pool
from worel.parsing.shards import Shard, split_into_shards
from worel.parsing.tasks import SpacyRequest, get_fingerprint, parse_shard
from worel.utils.filesystem import check_writable_directory, get_local_path, is_url
from worel.utils.progress import ProgressBar
from worel.utils.sources import Source, get_display_name
from worel.utils.threads import count_usable_cores
from worel.validation import check_boolean, check_integer

# A package name, but not a language code such as "en".
_SPACY_NAME_PATTERN = re.compile(r"[\w:]{3,}")


@dataclass(frozen=True)
class ParseResult:
    """The result of `parse`.

    Attributes:
        shards: The path of every shard of the job, in the order of the text.
        reused: The number of shards that an earlier run had finished.
        sentences: The number of sentences parsed by this run.
        tokens: The number of tokens parsed by this run.
    """

    shards: list[Path]
    reused: int
    sentences: int
    tokens: int


def parse(
    source: Source,
    output: str | os.PathLike[str],
    model: str | os.PathLike[str] | Parser = "en",
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    encoding: str = "utf-8",
    lines: LineMode = "auto",
    shard_size: int = 250_000,
    overwrite: bool = False,
    progress: bool = True,
) -> ParseResult:
    """Parse text files into gzipped CoNLL-U shards. To resume an interrupted job, repeat the call.

    Args:
        source: A path, URL, glob or directory, or a list of them, compressed or not.
        output: The local directory for the shards, which `ConllCorpus` reads.
        model: "en" for the built-in English parser, a `Parser`, the path of a saved one, or the name or directory
            of a spaCy pipeline.
        workers: The number of local threads; by default one per core. A spaCy pipeline runs in processes instead,
            so with more than one, a script needs an `if __name__ == "__main__":` guard.
        scheduler: The address of a Dask scheduler, whose workers parse instead of local ones.
        encoding: The encoding of the text files.
        lines: "paragraphs" if a line break ends a paragraph, "wrapped" if only a blank line does, or "auto" to
            decide for each run of non-blank lines.
        shard_size: The number of characters of text per shard, the unit of work.
        overwrite: Whether to delete shards in `output` that were made from other text, settings or models.
        progress: Whether to show a progress bar.

    Returns:
        The paths of the shards, and counts of what this call parsed.

    Raises:
        ValueError: An argument is invalid, or a source is not text in `encoding` and in the parser's language.
        FileExistsError: `output` contains another job's shards, or another job is writing to it.
        OSError: A source or the model is missing, or `output` is not writable.
        ImportError: spaCy or Dask is needed and is not installed.
    """
    if workers is not None and scheduler is not None:
        raise ValueError("pass workers or scheduler, not both: a Dask cluster has its own workers")
    worker_count = count_usable_cores() if workers is None else check_integer("workers", workers, 1)
    shard_size = check_integer("shard_size", shard_size, 1)
    check_boolean("overwrite", overwrite)
    check_text_options(encoding, lines)
    directory = Path(check_writable_directory(output))
    parser = _resolve_model(model)
    if scheduler is not None:
        _require_module("distributed", extra="dask")
    sources = resolve_text_sources(source)
    _reject_pipes(sources)

    with lock_output_directory(directory), _open_pool(parser, worker_count, scheduler) as pool:
        if isinstance(parser, Parser):
            fingerprint = parser.fingerprint
        else:  # only the workers need to have the pipeline
            fingerprint = pool.executor.submit(get_fingerprint, parser).result()
        read_shards = partial(split_into_shards, sources, fingerprint, shard_size, encoding, lines)
        planned_names = _plan_shards(read_shards(), parser, progress)
        if not planned_names:
            example = get_display_name(sources[0])
            raise ValueError(f"there is no text to parse in {len(sources)} file(s), such as {example}")

        finished_names = find_finished_shards(directory, planned_names, overwrite)
        missing_shards = _select_missing_shards(read_shards(), planned_names, finished_names)
        parsed_shards = pool.map_unordered(parse_shard, parser, missing_shards)
        sentence_count = token_count = 0
        with ProgressBar(
            desc="Parsing", total=len(planned_names), initial=len(finished_names), unit="shard", disable=not progress
        ) as progress_bar:
            for parsed in parsed_shards:
                write_shard(directory, parsed.name, parsed.compressed_data)
                sentence_count += parsed.sentence_count
                token_count += parsed.token_count
                progress_bar.set_postfix_str(f"{token_count:,} tokens", refresh=False)
                progress_bar.update()
    return ParseResult([directory / name for name in planned_names], len(finished_names), sentence_count, token_count)


def _resolve_model(model: str | os.PathLike[str] | Parser) -> Parser | SpacyRequest:
    if isinstance(model, Parser):
        return model
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"model must be a name, a path or a Parser, not {type(model).__name__}")
    name = get_local_path(model)
    if name is None or os.path.isfile(name):
        return Parser.load(model)
    if os.path.exists(os.path.join(name, "config.cfg")):
        name = os.path.abspath(name)  # a cluster's workers have their own working directories
    elif not _SPACY_NAME_PATTERN.fullmatch(name) and (name in BUILT_IN_NAMES or not os.path.isdir(name)):
        return Parser.load(model)
    _require_module("spacy", extra="spacy")
    return SpacyRequest(name, uuid.uuid4().hex)


def _open_pool(
    parser: Parser | SpacyRequest, worker_count: int, scheduler: str | None
) -> AbstractContextManager[WorkerPool]:
    if scheduler is not None:
        return open_dask_pool(scheduler)
    return open_thread_pool(worker_count) if isinstance(parser, Parser) else open_process_pool(worker_count)


def _plan_shards(shards: Iterator[Shard], parser: Parser | SpacyRequest, progress: bool) -> list[str]:
    """Return the names of `shards`. Reading is much faster than parsing, so this pass reports bad input early."""
    names = []
    if isinstance(parser, Parser):
        sample: list[str] = []
        character_count = 0
        while character_count < MAX_SAMPLE_CHARACTERS and (shard := next(shards, None)):
            names.append(shard.name)
            sample += shard.paragraphs
            character_count += sum(map(len, shard.paragraphs))
        _check_language(parser, sample)
    with ProgressBar(shards, "Reading", unit="shard", initial=len(names), disable=not progress, delay=1) as remaining:
        return names + [shard.name for shard in remaining]


def _check_language(parser: Parser, sample: list[str]) -> None:
    try:
        parser.check_language(sample)
    except ValueError as error:
        cause = str(error).partition(". ")[0]  # the remedies that follow are those for training
        raise ValueError(
            f"{cause}. Pass another model: a spaCy pipeline for the language or, if the language is written with "
            "spaces, a parser trained on a Universal Dependencies treebank with Parser.train or `worel train-parser`"
        ) from None


def _reject_pipes(sources: list[str]) -> None:
    for source in sources:
        if not is_url(source) and not os.path.isfile(source):
            raise ValueError(
                f"{get_display_name(source)} is a pipe or a device, but parse reads its source twice; "
                "save the text to a file"
            )


def _select_missing_shards(
    shards: Iterable[Shard], planned_names: list[str], finished_names: set[str]
) -> Iterator[Shard]:
    for shard, planned_name in zip_longest(shards, planned_names):
        if shard is None or shard.name != planned_name:
            raise ValueError("the source changed between the two passes over it; do not modify it during a job")
        if planned_name not in finished_names:
            yield shard


def _require_module(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ImportError(f"parsing needs {module}; install it with: pip install 'worel[{extra}]'")
