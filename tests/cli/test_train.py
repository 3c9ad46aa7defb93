"""`worel train`."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import grammar
import numpy as np
import pytest

import worel
from tests.cli.helpers import TIMEOUT_SECONDS, get_error, get_output, get_subprocess_environment, invoke
from tests.helpers.support import StopTrainingError, start_script, stop_after_epochs, wait_for_output
from tests.helpers.texts import SPANISH, read_english_paragraphs, write_paragraphs
from worel import ConllCorpus, DependencySkipGram, Objective, Parser, PasModel, Sentence, TextCorpus, WoRel, storage
from worel.models.base import TreeModel

SETTINGS = {"vector_size": 8, "epochs": 3, "workers": 1}
TRAIN = "train corpus.conllu -o model --vector-size 8 --epochs 3 --workers 1"
TRAIN_TEXT = TRAIN.replace("corpus.conllu", "texts")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.fixture(autouse=True)
def corpus_file(tmp_path, monkeypatch, sentences):
    """A corpus in the working directory, whose forms, lemmas and lower-cased forms all differ."""
    inflected = []
    for sentence in sentences[:500]:
        forms = [f"{word.title()}s" for word in sentence]
        inflected.append(Sentence(forms, sentence.heads, sentence.roles, sentence.tags, sentence.words))
    path = tmp_path / "corpus.conllu"
    path.write_text(grammar.as_conllu(inflected))
    monkeypatch.chdir(tmp_path)
    return path


def interrupt_after_first_checkpoint(command, monkeypatch):
    """Run `command` with Ctrl-C just after its first checkpoint, and return its error."""
    write = storage.write

    def write_and_interrupt(*arguments):
        write(*arguments)
        patch.undo()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(storage, "write", write_and_interrupt)
        return get_error(command, 130)


def assert_same_vectors(model, expected):
    assert model.wv.index_to_key == expected.wv.index_to_key
    np.testing.assert_array_equal(model.wv.vectors, expected.wv.vectors)


@pytest.mark.parametrize(
    ("options", "create_model", "corpus_options", "settings"),
    [
        ("--lowercase --seed 3", WoRel, {"lowercase": True}, {"seed": 3}),
        ("--preset paper --window 2", WoRel.paper, {}, {"window": 2}),
        (
            "--field lemma --composition scalar --set whitening=0 --set usage=False --set ns_exponent=0.5",
            WoRel,
            {"field": "lemma"},
            {"composition": "scalar", "objective": Objective(whitening=0, usage=False), "ns_exponent": 0.5},
        ),
        ("--model dependency --set max_final_vocab=None", DependencySkipGram, {}, {}),
        ("--model pas --set bag_of_words=false", PasModel, {"field": "lemma"}, {"bag_of_words": False}),
        ("--model pas --composition none", PasModel, {"field": "lemma"}, {"composition": None}),
        ("--model pas --preset paper --field form", PasModel.paper, {}, {}),
    ],
)
def test_train_matches_library(options, create_model, corpus_options, settings):
    assert "Wrote model" in invoke(f"{TRAIN} {options}").stderr
    assert sorted(os.listdir()) == ["corpus.conllu", "model"]
    model = worel.load("model")
    corpus = ConllCorpus("corpus.conllu", **corpus_options)
    expected = create_model(corpus, checkpoint="expected", **SETTINGS | settings)
    assert type(model) is type(expected)
    assert_same_vectors(model, expected)


@pytest.mark.parametrize(
    ("options", "exit_status", "message"),
    [
        ("-o missing/model", 1, "cannot write missing/model"),
        ("-o .", 1, "path of a directory"),
        ("-o corpus.conllu/", 1, "path of a directory"),
        ("-o missing/../corpus.conllu", 1, "cannot write missing/../corpus.conllu"),
        (f"-o {os.devnull}", 1, "not a regular file"),
        ("-o corpus.conllu --overwrite", 1, "also an input"),
        ("-o model.lz4", 1, "pip install 'smart_open[lz4]'"),
        ("--checkpoint missing/run", 1, "cannot write missing/run"),
        ("--checkpoint corpus.conllu --overwrite", 1, "also an input"),
        ("--checkpoint ./model", 2, "must be different files"),
        (f"--checkpoint {os.devnull}", 1, "not a regular file"),
        ("--checkpoint http://127.0.0.1/run", 2, "not a local path"),
        ("--resume", 1, "no checkpoint at model.checkpoint"),
        ("--vector-size 0", 1, "vector_size must be"),
        ("--set whitning=0", 2, "Did you mean 'whitening'"),
        ("--set whitening", 2, "not NAME=VALUE"),
        ("--set whitening=lots", 1, "whitening must be a number"),
        ("--set shrink_windows=no", 1, "shrink_windows must be True or False, not 'no'"),
        ("--set usage=no", 1, "usage must be True or False"),
        ("--model pas --set polish=no", 1, "polish must be True or False"),
        ("--model dependency --composition gate", 2, "no setting 'composition'"),
        ("--model dependency --preset quick", 2, "no preset 'quick'"),
    ],
)
def test_invalid_option_is_rejected_before_corpus_is_read(options, exit_status, message, corpus_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "lz4", None)
    corpus_file.write_text("Reading this would give another error.\n")
    assert message in get_error(f"{TRAIN} {options}", exit_status)
    assert os.listdir() == ["corpus.conllu"]


def test_model_is_replaced_only_with_overwrite_and_after_training(corpus_file):
    Path("model").write_text("old")
    assert "--overwrite" in get_error(TRAIN)
    corpus_file.write_text(corpus_file.read_text() + "1\tbroken\n\n")
    assert "corpus.conllu" in get_error(f"{TRAIN} --overwrite")
    assert Path("model").read_text() == "old"
    assert "Wrote" not in invoke(f"{TRAIN} --overwrite --on-error skip --quiet").output
    assert worel.load("model").corpus_count == 500


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_suggested_encoding_option_works(corpus_file, encoding):
    corpus_file.write_text(corpus_file.read_text(), encoding)
    suggestion = re.search(r"--encoding [\w-]+", get_error(TRAIN))
    get_output(f"{TRAIN} {suggestion[0]}")
    assert worel.load("model").corpus_count == 500


@posix_only
def test_corpus_can_be_pipe(corpus_file):
    with subprocess.Popen(["cat", corpus_file], stdout=subprocess.PIPE) as process:
        get_output(TRAIN.replace("corpus.conllu", f"/dev/fd/{process.stdout.fileno()}"))
    assert worel.load("model").corpus_count == 500


@pytest.mark.parametrize("command", [f"{TRAIN} --field lemma", "train corpus.conllu -o model"])
def test_resumed_run_matches_uninterrupted_run(command, monkeypatch):
    get_output(f"{TRAIN} --field lemma -o uninterrupted")
    assert "add --resume" in interrupt_after_first_checkpoint(f"{TRAIN} --field lemma", monkeypatch)
    assert worel.load("model.checkpoint").unfinished
    assert not os.path.exists("model")
    get_output(f"{command} --resume")
    assert_same_vectors(worel.load("model"), worel.load("uninterrupted"))
    assert not os.path.exists("model.checkpoint")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "add --resume"),
        ("--overwrite", "add --resume"),
        ("--resume --field lemma", "--field differs"),
        ("--resume --epochs 4", "--epochs differs"),
    ],
)
def test_checkpoint_is_not_replaced_by_different_run(options, message, monkeypatch):
    interrupt_after_first_checkpoint(TRAIN, monkeypatch)
    checkpoint = Path("model.checkpoint").read_bytes()
    assert message in get_error(f"{TRAIN} {options}")
    assert Path("model.checkpoint").read_bytes() == checkpoint


def test_checkpoint_from_python_can_be_resumed():
    corpus = ConllCorpus("corpus.conllu", field="lemma")
    with pytest.raises(StopTrainingError):
        PasModel(corpus, checkpoint="run", callbacks=[stop_after_epochs(1)], **SETTINGS)
    get_output("train corpus.conllu -o model --model pas --checkpoint run --resume")
    assert_same_vectors(worel.load("model"), PasModel(corpus, checkpoint="expected", **SETTINGS))


def test_checkpoint_of_format_version_1_resumes_with_its_options(corpus_file):
    # Its options: --field lemma --encoding utf-16 --vector-size 4 --epochs 3 --workers 1 --min-count 1 --sample 0
    data_directory = Path(__file__).parents[1] / "data" / "cli-checkpoint"
    Path("model.checkpoint").write_bytes((data_directory / "format-1.checkpoint").read_bytes())
    corpus_file.write_text((data_directory / "format-1.conllu").read_text(), "utf-16")
    get_output("train corpus.conllu -o model --resume")
    model = worel.load("model")
    assert len(model.epoch_losses) == 3
    assert model.field == "lemma"


def test_explicit_checkpoint_is_not_deleted(monkeypatch):
    interrupt_after_first_checkpoint(f"{TRAIN} --checkpoint run", monkeypatch)
    get_output(f"{TRAIN} --checkpoint run --resume")
    assert not worel.load("run").unfinished
    assert len(worel.load("model").epoch_losses) == 3


def test_output_created_during_training_is_not_replaced(monkeypatch):
    train = TreeModel.train

    def train_and_create_output(*arguments, **keywords):
        train(*arguments, **keywords)
        Path("model").write_text("other")

    with monkeypatch.context() as patch:
        patch.setattr(TreeModel, "train", train_and_create_output)
        assert "The run is saved in model.checkpoint" in get_error(TRAIN)
    assert Path("model").read_text() == "other"
    get_output(f"{TRAIN} --resume --overwrite")
    assert len(worel.load("model").epoch_losses) == 3


@posix_only
def test_resume_after_kill_during_checkpoint_leaves_only_model():
    script = """
        import os, signal
        from worel.cli import main

        def kill_during_second_checkpoint(descriptor):
            if os.path.exists("model.checkpoint"):
                os.kill(os.getpid(), signal.SIGKILL)

        os.fsync = kill_during_second_checkpoint
        main()
    """
    wait_for_output(start_script(script, *TRAIN.split()), -signal.SIGKILL)
    assert len(list(Path().glob(".worel-*"))) == 1
    get_output(f"{TRAIN} --resume")
    assert sorted(os.listdir()) == ["corpus.conllu", "model"]


@posix_only
def test_sigterm_leaves_checkpoint():
    command = [sys.executable, "-m", "worel", *TRAIN.split(), "--epochs", "1000000"]
    with subprocess.Popen(command, env=get_subprocess_environment(), stderr=subprocess.PIPE, text=True) as process:
        try:
            while not os.path.exists("model.checkpoint") and process.poll() is None:
                time.sleep(0.01)
            process.send_signal(signal.SIGTERM)
            _, message = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            process.kill()
    assert process.returncode == 130
    assert "add --resume" in message
    assert worel.load("model.checkpoint").unfinished


# Raw text


@pytest.fixture
def text_directory():
    return write_paragraphs(Path("texts/news.txt"), read_english_paragraphs()[:20]).parent


@pytest.mark.parametrize(
    ("options", "model_class", "corpus_options"),
    [
        ("--lowercase", WoRel, {"lowercase": True}),
        ("--parser none --lines wrapped", WoRel, {"parser": None, "lines": "wrapped"}),
        ("--set parser=None", WoRel, {"parser": None}),
        ("--model pas --parser en", PasModel, {"field": "lemma"}),
    ],
)
def test_train_on_text_matches_library(options, model_class, corpus_options, text_directory):
    get_output(f"{TRAIN_TEXT} {options}")
    model = worel.load("model")
    expected = model_class(TextCorpus(text_directory, **corpus_options), checkpoint="expected", **SETTINGS)
    assert_same_vectors(model, expected)
    assert model.parser is expected.parser


def test_treebank_directory_may_have_text_files(corpus_file):
    Path("LICENSE.txt").write_text("Free to use.")
    get_output(TRAIN.replace("corpus.conllu", ". --parser en"))
    model = worel.load("model")
    assert model.corpus_count == 500
    assert model.parser.name == "en"


@pytest.mark.usefixtures("text_directory")
@pytest.mark.parametrize(
    ("command", "exit_status", "message"),
    [
        (f"{TRAIN} texts", 1, "a mix of CoNLL-U (corpus.conllu) and raw text"),
        (f"{TRAIN} --lines wrapped", 2, "--lines applies only to raw text"),
        (f"{TRAIN_TEXT} --parser es", 1, "neither a file nor built in"),
        (f"{TRAIN_TEXT} --parser none --model dependency", 1, "needs dependency trees"),
        (f"{TRAIN_TEXT} --parser none --model pas", 1, "needs dependency trees: pass --parser en"),
        (f"{TRAIN_TEXT} --overwrite -o texts/news.txt", 1, "also an input"),
    ],
)
def test_invalid_text_options_are_rejected(command, exit_status, message):
    assert message in get_error(command, exit_status)


def test_remedy_for_other_language_works():
    write_paragraphs(Path("texts/a.txt"), [SPANISH] * 5)
    assert "Pass --parser none" in get_error(TRAIN_TEXT)
    get_output(f"{TRAIN_TEXT} --parser none")
    assert "nutrias" in worel.load("model").wv


@posix_only
@pytest.mark.usefixtures("text_directory")
def test_pipe_is_text_with_parser_option():
    with subprocess.Popen(["cat", "texts/news.txt"], stdout=subprocess.PIPE) as process:
        get_output(TRAIN_TEXT.replace("texts", f"/dev/fd/{process.stdout.fileno()} --parser en"))
    assert "the" in worel.load("model").wv


@pytest.mark.parametrize("parser", ["en", "none", "custom.parser"])
@pytest.mark.parametrize("repeats_options", [True, False])
def test_resumed_run_on_text_matches_uninterrupted_run(parser, repeats_options, sentences, monkeypatch):
    write_paragraphs(Path("texts/a.txt"), [" ".join(sentence).replace(" ", "\n", 1) for sentence in sentences[:200]])
    if parser == "custom.parser":
        Parser.train(sentences[:100], epochs=1).save(parser)
    command = f"{TRAIN_TEXT} --parser {parser} --lines wrapped"
    get_output(f"{command} -o uninterrupted")
    interrupt_after_first_checkpoint(command, monkeypatch)
    assert "--parser differs" in get_error(f"{command} --resume --parser {'en' if parser == 'none' else 'none'}")
    get_output(f"{command if repeats_options else 'train texts -o model'} --resume")
    assert_same_vectors(worel.load("model"), worel.load("uninterrupted"))


# --from


@pytest.fixture
def base_model(text_directory):
    """The file "base": a lower-cased model of lemmas, which has no parser."""
    get_output(f"{TRAIN} -o base --field lemma --lowercase --encoding latin-1")
    return Path("base")


@pytest.mark.parametrize("model_name", ["worel", "dependency", "pas"])
def test_from_matches_library(model_name, text_directory):
    get_output(f"{TRAIN} -o base --field lemma --lowercase --model {model_name}")
    get_output("train texts --from base -o model --epochs 2 --alpha 0.01 --min-count 2 --set min_alpha=0.001")
    expected, corpus = worel.load("base"), TextCorpus(text_directory)
    expected.alpha, expected.min_count, expected.min_alpha = 0.01, 2, 0.001
    expected.build_vocab(corpus, update=True)
    expected.train(corpus, epochs=2, checkpoint="expected")
    model = worel.load("model")
    assert_same_vectors(model, expected)
    assert len(model.wv) > len(worel.load("base").wv)
    assert model.parser.name == "en"


@pytest.mark.parametrize(
    ("options", "exit_status", "message"),
    [
        ("--vector-size 9", 2, "--vector-size cannot be changed"),
        ("--field form", 2, "--field cannot be changed"),
        ("--model pas", 2, "--model cannot be changed"),
        ("--preset quick", 2, "--preset cannot be changed"),
        ("--composition matrix", 2, "--composition cannot be changed"),
        ("--set usage=false", 2, "--set usage cannot be changed"),
        ("--epochs 0", 1, "epochs must be"),
        ("-o base", 1, "add --overwrite"),
        ("--checkpoint base --overwrite", 1, "also an input"),
        ("--checkpoint base --resume", 1, "also an input"),
    ],
)
def test_from_rejects_option_and_keeps_model(options, exit_status, message, base_model):
    content = base_model.read_bytes()
    assert message in get_error(f"train texts --from base -o model {options}", exit_status)
    assert base_model.read_bytes() == content


def test_from_reads_forms_for_model_of_objects():
    PasModel(list(ConllCorpus("corpus.conllu")), **SETTINGS).save("base")
    get_output("train corpus.conllu --from base -o model")
    assert set(worel.load("model").wv.index_to_key) >= set(worel.load("base").wv.index_to_key)
    assert all(key.partition("/")[0].endswith("s") for key in worel.load("model").wv.index_to_key)


def test_from_starts_new_run_from_unfinished_model(monkeypatch):
    interrupt_after_first_checkpoint(TRAIN, monkeypatch)
    get_output("train corpus.conllu --from model.checkpoint -o adapted --epochs 1")
    assert not worel.load("adapted").unfinished
    assert worel.load("model.checkpoint").unfinished


def test_from_accepts_unchanged_settings_and_overwrites_on_request(base_model):
    get_output("train texts --from base -o base --overwrite --vector-size 8 --lowercase --field lemma --model worel")
    assert worel.load(base_model).train_count == 2


@pytest.mark.usefixtures("base_model")
@pytest.mark.parametrize("options", ["", "--from base --epochs 4"])
def test_resumed_run_from_model_matches_uninterrupted_run(options, monkeypatch):
    command = "train texts --from base --epochs 4"
    get_output(f"{command} -o uninterrupted")
    interrupt_after_first_checkpoint(f"{command} -o model", monkeypatch)
    assert "--from differs" in get_error("train texts --from uninterrupted -o model --resume")
    get_output(f"train texts -o model --resume {options}")
    assert_same_vectors(worel.load("model"), worel.load("uninterrupted"))
