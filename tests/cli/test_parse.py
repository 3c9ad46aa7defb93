"""`worel parse`."""

from pathlib import Path

import pytest

from tests.cli.helpers import get_error, invoke
from tests.helpers.synthetic_pipeline import create_synthetic_pipeline
from worel import ConllCorpus

PARSE = "parse a.txt -o parsed --model pipeline --workers 1 --lines paragraphs --shard-size 1000"


@pytest.fixture(autouse=True)
def tokens(tmp_path, monkeypatch, sentences):
    """The tokens of a.txt, which is in the working directory with a spaCy pipeline."""
    monkeypatch.chdir(tmp_path)
    create_synthetic_pipeline().to_disk("pipeline")
    Path("a.txt").write_text("\n".join(" ".join(sentence) for sentence in sentences[:50]))
    return [word for sentence in sentences[:50] for word in sentence]


def test_parse_writes_corpus_and_reuses_shards(tokens):
    assert f"Parsed {len(tokens)} tokens" in invoke(PARSE).stderr
    assert [word for sentence in ConllCorpus("parsed") for word in sentence] == tokens
    assert "Parsed 0 tokens" in invoke(PARSE).stderr


def test_parse_replaces_stale_shards_only_with_overwrite():
    invoke(PARSE)
    Path("a.txt").write_text("the chef will bake a cake .")
    assert "--overwrite" in get_error(PARSE)
    assert invoke(f"{PARSE} --overwrite --quiet").output == ""
    assert sum(map(len, ConllCorpus("parsed"))) == 7
