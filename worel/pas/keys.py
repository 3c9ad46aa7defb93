"""Keys of `wv` for words with several parts of speech: "rain" for the most frequent, and "rain/VERB" for another."""

from collections.abc import Container

from worel.pas.categories import CATEGORIES, TAGS
from worel.vectors.word_lookup import WordLookup


def split_key(key: str) -> tuple[str, str]:
    """Return the word and the tag of a key such as "rain/VERB". A plain key's tag is empty."""
    word, _, tag = str(key).rpartition("/")
    return (word, tag) if word and tag in TAGS else (key, "")


def get_tagged_key(keys: Container[str], word: str, tag: str) -> str:
    """Return the key of `word` with this part of speech."""
    return f"{word}/{tag}" if f"{word}/{tag}" in keys else word


def normalize_key(lookup: WordLookup, key: str) -> str:
    """Normalize the word in `key`, but not its tag."""
    word, tag = split_key(key)
    if not tag or key in lookup.key_to_index:
        return lookup.normalize(key)
    return f"{lookup.normalize(word)}/{tag}"


def encode_slot(lookup: WordLookup, word: str, category: str, slot: int) -> str:
    """Return the key of `word` in this slot of a category."""
    plain_word, explicit_tag = split_key(normalize_key(lookup, word))
    if explicit_tag:
        return get_tagged_key(lookup.key_to_index, plain_word, explicit_tag)
    slot_tag = CATEGORIES[category].tags[slot]
    # In a slot that takes any part of speech, a word has its most frequent one.
    takes_any_tag = category == "coord_arg12" or (category == "prep_arg12" and slot_tag == "VERB")
    return plain_word if takes_any_tag else get_tagged_key(lookup.key_to_index, plain_word, slot_tag)


def decode_slot(lookup: WordLookup, key: str, key_tag: str, category: str, slot: int) -> str:
    """Return what `encode_slot` turns into `key`: the bare word if that is enough, or else the word with its tag."""
    word, explicit_tag = split_key(key)
    if encode_slot(lookup, str(word), category, slot) == key:
        return word
    return key if explicit_tag or not key_tag else f"{word}/{key_tag}"
