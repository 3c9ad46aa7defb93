"""The commands that query a model: for words, phrases and grammar, and `evaluate` and `info`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

import click

from worel.cli.errors import EXIT_USAGE, CliError
from worel.cli.options import get_explicit_options, model_argument, open_model
from worel.cli.printing import json_option, print_json, print_table

if TYPE_CHECKING:
    from worel import PasModel, WoRel
    from worel.models.base import TreeModel

words_argument = click.argument("words", nargs=-1, required=True)
topn_option = click.option(
    "-n", "--topn", type=click.IntRange(1), default=10, show_default=True, help="The number of results."
)
role_option = click.option(
    "--role",
    help="The role of two words, such as compound, amod or obj. A PasModel needs a category.  [default: found]",
)
head_option = click.option(
    "--head", type=click.IntRange(0, 1), help="The index of the head.  [default: the role's usual side]"
)
subwords_option = click.option(
    "--subwords", is_flag=True, help="Infer an unknown word's vector from its character n-grams (WoRel only)."
)


class EvaluationOptions(TypedDict, total=False):
    """The options that are arguments of `worel.evaluation.evaluate`."""

    added: bool
    case_sensitive: bool
    method: Literal["3cosadd", "3cosmul"]
    unknown: Literal["skip", "wrong"]
    restrict_vocab: int
    k: int
    encoding: str


@click.command(short_help="Print the words nearest to a word.")
@model_argument
@words_argument
@click.option("--minus", metavar="WORD", multiple=True, help="Subtract this word, as in: king woman --minus man.")
@topn_option
@subwords_option
@json_option
def similar(
    model_file: str, words: tuple[str, ...], minus: tuple[str, ...], topn: int, subwords: bool, as_json: bool
) -> None:
    """Print the words nearest to the sum of WORDS, with their cosines."""
    import numpy as np

    from worel import WoRel
    from worel.vectors.geometry import normalize_rows
    from worel.vectors.search import find_nearest_words

    model = open_model(model_file)
    get_vector: Callable[[str], np.ndarray]
    if isinstance(model, WoRel):
        get_vector = partial(model.word_vector, subwords=subwords)
    else:
        _reject_worel_options(model, get_explicit_options({"subwords": subwords}))
        get_vector = model.word_vector
    positive_keys = [model.normalize_query(word) for word in words]
    negative_keys = [model.normalize_query(word) for word in minus]
    unit_vectors = normalize_rows(np.array([get_vector(key) for key in positive_keys + negative_keys]))
    query_vector = unit_vectors[: len(words)].sum(axis=0) - unit_vectors[len(words) :].sum(axis=0)
    if not query_vector.any():
        raise CliError("the vectors of the words sum to zero")
    neighbours = find_nearest_words(model.wv, query_vector, topn, positive_keys + negative_keys)
    _print_neighbours({"words": positive_keys, "minus": negative_keys}, neighbours, as_json)


@click.command(short_help="Print the words that can stand for a phrase.")
@model_argument
@words_argument
@role_option
@head_option
@topn_option
@subwords_option
@json_option
def phrase(
    model_file: str,
    words: tuple[str, ...],
    role: str | None,
    head: int | None,
    topn: int,
    subwords: bool,
    as_json: bool,
) -> None:
    """Print the words that can best stand for the phrase WORDS, with their cosines."""
    from worel import WoRel

    model = _open_phrase_model(model_file)
    if isinstance(model, WoRel):
        query = list(words) if role is not None and len(words) == 2 else " ".join(words)
        neighbours = model.most_similar_phrase(query, role, topn, head, subwords=subwords)
    else:
        _reject_worel_options(model, get_explicit_options({"head": head, "subwords": subwords}))
        neighbours = model.most_similar_phrase(_split_words(words), _require_category(role), topn)
    _print_neighbours(_describe_query(model, words, role), neighbours, as_json)


@click.command(short_help="Print the likeliest words for a slot.")
@model_argument
@words_argument
@role_option
@head_option
@topn_option
@subwords_option
@json_option
def fillers(
    model_file: str,
    words: tuple[str, ...],
    role: str | None,
    head: int | None,
    topn: int,
    subwords: bool,
    as_json: bool,
) -> None:
    """Print the likeliest words for the ? in WORDS, such as "eat ?", with their probabilities.

    Quote the ?, which a shell expands.
    """
    from worel import WoRel

    model, tokens = _open_phrase_model(model_file), _split_words(words)
    if isinstance(model, WoRel):
        results = model.fillers(" ".join(words), role, topn, head, subwords=subwords)
    else:
        _reject_worel_options(model, get_explicit_options({"head": head, "subwords": subwords}))
        results = model.fillers(tokens, _require_category(role), topn)
    if as_json:
        entries = [{"word": word, "probability": probability} for word, probability in results]
        print_json({"words": tokens, "role": role, "fillers": entries})
    else:
        print_table(results)


@click.command(short_help="Print how well a phrase's words fit together.")
@model_argument
@words_argument
@role_option
@head_option
@json_option
def plausibility(model_file: str, words: tuple[str, ...], role: str | None, head: int | None, as_json: bool) -> None:
    """Print how plausible the phrase WORDS is. Higher is better."""
    from worel import WoRel

    model = _open_phrase_model(model_file)
    if isinstance(model, WoRel):
        score = model.plausibility(" ".join(words), role, head)
    else:
        _reject_worel_options(model, get_explicit_options({"head": head}))
        score = model.plausibility(_split_words(words), _require_category(role))
    _print_score(_describe_query(model, words, role), "plausibility", score, as_json)


@click.command(short_help="Print how literal a phrase is.")
@model_argument
@words_argument
@role_option
@head_option
@json_option
def compositionality(
    model_file: str, words: tuple[str, ...], role: str | None, head: int | None, as_json: bool
) -> None:
    """Print how literally the corpus uses the phrase WORDS. An idiom scores low."""
    model = _open_worel(model_file)
    score = model.score_compositionality(" ".join(words), role, head)
    _print_score(_describe_query(model, words, role), "compositionality", score, as_json)


@click.command(short_help="Print the corpus's most idiomatic phrases.")
@model_argument
@click.option("--role", "roles", multiple=True, help="May be repeated.  [default: amod, compound and obj]")
@click.option(
    "--min-count", type=click.IntRange(0), default=20, show_default=True, help="The count that a phrase needs."
)
@topn_option
@json_option
def idioms(model_file: str, roles: tuple[str, ...], min_count: int, topn: int, as_json: bool) -> None:
    """Print the collocations with the lowest compositionality, with that score."""
    results = _open_worel(model_file).most_idiomatic(topn, roles=roles or None, min_count=min_count)
    if as_json:
        print_json({"idioms": [{"phrase": text, "compositionality": score} for text, score in results]})
    else:
        print_table(results)


@click.command(short_help="Score a model on evaluation sets.")
@model_argument
@click.argument("files", nargs=-1, type=click.Path(readable=False))
@click.option("--added", is_flag=True, help="Add word vectors instead of using the model's composition.")
@click.option("--case-sensitive", is_flag=True, help="Do not ignore case when matching words.")
@click.option("--method", type=click.Choice(["3cosadd", "3cosmul"]), help="The analogy method.  [default: 3cosadd]")
@click.option(
    "--unknown",
    type=click.Choice(["skip", "wrong"]),
    help="How to score an analogy with an unknown word.  [default: skip]",
)
@click.option("--restrict-vocab", type=click.IntRange(1), help="Search only this many of the most frequent words.")
@click.option("-k", type=click.IntRange(1), help="The cutoff for recall.")
@click.option("--encoding", help="The text encoding of FILES.  [default: utf-8]")
@json_option
def evaluate(model_file: str, files: tuple[str, ...], as_json: bool, **options: Unpack[EvaluationOptions]) -> None:
    """Score a model on FILES. The task of each file is detected from its content.

    Without FILES, it uses WordSim-353, SimLex-999 and the Google analogies, which gensim ships.
    """
    from worel import evaluation

    report = evaluation.evaluate(open_model(model_file), *files, **get_explicit_options(options))
    if as_json:
        print_json(report.to_dict())
    else:
        click.echo(report)


@click.command(short_help="Describe a model.")
@model_argument
@json_option
def info(model_file: str, as_json: bool) -> None:
    """Print a model's size, settings, losses, and roles or categories."""
    description = open_model(model_file).describe()
    if as_json:
        print_json({**description.summary, "settings": description.settings, "roles": description.roles})
        return
    print_table((name, str(value)) for name, value in (description.summary | description.settings).items())
    if description.roles:
        headings = list(description.roles[0])
        rows = [list(role.values()) for role in description.roles]
        click.echo()
        print_table([headings, *rows])


def _reject_worel_options(model: "TreeModel", options: Mapping[str, object]) -> None:
    if options:
        raise CliError(f"--{min(options)} applies only to WoRel models, not to a {type(model).__name__}", EXIT_USAGE)


def _open_phrase_model(model_file: str) -> "WoRel | PasModel":
    from worel import PasModel, WoRel

    model = open_model(model_file)
    if not isinstance(model, WoRel | PasModel):
        raise CliError(f"{model_file} holds a {type(model).__name__}, which has no phrases")
    return model


def _open_worel(model_file: str) -> "WoRel":
    from worel import WoRel

    model = open_model(model_file)
    if not isinstance(model, WoRel):
        raise CliError(f"{model_file} holds a {type(model).__name__}, but compositionality needs a WoRel")
    return model


def _require_category(role: str | None) -> str:
    if role is None:
        raise CliError("a PasModel needs --role with a category, such as --role verb_arg12", EXIT_USAGE)
    return role


def _split_words(words: tuple[str, ...]) -> list[str]:
    """A phrase may be one quoted argument, or several."""
    return words[0].split() if len(words) == 1 else list(words)


def _describe_query(model: "WoRel | PasModel", words: tuple[str, ...], role: str | None) -> dict[str, object]:
    """Return the JSON keys `words` and `role`. Without `role`, they are what the model has found."""
    from worel import WoRel

    tokens = _split_words(words)
    if role is None and isinstance(model, WoRel):
        tree = model.parse_phrase(" ".join(words))
        tokens, roles = tree.words, [label for label, head in zip(tree.roles, tree.heads, strict=True) if head]
        role = roles[0] if len(roles) == 1 else None
    return {"words": [model.normalize_query(token) for token in tokens], "role": role}


def _print_score(query: Mapping[str, object], name: str, score: float, as_json: bool) -> None:
    if as_json:
        print_json({**query, name: score})
    else:
        print_table([[score]])


def _print_neighbours(query: Mapping[str, object], neighbours: list[tuple[str, float]], as_json: bool) -> None:
    if as_json:
        print_json({**query, "neighbours": [{"word": word, "cosine": cosine} for word, cosine in neighbours]})
    else:
        print_table(neighbours)
