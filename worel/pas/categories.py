"""Predicate-argument structures and their categories."""

from collections.abc import Sequence
from typing import NamedTuple

TAGS = ("NOUN", "VERB", "ADJ", "ADP")
SLOT_COUNT = 3


class Category(NamedTuple):
    """A type of structure: its slots in English word order, and the default tag of each slot."""

    slots: tuple[str, ...]
    tags: tuple[str, ...]
    requirement: str  # the tree pattern that yields it, for error messages


CATEGORIES = {
    "adj_arg1": Category(("predicate", "arg1"), ("ADJ", "NOUN"), "an ADJ that is the amod of a NOUN"),
    "noun_arg1": Category(("predicate", "arg1"), ("NOUN", "NOUN"), "a NOUN that is the compound of a NOUN"),
    "verb_arg12": Category(("arg1", "predicate", "arg2"), ("NOUN", "VERB", "NOUN"), "a VERB with an obj or dobj"),
    "prep_arg12": Category(
        ("arg1", "predicate", "arg2"), ("VERB", "ADP", "NOUN"), "an obl or nmod whose case is an ADP"
    ),
    "verb_arg1": Category(("arg1", "predicate"), ("NOUN", "VERB"), "a VERB with an nsubj and no object"),
    "coord_arg12": Category(("arg1", "arg2"), ("NOUN", "NOUN"), "a conj of a word with the same tag"),
}
CATEGORY_IDS = {name: category_id for category_id, name in enumerate(CATEGORIES)}


class Structure(NamedTuple):
    """A predicate and its arguments, such as `Structure("verb_arg12", ("rain", "cause", "accident"))`.

    Attributes:
        category: The name of the category.
        words: One word per slot, in English word order, with None for a missing subject.
        tags: One tag per slot, or None for the category's defaults. They are needed only where a slot allows
            several tags: the first word of a `prep_arg12` is a verb by default.
    """

    category: str
    words: Sequence[str | None]
    tags: Sequence[str | None] | None = None


def fill_slots(words: Sequence[str | None], category: str) -> list[str | None]:
    """Return one item per slot of `category`. Two words for a `verb_arg12` are the verb and its object.

    Raises:
        KeyError: If `category` is unknown.
        TypeError: If `words` is not a sequence of strings and None.
        ValueError: If the number of words differs from the number of slots.
    """
    if category not in CATEGORIES:
        raise KeyError(f"there is no category {category!r}; the categories are {', '.join(CATEGORIES)}")
    if isinstance(words, str) or not all(word is None or isinstance(word, str) for word in words):
        raise TypeError(f"words must be a list of strings, such as ['heavy', 'rain'], not {words!r}")
    slots = CATEGORIES[category].slots
    if category == "verb_arg12" and len(words) == 2:
        return [None, *words]
    if len(words) != len(slots):
        raise ValueError(f"{category} takes {len(slots)} words ({', '.join(slots)}), not {list(words)!r}")
    return list(words)
