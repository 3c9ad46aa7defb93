"""Reads training trees into flat arrays, with what a `Sentence` omits: spacing, multiword tokens and fine tags."""

import io
import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, compress, count, groupby, islice, takewhile
from typing import NamedTuple

from worel.corpus._token_buffer import TokenBuffer
from worel.corpus.conll import ConllCorpus
from worel.corpus.file_corpus import is_file_corpus
from worel.corpus.objects import convert_to_sentences, read_objects
from worel.corpus.sentence import Sentence
from worel.parser._words import SENTENCE_WORD_LIMIT
from worel.parser.spacing import Token, create_tokens, find_spaces, guess_spaces
from worel.utils.filesystem import is_url
from worel.utils.sources import open_source

MAX_SEGMENTATION_SENTENCES = 30_000  # more add time but no accuracy
MAX_PARAGRAPH_SENTENCES = 20
# These stand in for XPOS in a treebank that has none.
SYNTACTIC_FEATURES = ("Case", "Gender", "Number", "PronType", "VerbForm")
COLUMN_COUNT = 10
MAX_SKIPPED_BLOCKS = 50

Paragraph = list[list[Token]]


class Entry(NamedTuple):
    """A word type. `fine_tag` is its XPOS, or else its SYNTACTIC_FEATURES."""

    form: str
    lemma: str
    tag: str
    fine_tag: str


@dataclass
class Treebank:
    """Trees as parallel arrays with one item for each word. `entries` and `labels` are in order of their ids."""

    entries: list[Entry] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    entry_ids: "array[int]" = field(default_factory=lambda: array("i"))
    label_ids: "array[int]" = field(default_factory=lambda: array("i"))
    heads: "array[int]" = field(default_factory=lambda: array("h"))  # from 1; 0 is a root
    sentence_lengths: "array[int]" = field(default_factory=lambda: array("i"))
    paragraphs: list[Paragraph] = field(default_factory=list)


class _Block:
    """The lines of one CoNLL-U sentence. The corpus reader has validated the tree, so only extras are read here."""

    def __init__(self, lines: Iterable[str]) -> None:
        lines = list(lines)
        self.comments = [line[1:].strip() for line in takewhile(lambda line: line.startswith("#"), lines)]
        rows = lines[len(self.comments) :]
        fields = "\t".join(rows).split("\t")
        if len(fields) != COLUMN_COUNT * len(rows):
            fields = []
        self.ids, self.forms, self.xpos, self.features, self.misc = (
            fields[column::COLUMN_COUNT] for column in (0, 1, 4, 5, 9)
        )
        self.is_word = list(map(str.isdecimal, self.ids))
        self.words = list(compress(self.forms, self.is_word))

    def get_fine_tags(self) -> list[str]:
        fine_tags = self.xpos
        if "_" in fine_tags:
            pairs = zip(self.xpos, self.features, strict=True)
            fine_tags = [_select_features(features) if xpos == "_" else xpos for xpos, features in pairs]
        return list(compress(fine_tags, self.is_word))

    def starts_paragraph(self) -> bool:
        return any(comment.startswith(("newpar", "newdoc")) for comment in self.comments)

    def get_tokens(self) -> list[Token]:
        forms: list[str] = []
        words: list[tuple[str, ...]] = []
        spaces: list[bool] = []
        last_covered = 0
        for token_id, form, misc in zip(self.ids, self.forms, self.misc, strict=True):
            first, _, last = token_id.partition("-")
            last = last or first
            if first.isdecimal() and last.isdecimal() and int(first) > last_covered:
                last_covered = int(last)
                forms.append(form)
                words.append(tuple(self.words[int(first) - 1 : last_covered]))
                spaces.append("SpaceAfter=No" not in misc)
        if all(spaces):
            texts = (comment[len("text =") :].strip() for comment in self.comments if comment.startswith("text ="))
            spaces = find_spaces(forms, next(texts, "")) or guess_spaces(forms)
        return create_tokens(forms, words, spaces)


@cache
def _select_features(features: str) -> str:
    return "|".join(feature for feature in features.split("|") if feature.startswith(SYNTACTIC_FEATURES)) or "_"


def read_treebank(sentences: Iterable[Sentence]) -> Treebank:
    """Read all `sentences`. Those of more than SENTENCE_WORD_LIMIT words are left out."""
    if isinstance(sentences, str | bytes | os.PathLike):
        raise TypeError("expected parsed sentences, but got a path or a text; for a file, pass ConllCorpus(path)")
    treebank = Treebank()
    entry_ids: dict[tuple[str, str, str, str], int] = defaultdict(count().__next__)
    label_ids: dict[str, int] = defaultdict(count().__next__)
    for sentence, block in _read_with_blocks(sentences):
        length = len(sentence)
        if not 0 < length <= SENTENCE_WORD_LIMIT:
            continue
        fine_tags = block.get_fine_tags() if block else ["_"] * length
        entries = zip(sentence.words, _get_lemmas(sentence), sentence.tags or ["_"] * length, fine_tags, strict=True)
        treebank.entry_ids.extend(map(entry_ids.__getitem__, entries))
        treebank.label_ids.extend(map(label_ids.__getitem__, sentence.roles))
        # spaCy makes a root its own head.
        treebank.heads.extend([0 if head == number else head for number, head in enumerate(sentence.heads, 1)])
        treebank.sentence_lengths.append(length)
        if len(treebank.sentence_lengths) <= MAX_SEGMENTATION_SENTENCES:
            _add_to_paragraphs(treebank.paragraphs, sentence.words, block)
    if not treebank.sentence_lengths:
        raise ValueError(f"there is no sentence of 1 to {SENTENCE_WORD_LIMIT} words to train on")
    treebank.entries, treebank.labels = list(map(Entry._make, entry_ids)), list(label_ids)
    return treebank


def _get_lemmas(sentence: Sentence) -> list[str]:
    """The first part of a wrongly divided word carries the whole word's lemma, which is not its own."""
    lemmas = sentence.lemmas or sentence.words
    if "goeswith" not in sentence.roles:
        return lemmas
    first_parts = {head for head, role in zip(sentence.heads, sentence.roles, strict=True) if role == "goeswith"}
    return [sentence.words[index] if index + 1 in first_parts else lemma for index, lemma in enumerate(lemmas)]


def _add_to_paragraphs(paragraphs: list[Paragraph], words: Sequence[str], block: _Block | None) -> None:
    tokens = block.get_tokens() if block else create_tokens(words, [(word,) for word in words], guess_spaces(words))
    if not tokens:
        return
    if not paragraphs or len(paragraphs[-1]) == MAX_PARAGRAPH_SENTENCES:
        starts_paragraph = True
    elif block and any(comment.startswith(("sent_id", "text")) for comment in block.comments):
        starts_paragraph = block.starts_paragraph()
    else:  # in an unmarked file, a sentence without final punctuation is usually a heading
        starts_paragraph = paragraphs[-1][-1][-1].form[-1:].isalnum()
    if starts_paragraph:
        paragraphs.append([])
    paragraphs[-1].append(tokens)


def _read_with_blocks(sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, _Block | None]]:
    """Yield each sentence with its lines, or with None if it does not come from a file with the standard columns."""
    if not (isinstance(sentences, ConllCorpus) and is_file_corpus(sentences)):
        items = list(sentences)
        for _ in read_objects(items, TokenBuffer(), None, None):  # validates the trees
            pass
        yield from ((sentence, None) for item in items for sentence in convert_to_sentences(item))
        return
    for name in sentences.files:
        corpus = ConllCorpus([name], encoding=sentences.encoding, on_error=sentences.on_error)
        can_read_twice = is_url(name) or os.path.isfile(name)
        yield from _match_blocks(corpus, _read_blocks(name, sentences.encoding) if can_read_twice else iter(()))


def _match_blocks(sentences: Iterable[Sentence], blocks: Iterator[_Block]) -> Iterator[tuple[Sentence, _Block | None]]:
    """Pair each sentence with the next block that has its words. The reader may have skipped or divided others."""
    pending: list[_Block] = []
    for sentence in sentences:
        pending += islice(blocks, MAX_SKIPPED_BLOCKS - len(pending))
        index = next((index for index, block in enumerate(pending) if block.words == sentence.words), None)
        if index is None:
            yield sentence, None
        else:
            yield sentence, pending[index]
            del pending[: index + 1]


def _read_blocks(name: str, encoding: str) -> Iterator[_Block]:
    with open_source(name) as stream, io.TextIOWrapper(stream, encoding, "replace") as file:
        first_line = file.readline().lstrip("\ufeff")
        for is_blank, block_lines in groupby(chain([first_line], file), str.isspace):
            if not is_blank:
                yield _Block(block_lines)
