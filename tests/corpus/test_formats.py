"""Dialects of CoNLL that public corpora use, and the remedies that error messages suggest."""

import gzip
import re
import shutil
from pathlib import Path

import pytest

from worel import ConllCorpus

FORMATS = Path(__file__).parents[1] / "data" / "corpus-formats"
DEPCC = FORMATS / "depcc-zero-based/part-m-00000.gz"
TREES = [
    (["Otters", "stack", "smooth", "pebbles", "."], [2, 0, 4, 2, 2]),
    (["Bring", "the", "lantern", "."], [0, 3, 1, 1]),
    (["The", "ferry", "left", "."], [2, 3, 0, 3]),
]
TIGER_TREES = [
    (["Otter", "stapeln", "glatte", "Kiesel", "."], [2, 0, 4, 2, 2]),
    (["Die", "Fähre", "wartet", "."], [2, 3, 0, 3]),
]


def read_trees(source, **options):
    return [(sentence.words, sentence.heads) for sentence in ConllCorpus(source, **options)]


def write_text(directory, text, encoding="utf-8"):
    path = directory / "corpus.conllu"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.fixture
def conllu_text():
    return (FORMATS / "ud-checkout-doubled/UD_Toy/not-to-release/sources/all.conllu").read_text("utf-8")


@pytest.fixture
def depcc_text():
    return gzip.decompress(DEPCC.read_bytes()).decode()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ud-checkout-doubled", TREES[2:] + TREES[:2]),
        ("depcc-zero-based", TREES),
        ("vertical-s-tags/conllu-in-s-tags.vert", TREES),
        ("vertical-s-tags/pukwac-with-columns.conllup", TREES),
        ("conll09-advice/srl-with-columns.conllup", TREES),
        ("conll09-advice/tiger-with-columns.conllup", TIGER_TREES),
    ],
)
def test_dialect_is_read(name, expected):
    assert read_trees(FORMATS / name) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vertical-s-tags/pukwac.vert", TREES),
        ("conll09-advice/srl.conll", TREES),
        ("conll09-advice/tiger.conll09", TIGER_TREES),
    ],
)
def test_suggested_columns_make_the_file_readable(tmp_path, name, expected):
    with pytest.raises(ValueError, match="add the first line") as raised:
        read_trees(FORMATS / name)
    header = re.search("'(# global.columns.*)'", str(raised.value))[1]
    assert read_trees(write_text(tmp_path, f"{header}\n{(FORMATS / name).read_text('utf-8')}")) == expected


def test_unknown_columns_are_requested(tmp_path):
    line = "1\tGo\t0\troot\tx\n"
    with pytest.raises(ValueError, match=r"global\.columns =' and names all 5 columns"):
        read_trees(write_text(tmp_path, line))
    assert read_trees(write_text(tmp_path, f"# global.columns = ID FORM HEAD DEPREL X\n{line}")) == [(["Go"], [0])]


def test_predicted_heads_are_read_after_swapping_columns(tmp_path):
    text = "# global.columns = ID FORM {}\n1\tGo\t_\t0\t_\troot\n"
    with pytest.raises(ValueError, match="swap HEAD with PHEAD"):
        read_trees(write_text(tmp_path, text.format("HEAD PHEAD DEPREL PDEPREL")))
    assert read_trees(write_text(tmp_path, text.format("PHEAD HEAD PDEPREL DEPREL"))) == [(["Go"], [0])]


@pytest.mark.parametrize("archive", sorted((FORMATS / "archives-conllu").iterdir()), ids=lambda path: path.name)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_archive_is_readable_after_extraction(tmp_path, archive):
    with pytest.raises(ValueError, match="is an archive; extract it"):
        read_trees(archive, on_error="skip")
    shutil.unpack_archive(archive, tmp_path)
    assert len(read_trees(tmp_path)) == 6


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_suggested_encoding_makes_the_file_readable(tmp_path, conllu_text, encoding):
    path = write_text(tmp_path, conllu_text, encoding)
    with pytest.raises(ValueError, match=f"pass encoding=.*'{encoding}'"):
        read_trees(path)
    assert read_trees(path, encoding=encoding) == TREES


@pytest.mark.parametrize(
    ("old", "new"), [("0\tBring\tbring\tVB\tVB\t\t0\tROOT\t0:ROOT\tO\n", ""), ("0\tBring", "x\tBring"), ("Bring\t", "")]
)
def test_zero_based_sentence_is_skipped_whole(tmp_path, depcc_text, old, new):
    assert read_trees(write_text(tmp_path, depcc_text.replace(old, new)), on_error="skip") == [TREES[0], TREES[2]]


def test_zero_based_sentence_in_one_based_file_is_skipped_whole(tmp_path, conllu_text, depcc_text):
    corpus = ConllCorpus(write_text(tmp_path, conllu_text + depcc_text), on_error="skip")
    assert [sentence.words for sentence in corpus] == [words for words, _ in TREES]
    assert corpus.skipped == 3


def test_zero_based_error_quotes_the_ids_of_the_file(tmp_path, depcc_text):
    with pytest.raises(ValueError, match="line 9: HEAD 7 of word 2 is outside"):
        read_trees(write_text(tmp_path, depcc_text.replace("3\tamod", "7\tamod")))


@pytest.mark.parametrize("head_and_role", ["_\t_", "0\tROOT"])
def test_artificial_root_node_is_not_a_word(tmp_path, conllu_text, head_and_role):
    path = write_text(tmp_path, f"0\t<ROOT>\t_\t_\t_\t_\t{head_and_role}\t_\t_\n{conllu_text}")
    with pytest.raises(ValueError, match=r"artificial root node.*delete"):
        read_trees(path)


def test_vertical_word_may_look_like_markup(tmp_path):
    text = "# global.columns = FORM ID HEAD DEPREL\n<s>\n<b>\t1\t0\troot\n<g/>\n#\t2\t1\tdep\n</s>\n"
    assert read_trees(write_text(tmp_path, text)) == [(["<b>", "#"], [0, 1])]


def test_xml_with_content_is_rejected(tmp_path):
    with pytest.raises(ValueError, match=r"line 2: .*XML or JSON"):
        read_trees(write_text(tmp_path, "<root>\n<word>Otters</word>\n</root>\n"))
