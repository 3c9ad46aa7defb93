"""Times queries on the default models of the full corpus, on one core. gensim sums the same vectors."""

from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from common import ANALOGY_VOCAB_SIZE, SIMILARITY_DATASETS
from gensim.models import Phrases

import worel
from timing.context import BenchmarkContext
from timing.inputs import MEDIUM_TOKEN_COUNT
from timing.measure import Call, Measurement, measure_call, measure_in_subprocess
from timing.models import open_model_corpus
from worel import ConllCorpus, PasModel, PhraseIndex, WoRel, evaluation

PHRASE = ["police", "officer"]
PHRASE_ROLES = {"WoRel": "compound", "PasModel": "noun_arg1"}
SENTENCE_LIST_TOKEN_COUNT = 200_000


def time_queries(context: BenchmarkContext) -> None:
    """One query on one core, after a warm-up call. The baseline is gensim's closest call on the same vectors."""
    compare = context.compare_calls
    models = {name: worel.load(context.get_or_train_model(name)) for name in PHRASE_ROLES}
    for name, model in models.items():
        role = PHRASE_ROLES[name]
        mean_vector = {"gensim, get_mean_vector": partial(model.wv.get_mean_vector, PHRASE)}
        most_similar = {"gensim, most_similar": partial(model.wv.most_similar, PHRASE)}
        compare(f"{name}.phrase", partial(model.phrase, PHRASE, role), mean_vector)
        compare(f"{name}.most_similar_phrase", partial(model.most_similar_phrase, PHRASE, role), most_similar)

    model, word = models["WoRel"], PHRASE[1]
    get_vector = {"gensim, get_vector": partial(model.wv.get_vector, word)}
    most_similar = {"gensim, most_similar": partial(model.wv.most_similar, word)}
    compare("wv.most_similar (gensim's code)", partial(model.wv.most_similar, word))
    compare("WoRel.word_vector", partial(model.word_vector, word), get_vector)
    infer_vector = partial(model.word_vector, "policeofficers", subwords=True)
    context.report.add_row("WoRel.word_vector from subwords, first call", measure_call(infer_vector, 1))
    compare("WoRel.word_vector from subwords", infer_vector)
    compare("WoRel.predict_output_word", partial(model.predict_output_word, PHRASE), most_similar)
    compare("WoRel.roles.most_similar", partial(model.roles.most_similar, "compound"))

    model, category = models["PasModel"], PHRASE_ROLES["PasModel"]
    most_similar = {"gensim, most_similar": partial(model.wv.most_similar, word)}
    similarity = {"gensim, similarity": partial(model.wv.similarity, *PHRASE)}
    compare("PasModel.fillers", partial(model.fillers, ["?", word], category), most_similar)
    compare("PasModel.nearest_phrases", partial(model.nearest_phrases, PHRASE, category), most_similar)
    compare("PasModel.plausibility", partial(model.plausibility, PHRASE, category), similarity)


def time_phrase_index(context: BenchmarkContext) -> None:
    """Phrases of the full corpus. Building includes reading, and uses two workers. gensim's `Phrases` counts adjacent
    words in a million tokens, and its time is scaled to the corpus. gensim's search uses the exported vectors.
    """
    compare = context.compare_calls
    full_corpus = context.corpora.full
    index_path = context.scratch_directory / "phrases.index"
    word_lists = [sentence.words for sentence in full_corpus.read_sentences(MEDIUM_TOKEN_COUNT)]
    gensim_seconds_per_token = measure_call(partial(Phrases, word_lists), 1)["seconds"] / sum(map(len, word_lists))
    for name, role in PHRASE_ROLES.items():
        model_path = context.get_or_train_model(name)
        build = partial(_build_index, model_path, open_model_corpus(name, full_corpus))
        run = measure_in_subprocess(build, partial(_save_index, index_path), blas_threads=2)
        token_count = worel.load(model_path, mmap="r").corpus_total_words
        gensim_run = Measurement(seconds=gensim_seconds_per_token * token_count)
        context.report.add_row(f"{name}.phrase_index", run, {"gensim, Phrases": gensim_run})

        index = PhraseIndex.load(index_path)
        compare(f"{name}: to_keyed_vectors", index.to_keyed_vectors)
        exported = index.to_keyed_vectors()
        exported.fill_norms()  # so that gensim's first search does not include it
        gensim_search = {"gensim": partial(exported.most_similar, [index.vector(PHRASE, role)])}
        compare(f"{name}: search in one role", partial(index.search, PHRASE, role), gensim_search)
        compare(f"{name}: search in all roles", partial(index.search, PHRASE[1]), gensim_search)
        compare(f"{name}: count", partial(index.count, PHRASE, role))
        compare(f"{name}: most_common", index.most_common)
        compare(f"{name}: save", partial(index.save, index_path))
        compare(f"{name}: load", partial(PhraseIndex.load, index_path))
        compare(f"{name}: load with mmap", partial(PhraseIndex.load, index_path, mmap="r"))
    index_path.unlink()


def time_encoding(context: BenchmarkContext) -> None:
    """Sentence encoding on one core. The baseline calls gensim's `get_mean_vector` on each sentence's word list."""
    compare = context.compare_calls
    model = WoRel.load(context.get_or_train_model("WoRel"))
    pas_model = PasModel.load(context.get_or_train_model("PasModel"))
    model.workers = pas_model.workers = 1
    source = context.corpora.medium
    sentences = source.read_sentences(SENTENCE_LIST_TOKEN_COUNT)
    word_lists = [sentence.words for sentence in source.open_corpus()]

    def create_baseline(sentence_count: int) -> dict[str, Call]:
        return {"gensim": lambda: np.array([model.wv.get_mean_vector(words) for words in word_lists[:sentence_count]])}

    encode_file = partial(model.encode, source.open_corpus())
    compare("encode, a file of a million tokens", encode_file, create_baseline(len(word_lists)))
    compare("encode, a list of 200,000 tokens", partial(model.encode, sentences), create_baseline(len(sentences)))
    compare("encode_batches, the same list", lambda: deque(model.encode_batches(sentences), maxlen=0))
    compare("encode, one sentence", partial(model.encode, sentences[:1]), create_baseline(1))
    compare("word_shares, one sentence", partial(model.word_shares, sentences[0]), create_baseline(1))
    compare("find_structures, one sentence", partial(worel.find_structures, sentences[0]))
    lemma_corpus = open_model_corpus("PasModel", source)
    compare("PasModel.structure_rows, the same file", partial(pas_model.structure_rows, lemma_corpus))


def time_evaluation(context: BenchmarkContext) -> None:
    """The default `WoRel` on one core, including reading the dataset. Analogies search 30,000 words."""
    compare = context.compare_calls
    model = WoRel.load(context.get_or_train_model("WoRel"))
    dataset_directory = context.dataset_directory

    analogy_path = dataset_directory / "questions-words.txt"
    analogies = partial(evaluation.analogies, model, analogy_path, restrict_vocab=ANALOGY_VOCAB_SIZE)
    gensim_analogies = partial(model.wv.evaluate_word_analogies, analogy_path, ANALOGY_VOCAB_SIZE)
    compare("analogies", analogies, {"gensim": gensim_analogies})
    compare("analogies, 3CosMul", partial(analogies, method="3cosmul"))

    pairs_path = dataset_directory / SIMILARITY_DATASETS["WS sim"]
    word_similarity = partial(evaluation.word_similarity, model, pairs_path)
    gensim_similarity = partial(model.wv.evaluate_word_pairs, pairs_path)
    compare(f"word_similarity, {pairs_path.name}", word_similarity, {"gensim": gensim_similarity})

    replacements_path = context.scratch_directory / "replacements.csv"
    modifiers = [word for word in model.wv.index_to_key[:1000] if word.isalpha()][-100:]
    rows = [f"{modifier} {PHRASE[1]},compound,{PHRASE[0]}\n" for modifier in modifiers]
    replacements_path.write_text("phrase,role,accepted\n" + "".join(rows), "utf-8")
    for task, path in (
        (evaluation.phrase_similarity, dataset_directory / "ml2010.tsv"),
        (evaluation.phrase_similarity, dataset_directory / "gs2011.txt"),
        (evaluation.relative_clauses, dataset_directory / "relpron-dev.txt"),
        (evaluation.sentence_similarity, dataset_directory / "sts-dev.conllu"),
        (evaluation.phrase_replacements, replacements_path),
    ):
        if path.exists():
            compare(f"{task.__name__}, {path.name}", partial(task, model, path))
        else:
            context.report.add_note(f"{path.name} is skipped: it is not in the dataset directory.")


def _build_index(model_path: Path, corpus: ConllCorpus) -> PhraseIndex:
    return worel.load(model_path, mmap="r").phrase_index(corpus)


def _save_index(path: Path, index: PhraseIndex) -> Measurement:
    index.save(path)
    return {"phrase_count": len(index)}
