"""Learns token boundaries, sentence boundaries and multiword tokens from a treebank's paragraphs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from worel.parser._boundaries import WEIGHT_UNIT
from worel.parser._boundary_training import BoundaryTrainer
from worel.parser.network_training import round_to_integers
from worel.parser.rule_training import EditRules, Example, learn_edits
from worel.parser.treebank import Paragraph

LEARNING_RATE = 0.15
EPOCHS = 3
TOKEN_PRETRAINING_STRIDE = 4
VARIANT_SHARE = 0.2  # of paragraphs that are also learned as token lists, and of those also learned lower-cased
PRETRAINING_WEIGHT_RATIO = 20  # occurrences in the pretraining text that equal one in the treebank


def learn_boundaries(
    paragraphs: Sequence[Paragraph], pretraining_paragraphs: Sequence[Paragraph], random: np.random.Generator
) -> np.ndarray:
    """Return the weights of the boundary model: int8, shape (WEIGHT_COUNT,)."""
    trainer = BoundaryTrainer(LEARNING_RATE)
    for epoch in range(EPOCHS):
        # The treebank's tokens take precedence, but sentence ends need the abbreviations of both.
        shared = [*paragraphs, *pretraining_paragraphs[epoch::EPOCHS]]
        for index in random.permutation(len(shared)):
            if index < len(paragraphs) or index % TOKEN_PRETRAINING_STRIDE == 0:
                _train_tokens(trainer, shared[index])
            _train_sentences(trainer, shared[index], random)
    return round_to_integers(np.int8, trainer.weights / WEIGHT_UNIT)


def _train_tokens(trainer: BoundaryTrainer, paragraph: Paragraph) -> None:
    pieces = [token.form + " " if token.has_space_after else token.form for tokens in paragraph for token in tokens]
    trainer.train_tokens("".join(pieces), set(accumulate(len(piece.encode()) for piece in pieces)))


def _train_sentences(trainer: BoundaryTrainer, paragraph: Paragraph, random: np.random.Generator) -> None:
    sentences = [[word for token in tokens for word in token.words] for tokens in paragraph]
    spaces = [
        token.has_space_after and position == len(token.words)
        for tokens in paragraph
        for token in tokens
        for position in range(1, len(token.words) + 1)
    ]
    words, starts = _concatenate_sentences(sentences)
    trainer.train_sentences(words, starts, spaces)
    if random.random() < VARIANT_SHARE:
        trainer.train_sentences(words, starts)
    if random.random() < VARIANT_SHARE:
        trainer.train_sentences([word.lower() for word in words], starts, spaces if random.random() < 0.5 else None)
    words, starts = _concatenate_sentences([word for word in words if word[-1:].isalnum()] for words in sentences)
    trainer.train_sentences(words, starts, is_unpunctuated=True)


def _concatenate_sentences(sentences: Iterable[list[str]]) -> tuple[list[str], set[int]]:
    words: list[str] = []
    starts = set()
    for sentence in sentences:
        starts.add(len(words))
        words += sentence
    return words, starts


def learn_multiword_tokens(paragraphs: Sequence[Paragraph], pretraining_paragraphs: Sequence[Paragraph]) -> EditRules:
    """Return the edits that turn a token into its words, separated by spaces."""
    weights: Counter[tuple[str, tuple[str, ...]]] = Counter()
    for source, weight in ((paragraphs, PRETRAINING_WEIGHT_RATIO), (pretraining_paragraphs, 1)):
        counts = Counter(token[:2] for paragraph in source for tokens in paragraph for token in tokens)
        weights.update({token: weight * count for token, count in counts.items()})
    return learn_edits([Example(form, 0, " ".join(words), weight) for (form, words), weight in weights.items()])
