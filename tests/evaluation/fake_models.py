"""Models with compositions that are simple enough to compute the expected scores by hand."""

import numpy as np
from gensim.models import KeyedVectors

WORDS = [f"w{i}" for i in range(40)]


def create_keyed_vectors(word_to_vector):
    vectors = np.array(list(word_to_vector.values()), dtype=np.float32)
    wv = KeyedVectors(vectors.shape[1])
    wv.add_vectors(list(word_to_vector), vectors)
    return wv


def create_random_vectors(words, vector_size=4):
    vectors = np.random.default_rng(0).normal(size=(len(words), vector_size))
    return create_keyed_vectors(dict(zip(words, vectors, strict=True)))


def compute_cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def format_scored_sentence(score, root, dependent, root_lemma="_"):
    return (
        f"# score = {score}\n"
        f"1\t{root}\t{root_lemma}\t_\t_\t_\t0\troot\t_\t_\n"
        f"2\t{dependent}\t_\t_\t_\t_\t1\tobj\t_\t_\n"
    )


class ScalarGates(dict):
    def compose(self, head, dependent, role):
        return self[role] * head + (1 - self[role]) * dependent


class FakeRoleModel:
    def __init__(self, wv, **gates):
        self.wv = wv
        self.roles = ScalarGates(gates)

    def phrase(self, words, role=None, head=None):
        if role is None:  # a subject, a verb and an object
            subject, verb, direct_object = self.wv[words.words]
            return self.roles.compose(self.roles.compose(verb, direct_object, words.roles[2]), subject, words.roles[0])
        head = 1 if head is None else head
        return self.roles.compose(self.wv[words[head]], self.wv[words[1 - head]], role)


class FakeCategoryModel:
    """Records the calls of `phrase`."""

    categories = ("adj_arg1", "noun_arg1", "verb_arg12")

    def __init__(self, wv):
        self.wv = wv
        self.calls = set()

    def phrase(self, words, category):
        self.calls.add((*words, category))
        return self.wv[words].sum(axis=0)


class FakeSentenceModel:
    """Encodes a sentence as the verb of its relative clause, or else as its root."""

    roles = ("relcl", "dobj", "nsubj")

    def __init__(self, wv):
        self.wv = wv
        self.encoded_sentences = []

    def encode(self, sentences):
        self.encoded_sentences += sentences
        vectors = []
        for sentence in sentences:
            role = "relcl" if "relcl" in sentence.roles else "root"
            vectors.append(self.wv[sentence[sentence.roles.index(role)]])
        return np.array(vectors)
