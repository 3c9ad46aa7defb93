"""Feeds mutate_bytes text to the rule-based tokenizer and to the English parser's. Tokens must spell the text."""

import random
import re
from pathlib import Path

import fuzzing

from worel import Parser
from worel.parser.tokenizer import Tokenizer, normalize_paragraph

SEED_TEXT = """Dr. Smith's well-known otters (Lutra lutra) didn’t pay $1,200.50 in the U.S.; see http://example.org/a?b=1.
"Why?" she asked... Write to a.b@example.org, or come ashore;--but you CANNOT stay.

¿Qué pasó? Он сказал: «Да». यह किताब है। İstanbul ǅ ß 👍🏽"""
FRAGMENTS = [
    fragment.encode()
    for fragment in (
        *" \n\t\r\x00.,'’\"-@:/_(!aA1ȺİΣ河\u0301\u200d\u2028\ufeff\U0001f3fd\U0010ffff",
        *("\n\n", "can't ", "'s", "n't", "www.", "://", ". A", "a ", "gonna ", "a-", ", "),
    )
]
SEPARATORS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u200b\ufeff]")


def generate_text(rng: random.Random) -> str:
    return fuzzing.mutate_bytes(SEED_TEXT.encode() * rng.choice([1, 1, 12]), rng, FRAGMENTS).decode(errors="ignore")


def get_written_tokens(conllu_data: bytes) -> list[str]:
    """Return the forms of the multiword tokens and of the words outside them."""
    forms = []
    for block in conllu_data.decode().split("\n\n"):
        last_covered = 0
        for line in block.split("\n"):
            if line and not line.startswith("#"):
                token_id, form, *other_columns = line.split("\t")
                assert len(other_columns) == 8, line
                first, _, last = token_id.partition("-")
                if int(first) > last_covered:
                    forms.append(form)
                    last_covered = int(last or first)
    return forms


def run_case(rng: random.Random, directory: Path) -> str:
    """Tokenize one text, and return the outcome."""
    text = generate_text(rng)
    (directory / "input.txt").write_bytes(text.encode())
    if rng.random() < 0.5:
        outcome, tokens = "learned", get_written_tokens(Parser.load("en").parse_to_conllu([text]).data)
    else:
        try:
            outcome, tokens = "rules", [token for sentence in Tokenizer().tokenize(text) for token in sentence]
        except ValueError as error:
            assert "without spaces" in str(error), error
            return "unspaced"
    assert all(tokens)
    assert "".join(tokens) == SEPARATORS.sub("", normalize_paragraph(text))
    return outcome


if __name__ == "__main__":
    fuzzing.main(run_case)
