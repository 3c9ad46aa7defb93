"""Encodes explicit structures, such as another parser's, as a sentence, so that they are read and stored like trees."""

from collections import Counter
from collections.abc import Iterable

from worel.corpus.sentence import Sentence
from worel.pas.categories import CATEGORIES, SLOT_COUNT, TAGS, Structure, fill_slots

_SLOT_ROLES = {category: [f"pas:{category}:{slot}" for slot in range(SLOT_COUNT)] for category in CATEGORIES}
EXPLICIT_ROLES = [role for roles in _SLOT_ROLES.values() for role in roles]


def sentence_from_structures(structures: Iterable[Structure]) -> Sentence:
    """Encode the structures of one sentence, so that `PasModel` trains on exactly these.

    Structures that contain the same word share its token, which links "heavy rain" to "rain cause accident".

    Args:
        structures: `Structure` objects, or tuples of their fields.

    Returns:
        A sentence with one token per word, followed by one untagged token per slot, whose head is the slot's word.

    Raises:
        KeyError: If a category is unknown.
        TypeError: If an item is not a structure.
        ValueError: If a structure has the wrong number of words, a blank word or an unknown tag.
    """
    token_ids: dict[tuple[str, str, int], int] = {}  # 1-based, by (word, tag, occurrence within its structure)
    slot_heads, slot_roles = [], []
    for structure in structures:
        category, slots = _parse_structure(structure)
        occurrences: Counter[tuple[str, str]] = Counter()  # distinguishes the two nouns of "people kill people"
        heads = [0] * SLOT_COUNT
        for slot, tagged_word in slots.items():
            heads[slot] = token_ids.setdefault((*tagged_word, occurrences[tagged_word]), len(token_ids) + 1)
            occurrences[tagged_word] += 1
        slot_heads += heads
        slot_roles += _SLOT_ROLES[category]
    placeholders = ["_"] * len(slot_heads)
    return Sentence(
        [word for word, _, _ in token_ids] + placeholders,
        [0] * len(token_ids) + slot_heads,
        ["root"] * len(token_ids) + slot_roles,
        [tag for _, tag, _ in token_ids] + placeholders,
    )


def _parse_structure(structure: Structure) -> tuple[str, dict[int, tuple[str, str]]]:
    """Validate `structure`, and return its category and the (word, tag) of each filled slot."""
    if not isinstance(structure, tuple | list):
        raise TypeError(f"expected a list of worel.Structure, but it contains {structure!r}")
    category, explicit_words, explicit_tags = Structure(*structure)
    words = fill_slots(explicit_words, category)
    tags = CATEGORIES[category].tags if explicit_tags is None else fill_slots(explicit_tags, category)
    slots = {slot: (word, str(tags[slot])) for slot, word in enumerate(words) if word is not None}
    if len(slots) < 2 or not all(word.strip() and tag in TAGS for word, tag in slots.values()):
        raise ValueError(f"{structure!r} needs two words or more, each with one of the tags {TAGS}")
    return category, slots
