"""Rebuilds the built-in English parser.

    python benchmarks/train_parser.py en_ewt-ud-train.conllu corpus/

The first argument is the training set of UD English-EWT. The second is Wikipedia text in CoNLL-U, as
`worel parse --model en_core_web_sm` writes it. See the model card in docs/parser.md.
"""

import argparse
import time
from pathlib import Path

from worel import ConllCorpus, Parser

BUILT_IN_PATH = Path(__file__).parents[1] / "worel" / "parser" / "data" / "en.parser"
EPOCHS = 20


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("treebank", help="gold trees, which decide the annotation conventions")
    arguments.add_argument("corpus", nargs="+", help="automatic trees: files, directories or globs")
    arguments.add_argument("--output", type=Path, default=BUILT_IN_PATH)
    options = arguments.parse_args()

    start = time.process_time()
    parser = Parser.train(
        ConllCorpus(options.treebank), pretraining_sentences=ConllCorpus(options.corpus), epochs=EPOCHS
    )
    parser.save(options.output)
    print(f"{options.output}: {options.output.stat().st_size:,} bytes, {time.process_time() - start:.0f} CPU seconds")


if __name__ == "__main__":
    main()
