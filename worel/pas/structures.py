"""Extracts the structures of one sentence."""

from itertools import product

import numpy as np

from worel.corpus.encoded import EncodedCorpus
from worel.corpus.objects import SentenceLike
from worel.pas.categories import CATEGORIES, TAGS, Structure
from worel.pas.tagged_corpus import TaggedCorpus


def find_structures(sentence: SentenceLike) -> list[Structure]:
    """Extract the predicate-argument structures of a sentence.

    Args:
        sentence: A `Sentence`, a `conllu.TokenList`, or a spaCy `Doc` or `Span`, with part-of-speech tags.

    Returns:
        Its structures, of all categories.

    Raises:
        ValueError: If the sentence has no tags.
    """
    if hasattr(sentence, "__len__") and not len(sentence):
        return []
    tagged = TaggedCorpus(EncodedCorpus([sentence], progress=False))
    if not tagged.tag_names:
        tagged.check_tags()
    # Every (text, tag) pair gets a row. Row -1, an empty slot, indexes the last item.
    tagged_words = [*product(tagged.texts, TAGS), (None, None)]
    word_rows = np.arange(tagged.counts.size).reshape(-1, len(TAGS))
    category_names = list(CATEGORIES)
    structures = []
    for category_id, *rows in tagged.extract_structures(word_rows, category_names).tolist():
        category = category_names[category_id]
        slot_count = len(CATEGORIES[category].slots)
        words, tags = zip(*(tagged_words[row] for row in rows[:slot_count]), strict=True)
        structures.append(Structure(category, words, tags))
    return structures
