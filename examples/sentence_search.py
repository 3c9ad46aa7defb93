"""Searches a parsed corpus for the sentences nearest to a sentence, a subtree or a word.

    python examples/sentence_search.py
    python examples/sentence_search.py --model model.worel --corpus corpus.conllu --queries queries.conllu

With no arguments it trains a small model on a SYNTHETIC corpus, and searches that corpus.
"""

import argparse
from collections.abc import Iterable
from itertools import islice

import grammar
import numpy as np

from worel import ConllCorpus, Sentence, WoRel
from worel.utils.display import escape_unprintable
from worel.vectors.search import select_top_k


def search_sentences(
    model: WoRel, corpus: Iterable[Sentence], queries: list[Sentence], topn: int
) -> list[list[tuple[float, str]]]:
    """Return each query's `topn` nearest sentences with their cosines. The corpus is streamed, in constant memory."""
    query_vectors = model.encode(queries)
    top_cosines = [np.zeros(0) for _ in queries]
    top_indices = [np.zeros(0, int) for _ in queries]
    batch_start = 0
    for vectors in model.encode_batches(corpus):
        batch_indices = batch_start + np.arange(len(vectors))
        # The vectors have unit norm, so dot products are cosines.
        for query_index, batch_cosines in enumerate(query_vectors @ vectors.T):
            cosines = np.concatenate([top_cosines[query_index], batch_cosines])
            indices = np.concatenate([top_indices[query_index], batch_indices])
            selected = select_top_k(cosines, topn)
            top_cosines[query_index], top_indices[query_index] = cosines[selected], indices[selected]
        batch_start += len(vectors)

    matched_indices = {index for indices in top_indices for index in indices.tolist()}
    texts = {index: " ".join(sentence) for index, sentence in enumerate(corpus) if index in matched_indices}
    return [
        [(cosine, texts[index]) for cosine, index in zip(cosines, indices, strict=True)]
        for cosines, indices in zip(top_cosines, top_indices, strict=True)
    ]


def derive_queries(model: WoRel, sentence: Sentence) -> list[Sentence]:
    """Return the sentence, the subtree of its highest-weighted word other than the root, and that word alone."""
    is_root = np.array(sentence.heads) == 0
    index = int(np.argmax(np.where(is_root, 0, model.word_shares(sentence))))
    return [sentence, sentence.subtree(index), Sentence([sentence[index]], [0], ["root"])]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", help="a saved WoRel model; by default one is trained on the corpus")
    parser.add_argument("--corpus", help="CoNLL-U files to search")
    parser.add_argument("--queries", help="a CoNLL-U file; by default they are derived from the first sentence")
    parser.add_argument("--topn", type=int, default=3)
    options = parser.parse_args(arguments)
    if options.model and not options.corpus:
        parser.error("--model requires a --corpus to search")
    if options.topn < 1:
        parser.error("--topn must be at least 1")

    corpus: Iterable[Sentence]
    if options.corpus:
        corpus = ConllCorpus(options.corpus)
    else:
        print("The corpus is synthetic.")
        corpus = list(grammar.sentences(3000))
    model = WoRel.load(options.model, mmap="r") if options.model else WoRel(corpus, vector_size=48, epochs=5, workers=1)
    if options.queries:
        queries = list(ConllCorpus(options.queries))
    else:
        queries = [query for sentence in islice(corpus, 1) for query in derive_queries(model, sentence)]
    for query, matches in zip(queries, search_sentences(model, corpus, queries, options.topn), strict=True):
        print("\n" + escape_unprintable(" ".join(query)))
        for cosine, text in matches:
            print(f"  {cosine:.2f}  {escape_unprintable(text)}")


if __name__ == "__main__":
    main()
