"""CoNLL-U is told from text by its content, even if it is damaged."""

from pathlib import Path

import grammar
import pytest

from worel.corpus.format_detection import is_parsed_file, is_parsed_source

CASES = Path(__file__).parents[1] / "data" / "conllu-cases"
CONLLU = "".join(line for line in grammar.as_conllu(grammar.sentences(20)).splitlines(True) if line[0] != "#")
DAMAGED = {
    "spaces": CONLLU.replace("\t", " ").encode(),
    "commas": CONLLU.replace("\t", ",").encode(),
    "quoted semicolons": "\n".join('"' + line.replace("\t", '";"') + '"' for line in CONLLU.splitlines()).encode(),
    "two columns": "\n".join("\t".join(line.split("\t")[:2]) for line in CONLLU.splitlines()).encode(),
    "carriage returns": CONLLU.replace("\n", "\r").encode(),
    "UTF-16": CONLLU.encode("utf-16"),
    "UTF-16 without mark": CONLLU.encode("utf-16-be"),
    "title": f"My corpus\n\n{CONLLU}".encode(),
}
TEXTS = {
    "tokens": "otters stack pebbles\nthey float\n",
    "hashtags": "# otters\n# rivers\nthey float\n",
    "numbered sentences": "".join(f"{number}\tOtters float.\n" for number in range(1, 50)),
    "walks": "1 2 3 4 5 6 7 8 9 10\n2 3 4 5 6 7 8 9 10 1\n" * 5,
    "walks with tabs": "1\t2\t3\t4\t5\t6\t7\t8\t9\t10\n2\t3\t4\t5\t6\t7\t8\t9\t10\t1\n" * 5,
    "empty": "",
}


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(CASES.glob("*/*.conllu")) if path.stem != "plain-text" and b"\t" in path.read_bytes()],
    ids=lambda path: path.stem,
)
def test_conllu_case_is_detected_under_any_name(path, tmp_path):
    (tmp_path / "a.txt").write_bytes(path.read_bytes())
    assert is_parsed_file(tmp_path / "a.txt")


@pytest.mark.parametrize("name", DAMAGED)
def test_damaged_conllu_is_not_text(name, tmp_path):
    (tmp_path / "a.txt").write_bytes(DAMAGED[name])
    assert is_parsed_file(tmp_path / "a.txt")


@pytest.mark.parametrize("name", TEXTS)
def test_text_is_not_conllu(name, tmp_path):
    (tmp_path / "a.txt").write_text(TEXTS[name])
    assert not is_parsed_file(tmp_path / "a.txt")


@pytest.fixture
def corpus_directories(tmp_path, monkeypatch):
    files = {"treebank/a.conllu": CONLLU, "treebank/LICENSE.txt": "Free.", "texts/a.txt": "Hello.", "texts/b.txt": ""}
    for name, text in (files | {"hadoop/part-00000": CONLLU}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("corpus_directories")
@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["treebank"], True),
        (["tree*", "hadoop"], True),
        (["treebank", "texts/b.txt"], True),
        (["texts"], False),
        (["*/*.txt"], False),
        (["texts/b.txt"], None),
    ],
)
def test_format_of_sources(sources, expected):
    assert is_parsed_source(sources) is expected


@pytest.mark.usefixtures("corpus_directories")
@pytest.mark.parametrize("sources", [["treebank", "texts"], ["treebank/*"], ["treebank/a.conllu", "texts/a.txt"]])
def test_mixed_sources_are_rejected(sources):
    with pytest.raises(ValueError, match=r"mix of CoNLL-U \(.*a.conllu\) and raw text \(.*txt\)"):
        is_parsed_source(sources)


@pytest.mark.usefixtures("corpus_directories")
def test_ignored_text_that_exceeds_treebank_is_logged(caplog):
    Path("treebank/book.txt").write_text("Otters float. " * 10_000)
    assert is_parsed_source(["treebank"])
    assert "only the CoNLL-U is read" in caplog.text
