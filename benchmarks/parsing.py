"""Measure the conversion of spaCy's trees to UD, the throughput of `parse`, and that of the text reader.

python benchmarks/parsing.py conversion en_ewt.conllu.xz
python benchmarks/parsing.py throughput raw-sample.txt.xz --workers 2
python benchmarks/parsing.py reader raw-sample.txt
"""

import argparse
import itertools
import multiprocessing
import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import conllu
import smart_open

from worel.corpus.spacy_trees import CLEARNLP_TO_UD_ROLE, sentences_of
from worel.corpus.text_reader import read_paragraphs
from worel.parsing import parse

READER_RUN_COUNT = 5


def measure_conversion(treebank_path: str, model: str) -> None:
    """Print attachment scores on gold words and sentences, with punctuation and without role subtypes."""
    import spacy
    from spacy.tokens import Doc

    from worel.parsing.spacy_optimizations import optimize_pipeline

    nlp = optimize_pipeline(spacy.load(model))
    with smart_open.open(treebank_path, encoding="utf-8") as file:
        gold_trees = [[word for word in tree if isinstance(word["id"], int)] for tree in conllu.parse_incr(file)]
    unparsed_docs = (
        Doc(nlp.vocab, [word["form"] for word in tree], sent_starts=[1] + [-1] * (len(tree) - 1)) for tree in gold_trees
    )
    correct_head_counts: Counter[str] = Counter()
    correct_arc_counts: Counter[str] = Counter()
    changed_tree_count = 0
    for tree, doc in zip(gold_trees, nlp.pipe(unparsed_docs), strict=True):
        heads = [0 if token.head == token else token.head.i + 1 for token in doc]
        roles = [token.dep_.lower() for token in doc]
        (converted,) = sentences_of(doc)
        variants = {
            "as parsed": (heads, roles),
            "labels renamed only": (heads, [CLEARNLP_TO_UD_ROLE.get(role, role) for role in roles]),
            "converted": (converted.heads, converted.roles),
        }
        for name, arcs in variants.items():
            for word, head, role in zip(tree, *arcs, strict=True):
                if head == word["head"]:
                    correct_head_counts[name] += 1
                    if role.partition(":")[0] == word["deprel"].partition(":")[0]:
                        correct_arc_counts[name] += 1

        gold_heads, gold_roles = [word["head"] for word in tree], [word["deprel"] for word in tree]
        head_indices = [head - 1 if head else index for index, head in enumerate(gold_heads)]
        gold_doc = Doc(nlp.vocab, converted.words, heads=head_indices, deps=gold_roles)
        if [(sentence.heads, sentence.roles) for sentence in sentences_of(gold_doc)] != [(gold_heads, gold_roles)]:
            changed_tree_count += 1

    word_count = sum(map(len, gold_trees))
    print(f"{len(gold_trees):,} sentences, {word_count:,} words")
    for name, head_count in correct_head_counts.items():
        print(
            f"{name:20} UAS {100 * head_count / word_count:.1f}  LAS {100 * correct_arc_counts[name] / word_count:.1f}"
        )
    print(f"gold UD trees changed by the conversion: {changed_tree_count}")


def run_spacy_pipe(text_path: Path, model: str, workers: int, exclude: list[str]) -> int:
    """Parse with `nlp.pipe`, and return the token count."""
    import spacy

    paragraphs = filter(None, text_path.read_text(encoding="utf-8").splitlines())
    return sum(len(doc) for doc in spacy.load(model, exclude=exclude).pipe(paragraphs, n_process=workers))


def run_parse(text_path: Path, model: str, workers: int) -> int:
    """Parse with `parse`, and return the token count."""
    with tempfile.TemporaryDirectory() as output_directory:
        return parse(text_path, output_directory, model, workers=workers, progress=False).tokens


def time_run(run: Callable[[], int]) -> tuple[int, float, float]:
    """Return the result of `run`, its wall-clock seconds, and its CPU seconds including those of child processes."""
    multiprocessing.set_start_method(None, force=True)  # the platform's default, as in a user's script
    start_cpu_time, start_time = sum(os.times()[:4]), time.perf_counter()
    token_count = run()
    return token_count, time.perf_counter() - start_time, sum(os.times()[:4]) - start_cpu_time


def measure_throughput(source: str, model: str, workers: int, line_count: int | None) -> None:
    """Print the throughput of each parsing method. Each runs in a new process, and its time includes loading."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as directory, smart_open.open(source, encoding="utf-8") as file:
        text_path = Path(directory, "text.txt")
        text_path.write_text("".join(itertools.islice(file, line_count)), encoding="utf-8")
        runs = {
            "nlp.pipe": partial(run_spacy_pipe, text_path, model, workers, []),
            "nlp.pipe without NER": partial(run_spacy_pipe, text_path, model, workers, ["ner"]),
            "parse with spaCy": partial(run_parse, text_path, model, workers),
            "parse": partial(run_parse, text_path, "en", workers),
        }
        for name, run in runs.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
                token_count, seconds, cpu_seconds = executor.submit(time_run, run).result()
            print(
                f"{name:21} {token_count:,} tokens  {token_count / seconds:9,.0f} per second  "
                f"{token_count / cpu_seconds:9,.0f} per CPU second"
            )


def measure_reader(path: str) -> None:
    """Print the throughput of the fastest of several passes over an uncompressed file."""
    durations = []
    for _ in range(READER_RUN_COUNT):
        start_time = time.process_time()
        paragraph_count = sum(1 for _ in read_paragraphs(path))
        durations.append(time.process_time() - start_time)
    print(f"{paragraph_count:,} paragraphs  {os.path.getsize(path) / min(durations) / 1e6:.0f} MB per CPU second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["conversion", "throughput", "reader"])
    parser.add_argument("path", help="a UD treebank, or text with one paragraph per line")
    parser.add_argument("--model", default="en_core_web_sm", help="the spaCy pipeline")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--lines", type=int, help="the number of lines of the text to parse")
    arguments = parser.parse_args()
    if arguments.benchmark == "conversion":
        measure_conversion(arguments.path, arguments.model)
    elif arguments.benchmark == "throughput":
        measure_throughput(arguments.path, arguments.model, arguments.workers, arguments.lines)
    else:
        measure_reader(arguments.path)
