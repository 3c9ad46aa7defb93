"""Scores and times `WoRel.encode`, and ablates its components against SIF weights on the same vectors.

    OPENBLAS_NUM_THREADS=1 python benchmarks/sentences.py model.worel SETS corpus.conllu

SETS is a directory with sts-dev.conllu and relpron-dev.txt. The corpus should have at least a million tokens. It is the
input of the timings, and the source of the clauses whose subject and object are swapped. Times are CPU time.
"""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import MarkdownTable, add_dataset_argument, create_parser
from gensim.models import KeyedVectors

from worel import ConllCorpus, Sentence, WoRel, evaluation
from worel.evaluation.embedder import Roles
from worel.skipgram.sentence_encoder.weights import HALF_WEIGHT_FREQUENCY, EncoderConfig
from worel.vectors.geometry import compute_cosines

Encode = Callable[[Sequence[Sentence]], np.ndarray]

# The fields of `EncoderConfig` in the order in which they are enabled, with their row labels.
ABLATION_STEPS = {
    "uses_lemmas": "lemmas",
    "uses_classes": "word classes",
    "hash_embedding_norm": "hash embeddings",
    "redundancy_exponent": "redundancy weights",
    "gate_exponent": "role weights (tree)",
    "rotation_angle": "rotation (tree)",
}
MAX_CLAUSE_COUNT = 2000
GENSIM_SENTENCE_COUNT = 10_000
SINGLE_CALL_COUNT = 200


class Clause(NamedTuple):
    agent: str
    verb: str
    participle: str
    patient: str

    def build_active_tree(self) -> Sentence:
        return Sentence([self.agent, self.verb, self.patient], [2, 0, 2], ["nsubj", "root", "obj"])

    def build_passive_tree(self) -> Sentence:
        words = [self.patient, "is", self.participle, "by", self.agent]
        return Sentence(words, [3, 3, 0, 5, 3], ["nsubj:pass", "aux:pass", "root", "case", "obl:agent"])

    def swap_arguments(self) -> "Clause":
        return self._replace(agent=self.patient, patient=self.agent)


@dataclass
class EncoderModel:
    """Presents any sentence encoder to `worel.evaluation` as a model."""

    wv: KeyedVectors
    roles: Roles
    encode: Encode


def extract_transitive_clauses(sentences: list[Sentence], vocabulary: Container[str]) -> list[Clause]:
    """Return in-vocabulary clauses with two different nouns, and a verb that also occurs in the passive."""
    participle_counts: dict[str, Counter[str]] = defaultdict(Counter)
    candidates = []
    for sentence in sentences:
        lemmas, tags = sentence.lemmas or sentence.words, sentence.tags or ["_"] * len(sentence)
        arcs = zip(sentence.heads, sentence.roles, strict=True)
        dependent_indices = {(head - 1, role): index for index, (head, role) in enumerate(arcs)}
        for index, word in enumerate(sentence):
            if (index, "aux:pass") in dependent_indices:
                participle_counts[lemmas[index]][word] += 1
            subject_index = dependent_indices.get((index, "nsubj"))
            object_index = dependent_indices.get((index, "obj"))
            if subject_index is None or object_index is None:
                continue
            if tags[subject_index] == tags[object_index] == "NOUN":
                candidates.append((sentence[subject_index], word, lemmas[index], sentence[object_index]))

    clauses = []
    for agent, verb, lemma, patient in candidates:
        if agent != patient and lemma in participle_counts:
            participle, _ = participle_counts[lemma].most_common(1)[0]
            clause = Clause(agent, verb, participle, patient)
            if all(word in vocabulary for word in clause):
                clauses.append(clause)
    return clauses[:MAX_CLAUSE_COUNT]


def compute_clause_distances(encode: Encode, clauses: list[Clause]) -> np.ndarray:
    """Return cosine distances of shape (3, len(clauses)).

    The rows compare each clause with its swapped clause, the clause with its passive, and the swapped clause with its
    passive.
    """
    swapped_clauses = [clause.swap_arguments() for clause in clauses]
    trees = [clause.build_active_tree() for clause in clauses + swapped_clauses]
    trees += [clause.build_passive_tree() for clause in clauses + swapped_clauses]
    active, swapped, passive, swapped_passive = np.split(encode(trees), 4)
    pairs = ((active, swapped), (active, passive), (swapped, swapped_passive))
    return 1 - np.array([compute_cosines(first, second) for first, second in pairs])


def create_averaging_encoder(wv: KeyedVectors, weights: np.ndarray, remove_first_component: bool = False) -> Encode:
    """Return an encoder that averages word vectors with one weight per vocabulary row."""

    def encode(sentences: Sequence[Sentence]) -> np.ndarray:
        row_lists = ([wv.key_to_index[word] for word in sentence if word in wv] for sentence in sentences)
        vectors = np.array([weights[rows] @ wv.vectors[rows] / max(len(rows), 1) for rows in row_lists])
        if remove_first_component:
            first_component = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -1]
            vectors -= np.outer(vectors @ first_component, first_component)
        return vectors

    return encode


def print_ablation(model: WoRel, dataset_directory: Path, clauses: list[Clause]) -> None:
    table = MarkdownTable("Composition")

    def add_row(name: str, encode: Encode, added: bool = False) -> None:
        candidate = EncoderModel(model.wv, model.roles, encode)
        (sts_score,) = evaluation.sentence_similarity(candidate, dataset_directory / "sts-dev.conllu", added=added)
        (relpron_score,) = evaluation.relative_clauses(candidate, dataset_directory / "relpron-dev.txt", added=added)
        swapped_distances, *passive_distances = compute_clause_distances(encode, clauses)
        swap_accuracy = np.mean(swapped_distances > np.maximum(*passive_distances))
        cells = {
            "STS dev": sts_score.value,
            "RELPRON dev": relpron_score.value,
            "Argument swap": f"{swap_accuracy:.1%}",
        }
        table.add_row(name, cells)

    counts = model.wv.expandos["count"]
    sif_weights = HALF_WEIGHT_FREQUENCY / (HALF_WEIGHT_FREQUENCY + counts / counts.sum())
    add_row("Vectors added", create_averaging_encoder(model.wv, np.ones(len(counts))), added=True)
    add_row("SIF weights", create_averaging_encoder(model.wv, sif_weights))
    sif_encoder = create_averaging_encoder(model.wv, sif_weights, remove_first_component=True)
    add_row("SIF weights, without the dataset's first principal component", sif_encoder)

    default_values = asdict(EncoderConfig())
    config = replace(EncoderConfig(), **dict.fromkeys(ABLATION_STEPS, 0))
    add_row("SIF weights, with subword vectors for unknown words", model.create_encoder(config).encode)
    for field, label in ABLATION_STEPS.items():
        config = replace(config, **{field: default_values[field]})
        add_row(f"+ {label}", model.create_encoder(config).encode)


def print_throughput(model: WoRel, corpus: ConllCorpus, sentences: list[Sentence]) -> None:
    table = MarkdownTable("Call")

    def add_row(name: str, call: Callable[[], object], inputs: list[Sentence]) -> None:
        start = time.process_time()
        call()
        seconds = time.process_time() - start
        table.add_row(name, {"Tokens/s": f"{sum(map(len, inputs)) / seconds:,.0f}"})

    def average_with_gensim(pre_normalize: bool) -> list[np.ndarray]:
        return [model.wv.get_mean_vector(sentence.words, pre_normalize=pre_normalize) for sentence in gensim_inputs]

    gensim_inputs, single_inputs = sentences[:GENSIM_SENTENCE_COUNT], sentences[:SINGLE_CALL_COUNT]
    add_row("`encode`, a list of `Sentence`s", lambda: model.encode(sentences), sentences)
    add_row("`encode`, a `ConllCorpus`, including reading", lambda: model.encode(corpus), sentences)
    add_row("`encode_batches`, the same", lambda: deque(model.encode_batches(corpus), maxlen=0), sentences)
    add_row("`encode`, one sentence per call", lambda: [model.encode([tree]) for tree in single_inputs], single_inputs)
    add_row("gensim's `get_mean_vector`", lambda: average_with_gensim(True), gensim_inputs)
    add_row("The same, `pre_normalize=False`", lambda: average_with_gensim(False), gensim_inputs)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("model")
    add_dataset_argument(parser)
    parser.add_argument("corpus")
    options = parser.parse_args()
    model = WoRel.load(options.model)
    model.workers = 1
    corpus = ConllCorpus(options.corpus, lowercase=model.lowercase)
    sentences = list(corpus)
    clauses = extract_transitive_clauses(sentences, model.wv.key_to_index)
    if not clauses:
        parser.error("the corpus has no transitive clause whose verb also occurs with the UD role aux:pass")

    start = time.process_time()
    model.encode(sentences[:100])
    print(f"The first call, which builds the indexes: {time.process_time() - start:.2f} s\n")
    print_ablation(model, options.dataset_directory, clauses)
    swapped, *passives = compute_clause_distances(model.encode, [Clause("dog", "bites", "bitten", "man")])[:, 0]
    print(
        f'\nThe cosine distance from "dog bites man" to "man bites dog" is {swapped:.4f}; '
        f"their distances to their passives are {passives[0]:.4f} and {passives[1]:.4f}\n"
    )
    print_throughput(model, corpus, sentences)


if __name__ == "__main__":
    main()
