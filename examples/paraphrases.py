"""Searches a corpus for paraphrases of a phrase, and for the phrases nearest to a word.

    python examples/paraphrases.py
    python examples/paraphrases.py --model wiki.worel --corpus wiki/ --phrase make payment obj --word puppy

Without a model it trains a small one, by default on the SYNTHETIC corpus of grammar.py.
"""

import argparse

import grammar

from worel import ConllCorpus, WoRel


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--corpus", help="CoNLL-U files whose phrases are searched")
    parser.add_argument("--model", help="a saved WoRel")
    parser.add_argument("--phrase", nargs=3, default=["arrest", "suspect", "obj"], metavar=("WORD", "WORD", "ROLE"))
    parser.add_argument("--word", default="bread")
    parser.add_argument("--min-count", type=int, default=5, help="the minimum frequency of an indexed phrase")
    options = parser.parse_args(arguments)
    if options.model and not options.corpus:
        parser.error("--model requires --corpus, because the phrases come from a corpus")

    corpus = ConllCorpus(options.corpus) if options.corpus else list(grammar.sentences(3000))
    model = WoRel.load(options.model, mmap="r") if options.model else WoRel(corpus, vector_size=32, workers=1)
    index = model.phrase_index(corpus, min_count=options.min_count)
    print(f"{len(index):,} phrases" if options.corpus else f"{len(index):,} phrases from a synthetic corpus")

    *words, role = options.phrase
    print(f"\nParaphrases of {' '.join(words)!r}, which occurs {index.count(words, role):,} times:")
    print(index.search(words, role, topn=5, shared_words=False))
    print("\nIncluding phrases that share a word with it:")
    print(index.search(words, role, topn=5))
    print(f"\nPhrases near {options.word!r}:")
    print(index.search(options.word, topn=5))


if __name__ == "__main__":
    main()
