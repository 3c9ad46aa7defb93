"""Datasets give the same items in every layout, and an invalid file is reported with its line and cause."""

import gzip
import re

import pytest

from worel.evaluation import datasets
from worel.evaluation.analogy_datasets import MAX_BATS_ROWS, read_analogies
from worel.evaluation.datasets import Analogy, Definition, RatedPair, Replacement
from worel.evaluation.table_reader import Table

WORD_PAIRS = [RatedPair("all", ("café",), ("bar",), 7.5), RatedPair("all", ("nan",), ("null",), 1)]
SAVED_LAYOUTS = {
    "tabs": "café\tbar\t7.5\nnan\tnull\t1\n",
    "repeated spaces": "café  bar 7.500000\n\nnan null 1",
    "decimal comma": "café bar 7,5\nnan null 1,0",
    "BOM and empty row": "\ufeffWord 1,Word 2,Human (mean)\r\ncafé,bar,7.5\r\nnan,null,1\r\n,,\r\n",
    "CR": "Word 1 Word 2 Human (mean)\rcafé bar 7.5\rnan null 1\r",
    "titles": "sep=;\nMy ratings;;\nword1;word2;score\ncafé;bar;7,5\nnan;null;1\n",
    "quotes": '"café", "bar", "7,5"\n"nan", "null", "1"\n',
    "comments": "# A comment\n# Word 1\tWord 2\tHuman (mean)\ncafé\tbar\t7.5\nnan\tnull\t1\n",
    "pandas index": ",first word,second word,value\n0,café,bar,7.5\n1,nan,null,1\n2,,,\n",
    "R row names": '"word1" "word2" "score"\n"1" "café" "bar" 7.5\n"2" "nan" "null" 1\n',
    "repeated header": "score,word2,word1\n7.5,bar,café\nscore,word2,word1\n1,null,nan\n",
}
PUBLISHED_LAYOUTS = {
    "WordSim-353 set1": "Word 1,Word 2,Human (mean),1,2,3\ncafé,bar,7.5,7,7.5,8\nnan,null,1.00,0,1,2\n",
    "WordSim-353 agreed": "# s = synonym\n# t = topically related\ns\tcafé\tbar\t7.50\nH\tnan\tnull\t1.00\n",
    "SimLex-999": "word1\tword2\tPOS\tSimLex999\tconc(w1)\ncafé\tbar\tN\t7.5\t4\nnan\tnull\tN\t1\t\n",
    "SimLex-999 without header": "café\tbar\tN\t7.5\t1\t1\t1\t1\t1\t1\nnan\tnull\tN\t1\t2\t2\t2\t2\t2\t2\n",
    "SimVerb-3500": "café\tbar\tV\t7.5\tHYPER/HYPONYMS\nnan\tnull\tV\t1\tNONE\n",
    "Rare Words": "café\tbar\t7.5\t8\t7\t9\t6\nnan\tnull\t1\t0\t2\tnan\n",
    "Rare Words with header": "word1\tword2\tscore\ncafé\tbar\t7.5\t8\t7\t9\t6\nnan\tnull\t1\t0\t2\t1\n",
    "MTurk": "café,bar,7.5\r\nnan,null,1\r\n",
    "RG-65": "café;bar;7.50\nnan;null;1.00\n",
    "Multi-SimLex": "ID,Word 1,Word 2,PoS,Annotator 1,Annotator 2\n1,café,bar,nouns,7,8\n2,nan,null,verbs,,1\n",
}


@pytest.fixture
def read_items(tmp_path):
    def read(text):
        path = tmp_path / "set.txt"
        path.write_bytes(text.encode())
        table = Table(path, "utf-8")
        return datasets.detect_schema(table, datasets.ALL_SCHEMAS).read_dataset(table).items

    return read


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", SAVED_LAYOUTS | PUBLISHED_LAYOUTS)
def test_word_pair_layouts(read_items, layout):
    assert read_items((SAVED_LAYOUTS | PUBLISHED_LAYOUTS)[layout]) == WORD_PAIRS


def test_word_pairs_keep_punctuation_and_spaces(read_items):
    pairs = read_items("F#\tC++\t3\nRock_'n'_roll\tjazz, modern\t2\n#tag\t:-)\t−1")
    assert [(*pair.first, *pair.second, pair.rating) for pair in pairs] == [
        ("F#", "C++", 3),
        ("Rock_'n'_roll", "jazz, modern", 2),
        ("#tag", ":-)", -1),
    ]


def test_rows_after_the_sample_are_read(read_items):
    assert len(read_items("".join(f"a{i} b{i} {i % 7}\n" for i in range(500)))) == 500


def test_compressed_file_is_read(tmp_path):
    path = tmp_path / "pairs.txt.gz"
    path.write_bytes(gzip.compress("café bar 7.5\nnan null 1".encode()))
    assert datasets.WORD_PAIRS.read_dataset(Table(path, "utf-8")).items == WORD_PAIRS


def test_unrecognized_first_row_is_skipped_with_warning(read_items):
    with pytest.warns(UserWarning, match="left right value"):
        assert read_items("left,right,value\ncafé,bar,7.5\nnan,null,1") == WORD_PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "p1\tverbobjects\tbake\tbread\tcook\trice\t5\np1\tcompoundnouns\ttea\tcup\tjam\tjar\t3",
        "participant type group input input input input sim\n"
        "p1 verbobjects 2 bread bake rice cook 5\np1 compoundnouns 0 tea cup jam jar 3",
        "rating,type,p1_word1,p1_word2,p2_word1,p2_word2\n"
        "5,VerbObjects,bake,bread,cook,rice\n3,CompoundNouns,tea,cup,jam,jar",
    ],
)
def test_phrase_pairs_are_in_natural_word_order(read_items, text):
    assert read_items(text) == [
        RatedPair("VO", ("bake", "bread"), ("cook", "rice"), 5),
        RatedPair("NN", ("tea", "cup"), ("jam", "jar"), 3),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "p1 make cook soup prepare 6 HIGH",
        "p1 make cook soup prepare 6",
        "participant verb subject object landmark input hilo\np1 make cook soup prepare 6 HIGH",
        "annotator subject1 verb1 object1 subject2 verb2 object2 score\n3 cook make soup cook prepare soup 6",
        "annotator3 cook make soup cook prepare soup 6",
    ],
)
def test_triple_layouts(read_items, text):
    assert read_items(text) == [RatedPair("SVO", ("cook", "make", "soup"), ("cook", "prepare", "soup"), 6)]


@pytest.mark.parametrize(
    "text",
    [
        ": family\nboy girl son daughter\n: gram1\ncat cats dog dogs",
        ":,FAMILY,,\nboy,girl,son,daughter\n: gram1,,,\ncat,cats,dog,dogs",
        "word1;word2;word3;word4\n: family\nboy;girl;son;daughter\n: gram1\ncat;cats;dog;dogs",
        "category,word1,word2,word3,word4\nfamily,boy,girl,son,daughter\ngram1,cat,cats,dog,dogs",
        ",type,word1,word2,word3,target\n0,family,boy,girl,son,daughter\n1,gram1,cat,cats,dog,dogs",
    ],
)
def test_analogy_layouts(read_items, text):
    assert read_items(text) == [
        Analogy("family", ("boy", "girl", "son"), ("daughter",)),
        Analogy("gram1", ("cat", "cats", "dog"), ("dogs",)),
    ]


@pytest.mark.parametrize("extension", ["questions", "answers"])
def test_msr_files_are_joined(write_file, tmp_path, extension):
    write_file("tall taller cold", "cat cats dog", name="word_relationship.questions")
    write_file("JJ_JJR colder", "NN_NNS dogs", name="word_relationship.answers")
    assert read_analogies(tmp_path / f"word_relationship.{extension}", "utf-8").items == [
        Analogy("jj_jjr", ("tall", "taller", "cold"), ("colder",)),
        Analogy("nn_nns", ("cat", "cats", "dog"), ("dogs",)),
    ]


def test_msr_files_of_different_length_are_rejected(write_file):
    write_file("JJ_JJR colder", name="msr.answers")
    with pytest.raises(ValueError, match=r"msr\.questions has 2 questions, but .*msr\.answers has 1 answers"):
        read_analogies(write_file("tall taller cold", "cat cats dog", name="msr.questions"), "utf-8")


@pytest.mark.parametrize("source", ["BATS_3.0", "BATS_3.0/4_Lexicographic/L08 [synonyms - exact].txt"])
def test_bats_rows_are_combined_into_questions(write_file, tmp_path, source):
    write_file("sofa\tcouch/settee", "cab\ttaxi", name="BATS_3.0/4_Lexicographic/L08 [synonyms - exact].txt")
    write_file("Some documentation.", name="BATS_3.0/README.txt")
    assert read_analogies(tmp_path / source, "utf-8").items == [
        Analogy("l08 [synonyms - exact]", ("sofa", "couch", "cab"), ("taxi",)),
        Analogy("l08 [synonyms - exact]", ("cab", "taxi", "sofa"), ("couch", "settee")),
    ]


@pytest.mark.parametrize("row_count", [1, MAX_BATS_ROWS + 1])
def test_bats_row_count_is_limited(write_file, row_count):
    path = write_file(*["cat\tcats"] * row_count, name="I01 [noun - plural_reg].txt")
    with pytest.raises(ValueError, match=f"has {row_count} rows; a BATS file must have 2 to {MAX_BATS_ROWS}"):
        read_analogies(path, "utf-8")


def test_directory_without_bats_files_is_rejected(write_file):
    with pytest.raises(ValueError, match="is a directory without BATS files"):
        read_analogies(write_file("a b 1").parent, "utf-8")


def test_replacement_layout(read_items):
    assert read_items('phrase,role,accepted,head\nheavy rain,amod,"downpour, deluge",\nmake tea,OBJ,brew,0') == [
        Replacement(("heavy", "rain"), "amod", None, ("downpour", "deluge")),
        Replacement(("make", "tea"), "obj", 0, ("brew",)),
    ]


def test_relpron_layout(read_items):
    assert read_items("SBJ oven_N: tool_N that bake_V pie_N \nobj oven_n: tool_n that cook_n heat_v") == [
        Definition("oven", "tool", "bake", "pie", noun_is_subject=True),
        Definition("oven", "tool", "heat", "cook", noun_is_subject=False),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "contains no items"),
        ("word1,word2,score\n", "contains no word pairs"),
        ("a,b,1\nc,d,nan\n", "line 2: the rating 'nan' is not a number"),
        ("a,b,n/a\nc,d,1\ne,f,2\n", "line 1: the rating 'n/a' is not a number"),
        ("a b ~7.5 7 8\nc d 1.5 1 2\ne f 2.5 2 3\n", "line 1: the rating '~7.5' is not a number"),
        (": s\na b New York d\na b c d\n", "line 2: expected 4 columns"),
        ("a,b,1\n\nc,,2\n", "line 3: 'c  2' has no value for 'word2'"),
        ("word1,word2,score\na,b,7,5\n", "line 2: expected 3 columns, but 'a b 7 5' has 4"),
        ("a,b,7,5\nc,d,1,5\n", "line 1: cannot detect the type"),
        ("a b 7 5 6\nc d 1 2 2\n", "line 1: cannot detect the type"),
        ("a b 7 5 6 6.0\nc d 1 2 2 1.67\n", "line 1: cannot detect the type"),
        ("word1,word2,rater1,rater2\na,b,,NA\n", "line 2: every rater's cell is empty"),
        (": s\na b c d\na b c\n", "line 3: 'a b c' has no value for 'word4'"),
        ("p verbobjects a b c d 1\np adverbs a b c d 1\n", "line 2: the type 'adverbs'"),
        ("a b,amod,c\na b c,amod,d\n", "line 2: the phrase 'a b c' is not two words"),
        ("phrase,role,accepted\na b,amod,c,d,e\n", "line 2: expected 3 columns"),
        ("Just four words here\n", "cannot detect the type"),
        pytest.param('a,b,1\n"' + "x" * 200_000, "line 2: cannot split the line", id="long cell"),
    ],
)
def test_invalid_file_error_names_line_and_cause(read_items, text, message):
    with pytest.raises(ValueError, match=rf"set\.txt.*{message}"):
        read_items(text)


@pytest.mark.parametrize("schema", datasets.ALL_SCHEMAS, ids=lambda schema: schema.name)
def test_example_row_in_messages_is_valid(write_file, schema):
    table = Table(write_file(": section", schema.example_row), "utf-8")
    assert datasets.detect_schema(table, datasets.ALL_SCHEMAS) is schema


@pytest.mark.parametrize("delimiter", ["\t", ",", " "])
def test_advised_header_resolves_extra_columns(read_items, delimiter):
    rows = "café bar 7.5 0.3\nnan null 1 0.2".replace(" ", delimiter)
    with pytest.raises(ValueError, match="header that names every column, including word1, word2, score"):
        read_items(rows)
    assert read_items(f"word1, word2, score, deviation\n{rows}") == WORD_PAIRS


@pytest.mark.parametrize("schema", [s for s in datasets.ALL_SCHEMAS if s.headings], ids=lambda schema: schema.name)
def test_advised_header_is_recognized(write_file, schema):
    with pytest.raises(ValueError, match="names every column") as error:
        schema.read_dataset(Table(write_file("x\t" * 20), "utf-8"))
    header = re.search("including (.*?)\\. ", str(error.value))[1]
    assert schema.detect_layout(Table(write_file(f"{header}, note"), "utf-8").sample).header is not None


def test_advised_section_line_marks_analogies(read_items):
    with pytest.raises(ValueError, match="Analogies need a ': section' line"):
        read_items("boy girl son daughter")
    assert read_items(": section\nboy girl son daughter") == [Analogy("section", ("boy", "girl", "son"), ("daughter",))]
