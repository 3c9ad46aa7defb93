"""Scores and times PasModel, and reproduces the comparison of Hashimoto et al. (2014).

    python benchmarks/pas.py scores CORPUS --sets SETS
    python benchmarks/pas.py paper CORPUS --sets SETS --epochs 1
    python benchmarks/pas.py speed CORPUS --workers 2

`scores` trains the default model. `paper` is the published comparison: for each vector size, skip-gram and the four
compositions with and without the bag of words. CORPUS is English CoNLL-U, whose lower-cased lemmas are used.
SETS is a directory with ml2010.tsv and gs2011.txt.
"""

import argparse
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from common import PHRASE_TYPES, MarkdownTable, compute_phrase_scores, create_parser, write_plain_text
from gensim.models import Word2Vec

from worel import ConllCorpus, PasModel, evaluation, instruction_set
from worel.corpus.encoded import EncodedCorpus
from worel.pas.tagged_corpus import TaggedCorpus
from worel.pas.weights import COMPOSITIONS

SKIP_GRAM = {"sg": 1, "window": 5, "sample": 1e-4}
COMPOSITION_NAMES = [name for name in COMPOSITIONS if name is not None]


@contextmanager
def report_throughput(table: MarkdownTable, name: str, item_count: int) -> Iterator[None]:
    """Time the `with` block, and add its items per second to `table`."""
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    yield
    seconds = {"Per second": time.perf_counter() - wall_start, "Per CPU second": time.process_time() - cpu_start}
    table.add_row(name, {heading: f"{item_count / value / 1e6:.2f}M" for heading, value in seconds.items()})


def measure_speed(corpus: EncodedCorpus, workers: int) -> None:
    table = MarkdownTable("Operation")
    tagged_corpus = TaggedCorpus(corpus, workers)
    with report_throughput(table, "Structure extraction, in tokens", len(corpus.tokens)):
        _ = tagged_corpus.structure_counts  # computed on first access
    for name, create_model in (("PasModel.paper", PasModel.paper), ("PasModel", PasModel)):
        model = create_model(vector_size=50, workers=workers)
        model.build_vocab(corpus)
        with report_throughput(table, f"`{name}`, in structures", sum(model.categories.values())):
            model.train(corpus, epochs=1)


def score_model(table: MarkdownTable, name: str, train: Callable[..., Word2Vec], options: argparse.Namespace) -> None:
    """Train a model, and add its scores and training time to `table`."""
    start = time.process_time()
    model = train(workers=options.workers, seed=options.seed)
    cpu_seconds = time.process_time() - start
    phrase_scores = compute_phrase_scores(model, options.sets)
    triple_score = evaluation.phrase_similarity(model, options.sets / "gs2011.txt").find(
        metric="Spearman, mean ratings"
    )
    cells = {part: phrase_scores[part] for part in PHRASE_TYPES}
    table.add_row(name, cells | {"GS2011": triple_score.value, "CPU seconds": round(cpu_seconds)})


def compare_compositions(sentences: ConllCorpus, corpus: EncodedCorpus, options: argparse.Namespace) -> None:
    table = MarkdownTable("Model")
    with tempfile.TemporaryDirectory() as directory:
        text_path = str(write_plain_text(sentences, Path(directory, "text.txt")))
        for vector_size in options.sizes:
            settings = {"vector_size": vector_size, "epochs": options.epochs}
            train = partial(Word2Vec, corpus_file=text_path, **SKIP_GRAM, **settings)
            score_model(table, f"{vector_size:,}, skip-gram, added", train, options)
            for bag_of_words, composition in itertools.product((False, True), COMPOSITION_NAMES):
                name = f"{vector_size:,}, `{composition}`"
                if bag_of_words:
                    name += ", bag of words"
                train = partial(PasModel.paper, corpus, bag_of_words=bag_of_words, composition=composition, **settings)
                score_model(table, name, train, options)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("command", choices=["scores", "paper", "speed"])
    parser.add_argument("corpus", nargs="+", help="files, globs or a directory")
    parser.add_argument("--sets", type=Path, help="the directory of evaluation datasets")
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 1000], help="the vector sizes of `paper`")
    parser.add_argument("--epochs", type=int, default=5, help="the epochs of `paper`")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.command != "speed" and options.sets is None:
        parser.error(f"{options.command} requires --sets")

    sentences = ConllCorpus(options.corpus, field="lemma", lowercase=True)
    corpus = EncodedCorpus(sentences, options.workers)
    print(f"{len(corpus.tokens):,} tokens; instruction set: {instruction_set()}\n")
    if options.command == "speed":
        measure_speed(corpus, options.workers)
    elif options.command == "scores":
        score_model(MarkdownTable("Model"), "`PasModel`", partial(PasModel, corpus), options)
    else:
        compare_compositions(sentences, corpus, options)


if __name__ == "__main__":
    main()
