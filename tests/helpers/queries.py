"""Calls every query of a model, for tests that compare or stress all of them at once."""

import numpy as np

from worel import DependencySkipGram, PasModel, WoRel


def _query_worel(model, words, sentences):
    return {
        "phrase": model.phrase(words, "obj"),
        "most_similar_phrase": model.most_similar_phrase(words, "obj"),
        "text_phrase": model.phrase(" ".join(words)),
        "fillers": model.fillers([words[0], "?"], "obj"),
        "plausibility": model.plausibility(words, "obj"),
        "word_vector": model.word_vector(words[1], subwords=True),
        "inferred_vector": model.word_vector(words[0] + "r", subwords=True),
        "predict_output_word": model.predict_output_word(words),
        "encode": model.encode(sentences),
        "word_shares": model.word_shares(sentences[0]),
        "search": list(model.phrase_index(sentences, min_count=1).search(words, "obj")),
    }


def _query_dependency_skip_gram(model, words, sentences):
    contexts = model.contexts
    return {"contexts": dict(zip(contexts.index_to_key, contexts.vectors.tolist(), strict=True))}


def _query_pas_model(model, words, sentences):
    return {
        "phrase": model.phrase(words, "verb_arg12"),
        "most_similar_phrase": model.most_similar_phrase(words, "verb_arg12"),
        "nearest_phrases": model.nearest_phrases(words, "verb_arg12"),
        "fillers": model.fillers([words[0], "?"], "verb_arg12"),
        "plausibility": model.plausibility(words, "verb_arg12"),
        "structure_rows": model.structure_rows(sentences),
        "weight_norms": model.weight_norms(),
        "categories": dict(model.categories),
        "search": list(model.phrase_index(sentences, min_count=1).search(words, "verb_arg12")),
    }


_QUERY_FUNCTIONS = {WoRel: _query_worel, DependencySkipGram: _query_dependency_skip_gram, PasModel: _query_pas_model}


def run_queries(model, sentences, words=("serve", "soup")):
    """Return each query's result, by name, for `numpy.testing.assert_equal`. `words` are a verb and its object."""
    return {
        "input_vectors": np.array(model.input_vectors()),
        "syn1neg": np.array(model.syn1neg),
        **_QUERY_FUNCTIONS[type(model)](model, list(words), sentences),
    }
