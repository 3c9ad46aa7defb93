"""Builds the `CorpusView` that the kernels read, without a model."""

from worel.corpus._corpus_view import CorpusView
from worel.corpus.encoded import EncodedCorpus


def make_corpus_view(sentences):
    """Return a view in which every word and role has a row, and the lists of those words and roles."""
    corpus = EncodedCorpus(sentences)
    words, roles = list(corpus.count_words()), list(corpus.roles)
    word_rows = corpus.map_entries_to_rows({word: row for row, word in enumerate(words)})
    return CorpusView(corpus.tokens, word_rows, range(len(roles)), len(words), len(roles)), words, roles
