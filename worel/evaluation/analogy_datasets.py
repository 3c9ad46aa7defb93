"""Reads analogy datasets, including those that are distributed as several files: MSR and BATS."""

import os
import re
from collections.abc import Sequence
from itertools import permutations
from pathlib import PurePath

from worel.evaluation.datasets import ANALOGIES, Analogy
from worel.evaluation.schema import Dataset, Schema
from worel.evaluation.table_reader import File, Table
from worel.utils.file_search import list_files
from worel.utils.filesystem import get_local_path
from worel.utils.sources import get_display_name, resolve_sources

# The extension of either MSR file, before any compression suffix and URL query.
MSR_EXTENSION = re.compile(r"\.(questions|answers)(?=(\.(gz|bz2|xz|zst))?(\?.*)?$)")
BATS_FILE_NAME = re.compile(r"[IDEL]\d\d[ _]?\[.*\]")
# Every ordered pair of rows is a question. A BATS file has 50 rows.
MAX_BATS_ROWS = 500

MSR_QUESTIONS = Schema(
    name="MSR questions",
    example_row="good better rough",
    parse_item=lambda fields: (fields["word1"], fields["word2"], fields["word3"]),
    positional_layouts=("word1 word2 word3",),
)
MSR_ANSWERS = Schema(
    name="MSR answers",
    example_row="JJ_JJR rougher",
    parse_item=lambda fields: (fields["category"], fields["answer"]),
    positional_layouts=("category answer",),
)
BATS_PAIRS = Schema(
    name="BATS pairs",
    example_row="sofa couch/settee",
    parse_item=lambda fields: (fields["word"], tuple(answer.strip() for answer in fields["answers"].split("/"))),
    positional_layouts=("word answers",),
)


def is_msr_or_bats(file: File) -> bool:
    """Whether `file` is named as in the MSR or BATS distribution, or is a directory."""
    return _is_msr(file) or _is_bats(file)


def read_analogies(file: File, encoding: str) -> Dataset[Analogy]:
    """Read a table of analogies, either MSR file, a BATS file, or a directory of BATS files."""
    if _is_bats(file):
        return _read_bats(file, encoding)
    if _is_msr(file):
        return _read_msr(os.fspath(file), encoding)
    return ANALOGIES.read_dataset(Table(file, encoding))


def _is_msr(file: File) -> bool:
    return MSR_EXTENSION.search(os.fspath(file)) is not None


def _is_bats(file: File) -> bool:
    return _get_directory_path(file) is not None or bool(_get_bats_section(file))


def _get_directory_path(file: File) -> str | None:
    path = get_local_path(file)
    return path if path is not None and os.path.isdir(path) else None


def _get_bats_section(file: File) -> str:
    """Return the category in the name of a BATS file, or "" for any other name."""
    match = BATS_FILE_NAME.match(PurePath(get_display_name(file)).name)
    return match[0].lower() if match else ""


def _read_msr(file: str, encoding: str) -> Dataset[Analogy]:
    questions_file = MSR_EXTENSION.sub(".questions", file, count=1)
    answers_file = MSR_EXTENSION.sub(".answers", file, count=1)
    questions = MSR_QUESTIONS.read_dataset(Table(questions_file, encoding))
    answers = MSR_ANSWERS.read_dataset(Table(answers_file, encoding, min_column_count=2))
    if len(questions.items) != len(answers.items):
        raise ValueError(
            f"{questions.source} has {len(questions.items)} questions, "
            f"but {answers.source} has {len(answers.items)} answers"
        )
    items = [
        Analogy(category.lower(), query, (answer,))
        for query, (category, answer) in zip(questions.items, answers.items, strict=True)
    ]
    return Dataset(questions.source, items, questions.first_item_text)


def _read_bats(source: File, encoding: str) -> Dataset[Analogy]:
    source_name = get_display_name(source)
    directory = _get_directory_path(source)
    files: Sequence[File] = [source]
    if directory is not None:
        candidates = [file for file in list_files(directory) if _get_bats_section(file)]
        files = resolve_sources(sorted(candidates), suffixes=()) if candidates else []
    items = []
    for file in files:
        section = _get_bats_section(file)
        pairs = BATS_PAIRS.read_dataset(Table(file, encoding, min_column_count=2))
        if not 2 <= len(pairs.items) <= MAX_BATS_ROWS:
            raise ValueError(f"{pairs.source} has {len(pairs.items)} rows; a BATS file must have 2 to {MAX_BATS_ROWS}")
        for (example_word, example_answers), (word, answers) in permutations(pairs.items, 2):
            items.append(Analogy(section, (example_word, example_answers[0], word), answers))
    if not items:
        raise ValueError(
            f"{source_name} is a directory without BATS files, such as 'I01 [noun - plural_reg].txt'. "
            "Pass the files of any other dataset one by one"
        )
    return Dataset(source_name, items, " ".join(items[0].query))
