"""Recovers the written tokens of a treebank sentence: their multiword tokens and the spaces between them."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from worel.parser.language import is_unspaced

APOSTROPHES = "'’"
_CLOSERS = frozenset(".,;:!?%)]}…،؛؟।")
_OPENERS = frozenset("([{$£#¿¡„")
_JOINERS = frozenset(("-", "/", "—", "--"))


class Token(NamedTuple):
    """A token as it is written, and its syntactic words."""

    form: str
    words: tuple[str, ...]
    has_space_after: bool


def create_tokens(forms: Sequence[str], words: Sequence[tuple[str, ...]], spaces: Sequence[bool]) -> list[Token]:
    """Merge tokens that only a multiword rule can separate, such as "do" and "n't", into multiword tokens."""
    if is_unspaced("".join(forms)):
        return []
    tokens: list[Token] = []
    for token in map(Token, forms, words, spaces):
        if tokens and not tokens[-1].has_space_after and _is_inside_word(tokens[-1].form, token.form):
            previous = tokens.pop()
            token = Token(previous.form + token.form, previous.words + token.words, token.has_space_after)
        tokens.append(token)
    return tokens


def _is_inside_word(left: str, right: str) -> bool:
    return left[-1:].isalpha() and right.lstrip(APOSTROPHES)[:1].isalpha()


def find_spaces(forms: Sequence[str], text: str) -> list[bool] | None:
    """Return whether a space follows each form in `text`, or None if the forms do not spell `text`."""
    spaces = []
    for form in forms:
        if not text.startswith(form):
            return None
        rest = text[len(form) :]
        text = rest.lstrip()
        spaces.append(len(text) < len(rest) or not text)
    return spaces


def guess_spaces(forms: Sequence[str]) -> list[bool]:
    """Return whether a space follows each form by common typographic conventions."""
    spaces = [True] * len(forms)
    is_in_quotes = False
    for index, form in enumerate(forms):
        if form.isalnum() or not form:
            continue
        if form == '"':
            is_in_quotes = not is_in_quotes
            is_opener, is_closer = is_in_quotes, not is_in_quotes
        else:
            category = unicodedata.category(form[0])
            is_clitic = len(form) <= 3 and (form[0] in APOSTROPHES or form[1:] in ("'t", "’t"))
            is_elision = len(form) > 1 and form[-1] in APOSTROPHES
            is_opener = form in _OPENERS or form in _JOINERS or category == "Pi" or is_elision
            is_closer = _CLOSERS.issuperset(form) or form in _JOINERS or category == "Pf" or is_clitic
        if is_opener and index + 1 < len(forms):
            spaces[index] = False
        if is_closer and index > 0:
            spaces[index - 1] = False
    return spaces
