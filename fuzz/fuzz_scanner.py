"""Fuzzes the CoNLL-U reader. It must yield valid trees, or raise an error that names the file and the line."""

import gzip
import random
import re
from functools import cache
from pathlib import Path
from unittest import mock

import fuzzing
import numpy as np

from worel import ConllCorpus, Sentence, WoRel
from worel.corpus import chunks, partitions
from worel.corpus.encoded import EncodedCorpus
from worel.exceptions import EmptyCorpusError

DATA_DIRECTORY = Path(__file__).parent.parent / "tests" / "data"
FRAGMENTS = [
    *(bytes([byte]) for byte in b"\t\n\r \0#_-.01239\xfe\xff\xc3"),
    *(b"\n\n", b"\r\n", b"\xef\xbb\xbf", b"\xed\xa0\x80", b"ROOT", b"65535", b"65536", b"9" * 17, b"9" * 30),
    b"\n# global.columns = ID FORM HEAD DEPREL\n",
    b"\n# global.columns = DEPREL HEAD X FORM ID",
    b" X",
    b" APRED",
    *(b"\n<s>\n", b"\n</s>\n", b"<g/>", b"\n0\tw\tw\tX\t_\t_\t0\troot\t_\t_\n"),
    b"\n1\tw\tw\tX\t_\t_\t0\troot\t_\t_\n",
]
CELLS = [
    b"",
    b"_",
    b" ",
    b"0",
    b"1",
    b"2",
    b"3",
    b"4",
    b"1-2",
    b"1.1",
    b"7_1",
    b"-",
    "e\u0301\xad".encode(),
    b"ROOT",
    b"case",
    b"w" * 64,
    "é".encode(),
]


@cache
def load_samples() -> list[bytes]:
    patterns = ["conllu-cases/*/*.conllu", "corpus-formats/*/*.conllup", "corpus-formats/*/*.vert"]
    paths = sorted(path for pattern in patterns for path in DATA_DIRECTORY.glob(pattern))
    zero_based = DATA_DIRECTORY / "corpus-formats/depcc-zero-based/part-m-00000.gz"
    return [*(path.read_bytes() for path in paths), gzip.decompress(zero_based.read_bytes())]


def generate_input(rng: random.Random) -> bytes:
    if rng.random() < 0.002:  # at the limits
        word_count = rng.choice([9_999, 10_001, 65_535, 65_536])
        role_count = rng.choice([1, word_count])
        width = rng.choice([1, 1, (1 << 20) + rng.randint(-40, 5)])
        line = b"%d\t%s\t_\t_\t_\t_\t%d\tr%d\t_\t_\n"
        return b"".join(line % (i + 1, b"w" * (1 if i else width), i, i % role_count) for i in range(word_count))
    data = b"".join(rng.choices(load_samples(), k=rng.choice([1, 1, 3])))
    if rng.random() < 0.5:
        return fuzzing.mutate_bytes(data, rng, FRAGMENTS)
    cells = re.split(rb"([\t\n])", data)  # edits that preserve the columns reach deeper code
    for _ in range(rng.randint(1, 6)):
        cells[rng.randrange(0, len(cells), 2)] = rng.choice(CELLS)
    return b"".join(cells)


def read_sentences(corpus: ConllCorpus, chunk_bytes: int) -> list[Sentence] | None:
    try:
        with mock.patch.object(chunks, "CHUNK_BYTES", chunk_bytes):
            return list(corpus)
    except ValueError as error:
        assert re.match(rf"{re.escape(corpus.files[0])}, line [1-9]\d*: \S", str(error)), error
        return None


def encode_corpus(corpus: ConllCorpus, workers: int, partition_bytes: int) -> object:
    try:
        with (
            mock.patch.object(partitions, "PARTITION_BYTES", partition_bytes),
            mock.patch.object(chunks, "CHUNK_BYTES", partition_bytes),
        ):
            encoded = EncodedCorpus(corpus, workers)
    except ValueError as error:
        return str(error)
    return encoded.tokens.tobytes(), encoded.count_words(), encoded.roles, corpus.skipped, corpus.errors


def check_tree(sentence: Sentence) -> None:
    assert len(sentence) > 0
    assert all(0 <= head <= len(sentence) for head in sentence.heads)
    ancestors = np.array([0, *sentence.heads])
    for _ in range(17):
        ancestors = ancestors[ancestors]
    assert not ancestors.any(), "a cycle"


def run_case(rng: random.Random, directory: Path) -> str:
    path, data = directory / "input.conllu", generate_input(rng)
    path.write_bytes(data)
    corpus = ConllCorpus(
        path,
        field=rng.choice(["form", "lemma"]),
        lowercase=rng.random() < 0.5,
        encoding=rng.choice(["utf-8"] * 8 + ["latin-1", "utf-16-le"]),
        on_error=rng.choice(["raise", "skip"]),
    )
    sentences = read_sentences(corpus, chunks.CHUNK_BYTES)
    assert sentences == read_sentences(corpus, rng.choice([7, 64, 100]) + len(data) // 20), (
        "the result depends on the chunk size"
    )
    partition_bytes = rng.choice([7, 64, 100]) + len(data) // 20
    assert encode_corpus(corpus, 1, partition_bytes) == encode_corpus(corpus, 3, partition_bytes), (
        "the result depends on the number of workers"
    )
    if not sentences:
        return "rejected" if sentences is None else "empty"
    for sentence in sentences:
        check_tree(sentence)
    try:
        assert len(EncodedCorpus(corpus).tokens) == sum(map(len, sentences))
        if rng.random() < 0.05:
            model = WoRel(corpus, vector_size=rng.randint(1, 20), min_count=1, sample=0, epochs=1, workers=1)
            assert np.isfinite(model.wv.vectors).all()
            return "trained"
    except EmptyCorpusError:
        pass
    return "read"


if __name__ == "__main__":
    fuzzing.main(run_case)
