"""Reproduces Tables 1 and 2 of the WoRel paper (Konkol 2017) on any corpus.

    python benchmarks/tables.py CORPUS SETS [--keep DIRECTORY] [--only WoRel fasttext]

With --keep, trained models are cached in that directory, so an interrupted run does not train them again.
"""

import tempfile
from functools import partial
from pathlib import Path

from common import (
    TUNED_GENSIM,
    MarkdownTable,
    Scores,
    add_dataset_argument,
    compute_all_scores,
    compute_similarity_scores,
    create_parser,
    write_plain_text,
)
from gensim.models import FastText, KeyedVectors, Word2Vec

import worel
from worel import ConllCorpus, DependencySkipGram, WoRel, evaluation
from worel.evaluation.embedder import Model

TOPN = 5
GENSIM_MODELS = {
    "gensim-defaults": Word2Vec,
    "skip-gram-5": partial(Word2Vec, **TUNED_GENSIM),
    "skip-gram-2": partial(Word2Vec, **TUNED_GENSIM | {"window": 2}),
    "fasttext": partial(FastText, **TUNED_GENSIM, alpha=0.05),  # the fastText program's defaults
}
WOREL_MODELS = {
    "DependencySkipGram": DependencySkipGram,
    "WoRel.paper-5-epochs": WoRel.paper,
    "WoRel": WoRel,
}
COMPOSITIONS = {
    f"{name}-100d": partial(WoRel.paper, composition=name, vector_size=100, epochs=1)
    for name in ("scalar", "gate", "matrix")
}
PAPER_SIMILARITY_DATASETS = {
    "RG-65": "rg65.tsv",
    "WS all": "wordsim353.tsv",
    "WS rel": "wordsim353-rel.tsv",
    "WS sim": "wordsim353-sim.tsv",
}
PHRASE_ROLES = {
    "police officer": "compound",
    "army officer": "compound",
    "life partner": "compound",
    "business partner": "compound",
    "scientific publication": "amod",
    "snow falls": "nsubj",
    "make decision": "obj",
    "provide proof": "obj",
}


def load_or_train(name: str, corpus: ConllCorpus, cache_directory: Path, workers: int) -> Model:
    if name in GENSIM_MODELS:
        path = cache_directory / f"{name}.bin"
        if not path.exists():
            text_path = write_plain_text(corpus, cache_directory / "corpus.txt")
            model = GENSIM_MODELS[name](corpus_file=str(text_path), workers=workers)
            model.wv.save_word2vec_format(path, binary=True)
        return KeyedVectors.load_word2vec_format(path, binary=True)
    path = cache_directory / f"{name}.worel"
    if not path.exists():
        train = (WOREL_MODELS | COMPOSITIONS)[name]
        train(corpus, workers=workers).save(path)
    return worel.load(path, mmap="r")


def compute_paper_scores(model: Model, dataset_directory: Path) -> Scores:
    """Score by the paper's protocol: analogies over the whole vocabulary, with unknown words counted as errors."""
    scores = compute_similarity_scores(model, dataset_directory, PAPER_SIMILARITY_DATASETS)
    analogy_path = dataset_directory / "questions-words.txt"
    report = evaluation.analogies(model, analogy_path, unknown="wrong", restrict_vocab=None)
    return scores | {f"Analogy, {score.part}": score.value for score in report}


def format_nearest_words(model: Model, phrase: str, role: str) -> str:
    words = phrase.split()
    wv = model if isinstance(model, KeyedVectors) else model.wv
    if not all(word in wv for word in words):
        return "unknown word"
    if isinstance(model, WoRel) and role in model.roles:
        neighbors = model.most_similar_phrase(words, role, topn=TOPN, head=0 if role == "obj" else 1)
    else:
        neighbors = wv.similar_by_vector(wv[words].sum(axis=0), topn=TOPN + len(words))
    return ", ".join([word for word, _ in neighbors if word not in words][:TOPN])


def main() -> None:
    names = [*GENSIM_MODELS, *WOREL_MODELS, *COMPOSITIONS]
    parser = create_parser(__doc__)
    parser.add_argument("corpus")
    add_dataset_argument(parser)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a cache directory for the models of this corpus")
    options = parser.parse_args()

    corpus = ConllCorpus(options.corpus, lowercase=True)
    score_table = MarkdownTable("Model")
    nearest_words: dict[str, dict[str, str]] = {phrase: {} for phrase in PHRASE_ROLES}
    with tempfile.TemporaryDirectory() as temporary_directory:
        cache_directory = options.keep or Path(temporary_directory)
        cache_directory.mkdir(parents=True, exist_ok=True)
        for name in options.only:
            model = load_or_train(name, corpus, cache_directory, options.workers)
            scores = compute_all_scores(model, options.dataset_directory)
            summary_scores = {metric: scores[metric] for metric in ("Word score", "Phrase score", "Added")}
            score_table.add_row(name, compute_paper_scores(model, options.dataset_directory) | summary_scores)
            if name not in COMPOSITIONS:
                for phrase, role in PHRASE_ROLES.items():
                    nearest_words[phrase][name] = format_nearest_words(model, phrase, role)
    print()
    phrase_table = MarkdownTable("Phrase")
    for phrase, cells in nearest_words.items():
        phrase_table.add_row(phrase, cells)


if __name__ == "__main__":
    main()
