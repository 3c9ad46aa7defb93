"""Turns a query, as a user writes it, into a tree of words and roles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from worel.corpus.sentence import Sentence
from worel.corpus.unparsed import UNPARSED_ROLE
from worel.parser.parser import Parser
from worel.parser.tokenizer import Tokenizer
from worel.relations import get_equivalent_labels, is_function_relation, strip_subtype
from worel.skipgram.queries.lexicon import Lexicon
from worel.skipgram.queries.role_finder import Arc, RoleFinder
from worel.skipgram.roles import NO_ROLES, RoleVectors
from worel.vectors.word_lookup import WordLookup

Query: TypeAlias = str | Sequence[str]
"""A text, a list of tokens, or a `Sentence` with its own tree."""

GAP = "?"
MAX_QUERY_WORDS = 1000
MAX_QUERY_CHARACTERS = 100 * MAX_QUERY_WORDS

# For a corpus that another tokenizer has split at hyphens and before English clitics.
_WORD_PART = re.compile(r"\w+?(?=n't\b)|n't\b|'\w{1,2}\b|\w+|\S")


class PhraseTree(NamedTuple):
    """A query's content words in their natural order, their rows (-1 if unknown), and the arcs between them."""

    words: list[str]
    rows: list[int]
    arcs: list[Arc]

    @property
    def root(self) -> int:
        """The index of the last word that depends on no other."""
        return max(set(range(len(self.words))) - {arc.dependent for arc in self.arcs})


@dataclass(eq=False)
class QueryReader:
    """Reads queries for one vocabulary.

    Attributes:
        lookup: Maps words to rows.
        roles: The model's roles.
        lexicon: Finds the roles of a query that does not give them.
        has_usage: `Objective.usage`. Without it, `parser` finds the roles, and function words are retained.
        parser: The model's parser.
        field: The model's `field`.
    """

    lookup: WordLookup
    roles: RoleVectors
    lexicon: Lexicon
    has_usage: bool
    parser: Parser | None
    field: str | None
    _role_finder: RoleFinder | None = None

    def read(self, query: Query, role: str | None, head: int | None) -> PhraseTree:
        """Return the tree of `query`. With a `role`, it must have two words.

        Raises:
            KeyError: The role is unknown.
            ValueError: The query is empty or malformed.
        """
        words = self.tokenize(query)
        rows = [self.lookup.find_row(word) for word in words]
        if role is not None:
            head = self.roles.resolve_head(words, role, head)
            return PhraseTree(words, rows, [Arc(self.roles.index[role], head, 1 - head)])
        if head is not None:
            raise ValueError(f"head={head!r} needs a role, such as role='compound'")
        if len(words) == 1:
            return PhraseTree(words, rows, [])
        if isinstance(query, Sentence) and query.roles[0] != UNPARSED_ROLE:
            return self._convert_sentence(query, words, rows)
        is_symbol = [not any(map(str.isalnum, word)) for word in words]
        if len(self.lexicon.statistics.keys):
            return _select_words(words, rows, *self._get_role_finder().find_arcs(rows, is_symbol))
        if self.has_usage or not self.roles:
            indices = [index for index in range(len(words)) if not is_symbol[index] or all(is_symbol)]
            return _select_words(words, rows, indices, [])
        if self.parser is None:
            raise ValueError(
                "a model with Objective(usage=False) has no statistics to find a role with: pass one, such as "
                "role='compound', or for English set model.parser = \"en\""
            )
        return self._convert_sentence(self.parser.parse_tokens(words), words, rows)

    def read_slot(self, query: Query, role: str | None, head: int | None) -> tuple[str, int, bool]:
        """Read a word and a `GAP`, and return the word, the role's row, and whether the word is the head."""
        tokens = query.replace(GAP, f" {GAP} ").split() if isinstance(query, str) else list(query)
        if len(tokens) != 2 or tokens.count(GAP) != 1:
            raise ValueError(
                f'expected a word and a "?" in their natural order, such as ["eat", "?"], not {query!r:.80}'
            )
        index = 1 - tokens.index(GAP)
        (word, *others) = self.tokenize(tokens[index]) if isinstance(query, str) else [tokens[index]]
        word = tokens[index] if others else word
        if role is not None:
            return word, self.roles.get_row(role), self.roles.resolve_head(tokens, role, head) == index
        if head is not None:
            raise ValueError(f"head={head!r} needs a role, such as role='obj'")
        role_row, head = self._get_role_finder().find_slot_role(self.lookup.find_row(word), index)
        return word, role_row, head == index

    def tokenize(self, query: Query) -> list[str]:
        """Return the words of `query`. A string is split so that as many as possible are keys of the vocabulary."""
        if isinstance(query, str):
            words = self._split_text(query)
        elif isinstance(query, Sentence) and self.field == "lemma" and query.lemmas:
            words = [word if lemma in ("", "_") else lemma for word, lemma in zip(query, query.lemmas, strict=True)]
        elif hasattr(query, "__len__") and not isinstance(query, bytes):
            words = list(query)
        else:
            raise TypeError(f"a phrase is a string or a list of strings, not {query!r:.80}")
        if not 0 < len(words) <= MAX_QUERY_WORDS:
            remedy = ": for a longer text, use encode" if words else ""
            raise ValueError(f"a phrase has 1 to {MAX_QUERY_WORDS:,} words, not {len(words):,}{remedy}")
        return words

    def check_statistics(self, query_name: str) -> None:
        """Raise a `ValueError` with the cause if there are no phrase statistics."""
        if not self.roles:
            raise ValueError(f"{query_name} needs roles, which the model lacks since {NO_ROLES}")
        if not len(self.lexicon.statistics.keys):
            cause = "no finished training run has seen a phrase 3 times"
            if not self.has_usage:
                cause = "it has Objective(usage=False), as WoRel.paper does. Train a default WoRel"
            raise ValueError(f"{query_name} needs phrase statistics, which the model lacks since {cause}")

    def _get_role_finder(self) -> RoleFinder:
        if self._role_finder is None:
            self._role_finder = RoleFinder(self.lexicon, self.roles.sides)
        return self._role_finder

    def _split_text(self, text: str) -> list[str]:
        if len(text) > MAX_QUERY_CHARACTERS:
            raise ValueError(
                f"a phrase has at most {MAX_QUERY_CHARACTERS:,} characters, not {len(text):,}: "
                "for a longer text, use encode"
            )
        if self.parser is not None and self.field == "lemma":
            return [lemma for sentence in self.parser.parse(text) for lemma in sentence.lemmas or sentence]
        if self.lookup.find_row(text) >= 0:  # a key may contain a space
            return [text]
        return [word for chunk in text.split() for word in self._split_chunk(chunk)]

    def _split_chunk(self, chunk: str) -> list[str]:
        if self._are_known([chunk]):
            return [chunk]
        sentences = Tokenizer().tokenize(chunk) if self.parser is None else self.parser.parse(chunk)
        tokens = [token for sentence in sentences for token in sentence]
        if self._are_known(tokens):
            return tokens
        parts = _WORD_PART.findall(chunk.replace("’", "'"))
        return parts if self._are_known(parts) else tokens

    def _are_known(self, words: list[str]) -> bool:
        return all(self.lookup.find_row(word) >= 0 for word in words)

    def _convert_sentence(self, sentence: Sentence, words: list[str], rows: list[int]) -> PhraseTree:
        """A role that the model lacks gives no arc."""
        arcs, indices = [], []
        for index, (head, label) in enumerate(zip(sentence.heads, sentence.roles, strict=True)):
            if not 0 <= head <= len(words):
                raise ValueError(f"word {index + 1} has the head {head}, but the phrase has {len(words)} words")
            if head and self.has_usage and is_function_relation(label):
                continue
            indices.append(index)
            labels = (label, *get_equivalent_labels(label), strip_subtype(label))
            role = next((self.roles.index[name] for name in labels if name in self.roles), None)
            if head and role is not None:
                arcs.append(Arc(role, head - 1, index))
        if 0 not in sentence.heads:
            raise ValueError(f"the heads {sentence.heads!r:.80} have no root, which is 0")
        return _select_words(words, rows, indices, arcs)


def _select_words(words: list[str], rows: list[int], indices: list[int], arcs: list[Arc]) -> PhraseTree:
    new_indices = {index: new_index for new_index, index in enumerate(indices)}
    arcs = [Arc(arc.role, new_indices[arc.head], new_indices[arc.dependent]) for arc in arcs if arc.head in new_indices]
    return PhraseTree([words[index] for index in indices], [rows[index] for index in indices], arcs)
