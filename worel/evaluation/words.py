"""The word-level tasks: similarity and analogies."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Literal

import numpy as np

from worel.evaluation import statistics
from worel.evaluation.analogy_datasets import read_analogies
from worel.evaluation.datasets import WORD_PAIRS, Analogy, RatedPair
from worel.evaluation.embedder import UNKNOWN_ROW, Embedder, Model
from worel.evaluation.ranking import DEFAULT_RESTRICT_VOCAB, grade_analogies
from worel.evaluation.results import Report, Score
from worel.evaluation.schema import Dataset
from worel.evaluation.table_reader import File, Table
from worel.validation import check_boolean, check_choice
from worel.vectors.geometry import compute_cosines

Method = Literal["3cosadd", "3cosmul"]
Unknown = Literal["skip", "wrong"]

METHOD_NAMES = {"3cosadd": "3CosAdd", "3cosmul": "3CosMul"}
SYNTACTIC_SECTION_PREFIX = "gram"
# As in MEN's lemma form: "sun-n".
POS_SUFFIX = re.compile(r"(?<=.)[-_][nvjar]$", re.IGNORECASE)


def word_similarity(model: Model, file: File, *, case_sensitive: bool = False, encoding: str = "utf-8") -> Report:
    """Compute Spearman's correlation between the cosines of word pairs and their ratings.

    Args:
        model: A worel model, a gensim model or `KeyedVectors`.
        file: The path or URL of rated word pairs.
        case_sensitive: Whether words that differ in case are different words.
        encoding: The text encoding of the file.

    Returns:
        One score, over the pairs whose words are both in the vocabulary.

    Raises:
        ValueError: The file is invalid, or the vocabulary covers none of its pairs.
    """
    embedder = Embedder(model, case_sensitive=case_sensitive)
    dataset = WORD_PAIRS.read_dataset(Table(file, encoding))
    return embedder.check_coverage(score_word_pairs(embedder, dataset), dataset)


def analogies(
    model: Model,
    file: File,
    *,
    method: Method = "3cosadd",
    unknown: Unknown = "skip",
    restrict_vocab: int | None = DEFAULT_RESTRICT_VOCAB,
    by_section: bool = False,
    case_sensitive: bool = False,
    encoding: str = "utf-8",
) -> Report:
    """Compute the accuracy on questions of the form "a is to b as c is to d".

    Args:
        model: A worel model, a gensim model or `KeyedVectors`.
        file: The path or URL of a table of analogies, of either MSR file, or of a BATS file or directory.
        method: `"3cosadd"` or `"3cosmul"`.
        unknown: Whether a question with an unknown word is skipped (`"skip"`) or incorrect (`"wrong"`).
        restrict_vocab: How many of the most frequent words to use, or None for all. Any other word is unknown.
        by_section: Whether to add a score for each section.
        case_sensitive: Whether words that differ in case are different words.
        encoding: The text encoding of the file.

    Returns:
        The overall accuracy, followed by the semantic and syntactic accuracy if the file has both types of section.

    Raises:
        ValueError: An option or the file is invalid, or the vocabulary covers none of the questions.
    """
    check_analogy_options(method, unknown)
    check_boolean("by_section", by_section)
    embedder = Embedder(model, case_sensitive=case_sensitive, restrict_vocab=restrict_vocab)
    dataset = read_analogies(file, encoding)
    report = score_analogies(embedder, dataset, method=method, unknown=unknown, by_section=by_section)
    return embedder.check_coverage(report, dataset)


def check_analogy_options(method: str, unknown: str) -> None:
    check_choice("method", method, METHOD_NAMES)
    check_choice("unknown", unknown, ("skip", "wrong"))


def score_word_pairs(embedder: Embedder, dataset: Dataset[RatedPair]) -> Report:
    """Implement `word_similarity`, without the coverage check."""
    # A model whose keys have the same suffixes covers more pairs as they are written.
    candidates = [
        [pair for pair in pairs if embedder.has_words(pair.first + pair.second)]
        for pairs in (dataset.items, _strip_pos_suffixes(dataset.items))
    ]
    covered = max(candidates, key=len)
    similarities = compute_cosines(
        [embedder.embed_word(*pair.first) for pair in covered], [embedder.embed_word(*pair.second) for pair in covered]
    )
    estimate = statistics.estimate_spearman(similarities, [pair.rating for pair in covered])
    return Report((Score(dataset.name, "all", "Spearman", "words", *estimate, len(covered), len(dataset.items)),))


def score_analogies(
    embedder: Embedder, dataset: Dataset[Analogy], *, method: Method, unknown: Unknown, by_section: bool = False
) -> Report:
    """Implement `analogies`, without the coverage check."""
    is_covered, is_correct = _grade_questions(embedder, dataset.items, method)

    sections = np.array([question.section for question in dataset.items], dtype=np.dtypes.StringDType())
    is_syntactic = np.strings.startswith(sections, SYNTACTIC_SECTION_PREFIX)
    part_masks = [("all", np.ones_like(is_covered))]
    if is_syntactic.any() and not is_syntactic.all():
        part_masks += [("semantic", ~is_syntactic), ("syntactic", is_syntactic)]
    if by_section:
        part_masks += [(name, sections == name) for name in dict.fromkeys(sections.tolist()) if name]

    metric = METHOD_NAMES[method]
    if unknown == "wrong":
        metric += ", unknown wrong"
    scores = []
    for part, mask in part_masks:
        covered_count, total_count = int(is_covered[mask].sum()), int(mask.sum())
        trial_count = covered_count if unknown == "skip" else total_count
        accuracy = statistics.estimate_proportion(int(is_correct[mask].sum()), trial_count)
        scores.append(Score(dataset.name, part, metric, "words", *accuracy, covered_count, total_count))
    return Report(tuple(scores))


def _strip_pos_suffixes(pairs: Sequence[RatedPair]) -> list[RatedPair]:
    """Return the pairs without their part-of-speech suffixes, or no pairs unless every word has one."""
    if not all(POS_SUFFIX.search(word) for pair in pairs for word in pair.first + pair.second):
        return []
    return [
        pair._replace(first=(POS_SUFFIX.sub("", pair.first[0]),), second=(POS_SUFFIX.sub("", pair.second[0]),))
        for pair in pairs
    ]


def _grade_questions(embedder: Embedder, questions: Sequence[Analogy], method: Method) -> tuple[np.ndarray, np.ndarray]:
    """Return two boolean masks: the covered questions, and the correctly answered ones."""
    query_words = list(chain.from_iterable(question.query for question in questions))
    answer_words = list(chain.from_iterable(question.answers for question in questions))
    word_to_row = {word: embedder.find_row(word) for word in {*query_words, *answer_words}}
    query_rows = np.fromiter(map(word_to_row.__getitem__, query_words), np.int64).reshape(-1, 3)
    answer_rows = np.fromiter(map(word_to_row.__getitem__, answer_words), np.int64)
    answer_questions = np.repeat(np.arange(len(questions)), [len(question.answers) for question in questions])

    has_known_query = (query_rows != UNKNOWN_ROW).all(axis=1)
    is_usable_answer = (answer_rows != UNKNOWN_ROW) & has_known_query[answer_questions]
    covered_questions, renumbered_questions = np.unique(answer_questions[is_usable_answer], return_inverse=True)

    is_covered, is_correct = np.zeros((2, len(questions)), bool)
    is_covered[covered_questions] = True
    is_correct[covered_questions] = grade_analogies(
        embedder.wv.vectors,
        embedder.canonical_rows,
        query_rows[covered_questions],
        renumbered_questions,
        answer_rows[is_usable_answer],
        use_cosmul=method == "3cosmul",
    )
    return is_covered, is_correct
