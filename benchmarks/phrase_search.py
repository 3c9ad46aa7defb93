"""Times phrase search on a corpus, and measures its recall against an exhaustive search of the full vectors.

    OPENBLAS_NUM_THREADS=1 python benchmarks/phrase_search.py CORPUS --worel wiki.worel --pas pas.worel

Times are CPU time. Half the queries are randomly sampled phrases of the index, and half are words of those phrases.
Each query searches all roles.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import MarkdownTable, create_parser

from worel import ConllCorpus, PasModel, PhraseIndex, WoRel
from worel.vectors.geometry import normalize_rows
from worel.vectors.search import select_top_k

TOPN = 10
COSINE_TOLERANCE = 1e-5


def measure_index(model: WoRel | PasModel, corpus: ConllCorpus, min_count: int, query_count: int) -> dict[str, object]:
    """Build, save, load and query an index, and return the cells of its table row."""
    model.workers = 1
    start = time.process_time()
    index = model.phrase_index(corpus, min_count)
    build_seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "index")
        index.save(path)
        file_bytes = path.stat().st_size
        start = time.process_time()
        index = PhraseIndex.load(path)
        load_seconds = time.process_time() - start

    sampled_indices = set(np.random.default_rng(0).choice(len(index), query_count // 2, replace=False).tolist())
    searches, query_vectors = [], []
    for phrase_index, phrase in enumerate(index):
        if phrase_index in sampled_indices:
            word = phrase.words[-1]
            searches.append(partial(index.search, list(phrase.words), phrase.role, TOPN, phrase.head))
            searches.append(partial(index.search, word))
            query_vectors += [index.vector(phrase.words, phrase.role, phrase.head), model.wv[word]]
    query_milliseconds = []
    for search in searches:
        start = time.process_time()
        search(roles=index.roles)
        query_milliseconds.append(1000 * (time.process_time() - start))
    return {
        "Phrases": f"{len(index):,}",
        "Build, s": f"{build_seconds:.0f}",
        "Load, s": f"{load_seconds:.1f}",
        "File, MB": f"{file_bytes / 1e6:,.0f}",
        "Full vectors, MB": f"{len(index) * model.vector_size * 4 / 1e6:,.0f}",
        "Median query, ms": f"{np.median(query_milliseconds):.0f}",
        "Slowest, ms": f"{max(query_milliseconds):.0f}",
        f"Recall at {TOPN}": compute_recall(index, normalize_rows(np.array(query_vectors))),
    }


def compute_recall(index: PhraseIndex, queries: np.ndarray) -> float:
    """Return the fraction of search results that are among the `TOPN` nearest of all exported vectors."""
    top_cosines = np.zeros((len(queries), 0))
    for role in index.roles:  # one role at a time, to bound memory use
        role_cosines = queries @ index.to_keyed_vectors(roles=role).get_normed_vectors().T
        candidates = np.hstack([top_cosines, role_cosines])
        top_cosines = np.array([cosines[select_top_k(cosines, TOPN)] for cosines in candidates])
    result_cosines = np.array(
        [[match.cosine for match in index.search(query, topn=TOPN, variants=True, by_cosine=True)] for query in queries]
    )
    return float((result_cosines >= top_cosines[:, -1:] - COSINE_TOLERANCE).mean())


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--worel", help="a saved WoRel")
    parser.add_argument("--pas", help="a saved PasModel, trained on lemmas")
    parser.add_argument("--min-count", type=int, default=2)
    parser.add_argument("--queries", type=int, default=100)
    options = parser.parse_args()
    if not (options.worel or options.pas):
        parser.error("at least one of --worel and --pas is required")

    table = MarkdownTable("Model")
    for model_class, path, field in ((WoRel, options.worel, "form"), (PasModel, options.pas, "lemma")):
        if path:
            model = model_class.load(path, mmap="r")
            corpus = ConllCorpus(options.corpus, field=field)
            name = f"{model_class.__name__}, {model.composition}, {model.vector_size} dimensions"
            table.add_row(name, measure_index(model, corpus, options.min_count, options.queries))


if __name__ == "__main__":
    main()
