"""Runs the samples in README.md and docs/ on a synthetic corpus that contains the words they mention.

A page's `python` and `pycon` blocks and `worel` commands run in order, in a copy of the `workspace` directory.
They may use a trained `model` and its `corpus`. `<!-- not run: reason -->` before a block excludes it.
"""

import doctest
import io
import random
import re
import shlex
import shutil
from contextlib import redirect_stdout
from itertools import combinations, pairwise
from pathlib import Path
from typing import NamedTuple

import grammar
import matplotlib
import pytest
from click.testing import CliRunner

import worel
from tests.helpers.support import TOPIC_BY_WORD
from tests.helpers.synthetic_pipeline import create_synthetic_pipeline
from worel import ConllCorpus, Sentence, WoRel, cli

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXTRA_ROLES = ["nsubj:pass", "nmod", "nmod:poss", "advmod", "conj", "cc", "cop", "mark", "nummod", "acl:relcl"]
CODE_BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
COMMAND = re.compile(r"^(?:\$ )?worel (.*)", re.MULTILINE)
CORPUS_FILE_NAME = re.compile(r"(?<![\w/*.-])[\w-]+\.conllu\b")


class Sample(NamedTuple):
    language: str  # "python", "pycon" or "worel"
    code: str
    output: str = ""  # what the page shows after a `pycon` statement


def extract_samples(page):
    """Yield the page's samples. Python code is padded, so that tracebacks have the page's line numbers."""
    text = page.read_text("utf-8")
    for block in CODE_BLOCK.finditer(text):
        exclusion, language, code = block.groups()
        if exclusion:
            continue
        padding = "\n" * text.count("\n", 0, block.start(3))
        if language == "python":
            yield Sample(language, padding + code)
        elif language == "pycon":
            for example in doctest.DocTestParser().get_examples(code):
                yield Sample(language, padding + "\n" * example.lineno + example.source, example.want)
        elif language in ("sh", "bash", "console"):
            yield from (Sample("worel", arguments) for arguments in COMMAND.findall(code))


def collect_mentioned_words():
    """Return the words in the samples' command lines and string literals."""
    texts = (
        sample.code if sample.language == "worel" else " ".join(re.findall(r'"(.*?)"', sample.code))
        for page in PAGES
        for sample in extract_samples(page)
    )
    return sorted({word for word in " ".join(texts).lower().split() if word.isalpha()})


def create_corpus(extra_words):
    """Return synthetic sentences in which each of `extra_words` is an object five times, and `EXTRA_ROLES` occur."""
    sentences = list(grammar.sentences(600 + 5 * len(extra_words)))
    for index, word in enumerate(extra_words * 5):
        original = sentences[index]
        forms = [word if role == "obj" else form for form, role in zip(original, original.roles, strict=True)]
        sentences[index] = Sentence(forms, original.heads, original.roles, original.tags)
    sentences += sentences[-5:] * 10  # phrases that pass the samples' min_count
    return sentences + [Sentence(["pie", "taste"], [2, 0], [role, "root"], ["NOUN", "VERB"]) for role in EXTRA_ROLES]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A directory with the corpora, evaluation sets, spaCy pipeline and model that the samples open."""
    directory, rng = tmp_path_factory.mktemp("docs"), random.Random(0)
    sentences = create_corpus([word for word in collect_mentioned_words() if word not in TOPIC_BY_WORD])
    word_pairs = "".join(f"{left}\t{right}\t{rng.randint(0, 10)}\n" for left, right in pairwise(sorted(TOPIC_BY_WORD)))
    phrases = {
        "adjectivenouns": ["fresh bread", "sweet cake", "loud song", "armed thief"],
        "compoundnouns": ["police officer", "army general", "jazz singer", "team coach"],
        "verbobjects": ["bake bread", "play song", "win match", "kick ball"],
    }
    files = {
        "texts/a.txt": "".join(" ".join(sentence) + "\n" for sentence in sentences),
        "parsed/a.conllu": grammar.as_conllu(sentences),
        "more/a.conllu": grammar.as_conllu(grammar.sentences(300, seed=1)),
        "men.txt": word_pairs,
        "simlex999.tsv": word_pairs,
        "ml2010.tsv": "".join(
            "\t".join(["participant1", phrase_type, *left.split(), *right.split(), str(rng.randint(1, 7))]) + "\n"
            for phrase_type in phrases
            for left, right in combinations(phrases[phrase_type], 2)
        ),
    }
    for name, text in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text, "utf-8")
    create_synthetic_pipeline().to_disk(
        directory / "en_core_web_sm"
    )  # spaCy loads a directory like an installed package
    model = WoRel(ConllCorpus(directory / "parsed", lowercase=True), vector_size=32, epochs=5, workers=1)
    model.save(directory / "model.worel")
    model.save_word2vec_format(directory / "vectors.txt")
    return directory


@pytest.fixture(autouse=True)
def isolate_matplotlib():
    """A sample's `plt.show()` opens no window, and its rcParams do not reach other tests."""
    matplotlib.use("agg")
    with matplotlib.rc_context():
        yield


def run_interactive_sample(sample, page, namespace):
    """The page shows results from a real corpus, so only their presence and a table's header are compared."""
    with redirect_stdout(io.StringIO()) as stdout:
        exec(compile(sample.code, page, "single"), namespace)
    lines, expected_lines = stdout.getvalue().splitlines(), sample.output.splitlines()
    assert bool(lines) == bool(expected_lines), sample.code.strip()
    if len(expected_lines) > 1 and re.fullmatch(r"[a-z ]+", expected_lines[0]):
        assert lines[0].split() == expected_lines[0].split()
        assert len(lines) > 1, sample.code.strip()


def run_command(sample, preexisting_files):
    arguments = shlex.split(sample.code, comments=True)
    for name in preexisting_files & {value for option, value in pairwise(arguments) if option == "-o"}:
        preexisting_files.remove(name)  # a reader who follows this page has not created it yet
        Path(name).unlink()
    result = CliRunner().invoke(cli.worel, arguments)
    assert result.exit_code == 0, f"worel {sample.code}\n{result.stderr}"


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("page", [page for page in PAGES if any(extract_samples(page))], ids=lambda page: page.name)
def test_samples_run(page, workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "page"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting spaCy in worker processes would take seconds
    namespace = {
        "__name__": "__main__",
        "model": worel.load("model.worel"),
        "corpus": ConllCorpus("parsed", lowercase=True),
    }
    preexisting_files = {"model.worel", "vectors.txt"}
    for sample in extract_samples(page):
        for name in CORPUS_FILE_NAME.findall(sample.code):
            shutil.copy("parsed/a.conllu", name)
        if sample.language == "python":
            exec(compile(sample.code, page, "exec"), namespace)
        elif sample.language == "pycon":
            run_interactive_sample(sample, page, namespace)
        else:
            run_command(sample, preexisting_files)


def test_api_reference_lists_every_public_name():
    documented = re.findall(r"^::: worel\.(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    assert set(worel.__all__) <= set(documented)
