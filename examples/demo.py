"""Trains WoRel, and prints nearest neighbors, phrases and role weights.

python examples/demo.py            # on the English Wikipedia articles that gensim's package ships, in seconds
python examples/demo.py CORPUS     # on English text or CoNLL-U: a file, directory, glob or URL
"""

import argparse
import bz2
import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gensim.corpora.wikicorpus import extract_pages, filter_wiki
from gensim.test.utils import datapath

from worel import ConllCorpus, Sentence, TextCorpus, WoRel, instruction_set
from worel.corpus.format_detection import is_parsed_source
from worel.corpus.language_check import LanguageError
from worel.relations import FUNCTION_TAGS, to_ud_label
from worel.utils.display import escape_unprintable
from worel.utils.sources import get_display_name

WIKIPEDIA_DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
# A long line that starts as a sentence does, unlike headings, lists and tables.
PARAGRAPH = re.compile(r"^[A-Z].{100,}", re.MULTILINE)
SAMPLE_SENTENCE_COUNT = 20_000
PHRASE_ROLES = ("compound", "amod", "obj")
PHRASES_PER_ROLE = 2
EXCLUDED_TAGS = FUNCTION_TAGS | {"PRON", "NUM", "SYM"}
TOPN = 5
ROLE_COUNT = 12
BAR_WIDTH = 40


class Phrase(NamedTuple):
    words: tuple[str, str]  # in sentence order
    role: str
    head: int  # the index of the head in `words`


WIKIPEDIA_WORDS = ["three", "march", "france", "philosophy", "acid", "said"]
WIKIPEDIA_PHRASES = [
    Phrase(("oil", "production"), "compound", 1),
    Phrase(("lunar", "orbit"), "amod", 1),
    Phrase(("civil", "war"), "amod", 1),
    Phrase(("win", "election"), "obj", 0),
    Phrase(("write", "novel"), "obj", 0),
]


def write_wikipedia_text(path: Path) -> None:
    """Write the articles of gensim's sample of Wikipedia as plain text, with one paragraph per line."""
    with bz2.open(datapath(WIKIPEDIA_DUMP)) as dump, path.open("w", encoding="utf-8") as output:
        for _, markup, _ in extract_pages(dump, filter_namespaces=("0",)):
            text = re.sub("'{2,}", "", filter_wiki(markup))  # it leaves the quotes that mark italics and bold
            output.writelines(f"{paragraph}\n" for paragraph in PARAGRAPH.findall(text))


def select_frequent_phrases(model: WoRel, corpus: Iterable[Sentence]) -> list[Phrase]:
    """Return the most frequent phrases of a few roles, so that the demo works for any language or domain."""
    counts: Counter[Phrase] = Counter()
    for sentence in islice(corpus, SAMPLE_SENTENCE_COUNT):
        tags = sentence.tags or ["_"] * len(sentence)
        is_eligible = [word in model.wv and tag not in EXCLUDED_TAGS for word, tag in zip(sentence, tags, strict=True)]
        for index, (head, role) in enumerate(zip(sentence.heads, sentence.roles, strict=True)):
            head_index = head - 1
            if head and is_eligible[index] and is_eligible[head_index]:
                first, second = sorted((index, head_index))
                counts[Phrase((sentence[first], sentence[second]), role, 0 if head_index == first else 1)] += 1
    ranked = [phrase for phrase, _ in counts.most_common()]
    selected = []
    for role in PHRASE_ROLES:
        selected += [phrase for phrase in ranked if to_ud_label(phrase.role) == role][:PHRASES_PER_ROLE]
    return selected or ranked[: len(PHRASE_ROLES) * PHRASES_PER_ROLE]


def print_neighbors(label: str, neighbors: list[tuple[str, float]]) -> None:
    text = ", ".join(f"{word} {cosine:.2f}" for word, cosine in neighbors)
    print(escape_unprintable(f"  {label:<34} {text}"))


def main(source: str | None) -> None:
    if source is None:
        print("Parsing and training on a few English Wikipedia articles. For your own text: make demo CORPUS=path")
        with tempfile.TemporaryDirectory() as directory:
            write_wikipedia_text(Path(directory, "wikipedia.txt"))
            model = WoRel(TextCorpus(directory, lowercase=True), vector_size=100, epochs=15)
        print_results(model, WIKIPEDIA_WORDS, WIKIPEDIA_PHRASES)
        return
    print(f"Training on {get_display_name(source)}")
    corpus_class = ConllCorpus if is_parsed_source([source]) else TextCorpus
    corpus = corpus_class(source, lowercase=True)
    model = WoRel(corpus)
    phrases = select_frequent_phrases(model, corpus)
    print_results(model, dict.fromkeys(phrase.words[phrase.head] for phrase in phrases), phrases)


def print_results(model: WoRel, query_words: Iterable[str], phrases: Iterable[Phrase]) -> None:
    print(
        f"{model.corpus_total_words:,} tokens, {len(model.wv):,} words, {len(model.roles)} roles; "
        f"{model.epochs} epochs in {model.total_train_time:.1f} s on the {instruction_set()} kernel"
    )
    print("\nNearest words")
    for word in query_words:
        print_neighbors(word, model.wv.most_similar(word, topn=TOPN))

    print("\nWords nearest to a phrase")
    for words, role, head in phrases:
        print_neighbors(f"{' '.join(words)} ({role})", model.most_similar_phrase(words, role, topn=TOPN, head=head))

    print("\nRole weights: the weight of the head in a phrase")
    for role in sorted(model.roles.names[:ROLE_COUNT], key=model.roles.head_share, reverse=True):
        weight = model.roles.head_share(role)
        print(f"  {escape_unprintable(role):<14} {weight:.2f}  {'#' * round(BAR_WIDTH * weight)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", nargs="?")
    try:
        main(parser.parse_args().corpus)
    except LanguageError:
        raise SystemExit("Error: the demo parses only English. For another language, pass CoNLL-U") from None
    except (OSError, ValueError) as error:
        raise SystemExit(f"Error: {error}") from None
