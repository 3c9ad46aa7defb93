"""Parsing jobs with the built-in parser, and with one that is trained here."""

import grammar
import pytest

from tests.parsing.support import SENTENCES, read_shards, run_job, start_python, write_text
from worel import ConllCorpus, Parser

ENGLISH_TEXT = "Otters stack pebbles. They don't float."
# Russian letters in many combinations, so that no parser here knows the words.
FOREIGN_TEXT = " ".join(
    f"с{vowel}л{other_vowel}{suffix}" for vowel in "аоуеи" for other_vowel in "аоуеи" for suffix in "вгдж"
)

# It has no `__main__` guard, and parses after the main thread has returned.
PLAIN_INSTALL_SCRIPT = """
import sys, threading
sys.modules.update(spacy=None, distributed=None)
from worel.parsing import parse

def parse_later():
    threading.main_thread().join()
    parse(*sys.argv[1:], workers=2, progress=False)

threading.Thread(target=parse_later).start()
"""


def test_default_is_built_in_parser_and_needs_no_extra(tmp_path):
    source = write_text(tmp_path / "a.txt", ENGLISH_TEXT)
    with start_python(PLAIN_INSTALL_SCRIPT, source, tmp_path / "out") as process:
        assert process.wait() == 0
    sentences = list(ConllCorpus(tmp_path / "out"))
    assert [sentence.words for sentence in sentences] == [
        ["Otters", "stack", "pebbles", "."],
        ["They", "do", "n't", "float", "."],
    ]
    assert sentences == Parser.load("en").parse(ENGLISH_TEXT)


def test_shards_contain_parser_output_and_document_names(custom_parser, tmp_path):
    sources = [write_text(tmp_path / f"{index}.txt", SENTENCES[index]) for index in range(2)]
    result = run_job(sources, tmp_path / "out", custom_parser)
    expected = "".join(
        f"# newdoc id = {index}.txt\n{custom_parser.parse_to_conllu([SENTENCES[index]]).data.decode()}"
        for index in range(2)
    )
    assert read_shards(tmp_path / "out") == {result.shards[0].name: expected}
    assert (result.sentences, result.tokens) == (2, 12)


def test_worker_count_does_not_change_shards(custom_parser, long_text_path, tmp_path):
    run_job(long_text_path, tmp_path / "serial", custom_parser)
    run_job(long_text_path, tmp_path / "parallel", custom_parser, workers=3)
    assert read_shards(tmp_path / "parallel") == read_shards(tmp_path / "serial")


def test_shards_are_reused_only_with_same_parser(custom_parser, custom_parser_path, tmp_path):
    source = write_text(tmp_path / "a.txt", SENTENCES[0])
    run_job(source, tmp_path / "out", custom_parser)
    assert run_job(source, tmp_path / "out", custom_parser_path).reused == 1
    other_parser = Parser.train(grammar.sentences(50), epochs=1, progress=False)
    with pytest.raises(FileExistsError, match="another model"):
        run_job(source, tmp_path / "out", other_parser)


@pytest.mark.parametrize("shard_size", [10, 3000])
def test_other_language_is_rejected_before_parsing(custom_parser, tmp_path, shard_size):
    source = write_text(tmp_path / "a.txt", FOREIGN_TEXT.replace(" ", "\n\n"))
    with pytest.raises(ValueError, match=r"not in the language.*spaCy pipeline.*train-parser"):
        run_job(source, tmp_path / "out", custom_parser, shard_size=shard_size)
    assert read_shards(tmp_path / "out") == {}


def test_spacy_pipeline_accepts_other_language(spacy_model, tmp_path):
    assert run_job(write_text(tmp_path / "a.txt", FOREIGN_TEXT), tmp_path / "out", spacy_model).tokens == 100


@pytest.mark.parametrize("model", ["es", "absent.parser", "models/absent"])
def test_missing_parser_is_named(long_text_path, tmp_path, model):
    with pytest.raises(FileNotFoundError, match=f"'{model}' is neither a file nor built in"):
        run_job(long_text_path, tmp_path, model)


def test_model_of_other_type_is_rejected(long_text_path, tmp_path):
    with pytest.raises(TypeError, match="model must be a name, a path or a Parser, not NoneType"):
        run_job(long_text_path, tmp_path, None)
