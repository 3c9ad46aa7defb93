"""Plain text: encodings, normalization, hard wrapping and paragraph length."""

import gzip
import random
import textwrap
import unicodedata

import pytest

from worel.corpus.text_reader import MAX_PARAGRAPH_LENGTH, read_paragraphs
from worel.exceptions import CorruptInputError
from worel.normalization import normalize_text

PARAGRAPHS = [
    "History",
    "The café on the corner was opened in 1921 by Mr. Smith, a self-taught cook from the North, who ran it "
    "for forty years. His daughter Anna sold it to the Town Council, which still owns the building.",
    "It closed last year. Nobody knows what will become of the furniture, or of the famous green piano.",
]
CLEAN_TEXT = "\n\n".join(PARAGRAPHS) + "\n"
CHINESE_PARAGRAPH = "水獭生活在寒冷的河流附近，每天清晨捕鱼。它们用石头敲开贝壳，然后漂浮在水面上休息。" * 3


@pytest.fixture
def read_text(tmp_path):
    def write_and_read(content, name="text.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_paragraphs(str(tmp_path / name), **options))

    return write_and_read


def wrap_paragraphs(width):
    return "\n\n".join(textwrap.fill(paragraph, width) for paragraph in PARAGRAPHS)


TEXT_VARIANTS = {
    "clean": CLEAN_TEXT,
    "one paragraph per line": "\n".join(PARAGRAPHS),
    "crlf": CLEAN_TEXT.replace("\n", "\r\n"),
    "cr": CLEAN_TEXT.replace("\n", "\r"),
    "bom and eof mark": "\ufeff" + CLEAN_TEXT + "\x1a",
    "other whitespace": CLEAN_TEXT.replace(" the ", " \t the\u00a0").replace("\n\n", " \n \f\n\n  "),
    "colour codes": CLEAN_TEXT.replace("corner", "\x1b[1;32mcorner\x1b[0m"),
    "decomposed": unicodedata.normalize("NFD", CLEAN_TEXT),
    "invisible characters": CLEAN_TEXT.replace("corner", "cor\xadner\u200b").replace(" of ", " \u200b of "),
    "soft hyphen at a line break": wrap_paragraphs(72).replace("self-taught cook", "self-taught co\xad\nok"),
    "html remnants": CLEAN_TEXT.replace("é", "&eacute;")
    .replace(" His", "<br /><br />His")
    .replace("Anna", "<b>Anna</b>"),
    **{f"wrapped at {width}": wrap_paragraphs(width) for width in (40, 64, 72, 80)},
}


@pytest.mark.parametrize("text", TEXT_VARIANTS.values(), ids=TEXT_VARIANTS)
def test_variant_reads_like_clean_text(read_text, text):
    assert read_text(text) == PARAGRAPHS


@pytest.mark.parametrize("text", [wrap_paragraphs(72), "\n".join(PARAGRAPHS)], ids=["wrapped", "unwrapped"])
def test_block_boundaries_do_not_change_paragraphs(read_text, text):
    assert read_text("\r\n\r\n".join([text] * 1000)) == PARAGRAPHS * 1000


def test_every_character_is_normalized(read_text):
    characters = [chr(code) for code in range(0xA0, 0x1_1200) if not 0xD800 <= code < 0xE000]
    lines = [f"a{character}\u1100{character}b" for character in characters[:0x1200]]
    lines += [f"a{character}b" for character in characters if character != "—"]
    expected = [" ".join(normalize_text(line).split()) for line in lines]
    assert read_text("\n".join(lines), lines="paragraphs") == expected


SEPARATE_LINES = {
    "list": ["Apples", "Pears", "Plums"],
    "sentences": ["The dog ran off down the long road."] * 3,
    "short messages": ["good film", "bad film", "see you at eight"],
    "messages of equal length": ["my card has not arrived in the post yet"] * 5,
    "messages with some punctuation": [
        "i lost my card yesterday and i need a new one as soon as possible",
        "how do i top up?",
        "the app keeps crashing",
        "why was i charged twice for one coffee",
        "thanks",
    ],
    "titles": ["A Short History Of Nearly All Otters", "The Harbour Ferry And Other Stories"],
    "chinese messages": ["今天天气很好", "我们明天早上一起去河边看水獭吧", "好的！", "谢谢"],
}


@pytest.mark.parametrize("lines", SEPARATE_LINES.values(), ids=SEPARATE_LINES)
def test_auto_mode_keeps_separate_lines(read_text, lines):
    assert read_text("\n".join(lines)) == lines


def test_auto_mode_joins_sentence_on_short_lines(read_text):
    assert read_text("The dogs sleep\nnear cats.") == ["The dogs sleep near cats."]


def test_auto_mode_joins_wrapped_lower_case_text(read_text):
    assert read_text(wrap_paragraphs(60).lower()) == [paragraph.lower() for paragraph in PARAGRAPHS]


@pytest.mark.parametrize("lines", ["auto", "wrapped"])
@pytest.mark.parametrize("width", [15, 38])
def test_wrapped_chinese_is_joined_without_spaces(read_text, lines, width):
    assert read_text(textwrap.fill(CHINESE_PARAGRAPH, width), lines=lines) == [CHINESE_PARAGRAPH]


def test_chinese_word_at_line_break_of_english_text_keeps_space(read_text):
    assert read_text("The word 水獭\nmeans otter.") == ["The word 水獭 means otter."]


def test_lines_argument_overrides_detection(read_text):
    assert read_text("The dogs sleep\nnear cats.", lines="paragraphs") == ["The dogs sleep", "near cats."]
    assert read_text("Ask Mr.\nSmith.\n\nNow.", lines="wrapped") == ["Ask Mr. Smith.", "Now."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("came ashore;--but nobody", "came ashore; -- but nobody"),
        ("'calm,'--and wind.--Then", "'calm,' -- and wind. -- Then"),
        ("--an evening---cold -- and dark--", "-- an evening --- cold -- and dark --"),
        ("ashore;—but he said—“no”", "ashore; — but he said — “no”"),
        ("had _never_ seen a _very strange_ tide", "had never seen a very strange tide"),
    ],
)
def test_dashes_and_emphasis_do_not_join_words(read_text, text, expected):
    assert read_text(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "a well-known bay—and https://xn--bcher-kva.example/a--b",
        "new_york and los_angeles call __init__ or _private",
        "if a<b and c>d then p<0.05, said AT&T; see ?a=1&copy=2 and &notes;",
        "他说——好",
    ],
)
def test_other_punctuation_is_unchanged(read_text, text):
    assert read_text(text) == [text]


@pytest.mark.parametrize("separator", [" ", "\n"])
@pytest.mark.parametrize(
    "unit", ["The dog ran off. It came back.", "no full stop", "狗跑了。", "x" * 25_000], ids=lambda unit: unit[:12]
)
def test_long_paragraph_is_split_without_loss(read_text, unit, separator):
    text = separator.join([unit] * (150_000 // len(unit)))
    paragraphs = read_text(text, lines="wrapped")
    assert max(map(len, paragraphs)) <= MAX_PARAGRAPH_LENGTH
    assert "".join("".join(paragraphs).split()) == "".join(text.split())


@pytest.mark.parametrize(("unit", "ending"), [("The dog ran off. ", "off."), ("word ", " word"), ("狗跑了。", "。")])
def test_long_line_is_split_at_sentence_end_or_space(read_text, unit, ending):
    assert all(paragraph.endswith(ending) for paragraph in read_text(unit * 50_000))


@pytest.mark.parametrize("lines", ["auto", "paragraphs", "wrapped"])
def test_random_text_gives_single_spaced_paragraphs(read_text, lines):
    pieces = [*"ab.-_— \n\n\r\t\x0b\x85\u2028\u200b\xad\u0301水", "<br>", "&#10;", "&nbsp;", "</doc>"]
    paragraphs = read_text("a " * 20_000 + "".join(random.Random(0).choices(pieces, k=100_000)), lines=lines)
    assert all(paragraphs)
    assert paragraphs == [" ".join(paragraph.split()) for paragraph in paragraphs]


@pytest.mark.parametrize(("encoding", "line_number"), [("cp1252", 3), ("utf-16", 1), ("utf-16-le", 1)])
def test_other_encoding_is_rejected_until_specified(read_text, encoding, line_number):
    with pytest.raises(ValueError, match=rf"text.txt, line {line_number}: not (?i:utf-8).*specify the.* encoding"):
        read_text(CLEAN_TEXT.encode(encoding))
    assert read_text(CLEAN_TEXT.encode(encoding), encoding=encoding) == PARAGRAPHS


def test_invalid_byte_in_later_block_has_line_number(read_text):
    with pytest.raises(ValueError, match="line 30001: not utf-8"):
        read_text(b"A line.\r\n" * 30_000 + b"caf\xc3")


@pytest.mark.parametrize("options", [{"encoding": "x"}, {"encoding": "hex"}, {"lines": "x"}])
def test_invalid_option_is_named(read_text, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        read_text(CLEAN_TEXT, **options)


def test_compressed_text_is_read(read_text):
    assert read_text(gzip.compress(CLEAN_TEXT.encode()), "text.txt.gz") == PARAGRAPHS


def test_truncated_compressed_text_is_rejected(read_text):
    with pytest.raises(CorruptInputError, match=r"text.txt.gz.*truncated"):
        read_text(gzip.compress(CLEAN_TEXT.encode())[:-20], "text.txt.gz")
