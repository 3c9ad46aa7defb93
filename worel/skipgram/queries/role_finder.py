"""Joins the words of a short phrase into a tree, by how the corpus uses them.

A parser needs a sentence around the words: by themselves, "drink water" and "prices rise" look like compounds.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from worel.relations import invert_table, look_up_label
from worel.skipgram.phrase_counts import join_keys, split_keys
from worel.skipgram.queries.lexicon import Lexicon
from worel.skipgram.word_classes import WordClass
from worel.vectors.search import select_top_k

MAX_ROLES = 24  # the most frequent
CLASS_PRIOR_COUNT = 5  # a word is treated as if it had this many more tokens, with its class's rates
MISMATCH_FACTOR = 0.01  # on a role whose usual marker is not the one between the words
MIN_COLLOCATE_FRACTION = 0.005  # a function word is retained if it forms a phrase with this much of the word before it
MODIFIER_PRIORITY = 10  # a noun takes its modifiers before it is attached, after which it can take no more
IGNORED_CLASSES = [WordClass.PRONOUN, WordClass.ADPOSITION, WordClass.FUNCTION]


class Marker(IntEnum):
    """What stands between two content words."""

    NONE = 0
    FUNCTION_WORD = 1
    ADPOSITION = 2


_MARKERS_BY_LABEL = invert_table(
    {
        (Marker.NONE,): ("amod", "compound", "flat", "nummod"),
        (Marker.FUNCTION_WORD,): ("conj", "appos", "xcomp", "ccomp", "advcl", "acl", "nsubj:pass", "nmod:poss"),
        (Marker.ADPOSITION,): ("nmod", "obl"),
        (): ("dep", "parataxis"),
    }
)


class Arc(NamedTuple):
    """A role's row, and the indices of its two words in the phrase."""

    role: int
    head: int
    dependent: int


@dataclass
class _Subtree:
    index: int  # of its head in the phrase
    marker: Marker  # before its first word


class RoleFinder:
    """Scores each role and head for two words: the phrase's count, plus the count that chance would give it.

    Args:
        lexicon: Its statistics must have phrases.
        sides: `RoleVectors.sides`.
    """

    def __init__(self, lexicon: Lexicon, sides: np.ndarray) -> None:
        self._lexicon, statistics = lexicon, lexicon.statistics
        roles, heads, dependents = split_keys(statistics.keys)
        role_totals = np.bincount(roles, statistics.counts)
        self._roles = select_top_k(role_totals, min(MAX_ROLES, int(np.count_nonzero(role_totals))))
        self._role_totals = role_totals[self._roles]

        # Only the lemmas of the phrases get a row of totals. Row 0 is for all others, and for unknown words at -1.
        lemmas = np.flatnonzero(np.bincount(np.append(heads, dependents)))
        self._total_rows = np.zeros(len(lexicon.keys) + 1, np.int32)
        self._total_rows[lemmas] = np.arange(1, len(lemmas) + 1)
        columns = np.full(len(role_totals), len(self._roles))  # the last column takes the other roles
        columns[self._roles] = np.arange(len(self._roles))
        shape = len(lemmas) + 1, len(self._roles) + 1
        totals = [
            np.bincount(self._total_rows[rows] * shape[1] + columns[roles], statistics.counts, shape[0] * shape[1])
            for rows in (heads, dependents)
        ]
        # Shape (lemmas, 2, roles): how often a lemma is a role's head, and its dependent.
        self._totals = np.stack([table.reshape(shape)[:, :-1] for table in totals], axis=1, dtype=np.float32)
        class_totals = lexicon.lemma_classes[lemmas].T @ self._totals[1:].reshape(len(lemmas), -1)
        self._class_priors = CLASS_PRIOR_COUNT * class_totals / lexicon.class_counts.sum(axis=0).clip(1)[:, None]
        self._default_prior = CLASS_PRIOR_COUNT * self._role_totals / lexicon.token_count

        side_counts = sides[self._roles].T + 1e-3
        default_markers = (Marker.NONE, Marker.FUNCTION_WORD)
        markers = [look_up_label(_MARKERS_BY_LABEL, lexicon.role_names[row], default_markers) for row in self._roles]
        factors = np.array([[1 if marker in usual else MISMATCH_FACTOR for usual in markers] for marker in Marker])
        self._modifier_roles = {
            row for row, usual in zip(self._roles.tolist(), markers, strict=True) if usual == (Marker.NONE,)
        }
        # Shape (markers, 2, roles): the factor for the head coming first, and last.
        self._factors = factors[:, None] * side_counts / side_counts.sum(axis=0)

    def find_arcs(self, rows: list[int], is_symbol: list[bool]) -> tuple[list[int], list[Arc]]:
        """Return the indices of the content words among `rows`, and the arcs of a tree over them.

        The two adjacent subtrees whose heads are associated most strongly are joined first. If no word is a content
        word, all indices are returned, with no arcs.
        """
        subtrees = self._select_content_words(rows, is_symbol)
        if not subtrees:
            return list(range(len(rows))), []
        indices, arcs = [subtree.index for subtree in subtrees], []

        def score_gap(gap: int) -> tuple[float, Arc]:
            return self._score_pair(rows, subtrees[gap], subtrees[gap + 1])

        candidates = [score_gap(gap) for gap in range(len(subtrees) - 1)]
        while candidates:
            gap = candidates.index(max(candidates))
            _, arc = candidates.pop(gap)
            arcs.append(arc)
            subtrees[gap : gap + 2] = [_Subtree(arc.head, subtrees[gap].marker)]
            for neighbour in (gap - 1, gap):
                if 0 <= neighbour < len(candidates):
                    candidates[neighbour] = score_gap(neighbour)
        return indices, arcs

    def find_slot_role(self, row: int, index: int) -> tuple[int, int]:
        """Return the likeliest role and head index for a pair of adjacent words, of which word `index` is `row`."""
        totals = self._get_totals(row)
        return self._select_best(self._factors[Marker.NONE] * (totals if index == 0 else totals[::-1]))[1:]

    def _select_content_words(self, rows: list[int], is_symbol: list[bool]) -> list[_Subtree]:
        subtrees: list[_Subtree] = []
        marker = Marker.NONE
        for index, row in enumerate(rows):
            if is_symbol[index]:
                continue
            classes = self._lexicon.word_classes[row].tolist() if row >= 0 else [0] * len(WordClass)
            is_content_word = sum(classes[word_class] for word_class in IGNORED_CLASSES) <= 0.5
            if not is_content_word and subtrees and subtrees[-1].index == index - 1 and rows[index - 1] >= 0:
                # As in "give up" and "human being".
                previous_count = self._lexicon.lemma_counts[self._lexicon.get_lemma(rows[index - 1])]
                pair_counts = self._count_pair(rows[index - 1], row) * self._factors[Marker.NONE]
                is_content_word = pair_counts.max() >= MIN_COLLOCATE_FRACTION * previous_count
            if is_content_word:
                subtrees.append(_Subtree(index, marker))
                marker = Marker.NONE
            elif classes[WordClass.ADPOSITION] > 0.3:  # "to" is more often a particle
                marker = Marker.ADPOSITION
            else:
                marker = max(marker, Marker.FUNCTION_WORD)
        return subtrees

    def _score_pair(self, rows: list[int], left: _Subtree, right: _Subtree) -> tuple[float, Arc]:
        """Return the likeliest arc between two subtrees, after its count relative to those of its words."""
        lexicon, left_row, right_row = self._lexicon, rows[left.index], rows[right.index]
        scores = self._get_totals(left_row) * self._get_totals(right_row)[::-1] / self._role_totals
        if min(left_row, right_row) >= 0:
            scores += self._count_pair(left_row, right_row)
        score, role, head = self._select_best(scores * self._factors[right.marker])
        if role in self._modifier_roles:
            score *= MODIFIER_PRIORITY
        for row in (left_row, right_row):
            score /= CLASS_PRIOR_COUNT + (lexicon.lemma_counts.item(lexicon.get_lemma(row)) if row >= 0 else 0)
        return score, Arc(role, left.index, right.index) if head == 0 else Arc(role, right.index, left.index)

    def _count_pair(self, left_row: int, right_row: int) -> np.ndarray:
        """Return the count of each role with the left word as the head, and with the right: shape (2, roles)."""
        statistics, lemmas = self._lexicon.statistics, self._lexicon.lemmas[[[left_row], [right_row]]]
        keys = join_keys(self._roles, lemmas, lemmas[::-1])
        phrases = np.minimum(statistics.keys.searchsorted(keys), len(statistics.keys) - 1)
        return np.where(statistics.keys[phrases] == keys, statistics.counts[phrases], 0)

    def _select_best(self, scores: np.ndarray) -> tuple[float, int, int]:
        """Return the highest of `scores`, of shape (2, roles), with its role's row and its head index."""
        head, column = divmod(int(scores.argmax()), len(self._roles))
        return scores.item(head, column), self._roles.item(column), head

    def _get_totals(self, row: int) -> np.ndarray:
        """Return a word's smoothed counts as each role's head and dependent: shape (2, roles)."""
        prior = self._default_prior
        if row >= 0 and (classes := self._lexicon.word_classes[row]).any():
            prior = (classes @ self._class_priors).reshape(2, -1)
        return np.asarray(self._totals[self._total_rows[self._lexicon.get_lemma(row)]] + prior)
