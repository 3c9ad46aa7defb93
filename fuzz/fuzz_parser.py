"""Feeds mutate_bytes text and token lists to the English parser, and trains parsers on random trees.

Every result must be a valid tree, and the batch methods must agree with `parse`.
"""

import random
from graphlib import TopologicalSorter
from pathlib import Path

import fuzzing
from fuzz_parser_tokenizer import generate_text

from worel import Parser, Sentence
from worel.corpus._token_buffer import TokenBuffer


def check_tree(sentence: Sentence) -> None:
    """Assert that there is one root, that only it is labelled so, and that there is no cycle."""
    assert sentence.heads.count(0) == 1
    assert [head == 0 for head in sentence.heads] == [role == "root" for role in sentence.roles]
    assert all(0 <= head <= len(sentence) for head in sentence.heads)
    TopologicalSorter({number: [head] for number, head in enumerate(sentence.heads, 1)}).prepare()


def train_on_random_trees(rng: random.Random) -> Parser:
    """The trees are forests with crossing arcs, which the transition system cannot build."""
    sentences = []
    for _ in range(rng.randint(1, 4)):
        words = generate_text(rng).split(" ")[: rng.choice([1, 5, 160])]
        order = rng.sample(range(1, len(words) + 1), len(words))
        heads = {number: rng.choice([0, *order[:position]]) for position, number in enumerate(order)}
        roles, tags = (rng.choices(["root", "a", "b:c", "_"], k=len(words)) for _ in range(2))
        lemmas = rng.choices(words, k=len(words))
        sentences.append(Sentence(words, [heads[number] for number in sorted(heads)], roles, tags, lemmas))
    return Parser.train(sentences, epochs=2)


def check_parser(parser: Parser, rng: random.Random) -> str:
    """Parse one random input in two ways, and return the outcome."""
    text = generate_text(rng).replace("\n", " ")
    item = rng.choice([text, text.split(" "), text.lower().split(" "), list(text[:2000]) or [""]])
    tokens = TokenBuffer()
    (word_count,) = parser.parse_into([item], tokens)
    try:
        sentences = parser.parse(item) if isinstance(item, str) else [parser.parse_tokens(item)]
    except ValueError as error:
        assert "language" in str(error), error
        return "other language"
    for sentence in sentences:
        check_tree(sentence)
    assert sum(map(len, sentences)) == word_count
    if isinstance(item, str):
        assert tokens.take()["head"].tolist() == [head for sentence in sentences for head in sentence.heads]
        return "text"
    assert sentences[0].words == item
    return "tokens"


def run_case(rng: random.Random, directory: Path) -> str:
    """The case follows from the seed that the fuzzing loop writes to `directory`."""
    return check_parser(train_on_random_trees(rng) if rng.random() < 0.03 else Parser.load("en"), rng)


if __name__ == "__main__":
    fuzzing.main(run_case)
