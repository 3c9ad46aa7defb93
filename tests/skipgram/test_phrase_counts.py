"""Phrase counts and their reservoir samples of context words."""

import random
from functools import partial

import numpy as np
import pytest

from tests.helpers.corpus_views import make_corpus_view
from worel import Sentence
from worel.skipgram._phrase_keys import extract_phrase_keys
from worel.skipgram.phrase_counts import MAX_CONTEXTS, MIN_COUNT, collect_phrases


@pytest.mark.parametrize("workers", [1, 4])
def test_each_phrase_gets_its_count_and_its_own_contexts(workers, monkeypatch):
    monkeypatch.setattr("worel.corpus.token_ranges.RANGE_TOKENS", 50)
    # The phrase "a{n} b{n}" occurs n times, always with the context word "c{n}".
    frequencies = [n for n in range(1, 60) for _ in range(n)]
    random.Random(0).shuffle(frequencies)
    view, words, _ = make_corpus_view(
        Sentence([f"a{n}", f"b{n}", f"c{n}"], [2, 0, 0], ["amod", "root", "root"]) for n in frequencies
    )
    keys, counts, offsets, context_rows = collect_phrases(
        view, partial(extract_phrase_keys, view), np.ones(len(words)), workers
    )
    assert keys.tolist() == sorted(keys)
    assert sorted(counts) == list(range(MIN_COUNT, 60))
    contexts = [[words[row] for row in rows] for rows in np.split(context_rows, offsets[1:-1])]
    assert contexts == [[f"c{count}"] * min(count, MAX_CONTEXTS) for count in counts]
