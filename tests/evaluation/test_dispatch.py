"""What every task has in common, whether it is called directly or through `evaluate`."""

import gzip
import os
from types import SimpleNamespace

import pytest

from tests.evaluation.fake_models import create_random_vectors, format_scored_sentence
from tests.helpers.loopback import serve_directory
from worel import evaluation

# A valid file for each task, with the words é, b, c and d.
TASK_TEXTS = {
    "word_similarity": "é b 1",
    "analogies": ": section\né b c d",
    "phrase_similarity": "p verbobjects é b c d 1",
    "phrase_replacements": "é b,amod,c",
    "relative_clauses": "SBJ é: b that c d",
    "sentence_similarity": "\n".join([format_scored_sentence(1, "é", "é")] * 2),
}


@pytest.fixture(params=TASK_TEXTS)
def task_name(request):
    return request.param


@pytest.fixture(params=["direct", "evaluate"])
def run_task(request, task_name):
    return getattr(evaluation, task_name) if request.param == "direct" else evaluation.evaluate


@pytest.fixture
def covering_wv():
    return create_random_vectors(["é", "b", "c", "d"])


def test_default_datasets_are_gensims():
    report = evaluation.evaluate(SimpleNamespace(wv=create_random_vectors(["tiger", "cat"])))
    assert [(score.dataset, score.covered, score.total) for score in report if score.part == "all"] == [
        ("wordsim353.tsv", 2, 353),
        ("simlex999.txt", 0, 999),
        ("questions-words.txt", 0, 19544),
    ]


def test_no_coverage_of_any_default_dataset_is_an_error(wv):
    with pytest.raises(ValueError, match="covers none"):
        evaluation.evaluate(wv)


def test_no_coverage_is_an_error(wv, write_file, task_name, run_task):
    with pytest.raises(ValueError, match=r"set0\.txt: .*\(40 words\) covers none of the 1 items. .* '.*é"):
        run_task(wv, write_file(TASK_TEXTS[task_name]))


def test_one_uncovered_file_among_several_is_an_error(wv, write_file):
    with pytest.raises(ValueError, match=r"set1\.txt.*covers none"):
        evaluation.evaluate(wv, write_file("w1 w2 1"), write_file("a b 1"))


def test_line_length_is_limited(wv, tmp_path, run_task):
    path = tmp_path / "set.txt.gz"
    path.write_bytes(gzip.compress(b"x" * (1 << 24), compresslevel=1))
    with pytest.raises(ValueError, match=r"set\.txt\.gz, line 1: .*longer than"):
        run_task(wv, path)


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_advised_encoding_option_reads_the_file(covering_wv, tmp_path, task_name, run_task, encoding):
    path = tmp_path / "set.txt"
    path.write_text(TASK_TEXTS[task_name], encoding)
    with pytest.raises(ValueError, match="UTF-8"):
        run_task(covering_wv, path)
    assert run_task(covering_wv, path, encoding=encoding)[0].covered == 1


@pytest.fixture
def secret_url(tmp_path):
    """The URL of `set.txt` in `tmp_path`, with a password and a signature."""
    with serve_directory(tmp_path) as url:
        yield url.replace("://", "://user:SECRET@") + "/set.txt?signature=SECRET/x"


def test_report_omits_url_secrets(covering_wv, write_file, secret_url, task_name):
    write_file(TASK_TEXTS[task_name], name="set.txt")
    assert evaluation.evaluate(covering_wv, secret_url)[0].dataset == "set.txt"


@pytest.mark.parametrize("text", [None, "", "a b 1", "w1 w2 1\nw1 w2 x", "prose", format_scored_sentence(1, "a", "b")])
def test_errors_omit_url_secrets(wv, write_file, secret_url, text):
    if text is not None:
        write_file(text, name="set.txt")
    with pytest.raises((ValueError, OSError), match=r"/set\.txt") as error:
        evaluation.evaluate(wv, secret_url)
    assert "SECRET" not in str(error.value)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such file names")
@pytest.mark.parametrize("text", ["\x1b[2J", "a\x1b[2J b 1", "w1 w2 1\nw1 w2 \x1b[2J", "w1 w2 1\nw1 w2 1 \x1b[2J"])
def test_errors_escape_control_characters(wv, write_file, text):
    with pytest.raises(ValueError, match=r"\\x07\.txt.*\\x1b\[2J") as error:
        evaluation.evaluate(wv, write_file(text, name="\x07.txt"))
    assert str(error.value).isprintable()


@pytest.mark.skipif(os.name == "nt", reason="needs /dev/fd")
def test_table_is_read_once_so_pipes_work(wv):
    read_descriptor, write_descriptor = os.pipe()
    with open(write_descriptor, "w") as pipe:
        pipe.write("w1 w2 1\n" * 300)
    with open(read_descriptor):
        assert evaluation.evaluate(wv, f"/dev/fd/{read_descriptor}")[0].total == 300


@pytest.mark.parametrize(
    ("name", "value"), [("method", "add"), ("unknown", "zero"), ("restrict_vocab", 0), ("k", 0), ("added", "no")]
)
def test_invalid_option_is_named(wv, name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        evaluation.evaluate(wv, **{name: value})


def test_model_without_vectors_is_rejected():
    with pytest.raises(TypeError, match=r"model must be KeyedVectors or a model with \.wv, not str"):
        evaluation.evaluate("model.worel")
