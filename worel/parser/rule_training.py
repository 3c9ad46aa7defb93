"""Learns the edits that give lemmas and the words of multiword tokens.

A rule is stored only where it changes what the more general rules predict, which keeps the tables small.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from worel.parser._rules import APPENDED_BYTE_LIMIT, FORM_BYTE_LIMIT, LEVEL_COUNT, LemmaCasing, compute_rule_keys
from worel.parser._words import compute_word_features, fold_text

Edit = tuple[int, str]  # the number of characters to remove from the end, and the text to append
Value = TypeVar("Value")

NO_EDIT: Edit = (0, "")
WORD_LEVEL = LEVEL_COUNT - 1
MIN_SUFFIX_WORDS = 2  # distinct words that must support a suffix rule


class Example(NamedTuple):
    """A form, the context (a tag) in which it occurs, what it becomes, and the weight of that observation."""

    form: str
    context: int
    target: str
    weight: int


class EditRules(NamedTuple):
    """The arguments of an `EditTable`."""

    keys: np.ndarray
    values: np.ndarray
    edits: list[Edit]


def learn_edits(examples: Sequence[Example]) -> EditRules:
    """Learn suffix rules by a vote of distinct words, and then exceptions for single words by weight."""
    word_votes: dict[int, Counter[Edit]] = defaultdict(Counter)
    word_keys: dict[int, list[int]] = {}
    for example, keys in zip(examples, _compute_keys(examples, is_casing=False), strict=True):
        word_votes[keys[WORD_LEVEL]][find_edit(example.form, example.target)] += example.weight
        word_keys[keys[WORD_LEVEL]] = keys
    targets = [_get_majority(votes) for votes in word_votes.values()]
    predictions = [NO_EDIT] * len(targets)
    rules: dict[int, Edit] = {}
    for level in range(LEVEL_COUNT):
        members: dict[int, list[int]] = defaultdict(list)
        for index, keys in enumerate(word_keys.values()):
            members[keys[level]].append(index)
        for key, indexes in members.items():
            if level == WORD_LEVEL:
                edit = targets[indexes[0]]
            else:
                edit = _choose_suffix_edit([targets[index] for index in indexes], predictions[indexes[0]], level)
            if edit != predictions[indexes[0]]:
                rules[key] = edit
                for index in indexes:
                    predictions[index] = edit
    edit_ids = {edit: index for index, edit in enumerate(dict.fromkeys(rules.values()))}
    return EditRules(*_convert_to_arrays({key: edit_ids[edit] for key, edit in rules.items()}), list(edit_ids))


def _choose_suffix_edit(targets: list[Edit], inherited: Edit, suffix_length: int) -> Edit:
    if len(targets) < MIN_SUFFIX_WORDS:
        return inherited
    votes = Counter(targets)
    # An edit may remove only characters that its key has matched.
    edit = max(votes, key=lambda edit: votes[edit] if edit[0] <= suffix_length else 0)
    if edit[0] <= suffix_length and votes[edit] >= MIN_SUFFIX_WORDS and votes[edit] > votes[inherited]:
        return edit
    return inherited


def find_edit(form: str, target: str) -> Edit:
    """Return the edit that turns `form` into `target`, ignoring case, or NO_EDIT if no rule can hold it."""
    form, target = fold_text(form), fold_text(target)
    if form == target:
        return NO_EDIT
    prefix_length = len(os.path.commonprefix([form, target]))  # noqa: RUF071 (these are not paths)
    removed, appended = form[prefix_length:], target[prefix_length:]
    is_too_long = len(form.encode()) > FORM_BYTE_LIMIT or len(appended.encode()) > APPENDED_BYTE_LIMIT
    # Keys do not distinguish digits, so an edit of one number would corrupt others.
    if is_too_long or any(map(str.isdecimal, removed + appended)) or not appended.isprintable():
        return NO_EDIT
    return len(removed), appended


def learn_casings(examples: Sequence[Example]) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys (int64) and LemmaCasings (int32) for each tag and casing of a form, and for exceptions."""
    general_votes: dict[int, Counter[int]] = defaultdict(Counter)
    word_votes: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
    for example, keys in zip(examples, _compute_keys(examples, is_casing=True), strict=True):
        casing = _find_casing(example.form, example.target)
        general_votes[keys[0]][casing] += 1
        word_votes[keys[0], keys[WORD_LEVEL]][casing] += example.weight
    rules = {key: _get_majority(votes) for key, votes in general_votes.items()}
    for (general_key, key), votes in word_votes.items():
        if (majority := _get_majority(votes)) != rules[general_key]:
            rules[key] = majority
    return _convert_to_arrays(rules)


def _find_casing(form: str, lemma: str) -> int:
    if lemma[:2] == form[:2] and form[1:].lower() == form[1:] and fold_text(form[:1]) == form[:1]:
        return LemmaCasing.KEEP if fold_text(form) == form else LemmaCasing.TO_LOWER
    if lemma == fold_text(lemma):
        return LemmaCasing.TO_LOWER if fold_text(form) != form else LemmaCasing.KEEP
    if lemma == lemma.capitalize() and form != form.capitalize():
        return LemmaCasing.CAPITALIZE
    return LemmaCasing.KEEP


def _compute_keys(examples: Sequence[Example], is_casing: bool) -> Iterable[list[int]]:
    features = compute_word_features([example.form for example in examples])
    contexts = np.array([example.context for example in examples], np.int32)
    return compute_rule_keys(features, contexts, is_casing).tolist()


def _get_majority(votes: Counter[Value]) -> Value:
    return max(votes, key=votes.__getitem__)


def _convert_to_arrays(rules: Mapping[int, int]) -> tuple[np.ndarray, np.ndarray]:
    return np.array(list(rules), np.int64), np.array(list(rules.values()), np.int32)
