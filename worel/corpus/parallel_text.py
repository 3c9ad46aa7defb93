"""Encodes a corpus of Python objects. Strings and token lists are analyzed on several threads.

Batches are committed in order, so the result does not depend on the number of threads.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from worel.corpus._token_counts import WorkerTokenCounter
from worel.corpus.objects import Corpus, TextBatch, read_objects
from worel.corpus.parallel import MAX_LOCAL_ENTRIES
from worel.corpus.store import TokenStore
from worel.corpus.unparsed import TextAnalyzer
from worel.utils.threads import map_ordered


class AnalyzedBatch(NamedTuple):
    counter: WorkerTokenCounter  # whose buffer the tokens refer to
    tokens: np.ndarray
    list_count: int | None  # the number of items, if all are token lists


def read_objects_in_parallel(
    items: Corpus,
    store: TokenStore,
    field: str | None,
    analyzer: TextAnalyzer | None,
    workers: int,
    report_progress: Callable[[int], None],
) -> None:
    """Append `items` to `store`, and call `report_progress` with the number of tokens so far."""
    idle_counters: list[WorkerTokenCounter] = []

    def analyze_batch(batch: TextBatch, counter: WorkerTokenCounter) -> AnalyzedBatch:
        assert analyzer is not None  # `read_objects` has checked this
        tokens, _ = batch.analyze(analyzer, counter.buffer)
        has_strings = str in map(type, batch.items)
        return AnalyzedBatch(counter, tokens, None if has_strings else len(batch.items))

    def commit_batch(counter: WorkerTokenCounter, tokens: np.ndarray) -> None:
        store.append_tokens(counter, tokens)
        report_progress(store.token_count)

    parsed_counter = store.create_counter()
    batches = read_objects(items, parsed_counter.buffer, field, analyzer)
    parsed_batches: list[np.ndarray] = []

    def create_jobs() -> Iterator[Callable[[], AnalyzedBatch]]:
        """Yield a job for each text batch up to the next parsed batch, which must wait for them."""
        for batch in batches:
            if not isinstance(batch, TextBatch):
                parsed_batches.append(batch[0])
                return
            yield partial(analyze_batch, batch, idle_counters.pop() if idle_counters else store.create_counter())

    while True:
        for counter, tokens, list_count in map_ordered(create_jobs(), workers):
            previous_sentence_count = store.sentence_count
            commit_batch(counter, tokens)
            if list_count is not None:  # as in gensim, a list counts once, even if it is empty or has been split
                store.sentence_count = previous_sentence_count + list_count
            if len(counter.buffer.entries) > MAX_LOCAL_ENTRIES:
                store.merge_counter(counter)
            else:
                idle_counters.append(counter)
        if not parsed_batches:
            break
        commit_batch(parsed_counter, parsed_batches.pop())
    for counter in (parsed_counter, *idle_counters):
        store.merge_counter(counter)
