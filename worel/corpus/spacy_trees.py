"""Converts spaCy `Doc`s to `Sentence`s, and spaCy's English trees to Universal Dependencies v2.

spaCy's English pipelines follow ClearNLP: prepositions and copulas are heads, and conjuncts form a chain.
In UD, content words are heads and conjuncts attach to the first one. Within this module, heads are 0-based.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from worel.corpus.sentence import Sentence

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

_ROOT = -1

# Every ClearNLP label that UD v2 lacks. `_ClearNlpConverter._get_ud_role` refines some of them by context.
CLEARNLP_TO_UD_ROLE = {
    "acomp": "xcomp",
    "agent": "obl:agent",
    "attr": "xcomp",
    "auxpass": "aux:pass",
    "csubjpass": "csubj:pass",
    "dative": "iobj",
    "dobj": "obj",
    "intj": "discourse",
    "meta": "dep",
    "neg": "advmod",
    "npadvmod": "obl:npmod",
    "nsubjpass": "nsubj:pass",
    "oprd": "xcomp",
    "pcomp": "advcl",
    "pobj": "obl",
    "poss": "nmod:poss",
    "preconj": "cc:preconj",
    "predet": "det:predet",
    "prep": "obl",
    "prt": "compound:prt",
    "quantmod": "advmod",
    "relcl": "acl:relcl",
}
_CLEARNLP_ROLES = {
    *CLEARNLP_TO_UD_ROLE,
    *("ROOT", "root", "acl", "advcl", "advmod", "amod", "appos", "aux", "case", "cc", "ccomp", "compound", "conj"),
    *("csubj", "dep", "det", "expl", "mark", "nmod", "nsubj", "nummod", "parataxis", "punct", "xcomp"),
}
_UPOS_TO_PENN_TAGS = {
    "ADJ": "AFX JJ JJR JJS",
    "ADP": "IN RP",
    "ADV": "RB RBR RBS WRB",
    "AUX": "MD",
    "CCONJ": "CC",
    "DET": "DT PDT",
    "INTJ": "UH",
    "NOUN": "NN NNS",
    "NUM": "CD",
    "PART": "POS TO",
    "PRON": "EX PRP PRP$ WDT WP WP$",
    "PROPN": "NNP NNPS",
    "PUNCT": "'' `` , . : -LRB- -RRB- HYPH NFP",
    "SYM": "$ # SYM",
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "X": "ADD FW GW LS XX _SP",
}
_PENN_TAG_TO_UPOS = {tag: upos for upos, tags in _UPOS_TO_PENN_TAGS.items() for tag in tags.split()}
# Forms and not the lemma, since a pipeline need not have a lemmatizer.
_BE_FORMS = {"be", "am", "is", "are", "was", "were", "been", "being", "ai", "'s", "'re", "'m", "s", "re", "m"}
_LOCATIVE_ADVERBS = {"here", "there", "where"}
_NOMINAL_TAGS = {"NOUN", "PROPN", "PRON", "NUM", "SYM", "DET"}
_VERBAL_TAGS = {"VERB", "AUX"}


def sentences_of(parsed: Doc | Span) -> Iterator[Sentence]:
    """Yield the sentences of a parsed `Doc` or `Span`, with content words as heads.

    English trees in spaCy's own scheme are converted to UD; in all others, only ROOT is renamed to "root".
    Whitespace tokens are dropped. A word whose head lies outside a `Span` becomes a root.

    Args:
        parsed: The output of a spaCy pipeline that has a dependency parser.

    Raises:
        ValueError: `parsed` has no dependency parse, or its heads form a cycle.
    """
    return (sentence for sentence, _ in convert_sentences(parsed))


def convert_sentences(parsed: Doc | Span) -> Iterator[tuple[Sentence, list[Token]]]:
    """Yield each sentence of `sentences_of(parsed)` together with the spaCy token of each of its words."""
    language = parsed.vocab.lang
    for sentence_tokens in _split_sentences(parsed):
        tokens, heads = _remove_whitespace_tokens(sentence_tokens)
        if not tokens:
            continue
        words = [token.text for token in tokens]
        roles = [token.dep_ for token in tokens]
        tags = [token.pos_ for token in tokens]
        lemmas = [token.lemma_ for token in tokens]
        if not all(roles):
            raise ValueError(
                f"the spaCy Doc has no dependency parse at {' '.join(words[:8])[:80]!r}: create it with a "
                "pipeline whose parser is enabled, such as spacy.load('en_core_web_sm')"
            )
        if language == "en" or (not language and _has_english_annotation(tokens)):
            tags = [tag or _infer_upos(token) for tag, token in zip(tags, tokens, strict=True)]
            if _is_clearnlp_tree(words, heads, roles):
                heads, roles = _ClearNlpConverter(words, heads, roles, tags).convert_to_ud()
        sentence = Sentence(
            words,
            [head + 1 for head in heads],
            ["root" if head == _ROOT else role for head, role in zip(heads, roles, strict=True)],
            tags=[tag or "_" for tag in tags] if any(tags) else None,
            lemmas=[lemma or word for lemma, word in zip(lemmas, words, strict=True)] if any(lemmas) else None,
        )
        yield sentence, tokens


def _split_sentences(parsed: Doc | Span) -> Iterator[list[Token]]:
    # Span.sents extends beyond the Span, and Doc.sents raises spaCy's own error for an unparsed Doc.
    tokens: list[Token] = []
    for token in parsed:
        if tokens and token.is_sent_start:
            yield tokens
            tokens = []
        tokens.append(token)
    if tokens:
        yield tokens


def _remove_whitespace_tokens(tokens: list[Token]) -> tuple[list[Token], list[int]]:
    """Return the other tokens and their heads. The dependents of a whitespace token attach to its head."""
    start = tokens[0].i
    heads = [token.head.i - start for token in tokens]
    heads = [head if head != index and 0 <= head < len(heads) else _ROOT for index, head in enumerate(heads)]
    top_down_order = _sort_top_down(_build_children(heads))
    if len(top_down_order) < len(tokens):
        raise ValueError(f"the heads of the spaCy Doc form a cycle in the sentence at token {start}")
    # Token.is_space is always false in a Vocab that has no language.
    retained = [index for index, token in enumerate(tokens) if not token.text.isspace()]
    new_indices = {_ROOT: _ROOT} | {old_index: new_index for new_index, old_index in enumerate(retained)}
    for index in top_down_order:
        new_indices.setdefault(index, new_indices[heads[index]])
    return [tokens[index] for index in retained], [new_indices[heads[index]] for index in retained]


def _build_children(heads: list[int]) -> list[list[int]]:
    """Return each word's dependents from left to right. An extra last list, at index `_ROOT`, holds the roots."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for index, head in enumerate(heads):
        children[head].append(index)
    return children


def _sort_top_down(children: list[list[int]]) -> list[int]:
    order = list(children[_ROOT])
    for index in order:
        order.extend(children[index])
    return order


def _has_english_annotation(tokens: list[Token]) -> bool:
    """Return whether all labels and tags are those of spaCy's English pipelines. A bare `Vocab()` has no language."""
    return all(
        token.dep_ in _CLEARNLP_ROLES and (not token.tag_ or token.tag_ in _PENN_TAG_TO_UPOS) for token in tokens
    )


def _infer_upos(token: Token) -> str:
    """Return the universal part of speech implied by a Penn Treebank tag and a role, or "" for any other tag."""
    upos = _PENN_TAG_TO_UPOS.get(token.tag_, "")
    if upos == "VERB" and (token.dep_ in ("aux", "auxpass", "aux:pass", "cop") or token.text.lower() in _BE_FORMS):
        return "AUX"
    if upos == "ADP" and token.dep_ == "mark":
        return "SCONJ"
    if upos == "DET" and token.dep_ not in ("det", "predet", "det:predet"):
        return "PRON"
    if token.dep_ == "neg" and token.text.lower() in ("not", "n't", "n’t"):
        return "PART"
    return upos


def _is_clearnlp_tree(words: list[str], heads: list[int], roles: list[str]) -> bool:
    """Return whether an English tree needs conversion. A `Doc` does not name its annotation scheme.

    A tree with only labels that both schemes have counts as ClearNLP, unless a conjunction or a comma attaches
    to the conjunct after it, as in UD. The conversion leaves the remaining UD trees unchanged.
    """
    if not CLEARNLP_TO_UD_ROLE.keys().isdisjoint(roles):
        return True
    if not _CLEARNLP_ROLES.issuperset(roles):
        return False
    left_conjuncts = set()  # words that a conjunction follows and attaches to, as in ClearNLP
    has_ud_coordination = False
    for index, (head, role) in enumerate(zip(heads, roles, strict=True)):
        if role == "conj" and head in left_conjuncts:
            return True
        if role == "cc" and head < index:
            left_conjuncts.add(head)
        elif (role == "cc" or words[index] == ",") and head > index and roles[head] == "conj":
            has_ud_coordination = True
    return not has_ud_coordination


class _ClearNlpConverter:
    """Converts one ClearNLP tree to UD, in time linear in its length."""

    def __init__(self, words: list[str], heads: list[int], roles: list[str], tags: list[str]) -> None:
        self.words = [word.lower().replace("’", "'") for word in words]
        self.heads = list(heads)
        self.roles = roles
        self.tags = tags
        self.children = _build_children(heads)
        self.top_down_order = _sort_top_down(self.children)  # remains valid when a conjunct moves up
        self.complements: dict[int, int] = {}  # maps a preposition or copula to the dependent that replaces it
        self.copulas: set[int] = set()
        self.existential_verbs = {head for head, role in zip(heads, roles, strict=True) if role == "expl"}
        self.content_heads = [*range(len(words)), _ROOT]  # the UD head of the phrase that each word heads

    def convert_to_ud(self) -> tuple[list[int], list[str]]:
        """Return the heads and roles of the UD tree."""
        self._find_content_heads()
        self._reattach_coordination()
        heads, roles = list(self.heads), list(self.roles)
        for index, head in enumerate(self.heads):
            content_head = self.content_heads[index]
            if content_head != index:
                heads[index] = content_head
                roles[index] = self._get_function_word_role(index)
            if self.complements.get(head) != index:  # the top of a chain such as "is from under the bed"
                heads[content_head] = self.content_heads[head]
                roles[content_head] = self._get_ud_role(index)
        return heads, roles

    def _find_content_heads(self) -> None:
        for index in reversed(self.top_down_order):
            if not self.children[index]:
                continue
            child_by_role: dict[str, int] = {}
            for child in self.children[index]:
                # Select the first child after the word, or else the nearest one before it.
                if child_by_role.get(self.roles[child], _ROOT) < index:
                    child_by_role[self.roles[child]] = child
            is_copula = self.words[index] in _BE_FORMS and index not in self.existential_verbs
            find_complement = self._find_predicate if is_copula else self._find_prepositional_object
            complement = find_complement(index, child_by_role)
            if complement is not None:
                self.complements[index] = complement
                self.content_heads[index] = self.content_heads[complement]
                if is_copula:
                    self.copulas.add(index)

    def _find_predicate(self, copula: int, child_by_role: dict[str, int]) -> int | None:
        for role in ("acomp", "attr"):
            if role in child_by_role:
                return child_by_role[role]
        if child_by_role.get("ccomp", _ROOT) > copula or "xcomp" in child_by_role:
            return None  # "the plan is that we go": the clause has its own subject
        for child in self.children[copula]:
            if self.roles[child] == "advmod" and self.words[child] in _LOCATIVE_ADVERBS:
                return child
        return child_by_role["prep"] if child_by_role.get("prep") in self.complements else None

    def _find_prepositional_object(self, index: int, child_by_role: dict[str, int]) -> int | None:
        if self.tags[index] in _VERBAL_TAGS and self.roles[index] not in ("prep", "agent", "conj", "pcomp"):
            return None  # a parser error: a main verb must not become a preposition
        for role in ("pobj", "pcomp"):
            if role in child_by_role:
                return child_by_role[role]
        if self.roles[index] == "prep" and child_by_role.get("prep") in self.complements:
            return child_by_role["prep"]  # "out of town", "according to Kim"
        return None

    def _reattach_coordination(self) -> None:
        """Attach conjuncts to the first one, and conjunctions and commas to the conjunct that follows them."""
        for index in self.top_down_order:
            is_later_conjunct = self.roles[index] == "conj" and self.heads[index] != _ROOT
            first_conjunct = self.heads[index] if is_later_conjunct else index
            next_conjunct, is_adjacent = None, False
            for child in reversed(self.children[index]):
                if child < index:
                    break
                role = self.roles[child]
                is_separator = role == "cc" or (is_adjacent and self.words[child] in (",", ";"))
                if role == "conj":
                    self.heads[child] = first_conjunct
                    next_conjunct, is_adjacent = child, True
                elif next_conjunct is not None and is_separator:
                    self.heads[child] = next_conjunct
                else:
                    is_adjacent = False

    def _has_clausal_complement(self, preposition: int) -> bool:
        complement = self.complements[preposition]
        return self.roles[complement] == "pcomp" and self.tags[complement] not in ("ADP", "SCONJ")

    def _get_function_word_role(self, index: int) -> str:
        if index in self.copulas:
            return "cop"
        return "mark" if self._has_clausal_complement(index) else "case"

    def _get_ud_role(self, index: int) -> str:
        """Return the UD role of the phrase that the word at `index` heads in the ClearNLP tree."""
        role, head = self.roles[index], self.heads[index]
        is_preposition = index in self.complements and index not in self.copulas
        depends_on_preposition = head in self.complements and head not in self.copulas
        if depends_on_preposition and not is_preposition and self._is_part_of_preposition(index):
            return "case"
        if role == "prep" or (is_preposition and role in ("dative", "advmod", "pcomp")):
            # A modifier of a copula modifies the clause, even if the predicate is a noun.
            modifies_noun = head not in self.copulas and self.tags[self.content_heads[head]] in _NOMINAL_TAGS
            if is_preposition and self._has_clausal_complement(index):
                return "acl" if modifies_noun else "advcl"
            return "nmod" if modifies_noun else "obl"
        if role == "attr" and head in self.existential_verbs:
            return "nsubj"
        if role == "aux" and self.words[index] in ("to", "na", "ta"):
            return "mark"
        return CLEARNLP_TO_UD_ROLE.get(role, role)

    def _is_part_of_preposition(self, index: int) -> bool:
        """Return whether a preposition's dependent belongs to it, as in "because of" and "such as"."""
        if self.roles[index] in ("pcomp", "prep"):
            return not self.children[index]
        return self.words[index] in ("such", "instead", "rather", "due") and index + 1 == self.heads[index]
