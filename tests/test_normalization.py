"""The rules that decide which spellings are the same word."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worel import normalization
from worel.normalization import normalize_text, normalize_word, normalize_words

INTERACTING_CHARACTERS = "aIi\u0130\u0301\u0307\u0323\u200b\u200c\u200d\xad\u0645\u064e\u094d\ufb01\ufe70\u2764\ufe0fΣ"


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("cafe\u0301", "caf\xe9"),
        ("\u1112\u1161\u11ab", "한"),
        ("govern\xadment", "government"),
        ("\u200b\u200bland", "land"),
        ("\ufeffThe", "The"),
        ("\u200fשלום\u200e", "שלום"),
        ("e\u200d\u0301", "\xe9"),
        ("Auf\u200clage", "Auflage"),
        ("o\ufb03ce", "office"),
        ("\ufeb3\ufefc\ufee1", "سلام"),
        ("\u0628\ufe76", "\u0628\u064e"),
        ("می\u200c\u200cروم", "می\u200cروم"),
        ("کتاب\u200c", "کتاب"),
        ("\u200b", ""),
    ],
)
def test_variant_spelling_is_normalized(word, expected):
    assert normalize_word(word) == expected


@pytest.mark.parametrize(
    "word", ["Dog", "می\u200cروم", "क्\u200dष", "ശന്\u200d", "👩\u200d🔬", "❤\ufe0f\u200d🔥", "x²", "½", "ﷺ", "10\xa0000"]
)
def test_meaningful_characters_are_preserved(word):
    assert normalize_word(word) == word


@pytest.mark.parametrize(
    ("word", "expected"),
    [("İstanbul", "istanbul"), ("I\u0307stanbul", "istanbul"), ("i\u0307stanbul", "istanbul"), ("ΟΔΟΣ", "οδος")],
)
def test_lowercase(word, expected):
    assert normalize_word(word, lowercase=True) == expected


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text(INTERACTING_CHARACTERS, max_size=8), st.booleans())
def test_normalization_is_idempotent_and_ignores_decomposition(word, lowercase):
    normalized = normalize_word(word, lowercase)
    assert normalize_word(normalized, lowercase) == normalized
    assert normalize_word(unicodedata.normalize("NFD", word), lowercase) == normalized
    assert normalize_words([word, "Dog"], lowercase) == [normalized, normalize_word("Dog", lowercase)]


@pytest.mark.parametrize("lowercase", [False, True])
def test_fast_path_agrees_with_the_rules(lowercase, monkeypatch):
    words = [f"a{chr(code_point)}" for code_point in range(0x80, 0x10000)]
    actual = normalize_words(words, lowercase)
    monkeypatch.setattr(normalization, "_STABLE_WORD", normalization.re.compile(""))
    assert actual == normalize_words(words, lowercase)


def test_normalize_text_preserves_case_and_word_boundaries():
    assert normalize_text("The mar\xadket of \u200bland.\nสวัสดี\u200bครับ") == "The market of land.\nสวัสดี ครับ"
