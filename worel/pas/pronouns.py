"""Which keys of `wv` are pronouns. They train as nouns, but they fit every slot, so `fillers` omits them."""

import re

import numpy as np

from worel.pas.categories import TAGS
from worel.pas.keys import split_key
from worel.pas.tagged_corpus import TaggedCorpus
from worel.pas.vocabulary import get_tag_ids
from worel.vectors.word_tables import WordTables

NOUN_COLUMN = TAGS.index("NOUN")
# For models from worel 0.1, which did not record pronouns. Words that are often nouns, such as "mine", are omitted.
ENGLISH_PRONOUN_PATTERN = re.compile(
    r"i|me|you|he|him|she|her|it|we|us|they|them|-pron-|(my|your|him|her|it|one|our|them)sel(f|ves)"
    r"|(some|any|every)(one|body|thing)|nobody|nothing|none|this|that|these|those|what|which|who|whom",
    re.IGNORECASE,
)


def get_pronoun_mask(tables: WordTables) -> np.ndarray:
    """Return whether each row is a pronoun."""
    if "is_pronoun" in tables.attributes:
        return np.asarray(tables.attributes["is_pronoun"], bool)
    is_pronoun = np.zeros(len(tables.keys), bool)
    for row in np.flatnonzero(get_tag_ids(tables) == NOUN_COLUMN + 1).tolist():
        word = str(split_key(tables.keys[row])[0])
        is_acronym = len(word) > 1 and word.isupper()  # "US", "IT"
        is_pronoun[row] = not is_acronym and ENGLISH_PRONOUN_PATTERN.fullmatch(word) is not None
    return is_pronoun


def mark_pronouns(tables: WordTables, tagged: TaggedCorpus, word_rows: np.ndarray) -> WordTables:
    """Return `tables` with each row that has no tag yet marked if it is a pronoun more often than a noun.

    `word_rows` is from `map_words_to_rows`.
    """
    pronoun_counts = tagged.count_pronouns()
    noun_counts = tagged.counts[:, NOUN_COLUMN] - pronoun_counts
    margins = np.bincount(word_rows[:, NOUN_COLUMN] + 1, pronoun_counts - noun_counts, len(tables.keys) + 1)[1:]
    return tables.with_attributes(is_pronoun=np.where(get_tag_ids(tables) > 0, get_pronoun_mask(tables), margins > 0))
