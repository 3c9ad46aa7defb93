"""Scores and times the word, phrase, grammar and sentence queries of a saved `WoRel`.

    OPENBLAS_NUM_THREADS=1 python benchmarks/queries.py model.worel SETS

SETS is a directory with the files that `common.py` and this script name. The model should be lower-cased. Strings are
encoded with the model's parser, or else with the built-in English one. Times are CPU time.
"""

import csv
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from common import MarkdownTable, add_dataset_argument, compute_phrase_scores, compute_word_scores, create_parser
from scipy.stats import spearmanr

from worel import WoRel, evaluation
from worel.evaluation.grammar import PARAPHRASE_CUTOFF
from worel.models.snapshot import Snapshot
from worel.skipgram.queries.paraphrases import ParaphraseRanker
from worel.skipgram.queries.reader import QueryReader
from worel.skipgram.queries.service import create_lexicon
from worel.skipgram.structure import SkipGramStructure

TIMED_CALL_COUNT = 100


def read_rows(path: Path) -> list[list[str]]:
    return [line.lower().split() for line in path.read_text("utf-8").splitlines()]


def score_verb_similarity(model: WoRel, path: Path) -> float:
    """Return Spearman's correlation on the verb pairs of SimLex-999."""
    pairs = [row for row in read_rows(path) if row[2] == "v" and row[0] in model.wv and row[1] in model.wv]
    return float(spearmanr([model.wv.similarity(*row[:2]) for row in pairs], [float(row[3]) for row in pairs])[0])


def score_added_paraphrases(model: WoRel, rows: list[list[str]]) -> float:
    """Return the MRR of the sum of the two word vectors, under the filters and ranking of `most_similar_phrase`."""
    snapshot: Snapshot[SkipGramStructure] = model._get_snapshot()  # no public query takes another vector
    lexicon, vectors = create_lexicon(snapshot), np.asarray(model.wv.vectors)
    reader = QueryReader(snapshot.lookup, model.roles, lexicon, True, None, model.field)
    ranker = ParaphraseRanker(lexicon, model.field == "lemma")
    reciprocal_ranks = []
    for first, second, role, *answers in rows:
        tree = reader.read([first, second], role, None)
        word_vectors = list(vectors[tree.rows])
        results = ranker.rank_words(vectors, tree, word_vectors, word_vectors[0] + word_vectors[1], PARAPHRASE_CUTOFF)
        reciprocal_ranks.append(
            1 / next((rank for rank, (word, _) in enumerate(results, 1) if word in answers), np.inf)
        )
    return float(np.mean(reciprocal_ranks))


def score_intents(model: WoRel, texts: Sequence[str], labels: Sequence[str]) -> float:
    """Return the fraction of the texts whose nearest other text has the same label."""
    vectors = model.encode(texts)
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    return float(np.mean(np.array(labels)[cosines.argmax(axis=1)] == labels))


def print_scores(model: WoRel, directory: Path, paraphrases: list[list[str]], intents: list[list[str]]) -> None:
    table = MarkdownTable("Task")

    def add_row(name: str, score: float, baseline: float | str = "") -> None:
        table.add_row(name, {"Score": score, "Added vectors, or the cosine": baseline})

    def add_task(name: str, task: Callable[..., evaluation.Report], file_name: str) -> None:
        add_row(name, *(task(model, directory / file_name, added=added)[-1].value for added in (False, True)))

    add_row("Word score", compute_word_scores(model, directory)["Word score"])
    add_row("SimLex-999, verbs", score_verb_similarity(model, directory / "simlex999.tsv"))
    add_row(
        "Phrase score", *(compute_phrase_scores(model, directory, added)["Phrase score"] for added in (False, True))
    )
    add_task("GS2011, mean ratings", evaluation.phrase_similarity, "gs2011.txt")
    (paraphrase_score,) = evaluation.paraphrases(model, directory / "paraphrases-dev.tsv")
    add_row(
        "Paraphrases, both with the same ranking", paraphrase_score.value, score_added_paraphrases(model, paraphrases)
    )
    add_row("Roles found", float(np.mean([row[2] in model.parse_phrase(row[:2]).roles for row in paraphrases])))
    add_task("Selectional preferences", evaluation.selectional_preferences, "sp10k-dev.tsv")
    (compound_score,) = evaluation.compositionality(model, directory / "reddy2011.tsv")
    add_row(f"Compositionality, {compound_score.coverage:.0%} covered", compound_score.value)
    add_task("RELPRON dev", evaluation.relative_clauses, "relpron-dev.txt")
    add_task("STS dev", evaluation.sentence_similarity, "sts-dev.conllu")
    add_row("Intents", score_intents(model, *zip(*intents, strict=True)))


def print_latencies(model: WoRel, paraphrases: list[list[str]], intents: list[list[str]]) -> None:
    table = MarkdownTable("Call")

    def add_row(name: str, call: Callable[[list[str]], object], rows: list[list[str]]) -> None:
        milliseconds = []
        for row in rows[:TIMED_CALL_COUNT]:
            start = time.process_time()
            call(row)
            milliseconds.append(1000 * (time.process_time() - start))
        table.add_row(name, {"Median, ms": f"{np.median(milliseconds):.2f}"})

    add_row("`phrase`, two words and a role", lambda row: model.phrase(row[:2], row[2]), paraphrases)
    add_row("`phrase`, a string of two words", lambda row: model.phrase(" ".join(row[:2])), paraphrases)
    add_row("`most_similar_phrase`", lambda row: model.most_similar_phrase(row[:2], row[2]), paraphrases)
    add_row("gensim's `most_similar`", lambda row: model.wv.most_similar(row[:2]), paraphrases)
    add_row("`plausibility`", lambda row: model.plausibility(row[:2], row[2]), paraphrases)
    add_row("`fillers`", lambda row: model.fillers([row[0], "?"], row[2]), paraphrases)
    add_row("`encode`, one short string", lambda row: model.encode(row[:1]), intents)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("model")
    add_dataset_argument(parser)
    options = parser.parse_args()
    model, directory = WoRel.load(options.model, mmap="r"), options.dataset_directory
    model.workers, model.parser = 1, model.parser or "en"
    paraphrases = [
        row
        for row in read_rows(directory / "paraphrases-dev.tsv")
        if row[0] in model.wv and row[1] in model.wv and any(answer in model.wv for answer in row[3:])
    ]
    with open(directory / "banking77-dev.csv", newline="", encoding="utf-8") as file:
        intents = list(csv.reader(file))[1:]
    print_scores(model, directory, paraphrases, intents)
    print()
    print_latencies(model, paraphrases, intents)


if __name__ == "__main__":
    main()
