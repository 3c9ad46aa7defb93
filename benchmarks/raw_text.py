"""From raw text to vectors: times and scores the default model, and gensim on ready tokens, in one run.

    python benchmarks/raw_text.py TEXTS SETS [--only worel gensim] [--keep DIRECTORY]
    python benchmarks/raw_text.py TEXTS SETS --parser es.parser --similarity multisimlex-es.tsv

The times of WoRel include reading, tokenizing and parsing. gensim and `token-lists` read a prepared file of the same
lower-cased tokens, which is not timed. With `--similarity`, that file of SETS replaces the English scores.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import (
    TUNED_GENSIM,
    MarkdownTable,
    Scores,
    add_dataset_argument,
    compute_phrase_scores,
    compute_word_scores,
    create_parser,
    write_plain_text,
)
from gensim.models import FastText, Word2Vec

from worel import TextCorpus, WoRel, evaluation

FASTTEXT_DEFAULTS = {"sg": 1, "vector_size": 100, "alpha": 0.05, "sample": 1e-4, "min_count": 5}  # the program's own
MODEL_NAMES = ("worel", "quick", "token-lists", "gensim", "gensim-defaults", "fasttext")


def create_trainers(corpus: TextCorpus, token_path: str, workers: int) -> dict[str, Callable[[], Word2Vec]]:
    return {
        "worel": lambda: WoRel(corpus, workers=workers),
        "quick": lambda: WoRel.quick(corpus, workers=workers),
        "token-lists": lambda: WoRel(corpus_file=token_path, workers=workers),
        "gensim": lambda: Word2Vec(corpus_file=token_path, workers=workers, **TUNED_GENSIM),
        "gensim-defaults": lambda: Word2Vec(corpus_file=token_path, workers=workers),
        "fasttext": lambda: FastText(corpus_file=token_path, workers=workers, **FASTTEXT_DEFAULTS),
    }


def compute_scores(model: Word2Vec, options: argparse.Namespace) -> Scores:
    directory = options.dataset_directory
    if options.similarity:
        return {"Spearman": evaluation.word_similarity(model, directory / options.similarity)[0].value}
    has_roles = isinstance(model, WoRel) and bool(model.roles)
    phrase_score = compute_phrase_scores(model, directory, added=not has_roles)["Phrase score"]
    return compute_word_scores(model, directory) | {"Phrase score": phrase_score}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("texts")
    add_dataset_argument(parser)
    parser.add_argument("--only", nargs="+", choices=MODEL_NAMES, default=MODEL_NAMES)
    parser.add_argument("--parser", default="en")
    parser.add_argument("--similarity", help="a word similarity file in SETS")
    parser.add_argument("--keep", type=Path, help="a directory for the token file, which is reused, and the models")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    corpus, table = TextCorpus(options.texts, options.parser, lowercase=True), MarkdownTable("Model")
    with tempfile.TemporaryDirectory() as temporary_directory:
        token_path = (options.keep or Path(temporary_directory)) / "tokens.txt"
        if not token_path.exists() and set(options.only) - {"worel", "quick"}:
            write_plain_text(corpus, token_path)
        trainers = create_trainers(corpus, str(token_path), options.workers)
        for name in options.only:
            wall_start, cpu_start = time.perf_counter(), time.process_time()
            model = trainers[name]()
            times = {"Seconds": time.perf_counter() - wall_start, "CPU seconds": time.process_time() - cpu_start}
            cells = {"Tokens": f"{model.corpus_total_words:,}"} | {key: f"{value:.1f}" for key, value in times.items()}
            table.add_row(name, cells | compute_scores(model, options))
            if options.keep and name != "fasttext":
                model.save(str(options.keep / f"{name}.model"))
            del model


if __name__ == "__main__":
    main()
