"""Each benchmark script runs. The corpus is far too small for the measurements to be meaningful."""

import contextlib
import importlib.util
import itertools
import subprocess
import sys
from pathlib import Path

import grammar
import pytest
from click.testing import CliRunner

from worel import ConllCorpus, PasModel, Sentence, WoRel, cli

BENCHMARK_DIRECTORY = Path(__file__).parents[2] / "benchmarks"
WORD_PAIR_FILES = ("wordsim353.tsv", "wordsim353-sim.tsv", "wordsim353-rel.tsv", "simlex999.tsv", "men.txt", "rg65.tsv")
PASSIVE = Sentence(["thief", "is", "arrest"], [3, 3, 0], ["nsubj:pass", "aux:pass", "root"], ["NOUN", "AUX", "VERB"])


def format_rated_rows(prefix, *word_lists):
    """One tab-separated line for each combination of words, with an arbitrary rating."""
    combinations = itertools.product(*word_lists)
    rows = ([*prefix.split(), *words, str(index % 7)] for index, words in enumerate(combinations))
    return "".join("\t".join(row) + "\n" for row in rows)


@pytest.fixture(scope="module")
def workspace(sentences, tmp_path_factory):
    """A directory with corpus.conllu, two saved models, and all the evaluation datasets."""
    subjects, verbs, objects, adjectives, _, modifiers = (words.split() for words in grammar.TOPICS["law"])
    texts = dict.fromkeys(WORD_PAIR_FILES, format_rated_rows("", subjects, objects))
    texts["questions-words.txt"] = f": law\n{' '.join(subjects)}\n: gram1\n{' '.join(verbs)}\n"
    texts["ml2010.tsv"] = (
        format_rated_rows("participant1 adjectivenouns armed thief", adjectives, objects)
        + format_rated_rows("participant1 compoundnouns police officer", modifiers, subjects)
        + format_rated_rows("participant1 verbobjects arrest thief", verbs, objects)
    )
    texts["gs2011.txt"] = format_rated_rows("participant1 arrest officer", objects, verbs)
    texts["relpron-dev.txt"] = "".join(f"SBJ {word}_N: officer_N that arrest_V thief_N\n" for word in subjects)
    texts["sts-dev.conllu"] = "".join(
        f"# score = {index // 2}\n{grammar.as_conllu([sentence])}" for index, sentence in enumerate(sentences[:10])
    )
    texts["simlex999.tsv"] = "word1\tword2\tPOS\tSimLex999\n" + "".join(
        f"{verb}\t{word}\tV\t{index}\n" for index, (verb, word) in enumerate(zip(verbs, objects, strict=True))
    )
    texts["paraphrases-dev.tsv"] = "".join(f"armed {word}\tamod\tofficer\n" for word in objects)
    texts["sp10k-dev.tsv"] = format_rated_rows("obj", verbs, objects)
    texts["reddy2011.tsv"] = format_rated_rows("", adjectives, objects)
    texts["banking77-dev.csv"] = "text,category\n" + "".join(f"arrest the {word},law\n" for word in objects)
    texts["corpus.conllu"] = grammar.as_conllu([*sentences[:600], PASSIVE])
    directory = tmp_path_factory.mktemp("benchmarks")
    for name, text in texts.items():
        (directory / name).write_text(text, "utf-8")
    for model_class, name in ((WoRel, "wiki.worel"), (PasModel, "pas.worel")):
        model_class(ConllCorpus(directory / "corpus.conllu"), vector_size=8, epochs=1, workers=1).save(directory / name)
    return directory


@pytest.fixture
def run_script(workspace, monkeypatch, capsys):
    """A function that runs a benchmark's command line in this process, and returns its output."""
    monkeypatch.syspath_prepend(BENCHMARK_DIRECTORY)
    monkeypatch.chdir(workspace)

    def run(command):
        monkeypatch.setattr(sys, "argv", command.split())
        importlib.import_module(sys.argv[0]).main()
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("command", "last_row"),
    [
        ("ablation corpus.conllu . --workers 1 --seeds 1 2 --only usage gates phrases parse", "without parse, mean"),
        ("tables corpus.conllu . --workers 1 --only gensim-defaults WoRel matrix-100d", "provide proof"),
        ("pas scores corpus.conllu --sets .", "`PasModel`"),
        ("pas paper corpus.conllu --sets . --sizes 8 --epochs 1", "8, `wadd_nl`, bag of words"),
        ("pas speed corpus.conllu", "`PasModel`, in structures"),
        ("phrase_search corpus.conllu --worel wiki.worel --pas pas.worel --queries 4", "PasModel"),
        ("queries wiki.worel .", "`encode`, one short string"),
        ("sentences wiki.worel . corpus.conllu", "The same, `pre_normalize=False`"),
    ],
)
def test_script_prints_its_last_row(run_script, command, last_row):
    assert run_script(command).splitlines()[-1].startswith(f"| {last_row}")


def test_preloaded_modules_exist(run_script):
    """The fork server ignores an ImportError, after which import time would be measured."""
    module_names = importlib.import_module("timing.measure").PRELOADED_MODULES
    assert [name for name in module_names if importlib.util.find_spec(name) is None] == []


def run_program_in_process(arguments, working_directory):
    """Replaces `measure_program` for `python -c` and `python -m worel`, to avoid the start-up time."""
    _, flag, code, *cli_arguments = map(str, arguments)
    with contextlib.chdir(working_directory):
        if flag == "-c":
            exec(code, {})
        else:
            result = CliRunner().invoke(cli.worel, cli_arguments)
            assert result.exit_code == 0, result.output
    return {"seconds": 1.0}


def test_speed_runs_every_section_and_summarizes_stored_results(run_script, monkeypatch):
    speed = importlib.import_module("speed")
    arguments = "corpus.conllu . --scratch scratch --dimensions 8 --repeats 1 --only"
    sections = speed.SECTIONS.keys() - {"commands"}
    command = [sys.executable, BENCHMARK_DIRECTORY / "speed.py", *arguments.split(), *sections]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    monkeypatch.setattr(speed.commands, "measure_program", run_program_in_process)
    output = run_script(f"speed {arguments} commands")
    skipped_targets = [line.split(" | ")[0] for line in output.splitlines() if "not run" in line]
    assert [target.split()[-1] for target in skipped_targets] == ["pSGNScc", "word2vecf"]
    expected_parts = ("worel similar", "Worst ratios", "serial fraction", "GFLOP/s", "ESTIMATE")
    assert [part for part in expected_parts if part not in output] == []
