"""Detects text that a parser cannot handle: another language, or a script that is written without spaces."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

Item = str | Sequence[str]

COMMON_WORD_COUNT = 100
LONG_WORD_CHARACTERS = 4  # shorter words are often shared between languages
MIN_SAMPLE_WORDS = 80
MIN_DISTINCT_WORDS = 40
MIN_UNSPACED_CHARACTERS = 20
MAX_SAMPLE_CHARACTERS = 100_000
SAMPLE_RANGE_CHARACTERS = 500
MIN_RELATIVE_SHARE = 0.45  # of the share that the parser's training text has

_WORD = re.compile(r"[^\W\d_]+")
_ADDRESS = re.compile(r"(?:://|www\.|[@#])\S+")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
_UNSPACED_CHARACTER = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


@dataclass(frozen=True)
class LanguageProfile:
    """A parser's vocabulary in order of frequency, and how much of its training text that covers."""

    vocabulary: Sequence[str]
    common_share: float  # of all words, those among the COMMON_WORD_COUNT most frequent
    known_share: float  # of long words, those in the vocabulary

    @classmethod
    def from_counts(cls, vocabulary: Sequence[str], counts: Mapping[str, int]) -> "LanguageProfile":
        """Measure the shares on the lower-cased words of the training text."""
        word_counts = [(word, count) for word, count in counts.items() if _WORD.fullmatch(word)]
        return cls(vocabulary, *cls(vocabulary, 0, 0).measure_shares(word_counts))

    @cached_property
    def _known_words(self) -> frozenset[str]:
        return frozenset(self.vocabulary)

    @cached_property
    def _common_words(self) -> frozenset[str]:
        words = [word for word in self.vocabulary[: 3 * COMMON_WORD_COUNT] if _WORD.fullmatch(word)]
        return frozenset(words[:COMMON_WORD_COUNT])

    def measure_shares(self, word_counts: Iterable[tuple[str, int]]) -> tuple[float, float]:
        """Return the `common_share` and the `known_share` of a text."""
        total = common = long_total = known = 0
        for word, count in word_counts:
            total += count
            if word in self._common_words:
                common += count
            if len(word) >= LONG_WORD_CHARACTERS:
                long_total += count
                if word in self._known_words:
                    known += count
        return common / max(total, 1), known / max(long_total, 1)

    def check_sample(self, text: str, parser_name: str) -> None:
        """Raise a `ValueError` if `text` is long enough to judge and has neither share.

        Technical text has few known words but keeps its function words, and keyword lists are the reverse.
        """
        words = _WORD.findall(_ADDRESS.sub(" ", text).lower())
        if len(words) < MIN_SAMPLE_WORDS or len(set(words)) < MIN_DISTINCT_WORDS:
            return
        common_share, known_share = self.measure_shares((word, 1) for word in words)
        margin = 1 / math.sqrt(len(words))  # twice the largest standard error of a share
        has_common_words = common_share + margin >= MIN_RELATIVE_SHARE * self.common_share
        has_known_words = known_share + margin >= MIN_RELATIVE_SHARE * self.known_share
        if not (has_common_words or has_known_words):
            raise ValueError(
                f"the text is not in the language of {parser_name}: it knows {known_share:.0%} of the longer words, "
                f"against {self.known_share:.0%} in its training text. Pass parser=None to only tokenize it, or "
                "train a parser on a Universal Dependencies treebank of the language, with Parser.train or "
                "`worel train-parser`"
            )


def is_unspaced(text: str) -> bool:
    """Whether most letters are in a script that is written without spaces between words."""
    if text.isascii():
        return False
    return 2 * len(_UNSPACED_CHARACTER.findall(text)) > sum(map(len, _WORD.findall(text)))


def check_spacing(text: str) -> None:
    """Raise a `ValueError` if `text` is long enough to judge and cannot be tokenized at spaces."""
    if is_unspaced(text) and max(map(_count_unspaced_characters, text.split())) >= MIN_UNSPACED_CHARACTERS:
        raise ValueError(
            "the text is in a language that is written without spaces between words, which cannot be tokenized "
            "here. Split it into words with a segmenter for that language, and pass token lists instead of strings"
        )


def _count_unspaced_characters(chunk: str) -> int:
    return len(_UNSPACED_CHARACTER.findall(chunk))


def sample_text(text: str, character_count: int) -> str:
    """Return about `character_count` characters in evenly spaced ranges."""
    if len(text) <= character_count:
        return text
    stride = len(text) * SAMPLE_RANGE_CHARACTERS // character_count
    return " ".join(text[start : start + SAMPLE_RANGE_CHARACTERS] for start in range(0, len(text), stride))


def collect_sample(items: str | Iterable[Item]) -> tuple[str, str]:
    """Return samples of the paragraphs and of the token lists. Reading stops at MAX_SAMPLE_CHARACTERS."""
    paragraphs: list[str] = []
    token_lists: list[str] = []
    character_count = 0
    for item in [items] if isinstance(items, str) else items:
        if isinstance(item, str):
            texts, text = paragraphs, item
        else:
            texts, text = token_lists, " ".join(item)
        texts.append(sample_text(text, MAX_SAMPLE_CHARACTERS))
        character_count += len(text) + 1
        if character_count >= MAX_SAMPLE_CHARACTERS:
            break
    return " ".join(paragraphs), " ".join(token_lists)
