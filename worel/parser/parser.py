"""The public `Parser`."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from importlib import resources
from typing import NamedTuple, cast

import numpy as np
import xxhash

from worel import storage
from worel.corpus._token_buffer import TokenBuffer
from worel.corpus.sentence import Sentence
from worel.parser._writers import ConlluWriter, SentenceWriter, TokenBufferWriter
from worel.parser.language import Item, check_spacing, collect_sample, sample_text
from worel.parser.model import MODEL_TYPE, MODEL_VERSION, CompiledModel, Description
from worel.parser.tokenizer import CHECKED_CHARACTERS, normalize_items, split_paragraphs
from worel.parser.training import train_model
from worel.parser.treebank import read_treebank
from worel.utils.sources import get_display_name
from worel.validation import check_integer

BUILT_IN_NAMES = ("en",)
SEGMENT_ROLE = "parataxis"  # joins the segments of a long token list


class ConlluBatch(NamedTuple):
    """Parsed paragraphs as UTF-8 CoNLL-U."""

    data: bytes
    sentence_count: int
    word_count: int


class Parser:
    """A tokenizer, sentence splitter, tagger, lemmatizer and dependency parser.

    Get one from `Parser.load` or `Parser.train`. It is immutable, threads can share it, and it releases the GIL.
    Each sentence is a projective tree with one root, and does not depend on what else is parsed in the same call.

    Args:
        description: The first result of `get_state`.
        arrays: The second result of `get_state`.
        name: The name of a built-in parser.

    Attributes:
        name: `"en"` for the built-in parser, and None for any other.
    """

    def __init__(
        self, description: Mapping[str, object], arrays: Mapping[str, np.ndarray], name: str | None = None
    ) -> None:
        self.name = name
        self._description = dict(description)
        self._arrays = {key: np.require(array, requirements=["C", "A", "E"]) for key, array in arrays.items()}
        self._model = CompiledModel(cast(Description, self._description), self._arrays)

    @classmethod
    def load(cls, source: str | os.PathLike[str] = "en") -> "Parser":
        """Load a parser.

        Args:
            source: `"en"` for the built-in English parser, or the path or URL of a saved one.

        Raises:
            FileNotFoundError: If `source` is neither a built-in name nor a file.
            ValueError: If the file is damaged or is not a parser.
        """
        if isinstance(source, str) and source in BUILT_IN_NAMES:
            return _load_built_in(source)
        try:
            description, arrays = storage.read(source)
        except FileNotFoundError as error:
            raise FileNotFoundError(
                f"the parser {get_display_name(source)!r} is neither a file nor built in "
                f"({', '.join(BUILT_IN_NAMES)}). For another language, train one on a Universal Dependencies "
                "treebank with Parser.train"
            ) from error
        return cls.from_state(description, arrays, get_display_name(source))

    @classmethod
    def from_state(
        cls, description: Mapping[str, object], arrays: Mapping[str, np.ndarray], source: str = "the parser"
    ) -> "Parser":
        """Rebuild a parser from the result of `get_state`.

        Raises:
            ValueError: If the state is not that of a parser. The message names `source`.
        """
        if description.get("kind") != MODEL_TYPE:
            raise ValueError(f"{source} is not a parser; open a model of word vectors with worel.load")
        if (version := description.get("version")) != MODEL_VERSION:
            raise ValueError(f"{source} has parser version {version!r:.20}, not {MODEL_VERSION}: upgrade worel")
        with storage.translate_format_errors(source):
            return cls(description, arrays)

    @classmethod
    def train(
        cls,
        sentences: Iterable[Sentence],
        *,
        pretraining_sentences: Iterable[Sentence] | None = None,
        epochs: int | None = None,
        seed: int = 1,
        progress: bool | None = None,
    ) -> "Parser":
        """Learn a parser from dependency trees, on one core.

        Args:
            sentences: A treebank, or a slower parser's output. The files of a `ConllCorpus` are read as they are,
                whatever its `field` and `lowercase`, with their spacing, multiword tokens and fine tags.
            pretraining_sentences: More trees, which may be automatic and follow other conventions. They are
                learned once, and `sentences` decides the tags, the labels and the conventions.
            epochs: The number of passes over `sentences`. By default 20, and fewer above 270,000 words.
            seed: The same seed and instruction set give the same parser.
            progress: Whether to show a progress bar. By default, only on terminals and in notebooks.

        Raises:
            ValueError: If a tree is invalid, or if there is none.
        """
        if epochs is not None:
            epochs = check_integer("epochs", epochs, 1)
        seed = check_integer("seed", seed)
        treebank = read_treebank(sentences)
        pretraining = None if pretraining_sentences is None else read_treebank(pretraining_sentences)
        return cls(*train_model(treebank, pretraining, epochs, seed, progress))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the parser to one checksummed file, atomically."""
        storage.write(path, *self.get_state())

    def get_state(self) -> tuple[dict[str, object], dict[str, np.ndarray]]:
        """Return a JSON description and named arrays, for `from_state`. Neither may be modified."""
        return dict(self._description), dict(self._arrays)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the parser's content, which saving, loading and pickling preserve."""
        digest = xxhash.xxh3_128(json.dumps(self._description, sort_keys=True).encode())
        for key in sorted(self._arrays):
            digest.update(key.encode())
            digest.update(self._arrays[key].data)
        return digest.hexdigest()

    def parse(self, text: str) -> list[Sentence]:
        """Split a text into sentences and parse them. A blank line always ends a sentence.

        Raises:
            ValueError: If the text is long enough for `check_language` to reject it.
        """
        paragraphs = split_paragraphs(text)
        self.check_language(sample_text(text, CHECKED_CHARACTERS))
        return self._parse_items(paragraphs)

    def parse_tokens(self, tokens: Sequence[str]) -> Sentence:
        """Parse one sentence and keep its tokens as they are, even if they are lower-cased or lack punctuation.

        More than 160 tokens are parsed in segments, whose roots depend on the first root as `parataxis`.

        Raises:
            TypeError: If `tokens` is a str, or holds anything else.
            ValueError: If there are enough tokens for `check_language` to reject them.
        """
        if isinstance(tokens, str | bytes):
            raise TypeError(f"tokens must be a list of str, not one {type(tokens).__name__}; for a text, use parse")
        tokens = list(tokens)
        segments = self._parse_items([tokens])
        self.check_language([tokens])
        return segments[0] if len(segments) == 1 else _join_segments(segments)

    def parse_into(self, items: Iterable[Item], tokens: TokenBuffer) -> np.ndarray:
        """Parse a batch into a token buffer, with no Python object for each word and no language check.

        Args:
            items: Paragraphs (str) and token lists. A list of more than 160 tokens becomes several sentences.
            tokens: The buffer, which no other thread may use during the call.

        Returns:
            The number of tokens in the buffer after each item: int64, shape (item count,).
        """
        writer = TokenBufferWriter(self._model.names, tokens)
        self._model.create_pipeline(writer).add_items(normalize_items(items))
        return writer.get_item_ends()

    def parse_to_conllu(self, paragraphs: Iterable[str]) -> ConlluBatch:
        """Parse a batch of paragraphs into CoNLL-U, with no language check. Each starts with `# newpar`."""
        items = normalize_items(paragraphs)
        if not all(isinstance(item, str) for item in items):
            raise TypeError("each of paragraphs must be a str")
        writer = ConlluWriter(self._model.names)
        self._model.create_pipeline(writer).add_items(items)
        return ConlluBatch(writer.get_bytes(), writer.sentence_count, writer.word_count)

    def check_language(self, sample: str | Iterable[Item]) -> None:
        """Check that a sample is in the parser's language. Fewer than 80 words always pass.

        Args:
            sample: A text, or paragraphs and token lists, of which about 100,000 characters are read.

        Raises:
            ValueError: If it is in another language, or if its strings are in a script without spaces.
        """
        paragraphs, token_lists = collect_sample(sample)
        check_spacing(paragraphs)
        parser_name = f"the parser {self.name!r}" if self.name else "the parser"
        self._model.language.check_sample(f"{paragraphs} {token_lists}", parser_name)

    def _parse_items(self, items: Sequence[Item]) -> list[Sentence]:
        writer = SentenceWriter(self._model.names)
        self._model.create_pipeline(writer).add_items(items)
        return writer.sentences

    def __reduce__(self) -> tuple[Callable[..., "Parser"], tuple[object, ...]]:
        if self.name:
            return Parser.load, (self.name,)
        return Parser.from_state, self.get_state()

    def __repr__(self) -> str:
        return f"<Parser {self.name or self.fingerprint[:8]}>"


@cache
def _load_built_in(name: str) -> Parser:
    with resources.as_file(resources.files("worel.parser") / "data" / f"{name}.parser") as path:
        return Parser(*storage.read(path), name=name)


def _join_segments(segments: list[Sentence]) -> Sentence:
    words: list[str] = []
    heads: list[int] = []
    roles: list[str] = []
    tags: list[str] = []
    lemmas: list[str] = []
    for segment in segments:
        offset, root_index = len(words), segment.heads.index(0)
        words += segment.words
        heads += [head + offset for head in segment.heads]
        roles += segment.roles
        tags += segment.tags or ()
        lemmas += segment.lemmas or ()
        if offset:
            heads[offset + root_index] = segments[0].heads.index(0) + 1
            roles[offset + root_index] = SEGMENT_ROLE
    return Sentence(words, heads, roles, tags, lemmas)
