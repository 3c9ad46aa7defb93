"""The keys of dependency contexts, and their counts in bounded memory."""

from itertools import chain

import numpy as np

from tests.helpers.corpus_views import make_corpus_view
from worel import Sentence
from worel.counting._hash_table import KeyCounter
from worel.skipgram._context_keys import extract_context_keys, join_keys, split_keys


def test_each_arc_yields_two_context_keys():
    view, words, roles = make_corpus_view([Sentence(["dogs", "eat", "fish"], [2, 0, 2], ["nsubj", "root", "obj"])])
    columns = split_keys(extract_context_keys(view, 0, view.size))
    assert [(roles[role], is_head, words[row]) for role, _, is_head, row in zip(*columns, strict=True)] == [
        ("nsubj", False, "dogs"),
        ("nsubj", True, "eat"),
        ("obj", False, "fish"),
        ("obj", True, "eat"),
    ]


def test_split_keys_inverts_join_keys():
    columns = np.array([[3, -1], [-1, 70_000], [1, 0], [2**31 - 1, 0]])
    np.testing.assert_array_equal(split_keys(join_keys(*columns)), columns)


def test_full_counter_retains_frequent_contexts(sentences):
    rare_sentences = [Sentence([f"a{i}", f"b{i}"], [2, 0], ["dep", "root"]) for i in range(len(sentences))]
    view, _, _ = make_corpus_view(chain.from_iterable(zip(sentences, rare_sentences, strict=True)))

    def count_contexts(capacity):
        counter = KeyCounter(capacity)
        counter.add(extract_context_keys(view, 0, view.size))
        return dict(zip(*counter.items(1), strict=True))

    exact_counts, bounded_counts = count_contexts(100_000), count_contexts(1500)
    ratios = [bounded_counts[key] / count for key, count in exact_counts.items() if count >= 60]
    assert len(bounded_counts) < len(exact_counts)
    assert min(ratios) >= 0.8
    assert max(ratios) <= 1
