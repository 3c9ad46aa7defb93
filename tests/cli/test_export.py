"""`worel export` and `worel plot`."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors

import worel
from tests.cli.helpers import get_error, get_output, read_working_directory, run_python
from worel import Sentence

pytestmark = pytest.mark.usefixtures("model_directory")


@pytest.mark.parametrize(
    ("path", "options", "binary"), [("v.txt", "", False), ("v.bin.gz", "", True), ("v.dat", "--format binary", True)]
)
def test_gensim_reads_export(path, options, binary):
    get_output(f"export special -o {path} {options}")
    loaded = KeyedVectors.load_word2vec_format(path, binary=binary)
    np.testing.assert_array_equal(loaded.vectors, worel.load("special").wv.vectors)


def test_limit_selects_most_frequent_words_after_vocabulary_update():
    model = worel.load("worel")
    model.build_vocab([Sentence(["otter"], [0], ["root"])] * 20_000, update=True)
    model.save("updated")
    get_output("export updated -o board --format projector --limit 2")
    get_output("export updated -o vectors.txt --limit 2")
    words = ["otter", model.wv.index_to_key[0]]
    expected_lines = [f"{word}\t{model.wv.get_vecattr(word, 'count')}" for word in words]
    assert Path("board/metadata.tsv").read_text("utf-8-sig").splitlines()[1:] == expected_lines
    np.testing.assert_array_equal(np.loadtxt("board/vectors.tsv", np.float32), model.wv[words])
    assert KeyedVectors.load_word2vec_format("vectors.txt").index_to_key == words


@pytest.mark.parametrize(
    ("command", "path", "signature"),
    [
        ("export worel -o v.txt --limit 3", "v.txt", b"3 12\n"),
        ("export worel -o . --format projector", "projector_config.pbtxt", b"embeddings"),
        ("export worel -o missing/.. --format projector", "projector_config.pbtxt", b"embeddings"),
        ("plot worel -o roles.png", "roles.png", b"\x89PNG"),
        ("plot worel -o roles.svg --kind similarities --role obj --role det", "roles.svg", b"<?xml"),
        ("plot pas -o loss.PDF --kind loss", "loss.PDF", b"%PDF"),
    ],
)
def test_output_is_replaced_only_with_overwrite(command, path, signature):
    Path(path).write_text("old")
    files = read_working_directory()
    assert "add --overwrite" in get_error(command)
    assert read_working_directory() == files
    get_output(f"{command} --overwrite")
    assert Path(path).read_bytes().startswith(signature)


def test_overwrite_is_not_suggested_for_read_only_output():
    os.chmod("pas", 0o444)
    message = get_error("export worel -o pas")
    assert "read-only" in message
    assert "--overwrite" not in message


def test_model_named_by_file_url_is_recognized_as_input(model_directory):
    assert "also an input" in get_error(f"export {(model_directory / 'worel').as_uri()} -o worel --overwrite")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no /dev/stdout")
def test_export_writes_to_pipe():
    lines = run_python("-m worel export worel -o /dev/stdout --limit 2").stdout.splitlines()
    assert lines[0] == "2 12"
    assert len(lines) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no /dev/stdout")
def test_export_appends_to_redirected_stdout():
    Path("log").write_text("old\n")
    with open("log", "a") as log:
        run_python("-m worel export worel -o /dev/stdout --limit 2", stdout=log)
    assert Path("log").read_text().startswith("old\n2 12\n")
