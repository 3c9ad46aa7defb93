"""Tells CoNLL-U from text, for the arguments that accept both."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from worel.corpus.conll import SUFFIXES, is_hadoop_part
from worel.corpus.text_formats import TEXT_SUFFIXES, has_parsed_layout, is_document_collection
from worel.utils.file_search import expand_glob
from worel.utils.filesystem import get_local_path, strip_compression_suffix
from worel.utils.sources import get_display_name, open_source, resolve_sources

logger = logging.getLogger(__name__)

SAMPLE_BYTES = 1 << 16
SAMPLE_LINE_COUNT = 200

# A word ID, any separator that an editor or a spreadsheet may have left, and columns that are not all numbers.
_WORD_LINE = re.compile(r'\s*"?(\d{1,4})"?[\s,;|].*[^\W\d]')
_EMPTY_COLUMN = re.compile(r'[\s,;|"]_(?![^\s,;|"])')


def is_parsed_file(name: str | os.PathLike[str]) -> bool:
    """Return whether `name` is meant as CoNLL-U, even if it is malformed, and not as text.

    Anything but a regular file or a URL counts as CoNLL-U, since sampling a pipe would consume it.
    """
    path = get_local_path(name)
    if _has_conll_suffix(path or get_display_name(name)) or (path is not None and not os.path.isfile(path)):
        return True
    with open_source(name) as stream:
        sample = stream.read(SAMPLE_BYTES).replace(b"\0", b"")  # so that the ASCII characters of UTF-16 are read
    lines = re.split("[\r\n]", sample.decode("utf-8-sig", "ignore"))
    lines = list(islice(filter(str.strip, lines), SAMPLE_LINE_COUNT))
    return has_parsed_layout(lines) or _has_word_ids(lines)


def is_parsed_source(sources: Iterable[str]) -> bool | None:
    """Return whether `sources` are CoNLL-U and not text, or None if they are only pipes and empty files.

    A directory that has CoNLL-U files is a treebank, whatever else it contains.

    Raises:
        OSError: A source matches no file of either format.
        ValueError: The sources include both formats.
    """
    examples: dict[bool, str] = {}  # by whether the file is CoNLL-U
    for source in sources:
        for name in _list_sampled_files(source):
            examples.setdefault(is_parsed_file(name), get_display_name(name))
    if len(examples) > 1:
        raise ValueError(
            f"the sources are a mix of CoNLL-U ({examples[True]}) and raw text ({examples[False]}). "
            "Pass only one format, or convert the text to CoNLL-U first with `worel parse`"
        )
    return next(iter(examples), None)


def _list_sampled_files(source: str) -> Iterator[str]:
    """Yield the files that determine the format of `source`."""
    path = get_local_path(source)
    if path is None:
        yield source
        return
    matches = [path] if os.path.lexists(path) else list(expand_glob(path))
    files = [match for match in matches if not os.path.isdir(match)]
    try:
        for directory in filter(os.path.isdir, matches):
            files += _list_directory(directory)
    except FileNotFoundError:
        if len(matches) == 1:  # a glob may also match directories that have no corpus files
            raise
    for file in files:
        if _has_conll_suffix(file) or (os.path.isfile(file) and os.path.getsize(file)):
            yield file


def _list_directory(directory: str) -> list[str]:
    files = resolve_sources(
        directory,
        SUFFIXES + TEXT_SUFFIXES,
        is_included=lambda path: is_hadoop_part(path) or is_document_collection(path),
    )
    treebank = [file for file in files if _has_conll_suffix(file) or (is_hadoop_part(file) and is_parsed_file(file))]
    if not treebank:
        return files
    if 2 * sum(map(os.path.getsize, treebank)) < sum(map(os.path.getsize, files)) - SAMPLE_BYTES:
        logger.warning(
            "%s has more text than CoNLL-U, but only the CoNLL-U is read. For the text, pass its files or a glob",
            get_display_name(directory),
        )
    return treebank


def _has_conll_suffix(name: str) -> bool:
    return strip_compression_suffix(name).lower().endswith(SUFFIXES)


def _has_word_ids(lines: list[str]) -> bool:
    """Return whether most `lines` start with consecutive IDs, as CoNLL-U does even if its columns are damaged."""
    lines = [line for line in lines if not line.lstrip('"').startswith("#")]
    ids = [int(match[1]) for match in map(_WORD_LINE.match, lines) if match]
    consecutive_count = sum(next_id == word_id + 1 for word_id, next_id in pairwise([0, *ids]))
    if 2 * consecutive_count <= len(lines):
        return False
    # A numbered list of sentences neither restarts nor has empty columns.
    return ids.count(1) > 1 or 2 * sum(_EMPTY_COLUMN.search(line) is not None for line in lines) > len(lines)
