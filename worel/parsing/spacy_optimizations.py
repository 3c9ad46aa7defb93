"""Makes a spaCy pipeline faster without changing its annotation."""

from collections.abc import Mapping, Sequence
from typing import cast

from spacy.language import Language
from spacy.matcher import Matcher
from spacy.pipeline import AttributeRuler, Lemmatizer
from spacy.tokens import Doc, Span
from spacy.tokens._retokenize import set_token_attrs
from thinc.api import Model, NumpyOps

TokenPattern = Mapping[str, object]
TokenAttributes = dict[int | str, object]

# Components whose output has no column in CoNLL-U.
_UNUSED_FACTORIES = {"ner", "beam_ner", "entity_ruler", "entity_linker", "textcat", "textcat_multilabel"}
# A one-token rule that tests only these attributes gives the same result for all tokens that agree in them.
_CACHE_KEY_ATTRIBUTES: list[int | str] = ["LOWER", "TAG", "POS", "DEP", "IS_SPACE"]
_OTHER_WORD = 0  # in a cache key, any word that no rule names


def optimize_pipeline(nlp: Language) -> Language:
    """Modify `nlp` in place for inference on the CPU, and return it."""
    for name in reversed(nlp.pipe_names):  # only trailing components: a later one might read the entities
        if nlp.get_pipe_meta(name).factory not in _UNUSED_FACTORIES:
            break
        nlp.remove_pipe(name)
    numpy_blas_ops = NumpyOps(use_blis=False)
    for _, component in nlp.pipeline:
        if isinstance(model := getattr(component, "model", None), Model):
            for layer in model.walk():
                if type(layer.ops) is NumpyOps:
                    layer.ops = numpy_blas_ops
        if type(component) is AttributeRuler:
            _CachingRuleMatcher(component).patch_ruler()
        elif isinstance(component, Lemmatizer):
            _hash_lemma_index(component)
    return nlp


def _hash_lemma_index(lemmatizer: Lemmatizer) -> None:
    """Replace the lists of known lemmas, which the rule lemmatizer searches for each new word, by hash tables."""
    if lemmatizer.lookups.has_table("lemma_index"):
        lemma_index = lemmatizer.lookups.get_table("lemma_index")
        for tag, lemmas in list(lemma_index.items()):
            if isinstance(lemmas, list | tuple):
                lemma_index[tag] = dict.fromkeys(lemmas)


def _get_pattern_words(pattern: Sequence[TokenPattern]) -> list[str] | None:
    """Return the words that `pattern` names, or None if they and `_CACHE_KEY_ATTRIBUTES` do not decide a match."""
    if len(pattern) != 1 or not set(pattern[0]).issubset(_CACHE_KEY_ATTRIBUTES):
        return None
    condition = pattern[0].get("LOWER", {"IN": []})
    if isinstance(condition, dict):
        return condition["IN"] if set(condition) == {"IN"} else None
    return [condition] if isinstance(condition, str) else None


class _CachingRuleMatcher:
    """Applies an `AttributeRuler`'s rules, and caches the matches of those that test a single token."""

    def __init__(self, ruler: AttributeRuler) -> None:
        self.ruler = ruler
        self.token_matcher = Matcher(ruler.vocab)
        self.context_matcher = Matcher(ruler.vocab)
        self.match_id_to_rule_index: dict[int, int] = {}
        # Maps a token's key to the indices of its matching rules and to their merged attributes.
        self.cache: dict[tuple[int, ...], tuple[list[int], TokenAttributes]] = {}
        self.pattern_word_ids: set[int] = set()
        strings = ruler.vocab.strings
        for rule_index, rule in enumerate(ruler.patterns):
            patterns = cast(list[list[dict[str, object]]], rule["patterns"])
            is_cacheable = rule["index"] in (0, -1)
            for words in map(_get_pattern_words, patterns):
                if words is None:
                    is_cacheable = False
                else:
                    self.pattern_word_ids.update(map(strings.add, words))
            matcher = self.token_matcher if is_cacheable else self.context_matcher
            matcher.add(str(rule_index), patterns)
            self.match_id_to_rule_index[strings.add(str(rule_index))] = rule_index

    def patch_ruler(self) -> None:
        """Replace the two methods that `AttributeRuler.__call__` uses."""
        self.ruler.match = self.match_tokens  # type: ignore[method-assign]
        self.ruler.set_annotations = self.set_annotations  # type: ignore[method-assign]

    def match_tokens(self, doc: Doc) -> list[TokenAttributes]:
        """Return the attributes to set on each token."""
        token_matches = []
        for index, (word_id, *attribute_ids) in enumerate(doc.to_array(_CACHE_KEY_ATTRIBUTES).tolist()):
            key = (word_id if word_id in self.pattern_word_ids else _OTHER_WORD, *attribute_ids)
            if key not in self.cache:
                matches = self._find_matches(self.token_matcher, doc[index : index + 1])
                rule_indices = [rule_index for rule_index, _, _ in matches]
                self.cache[key] = rule_indices, self._merge_attributes(rule_indices)
            token_matches.append(self.cache[key])
        for rule_index, start, end in self._find_matches(self.context_matcher, doc):
            index = range(start, end)[self.ruler.indices[rule_index]]
            rule_indices = [*token_matches[index][0], rule_index]
            token_matches[index] = rule_indices, self._merge_attributes(rule_indices)
        return [attributes for _, attributes in token_matches]

    def set_annotations(self, doc: Doc, matches: list[TokenAttributes]) -> None:
        """Set the attributes that `match_tokens` returned."""
        for token, attributes in zip(doc, matches, strict=True):
            set_token_attrs(token, attributes)

    def _find_matches(self, matcher: Matcher, tokens: Doc | Span) -> list[tuple[int, int, int]]:
        """Return the rule index, start and end of each match."""
        matches = matcher(tokens, allow_missing=True) if len(matcher) else []
        return [(self.match_id_to_rule_index[match_id], start, end) for match_id, start, end in matches]

    def _merge_attributes(self, rule_indices: list[int]) -> TokenAttributes:
        attributes: TokenAttributes = {}
        for rule_index in sorted(rule_indices):  # as in spaCy, a later rule overrides an earlier one
            attributes.update(self.ruler.attrs[rule_index])
        return attributes
