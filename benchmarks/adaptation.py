"""Measures training in several steps: new words, domain adaptation, stopping early, shards and warm starts.

    python benchmarks/adaptation.py MODEL SETS --treebank EWT --shard CONLLU --domain TEXT [--gensim MODEL]

MODEL is a default WoRel of lower-cased English. Each section runs if its input is given: `--treebank` (new words and
warm starts), `--shard` (stopping early and shards) and `--domain` (biomedical text, with gensim if `--gensim` names a
Word2Vec of the same corpus).
"""

import argparse
import contextlib
import random
import string
from collections import Counter
from pathlib import Path

import numpy as np
from common import (
    SIMILARITY_DATASETS,
    MarkdownTable,
    StopBeforeLastEpoch,
    StopTrainingError,
    add_dataset_argument,
    compute_similarity_scores,
    compute_word_scores,
    create_parser,
)
from gensim.models import KeyedVectors, Word2Vec

from worel import ConllCorpus, Sentence, TextCorpus, WoRel

DOMAIN_DATASETS = {"UMNSRS": "umnsrs-sim.tsv", "Bio-SimLex": "bio-simlex.tsv"}
RENAMED_COUNT = 100
MIN_RENAMED_COUNT = 20
NEIGHBOUR_COUNT = 10
SHARD_COUNT = 4
MAIN_ROLES = ("det", "case", "amod", "compound", "nmod", "nsubj", "obj")


def compute_word_score(model: Word2Vec, options: argparse.Namespace) -> float:
    return compute_word_scores(model, options.dataset_directory)["Word score"]


def compute_mean_similarity(wv: KeyedVectors, keys: list[str], options: argparse.Namespace) -> float:
    scores = compute_similarity_scores(wv.vectors_for_all(keys), options.dataset_directory, SIMILARITY_DATASETS)
    return float(np.mean(list(scores.values())))


def list_nouns(sentences: list[Sentence], wv: KeyedVectors) -> list[str]:
    """Return the known words that are nearly always nouns, the most frequent first."""
    totals = Counter(word for sentence in sentences for word in sentence)
    pairs = (pair for sentence in sentences for pair in zip(sentence, sentence.tags or (), strict=True))
    nouns = Counter(word for word, tag in pairs if tag == "NOUN" and word.isalpha() and word in wv)
    return [word for word, count in nouns.most_common() if count >= max(MIN_RENAMED_COUNT, 0.8 * totals[word])]


def measure_new_words(treebank: list[Sentence], base: WoRel, options: argparse.Namespace) -> None:
    table, generator, nouns = MarkdownTable("Renamed nouns"), random.Random(0), list_nouns(treebank, base.wv)
    selections = {"The most frequent": nouns[:RENAMED_COUNT], "A random sample": generator.sample(nouns, RENAMED_COUNT)}
    for label, selected in selections.items():
        names = {noun: "".join(generator.choices(string.ascii_lowercase, k=8)) for noun in selected}
        corpus = []
        for sentence in treebank:
            words = [names.get(word, word) for word in sentence]
            lemmas = [names.get(word, lemma) for word, lemma in zip(sentence, sentence.lemmas or (), strict=True)]
            corpus.append(Sentence(words, sentence.heads, sentence.roles, sentence.tags, lemmas))
        model = WoRel.load(options.model)
        model.build_vocab(corpus, update=True)
        model.train(corpus)
        neighbours = {
            noun: [word for word, _ in model.wv.most_similar(name, topn=NEIGHBOUR_COUNT)]
            for noun, name in names.items()
        }
        cells = {
            "New neighbours": float(np.mean([word not in base.wv for words in neighbours.values() for word in words])),
            "Original found": float(np.mean([noun in words for noun, words in neighbours.items()])),
            "Word score change": compute_word_score(model, options) - compute_word_score(base, options),
            "Largest gate drift": max(abs(model.roles.head_share(r) - base.roles.head_share(r)) for r in MAIN_ROLES),
        }
        table.add_row(label, cells)


def measure_warm_starts(treebank: list[Sentence], base: WoRel, options: argparse.Namespace) -> None:
    table, unit_vectors = MarkdownTable("Start"), base.wv.vectors_for_all(base.wv.index_to_key)
    unit_vectors.unit_normalize_all()
    for label, vectors, freeze in (("Unit norms", unit_vectors, False), ("Frozen", base.wv, True)):
        model = WoRel()
        model.build_vocab(treebank)
        model.warm_start(vectors, freeze=freeze)
        model.train(treebank)
        shared = [word for word in model.wv.index_to_key if word in vectors]
        cells = {
            "Similarity before": compute_mean_similarity(vectors, shared, options),
            "After": compute_mean_similarity(model.wv, shared, options),
        }
        table.add_row(label, cells | {role: model.roles.head_share(role) for role in MAIN_ROLES})
    table.add_row("The donor", {role: base.roles.head_share(role) for role in MAIN_ROLES})


def measure_steps(options: argparse.Namespace) -> None:
    table, sentences = MarkdownTable("Training"), list(ConllCorpus(options.shard, lowercase=True))
    table.add_row("One run", {"Word score": compute_word_score(WoRel(sentences), options)})

    model = WoRel()
    model.build_vocab(sentences)
    with contextlib.suppress(StopTrainingError):
        model.train(sentences, callbacks=[StopBeforeLastEpoch()])
    table.add_row("Stopped before the last epoch", {"Word score": compute_word_score(model, options)})

    model.build_vocab(sentences)
    model.train(sentences[:100])
    model.train(sentences)
    table.add_row("After a trial on 100 sentences", {"Word score": compute_word_score(model, options)})

    model.build_vocab(sentences)
    for indices in np.array_split(np.arange(len(sentences)), SHARD_COUNT):
        model.train(sentences[indices[0] : indices[-1] + 1])
    table.add_row(f"In {SHARD_COUNT} shards", {"Word score": compute_word_score(model, options)})


def measure_domain(base: WoRel, options: argparse.Namespace) -> None:
    corpus = TextCorpus(options.domain, lowercase=True)
    adapted = WoRel.load(options.model)
    adapted.build_vocab(corpus, update=True)
    adapted.train(corpus)
    models: dict[str, Word2Vec] = {"The base model": base, "The domain alone": WoRel(corpus), "Adapted": adapted}
    if options.gensim:
        token_lists, gensim = [sentence.words for sentence in corpus], Word2Vec.load(str(options.gensim))
        gensim.build_vocab(token_lists, update=True)
        gensim.train(token_lists, total_examples=len(token_lists), epochs=gensim.epochs)
        models["gensim, continued"] = gensim
    # Every model is scored on the same pairs: those whose words they all know.
    shared = [word for word in adapted.wv.index_to_key if all(word in model.wv for model in models.values())]
    table = MarkdownTable("Model")
    for label, model in models.items():
        scores = compute_similarity_scores(model.wv.vectors_for_all(shared), options.dataset_directory, DOMAIN_DATASETS)
        table.add_row(label, scores | {"Word score": compute_word_score(model, options)})


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("model", type=Path)
    add_dataset_argument(parser)
    for name in ("--treebank", "--shard", "--domain", "--gensim"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    base = WoRel.load(options.model, mmap="r")
    if options.treebank:
        treebank = list(ConllCorpus(options.treebank, lowercase=True))
        measure_new_words(treebank, base, options)
        measure_warm_starts(treebank, base, options)
    if options.shard:
        measure_steps(options)
    if options.domain:
        measure_domain(base, options)


if __name__ == "__main__":
    main()
