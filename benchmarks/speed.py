"""Times every public operation and its closest baseline. Run it on an otherwise idle machine. Unix only.

    python benchmarks/speed.py CORPUS SETS [--scratch DIRECTORY] [--only reading paper] [--psgnscc PROGRAM]

CORPUS is uncompressed English CoNLL-U. Each row is printed immediately, and appended to `results.jsonl` in the scratch
directory. The summary uses the latest version of each row, so sections can be run separately; `--only` without a
section prints only the summary. `--only inputs` writes the derived corpora, which are 12 times the size of CORPUS.
"""

import argparse
import tempfile
from pathlib import Path

from common import add_dataset_argument, create_parser
from threadpoolctl import threadpool_limits
from timing import commands, kernel, queries, reading, storage, summary, training
from timing.context import BenchmarkContext
from timing.models import WOREL_MODELS

import worel

SECTIONS = {
    "inputs": training.prepare_inputs,
    "reading": reading.time_reading,
    "vocabulary": reading.time_build_vocab,
    "paper": training.time_paper_settings,
    "scaling": training.time_thread_scaling,
    "sizes": training.time_gensim_settings,
    "dependency": training.time_dependency_skip_gram,
    "defaults": training.time_default_settings,
    "small": training.time_small_corpus,
    "grid": training.time_settings_grid,
    "tenfold": training.time_tenfold_corpus,
    "kernel": kernel.time_kernel,
    "queries": queries.time_queries,
    "index": queries.time_phrase_index,
    "encoding": queries.time_encoding,
    "evaluation": queries.time_evaluation,
    "files": storage.time_storage,
    "commands": commands.time_commands,
}


def parse_arguments() -> argparse.Namespace:
    parser = create_parser(__doc__)
    parser.add_argument("corpus")
    add_dataset_argument(parser)
    add = parser.add_argument
    add("--only", nargs="*", choices=SECTIONS, default=list(SECTIONS), metavar="SECTION", help=", ".join(SECTIONS))
    add("--scratch", type=Path, help="a directory that caches inputs, models and results for later runs")
    add("--treebank", help="the source of the 20,000-token corpus (default: CORPUS)")
    add("--psgnscc", type=Path, help="the pSGNScc executable")
    add("--word2vecf", type=Path, help="the word2vecf executable")
    add("--reuse-baselines", action="store_true", help="use the baselines' training times from the scratch directory")
    add("--dimensions", type=int, nargs="+", default=[50, 100, 300, 1000], help="vector sizes of `grid` and `kernel`")
    add("--tenfold", nargs="+", choices=WOREL_MODELS, default=["WoRel.paper"], help="the models of `tenfold`")
    add("--repeats", type=int, default=5, help="a short operation's time is the minimum or median of this many runs")
    add("--peak-gflops", type=float, help="the nominal float32 peak of one core")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    # Everything that is timed in this process uses one core.
    with tempfile.TemporaryDirectory() as temporary_directory, threadpool_limits(1):
        context = BenchmarkContext(options, (options.scratch or Path(temporary_directory)).resolve())
        print(f"worel {worel.__version__}, {worel.instruction_set()}")
        for name, run_section in SECTIONS.items():
            if name in options.only:
                with context.report.open_section(name, run_section.__doc__ or ""):
                    run_section(context)
        summary.print_summary(context.report.load_latest_rows())


if __name__ == "__main__":
    main()
