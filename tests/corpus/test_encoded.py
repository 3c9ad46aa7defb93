"""Every corpus type yields the same normalized words, in the requested field."""

from pathlib import Path

import conllu
import grammar
import pytest

from worel import ConllCorpus, Sentence
from worel.corpus import partitions
from worel.corpus._token_buffer import TokenBuffer
from worel.corpus.batches import read_item_batches
from worel.corpus.encoded import LEMMA, EncodedCorpus
from worel.parser.tokenizer import Tokenizer
from worel.vectors.word_lookup import WordLookup

FORMATS = Path(__file__).parents[1] / "data" / "corpus-formats"
FORMS = ["Dogs", "Bark", "loudly", "-", "Cafe\u0301s"]
SENTENCE = Sentence(FORMS, [2, 0, 2, 2, 2], ["nsubj", "root", "advmod", "punct", "obl"], ["X"] * 5)
SENTENCE.lemmas = ["Dog", "_", "-", "-", "Ca\xadfe\u0301"]


@pytest.fixture(params=["form file", "lemma file", "Sentence", "TokenList", "Doc"])
def corpus(request, tmp_path):
    text = grammar.as_conllu([SENTENCE])
    if request.param == "Sentence":
        return [SENTENCE]
    if request.param == "TokenList":
        return conllu.parse(text)
    if request.param == "Doc":
        spacy = pytest.importorskip("spacy")
        heads = [1] * len(FORMS)
        return [spacy.tokens.Doc(spacy.Vocab(), FORMS, heads=heads, deps=SENTENCE.roles, lemmas=SENTENCE.lemmas)]
    (tmp_path / "a.conllu").write_text(text, "utf-8")
    return ConllCorpus(tmp_path, field=request.param.split()[0])


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("field", "lowercase", "expected"),
    [
        ("form", False, ["Dogs", "Bark", "loudly", "-", "Caf\xe9s"]),
        ("lemma", False, ["Dog", "Bark", "loudly", "-", "Caf\xe9"]),
        ("lemma", True, ["dog", "bark", "loudly", "-", "caf\xe9"]),
    ],
)
def test_field_overrides_every_corpus_type(corpus, field, lowercase, expected, workers, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 50)
    encoded = EncodedCorpus(corpus, workers, field=field, lowercase=lowercase)
    assert list(encoded.count_words()) == expected
    assert encoded.field == field


def test_missing_lemma_falls_back_to_form(corpus):
    lemmas, _ = EncodedCorpus(corpus).get_column(LEMMA)
    assert lemmas == ["Dog", "Bark", "loudly", "-", "Caf\xe9"]


def test_read_item_batches_applies_field(corpus):
    buffer = TokenBuffer()
    [(tokens, item_ends)] = read_item_batches(corpus, buffer, "lemma", Tokenizer())
    assert buffer.entries.get_strings(tokens["entry"])[:3] == ["Dog", "Bark", "loudly"]
    assert item_ends.tolist() == [5]


def test_read_item_batches_rejects_a_single_sentence():
    with pytest.raises(TypeError, match="but got one"):
        list(read_item_batches(SENTENCE, TokenBuffer(), None, Tokenizer()))


def test_composed_and_decomposed_spellings_are_one_word():
    corpus = ConllCorpus(FORMATS / "nfd-words/mixed.conllu")
    assert EncodedCorpus(corpus).count_words()["caf\xe9"] == 6
    assert {sentence[0] for sentence in corpus} == {"caf\xe9"}


def test_dotted_capital_i_is_lowercased_to_i():
    path = FORMATS / "turkish-dotted-i"
    assert EncodedCorpus(ConllCorpus(path)).to_lowercase().count_words()["insan"] == 2
    assert list(ConllCorpus(path, lowercase=True))[2][0] == "istanbul"


def test_to_lowercase_leaves_the_original_unchanged():
    encoded = EncodedCorpus([SENTENCE])
    assert encoded.words[0][0] == "Dogs"
    assert encoded.to_lowercase().words[0][0] == "dogs"
    assert encoded.words[0][0] == "Dogs"


@pytest.mark.parametrize(
    ("key_to_index", "expected_row"),
    [({"Cafe\u0301s": 0}, 0), ({"Cafe\u0301s": 0, "Caf\xe9s": 1}, 1), ({"Cafe\u0301s": 0, "Ca\xadf\xe9s": 1}, 0)],
)
def test_unnormalized_model_key_matches_its_word(key_to_index, expected_row):
    corpus_index = WordLookup(key_to_index, lowercase=False, min_count=1).corpus_index
    assert EncodedCorpus([SENTENCE]).map_entries_to_rows(corpus_index).tolist() == [-1, -1, -1, -1, expected_row]
