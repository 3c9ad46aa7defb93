"""`worel train-parser`."""

from pathlib import Path

import grammar
import pytest

from tests.cli.helpers import get_error, get_output, invoke
from worel import ConllCorpus, Parser

TRAIN_PARSER = "train-parser treebank.conllu -o my.parser --epochs 3"


@pytest.fixture(autouse=True)
def treebank(tmp_path, monkeypatch, sentences):
    """The sentences of treebank.conllu, which is in the working directory."""
    monkeypatch.chdir(tmp_path)
    Path("treebank.conllu").write_text(grammar.as_conllu(sentences[:200]), "utf-8")
    return sentences[:200]


def test_trained_parser_is_usable_by_parse(treebank):
    assert "Wrote my.parser" in invoke(TRAIN_PARSER).stderr
    Path("a.txt").write_text("\n\n".join(" ".join(sentence) for sentence in treebank))
    get_output("parse a.txt -o parsed --model my.parser")
    parsed = list(ConllCorpus("parsed"))
    assert [sentence.words for sentence in parsed] == [sentence.words for sentence in treebank]
    assert sum(actual == expected for actual, expected in zip(parsed, treebank, strict=True)) > 0.9 * len(treebank)


def test_options_are_passed_to_training(sentences):
    Path("more.conllu").write_text(grammar.as_conllu(sentences[200:300]), "utf-8")
    assert invoke(f"{TRAIN_PARSER} --seed 7 --pretrain more.conllu --quiet").output == ""
    expected = Parser.train(
        ConllCorpus("treebank.conllu"), pretraining_sentences=ConllCorpus("more.conllu"), epochs=3, seed=7
    )
    assert Parser.load("my.parser").fingerprint == expected.fingerprint


def test_existing_output_is_replaced_only_with_overwrite():
    Path("my.parser").write_text("old")
    assert "--overwrite" in get_error(TRAIN_PARSER)
    assert Path("my.parser").read_text() == "old"
    get_output(f"{TRAIN_PARSER} --overwrite")
    assert Parser.load("my.parser").parse_tokens(["cake"]).heads == [0]


def test_input_is_rejected_as_output():
    assert "also an input" in get_error("train-parser treebank.conllu -o treebank.conllu --overwrite")


def test_invalid_sentence_is_skipped_only_on_request():
    with open("treebank.conllu", "a") as file:
        file.write("1\tcake\tcake\tNOUN\t_\t_\t9\tobj\t_\t_\n\n")
    assert "treebank.conllu, line" in get_error(TRAIN_PARSER)
    assert not Path("my.parser").exists()
    get_output(f"{TRAIN_PARSER} --on-error skip")
    assert Path("my.parser").exists()


def test_encoding_option_is_applied(treebank):
    Path("treebank.conllu").write_text(grammar.as_conllu(treebank), "utf-16")
    assert "UTF-16" in get_error(TRAIN_PARSER)
    assert "Wrote my.parser" in invoke(f"{TRAIN_PARSER} --encoding utf-16").stderr
