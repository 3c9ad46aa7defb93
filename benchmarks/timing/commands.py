"""Times the command line and imports."""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from common import SIMILARITY_DATASETS

import worel
from timing.context import BenchmarkContext
from timing.measure import Measurement, measure_program, select_fastest_run
from timing.queries import PHRASE, PHRASE_ROLES
from timing.storage import copy_word_vectors

IMPORT_GENSIM = "from gensim.models import Word2Vec"
LOAD_GENSIM_VECTORS = f"{IMPORT_GENSIM}; Word2Vec.load('gensim', mmap='r').wv"


def time_commands(context: BenchmarkContext) -> None:
    """Whole processes, with the default `WoRel` of the full corpus. The baseline is a Python script that uses gensim
    on the same vectors. `worel train` uses the small corpus. `worel parse` is timed by benchmarks/parsing.py.
    """
    model_path = context.get_or_train_model("WoRel")
    small_corpus = context.corpora.small
    text_path = context.corpora.get_text_path(small_corpus)
    pairs_path = context.dataset_directory / SIMILARITY_DATASETS["WS sim"]
    # Each command's arguments, and its baseline script.
    commands: dict[str, tuple[list[object], str | None]] = {
        "--help": ([], None),
        "train": (
            [*small_corpus.files, "--lowercase", "--workers", 2, "-o", "small.worel", "--overwrite"],
            f"{IMPORT_GENSIM}; Word2Vec(corpus_file={text_path!r}, sg=1, workers=2).save('small')",
        ),
        "similar": ([model_path, PHRASE[0]], f"{LOAD_GENSIM_VECTORS}.most_similar({PHRASE[0]!r})"),
        "phrase": (
            [model_path, *PHRASE, "--role", PHRASE_ROLES["WoRel"]],
            f"{LOAD_GENSIM_VECTORS}.most_similar({PHRASE})",
        ),
        "info": ([model_path], LOAD_GENSIM_VECTORS),
        "evaluate": ([model_path, pairs_path], f"{LOAD_GENSIM_VECTORS}.evaluate_word_pairs({str(pairs_path)!r})"),
        "export": (
            [model_path, "-o", "worel.bin", "--overwrite"],
            f"{LOAD_GENSIM_VECTORS}.save_word2vec_format('gensim.bin', binary=True)",
        ),
        "plot": ([model_path, "-o", "roles.png", "--overwrite"], None),
    }
    with TemporaryDirectory(dir=context.scratch_directory) as directory:

        def measure_python(*arguments: object) -> Measurement:
            measure = partial(measure_program, [sys.executable, *arguments], Path(directory))
            return select_fastest_run(measure, context.repeats)

        def add_row(name: str, arguments: list[object], baseline_script: str | None) -> None:
            run = measure_python(*arguments)
            baselines = {"gensim": measure_python("-c", baseline_script)} if baseline_script else None
            context.report.add_row(name, run, baselines)

        copy_word_vectors(worel.load(model_path, mmap="r")).save(f"{directory}/gensim")
        add_row("import worel", ["-c", "import worel"], None)
        add_row("from worel import WoRel", ["-c", "from worel import WoRel"], IMPORT_GENSIM)
        for command, (arguments, baseline_script) in commands.items():
            add_row(f"worel {command}", ["-m", "worel", command, *arguments], baseline_script)
