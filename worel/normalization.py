"""Unicode normalization: the one definition of "the same word", for corpora, queries and evaluation sets."""

import re
import unicodedata
from collections.abc import Iterable

# The soft hyphen, zero-width spaces, the byte-order mark, bidirectional controls and invisible operators.
_INVISIBLE = "\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff"
# Latin, Armenian, Hebrew and Arabic ligatures and positional forms. U+FDFA to U+FDFD are symbols for whole phrases.
_PRESENTATION_FORMS = "\ufb00-\ufdf9\ufe70-\ufefc"
_ARABIC = "\u0600-\u06ff\u0750-\u077f\u0870-\u08ff"
# The cursive and Brahmic scripts, in which U+200C (non-joiner) and U+200D (joiner) are part of the spelling.
_JOINING_SCRIPTS = (
    "\u0600-\u0dff\u0f00-\u109f\u1780-\u18af\u1900-\u1cff\u2d30-\u2d7f\ua800-\uabff"
    "\U00010a00-\U00011fff\U0001e900-\U0001e95f"
)
_EMOJI = "\u2190-\u2bff\ufe0f\U0001f000-\U0001faff"
# Thai, Lao, Myanmar and Khmer, in which a zero-width space separates words.
_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"

# Common letters and punctuation, which no rule changes or combines. A word of only these takes the fast path.
_STABLE_WORD = re.compile(
    "[\x00-\xac\xae-\u012f\u0131-\u02ff\u0388-\u03ce\u0400-\u0482\u048a-\u052f\u05d0-\u05ea\u0621-\u064a"
    "\u1e00-\u1eff\u2010-\u2027\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3]*"
)
_SPECIAL_CHARACTER = re.compile(f"[{_INVISIBLE}{_PRESENTATION_FORMS}\u200c\u200d]")
_INVISIBLE_CHARACTER = re.compile(f"[{_INVISIBLE}]")
_PRESENTATION_FORM = re.compile(f"[{_PRESENTATION_FORMS}]")
_REPEATED_JOINER = re.compile("([\u200c\u200d])\\1+")
_REDUNDANT_JOINER = re.compile(
    f"(?<![{_JOINING_SCRIPTS}{_EMOJI}\u200c\u200d])[\u200c\u200d]+"
    f"|(?<=[{_EMOJI}])\u200c"
    f"|(?<=[{_ARABIC}])\u200c(?![{_ARABIC}\u200d])"
)
_WORD_SEPARATOR = re.compile(f"(?<=[{_UNSPACED_SCRIPTS}])\u200b+(?=[{_UNSPACED_SCRIPTS}])")
_DOTTED_I = re.compile("i\u0307+")


def normalize_word(word: str, lowercase: bool = False) -> str:
    """Return the canonical spelling of `word`. The function is idempotent.

    It applies NFC, removes invisible characters (except the joiners that a script or an emoji needs), and replaces
    ligatures and Arabic presentation forms by their letters.

    Args:
        word: A word form or a lemma.
        lowercase: Whether to lower-case the word too. The Turkish `İ` becomes `i`.

    Returns:
        The normalized word, which is empty if `word` has only invisible characters.
    """
    if word.isascii() or _STABLE_WORD.fullmatch(word):
        return word.lower() if lowercase else word
    # One step can enable another, as when a removed joiner stood between a letter and its accent.
    while (normalized := _apply_rules(word, lowercase)) != word:
        word = normalized
    return word


def normalize_words(words: Iterable[str], lowercase: bool = False) -> list[str]:
    """Return `normalize_word(word, lowercase)` for each of `words`, with no function call for an ASCII word."""
    if lowercase:
        return [word.lower() if word.isascii() else normalize_word(word, True) for word in words]
    return [word if word.isascii() else normalize_word(word) for word in words]


def normalize_text(text: str) -> str:
    """Normalize running text before it is tokenized, by the rules of `normalize_word`. Case is preserved.

    A zero-width space between Thai, Lao, Myanmar or Khmer letters marks a word boundary, so it becomes a space.
    """
    if "\u200b" in text:
        text = _WORD_SEPARATOR.sub(" ", text)
    return normalize_word(text)


def _apply_rules(word: str, lowercase: bool) -> str:
    if _SPECIAL_CHARACTER.search(word):
        word = _INVISIBLE_CHARACTER.sub("", word)
        word = _PRESENTATION_FORM.sub(_expand_presentation_form, word)
        word = _REPEATED_JOINER.sub(r"\1", unicodedata.normalize("NFC", word))
        word = _REDUNDANT_JOINER.sub("", word)
    word = unicodedata.normalize("NFC", word)
    if lowercase:
        word = word.lower()
        if "\u0307" in word:  # str.lower maps İ to i and a combining dot
            word = _DOTTED_I.sub("i", word)
    return word


def _expand_presentation_form(match: re.Match[str]) -> str:
    # The isolated form of an Arabic vowel sign decomposes to a space and the sign.
    return unicodedata.normalize("NFKC", match[0]).lstrip(" ")
