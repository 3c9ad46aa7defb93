"""Feeds `Parser.load` damaged parsers with a valid checksum, and parses with whatever loads.

A file must raise a ValueError that names it, or else give valid trees.
"""

import random
from copy import deepcopy
from functools import cache
from pathlib import Path

import fuzzing
from fuzz_loader import SeedFile, write_mutated_file
from fuzz_parser import check_parser
from fuzz_parser_tokenizer import SEED_TEXT

from worel import Parser


@cache
def create_seed_file() -> SeedFile:
    """Return a small parser that has lemma rules and multiword rules."""
    sentences = Parser.load("en").parse(SEED_TEXT)
    return SeedFile(Parser, *Parser.train(sentences * 2, epochs=1).get_state())


def run_case(rng: random.Random, directory: Path) -> str:
    """Load one mutate_bytes file and parse with it, and return the outcome."""
    path = directory / "input.parser"
    write_mutated_file(deepcopy(create_seed_file()), rng, path)
    try:
        parser = Parser.load(path)
    except ValueError as error:
        assert str(path) in str(error), error
        return "rejected"
    parser.parse_to_conllu([SEED_TEXT]).data.decode()
    check_parser(parser, rng)
    return "parsed"


if __name__ == "__main__":
    fuzzing.main(run_case)
