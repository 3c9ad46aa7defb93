"""Structural rules for the package's Python and Cython sources: layering, typing and encapsulation."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE_DIRECTORY = Path(__file__).parents[2] / "worel"
# A module may import from its own package and from earlier layers. `__init__` holds the public names.
LAYERS = [
    "exceptions legacy_pickles normalization pickling relations validation",
    "utils",
    "plots simd storage",
    "corpus",
    "counting",
    "parser vectors",
    "phrases training",
    "models",
    "pas skipgram",
    "loading",
    "evaluation",
    "parsing",
    "__init__",
    "cli",
    "__main__",
]
LAYER_INDEX = {name: index for index, names in enumerate(LAYERS) for name in names.split()}
FROM_IMPORT = re.compile(r"^ *from (worel[\w.]*|\.[\w.]*) c?import (\([^)]*\)|.*)", re.MULTILINE)
PLAIN_IMPORT = re.compile(r"^ *c?import (worel[\w.]*)", re.MULTILINE)
INCLUDE = re.compile(r'^ *include "(.*)"', re.MULTILINE)
# Public names of the standard library: `os._exit` and the methods of a named tuple.
PUBLIC_UNDERSCORE_NAMES = {"_exit", "_asdict", "_fields", "_make", "_replace"}
PRIVATE_NAME = re.compile(r"_[^_].*|__.*(?<!__)")


def find_sources(*suffixes):
    return sorted(path for suffix in suffixes for path in PACKAGE_DIRECTORY.rglob(f"*.{suffix}"))


def get_module_name(path):
    return ".".join(path.relative_to(PACKAGE_DIRECTORY).with_suffix("").parts)


# Imports


def resolve_module(dotted_name, modules):
    """Return the module that is, or else defines, `dotted_name`."""
    parts = dotted_name.split(".")[1:]
    prefixes = (parts[:length] for length in range(len(parts), -1, -1))
    candidates = (".".join(prefix + suffix) for prefix in prefixes for suffix in ([], ["__init__"]))
    return next(candidate for candidate in candidates if candidate in modules)


@cache
def build_import_graph():
    """Return, for each module such as "corpus.conll", the modules that it imports, cimports or includes."""
    paths = find_sources("py", "pyi", "pyx", "pxd", "pxi")
    graph = {get_module_name(path): set() for path in paths}
    for path in paths:
        text, module = path.read_text("utf-8"), get_module_name(path)
        names = PLAIN_IMPORT.findall(text)
        for source, imported in FROM_IMPORT.findall(text):
            if source.startswith("."):
                source = ".".join(["worel", *module.split(".")[:-1]]) + source.rstrip(".")
            names += [f"{source}.{name}" for name in re.findall(r"(?:^|[(,])\s*(\w+)", imported)]
        graph[module] |= {resolve_module(name, graph) for name in names}
        graph[module] |= {get_module_name((path.parent / name).resolve()) for name in INCLUDE.findall(text)}
        graph[module].discard(module)
    return graph


def list_cross_package_imports():
    """Return (importing package, imported package, description) for each import between top-level packages."""
    imports = [
        (module.partition(".")[0], imported.partition(".")[0], f"{module} imports {imported}")
        for module, imported_modules in build_import_graph().items()
        for imported in sorted(imported_modules)
    ]
    return [entry for entry in imports if entry[0] != entry[1]]


@pytest.mark.parametrize(
    ("module", "imported"),
    [
        pytest.param("models.base", "plots", id="inside-function"),
        pytest.param("skipgram._phrase_keys", "corpus._corpus_view", id="cimport"),
        pytest.param(
            "skipgram.sentence_encoder._composer_baseline", "skipgram.sentence_encoder.composer", id="include"
        ),
        pytest.param("models.serialization", "storage", id="module-from-package"),
        pytest.param("__init__", "skipgram.worel", id="relative"),
        pytest.param("cli.train", "__init__", id="public-name"),
    ],
)
def test_import_graph_has_each_import_form(module, imported):
    assert imported in build_import_graph()[module]


def test_packages_import_only_from_earlier_layers():
    violations = [
        description
        for package, imported, description in list_cross_package_imports()
        if LAYER_INDEX[imported] >= LAYER_INDEX[package]
    ]
    assert violations == []


def test_model_families_do_not_import_each_other():
    violations = [
        description for *packages, description in list_cross_package_imports() if {*packages} == {"pas", "skipgram"}
    ]
    assert violations == []


def test_import_graph_is_acyclic():
    graph = build_import_graph()
    assert set(TopologicalSorter(graph).static_order()) == graph.keys()  # a CycleError names the modules


# Typing and encapsulation


def find_untyped_models(tree):
    """Yield each parameter that holds a model as `Any` or `object`, or any single value as `Any`."""
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef):
            arguments = function.args
            for parameter in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs):
                annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
                types = set(annotation.strip("'").replace("typing.", "").split(" | "))
                if "Any" in types or ("object" in types and parameter.arg.endswith("model")):
                    yield parameter


def find_foreign_private_accesses(tree):
    """Yield each access to a private attribute that is not through `self`, `cls` or `super()`.

    A class may also access, on another instance of itself, the private names that it defines.
    """
    allowed = {node for node in ast.walk(tree) if getattr(node, "attr", None) in PUBLIC_UNDERSCORE_NAMES}
    for class_node in ast.walk(tree):
        if isinstance(class_node, ast.ClassDef):
            attributes = [node for node in ast.walk(class_node) if isinstance(node, ast.Attribute)]
            own_names = {node.name for node in class_node.body if isinstance(node, ast.FunctionDef)}
            own_names |= {node.attr for node in attributes if ast.unparse(node.value) == "self"}
            allowed |= {node for node in attributes if node.attr in own_names}
    for node in ast.walk(tree):
        is_private = isinstance(node, ast.Attribute) and PRIVATE_NAME.fullmatch(node.attr)
        if is_private and node not in allowed and ast.unparse(node.value) not in ("self", "cls", "super()"):
            yield node


@pytest.mark.parametrize(
    ("find_violations", "source", "expected_count"),
    [
        (find_untyped_models, "def f(model: Any, like: Any | None, other_model: object): ...", 3),
        (find_untyped_models, "def f(model: WoRel, values: dict[str, Any], **settings: Any): ...", 0),
        (find_foreign_private_accesses, "def f(model): model._usage = model.wv._counts", 2),
        (find_foreign_private_accesses, "class A:\n def f(self): self.model._schedule = self._state", 1),
        (find_foreign_private_accesses, "class A:\n def _f(self, other): other._f(super()._g, other.__dict__)", 0),
    ],
)
def test_source_checks_detect_violations(find_violations, source, expected_count):
    assert len(list(find_violations(ast.parse(source)))) == expected_count


@pytest.mark.parametrize("find_violations", [find_untyped_models, find_foreign_private_accesses])
def test_package_has_no_violations(find_violations):
    violations = [
        f"{path.relative_to(PACKAGE_DIRECTORY)}:{node.lineno}: {ast.unparse(node)}"
        for path in find_sources("py", "pyi")
        for node in find_violations(ast.parse(path.read_text("utf-8")))
    ]
    assert violations == []
