"""Shared by the benchmarks: baseline settings, evaluation scores, early stopping and Markdown tables."""

import argparse
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from gensim.models.callbacks import CallbackAny2Vec

from worel import WoRel, evaluation
from worel.evaluation.embedder import Model

Settings = dict[str, int | float]
Scores = dict[str, float]

SKIP_GRAM: Settings = {"sg": 1, "vector_size": 300, "min_count": 5}
TUNED_GENSIM = SKIP_GRAM | {"window": 5, "negative": 5, "sample": 1e-4, "epochs": 5}
PAPER_GENSIM = SKIP_GRAM | {"window": 10, "negative": 10, "sample": 0, "epochs": 1}
SIMILARITY_DATASETS = {
    "WS sim": "wordsim353-sim.tsv",
    "WS rel": "wordsim353-rel.tsv",
    "SimLex": "simlex999.tsv",
    "MEN": "men.txt",
}
ANALOGY_VOCAB_SIZE = 30_000
PHRASE_TYPES = ("AN", "NN", "VO")


def create_parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)


def add_dataset_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset_directory", metavar="SETS", type=Path, help="the directory of evaluation datasets")


def compute_similarity_scores(model: Model, dataset_directory: Path, files: Mapping[str, str]) -> Scores:
    return {name: evaluation.word_similarity(model, dataset_directory / file)[0].value for name, file in files.items()}


def compute_word_scores(model: Model, dataset_directory: Path) -> Scores:
    """Return four similarity scores, two analogy accuracies, and the mean of the six as "Word score"."""
    scores = compute_similarity_scores(model, dataset_directory, SIMILARITY_DATASETS)
    report = evaluation.analogies(model, dataset_directory / "questions-words.txt", restrict_vocab=ANALOGY_VOCAB_SIZE)
    scores |= {part.capitalize(): report.find(part=part).value for part in ("semantic", "syntactic")}
    return scores | {"Word score": float(np.mean(list(scores.values())))}


def compute_phrase_scores(model: Model, dataset_directory: Path, added: bool = False) -> Scores:
    """Return the three scores on Mitchell & Lapata's (2010) single ratings, and their mean as "Phrase score"."""
    report = evaluation.phrase_similarity(model, dataset_directory / "ml2010.tsv", added=added)
    scores = {part: report.find(part=part, metric="Spearman, single ratings").value for part in PHRASE_TYPES}
    return scores | {"Phrase score": float(np.mean(list(scores.values())))}


def compute_all_scores(model: Model, dataset_directory: Path) -> Scores:
    """Return the word scores, and the phrase score with composed and with added vectors."""
    return compute_word_scores(model, dataset_directory) | {
        "Phrase score": compute_phrase_scores(model, dataset_directory)["Phrase score"],
        "Added": compute_phrase_scores(model, dataset_directory, added=True)["Phrase score"],
    }


def write_plain_text(corpus: Iterable[Sequence[str]], path: Path) -> Path:
    """Write one sentence per line, the format of gensim's `corpus_file`, and return `path`."""
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(" ".join(sentence) + "\n" for sentence in corpus)
    return path


class StopTrainingError(Exception):
    pass


class StopBeforeLastEpoch(CallbackAny2Vec):
    def on_epoch_begin(self, model: WoRel) -> None:
        if len(model.epoch_losses) == model.epochs - 1:
            raise StopTrainingError


class MarkdownTable:
    """Prints each row immediately, so that a long run shows its progress. The first row defines the columns."""

    def __init__(self, first_heading: str) -> None:
        self._first_heading = first_heading
        self._headings: list[str] | None = None

    def add_row(self, name: str, cells: Mapping[str, object]) -> None:
        if self._headings is None:
            self._headings = list(cells)
            _print_row([self._first_heading, *self._headings])
            _print_row(["---"] * (1 + len(self._headings)))
        _print_row([name, *(_format_cell(cells.get(heading, "")) for heading in self._headings)])


def _print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |", flush=True)


def _format_cell(value: object) -> str:
    """Format a float as a score in the docs, such as .649 or −.031."""
    if not isinstance(value, float):
        return str(value)
    return re.sub(r"\b0\.", ".", f"{value:.3f}").replace("-", "−")
