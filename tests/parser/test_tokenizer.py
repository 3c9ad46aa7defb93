import pytest

from worel.corpus._token_buffer import TokenBuffer
from worel.corpus.unparsed import UNPARSED_ROLE
from worel.parser.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He came ashore;--but left.", ["He came ashore ; -- but left ."]),
        ("It's 3.5 km, e.g. in new_york... Really?", ["It's 3.5 km , e.g. in new_york ...", "Really ?"]),
        ("Ask J. Smith (a.b@example.org).", ["Ask J. Smith ( a.b@example.org ) ."]),
        ("one ends here. another follows", ["one ends here .", "another follows"]),
        ("¿Qué pasó? ¡Nada, señor!", ["¿ Qué pasó ?", "¡ Nada , señor !"]),
        ("Он сказал: «Да». Она ушла.", ["Он сказал : « Да » .", "Она ушла ."]),
        ("यह किताब है। वह घर है।", ["यह किताब है ।", "वह घर है ।"]),
        ("هل أنت هنا؟ نعم، أنا هنا.", ["هل أنت هنا ؟", "نعم ، أنا هنا ."]),
        ("좋은 아침입니다. 안녕하세요!", ["좋은 아침입니다 .", "안녕하세요 !"]),
        ("nice👍🏽👨‍👩‍👧", ["nice 👍🏽 👨‍👩‍👧"]),
        ("one\n\ntwo", ["one", "two"]),
        ("", []),
    ],
)
def test_tokenize_splits_any_spaced_language(text, expected):
    assert [" ".join(words) for words in Tokenizer().tokenize(text)] == expected


def test_parse_into_adds_words_without_trees():
    tokens = TokenBuffer()
    ends = Tokenizer().parse_into(["Uno, dos.", "", ["tres cuatro"]], tokens)
    rows = tokens.take()
    assert ends.tolist() == [4, 4, 5]
    assert tokens.entries.get_strings(rows["entry"]) == ["Uno", ",", "dos", ".", "tres cuatro"]
    assert not rows["head"].any()
    assert tokens.roles.get_strings() == [UNPARSED_ROLE]
