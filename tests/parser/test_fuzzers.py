"""A short, seeded run of each parser fuzzer."""

import random

import fuzz_parser
import fuzz_parser_loader
import fuzz_parser_tokenizer
import pytest


@pytest.mark.parametrize("fuzzer", [fuzz_parser, fuzz_parser_loader, fuzz_parser_tokenizer])
def test_fuzzer_reaches_several_outcomes(fuzzer, tmp_path):
    outcomes = {fuzzer.run_case(random.Random(seed), tmp_path) for seed in range(40)}
    assert len(outcomes) >= 2
