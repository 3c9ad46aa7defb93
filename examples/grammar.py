"""Writes a small SYNTHETIC corpus from a grammar, so that the demo and the tests need no download.

    python examples/grammar.py synthetic.conllu

Each sentence has one topic. Nouns, adjectives and verbs depend on the topic; determiners and prepositions do not.
"""

import random
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from worel import Sentence

# Each topic's subjects, verbs, objects, adjectives, locations, and noun modifiers of the subjects.
TOPICS = {
    "law": ("officer detective sergeant constable", "arrest question search charge", "suspect thief witness driver",
            "guilty armed violent nervous", "station court prison street", "police patrol traffic"),
    "war": ("soldier colonel commander general", "attack defend capture surround", "fort bridge enemy convoy",
            "hostile fortified strategic distant", "border camp valley coast", "army infantry artillery"),
    "food": ("chef cook baker waiter", "bake slice taste serve", "bread cake soup pie",
             "fresh sweet warm salty", "kitchen bakery restaurant market", "pastry hotel canteen"),
    "music": ("singer pianist drummer composer", "play record rehearse perform", "song melody symphony album",
              "loud gentle lively classical", "studio theatre hall festival", "jazz opera folk"),
    "science": ("chemist biologist physicist researcher", "measure test publish analyse", "sample theory result paper",
                "precise novel scientific careful", "laboratory university library institute", "research faculty lab"),
    "sport": ("striker keeper coach captain", "kick win pass score", "ball match goal trophy",
              "quick decisive final tough", "stadium field gym arena", "football team club"),
}  # fmt: skip


@dataclass(eq=False)
class Token:
    word: str
    head: "Token | None"
    role: str
    tag: str


def sentences(count: int, seed: int = 0) -> Iterator[Sentence]:
    """Yield `count` random sentences. The same seed gives the same sentences."""
    rng = random.Random(seed)
    for _ in range(count):
        yield _generate_sentence(rng)


def as_conllu(parsed_sentences: Iterable[Sentence]) -> str:
    """Return the sentences as CoNLL-U text."""
    lines = []
    for sentence in parsed_sentences:
        lemmas = sentence.lemmas or sentence.words
        tags = sentence.tags or ["_"] * len(sentence)
        rows = zip(sentence.words, lemmas, tags, sentence.heads, sentence.roles, strict=True)
        for token_id, (word, lemma, tag, head, role) in enumerate(rows, 1):
            lines.append(f"{token_id}\t{word}\t{lemma}\t{tag}\t_\t_\t{head}\t{role}\t_\t_\n")
        lines.append("\n")
    return "".join(lines)


def _generate_sentence(rng: random.Random) -> Sentence:
    topic = rng.choice(list(TOPICS.values()))
    subjects, verbs, objects, adjectives, locations, noun_modifiers = (words.split() for words in topic)
    verb = Token(rng.choice(verbs), None, "root", "VERB")

    def generate_noun_phrase(nouns: list[str], role: str) -> list[Token]:
        noun = Token(rng.choice(nouns), verb, role, "NOUN")
        dependents = []
        if role == "obl":
            dependents.append(Token(rng.choice(["in", "near", "at"]), noun, "case", "ADP"))
        dependents.append(Token(rng.choice(["the", "a", "this", "that"]), noun, "det", "DET"))
        if rng.random() < 0.5:
            if role == "nsubj":
                dependents.append(Token(rng.choice(noun_modifiers), noun, "compound", "NOUN"))
            else:
                dependents.append(Token(rng.choice(adjectives), noun, "amod", "ADJ"))
        return [*dependents, noun]

    tokens = generate_noun_phrase(subjects, "nsubj")
    tokens += [Token(rng.choice(["will", "can", "must"]), verb, "aux", "AUX"), verb]
    tokens += generate_noun_phrase(objects, "obj")
    if rng.random() < 0.6:
        tokens += generate_noun_phrase(locations, "obl")
    tokens.append(Token(".", verb, "punct", "PUNCT"))

    token_ids = {token: token_id for token_id, token in enumerate(tokens, 1)}
    return Sentence(
        words=[token.word for token in tokens],
        heads=[token_ids[token.head] if token.head else 0 for token in tokens],
        roles=[token.role for token in tokens],
        tags=[token.tag for token in tokens],
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("# synthetic: generated from a grammar\n" + as_conllu(sentences(20_000)), "utf-8")
