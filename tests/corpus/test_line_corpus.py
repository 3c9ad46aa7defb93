"""What `corpus_file` accepts as tokenized sentences."""

import gzip

import pytest

from worel import TextCorpus, WoRel

COLLECTIONS = {
    "a.jsonl": '{"id": 1, "text": "otters stack pebbles"}\n',
    "bom.jsonl": '\ufeff{"text": "otters stack pebbles"}\r\n',
    "wiki_00": '<doc id="1" title="Otter">\notters stack pebbles\n</doc>\n',
    "a.csv": "id,text\n1,otters stack pebbles\n",
    "a.tsv": "id\ttext\n1\totters stack pebbles\n",
}
DOCUMENTS = {
    "a.json": '[\n  {"text": "otters stack pebbles"}\n]\n',
    "lists.txt": "['otters', 'stack', 'pebbles']\n",
    "a.html": "<!DOCTYPE html>\n<p>otters stack pebbles</p>\n",
    "a.rtf": "{\\rtf1 otters stack pebbles}\n",
}


def collect_words(**corpus_arguments):
    model = WoRel(vector_size=8, min_count=1, workers=1)
    model.build_vocab(**corpus_arguments)
    return set(model.wv.index_to_key)


@pytest.mark.parametrize(("name", "content"), (COLLECTIONS | DOCUMENTS).items())
def test_structured_file_is_rejected(name, content, tmp_path):
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(ValueError, match=f"{name} is structured data"):
        collect_words(corpus_file=tmp_path / name)


def test_compressed_structured_file_is_rejected(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(COLLECTIONS["a.jsonl"].encode()))
    with pytest.raises(ValueError, match="is structured data"):
        collect_words(corpus_file=tmp_path / "a.jsonl.gz")


@pytest.mark.parametrize(("name", "content"), COLLECTIONS.items())
def test_text_corpus_reads_rejected_collection(name, content, tmp_path):
    (tmp_path / name).write_text(content, "utf-8")
    assert collect_words(corpus_iterable=TextCorpus(tmp_path / name)) == {"otters", "stack", "pebbles"}


@pytest.mark.parametrize(
    "line", ["<s> otters swim </s>", "<doc> otters </doc>", '[ " otters " , she said ]', "a\ttext"]
)
def test_tags_brackets_and_tabs_are_accepted(line, tmp_path):
    (tmp_path / "tokens.txt").write_text(f"{line}\n" * 3, "utf-8")
    assert collect_words(corpus_file=tmp_path / "tokens.txt") == set(line.split())
