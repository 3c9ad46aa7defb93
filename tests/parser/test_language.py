import re

import pytest

from worel import Parser, Sentence
from worel.parser.tokenizer import Tokenizer

ENGLISH = """The river leaves the mountains near a small town and crosses a wide plain before it reaches the sea.
Farmers have used its water for centuries, and several old mills still stand along the banks. Every spring the melting
snow floods the lower fields, so most houses were built on low hills. A railway followed the valley for many years,
until a new road made it unnecessary. Today visitors come to watch birds, rent boats and walk between the villages,
whose markets sell cheese, honey and baskets during the summer. Local schools teach children about native plants,
while scientists measure pollution, count fish and publish annual reports. Winter brings quiet weeks, frozen ponds,
empty hotels and long evenings beside warm kitchen fires."""
CLINICAL = (
    """Patients with thrombocytopenia or hepatosplenomegaly were randomised to intravenous methylprednisolone,
subcutaneous enoxaparin or oral clopidogrel. Echocardiography showed ventricular hypokinesia, and bronchoscopy revealed
eosinophilic infiltrates in the alveoli. Creatinine, bilirubin, ferritin and troponin were assayed by immunoturbidimetry
at baseline. Neutropenia, mucositis and paraesthesia were commoner with oxaliplatin than with capecitabine. """
    * 2
)
SPANISH = """El río sale de las montañas cerca de un pueblo pequeño y cruza una llanura ancha antes de llegar al mar.
Los campesinos han usado su agua durante siglos, y todavía quedan varios molinos viejos en las orillas. Cada primavera
la nieve inunda los campos bajos, por lo que casi todas las casas se construyeron sobre colinas. Un ferrocarril
recorrió el valle durante muchos años, hasta que una carretera nueva lo hizo innecesario. Hoy los visitantes vienen a
observar aves, alquilar barcas y caminar entre las aldeas, cuyos mercados venden queso y miel."""
GERMAN = """Der Fluss verlässt das Gebirge bei einer kleinen Stadt und durchquert eine weite Ebene, bevor er das Meer
erreicht. Die Bauern nutzen sein Wasser seit Jahrhunderten, und an den Ufern stehen noch mehrere alte Mühlen. In jedem
Frühjahr überflutet der Schnee die tiefen Felder, so dass man fast alle Häuser auf Hügeln gebaut hat. Eine Eisenbahn
fuhr viele Jahre durch das Tal, bis eine neue Straße sie überflüssig machte. Heute kommen Gäste, um Vögel zu
beobachten, Boote zu mieten und zwischen den Dörfern zu wandern, deren Märkte im Sommer Käse verkaufen."""
TWEETS = [
    "@kx_92 omg u r sooo right lol #tbt http://t.co/aZq81",
    "cant believe its monday agn smh need coffee asap",
    "ngl that ep was lit, gonna rewatch w/ bae tmrw #bingewatching",
    "rt @dj_zed: new mixtape droppin fri!!! whos ready yall",
    "idk y ppl keep txting me at 3am like pls stahp",
] * 3
CHINESE = "这条河从山里流出来以后经过一个很小的城市，然后穿过宽阔的平原流入大海。"


@pytest.mark.parametrize(
    "sample",
    [
        ENGLISH,
        ENGLISH.upper(),
        CLINICAL,
        [re.findall(r"[a-z]+", ENGLISH.lower())],
        [re.findall(r"[a-z]{4,}", ENGLISH.lower())],
        TWEETS,
        "hola, ¿qué tal?",
        "The word 河 means river.",
        [],
    ],
    ids=["prose", "upper", "clinical", "tokens", "keywords", "tweets", "short", "quotation", "empty"],
)
def test_english_and_short_samples_pass(english, sample):
    assert english.check_language(sample) is None


@pytest.mark.parametrize("sample", [SPANISH, GERMAN, [SPANISH.lower().split()], GERMAN.split("\n")])
def test_other_language_is_rejected(english, sample):
    with pytest.raises(ValueError, match=r"not in the language of the parser 'en'.*parser=None.*Parser\.train"):
        english.check_language(sample)


@pytest.mark.parametrize(("method", "argument"), [("parse", SPANISH * 20), ("parse_tokens", SPANISH.split())])
def test_parsing_checks_language(english, method, argument):
    with pytest.raises(ValueError, match="not in the language"):
        getattr(english, method)(argument)


def test_trained_parser_accepts_its_own_language():
    token_lists = Tokenizer().tokenize(SPANISH) * 2
    parser = Parser.train([Sentence(words, range(len(words)), ["dep"] * len(words)) for words in token_lists], epochs=1)
    assert len(parser.parse(SPANISH)) == 5


def test_unspaced_text_is_rejected_by_parser(english):
    with pytest.raises(ValueError, match=r"without spaces.*token lists"):
        english.parse(CHINESE)


def test_unspaced_text_is_rejected_by_tokenizer():
    with pytest.raises(ValueError, match=r"without spaces.*token lists"):
        Tokenizer().tokenize(CHINESE)


def test_unspaced_language_works_with_token_lists():
    sentence = Sentence(["河", "流入", "大海"], [2, 0, 2], ["nsubj", "root", "obj"])
    parser = Parser.train([sentence] * 50, epochs=3)
    assert parser.parse_tokens(sentence.words) == sentence
