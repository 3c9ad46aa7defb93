"""Scores and times a parser on a treebank's test set, beside UDPipe and spaCy if they are given.

    python benchmarks/parser_accuracy.py en_ewt-test.conllu --text raw-sample.txt --spacy en_core_web_sm
    python benchmarks/parser_accuracy.py es_gsd-test.conllu --train es_gsd-train.conllu --udpipe es.udpipe

Attachment scores count punctuation and ignore role subtypes. Scores from raw text are F1 over character spans, with
the treebank's paragraphs as input. Times are CPU seconds on one core.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import conllu

from worel import ConllCorpus, Parser, Sentence
from worel.corpus._token_buffer import TokenBuffer
from worel.parsing import parse

BATCH_PARAGRAPHS = 500
SLOW_PARSER_PARAGRAPHS = 1000

Scores = dict[str, float]


def score_attachments(predicted: Iterable[Sentence], gold: Sequence[Sentence]) -> Scores:
    heads = labels = tags = lemmas = 0
    for ours, theirs in zip(predicted, gold, strict=True):
        for index, head in enumerate(theirs.heads):
            if ours.heads[index] == head:
                heads += 1
                labels += ours.roles[index].partition(":")[0] == theirs.roles[index].partition(":")[0]
            tags += ours.tags[index] == theirs.tags[index]
            lemmas += ours.lemmas[index] == theirs.lemmas[index]
    total = sum(map(len, gold)) / 100
    return {"UAS": heads / total, "LAS": labels / total, "UPOS": tags / total, "lemma": lemmas / total}


def strip_sentence(sentence: Sentence) -> Sentence:
    """Return the sentence lower-cased and without the words whose role is `punct`."""
    kept = [index for index, role in enumerate(sentence.roles) if role != "punct"]
    numbers = {index + 1: number for number, index in enumerate(kept, 1)} | {0: 0}
    heads = []
    for index in kept:
        head = sentence.heads[index]
        while head not in numbers:
            head = sentence.heads[head - 1]
        heads.append(numbers[head])
    words, roles, tags, lemmas = (
        [column[index] for index in kept] for column in (sentence.words, sentence.roles, sentence.tags, sentence.lemmas)
    )
    return Sentence([word.lower() for word in words], heads, roles, tags, lemmas)


def get_paragraphs(sentences: Iterable[conllu.TokenList]) -> list[str]:
    paragraphs: list[list[str]] = []
    for sentence in sentences:
        if not paragraphs or any(key.startswith(("newpar", "newdoc")) for key in sentence.metadata):
            paragraphs.append([])
        paragraphs[-1].append(sentence.metadata["text"])
    return [" ".join(texts) for texts in paragraphs]


def collect_spans(sentences: Iterable[conllu.TokenList]) -> dict[str, set[tuple]]:
    """Identify each unit by offsets in the text without spaces. Words of a multiword token share out its range."""
    spans: dict[str, set[tuple]] = {"token": set(), "sentence": set(), "word": set(), "lemma": set(), "LAS": set()}
    offset = 0
    for sentence in sentences:
        sentence_start, last_covered = offset, 0
        word_spans: dict[int, tuple] = {0: ()}
        for token in sentence:
            first, kind, last = token["id"] if isinstance(token["id"], tuple) else (token["id"], "-", token["id"])
            if kind == "." or first <= last_covered:
                continue
            start, end, last_covered = offset, offset + len("".join(token["form"].split())), last
            spans["token"].add((start, end))
            for word in sentence.filter(id=lambda id, first=first, last=last: id in range(first, last + 1)):
                word_end = end if word["id"] == last else offset + len(word["form"])
                word_spans[word["id"]], offset = (offset, word_end), word_end
        spans["sentence"].add((sentence_start, offset))
        for word in sentence.filter(id=lambda id: isinstance(id, int)):
            span = word_spans[word["id"]]
            spans["word"].add(span)
            spans["lemma"].add((span, word["lemma"]))
            spans["LAS"].add((span, word_spans[word["head"]], word["deprel"].partition(":")[0]))
    return spans


def score_raw_text(predicted: str, gold: Sequence[conllu.TokenList]) -> Scores:
    ours, theirs = collect_spans(conllu.parse(predicted)), collect_spans(gold)
    return {f"{unit} F1": 200 * len(ours[unit] & theirs[unit]) / (len(ours[unit]) + len(theirs[unit])) for unit in ours}


def print_scores(name: str, scores: Scores) -> None:
    print(f"{name:<34}", "  ".join(f"{key} {value:.2f}" for key, value in scores.items()), flush=True)


def print_speed(name: str, parse_batch: Callable[[list[str]], int], paragraphs: list[str]) -> None:
    """`parse_batch` returns its number of words."""
    start = time.process_time()
    starts = range(0, len(paragraphs), BATCH_PARAGRAPHS)
    word_count = sum(parse_batch(paragraphs[index : index + BATCH_PARAGRAPHS]) for index in starts)
    print(f"{name:<34} {word_count / (time.process_time() - start):,.0f} words/s on {word_count:,} words", flush=True)


def evaluate_parser(parser: Parser, test_path: Path, paragraphs: list[str]) -> None:
    gold = list(ConllCorpus(test_path))
    print_scores("worel, gold tokens", score_attachments(map(parser.parse_tokens, gold), gold))
    stripped = [sentence for sentence in map(strip_sentence, gold) if sentence]
    print_scores("worel, lower case, no punctuation", score_attachments(map(parser.parse_tokens, stripped), stripped))
    annotated = conllu.parse(test_path.read_text("utf-8"))
    if all("text" in sentence.metadata for sentence in annotated):
        output = parser.parse_to_conllu(get_paragraphs(annotated)).data.decode()
        print_scores("worel, raw text", score_raw_text(output, annotated))
    if paragraphs:
        tokens = TokenBuffer()

        def parse_into_buffer(batch: list[str]) -> int:
            parser.parse_into(batch, tokens)
            return len(tokens.take())

        print_speed("worel, text to token buffer", parse_into_buffer, paragraphs)
        print_speed("worel, text to CoNLL-U", lambda batch: parser.parse_to_conllu(batch).word_count, paragraphs)
        print_speed(
            "worel, text to Sentences", lambda batch: sum(map(len, parser.parse("\n\n".join(batch)))), paragraphs
        )


def evaluate_udpipe(model_path: Path, test_path: Path, paragraphs: list[str]) -> None:
    from ufal.udpipe import Model, Pipeline

    model = Model.load(str(model_path))

    def process(input_format: str, text: str) -> str:
        return Pipeline(model, input_format, Pipeline.DEFAULT, Pipeline.DEFAULT, "conllu").process(text)

    def count_words(batch: list[str]) -> int:
        return sum(line.partition("\t")[0].isdigit() for line in process("tokenize", "\n\n".join(batch)).split("\n"))

    gold_text = test_path.read_text("utf-8")
    predicted = [
        Sentence(*([word[key] for word in words] for key in ("form", "head", "deprel", "upos", "lemma")))
        for sentence in conllu.parse(process("conllu", gold_text))
        for words in [sentence.filter(id=lambda id: isinstance(id, int))]
    ]
    print_scores("UDPipe, gold tokens", score_attachments(predicted, list(ConllCorpus(test_path))))
    annotated = conllu.parse(gold_text)
    print_scores(
        "UDPipe, raw text", score_raw_text(process("tokenize", "\n\n".join(get_paragraphs(annotated))), annotated)
    )
    if paragraphs:
        print_speed("UDPipe, text to CoNLL-U", count_words, paragraphs[:SLOW_PARSER_PARAGRAPHS])


def train_udpipe(train_path: Path, model_path: Path, iterations: int) -> None:
    """Train with UDPipe's default options, apart from the number of iterations."""
    from ufal.udpipe import InputFormat, Sentences, Trainer
    from ufal.udpipe import Sentence as UdpipeSentence

    reader, sentences, sentence = InputFormat.newConlluInputFormat(), Sentences(), UdpipeSentence()
    reader.setText(train_path.read_text("utf-8"))
    while reader.nextSentence(sentence):
        sentences.push_back(sentence)
        sentence = UdpipeSentence()
    start = time.process_time()
    options = (f"epochs={iterations}", f"iterations={iterations}", f"iterations={iterations}")
    model_path.write_bytes(Trainer.train("morphodita_parsito", sentences, Sentences(), *options))
    print(f"UDPipe trained for {iterations} iterations in {time.process_time() - start:.0f} s")


def get_cpu_seconds() -> float:
    """Include child processes that have ended."""
    return sum(os.times()[:4])


def time_spacy(name: str, paragraphs: list[str]) -> None:
    """Time `worel parse --model NAME` with one worker, and subtract the time that it takes to start."""
    seconds, word_counts = [], []
    with tempfile.TemporaryDirectory() as directory:
        for run, sample in enumerate((paragraphs[:1], paragraphs[:1], paragraphs)):  # imports, start-up, everything
            path = Path(directory, f"{run}.txt")
            path.write_text("\n\n".join(sample), "utf-8")
            start = get_cpu_seconds()
            result = parse(path, Path(directory, str(run)), model=name, workers=1, progress=False)
            seconds.append(get_cpu_seconds() - start)
            word_counts.append(result.tokens)
    speed = (word_counts[2] - word_counts[1]) / (seconds[2] - seconds[1])
    print(f"{'spaCy, text to CoNLL-U':<34} {speed:,.0f} words/s on {word_counts[2]:,} words")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("test", type=Path, help="a CoNLL-U test set")
    arguments.add_argument("--parser", default="en", help="a built-in name or a saved parser")
    arguments.add_argument("--train", type=Path, help="train on this treebank instead of loading --parser")
    arguments.add_argument("--text", type=Path, help="time on this text, with one paragraph on each line")
    arguments.add_argument("--udpipe", type=Path, help="a UDPipe model, which is trained on --train if it is missing")
    arguments.add_argument("--udpipe-iterations", type=int, default=10)
    arguments.add_argument("--spacy", help="a spaCy pipeline to time")
    options = arguments.parse_args()
    paragraphs = options.text.read_text("utf-8").splitlines() if options.text else []

    start = time.process_time()
    parser = Parser.train(ConllCorpus(options.train)) if options.train else Parser.load(options.parser)
    print(f"worel {'trained' if options.train else 'loaded'} in {time.process_time() - start:.3f} s")
    evaluate_parser(parser, options.test, paragraphs)
    if options.udpipe:
        if not options.udpipe.exists():
            train_udpipe(options.train, options.udpipe, options.udpipe_iterations)
        evaluate_udpipe(options.udpipe, options.test, paragraphs)
    if options.spacy:
        time_spacy(options.spacy, paragraphs[:SLOW_PARSER_PARAGRAPHS])


if __name__ == "__main__":
    main()
