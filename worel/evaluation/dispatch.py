"""Selects the task for each file from its content."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from gensim.test.utils import datapath

from worel.evaluation import datasets
from worel.evaluation.analogy_datasets import is_msr_or_bats, read_analogies
from worel.evaluation.embedder import Embedder, Model
from worel.evaluation.grammar import score_compounds, score_preferences
from worel.evaluation.phrases import score_phrase_pairs, score_replacements
from worel.evaluation.ranking import DEFAULT_RESTRICT_VOCAB
from worel.evaluation.results import Report
from worel.evaluation.schema import Dataset, Item
from worel.evaluation.sentence_datasets import has_sentence_scores, read_sentence_pairs
from worel.evaluation.sentences import score_definitions, score_sentence_pairs
from worel.evaluation.table_reader import File, Table
from worel.evaluation.words import Method, Unknown, check_analogy_options, score_analogies, score_word_pairs
from worel.validation import check_integer

GENSIM_DATASETS = ("wordsim353.tsv", "simlex999.txt", "questions-words.txt")


class Task(NamedTuple):
    """A dataset that has been read, and the call that scores it."""

    embedder: Embedder
    dataset: Dataset[object]
    run: Callable[[], Report]


def evaluate(
    model: Model,
    *files: File,
    added: bool = False,
    case_sensitive: bool = False,
    method: Method = "3cosadd",
    unknown: Unknown = "skip",
    restrict_vocab: int | None = DEFAULT_RESTRICT_VOCAB,
    k: int = 10,
    encoding: str = "utf-8",
) -> Report:
    """Score a model on each file, with the task detected from the file's content.

    Args:
        model: A worel model, a gensim model or `KeyedVectors`.
        files: Paths or URLs. By default, gensim's copies of WordSim-353, SimLex-999 and the Google analogies.
        added: Whether to sum word vectors instead of using the model's composition.
        case_sensitive: Whether words that differ in case are different words.
        method: For analogies, `"3cosadd"` or `"3cosmul"`.
        unknown: Whether an analogy with an unknown word is skipped (`"skip"`) or incorrect (`"wrong"`).
        restrict_vocab: How many of the most frequent words analogies and replacements use, or None for all.
        k: The cut-off for recall in phrase replacements.
        encoding: The text encoding of the files.

    Returns:
        The scores of all files, in order.

    Raises:
        ValueError: An option or a file is invalid, or the vocabulary covers no item of a file.
            Without `files`, it is enough that the vocabulary covers an item of any of the three.
        KeyError: A file needs a role that the model lacks.
    """
    check_analogy_options(method, unknown)
    k = check_integer("k", k, minimum=1)
    embedder = Embedder(model, added=added, case_sensitive=case_sensitive)
    restricted_embedder = Embedder(model, added=added, case_sensitive=case_sensitive, restrict_vocab=restrict_vocab)
    analogy_scorer = partial(score_analogies, method=method, unknown=unknown)

    def load_task(file: File) -> Task:
        if is_msr_or_bats(file):
            return _build_task(analogy_scorer, restricted_embedder, read_analogies(file, encoding))
        table = Table(file, encoding)
        if has_sentence_scores(table):
            return _build_task(score_sentence_pairs, embedder, read_sentence_pairs(file, encoding, embedder.field))
        schema = datasets.detect_schema(table, datasets.ALL_SCHEMAS)
        if schema is datasets.WORD_PAIRS:
            return _build_task(score_word_pairs, embedder, datasets.WORD_PAIRS.read_dataset(table))
        if schema is datasets.ANALOGIES:
            return _build_task(analogy_scorer, restricted_embedder, datasets.ANALOGIES.read_dataset(table))
        if schema is datasets.DEFINITIONS:
            return _build_task(score_definitions, embedder, datasets.DEFINITIONS.read_dataset(table))
        if schema is datasets.PREFERENCES:
            return _build_task(score_preferences, embedder, datasets.PREFERENCES.read_dataset(table))
        if schema is datasets.COMPOUNDS:
            return _build_task(score_compounds, embedder, datasets.COMPOUNDS.read_dataset(table))
        if schema is datasets.REPLACEMENTS:
            replacements = datasets.REPLACEMENTS.read_dataset(table)
            return _build_task(partial(score_replacements, k=k), restricted_embedder, replacements)
        phrase_schema = datasets.detect_schema(table, datasets.PHRASE_SCHEMAS)
        return _build_task(score_phrase_pairs, embedder, phrase_schema.read_dataset(table))

    # Every file is read before any is scored, so that an invalid file fails early.
    tasks = [load_task(file) for file in files or map(datapath, GENSIM_DATASETS)]
    if files:
        return sum((task.embedder.check_coverage(task.run(), task.dataset) for task in tasks), Report(()))
    report = sum((task.run() for task in tasks), Report(()))
    return embedder.check_coverage(report, tasks[0].dataset)


def _build_task(
    scorer: Callable[[Embedder, Dataset[Item]], Report], embedder: Embedder, dataset: Dataset[Item]
) -> Task:
    return Task(embedder, dataset, partial(scorer, embedder, dataset))
