"""Structured text is read for its prose, or is rejected with the cause."""

import bz2
import json
import os

import pytest

from worel import ConllCorpus
from worel.corpus import text_formats
from worel.corpus.text_reader import read_paragraphs, resolve_text_sources

SENTENCES = ["The otter hunts at dawn, near a café.", 'It said "no" to AT&T.', "The ferry runs every hour."]
ESCAPED_SENTENCES = [sentence.replace("&", "&amp;") for sentence in SENTENCES]
DOC_TAG = '<doc id="12" url="https://example.org/wiki?curid=12" title="River otter">'
WIKIEXTRACTOR_XML = "".join(f"{DOC_TAG}\n{sentence}\n\n</doc>\n" for sentence in ESCAPED_SENTENCES)
CONLLU = "1\tDogs\tdog\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\tbark\tbark\tVERB\t_\t_\t0\troot\t_\t_\n\n"
QUOTED_SENTENCES = ['"' + sentence.replace('"', '""') + '"' for sentence in SENTENCES]


def format_json_lines(texts, **fields):
    return "".join(json.dumps({**fields, "text": text}) + "\n" for text in texts)


def format_rows(template, sentences=SENTENCES):
    return "".join(template.format(number, sentence) + "\n" for number, sentence in enumerate(sentences, 1))


@pytest.fixture
def read_file(tmp_path):
    def write_and_read(content, name="a.txt"):
        (tmp_path / name).write_bytes(content.encode())
        return list(read_paragraphs(str(tmp_path / name)))

    return write_and_read


READABLE_FILES = {
    "wikiextractor": ("wiki_00", WIKIEXTRACTOR_XML),
    "wikiextractor, split inside an article": ("a.txt", WIKIEXTRACTOR_XML.partition("\n")[2]),
    "wikiextractor with links": (
        "wiki_00",
        WIKIEXTRACTOR_XML.replace("ferry", '&lt;a href="Ferry%20boat"&gt;ferry&lt;/a&gt;'),
    ),
    "wikiextractor json": ("wiki_00", format_json_lines(["", "\n".join(ESCAPED_SENTENCES)], id="12", title="Otter")),
    "json lines": ("a.jsonl", format_json_lines(SENTENCES)),
    "json lines named .txt": ("a.txt", format_json_lines(SENTENCES)),
    "json lines with null and NaN": ("a.jsonl", format_json_lines([None, *SENTENCES], score=float("nan"))),
    "json lines with a lone surrogate": ("a.jsonl", format_json_lines(["\r".join(SENTENCES) + "\ud83d"])),
    "json lines with comments": ("a.jsonl", f"// exported\n```jsonl\n{format_json_lines(SENTENCES)}```\n"),
    "numbered list with comment and unnumbered line": (
        "a.txt",
        "# exported\n" + format_rows("{}\t{}").replace("2", ""),
    ),
    "leipzig": ("eng_news-sentences.txt", format_rows("{}\t{}")),
    "tatoeba": ("sentences.csv", format_rows("{}\teng\t{}")),
    "tatoeba, detailed": ("a.tsv", format_rows("{}\teng\t{}\tkim\t\\N\t2019-01-12 19:39:42")),
    "csv": ("a.csv", "id,Text\n" + format_rows("{},{}", QUOTED_SENTENCES)),
    "csv with one column": ("a.csv", "text\n" + format_rows("{1}", QUOTED_SENTENCES)),
    "csv with semicolons, named .txt": ("a.txt", "text;id\n" + format_rows("{1};{0}")),
    "tsv": ("a.tsv", "id\ttext\tlabel\n" + format_rows("{}\t{}\tgood")),
}


@pytest.mark.parametrize(("prefix", "newline"), [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "windows"])
@pytest.mark.parametrize(("name", "content"), READABLE_FILES.values(), ids=READABLE_FILES)
def test_format_gives_only_prose(read_file, name, content, prefix, newline):
    assert read_file(prefix + content.replace("\n", newline), name) == SENTENCES


@pytest.mark.parametrize("format_name", ["wikiextractor", "json lines", "leipzig", "tsv"])
def test_concatenated_files_are_read_completely(read_file, format_name):
    name, content = READABLE_FILES[format_name]
    assert read_file(content * 1000, name) == SENTENCES * 1000


def test_wikiextractor_title_is_separate_paragraph(read_file):
    assert read_file(f"{DOC_TAG}\nRiver otter\nis a title.\n</doc>\n") == ["River otter", "is a title."]


REJECTED_FILES = {
    "conllu": (CONLLU, "already parsed.*ConllCorpus"),
    "conllu with comments": ("# newdoc\n# text = Dogs bark\n" + CONLLU, "already parsed"),
    "conllu with spaces": (CONLLU.replace("\t", "  "), "already parsed"),
    "vertical": ('<doc id="1">\n<s>\nDogs\tdog\tNNS\t1\t2\tSBJ\n</s>\n</doc>\n', "already parsed"),
    "tagged vertical": ('<doc id="1">\n<s>\nDogs\tNNS\tdog\nbark\tVBP\tbark\n</s>\n</doc>\n', "tagged token per line"),
    "named entities": ("Kim NNP B-PER\nran VBD O\n", "tagged token per line"),
    "constituency trees": ("(ROOT (S (NP (NNS Dogs)) (VP (VBP bark))))\n", "constituency trees"),
    "json array": (json.dumps([{"text": text} for text in SENTENCES], indent=2), "not JSON Lines"),
    "json strings": (json.dumps(SENTENCES), "not JSON Lines"),
    "indented json object": (json.dumps({"text": "a"}, indent=2), "not JSON Lines"),
    "python token lists": ("['dogs', 'bark']\n['cats', 'purr']\n", "not JSON Lines"),
    "json lines without text": ('{"id": 1, "body": "a"}\n', r"line 1: .*\['id', 'body'\].*\"text\" field"),
    "truncated json lines": (format_json_lines(SENTENCES)[:-9], "line 3: not a complete JSON value"),
    "json lines with a token list": ('{"text": ["a"]}\n', "line 1: .*must be a string, not list"),
    "html": ("<!DOCTYPE html>\n<html><body>Dogs bark.</body></html>", "HTML or XML"),
    "xml": ('<?xml version="1.0"?>\n<a>Dogs bark.</a>', "HTML or XML"),
    "wikipedia dump": ('<mediawiki xml:lang="en">\n<page>\n', "HTML or XML"),
    "trec": ("<DOC>\n<DOCNO>1</DOCNO>\n<TEXT>Dogs bark.</TEXT>\n</DOC>\n", "HTML or XML"),
    "pdf": ("%PDF-1.4\n1 0 obj\n", "a PDF document"),
    "rtf": ("{\\rtf1\\ansi Dogs bark.}", "an RTF document"),
    "csv without text column": ("id,review\n" + format_rows("{},{}", QUOTED_SENTENCES), "no column name 'text'"),
    "tsv without header": (format_rows("{1}\tgood"), "no column name 'text'"),
    "leipzig word list": ("1\tthe\t900\n2\tand\t500\n", "no column name 'text'"),
    "csv with unquoted comma": ("id,text\n" + format_rows("{},{}"), "line 2: .*3 columns, but the header has 2"),
    "csv with unclosed quote": ('id,text\n1,"Dogs bark.\n2,Cats purr.\n', "cannot read this row"),
    "tsv with quotes in two rows": ('id\ttext\n1\t"Dogs bark.\n2\tCats purr."\n', "quote in line 2 joins lines"),
    "numbered list with extra column": (
        format_rows("{}\t{}") * 5 + "16\tDogs\tbark.\n",
        "line 16: .*numbered sentence list",
    ),
}


@pytest.mark.parametrize(("content", "message"), REJECTED_FILES.values(), ids=REJECTED_FILES)
def test_other_structure_is_rejected_with_cause(read_file, content, message):
    with pytest.raises(ValueError, match=rf"a\.txt.*{message}"):
        read_file(content)


def test_tsv_cells_may_be_verbatim_or_quoted(read_file):
    content = 'id\ttext\n1\t"Hello," she said.\n2\t"It said ""no""."\n3\t"Dogs\nbark."\n'
    assert " ".join(read_file(content)) == '"Hello," she said. It said "no". Dogs bark.'


def test_parsed_file_is_readable_as_advised(tmp_path):
    (tmp_path / "a.txt").write_text(CONLLU)
    assert [list(sentence) for sentence in ConllCorpus(tmp_path / "a.txt")] == [["Dogs", "bark"]]


PROSE_LINES = {
    "unknown word": ["<unk> rose sharply.", "Then it fell."],
    "bracket": ["[Illustration: an otter]", "It swims."],
    "bracketed quotation": ['["No," he said.]', "It swims."],
    "brace": ["{Note} It swims."],
    "thousands": ["It cost 1,000 dollars.", "It cost 2,000 dollars.", "It cost 3,000 dollars."],
    "one comma per line": ["Yes, it swims.", "No, it floats.", "Well, it dives."],
    "bullets": ["•\tIt swims.", "•\tIt floats.", "3.\tIt dives."],
    "indented": ["\tIt swims.", "\tIt floats."],
    "numbered heading": ["1\tIntroduction.", "It swims.", "It floats."],
    "verses": ["1 In the beginning there were 2 otters and more.", "2 They swam."],
}


@pytest.mark.parametrize("lines", PROSE_LINES.values(), ids=PROSE_LINES)
def test_prose_is_not_detected_as_structure(read_file, lines):
    assert read_file("\n".join(lines)) == [" ".join(line.split()) for line in lines]


def test_record_length_is_limited(read_file, monkeypatch):
    monkeypatch.setattr(text_formats, "MAX_RECORD_LENGTH", 100_000)
    with pytest.raises(ValueError, match=r"line 2: .*limit of 100,000 characters"):
        read_file(format_json_lines(["a", "a " * 100_000]))


def test_directory_gives_text_files_and_document_collections(tmp_path):
    included = {
        "AA/wiki_00": WIKIEXTRACTOR_XML.encode(),
        "AA/wiki_01.bz2": bz2.compress(format_json_lines(SENTENCES).encode()),
        "a.jsonl": format_json_lines(SENTENCES).encode(),
        "b.json": format_json_lines(SENTENCES, id=1).encode(),
        "c.txt": "\n".join(SENTENCES).encode(),
        "renamed": WIKIEXTRACTOR_XML.encode(),
    }
    excluded = {"LICENSE": b"Some terms.", "metadata.json": b'{"size": 3}', "notes.md": b"Some notes."}
    (tmp_path / "AA").mkdir()
    for name, content in (included | excluded).items():
        (tmp_path / name).write_bytes(content)
    sources = resolve_text_sources(tmp_path)
    assert sources == [os.fspath(tmp_path / name) for name in included]
    assert [paragraph for source in sources for paragraph in read_paragraphs(source)] == SENTENCES * len(included)
