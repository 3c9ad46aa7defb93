"""The phrase and grammar queries of a `WoRel`, on one snapshot of it. The model's methods document them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from worel.models.snapshot import Snapshot
from worel.parser.parser import Parser
from worel.relations import to_ud_label
from worel.skipgram.queries import compositionality
from worel.skipgram.queries.composer import PhraseComposer
from worel.skipgram.queries.lexicon import Lexicon
from worel.skipgram.queries.paraphrases import ParaphraseRanker
from worel.skipgram.queries.preferences import PreferenceScorer, find_fillers
from worel.skipgram.queries.reader import PhraseTree, Query, QueryReader
from worel.skipgram.structure import SkipGramStructure
from worel.validation import check_integer
from worel.vectors.search import find_nearest_words

IDIOM_ROLES = ("amod", "compound", "obj")


def get_gate_strength(has_usage: bool) -> float:
    """A gate is learned for the input vectors, which are only part of a word's vector. The paper ignores that."""
    return 0.25 if has_usage else 1


def create_lexicon(snapshot: Snapshot[SkipGramStructure]) -> Lexicon:
    """Return the lexicon of a model, for `Snapshot.get_cached`."""
    structure, tables = snapshot.structure, snapshot.tables
    return Lexicon(tables.keys, tables.counts, structure.phrases, structure.roles.names, structure.contexts)


class PhraseQueries:
    """It is cached in its snapshot, and reads the word vectors and the gates anew for each query."""

    def __init__(
        self, snapshot: Snapshot[SkipGramStructure], has_usage: bool, parser: Parser | None, field: str | None
    ) -> None:
        # A reference to the snapshot itself would be a cycle, and keep replaced tables in memory.
        self._wv, self._tables, self._structure = snapshot.wv, snapshot.tables, snapshot.structure
        self._lookup, self._has_usage, self._field = snapshot.lookup, has_usage, field
        self._lexicon, self._roles = snapshot.get_cached(create_lexicon), snapshot.structure.roles
        self.reader = QueryReader(snapshot.lookup, self._roles, self._lexicon, has_usage, parser, field)
        roles, strength = self._roles, get_gate_strength(has_usage)
        self._composer = PhraseComposer(
            np.asarray(snapshot.wv.vectors),
            self._lexicon,
            lambda role: roles.get_slot_weights(roles.names[role], strength),
            has_usage,
        )

    def get_composer(self) -> PhraseComposer:
        """Return the composer. If a user has assigned vectors that the kernels cannot read, it gets a new copy."""
        vectors = np.ascontiguousarray(self._composer.vectors, np.float32)
        return self._composer if vectors is self._composer.vectors else replace(self._composer, vectors=vectors)

    def find_paraphrases(self, tree: PhraseTree, word_vectors: list[np.ndarray], topn: int) -> list[tuple[str, float]]:
        topn, composer = check_integer("topn", topn), self.get_composer()
        query = composer.compose_tree(tree.rows, word_vectors, tree.arcs)
        if not self._has_usage:
            return find_nearest_words(self._wv, query, topn, map(self._lookup.normalize, tree.words))
        return self._ranker.rank_words(composer.vectors, tree, word_vectors, query, topn)

    def find_fillers(
        self, word: str, word_vector: np.ndarray, role: int, is_head: bool, topn: int
    ) -> list[tuple[str, float]]:
        topn, vectors = check_integer("topn", topn), self.get_composer().vectors
        return find_fillers(self._lexicon, vectors, role, is_head, self._lookup.find_row(word), word_vector, topn)

    def compute_plausibility(self, query: Query, role: str | None, head: int | None) -> float:
        tree = self._read_known_words(query, role, head)
        if not tree.arcs:
            if len(tree.words) > 1:
                self.reader.check_statistics("plausibility")
            raise ValueError(f"plausibility needs two content words, or two words and their role, not {query!r:.80}")
        get_input_vectors = partial(self._tables.get_input_vectors, self._wv)
        scores = []
        for arc in tree.arcs:
            rows = tree.rows[arc.head], tree.rows[arc.dependent]
            word_vectors = self._wv.vectors[rows[0]], self._wv.vectors[rows[1]]
            scores.append(self._preference_scorer.score_arc(arc.role, rows, word_vectors, get_input_vectors))
        return sum(scores) / len(scores)

    def score_compositionality(self, query: Query, role: str | None, head: int | None) -> float:
        self.reader.check_statistics("score_compositionality")
        tree, composer = self._read_known_words(query, role, head), self.get_composer()
        if not tree.arcs:
            raise KeyError(f"the corpus has no phrase {query!r:.80}: a phrase has two content words")
        scores = []
        for arc in tree.arcs:
            lemmas = (self._lexicon.get_lemma(tree.rows[index]) for index in (arc.head, arc.dependent))
            score = compositionality.score_pair(composer, arc.role, *lemmas)
            if score is None:
                text = " ".join(tree.words[index] for index in sorted((arc.head, arc.dependent)))
                raise KeyError(
                    f"the corpus has {text!r} ({self._roles.names[arc.role]}) too rarely to score it: "
                    "a phrase needs at least 3 occurrences among other words"
                )
            scores.append(score)
        return min(scores)

    def find_idioms(self, topn: int, roles: Iterable[str] | str | None, min_count: int) -> list[tuple[str, float]]:
        topn, min_count = check_integer("topn", topn), check_integer("min_count", min_count)
        self.reader.check_statistics("most_idiomatic")
        if roles is None:
            roles = [name for name in self._roles if to_ud_label(name) in IDIOM_ROLES] or self._roles.names
        composer, phrases = self.get_composer(), []
        for name in [roles] if isinstance(roles, str) else roles:
            phrases += compositionality.score_collocations(composer, self._roles.get_row(name), min_count)
        # A parser may split one phrase between two roles. The more frequent one stands for it, as in a query.
        statistics, scores = self._lexicon.statistics, {}
        for score, role, head, dependent in sorted(
            phrases, key=lambda phrase: statistics.counts[statistics.find_phrase(*phrase[1:])]
        ):
            is_head_last = self._roles.head_last_share(self._roles.names[role]) > 0.5
            rows = (dependent, head) if is_head_last else (head, dependent)
            scores[" ".join(str(self._lexicon.keys[row]) for row in rows)] = score
        return sorted(scores.items(), key=lambda item: item[1])[:topn]

    @cached_property
    def _ranker(self) -> ParaphraseRanker:
        return ParaphraseRanker(self._lexicon, self._field == "lemma")

    @cached_property
    def _preference_scorer(self) -> PreferenceScorer:
        return PreferenceScorer(self._lexicon, self._structure.contexts)

    def _read_known_words(self, query: Query, role: str | None, head: int | None) -> PhraseTree:
        tree = self.reader.read(query, role, head)
        for word in tree.words:
            self._lookup.get_row(word)
        return tree
