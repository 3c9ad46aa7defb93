"""The benchmark corpora. Each is derived from the full corpus on first use, and cached in the scratch directory."""

import json
import math
import shutil
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import smart_open
from common import write_plain_text

from worel import ConllCorpus, Sentence, WoRel
from worel.utils.sources import open_source, read_lines

SentenceType = TypeVar("SentenceType", bound=Sized)

SMALL_TOKEN_COUNT = 20_000
MEDIUM_TOKEN_COUNT = 1_000_000
COPY_COUNT = 10
LARGE_VOCAB_SIZE = 300_000
SUFFIX_PLACEHOLDER = "\0"


@dataclass(frozen=True)
class CorpusFiles:
    name: str
    files: tuple[str, ...]
    min_count: int = 5

    def open_corpus(self, field: str = "form") -> ConllCorpus:
        return ConllCorpus(self.files, field=field, lowercase=True)

    def read_sentences(self, token_count: int) -> list[Sentence]:
        return list(limit_tokens(self.open_corpus(), token_count))

    def compute_word_ranks(self) -> dict[str, int]:
        model = WoRel.paper(vector_size=1, min_count=self.min_count)
        model.build_vocab(self.open_corpus())
        return model.wv.key_to_index


class CorpusCache:
    def __init__(self, corpus: str, treebank: str | None, directory: Path) -> None:
        self.directory = directory
        self.full = CorpusFiles("full", tuple(ConllCorpus(corpus).files))
        self.tenfold = CorpusFiles("tenfold", self.full.files * COPY_COUNT, self.full.min_count * COPY_COUNT)
        self._treebank_files = ConllCorpus(treebank or corpus).files
        manifest = json.dumps({"corpus": self.full.files, "treebank": self._treebank_files})
        manifest_path = self.get_or_create("sources.json", lambda path: path.write_text(manifest))
        if manifest_path.read_text() != manifest:
            raise SystemExit(f"{directory} caches another corpus or treebank; see {manifest_path}")

    def get_or_create(self, name: str, write: Callable[[Path], object]) -> Path:
        """Return the path of a cached file or directory. If it is missing, `write` creates it atomically."""
        path = self.directory / name
        if not path.exists():
            temporary_path = self.directory / f"incomplete-{name}"
            write(temporary_path)
            temporary_path.rename(path)
        return path

    @cached_property
    def small(self) -> CorpusFiles:
        """The first `SMALL_TOKEN_COUNT` tokens of the treebank."""
        return self._get_single_file("small", lambda path: _write_prefix(self._treebank_files, SMALL_TOKEN_COUNT, path))

    @cached_property
    def medium(self) -> CorpusFiles:
        """The first `MEDIUM_TOKEN_COUNT` tokens of the full corpus."""
        return self._get_single_file("medium", lambda path: _write_prefix(self.full.files, MEDIUM_TOKEN_COUNT, path))

    @cached_property
    def concatenated(self) -> CorpusFiles:
        """The full corpus as one file."""
        return self._get_single_file("concatenated", lambda path: _concatenate_files(self.full.files, path))

    @cached_property
    def large_vocabulary(self) -> CorpusFiles:
        """`COPY_COUNT` copies of the full corpus, with a vocabulary of `LARGE_VOCAB_SIZE` words."""
        directory = self.get_or_create("large-vocabulary", self._write_large_vocabulary)
        return CorpusFiles("large-vocabulary", tuple(ConllCorpus(directory).files))

    def get_compressed(self, extension: str) -> CorpusFiles:
        """Return the medium corpus in the compression format of `extension`."""
        return self._get_single_file(
            "medium", lambda path: _concatenate_files(self.medium.files, path), f".{extension}"
        )

    def get_text_path(self, source: CorpusFiles) -> str:
        """Return the path of `source` as plain text."""
        return str(self.get_or_create(f"{source.name}.txt", lambda path: write_plain_text(source.open_corpus(), path)))

    def _get_single_file(self, name: str, write: Callable[[Path], object], suffix: str = "") -> CorpusFiles:
        return CorpusFiles(name, (str(self.get_or_create(f"{name}.conllu{suffix}", write)),))

    def _write_large_vocabulary(self, directory: Path) -> None:
        """Write copies that share the most frequent words. Every other word gets a different suffix in each copy."""
        directory.mkdir(exist_ok=True)
        word_ranks = self.full.compute_word_ranks()
        shared_count = math.ceil((COPY_COUNT * len(word_ranks) - LARGE_VOCAB_SIZE) / (COPY_COUNT - 1))
        shared_words = {word for word, rank in word_ranks.items() if rank < shared_count}

        def insert_placeholders(line: str) -> str:
            fields = line.split("\t", 3)
            if len(fields) < 4 or fields[1].lower() in shared_words or not fields[1].strip():
                return line
            token_id, form, lemma, remainder = fields
            return "\t".join([token_id, form + SUFFIX_PLACEHOLDER, lemma + SUFFIX_PLACEHOLDER, remainder])

        for file_index, name in enumerate(self.full.files):
            template = "".join(map(insert_placeholders, _read_all_lines([name]))).encode()
            for copy_index in range(COPY_COUNT):
                suffix = f"~{copy_index}" if copy_index else ""
                path = directory / f"{copy_index}-{file_index:05}.conllu"
                path.write_bytes(template.replace(SUFFIX_PLACEHOLDER.encode(), suffix.encode()))


def limit_tokens(sentences: Iterable[SentenceType], token_count: int) -> Iterator[SentenceType]:
    """Yield whole sentences until they have at least `token_count` tokens."""
    for sentence in sentences:
        yield sentence
        token_count -= len(sentence)
        if token_count <= 0:
            return


def _read_all_lines(files: Iterable[str]) -> Iterator[str]:
    for name in files:
        for _, text in read_lines(name):
            yield text + "\n"


def _write_prefix(files: Iterable[str], token_count: int, path: Path) -> None:
    with open(path, "w", encoding="utf-8") as file:
        for line in _read_all_lines(files):
            file.write(line)
            if line.partition("\t")[0].isdigit():
                token_count -= 1
            if token_count <= 0 and not line.strip():
                return


def _concatenate_files(files: Iterable[str], path: Path) -> None:
    with smart_open.open(path, "wb") as destination:
        for name in files:
            with open_source(name) as source:
                shutil.copyfileobj(source, destination)
