"""What all commands share: start-up, error reporting, and the escaping of output."""

import logging
from pathlib import Path

import pytest

from tests.cli.helpers import get_error, invoke, read_working_directory, run_python
from tests.helpers import loopback
from worel import cli
from worel.cli.errors import SanitizingFormatter, rewrite_arguments_as_options

pytestmark = pytest.mark.usefixtures("model_directory")


@pytest.mark.parametrize("command", ["", "train"])
def test_help_does_not_import_numpy(command):
    result = run_python(f"-X importtime -m worel {command} --help")
    assert result.returncode == 0
    assert result.stdout.startswith("Usage: worel")
    assert "click" in result.stderr
    assert "numpy" not in result.stderr


def test_output_escapes_control_and_unencodable_characters():
    result = run_python("-m worel similar special cook -n 999", PYTHONIOENCODING="latin-1")
    assert result.returncode == 0
    assert r"\u010daj" in result.stdout
    assert r"\x1b[2J" in result.stdout
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize(
    ("command", "exit_status", "message"),
    [
        ("simlar", 2, "No such command"),
        ("--jsno", 2, "No such option"),
        ("similar worel", 2, "See 'worel similar --help'"),
        ("similar worel police -n 0", 2, "--topn"),
        ("similar missing police", 1, "missing: No such file"),
        ("similar '\x1b[2J' police", 1, r"\x1b[2J: No such file"),
        ("similar . police", 1, "Is a directory"),
        ("similar worel polcie", 1, "Error: the word 'polcie' is not in the vocabulary"),
        ("similar worel police --minus police", 1, "sum to zero"),
        ("similar pas police --subwords", 2, "--subwords applies only to WoRel"),
        ("phrase worel police officer --role nn", 1, "'compound'"),
        ("phrase worel police --role compound", 1, "two words"),
        ("phrase dependency police officer --role compound", 1, "has no phrases"),
        ("phrase pas police officer --role noun_arg1 --head 0", 2, "--head applies only to WoRel"),
        ("evaluate worel missing.tsv", 1, "missing.tsv"),
        ("export worel -o worel --overwrite", 1, "also an input"),
        ("export worel -o worel/", 1, "cannot write worel/"),
        ("export worel -o worel/ --overwrite", 1, "cannot write worel/"),
        ("export worel -o missing/../pas", 1, "cannot write missing/../pas"),
        ("export worel -o missing/vectors.txt", 1, "cannot write missing/vectors.txt"),
        ("export worel -o http://127.0.0.1/vectors.txt", 2, "not a local path"),
        ("export worel -o pas --format projector", 1, "not a directory"),
        ("export worel -o worel/ --format projector", 1, "not a directory"),
        ("export missing -o new --format projector", 1, "missing"),
        ("plot worel -o roles", 2, "needs a file extension"),
        ("plot worel -o roles.doc", 1, "'doc' is not supported"),
        ("plot worel -o roles.png --role unknown", 1, "'unknown'"),
        ("plot worel -o loss.png --kind loss --role obj", 2, "--role does not apply"),
        ("plot pas -o roles.png", 1, "use --kind loss"),
        ("parse missing -o parsed", 1, "no file matches"),
    ],
)
def test_error_is_one_line_and_changes_no_file(command, exit_status, message):
    files = read_working_directory()
    assert message in get_error(command, exit_status)
    assert read_working_directory() == files


def test_verbose_propagates_exception():
    Path("truncated").write_bytes(Path("worel").read_bytes()[:-9])
    assert "truncated is corrupt" in get_error("info truncated")
    with pytest.raises(ValueError, match="truncated is corrupt"):
        invoke("--verbose info truncated")


@pytest.mark.parametrize(
    ("command", "exit_status"),
    [
        ("info {url}", 0),
        ("info worel {url}", 2),
        ("export worel -o {url}", 2),
        ("plot {url} -o roles.png", 1),
        ("phrase {url} police officer --role compound", 1),
        ("evaluate worel {url}", 1),
        ("train {url} -o new", 1),
    ],
)
def test_output_omits_url_credentials(command, exit_status, model_directory):
    with loopback.serve_directory(model_directory) as server_url:
        url = server_url.replace("://", "://user:SECRET@") + "/dependency?signature=SECRET"
        result = invoke(command.format(url=url))
    assert result.exit_code == exit_status
    assert "SECRET" not in result.output
    if exit_status:
        assert f"{server_url}/dependency" in result.stderr


def test_log_formatter_removes_credentials_and_control_characters():
    record = logging.makeLogRecord({"msg": "read 'http://user:SECRET@127.0.0.1/a?key=SECRET':\n\x1b[2J"})
    assert SanitizingFormatter().format(record) == "read 'http://127.0.0.1/a':\n\\x1b[2J"


@pytest.mark.parametrize(
    ("command", "message", "expected"),
    [
        ("phrase", "Pass head=0 if 'a' is, or head=1", "Pass --head 0 if 'a' is, or --head 1"),
        ("phrase", "the word 'a head=0' isn't \"b head=1\"", "the word 'a head=0' isn't \"b head=1\""),
        ("train", "or pass overwrite=True", "or pass --overwrite"),
        ("train", "or pass lowercase=False", "or pass no --lowercase"),
        ("train", "UTF-16 (pass encoding='utf-16-le')", "UTF-16 (pass --encoding utf-16-le)"),
        ("train", "the file's encoding with encoding=", "the file's encoding with --encoding"),
        ("train", "pass on_error='skip'.", "pass --on-error skip."),
        ("train", "pass max_final_vocab=None", "pass --set max_final_vocab=None"),
        ("train", "call train(corpus, resume=True)", "call train(corpus, resume=True)"),
        ("info", "pass head=0", "pass head=0"),
    ],
)
def test_keyword_arguments_are_rewritten_as_options(command, message, expected):
    assert rewrite_arguments_as_options(message, cli.worel.commands[command]) == expected
