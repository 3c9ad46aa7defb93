"""The schemas of the datasets that are one table, and the detection of a table's schema."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from worel.evaluation.schema import RATING, Fields, Item, Schema, parse_rating
from worel.evaluation.table_reader import NUMBER, Table, quote_text
from worel.relations import UD_RELATIONS, strip_subtype, to_ud_label

Words = tuple[str, ...]

PARTS_OF_SPEECH = frozenset({"a", "j", "n", "r", "v", "adj", "adv", "noun", "verb"})
PHRASE_TYPES = {"adjectivenouns": "AN", "compoundnouns": "NN", "verbobjects": "VO"}
TRIPLE_TYPE = "SVO"
RATING_HEADINGS = (
    *("score", "simlex999", "rating", "similarity", "sim", "relatedness"),
    *("humanmean", "mean", "meanscore", "averagescore", "average", "avg", "gold", "input"),
)
RELATION_LABEL = re.compile("[A-Za-z]")
RELPRON_SUFFIX = re.compile(r"(_[NVnv])?:?$")


class RatedPair(NamedTuple):
    """Two words, phrases or subject-verb-object triples, each in natural word order."""

    part: str
    first: Words
    second: Words
    rating: float


@dataclass(slots=True)
class Analogy:
    """The question "a is to b as c is to what?"."""

    section: str
    query: Words  # a, b and c
    answers: Words  # any of them is correct


class Replacement(NamedTuple):
    """A two-word phrase, and the single words that can replace it."""

    words: Words
    role: str
    head: int | None
    accepted: Words


class RatedArc(NamedTuple):
    """A head and a dependent in a role, and how plausible they are together."""

    role: str
    head: str
    dependent: str
    rating: float


class RatedCompound(NamedTuple):
    """A two-word phrase, and how literal it is."""

    words: Words
    rating: float


class Definition(NamedTuple):
    """A term, and "<noun> that <verb> <argument>" or "<noun> that <argument> <verb>"."""

    term: str
    noun: str
    verb: str
    argument: str
    noun_is_subject: bool


def _parse_word_pair(fields: Fields) -> RatedPair:
    if fields.get("pos", "n").lower() not in PARTS_OF_SPEECH:
        raise ValueError(f"{quote_text(fields['pos'])} is not a part of speech")
    if "relation" in fields and (not RELATION_LABEL.fullmatch(fields["relation"]) or NUMBER.fullmatch(fields["word2"])):
        raise ValueError("expected a one-letter relation label, two words and a rating")
    return RatedPair("all", (fields["word1"],), (fields["word2"],), parse_rating(fields))


def _parse_phrase_pair(fields: Fields) -> RatedPair:
    part = PHRASE_TYPES.get(fields["type"].lower())
    if part is None:
        raise ValueError(f"the type {quote_text(fields['type'])} is not one of {', '.join(PHRASE_TYPES)}")
    first = (fields["first_word1"], fields["first_word2"])
    second = (fields["second_word1"], fields["second_word2"])
    if "group" in fields:
        if not fields["group"].isdecimal():
            raise ValueError(f"the group {quote_text(fields['group'])} is not an integer")
        # Mitchell & Lapata's own file, which has the group column, puts the object before the verb.
        if part == "VO":
            first, second = first[::-1], second[::-1]
    return RatedPair(part, first, second, parse_rating(fields))


def _parse_landmark_pair(fields: Fields) -> RatedPair:
    if (fields.get("hilo") or "high").lower() not in ("high", "low"):
        raise ValueError(f"{quote_text(fields['hilo'])} is neither HIGH nor LOW")
    if NUMBER.fullmatch(fields["landmark"]) or fields["verb"].lower() in PHRASE_TYPES:
        raise ValueError("expected a verb, its subject and object, and a second verb")
    first = (fields["subject"], fields["verb"], fields["object"])
    second = (fields["subject"], fields["landmark"], fields["object"])
    return RatedPair(TRIPLE_TYPE, first, second, parse_rating(fields))


def _parse_triple_pair(fields: Fields) -> RatedPair:
    first = (fields["subject1"], fields["verb1"], fields["object1"])
    second = (fields["subject2"], fields["verb2"], fields["object2"])
    if NUMBER.fullmatch(fields["verb1"]) or NUMBER.fullmatch(fields["verb2"]):
        raise ValueError("expected two triples of subject, verb and object")
    return RatedPair(TRIPLE_TYPE, first, second, parse_rating(fields))


def _parse_analogy(fields: Fields) -> Analogy:
    return Analogy(fields["section"].lower(), (fields["word1"], fields["word2"], fields["word3"]), (fields["word4"],))


def _parse_replacement(fields: Fields) -> Replacement:
    words = tuple(fields["phrase"].split())
    head = fields.get("head", "")
    if len(words) != 2:
        raise ValueError(f"the phrase {quote_text(fields['phrase'])} is not two words")
    if head not in ("", "0", "1"):
        raise ValueError(f"the head {quote_text(head)} is neither 0 nor 1")
    if NUMBER.fullmatch(fields["accepted"]):
        raise ValueError(f"{quote_text(fields['accepted'])} is a number, not a list of words")
    accepted = tuple(fields["accepted"].replace(",", " ").split())
    return Replacement(words, fields["role"].lower(), int(head) if head else None, accepted)


def _parse_arc(fields: Fields) -> RatedArc:
    role = to_ud_label(fields["role"].lower())
    if strip_subtype(role) not in UD_RELATIONS or NUMBER.fullmatch(fields["dependent"]):
        raise ValueError("expected a dependency relation such as obj, nsubj or amod, a head, a dependent and a rating")
    return RatedArc(role, fields["head"], fields["dependent"], parse_rating(fields))


def _parse_compound(fields: Fields) -> RatedCompound:
    phrase = fields.get("phrase") or f"{fields['word1']} {fields['word2']}"
    words = tuple(phrase.replace("_", " ").split())
    if len(words) != 2 or NUMBER.fullmatch(words[1]):
        raise ValueError(f"the phrase {quote_text(phrase)} is not two words")
    for name in ("word1_rating", "word2_rating"):
        if name in fields and (fields[name].isdecimal() or not NUMBER.fullmatch(fields[name])):
            # Three integers are more likely the single ratings of a word pair.
            raise ValueError(f"{quote_text(fields[name])} is not a word's mean rating, such as 4.0")
    return RatedCompound(words, parse_rating(fields))


def _parse_definition(fields: Fields) -> Definition:
    function = fields["function"].upper()
    if function not in ("SBJ", "OBJ"):
        raise ValueError(f"{quote_text(fields['function'])} is neither SBJ nor OBJ")
    names = ("term", "noun", "clause_word1", "clause_word2")
    term, noun, first_word, second_word = (RELPRON_SUFFIX.sub("", fields[name]) for name in names)
    if function == "SBJ":
        return Definition(term, noun, verb=first_word, argument=second_word, noun_is_subject=True)
    return Definition(term, noun, verb=second_word, argument=first_word, noun_is_subject=False)


WORD_PAIRS = Schema(
    name="word pairs",
    example_row="tiger cat 7.35",
    parse_item=_parse_word_pair,
    positional_layouts=(
        "word1 word2 rating",
        "word1 word2 pos rating ...",  # SimLex-999 and SimVerb-3500
        "relation word1 word2 rating",  # WordSim-353 as annotated by Agirre et al. (2009)
    ),
    headings={"word1": ("word1", "w1", "term1"), "word2": ("word2", "w2", "term2"), RATING: RATING_HEADINGS},
)
PHRASE_PAIRS = Schema(
    name="phrase pairs",
    example_row="participant1 adjectivenouns black hair dark eye 5",
    parse_item=_parse_phrase_pair,
    positional_layouts=(
        "_ type first_word1 first_word2 second_word1 second_word2 rating",
        "_ type group first_word1 first_word2 second_word1 second_word2 rating",
    ),
    headings={
        "type": ("type",),
        "group": ("group",),
        "first_word1": ("p1_word1",),
        "first_word2": ("p1_word2",),
        "second_word1": ("p2_word1",),
        "second_word2": ("p2_word2",),
        RATING: RATING_HEADINGS,
    },
    optional_fields=frozenset({"group"}),
)
LANDMARK_PAIRS = Schema(
    name="verb-landmark pairs",
    example_row="participant1 provide family home supply 4 HIGH",
    parse_item=_parse_landmark_pair,
    positional_layouts=("_ verb subject object landmark rating hilo",),
    headings={name: (name,) for name in ("verb", "subject", "object", "landmark")} | {RATING: RATING_HEADINGS},
    optional_fields=frozenset({"hilo"}),
)
TRIPLE_PAIRS = Schema(
    name="subject-verb-object pairs",
    example_row="annotator1 author write book writer publish novel 6",
    parse_item=_parse_triple_pair,
    positional_layouts=("_ subject1 verb1 object1 subject2 verb2 object2 rating",),
    headings={name: (name,) for name in ("subject1", "verb1", "object1", "subject2", "verb2", "object2")}
    | {RATING: RATING_HEADINGS},
)
ANALOGIES = Schema(
    name="analogies",
    example_row="man woman king queen",
    parse_item=_parse_analogy,
    positional_layouts=("word1 word2 word3 word4",),
    headings={
        "word1": ("word1",),
        "word2": ("word2",),
        "word3": ("word3",),
        "word4": ("word4", "target"),
        "section": ("section", "category", "type"),
    },
    optional_fields=frozenset({"section"}),
)
REPLACEMENTS = Schema(
    name="phrase replacements",
    example_row="heavy rain,amod,downpour deluge",
    parse_item=_parse_replacement,
    positional_layouts=("phrase role accepted head",),
    headings={name: (name,) for name in ("phrase", "role", "accepted", "head")},
    optional_fields=frozenset({"head"}),
)
DEFINITIONS = Schema(
    name="relative clauses",
    example_row="SBJ telescope_N: device_N that detect_V planet_N",
    parse_item=_parse_definition,
    positional_layouts=("function term noun _ clause_word1 clause_word2",),
)
PREFERENCES = Schema(
    name="selectional preferences",
    example_row="obj eat soup 9.5",
    parse_item=_parse_arc,
    positional_layouts=("role head dependent rating",),
    headings={
        "role": ("role", "relation"),
        "head": ("head",),
        "dependent": ("dependent",),
        RATING: (*RATING_HEADINGS, "plausibility"),
    },
)
COMPOUNDS = Schema(
    name="compositionality ratings",
    example_row="snail mail 0.6 4.6 1.3",
    parse_item=_parse_compound,
    positional_layouts=("word1 word2 word1_rating word2_rating rating", "word1 word2 rating", "phrase rating"),
    headings={"phrase": ("phrase", "compound"), RATING: ("compositionality", *RATING_HEADINGS)},
)
PHRASE_SCHEMAS = (PHRASE_PAIRS, LANDMARK_PAIRS, TRIPLE_PAIRS)
# A tie goes to the earlier schema, so two words and a rating are a word pair.
ALL_SCHEMAS: tuple[Schema[object], ...] = (
    *PHRASE_SCHEMAS,
    *(DEFINITIONS, WORD_PAIRS, PREFERENCES, COMPOUNDS, REPLACEMENTS, ANALOGIES),
)


def detect_schema(table: Table, schemas: Sequence[Schema[Item]]) -> Schema[Item]:
    """Return the schema that matches the most sample rows of `table`; the first of `schemas` in a tie.

    Raises:
        ValueError: The table is empty, or no schema matches any of its sample rows.
    """
    rows = table.sample
    if not rows:
        raise ValueError(f"{table.name} contains no items")
    match_counts = {schema: schema.count_matching_rows(rows) for schema in schemas}
    # Any four cells are a valid analogy, so that schema needs a section line or a header.
    if not any(row.section for row in rows) and not ANALOGIES.detect_layout(rows).header:
        match_counts = {schema: count for schema, count in match_counts.items() if schema.name != ANALOGIES.name}
    best_schema = max(match_counts, key=match_counts.__getitem__)
    if match_counts[best_schema]:
        return best_schema

    examples = "; ".join(f"{schema.name} ({schema.example_row!r})" for schema in schemas)
    message = f"cannot detect the type of dataset from the row {quote_text(rows[0].text)}. Expected {examples}"
    if WORD_PAIRS in schemas:
        message += (
            ". Analogies need a ': section' line above them, and word pairs with extra columns need a header "
            f"that names every column, including {WORD_PAIRS.example_header}"
        )
    raise ValueError(f"{table.name}, line {rows[0].line_number}: {message}")
