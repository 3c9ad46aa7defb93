"""The weights of words and roles in a sentence's vector."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import shake_128
from typing import TYPE_CHECKING

import numpy as np

from worel.relations import invert_table, look_up_label, strip_subtype
from worel.simd.dispatch import import_kernel
from worel.skipgram.queries.lexicon import Lexicon
from worel.skipgram.roles import RoleVectors
from worel.skipgram.word_classes import WordClass, compute_class_probabilities
from worel.vectors.search import select_top_k

KERNEL = "worel.skipgram.sentence_encoder._composer"
if TYPE_CHECKING:
    from worel.skipgram.sentence_encoder import _composer_baseline as kernel
else:
    kernel = import_kernel(KERNEL)
Composer = kernel.Composer
ClauseFunction = kernel.ClauseFunction

CLAUSE_FUNCTIONS = invert_table(
    {
        ClauseFunction.AGENT: ("nsubj", "obl:agent"),
        ClauseFunction.PATIENT: ("obj", "nsubj:pass"),
        ClauseFunction.MODIFIER: ("amod", "compound", "flat", "name", "nummod", "appos", "conj", "nmod"),
    }
)
# An edited corpus has few pronouns, so their frequency overrates them. A number is rarely redundant.
CLASS_WEIGHTS = {WordClass.PRONOUN: 0.4, WordClass.NUMBER: 1.4}
MIN_DEPENDENT_FRACTION = 0.02  # so that no gate removes a word entirely
BLANK_ROW, UNKNOWN_ROW = -2, -1  # of `CorpusStatistics`
HALF_WEIGHT_FREQUENCY = 2e-3  # the a of smooth inverse frequency, a / (a + p) (Arora, Liang and Ma 2017)
FREQUENT_WORD_COUNT, FREQUENT_WORD_STRIDE = 1000, 15  # these give the typical norm of a vector


@dataclass(frozen=True)
class EncoderConfig:
    """The constants of the composition. 0 turns a step off.

    Attributes:
        uses_lemmas: Whether a word is replaced by its most frequent lemma.
        uses_classes: Whether pronouns weigh less, and numbers more.
        hash_embedding_norm: The norm of the hash embedding of a number or an unknown word, relative to the norm of
            a frequent word.
        redundancy_exponent: A word's weight is proportional to how often the sentence repeats its meaning, to the
            power of minus this.
        gate_exponent: A word's weight is proportional to the fraction that its role's gate leaves it, to this power.
        rotation_angle: The angle, in radians, by which agents are rotated one way and patients the other.
    """

    uses_lemmas: bool = True
    uses_classes: bool = True
    hash_embedding_norm: float = 1.5
    redundancy_exponent: float = 0.75
    gate_exponent: float = 0.25
    rotation_angle: float = 0.15


DEFAULT_CONFIG = EncoderConfig()


class CorpusStatistics:
    """What the composition takes from the training corpus. It has no vectors, so edits to them do not outdate it.

    `lemmas`, `weights` and `is_number` have a row per word, then one for a blank token and one for an unknown word.
    """

    def __init__(self, lexicon: Lexicon, uses_lemmas: bool, uses_classes: bool) -> None:
        counts = lexicon.word_counts
        lemmas = lexicon.lemmas if uses_lemmas else np.arange(len(counts), dtype=np.int32)
        frequencies = np.append(np.bincount(lemmas, counts)[lemmas], [np.inf, counts.min()]) / counts.sum()
        self.lemmas = np.append(lemmas, np.full(2, -1, np.int32))
        self.weights = (HALF_WEIGHT_FREQUENCY / (HALF_WEIGHT_FREQUENCY + frequencies)).astype(np.float32)
        frequent_rows = select_top_k(counts, FREQUENT_WORD_COUNT).tolist()
        frequent_rows.sort(key=lambda row: str(lexicon.keys[row]))  # so that the sample does not depend on row order
        self.frequent_rows = np.array(frequent_rows[::FREQUENT_WORD_STRIDE])
        self.is_number = np.zeros(len(self.weights), bool)
        if uses_classes:
            classes = compute_class_probabilities(lexicon.statistics.class_counts)
            self.is_number[: len(classes)] = classes[:, WordClass.NUMBER] > 0.9
            for word_class, weight in CLASS_WEIGHTS.items():
                self.weights[: len(classes)] *= 1 + (weight - 1) * classes[:, word_class]


@lru_cache(1024)
def get_clause_function(role: str) -> int:
    """Return the role's `ClauseFunction`."""
    return int(look_up_label(CLAUSE_FUNCTIONS, role, ClauseFunction.OTHER))


def compute_dependent_weights(roles: RoleVectors, labels: list[str]) -> list[float]:
    """Return what each label's gate leaves to the dependent. An even split gives 1, and so does an unknown role."""
    rows = [roles.index.get(label, roles.index.get(strip_subtype(label), -1)) for label in labels]
    gates = np.diagonal(roles.weights, axis1=1, axis2=2) if roles.is_matrix else roles.weights
    gate_sums = iter(np.add.reduce(gates[[row for row in rows if row >= 0]], axis=1).tolist())
    fractions = [1 - next(gate_sums) / gates.shape[1] if row >= 0 else 0.5 for row in rows]
    return [2 * min(max(fraction, MIN_DEPENDENT_FRACTION), 1) for fraction in fractions]


def compute_hash_embeddings(words: list[str], vector_size: int) -> np.ndarray:
    """Return a unit vector per word that depends only on its spelling. Those of two words are nearly orthogonal."""
    byte_count = -(-vector_size // 8)
    digests = np.frombuffer(b"".join(shake_128(word.encode()).digest(byte_count) for word in words), np.uint8)
    bits = np.unpackbits(digests.reshape(-1, byte_count), axis=1, count=vector_size)
    return (bits - np.float32(0.5)) * np.float32(2 / vector_size**0.5)
