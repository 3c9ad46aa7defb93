"""Reads sentence similarity datasets: CoNLL-U with a `# score =` comment above each sentence."""

import re
from typing import NamedTuple

from worel.corpus.conll import ConllCorpus
from worel.corpus.sentence import Sentence
from worel.evaluation.schema import Dataset
from worel.evaluation.table_reader import File, Table, parse_number
from worel.utils.sources import get_display_name, read_lines

SCORE_COMMENT = re.compile(r"#\s*score\s*=(.*)")
MIN_CONLL_COLUMNS = 4


class SentencePair(NamedTuple):
    first: Sentence
    second: Sentence
    rating: float


def has_sentence_scores(table: Table) -> bool:
    """Whether `table` starts with scored CoNLL-U sentences."""
    has_token_rows = any(len(row.cells) >= MIN_CONLL_COLUMNS for row in table.sample)
    return has_token_rows and any(map(SCORE_COMMENT.match, table.comments))


def read_sentence_pairs(file: File, encoding: str, field: str) -> Dataset[SentencePair]:
    """Read consecutive sentences as pairs, with their words from the `field` column ("form" or "lemma").

    Raises:
        ValueError: The sentences do not pair up, or a pair's two scores are invalid or differ.
    """
    name = get_display_name(file)
    sentences = list(ConllCorpus(file, field=field, encoding=encoding))
    comments = [
        (line_number, match[1].strip())
        for line_number, text in read_lines(file, encoding)
        if (match := SCORE_COMMENT.match(text))
    ]
    if not sentences or len(sentences) % 2 or len(comments) != len(sentences):
        raise ValueError(
            f"{name} has {len(sentences)} sentences and {len(comments)} '# score =' comments; "
            "expected two sentences per pair, each with the pair's score"
        )
    ratings: list[float] = []
    for index, (line_number, text) in enumerate(comments):
        try:
            ratings.append(parse_number(text))
            if index % 2 and ratings[-1] != ratings[-2]:
                raise ValueError(f"the score {ratings[-1]:g} differs from the first sentence's {ratings[-2]:g}")
        except ValueError as error:
            raise ValueError(f"{name}, line {line_number}: {error}") from None
    pairs = list(map(SentencePair, sentences[::2], sentences[1::2], ratings[::2]))
    return Dataset(name, pairs, " ".join(sentences[0]))
