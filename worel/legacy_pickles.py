"""Resolves the module paths in pickles from worel 0.1. `worel.models.migration` converts their state."""

import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_RECORD = "types:SimpleNamespace"  # stands in for an internal class, whose attributes the migration reads
# For each former module, what its classes are now.
_CLASSES = {
    "worel.corpus.pas": {"Structure": "worel:Structure"},
    "worel.counting.arcs": {"Arcs": _RECORD},
    "worel.models.dependency_skip_gram": {"DependencySkipGram": "worel:DependencySkipGram"},
    "worel.models.objective": {"Objective": "worel:Objective"},
    "worel.models.pas": {},
    "worel.models.pas.model": {"PasModel": "worel:PasModel"},
    "worel.models.pas.objective": {"PasObjective": "worel:PasObjective"},
    "worel.models.run": {"Schedule": _RECORD},
    "worel.models.worel": {"WoRel": "worel:WoRel"},
    "worel.training.loop": {"Tally": _RECORD},
    "worel.vectors.pas": {},
    "worel.vectors.pas.weights": {"PasWeights": _RECORD},
    "worel.vectors.phrases": {},
    "worel.vectors.phrases.catalogue": {"Catalogue": _RECORD, "Lexicon": _RECORD},
    "worel.vectors.phrases.grammar": {"RoleGrammar": _RECORD, "StructureGrammar": _RECORD},
    "worel.vectors.phrases.index": {"PhraseIndex": "worel:PhraseIndex"},
    "worel.vectors.phrases.results": {name: f"worel.phrases.results:{name}" for name in ("Phrase", "Phrases")},
    "worel.vectors.phrases.table": {"PhraseTable": _RECORD},
    "worel.vectors.roles": {"RoleVectors": "worel:RoleVectors"},
    "worel.vectors.subwords": {"Subwords": _RECORD},
    "worel.vectors.trees": {},
    "worel.vectors.trees.ingredients": {"CorpusFacts": _RECORD, "Recipe": _RECORD},
    "worel.vectors.usage": {"Usage": _RECORD},
}


class _LegacyModuleImporter:
    """`pickle.load` imports a class's module by name, and offers no other hook."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _CLASSES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for name, current_name in _CLASSES[module.__name__].items():
            setattr(module, name, pkgutil.resolve_name(current_name))


def install_importer() -> None:
    """Make the former module paths importable."""
    sys.meta_path.append(_LegacyModuleImporter())
